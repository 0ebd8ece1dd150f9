//! The `trapline` command. `docs/architecture.md` is the map.

mod cli;
mod contract;
mod error;
mod project;
mod report;
mod sample_server;

fn main() -> std::process::ExitCode {
    cli::main()
}
