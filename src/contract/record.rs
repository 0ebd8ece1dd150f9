//! Making a baseline, or bringing one up to date.

use std::path::Path;

use serde_json::{Map, Value};
use trapline_schema::equal;

use super::diff::{Origins, diff};
use super::exchange::{Exchange, MatchMode};
use super::reply::expectation;
use super::rules::{IGNORE_UNUSED, REPLY_BREAKS_OUTPUT_SCHEMA};
use super::{Baseline, Catalog, lint};
use crate::error::{Error, Result};
use crate::project::Session;
use crate::project::secrets::MARK;
use crate::report::{Call, Finding};

pub(crate) struct Recorder<'a, 's> {
    session: &'a mut Session<'s>,
    earlier: Option<&'a Baseline>,
    baseline: Baseline,
    /// The ids of the exchanges that have been called in this run.
    fresh: Vec<String>,
    changes: Vec<Finding>,
    warnings: Vec<String>,
}

pub(crate) struct Recording {
    pub(crate) tools: usize,
    pub(crate) calls: usize,
    pub(crate) was_written: bool,
    /// How it differs from the baseline that it replaces.
    pub(crate) changes: Vec<Finding>,
    pub(crate) changed_calls: Vec<Call>,
    pub(crate) warnings: Vec<String>,
    pub(crate) malformed: Vec<Finding>,
}

impl<'a, 's> Recorder<'a, 's> {
    pub(crate) async fn start(session: &'a mut Session<'s>, earlier: Option<&'a Baseline>) -> Result<Self> {
        let (catalog, mut warnings) = Catalog::observe(session, earlier.map(|earlier| &earlier.catalog)).await?;
        if catalog.is_empty() {
            return Err(Error::new(
                "the server lists no tools, prompts or resources, and an empty baseline would guard nothing",
            )
            .next("check its configuration and credentials, since some servers list nothing without them"));
        }
        if catalog.tools.iter().any(|tool| tool["inputSchema"].to_string().contains(MARK)) {
            warnings.push(
                "a schema holds the value of a variable or header, which is masked; check with the same value".into(),
            );
        }
        let changes = earlier.map_or(Vec::new(), |earlier| diff(&earlier.catalog, &catalog, Origins::Independent));
        let mut baseline = earlier.cloned().unwrap_or_default();
        baseline.catalog = catalog;
        Ok(Self { session, earlier, baseline, fresh: Vec::new(), changes, warnings })
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.baseline.catalog
    }

    /// Calls a tool and records the exchange, in place of any with the same arguments.
    pub(crate) async fn call(&mut self, tool: &str, arguments: &Value, match_mode: Option<MatchMode>) -> Result<Value> {
        let secrets = &self.session.server.secrets;
        let mut input = arguments.clone();
        secrets.mask_json(&mut input);
        secrets
            .unmask_json(&mut input.clone())
            .map_err(|error| error.within(format!("the call to {tool} cannot be recorded")))?;
        let reply = expectation(self.session.call_tool(self.baseline.catalog.tool(tool)?, arguments).await?);

        let exchanges = &mut self.baseline.exchanges;
        let index =
            exchanges.iter().position(|known| known.tool == tool && equal(&known.input, &input)).unwrap_or_else(|| {
                let last = exchanges.iter().filter_map(|known| known.id.strip_prefix("ex-")?.parse::<u32>().ok()).max();
                exchanges.push(Exchange {
                    id: format!("ex-{:03}", u64::from(last.unwrap_or(0)) + 1),
                    tool: tool.to_owned(),
                    match_mode: MatchMode::default(),
                    ignore: Vec::new(),
                    expected: reply.clone(),
                    unknown: Map::new(),
                    input,
                });
                exchanges.len() - 1
            });
        exchanges[index].match_mode = match_mode.unwrap_or(exchanges[index].match_mode);
        self.update(index, &reply)?;
        Ok(reply)
    }

    /// A reply that differs only in what is not compared leaves the recorded one as it is.
    fn update(&mut self, index: usize, reply: &Value) -> Result<()> {
        let exchange = &mut self.baseline.exchanges[index];
        let was_abridged = self.earlier.is_some_and(|earlier| earlier.catalog.is_abridged());
        let findings = exchange.judge(reply, self.baseline.catalog.tool(&exchange.tool)?, was_abridged);
        if was_abridged || findings.iter().any(|finding| finding.rule != IGNORE_UNUSED.id) {
            exchange.expected = reply.clone();
        }
        if let Some(fault) = findings.iter().find(|finding| finding.rule == REPLY_BREAKS_OUTPUT_SCHEMA.id) {
            self.warnings
                .push(format!("check will fail on {} until the server is mended: {}", exchange.id, fault.details));
        }
        self.fresh.push(exchange.id.clone());
        self.changes.extend(findings);
        Ok(())
    }

    /// Refreshes the exchanges that were there already, and writes the file if anything changed.
    pub(crate) async fn finish(mut self, path: &Path) -> Result<Recording> {
        let catalog = &self.baseline.catalog;
        for Exchange { id, tool, input, .. } in
            self.baseline.exchanges.extract_if(.., |exchange| catalog.tool(&exchange.tool).is_err())
        {
            self.warnings.push(format!("{id} is dropped, because the tool {tool} is gone; its input was {input}"));
        }
        for index in 0..self.baseline.exchanges.len() {
            let exchange = &self.baseline.exchanges[index];
            if !self.fresh.contains(&exchange.id) {
                let reply = exchange.replay(self.session, self.baseline.catalog.tool(&exchange.tool)?).await?;
                self.update(index, &reply)?;
            }
        }
        let was_written = !self.earlier.is_some_and(|earlier| earlier.says_the_same_as(&self.baseline));
        if was_written {
            self.baseline.save(path)?;
        }
        let Self { baseline: Baseline { catalog, exchanges, .. }, changes, warnings, .. } = self;
        let has_changed =
            |exchange: &&Exchange| changes.iter().any(|change| change.exchange.as_ref() == Some(&exchange.id));
        Ok(Recording {
            tools: catalog.tools.len(),
            calls: exchanges.len(),
            changed_calls: exchanges.iter().filter(has_changed).map(|exchange| exchange.to_call(None, true)).collect(),
            malformed: lint::malformed(&catalog),
            was_written,
            changes,
            warnings,
        })
    }
}
