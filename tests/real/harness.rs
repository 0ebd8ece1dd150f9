//! The helpers that start outside servers.

use std::collections::HashSet;

use crate::support::ports::free_address;
use crate::support::{Background, Sandbox};

#[test]
fn no_port_is_given_twice_or_lies_where_the_system_picks_its_own() {
    let ports: HashSet<u16> = (0..30).map(|_| free_address().port()).collect();
    assert_eq!(ports.len(), 30);
    assert!(ports.iter().all(|port| *port < 32_768));
}

#[test]
#[should_panic(expected = "sh ended with exit status: 3:\naddress in use")]
fn a_server_that_ends_fails_the_test_with_its_log() {
    let sandbox = Sandbox::new();
    Background::listening(|_| sandbox.command("sh", "-c 'echo address in use >&2; exit 3'"));
}
