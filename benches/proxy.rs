//! The time that `proxy` adds to a call: `cargo bench --bench proxy`.

#![allow(clippy::unwrap_used, clippy::print_stdout)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use serde_json::json;
use support::{BASELINE, Sandbox, TRAPLINE, text, tool};
use trapline_mcp::{Client, Options, Target};

const CALLS: usize = 5_000;

/// The median and the 99th percentile of calls made one after another.
async fn time(target: Target) -> [Duration; 2] {
    let (mut client, tool) = (Client::connect(&target, Options::default()).await.unwrap(), tool("t", json!({})));
    let mut times = Vec::new();
    for _ in 0..CALLS {
        let started = Instant::now();
        assert_eq!(client.call_tool(&tool, &json!({})).await.unwrap()["isError"], false);
        times.push(started.elapsed());
    }
    client.close().await;
    times.sort();
    [times[CALLS / 2], times[CALLS * 99 / 100]]
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let sandbox = Sandbox::new();
    let exchange = json!({"id": "ex-001", "tool": "t", "expected": text("A reply of a thousand bytes. ".repeat(35))});
    sandbox.write(
        BASELINE,
        json!({"formatVersion": 1, "toolCatalog": [tool("t", json!({}))], "exchanges": [exchange]}).to_string(),
    );
    let (mock, (_mock, mock_url)) = (format!("'{TRAPLINE}' mock"), sandbox.listen("mock"));
    let proxy = |server: &str| format!("proxy --calls calls.jsonl --server \"{server}\"");
    let (_proxy, proxy_url) = sandbox.listen(&proxy(&mock_url));
    let command = |line: &str| Target::shell(line).cwd(sandbox.path(""));

    for (transport, direct, proxied) in [
        ("stdio", command(&mock), command(&format!("'{TRAPLINE}' {}", proxy(&mock)))),
        ("HTTP", Target::url(&mock_url), Target::url(proxy_url)),
    ] {
        let ([median, slow], [proxied_median, proxied_slow]) = (time(direct).await, time(proxied).await);
        println!(
            "{transport}: median {median:.0?} to {proxied_median:.0?}, 99th percentile {slow:.0?} to {proxied_slow:.0?}"
        );
    }
}
