//! The `trapline` command. `docs/architecture.md` is the map.

mod agent;
mod check;
mod cli;
mod contract;
mod doctor;
mod document;
mod error;
mod guard;
mod listen;
mod project;
mod proxy;
mod report;
mod sample_app;
mod sample_server;
mod status;
mod suite;
mod trace;

fn main() -> std::process::ExitCode {
    cli::main()
}
