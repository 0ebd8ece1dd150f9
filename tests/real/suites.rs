use std::process::Command;

use crate::support::manual::run_page;
use crate::support::{Background, Sandbox};
use crate::{SERVERS, everything_over, peer};

fn with_everything() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.path.push(peer("everything/node_modules/.bin").into());
    sandbox
}

#[test]
#[ignore = "needs scripts/test-real"]
fn the_page_on_other_features_runs() {
    run_page("suites-mcp.md", with_everything());
}

#[test]
#[ignore = "needs scripts/test-real"]
fn everything_has_parity_over_stdio_and_http_until_a_difference_is_seeded() {
    let (sandbox, (_server, origin)) = (with_everything(), everything_over("streamableHttp"));
    let suite = format!(
        r#"
Compare target "stdio": mcp-server-everything stdio
Compare target "http": {origin}/mcp

Test: Tools
  List all tools
  Call tool "get-structured-content" with:
    location: Chicago
  Export "structuredContent.conditions" as "weather"
  Call tool "trigger-long-running-operation" with progress with:
    duration: 0.2
    steps: 2
  Call tool "get-sum"
  Expect an error

Test: Resources and prompts
  Read resource "demo://resource/static/document/features.md"
  Get prompt "args-prompt" with:
    city: Oslo

Test: Echo
  Call tool "echo" with:
    message: same
"#
    );
    sandbox.write("same.mcpr", &suite);
    sandbox.run("parity same.mcpr --fail-on any").exits(0).prints("Parity: 3 same, 0 different");

    // The server's own output, with one word changed on its way out.
    sandbox.write(
        "seeded.mcpr",
        suite.replace("everything stdio", "everything stdio | sed -u 's/Echo: same/Echo: other/'"),
    );
    let run = sandbox.run("parity seeded.mcpr --json").exits(1);
    assert_eq!(run.column("tests", "status"), ["passed", "passed", "failed"]);
    assert_eq!(
        run.json()["results"][0]["diff"],
        serde_json::json!([{"path": "$.content[0].text", "old": "Echo: other", "new": "Echo: same"}])
    );

    sandbox.run("test same.mcpr --server http --evidence out").exits(0);
    let tools = ["get-structured-content", "trigger-long-running-operation", "get-sum", "echo"]
        .map(|tool| format!(" --allow-tool {tool}"));
    sandbox
        .run(&format!("replay out/trace.jsonl --target same.mcpr{}", tools.concat()))
        .exits(0)
        .prints("Results: 7 passed");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn notifications_of_the_modern_revision_work_over_both_transports() {
    let (python, script) = (peer("python-2/bin/python"), format!("{SERVERS}/notifier.py"));
    let (_server, origin) = Background::listening(|port| {
        let mut command = Command::new(&python);
        command.args([&script, &port.to_string()]);
        command
    });
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.mcpr",
        format!(
            r#"
Compare target "stdio": {}
Compare target "http": {origin}/mcp

Test: Changes
  Require protocol: 2026-07-28
  Subscribe to resource "note://one"
  Call tool "touch"
  Wait for notification "notifications/resources/updated"
  Expect "params.uri" equals note://one
  Wait for notification "notifications/tools/list_changed"
  Unsubscribe from resource "note://one"

Test: Progress and logs
  Require protocol: 2026-07-28
  Set log level to "info"
  Call tool "work" with progress
  Expect "progress[*].progress" equals [1, 2]
  Wait for notification "notifications/message"
"#,
            shell_words::join([&python, &script])
        ),
    );
    sandbox.run("parity a.mcpr --fail-on any").exits(0).prints("Parity: 2 same");
}
