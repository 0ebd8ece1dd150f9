//! The report as a changelog.

use std::fmt::Write;

use super::cases::{Outcome, parity_totals, parity_word, totals};
use super::text::{clip, line};
use super::word_diff::{Piece, word_diff};
use super::{Class, Finding, Layout, Proof, Report, Status, Test};

const CODE_WIDTH: usize = 400;
const DIFF_LINES: usize = 20;

pub(super) fn render(report: &Report) -> String {
    let mut page = String::new();
    let [breaking, changed, added] =
        [Class::Breaking, Class::NonBreaking, Class::Additive].map(|class| report.changes(class));
    let sections = match report.layout {
        Layout::Lint => {
            page += "## Lint\n";
            let (warnings, notes) = changed.into_iter().partition(|finding| finding.is_warning);
            vec![("Errors", breaking), ("Warnings", warnings), ("Notes", notes)]
        }
        Layout::Test | Layout::Parity | Layout::Replay | Layout::Values => {
            let title = [(Layout::Test, "Tests"), (Layout::Parity, "Parity"), (Layout::Replay, "Replay")]
                .into_iter()
                .find(|(layout, _)| *layout == report.layout);
            let _ = writeln!(page, "## {}", title.map_or("Differences", |(_, title)| title));
            vec![("Values", report.findings.iter().filter(|_| report.layout == Layout::Values).collect())]
        }
        Layout::Check if !report.has_contract => {
            let _ = writeln!(page, "## Check\n\nVerdict: **{}**.", report.overall_verdict());
            Vec::new()
        }
        _ => {
            let _ = writeln!(
                page,
                "## Contract changes\n\nVerdict: **{}**. Suggested version bump: **{}**.",
                report.overall_verdict(),
                report.suggested_bump()
            );
            vec![("Breaking", breaking), ("Added", added), ("Changed", changed)]
        }
    };
    for (heading, findings) in sections.into_iter().chain([("Accepted", report.accepted())]) {
        section(&mut page, heading, findings.iter().map(|finding| entry(finding)));
    }

    if let Some(guard) = &report.guard {
        let tests = guard.tests.iter().map(|tests| format!("Tests: {}", tests.in_words()));
        let routes = (!guard.routes.is_empty())
            .then(|| format!("Routes: {} of {} unchanged", report.unchanged_routes(), guard.routes.len()));
        let findings = report
            .open_findings()
            .filter(|finding| finding.guard.is_some())
            .map(|finding| format!("{}{}", if finding.breaks() { "**Critical:** " } else { "" }, entry(finding)));
        let cause = guard.likely_cause.iter().map(|cause| format!("Likely cause: {}", prose(cause)));
        section(&mut page, "Routes and tests", tests.chain(routes).chain(findings).chain(cause));
    }
    let calls = report.call_outcomes();
    cases(&mut page, "Recorded calls", totals(&calls), &calls, |call| format!("{} ({})", call.id, call.tool));
    let tests = report.test_outcomes();
    if report.layout == Layout::Parity {
        parity_table(&mut page, &tests);
        cases(&mut page, "Results", parity_totals(&tests), &tests, |test| test.name.clone());
    } else {
        cases(&mut page, "Suites", totals(&tests), &tests, |test| test.name.clone());
    }
    section(
        &mut page,
        "Estimated size",
        report.sizes.iter().map(|(name, tokens)| format!("{}: {tokens} tokens", code(name))),
    );
    section(&mut page, "About this run", report.notices.iter().map(|notice| prose(&notice.message)));
    section(
        &mut page,
        "Could not be checked",
        report.errors.iter().map(|error| prose(&error.cause.replace('\n', "; "))),
    );
    page
}

/// The totals, the findings, and the cases that did not run.
fn cases<T>(
    page: &mut String,
    heading: &str,
    totals: String,
    outcomes: &[Outcome<'_, T>],
    name: impl Fn(&T) -> String,
) {
    let notable = outcomes.iter().flat_map(|Outcome { case, status, findings }| {
        let not_run = (!matches!(status, Status::Passed | Status::Failed))
            .then(|| format!("{}: {}", code(&name(case)), status.word()));
        findings.iter().map(|finding| entry(finding)).chain(not_run)
    });
    section(page, heading, (!outcomes.is_empty()).then_some(totals).into_iter().chain(notable));
}

fn parity_table(page: &mut String, tests: &[Outcome<'_, Test>]) {
    let Some(first) = tests.first() else { return };
    let names: String = first.case.targets.iter().map(|(name, _)| format!(" {} |", prose(name))).collect();
    let _ = writeln!(page, "\n| Test |{names} Parity |\n|{}", "---|".repeat(first.case.targets.len() + 2));
    for Outcome { case, .. } in tests {
        let cells: String = case.targets.iter().map(|(_, status)| format!(" {} |", status.word())).collect();
        let _ = writeln!(page, "| {} |{cells} {} |", prose(&case.name), parity_word(case));
    }
}

fn section(page: &mut String, heading: &str, entries: impl Iterator<Item = String>) {
    let list: String = entries.map(|entry| format!("- {entry}\n")).collect();
    if !list.is_empty() {
        let _ = write!(page, "\n### {heading}\n\n{list}");
    }
}

fn entry(finding: &Finding) -> String {
    let mut lines = vec![format!("{}: {}", code(&finding.label()), prose(&finding.details))];
    if let Some(location) = &finding.location {
        lines[0] += &format!(" ({})", code(&format!("{}:{}", location.file, location.line)));
    } else if (finding.class == Class::Breaking || finding.is_warning) && finding.can_be_waived() {
        lines[0] += &format!(" ({})", code(&finding.id));
    }
    lines.extend(finding.witness.iter().map(|witness| format!("Shown by {}", code(&witness.to_string()))));
    lines.extend(
        (finding.proof == Some(Proof::Undecided))
            .then(|| "Undecided: neither proved safe nor shown to break".to_owned()),
    );
    lines.extend(finding.confirmation.iter().map(|confirmation| format!("Live: {}", prose(&confirmation.in_words()))));
    lines.extend(finding.hint.iter().map(|hint| format!("Hint: {}", prose(hint))));
    lines.extend(finding.accepted.iter().map(|accepted| format!("Reason: {}", prose(&accepted.in_words()))));
    if let (Some(before), Some(after)) = (&finding.before, &finding.after) {
        let pieces = word_diff(before, after).into_iter().map(|piece| match piece {
            Piece::Same(words) => prose(&words),
            Piece::Removed(words) => format!("<del>{}</del>", prose(&words)),
            Piece::Added(words) => format!("<ins>{}</ins>", prose(&words)),
        });
        lines.push(format!("Text: {}", pieces.collect::<Vec<_>>().join(" ")));
    }
    lines.extend(finding.diff.iter().take(DIFF_LINES).map(|change| {
        let [old, new] = [&change.old, &change.new]
            .map(|side| side.as_ref().map_or("nothing".to_owned(), |value| code(&value.to_string())));
        format!("{}: {old} → {new}", code(&change.path))
    }));
    lines.extend((finding.diff.len() > DIFF_LINES).then(|| format!("and {} more", finding.diff.len() - DIFF_LINES)));
    lines.join("\n  - ")
}

/// Text that can become no markup, link or mention.
fn prose(text: &str) -> String {
    let mut escaped = String::new();
    for character in line(text).chars() {
        escaped.extend("\\`*_[]<>|~&#$".contains(character).then_some('\\'));
        escaped.push(character);
    }
    // GitHub links these even when they are escaped, but not across a comment.
    escaped.replace('@', "@<!---->").replace("://", ":<!---->//").replace("www.", "www<!---->.")
}

fn code(text: &str) -> String {
    let text = clip(text, CODE_WIDTH);
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest_run + 1), if longest_run > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_a_server_stays_text() {
        assert_eq!(prose("<img> [a](b)\n# @all"), r"\<img\> \[a\](b)\\n\# @<!---->all");
        assert_eq!(code("a``b` <i>"), "``` a``b` <i> ```");
    }
}
