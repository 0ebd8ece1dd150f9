use serde_json::{Value, json};

use crate::suites::with_suite;
use crate::support::{Sandbox, replying, text};

fn traced(server: Value, steps: &str) -> Sandbox {
    let sandbox = with_suite(server.clone(), &format!("Redact: \"plain-secret\"\nTest: a\n{steps}"));
    sandbox.run("test a.mcpr --evidence out").exits(0);
    sandbox.serve(server);
    sandbox
}

fn write_trace(sandbox: &Sandbox, events: Value) {
    let lines = events.as_array().unwrap().iter().map(|event| format!("{event}\r\n"));
    sandbox.write("trace.jsonl", "\u{feff}".to_owned() + &lines.collect::<String>());
}

fn exchange(method: &str, params: Value, kind: &str, data: Value) -> [Value; 2] {
    [("request", json!({ "params": params })), (kind, data)].map(
        |(kind, data)| json!({"schemaVersion": 1, "type": kind, "requestId": method, "method": method, "data": data}),
    )
}

#[test]
fn a_trace_has_the_documented_events() {
    let sandbox =
        traced(replying(text("at /tmp/x1/out")), "  Call tool \"t\"\n  Send \"nothing\"\n  Expect error code -32601\n");
    insta::assert_snapshot!(sandbox.read("out/trace.normalized.jsonl"));
}

#[test]
fn no_secret_reaches_the_evidence_and_a_redacted_request_is_not_sent() {
    let reply = json!({"content": [], "structuredContent": {"session": "sess-123456", "accessToken": "tok-1", "note": "a plain-secret here"}});
    let steps = r#"
  Call tool "t"
  Expect "structuredContent.note" equals a plain-secret here
  Export "structuredContent.session" as "session" sensitive
  Set "encoded" using "base64" with:
    value: ${session}
  Call tool "t" with:
    key: ${encoded}
    password: pw-2
"#;
    let sandbox = traced(replying(reply), steps);
    for file in ["trace.jsonl", "trace.normalized.jsonl", "result.json"] {
        let written = sandbox.read(&format!("out/{file}"));
        assert_eq!(
            ["plain-secret", "sess-123456", "c2Vzcy0xMjM0NTY", "tok-1", "pw-2"].map(|secret| written.contains(secret)),
            [false; 5],
            "{written}"
        );
    }
    sandbox
        .run("replay out/trace.jsonl --target a.mcpr --allow-tool t")
        .exits(2)
        .logs("request-2 is refused: its arguments were redacted");
    assert_eq!(sandbox.read("server.json.log"), "");
}

#[test]
fn a_secret_number_leaves_json_text_readable() {
    let sandbox = traced(
        replying(text(json!({"pin": 83749201, "accessToken": "tok-123456"}))),
        "  Call tool \"t\"\n  Export \"content[0].text.pin\" as \"pin\" sensitive\n",
    );
    assert!(["83749201", "tok-123456"].iter().all(|secret| !sandbox.read("out/result.json").contains(secret)));
    sandbox.run("replay out/trace.jsonl --allow-tool t").exits(0);
}

#[test]
fn every_denial_comes_before_anything_is_sent() {
    let sandbox = Sandbox::with_server(replying(text("ok")));
    let connect =
        json!({"type": "session.connect.start", "data": {"command": "touch ran", "url": "http://127.0.0.1:1"}});
    let requests =
        [("tools/list", json!({})), ("tools/call", json!({"name": "drop it"})), ("resources/subscribe", json!({}))];
    let events = requests.into_iter().flat_map(|(method, params)| exchange(method, params, "response", json!({})));
    write_trace(&sandbox, [connect].into_iter().chain(events).collect());
    sandbox
        .run("replay trace.jsonl --allow-tool drop")
        .exits(2)
        .logs("pass --allow-tool 'drop it'")
        .logs("'resources/subscribe' is denied");
    assert!(sandbox.read("server.json.log").is_empty() && !sandbox.path("ran").exists());
}

#[test]
fn live_replies_are_normalised_as_the_trace_was() {
    let reply = |at: &str, total: u32| {
        replying(
            json!({"content": [], "structuredContent": {"createdAt": at, "file": format!("/tmp/{at}"), "total": total}}),
        )
    };
    let sandbox = traced(reply("monday", 1), "  Call tool \"t\" with:\n    sessionId: /tmp/kept\n");
    sandbox.serve(reply("tuesday", 1));
    sandbox.run("replay out/trace.normalized.jsonl --allow-tool t").exits(0);
    assert_eq!(sandbox.received("tools/call")[0]["params"]["arguments"], json!({"sessionId": "/tmp/kept"}));
    sandbox.run("replay out/trace.jsonl --allow-tool t").exits(1).prints("$.structuredContent.createdAt");
    sandbox.serve(reply("tuesday", 2));
    sandbox
        .run("replay out/trace.normalized.jsonl --allow-tool t")
        .exits(1)
        .prints("- $.structuredContent.total: 1\n      + $.structuredContent.total: 2");
}

#[test]
fn mcp_rigors_trace_passes_against_the_unchanged_server() {
    let sandbox = Sandbox::with_server(replying(
        json!({"content": [], "structuredContent": {"tokens": 12, "note": "key abc ok", "timestampMs": 5}}),
    ));
    let recorded = json!({"content": [], "structuredContent": {"tokens": "[REDACTED]", "note": "key [REDACTED] ok"}});
    let refusal = json!({"name": "McpError", "code": -32601, "message": "MCP error -32601: Method not found"});
    write_trace(
        &sandbox,
        [
            exchange("tools/call", json!({"name": "t"}), "response", recorded),
            exchange("ping", Value::Null, "error", refusal),
        ]
        .concat()
        .into(),
    );
    sandbox.run("replay trace.jsonl --allow-tool t").exits(0).prints("Results: 2 passed, 0 failed");
}

#[test]
fn a_trace_that_cannot_be_replayed_is_no_pass() {
    let sandbox = traced(replying(text("ok")), "  List all tools\n");
    sandbox.run("replay out/trace.jsonl --server 'exit 1'").exits(2).prints("1 not checked");
    for (contents, cause) in [
        ("", "nothing to replay"),
        (r#"{"type": "request", "method": "ping"}"#, "is cut short"),
        ("\n{\"type\": \"requ", "trace.jsonl:2 is cut short"),
        (r#"{"schemaVersion": 2, "type": "request"}"#, "schemaVersion 2"),
    ] {
        sandbox.write("trace.jsonl", contents);
        sandbox.run("replay trace.jsonl").exits(2).logs(cause);
    }
}
