//! `can-i-deploy`: whether a candidate would break what the consumers of a published version really call.

use std::collections::BTreeMap;

use super::comparison::{changed_calls, compare, compare_baselines};
use super::impact::Blame;
use super::{Baseline, Catalog, Work, rules};
use crate::error::{Error, Result};
use crate::project::{Consent, Server, Session};
use crate::registry::{Name, Reference, Registry, Usage};
use crate::report::{Acceptance, ConsumerUse, Deployment, Finding, Origin, Report};

pub(crate) enum Candidate<'a> {
    Live(&'a Server, Consent<'a>),
    Recorded(&'a Baseline),
}

/// Waivers and grades are left out: that a break was meant does not mend its consumer.
pub(crate) async fn judge(
    registry: &Registry,
    to: &Reference,
    candidate: Candidate<'_>,
    report: &mut Report,
) -> Result<()> {
    let version = registry.resolve(to).await?;
    let (mut deployed, consumers) =
        (Baseline::pull(registry, &to.server, &version).await?, registry.consumers(&to.server).await?);
    report.deployment = Some(Deployment {
        compared_with: format!("{}@{}", to.server, version.version),
        consumers: consumers.keys().map(Name::to_string).collect(),
    });
    let catalog = match candidate {
        Candidate::Recorded(baseline) => {
            compare_baselines(&deployed, baseline, report);
            report.findings.extend(changed_calls(&deployed, baseline));
            baseline.catalog.clone()
        }
        Candidate::Live(server, consent) => {
            deployed.mask(&server.secrets);
            let work =
                async |session: &mut Session<'_>| compare(session, &deployed, Work::Replay(consent), report).await;
            server.with_session(deployed.catalog.revision.as_deref(), work).await?
        }
    };
    keep_changes_to_shapes(report);
    if !consumers.is_empty() {
        blame([&deployed.catalog, &catalog], &consumers, report);
    }
    Ok(())
}

/// The candidate may have other data than production, so of a recorded reply only the shape is a promise.
fn keep_changes_to_shapes(report: &mut Report) {
    let shapes = [&rules::REPLY_SHAPE_CHANGED, &rules::REPLY_CONTENT_TYPE_CHANGED, &rules::REPLY_BREAKS_OUTPUT_SCHEMA];
    let kept = std::mem::take(&mut report.findings).into_iter().filter_map(|finding| match finding.origin {
        Origin::Replay if finding.rule == rules::CALL_NOW_FAILS.id => Some(finding.into_warning()),
        Origin::Replay => shapes.iter().any(|rule| rule.id == finding.rule).then_some(finding),
        _ => Some(finding),
    });
    report.findings = kept.collect();
    report.list_replies_as_changes();
}

fn blame(catalogs: [&Catalog; 2], consumers: &BTreeMap<Name, Usage>, report: &mut Report) {
    let (mut breaks, others): (Vec<_>, Vec<_>) = report.findings.drain(..).partition(Finding::breaks);
    let mut blame = Blame::new(catalogs, &breaks);
    let mut uses = Vec::new();
    for (consumer, usage) in consumers {
        let (mut broken, mut is_about_this_server) = (BTreeMap::new(), false);
        for (call, count) in usage.calls.iter().map(|used| (used.call(), used.count)) {
            is_about_this_server = is_about_this_server || catalogs.iter().any(|catalog| catalog.offers(&call.subject));
            for number in blame.of(&call) {
                let first = || ConsumerUse { consumer: consumer.to_string(), calls: 0, call: call.params() };
                let sum = &mut broken.entry(number).or_insert_with(first).calls;
                *sum = sum.saturating_add(count);
            }
        }
        // Such a record would let every break through.
        if !is_about_this_server {
            let cause = format!("the consumer {consumer} has no call on record to anything that this server lists");
            report.errors.push(Error::new(cause).next("have it run trapline registry use again, or with --remove"));
        }
        uses.extend(broken);
    }
    uses.into_iter().for_each(|(number, used)| breaks[number].consumers.push(used));
    for unused in breaks.iter_mut().filter(|finding| finding.consumers.is_empty()) {
        unused.accepted = Some(Acceptance { reason: "no consumer on record relies on it".into(), until: None });
    }
    report.findings = [breaks, others].concat();
}
