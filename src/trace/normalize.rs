//! What a trace leaves out, and how a live reply is brought to the same form.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Event, Kind};
use crate::project::reply::{edit_json_text, strip_protocol_detail};
use crate::project::secrets::{MARK, Secrets};

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns in this file are valid")
}

static TEMPORARY_PATH: LazyLock<Regex> = LazyLock::new(|| regex(r#"/(var/folders|tmp)/[^\s"']+"#));
/// Ours, and those of MCP Rigor.
static REDACTION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\[redacted:[^\]]*\]|\[REDACTED\]|REDACTED:REDACTED@|=REDACTED\b"));
const TEMPORARY: &str = "<temp-path>";

impl Event {
    /// Without what differs from run to run. A request stays whole, so that it can be sent again.
    pub(crate) fn normalized(mut self) -> Self {
        self.elapsed_ms = None;
        if self.kind == Kind::Response {
            strip_protocol_detail(self.method.as_deref().unwrap_or_default(), &mut self.data);
        }
        if self.kind != Kind::Request {
            normalize(&mut self.data);
        }
        self.data.sort_all_objects();
        self
    }
}

pub(crate) fn normalize(value: &mut Value) {
    match value {
        Value::String(text) => {
            *text = TEMPORARY_PATH.replace_all(text, TEMPORARY).into_owned();
            edit_json_text(value, normalize);
        }
        Value::Array(items) => items.iter_mut().for_each(normalize),
        Value::Object(members) => {
            members.retain(|key, _| {
                !["timestamp", "createdat", "sessionid"].iter().any(|word| key.to_lowercase().contains(word))
            });
            members.values_mut().for_each(normalize);
        }
        _ => {}
    }
}

/// Masks what stands under keys that plainly name a credential, whether or not anyone declared it,
/// and adds the longer values to `found`, since messages may repeat them.
pub(crate) fn redact_credentials(value: &mut Value, found: &mut Secrets) {
    const ENDINGS: &str = "authorization cookie password passwd passphrase secret credential apikey secretkey privatekey accesstoken refreshtoken authtoken apitoken idtoken";
    const LONG_ENOUGH: usize = 8;
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| redact_credentials(item, found)),
        Value::Object(members) => {
            for (key, member) in members {
                let bare = key.to_lowercase().replace(['_', '-'], "");
                let is_credential =
                    bare == "token" || ENDINGS.split(' ').any(|ending| bare.trim_end_matches('s').ends_with(ending));
                // An object under such a key is mostly a schema, or a login with a user's name in it.
                let is_plain = |item: &Value| {
                    item.is_number() || item.as_str().is_some_and(|text| !text.is_empty() && !REDACTION.is_match(text))
                };
                if is_credential && member.as_array().map_or(is_plain(member), |items| items.iter().any(is_plain)) {
                    if member.to_string().len() >= LONG_ENOUGH {
                        found.add_secret(key, member);
                    }
                    *member = format!("{MARK}{key}]").into();
                } else {
                    redact_credentials(member, found);
                }
            }
        }
        text => edit_json_text(text, |json| redact_credentials(json, found)),
    }
}

/// The first mark in a value of something that the trace does not hold.
pub(crate) fn find_mask(value: &Value) -> Option<String> {
    let text = value.to_string();
    REDACTION.find(&text).map(|mark| mark.as_str()).or(text.contains(TEMPORARY).then_some(TEMPORARY)).map(str::to_owned)
}

pub(crate) fn is_masked(text: &str) -> bool {
    REDACTION.is_match(text) || text.contains(TEMPORARY)
}

/// Whether `live` could be what was redacted to give `recorded`.
pub(crate) fn fits_redacted(recorded: &Value, live: &Value) -> bool {
    let Some(text) = recorded.as_str().filter(|text| REDACTION.is_match(text)) else {
        return false;
    };
    let parts: Vec<_> = REDACTION.split(text).map(regex::escape).collect();
    parts == ["", ""]
        || live.as_str().is_some_and(|live| {
            Regex::new(&format!("(?s)^{}$", parts.join(".+"))).is_ok_and(|whole| whole.is_match(live))
        })
}
