//! How a run of the tests differs from the recorded one.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::Run;
use crate::error::{Error, Result};
use crate::guard::findings::{COMMAND_FAILS, FILE_UNLOADABLE, TEST_FAILS, TEST_MISSING, TEST_RENAMED, finding};
use crate::guard::snapshot::TestRecord;
use crate::project::guard_settings::Severity;
use crate::report::{Finding, Kind, Status};

/// How alike two titles must be for one to be the other renamed.
const LIKENESS: f64 = 0.6;
/// More new tests in a file than this are not searched for a likeness.
const MAX_CANDIDATES: usize = 500;

type Id<'a> = (&'a str, &'a str);

fn tests(record: &TestRecord) -> BTreeMap<Id<'_>, Status> {
    record
        .results
        .iter()
        .flat_map(|(file, tests)| tests.iter().map(move |(name, &status)| ((file.as_str(), name.as_str()), status)))
        .collect()
}

fn label((file, name): Id<'_>) -> String {
    if file.is_empty() { name.to_owned() } else { format!("{file} > {name}") }
}

/// A test's own title, without its groups.
fn title(name: &str) -> &str {
    name.rsplit(" > ").next().and_then(|title| title.rsplit("::").next()).unwrap_or(name)
}

pub(in crate::guard) fn judge(old: &TestRecord, run: &Run, missing: Severity) -> Result<Vec<Finding>> {
    let new = &run.record;
    let found =
        |kind: Kind, name: &str, details: String| finding(kind, name, details, [json!(old.passed), json!(new.passed)]);
    let with_cause = |what: &str, id: &str| {
        run.messages
            .get(id)
            .filter(|cause| !cause.is_empty())
            .map_or(what.to_owned(), |cause| format!("{what}: {cause}"))
    };
    let soften = |finding: Finding| {
        if missing == Severity::Warning { finding.into_warning() } else { finding }
    };
    let (was_by_exit_code, is_by_exit_code) = (old.totals().by_exit_code, new.totals().by_exit_code);

    if is_by_exit_code && !old.results.is_empty() && new.succeeded == Some(true) {
        return Err(Error::new(format!(
            "the test command claims success but reports no test, and the baseline has {}",
            old.passed
        ))
        .next("check that it still runs the tests"));
    }
    let mut findings: Vec<_> = new
        .unloadable
        .iter()
        .filter(|file| !old.unloadable.contains(file) && (old.succeeded.is_some() || old.failed == 0))
        .map(|file| found(FILE_UNLOADABLE, file, with_cause("no longer loads", file)))
        .collect();
    let [before, after] = [old, new].map(tests);
    let failing = after.iter().filter(|(_, status)| **status == Status::Failed).map(|(id, _)| *id);
    let newly_failing: Vec<_> = match old.succeeded {
        Some(succeeded) => {
            failing.filter(|id| before.get(id) != Some(&Status::Failed) && (succeeded || !was_by_exit_code)).collect()
        }
        // RegressGuard kept the names of the failures if it could, and else their number.
        None if old.failed_names.is_empty() => failing.filter(|_| new.failed > old.failed).collect(),
        None => {
            let mut unclaimed: Vec<_> = old.failed_names.iter().collect();
            let mut claim = |(_, name): Id<'_>| {
                let own = title(name);
                let index =
                    unclaimed.iter().position(|known| known.contains(own) || own.starts_with(&format!("{known}/")))?;
                // Go names a failing test together with its subtests, so a parent can stand for several.
                if unclaimed[index].contains(own) {
                    unclaimed.remove(index);
                }
                Some(index)
            };
            failing.filter(|&id| claim(id).is_none()).collect()
        }
    };
    for id in newly_failing {
        let what = match before.get(&id) {
            Some(Status::Passed) => "passed, and now fails",
            None if !before.is_empty() => "is new, and fails",
            _ => "now fails",
        };
        findings.push(found(TEST_FAILS, &label(id), with_cause(what, &label(id))));
    }

    let mut newcomers = Newcomers::new(
        after.iter().filter(|(id, status)| **status == Status::Passed && !before.contains_key(*id)).map(|(id, _)| *id),
    );
    let lost = before.iter().filter(|((file, _), status)| {
        **status == Status::Passed
            && !run.is_partial
            && !is_by_exit_code
            && !new.unloadable.iter().any(|own| own == file)
    });
    for (&id, _) in lost {
        match after.get(&id).ok_or_else(|| newcomers.claim(id)) {
            Ok(Status::Skipped) => {
                findings.push(soften(found(TEST_MISSING, &label(id), "passed, and is now skipped".into())))
            }
            Ok(_) => {}
            Err(Some(heir)) => findings
                .push(found(TEST_RENAMED, &label(id), format!("looks renamed to {}", label(heir))).into_warning()),
            Err(None) => findings.push(soften(found(TEST_MISSING, &label(id), "passed, and is now gone".into()))),
        }
    }
    if old.succeeded.is_none() && !is_by_exit_code && findings.is_empty() && new.passed < old.passed {
        findings.push(
            found(
                TEST_MISSING,
                "The test suite",
                format!("passes {} tests, and RegressGuard counted {}", new.passed, old.passed),
            )
            .into_warning(),
        );
    }

    if new.succeeded == Some(false) && !findings.iter().any(Finding::breaks) {
        // With failures on record, the exit code says nothing new.
        if old.totals().succeeded {
            findings.push(found(
                COMMAND_FAILS,
                "The test command",
                format!("passed, and now {}", run.ending.split_whitespace().collect::<Vec<_>>().join(" ")),
            ));
        } else if is_by_exit_code || was_by_exit_code {
            let error = Error::new(format!(
                "the test command fails as it did before, and its exit code cannot show what else broke: it {}",
                run.ending
            ));
            return Err(error.next("mend the tests, or set [tests] report to a JUnit file that the command writes"));
        }
    }
    Ok(findings)
}

/// The passing tests that the baseline lacks, each of which can stand for one that is gone.
struct Newcomers<'a> {
    by_title: HashMap<&'a str, Vec<Id<'a>>>,
    by_file: HashMap<&'a str, Vec<Id<'a>>>,
}

impl<'a> Newcomers<'a> {
    fn new(all: impl Iterator<Item = Id<'a>>) -> Self {
        let mut newcomers = Self { by_title: HashMap::new(), by_file: HashMap::new() };
        for id in all {
            newcomers.by_title.entry(title(id.1)).or_default().push(id);
            newcomers.by_file.entry(id.0).or_default().push(id);
        }
        newcomers
    }

    /// The same title in another group or file, or else a like one in the same file.
    fn claim(&mut self, (file, name): Id<'_>) -> Option<Id<'a>> {
        let words = |name: &str| {
            title(name)
                .to_lowercase()
                .replace('_', " ")
                .trim_start_matches("test")
                .trim_start_matches("should")
                .to_owned()
        };
        let alike = || {
            let scored = self
                .by_file
                .get(file)?
                .iter()
                .take(MAX_CANDIDATES)
                .map(|id| (strsim::sorensen_dice(&words(id.1), &words(name)), *id));
            scored.filter(|(likeness, _)| *likeness >= LIKENESS).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
        };
        let heir = self.by_title.get(title(name)).and_then(|same| same.first().copied()).or_else(alike)?;
        for list in self.by_title.get_mut(title(heir.1)).into_iter().chain(self.by_file.get_mut(heir.0)) {
            list.retain(|id| *id != heir);
        }
        Some(heir)
    }
}
