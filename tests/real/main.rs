//! The binary against servers on the official SDKs. `scripts/test-real` installs them and runs these.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod contracts;
mod suites;

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use support::{Background, wait_until};

const SERVERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real/servers");

/// A file that `scripts/test-real` installed.
fn peer(path: &str) -> String {
    format!("{}/{path}", std::env::var("TRAPLINE_PEERS").expect("run these tests with scripts/test-real"))
}

/// Starts a server on a free port, and returns it with its origin once it listens.
fn listening(command: impl FnOnce(u16) -> Command) -> (Background, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server = Background(command(address.port()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until("the server listens", || TcpStream::connect(address).is_ok());
    (server, format!("http://{address}"))
}

const EVERYTHING: &str = "everything/node_modules/.bin/mcp-server-everything";

fn everything_over(transport: &str) -> (Background, String) {
    listening(|port| {
        let mut command = Command::new("node");
        command
            .args(["--require", &format!("{SERVERS}/loopback.cjs"), &peer(EVERYTHING), transport])
            .env("PORT", port.to_string());
        command
    })
}
