//! Ports for servers that must be told where to listen.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::atomic::{AtomicU32, Ordering};

/// Below the ports that Linux, macOS and Windows give to connections and to listeners on port 0. One of those could
/// go to another socket before the server has bound it.
const FIRST: u32 = 20_000;
const COUNT: u32 = 12_000;
/// Keeps test processes that run side by side apart.
const PER_PROCESS: u32 = 32;

/// A loopback address that is free, and that no other test of this process is given.
pub(crate) fn free_address() -> SocketAddr {
    static GIVEN: AtomicU32 = AtomicU32::new(0);
    let start = std::process::id() % COUNT * PER_PROCESS;
    (0..COUNT)
        .map(|_| FIRST + (start + GIVEN.fetch_add(1, Ordering::Relaxed)) % COUNT)
        .map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, u16::try_from(port).unwrap())))
        .find(|address| TcpListener::bind(address).is_ok())
        .unwrap()
}
