//! The `trapline` command. `docs/architecture.md` is the map.

mod check;
mod cli;
mod contract;
mod error;
mod project;
mod report;
mod sample_server;
mod suite;
mod trace;

fn main() -> std::process::ExitCode {
    cli::main()
}
