//! What a report holds of routes and of the project's own tests.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

/// The fields that RegressGuard's findings have.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GuardDetail {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) route: Option<String>,
    /// Where a route now leads that led nowhere.
    #[serde(skip)]
    pub(crate) redirect: Option<String>,
    pub(crate) before: Value,
    pub(crate) after: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) schema_diff: Vec<FieldChange>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct FieldChange {
    pub(crate) field: String,
    pub(crate) action: FieldAction,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FieldAction {
    Added,
    Removed,
    Changed,
}

#[derive(Default)]
pub(crate) struct GuardSummary {
    pub(crate) tests: Option<TestTotals>,
    /// The routes that were due to be compared.
    pub(crate) routes: Vec<String>,
    pub(crate) changed_files: Vec<String>,
    pub(crate) likely_cause: Option<String>,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
pub(crate) struct TestTotals {
    pub(crate) passed: usize,
    pub(crate) failed: usize,
    pub(crate) skipped: usize,
    /// Only the command's exit code is known.
    pub(crate) by_exit_code: bool,
    pub(crate) succeeded: bool,
    #[serde(skip)]
    pub(crate) duration: Duration,
}

impl FieldChange {
    /// As in `- role (string, removed)`.
    pub(crate) fn in_words(&self) -> String {
        let [before, after] = [&self.before, &self.after].map(|kind| kind.as_deref().unwrap_or_default());
        match self.action {
            FieldAction::Added => format!("+ {} ({after}, added)", self.field),
            FieldAction::Removed => format!("- {} ({before}, removed)", self.field),
            FieldAction::Changed => format!("~ {} ({before} -> {after})", self.field),
        }
    }
}

impl TestTotals {
    pub(crate) fn in_words(&self) -> String {
        let skipped = if self.skipped > 0 { format!(", {} skipped", self.skipped) } else { String::new() };
        match self.by_exit_code {
            true => format!("{}, judged by exit code only", if self.succeeded { "passed" } else { "failed" }),
            false => format!("{} passed, {} failed{skipped}", self.passed, self.failed),
        }
    }
}

impl super::Report {
    /// The routes that were compared and have no break and no warning.
    pub(super) fn unchanged_routes(&self) -> Vec<&String> {
        let alarming = self.open_findings().filter(|finding| finding.breaks() || finding.is_warning);
        let changed: std::collections::HashSet<_> =
            alarming.filter_map(|finding| finding.guard.as_ref()?.route.as_ref()).collect();
        self.guard.iter().flat_map(|guard| &guard.routes).filter(|route| !changed.contains(route)).collect()
    }
}
