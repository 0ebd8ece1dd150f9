use super::flags::{AppArgs, BaselineArgs, ServerArgs};
use super::reporting::ReportArgs;
use super::{Context, Exit};
use crate::check::Engine;
use crate::error::Result;
use crate::report::{Layout, Report};
use crate::status;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print the short form that the git hook uses
    #[arg(long)]
    hook: bool,
    #[command(flatten)]
    baseline: BaselineArgs,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    report: ReportArgs,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let console = context.console;
    let check = async |report: &mut Report| {
        report.is_compact = args.hook;
        let project = context.project()?;
        let engine = Engine {
            server: args.server.flags(context)?,
            app: args.app.flags(),
            progress: &|stage| console.progress(stage),
            log: &|line| console.detail(line),
        };
        let outcome = engine.check(&args.baseline.basis(&project)?, args.baseline.baseline.as_deref(), report).await;
        report.errors.extend(outcome.err());
        status::remember(&project, report);
        Ok(())
    };
    args.report.deliver(Layout::Check, context, check).await
}
