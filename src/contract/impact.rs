//! `diff --calls`: how many real calls each break would have broken.

use std::collections::BTreeMap;
use std::path::PathBuf;

use trapline_schema::{Impact, Schema};

use super::{Catalog, rules};
use crate::error::{Error, Result};
use crate::project::files;
use crate::report::{Class, Finding, Notice, Report, Side, Subject, SubjectKind};
use crate::trace::calls::{self, Call};

/// Counts for the findings from `first` on, and puts the costliest first. After an error none has a count.
pub(super) fn count(paths: &[PathBuf], catalogs: [&Catalog; 2], first: usize, report: &mut Report) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let mut findings = report.findings[first..].to_vec();
    let mut by_subject: BTreeMap<Subject, Vec<&mut Finding>> = BTreeMap::new();
    let mut wide = Vec::new();
    for finding in &mut findings {
        finding.affected_calls = Some(0);
        match finding.subject.kind {
            SubjectKind::Server | SubjectKind::ResourceTemplate => wide.push(finding),
            _ => by_subject.entry(finding.subject.clone()).or_default().push(finding),
        }
    }
    let mut schemas = BTreeMap::new();
    let mut warnings = Vec::new();
    for path in paths {
        let mut is_empty = true;
        let torn = calls::each(path, |call| {
            is_empty = false;
            let own = by_subject.get_mut(&call.subject).map_or(&mut [][..], Vec::as_mut_slice);
            let pair = own.iter().any(|finding| finding.change.is_some()).then(|| {
                &*schemas
                    .entry(call.subject.name.clone())
                    .or_insert_with(|| input_schemas(catalogs, &call.subject.name))
            });
            let impact = pair.and_then(Option::as_ref).map(|(old, new)| Impact::new(old, new, &call.arguments));
            for finding in own.iter_mut().chain(&mut wide).filter(|finding| breaks(finding, &call, impact.as_ref())) {
                finding.affected_calls = finding.affected_calls.map(|count| count + 1);
                finding.affected_call.get_or_insert_with(|| call.arguments.clone());
            }
        })?;
        // Zeros from such a file would read as "nobody is affected".
        if is_empty {
            return Err(
                Error::new(format!("{} holds no call", files::display(path))).next("record some with trapline proxy")
            );
        }
        warnings.extend(torn);
    }
    warnings.into_iter().for_each(|warning| report.notice(Notice::UNVERIFIED, warning));
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.affected_calls));
    report.findings.splice(first.., findings);
    Ok(())
}

/// Only a break has a count, and `[rules]` decide what is one.
pub(super) fn keep_for_breaks(report: &mut Report) {
    for finding in report.findings.iter_mut().filter(|finding| finding.class != Class::Breaking) {
        (finding.affected_calls, finding.affected_call) = (None, None);
    }
}

fn input_schemas(catalogs: [&Catalog; 2], tool: &str) -> Option<(Schema, Schema)> {
    let [old, new] = catalogs.map(|catalog| Schema::parse_leniently(&catalog.tool(tool).ok()?["inputSchema"]).ok());
    old.zip(new)
}

fn breaks(finding: &Finding, call: &Call, impact: Option<&Impact<'_>>) -> bool {
    let has_argument = || call.arguments.get(finding.path.trim_start_matches("$.")).is_some();
    match (finding.subject.kind, finding.side) {
        (SubjectKind::Server, _) => finding.rule == rules::ERA_DROPPED.id,
        (SubjectKind::ResourceTemplate, _) => {
            let fixed_start = finding.subject.name.split('{').next().unwrap_or_default();
            call.subject.kind == SubjectKind::Resource && call.subject.name.starts_with(fixed_start)
        }
        (SubjectKind::Prompt, Side::Input) => has_argument() == (finding.rule == rules::ARGUMENT_REMOVED.id),
        (_, Side::Input) => finding.change.as_ref().zip(impact).is_none_or(|(change, impact)| impact.is_from(change)),
        // What a caller reads of a reply cannot be seen, so each call counts.
        _ => true,
    }
}
