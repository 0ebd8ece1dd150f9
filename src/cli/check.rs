use super::flags::{BaselineArgs, ServerArgs};
use super::reporting::ReportArgs;
use super::{Context, Exit};
use crate::check::Check;
use crate::error::Result;
use crate::report::{Layout, Report};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    baseline: BaselineArgs,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    report: ReportArgs,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let check = async |report: &mut Report| {
        let project = context.project()?;
        Check {
            basis: &args.baseline.basis(&project)?,
            flags: args.server.flags(context)?,
            baseline: args.baseline.baseline.as_deref(),
            progress: &context.console.progress(),
        }
        .run(report)
        .await
    };
    args.report.deliver(Layout::Check, context, check).await
}
