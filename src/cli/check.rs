use super::flags::{BaselineArgs, ServerArgs};
use super::reporting::ReportArgs;
use super::{Context, Exit};
use crate::contract::Work;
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
        let servers = args.server.all(&project, context)?;
        args.baseline
            .gate(&project)?
            .run(&servers, args.server.server.is_none(), Work::Replay, report)
            .await
    };
    args.report.deliver(Layout::Check, context, check).await
}
