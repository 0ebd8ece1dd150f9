use std::path::PathBuf;

use serde_json::Value;
use trapline_mcp::List;

use super::console::Console;
use super::flags::{ServerArgs, arguments, parse_arguments};
use super::{Context, Exit, call, connect};
use crate::contract::{Baseline, MatchMode, Recorder, is_error, name_of};
use crate::error::{Error, Result};
use crate::project::{Session, Source, files};
use crate::report::text::{self, DIM, GREEN, RED, counted, line, paint};
use crate::report::{Format, Layout, Report};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The baseline file [default: from the settings, or else contracts/baseline.trapline.json]
    #[arg(short, long, value_name = "FILE", env = "TRAPLINE_BASELINE")]
    out: Option<PathBuf>,

    /// Record this call and ask nothing, as in 'search={"q":"acme"}' or search=@FILE; may be repeated
    #[arg(long, value_name = "TOOL=JSON")]
    call: Vec<String>,

    /// How `check` judges the calls recorded now [default: structural]
    #[arg(long = "match", value_enum, value_name = "MODE", conflicts_with = "no_prompt")]
    match_mode: Option<MatchMode>,

    /// Ask for no calls: record the catalog, and refresh the calls that the baseline has
    #[arg(long)]
    no_prompt: bool,

    #[command(flatten)]
    server: ServerArgs,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let console = context.console;
    let mut calls = Vec::new();
    for call in &args.call {
        let (tool, given) = call.split_once('=').unwrap_or((call, "{}"));
        calls.push((tool.trim(), arguments(given).await.map_err(|error| error.within(format!("--call {tool}")))?));
    }
    let project = context.project()?;
    let server = args.server.one(&project, context)?;
    let path = args.out.clone().unwrap_or_else(|| project.baseline_path(server.name.as_deref()));
    // `mktemp` and `touch` leave an empty file, in which there is nothing to keep.
    let is_blank = path.metadata().is_ok_and(|file| file.len() == 0);
    let earlier = if is_blank { None } else { Baseline::load_if_present(&Source::WorkTree, &path)? };

    let record = async |session: &mut Session<'_>| {
        let mut recorder = Recorder::start(session, earlier.as_ref()).await?;
        calls.iter().try_for_each(|(tool, _)| recorder.catalog().tool(tool).map(drop))?;
        for (tool, arguments) in &calls {
            if is_error(&recorder.call(tool, arguments, args.match_mode).await?) {
                console
                    .warn(&format!("the call to {tool} failed, and check will expect it to; trapline call shows why"));
            }
        }
        if calls.is_empty() && !args.no_prompt && !recorder.catalog().tools.is_empty() {
            console.print(&format!("Connected to: {}\n", line(&server.label())))?;
            prompt_for_calls(&mut recorder, args.match_mode, console).await?;
        }
        recorder.finish(&path).await
    };
    let recording =
        server.with_session(earlier.as_ref().and_then(|earlier| earlier.catalog.revision.as_deref()), record).await?;

    recording.warnings.iter().for_each(|warning| console.warn(warning));
    for fault in &recording.malformed {
        let message =
            format!("{} is malformed, and clients may drop it or the whole list: {}", fault.label(), fault.details);
        console.log(&format!("{} {}", paint(RED.bold(), "WARNING:"), line(&message)));
    }
    let changes =
        Report { findings: recording.changes, calls: recording.changed_calls, ..Report::new(Layout::Recording) };
    console.print(&changes.render(Format::Pretty, false))?;
    let outcome = if recording.was_written { "Snapshot saved to" } else { "Nothing changed in" };
    let contents = format!("{}, {}", counted(recording.tools, "tool"), counted(recording.calls, "call"));
    console.print(&format!("{outcome}: {} ({contents})\n", line(&files::display(&path))))?;
    Ok(Exit::Passed)
}

async fn prompt_for_calls(
    recorder: &mut Recorder<'_, '_>,
    match_mode: Option<MatchMode>,
    console: Console,
) -> Result<()> {
    let tools = recorder.catalog().tools.clone();
    let menu = tools
        .iter()
        .enumerate()
        .map(|(index, tool)| format!("{:>2}. {}\n", index + 1, connect::headline(tool, List::Tools)));
    console.print(&format!("Tools available:\n{}", menu.collect::<String>()))?;

    while let Some(Some(tool)) =
        console.ask("\nEnter tool number to record (or 0 to finish): ", |answer| choose(&tools, answer)).await?
    {
        let name = name_of(tool, List::Tools);
        if let Some((label, inputs)) = connect::signatures(tool).first() {
            console.print(&format!("{}\n", paint(DIM, format!("{label} {}", line(inputs)))))?;
        }
        let parse = |answer: &str| parse_arguments(if answer.is_empty() { "{}" } else { answer });
        let Some(arguments) = console.ask("Enter arguments as JSON: ", parse).await? else {
            break;
        };
        console.print(&format!("Calling {}...\n", line(name)))?;
        let reply = recorder.call(name, &arguments, match_mode).await?;
        let result = text::clip(&call::readable(&reply).split_whitespace().collect::<Vec<_>>().join(" "), 400);
        let note = if is_error(&reply) { " It is an error, and check will expect one." } else { "" };
        console.print(&format!("Result: {result}\n{}{note}\n", paint(GREEN, "✓ Exchange recorded!")))?;
    }
    Ok(())
}

/// A tool by its number or its name; `None` to finish.
fn choose<'a>(tools: &'a [Value], answer: &str) -> Result<Option<&'a Value>> {
    if answer == "0" || answer.is_empty() {
        return Ok(None);
    }
    let by_number = answer.parse::<usize>().ok().and_then(|number| tools.get(number.checked_sub(1)?));
    let tool = by_number.or_else(|| tools.iter().find(|tool| tool["name"] == answer));
    tool.map(Some).ok_or_else(|| {
        Error::new(format!("'{answer}' is not a tool number"))
            .next(format!("enter 1 to {}, or 0 to finish", tools.len()))
    })
}
