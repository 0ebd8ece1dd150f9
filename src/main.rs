//! The `trapline` command. `docs/architecture.md` is the map.

mod agent;
mod check;
mod cli;
mod clock;
mod contract;
mod doctor;
mod document;
mod error;
mod guard;
mod history;
mod listen;
mod project;
mod proxy;
mod random;
mod registry;
mod report;
mod sample_app;
mod sample_server;
mod shutdown;
mod status;
mod suite;
mod trace;
mod ui;
mod watch;

fn main() -> std::process::ExitCode {
    cli::main()
}
