//! The trace format: one JSON event a line. `docs/replay.md` describes it.

pub(crate) mod normalize;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::project::files;

const SCHEMA_VERSION: u64 = 1;
/// A message, and room for the event around it.
const MAX_LINE_BYTES: u64 = 65 << 20;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Event {
    #[serde(default = "schema_version")]
    pub(crate) schema_version: u64,
    #[serde(default)]
    pub(crate) sequence: u64,
    /// A normalised trace has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) elapsed_ms: Option<serde_json::Number>,
    #[serde(rename = "type")]
    pub(crate) kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) test_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) step: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) request_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) method: Option<String>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(crate) data: Value,
}

fn schema_version() -> u64 {
    SCHEMA_VERSION
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    #[serde(rename = "session.connect.start")]
    Connecting,
    #[serde(rename = "session.connect.success")]
    Connected,
    Request,
    Response,
    Error,
    #[serde(rename = "session.close")]
    Closed,
    Diagnostic,
}

impl Event {
    pub(crate) fn new(kind: Kind, data: Value) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            sequence: 0,
            elapsed_ms: None,
            test_id: None,
            step: None,
            request_id: None,
            method: None,
            kind,
            data,
        }
    }

    pub(crate) fn to_line(&self) -> String {
        format!("{}\n", serde_json::json!(self))
    }
}

/// The events of a file, read a line at a time.
pub(crate) fn read(path: &Path) -> Result<impl Iterator<Item = Result<Event>>> {
    let name = files::display(path);
    let file = File::open(path).map_err(|cause| Error::new(format!("{name} cannot be read: {cause}")))?;
    let mut reader = BufReader::new(encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file));
    let lines = std::iter::from_fn(move || {
        let mut line = String::new();
        match reader.by_ref().take(MAX_LINE_BYTES).read_line(&mut line) {
            Ok(0) => None,
            Ok(count) if count as u64 == MAX_LINE_BYTES => {
                Some(Err(format!("the line is over the limit of {} MiB", MAX_LINE_BYTES >> 20)))
            }
            outcome => Some(outcome.map(|_| line).map_err(|cause| cause.to_string())),
        }
    });
    let events = lines.enumerate().filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty())).map(
        move |(index, line)| {
            let invalid = |cause: String| Error::new(format!("{name}:{}: {cause}", index + 1));
            let parsed = line.and_then(|line| {
                serde_json::from_str::<Event>(&line).map_err(|cause| format!("this is not a trace event: {cause}"))
            });
            match parsed.map_err(|cause| invalid(cause).next("traces are written by trapline test --evidence DIR"))? {
                event if event.schema_version == SCHEMA_VERSION => Ok(event),
                event => Err(invalid(format!(
                    "it has schemaVersion {}, and this Trapline reads {SCHEMA_VERSION}",
                    event.schema_version
                ))
                .next("upgrade Trapline")),
            }
        },
    );
    Ok(events)
}
