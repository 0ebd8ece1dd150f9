//! The JSON reports. `diff` has Tripwire's layout and `check` has RegressGuard's, each with more keys.

use serde_json::{Value, json};

use super::cases::{Outcome, count};
use super::{Class, FailOn, Finding, Layout, Notice, Origin, Report, Status, Test, Verdict, text};

pub(super) fn render(report: &Report) -> String {
    let mut document = match report.layout {
        Layout::Diff | Layout::Recording => diff(report),
        Layout::Check | Layout::Replay => check(report),
        Layout::Test | Layout::Parity => suites(report),
        Layout::Values => {
            json!({ "status": outcome(report), "diff": report.findings.iter().flat_map(|finding| &finding.diff).collect::<Vec<_>>() })
        }
        Layout::Lint => lint(report),
    };
    if !report.errors.is_empty() {
        document["error"] = report.errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n").into();
    }
    text::json(&document)
}

fn diff(report: &Report) -> Value {
    json!({
        "overall_verdict": report.overall_verdict(),
        "suggested_bump": report.suggested_bump(),
        "breaking_changes": report.changes(Class::Breaking),
        "non_breaking_changes": report.changes(Class::NonBreaking),
        "additive_changes": report.changes(Class::Additive),
        "accepted_changes": report.accepted(),
        "warnings": notices(report),
    })
}

fn check(report: &Report) -> Value {
    let (alarming, others): (Vec<_>, Vec<_>) = report
        .findings
        .iter()
        .partition(|finding| finding.accepted.is_none() && (finding.breaks() || finding.is_warning));
    let critical = alarming.iter().filter(|finding| finding.breaks()).count();
    let results: Vec<_> = alarming.iter().map(|finding| result(finding)).chain(notices(report)).collect();
    let (calls, tests) = (report.call_outcomes(), report.test_outcomes());
    let again = if report.layout == Layout::Check { "then run trapline check again." } else { "then replay again." };
    let status = report.check_status();
    // An agent reads this, and must not be led to record its own regression as the baseline.
    let is_for_an_agent =
        |step: &&String| !["record", "snapshot", "--approve", "delete"].iter().any(|word| step.contains(word));
    let next_step = report.errors.iter().filter_map(|error| error.next_step.as_ref()).find(is_for_an_agent);
    let exchanges = calls.iter().map(|Outcome { case, status, .. }| json!({ "id": case.id, "tool": case.tool, "server": case.server, "status": status }));
    json!({
        "status": status,
        "summary": {
            "critical": critical,
            "warnings": results.len() - critical,
            "passed": count(&calls, Status::Passed) + count(&tests, Status::Passed) + report.unchanged_routes(),
        },
        "results": results,
        "next": match status {
            "critical" => format!("Fix each CRITICAL result, {again}"),
            "error" => next_step.cloned().unwrap_or(format!("Fix the error, or show it to the user if it is about the baseline, {again}")),
            "warning" => "Nothing broke. Read the warnings before you ship.".into(),
            _ => "Nothing broke.".into(),
        },
        "exchanges": exchanges.collect::<Vec<_>>(),
        "suite_tests": tests.iter().map(test).collect::<Vec<_>>(),
        "tests": report.guard.as_ref().map(|guard| &guard.tests),
        "changed_files": report.guard.iter().flat_map(|guard| &guard.changed_files).collect::<Vec<_>>(),
        "likely_cause": report.guard.as_ref().map(|guard| &guard.likely_cause),
        "notes": report.notices.iter().filter(|notice| !notice.is_warning()).map(|notice| &notice.message).collect::<Vec<_>>(),
        "other_changes": others,
    })
}

fn outcome(report: &Report) -> &'static str {
    match report.verdict(FailOn::Breaking) {
        Verdict::Passed => "passed",
        Verdict::Failed => "failed",
        Verdict::Unchecked => "error",
    }
}

fn suites(report: &Report) -> Value {
    let tests = report.test_outcomes();
    let summary = [Status::Passed, Status::Failed, Status::Skipped, Status::Blocked, Status::Unchecked]
        .map(|status| (json!(status).as_str().unwrap_or_default().to_owned(), count(&tests, status)));
    json!({
        "status": outcome(report),
        "summary": summary.into_iter().collect::<Value>(),
        "tests": tests.iter().map(test).collect::<Vec<_>>(),
        "results": report.findings.iter().map(result).chain(notices(report)).collect::<Vec<_>>(),
    })
}

fn test(Outcome { case, status, .. }: &Outcome<'_, Test>) -> Value {
    let mut test = json!({ "suite": case.suite, "id": case.id, "name": case.name, "status": status, "duration_ms": case.duration.as_millis() });
    case.reason.iter().for_each(|reason| test["reason"] = json!(reason));
    case.targets.iter().for_each(|(name, status)| test["targets"][name] = json!(status));
    test
}

fn result(finding: &Finding) -> Value {
    let mut result = json!({
        "severity": if finding.breaks() { "CRITICAL" } else { "WARNING" },
        "message": finding.message(),
    });
    if let (Some(result), Value::Object(fields)) = (result.as_object_mut(), json!(finding)) {
        result.extend(fields);
    }
    // To `check`, what the lint finds is a change in the contract.
    if finding.origin == Origin::Lint {
        result["type"] = json!(Origin::Contract);
    }
    result
}

fn lint(report: &Report) -> Value {
    let (warnings, notes): (Vec<_>, Vec<_>) =
        report.changes(Class::NonBreaking).into_iter().partition(|finding| finding.is_warning);
    let tools: Vec<_> =
        report.sizes.iter().map(|(name, tokens)| json!({ "name": name, "estimated_tokens": tokens })).collect();
    json!({
        "status": match report.verdict(FailOn::Breaking) {
            Verdict::Failed => "fail",
            Verdict::Unchecked => "error",
            Verdict::Passed if warnings.is_empty() => "pass",
            Verdict::Passed => "warning",
        },
        "errors": report.changes(Class::Breaking),
        "warnings": warnings,
        "notes": notes,
        "accepted": report.accepted(),
        "notices": notices(report),
        "tools": tools,
    })
}

fn notices(report: &Report) -> Vec<Value> {
    report
        .notices
        .iter()
        .filter(|notice| notice.is_warning() || notice.kind == Notice::APPROVED)
        .map(|notice| json!({ "severity": "WARNING", "type": notice.kind, "message": notice.message }))
        .collect()
}
