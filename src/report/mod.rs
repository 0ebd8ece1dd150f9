//! What a run found, and the forms in which it is written.

mod finding;
mod json;
mod markdown;
mod pretty;
pub(crate) mod text;
mod word_diff;

use serde_json::Value;

pub(crate) use self::finding::{
    Acceptance, Class, Confirmation, Finding, Origin, Proof, Side, Subject, SubjectKind,
    ValueChange,
};
use crate::error::Error;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Pretty,
    Json,
    Markdown,
}

/// What makes a run fail.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum FailOn {
    Breaking,
    Warning,
    Any,
}

/// The command whose layout a report takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Layout {
    Diff,
    Check,
    Lint,
    /// What `record` changed in a baseline, which has no verdict.
    Recording,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Passed,
    Failed,
    /// Nothing was seen to break, but something could not be checked.
    Unchecked,
}

pub(crate) struct Report {
    pub(crate) layout: Layout,
    pub(crate) findings: Vec<Finding>,
    pub(crate) calls: Vec<Call>,
    /// Each tool's name and estimated size in tokens.
    pub(crate) sizes: Vec<(String, usize)>,
    /// Warnings about the run rather than about the server.
    pub(crate) notices: Vec<Notice>,
    pub(crate) errors: Vec<Error>,
}

/// A recorded call that was due to be replayed. Its findings name it by `id`.
pub(crate) struct Call {
    pub(crate) server: Option<String>,
    pub(crate) id: String,
    pub(crate) tool: String,
    pub(crate) input: Value,
    pub(crate) was_answered: bool,
}

pub(crate) struct Notice {
    /// Its `type` in JSON.
    pub(crate) kind: &'static str,
    pub(crate) message: String,
}

impl Report {
    pub(crate) fn new(layout: Layout) -> Self {
        Self {
            layout,
            findings: Vec::new(),
            calls: Vec::new(),
            sizes: Vec::new(),
            notices: Vec::new(),
            errors: Vec::new(),
        }
    }

    pub(crate) fn notice(&mut self, kind: &'static str, message: impl Into<String>) {
        self.notices.push(Notice { kind, message: message.into() });
    }

    /// `in_full` lists every finding where the pretty form would group them.
    pub(crate) fn render(&self, format: Format, in_full: bool) -> String {
        match format {
            Format::Pretty => pretty::render(self, in_full),
            Format::Json => json::render(self),
            Format::Markdown => markdown::render(self),
        }
    }

    pub(crate) fn verdict(&self, fail_on: FailOn) -> Verdict {
        let fails = |finding: &Finding| {
            finding.breaks()
                || (fail_on == FailOn::Warning && finding.is_warning)
                || fail_on == FailOn::Any
        };
        if self.open_findings().any(fails) {
            Verdict::Failed
        } else if !self.errors.is_empty() {
            Verdict::Unchecked
        } else if fail_on != FailOn::Breaking
            && self.notices.iter().any(|notice| notice.kind != Notice::APPROVED)
        {
            Verdict::Failed
        } else {
            Verdict::Passed
        }
    }

    /// The findings that nobody has accepted.
    fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.accepted.is_none())
    }

    /// The open changes of one class that are not about a recorded call.
    fn changes(&self, class: Class) -> Vec<&Finding> {
        self.open_findings()
            .filter(|finding| finding.class == class && finding.origin != Origin::Replay)
            .collect()
    }

    fn accepted(&self) -> Vec<&Finding> {
        self.findings.iter().filter(|finding| finding.accepted.is_some()).collect()
    }

    /// Each call with its open findings.
    fn call_results(&self) -> Vec<CallResult<'_>> {
        let mut by_call = std::collections::HashMap::<_, Vec<_>>::new();
        for finding in self.open_findings().filter(|finding| finding.origin == Origin::Replay) {
            by_call
                .entry((finding.server.as_ref(), finding.exchange.as_ref()))
                .or_default()
                .push(finding);
        }
        let results = self.calls.iter().map(|call| {
            let findings =
                by_call.remove(&(call.server.as_ref(), Some(&call.id))).unwrap_or_default();
            let verdict = match findings.iter().any(|finding| finding.breaks()) {
                true => Verdict::Failed,
                false if call.was_answered => Verdict::Passed,
                false => Verdict::Unchecked,
            };
            CallResult { call, findings, verdict }
        });
        results.collect()
    }

    /// As in `2 passed, 1 failed`.
    fn call_totals(&self) -> String {
        let results = self.call_results();
        let count = |verdict| results.iter().filter(|result| result.verdict == verdict).count();
        let unchecked = Some(count(Verdict::Unchecked))
            .filter(|&count| count > 0)
            .map(|count| format!(", {count} not checked"));
        format!(
            "{} passed, {} failed{}",
            count(Verdict::Passed),
            count(Verdict::Failed),
            unchecked.unwrap_or_default()
        )
    }

    fn overall_verdict(&self) -> &'static str {
        match self.verdict(FailOn::Breaking) {
            Verdict::Failed => "BREAKING",
            Verdict::Unchecked => "ERROR",
            Verdict::Passed => "SAFE",
        }
    }

    /// An accepted break is still a break to those who depend on the server.
    fn suggested_bump(&self) -> &'static str {
        let has = |class| self.findings.iter().any(|finding| finding.class == class);
        match () {
            () if has(Class::Breaking) => "major",
            () if has(Class::Additive) || self.findings.iter().any(|finding| finding.extends) => {
                "minor"
            }
            () if has(Class::NonBreaking) => "patch",
            () => "none",
        }
    }
}

impl Notice {
    /// A change to the baseline that `--approve-baseline` has allowed, which fails no run.
    pub(crate) const APPROVED: &str = "BASELINE_APPROVED";
}

struct CallResult<'a> {
    call: &'a Call,
    findings: Vec<&'a Finding>,
    verdict: Verdict,
}
