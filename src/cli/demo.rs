use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Stdio;

use tokio::net::TcpListener;
use tokio::process::Command;

use super::{Context, Exit};
use crate::error::{Error, Result};
use crate::report::text::{BOLD, DIM, paint};
use crate::sample_server::SampleServer;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Option<Subcommand>,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Run the sample server, on stdio unless --http is given
    Serve {
        /// Serve the version with the breaking change
        #[arg(long)]
        modified: bool,

        /// Serve Streamable HTTP on 127.0.0.1, and print the URL
        #[arg(long)]
        http: bool,

        /// The port for --http [default: any free one]
        #[arg(long, requires = "http")]
        port: Option<u16>,
    },
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let Some(Subcommand::Serve { modified, http, port }) = args.command else {
        return tour(context).await;
    };
    let server = SampleServer { is_modified: modified };
    if http {
        let cannot_listen = |cause| Error::new(format!("the sample server cannot listen: {cause}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0)))
            .await
            .map_err(cannot_listen)?;
        context
            .console
            .print(&format!("http://{}/mcp\n", listener.local_addr().map_err(cannot_listen)?))?;
        server.serve_http(listener).await?;
    } else {
        server.serve_stdio().await?;
    }
    Ok(Exit::Passed)
}

async fn tour(context: &Context) -> Result<Exit> {
    let cannot_run = |cause| Error::new(format!("the demo cannot run: {cause}"));
    let folder = tempfile::tempdir().map_err(cannot_run)?;
    // With settings of its own, the folder takes none from above it.
    std::fs::write(folder.path().join("trapline.toml"), "").map_err(cannot_run)?;
    let program = std::env::current_exe().map_err(cannot_run)?;
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    let (original, modified) =
        (format!("{name} demo serve"), format!("{name} demo serve --modified"));
    let calls = ["--call", r#"search={"q":"acme","limit":10}"#, "--call", r#"fetch={"id":"1"}"#];

    let steps = [
        (
            "Record what a small address-book server lists, and two calls to it.",
            [&["record", "--server", &original][..], &calls].concat(),
            Exit::Passed,
        ),
        (
            "Someone edits the server. Replay the calls against the new version.",
            vec!["check", "--server", &modified],
            Exit::Broke,
        ),
        (
            "Or compare the contract alone, and have the server confirm the proof.",
            vec!["diff", "--server", &modified, "--confirm"],
            Exit::Broke,
        ),
    ];
    for (comment, args, expected) in steps {
        let typed = format!("$ {name} {}", shell_words::join(&args));
        context.console.print(&format!(
            "{}\n{}\n",
            paint(DIM, format!("# {comment}")),
            paint(BOLD, typed)
        ))?;
        let mut command = as_typed(&program, folder.path());
        let color = if context.console.uses_color() { "CLICOLOR_FORCE" } else { "NO_COLOR" };
        let output = command.args(&args).env(color, "1").output().await.map_err(cannot_run)?;
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let code = output.status.code().unwrap_or(-1);
        context
            .console
            .print(&format!("{stderr}{stdout}{}\n\n", paint(DIM, format!("[exit code {code}]"))))?;
        if code != expected as i32 {
            return Err(Error::new(format!(
                "that command should have exited with {}",
                expected as i32
            )));
        }
    }
    context.console.print(&format!(
        "The break was found. To guard your own server: {name} record --server 'YOUR COMMAND'\n"
    ))?;
    Ok(Exit::Passed)
}

/// This program, as if it were on the path and no `TRAPLINE_` variable were set.
fn as_typed(program: &Path, folder: &Path) -> Command {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders =
        program.parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&path));
    let mut command = Command::new(program);
    command.env_clear().envs(
        std::env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("TRAPLINE_")),
    );
    command
        .env("PATH", std::env::join_paths(folders).unwrap_or(path.clone()))
        .current_dir(folder)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    command
}
