//! Compares a project's servers with their baselines: the work of `diff`, and the contract's part of `check`.

use std::path::{Path, PathBuf};

use super::catalog::LISTS;
use super::diff::{Origins, diff};
use super::reply::{error_message, expectation, is_error};
use super::{Baseline, Catalog, apply_policy, check_policy, impact, rules};
use crate::error::{Error, Result};
use crate::project::{Basis, Consent, Project, Server, Session, Source, files};
use crate::report::{Acceptance, Class, Confirmation, Finding, Notice, Report, Side, SubjectKind, text};

/// What to do once the catalogs are compared.
#[derive(Clone, Copy)]
pub(crate) enum Work<'a> {
    Nothing,
    /// Send the witnesses to the tools that are read-only or named here.
    Confirm(Consent<'a>),
    Replay,
}

pub(crate) struct Gate<'a> {
    basis: &'a Basis<'a>,
    baseline_flag: Option<&'a Path>,
    /// The traces whose calls each break is held against.
    pub(crate) call_files: &'a [PathBuf],
}

impl<'a> Gate<'a> {
    pub(crate) fn new(basis: &'a Basis<'a>, baseline_flag: Option<&'a Path>) -> Result<Self> {
        check_policy(&basis.authority().settings)?;
        Ok(Self { basis, baseline_flag, call_files: &[] })
    }

    /// Whether the project has a baseline or names one, on either side of `--base`.
    pub(crate) fn has_baseline(&self) -> bool {
        let has_one = |project: &Project| {
            let settings = &project.settings;
            let mut names = settings.servers.keys().map(|name| Some(name.as_str())).chain([None]);
            settings.snapshot.baseline.is_some()
                || settings.server.iter().chain(settings.servers.values()).any(|server| server.baseline.is_some())
                || names.any(|name| project.source.has(&project.baseline_path(name)))
        };
        self.baseline_flag.is_some() || has_one(self.basis.authority()) || self.basis.other().is_some_and(has_one)
    }

    /// `is_whole_project` says that `servers` are all that the project has.
    pub(crate) async fn run(
        &self,
        servers: &[Server],
        is_whole_project: bool,
        work: Work<'_>,
        report: &mut Report,
    ) -> Result<()> {
        if servers.len() > 1 && self.baseline_flag.is_some() {
            return Err(
                Error::new("one baseline was given for several servers").next("choose its server with --server")
            );
        }
        for server in servers {
            let first = report.findings.len();
            if let Err(error) = self.run_server(server, work, report).await {
                report.errors.push(server.name.iter().fold(error, |error, name| error.within(name)));
            }
            report.findings[first..].iter_mut().for_each(|finding| finding.assign_to_server(server.name.as_ref()));
        }
        let dropped = self
            .basis
            .authority()
            .settings
            .servers
            .keys()
            .filter(|name| is_whole_project && !self.basis.project.settings.servers.contains_key(*name));
        report.errors.extend(dropped.map(|name| {
            Error::new(format!("this branch takes the server '{name}' out of the settings"))
                .next("if that is meant, pass --approve-baseline")
        }));
        self.finish(is_whole_project || self.basis.project.settings.servers.len() <= 1, report);
        Ok(())
    }

    /// Compares the baseline with another one in place of a server.
    pub(crate) fn run_against(&self, server: Option<&str>, other: &Path, report: &mut Report) -> Result<()> {
        let old = self.baseline(server, report)?;
        let new = Baseline::load(&Source::WorkTree, other)?;
        for (list, kind) in LISTS {
            if new.catalog.entries(list).is_none()
                && old.catalog.entries(list).is_some_and(|entries| !entries.is_empty())
            {
                report.notice(
                    Notice::UNVERIFIED,
                    format!(
                        "{} has no record of {}s, so those are not compared",
                        files::display(other),
                        kind.noun().to_lowercase()
                    ),
                );
            }
        }
        let first = report.findings.len();
        report.findings.extend(diff(&old.catalog, &new.catalog, Origins::Independent));
        impact::count(self.call_files, [&old.catalog, &new.catalog], first, report)?;
        self.finish(self.basis.project.settings.servers.len() <= 1, report);
        Ok(())
    }

    async fn run_server(&self, server: &Server, work: Work<'_>, report: &mut Report) -> Result<()> {
        let mut baseline = self.baseline(server.name.as_deref(), report)?;
        baseline.mask(&server.secrets);
        let server = &self.with_deciding_revision(server, report);
        let origins = if server.options.revision.is_none() {
            Origins::AskedForSameRevision
        } else {
            Origins::AskedForChosenRevision
        };
        let compare = async |session: &mut Session<'_>| {
            let (live, warnings) = Catalog::observe(session, Some(&baseline.catalog)).await?;
            warnings.into_iter().for_each(|warning| report.notice(Notice::UNVERIFIED, warning));
            let first = report.findings.len();
            report.findings.extend(diff(&baseline.catalog, &live, origins));
            impact::count(self.call_files, [&baseline.catalog, &live], first, report)?;
            match work {
                Work::Nothing => Ok(()),
                Work::Confirm(allowed) => confirm(session, &live, allowed, &mut report.findings[first..]).await,
                Work::Replay => replay(session, &baseline, &live, report).await,
            }
        };
        server.with_session(baseline.catalog.revision.as_deref(), compare).await
    }

    /// A chosen revision excuses a server from the baseline's, so a branch may not choose its own.
    fn with_deciding_revision(&self, server: &Server, report: &mut Report) -> Server {
        let chosen = |project: &Project| {
            let settings = server
                .name
                .as_ref()
                .map_or(project.settings.server.as_ref(), |name| project.settings.servers.get(name));
            settings?.protocol.as_ref()?.0.parse().ok()
        };
        let mut server = server.clone();
        if let Some(base) = &self.basis.base
            && chosen(base) != chosen(self.basis.project)
            && server.options.revision == chosen(self.basis.project)
        {
            self.basis.note_branch_change("the server's protocol", report);
            server.options.revision = chosen(self.basis.authority());
        }
        server
    }

    fn path_in(&self, project: &Project, server: Option<&str>) -> PathBuf {
        self.baseline_flag.map_or_else(|| project.baseline_path(server), Path::to_owned)
    }

    /// The baseline that decides. How the branch's differs from the base's goes into the report.
    fn baseline(&self, server: Option<&str>, report: &mut Report) -> Result<Baseline> {
        let path = self.path_in(self.basis.authority(), server);
        report.places.baselines.insert(server.map(str::to_owned), files::display(&path));
        let baseline = Baseline::load(&self.basis.authority().source, &path)?;
        if baseline.catalog.is_empty() && baseline.exchanges.is_empty() {
            return Err(Error::new(format!("{} is empty, so there is nothing to check", files::display(&path)))
                .next("record it again"));
        }
        let Some(other) = self.basis.other() else { return Ok(baseline) };
        let other = Baseline::load_if_present(&other.source, &self.path_in(other, server)).ok().flatten();
        if !other.as_ref().is_some_and(|other| other.says_the_same_as(&baseline)) {
            self.basis.note_branch_change(&format!("the baseline {}", files::display(&path)), report);
        }
        if let Some(at_base) = other.filter(|_| self.basis.is_approved) {
            let accepted = Some(Acceptance::approved());
            let changes = diff(&at_base.catalog, &baseline.catalog, Origins::Independent)
                .into_iter()
                .chain(changed_calls(&at_base, &baseline));
            report.findings.extend(changes.map(|change| Finding { accepted: accepted.clone(), ..change }));
        }
        Ok(baseline)
    }

    fn finish(&self, is_whole_project: bool, report: &mut Report) {
        if let Some(base) = &self.basis.base {
            let [ours, theirs] = [self.basis.project, base].map(|project| &project.settings);
            let addresses = [ours, theirs].map(|settings| {
                let servers = settings.server.iter().chain(settings.servers.values());
                servers
                    .map(|server| {
                        (&server.command, &server.args, &server.url, &server.cwd, &server.env, &server.oauth.issuer)
                    })
                    .collect::<Vec<_>>()
            });
            // The base's command may not start the branch's code, so the branch's is run.
            if addresses[0] != addresses[1] && !self.basis.is_approved {
                report.notice(Notice::CHANGED, "this branch changes which server is checked, or how it is started");
            }
            let warnings = [ours, theirs]
                .map(|settings| (settings.diff.treat_additive_as_warning, settings.diff.treat_non_breaking_as_warning));
            for (differs, what) in [
                (ours.diff.accept != theirs.diff.accept, "the waivers in [diff] accept"),
                (ours.rules != theirs.rules, "the grades in [rules]"),
                (warnings[0] != warnings[1], "what [diff] treats as a warning"),
            ] {
                if differs {
                    self.basis.note_branch_change(what, report);
                }
            }
        }
        apply_policy(report, &self.basis.authority().settings, is_whole_project);
        impact::keep_for_breaks(report);
    }
}

/// How the calls of one baseline differ in another.
fn changed_calls(old: &Baseline, new: &Baseline) -> Vec<Finding> {
    let changes =
        old.exchanges.iter().flat_map(|before| match new.exchanges.iter().find(|after| after.is_same_call(before)) {
            Some(after) => before.judge(&after.expected, &serde_json::Value::Null, old.catalog.is_abridged()),
            None => vec![before.finding(
                &rules::REPLY_VALUES_CHANGED,
                "$",
                format!("The call {} is no longer recorded", before.id),
                Vec::new(),
            )],
        });
    changes.collect()
}

async fn replay(session: &mut Session<'_>, baseline: &Baseline, live: &Catalog, report: &mut Report) -> Result<()> {
    let is_abridged = baseline.catalog.is_abridged();
    let mut failures: Vec<Error> = Vec::new();
    for exchange in &baseline.exchanges {
        // A server that is dead or stuck would cost a whole timeout for each call that is left.
        const MAX_FAILURES: usize = 3;
        let findings = match live.entry(&exchange.call().subject) {
            Err(_) => Some(vec![exchange.tool_gone()]),
            Ok(_) if failures.len() >= MAX_FAILURES || session.is_closed() => None,
            Ok(tool) => match exchange.replay(session, tool).await {
                Ok(reply) => Some(exchange.judge(&reply, tool, is_abridged)),
                Err(error) => {
                    failures.push(error);
                    None
                }
            },
        };
        report.calls.push(exchange.to_call(session.server.name.clone(), findings.is_some()));
        report.findings.extend(findings.into_iter().flatten());
    }
    report.errors.extend(failures);
    Ok(())
}

async fn confirm(
    session: &mut Session<'_>,
    live: &Catalog,
    consent: Consent<'_>,
    findings: &mut [Finding],
) -> Result<()> {
    consent.check(&live.tools)?;
    let is_sendable = |finding: &&mut Finding| {
        finding.class == Class::Breaking && finding.side == Side::Input && finding.subject.kind == SubjectKind::Tool
    };
    for finding in findings.iter_mut().filter(is_sendable) {
        let (Some(witness), Ok(tool)) = (&finding.witness, live.tool(&finding.subject.name)) else {
            continue;
        };
        if !consent.covers(tool) {
            let flag = shell_words::quote(&finding.subject.name);
            finding.confirmation =
                Some(Confirmation::Skipped(format!("the tool may write; --allow-tool {flag} would send it")));
            continue;
        }
        let reply = expectation(session.call_tool(tool, witness).await?);
        finding.confirmation = Some(match is_error(&reply) {
            true => Confirmation::Refused(text::clip(
                &error_message(&reply).split_whitespace().collect::<Vec<_>>().join(" "),
                400,
            )),
            false => Confirmation::Accepted,
        });
    }
    Ok(())
}
