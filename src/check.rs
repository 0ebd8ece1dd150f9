//! `check`: runs whichever parts the project has.

use std::path::Path;

use crate::contract::{Gate, Work};
use crate::error::Result;
use crate::project::{Basis, ServerFlags};
use crate::report::Report;
use crate::suite::{self, Progress};

pub(crate) struct Check<'a> {
    pub(crate) basis: &'a Basis<'a>,
    pub(crate) flags: ServerFlags,
    pub(crate) baseline: Option<&'a Path>,
    pub(crate) progress: Progress<'a>,
}

impl Check<'_> {
    /// A part that cannot be checked is an error in the report, and the others still run.
    pub(crate) async fn run(&self, report: &mut Report) -> Result<()> {
        let Self { basis, flags, .. } = self;
        let gate = Gate::new(basis, self.baseline)?;
        let has_suites = [basis.project]
            .into_iter()
            .chain(&basis.base)
            .any(|project| !project.settings.suites.files.is_empty());

        // With nothing else to check, the missing baseline is the error to show.
        report.has_contract = gate.has_baseline() || !has_suites;
        if report.has_contract {
            let outcome = async {
                gate.run(
                    &basis.project.servers(flags)?,
                    flags.server.is_none(),
                    Work::Replay,
                    report,
                )
                .await
            }
            .await;
            report.errors.extend(outcome.err());
        }
        if has_suites {
            let outcome =
                suite::check(basis, &suite::Options::new(flags.clone(), self.progress), report)
                    .await;
            report.errors.extend(outcome.err());
        }
        Ok(())
    }
}
