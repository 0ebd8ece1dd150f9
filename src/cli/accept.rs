use jiff::civil::Date;

use super::{Context, Exit};
use crate::contract::rules;
use crate::error::{Error, Result};
use crate::project::files;
use crate::project::waivers::{Waiver, parse_date};
use crate::report::text::line;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The ids of the findings, as reports show them
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,

    /// Why the change is all right; reports repeat it
    #[arg(long, value_name = "TEXT")]
    reason: String,

    /// The last day on which the waiver holds, as in 2027-03-01
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    until: Option<Date>,
}

pub(super) fn run(args: Args, context: &Context) -> Result<Exit> {
    if let Some(id) = args.ids.iter().find(|id| !rules::is_finding_id(id)) {
        return Err(Error::new(format!("'{id}' is not the id of a finding")).next(match rules::find(id) {
            Some(_) => format!("to regrade the whole rule, put {id} = \"non-breaking\" under [rules] in the settings"),
            None => "copy it from the brackets after a finding, as in 3f9c1a2b".to_owned(),
        }));
    }
    if args.reason.trim().is_empty() {
        return Err(Error::new("the reason is empty").next("say why the change is all right, for whoever reviews it"));
    }
    let waivers: Vec<_> =
        args.ids.iter().map(|id| Waiver { id: id.clone(), reason: args.reason.clone(), until: args.until }).collect();
    if waivers.iter().any(Waiver::has_expired) {
        return Err(Error::new("the date after --until has passed, so the waiver would never hold"));
    }
    let project = context.project()?;
    project.add_waivers(&waivers)?;
    context.console.print(&format!(
        "Accepted {} in {}\n",
        args.ids.join(", "),
        line(&files::display(&project.settings_file))
    ))?;
    Ok(Exit::Passed)
}
