//! The `trapline` command. `docs/architecture.md` is the map.
//!
//! It is a library only so that `fuzz/` can reach its parsers, and has no API.

mod agent;
mod check;
mod cli;
mod clock;
mod contract;
mod cores;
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

#[doc(hidden)]
pub use cli::main;
#[cfg(fuzzing)]
pub use {guard::fuzz_runner_output, suite::fuzz_suite};
