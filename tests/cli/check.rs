//! Recorded calls.

use serde_json::{Value, json};

use crate::support::{BASELINE, Run, Sandbox, replying, script, text, tool};

fn check(old: Value, new: Value, mode: &str, ignore: &[&str]) -> Run {
    let sandbox = Sandbox::changed(replying(old), replying(new), &format!("--call t --match {mode}"));
    sandbox.edit_json(BASELINE, |baseline| baseline["exchanges"][0]["ignore"] = json!(ignore));
    sandbox.run("check --json")
}

fn both(value: Value) -> Value {
    json!({"content": text(&value)["content"], "structuredContent": value})
}

#[test]
fn structural_fails_on_outcome_content_type_and_shape() {
    let image = json!({"content": [{"type": "image", "mimeType": "image/png", "data": "AA=="}]});
    for (old, new, rule) in [
        (text("ok"), json!({"isError": true, "content": []}), "call-now-fails"),
        (json!({"isError": true, "content": []}), text("ok"), "call-now-succeeds"),
        (text("ok"), image, "reply-content-type-changed"),
        (text("ok"), json!({"content": []}), "reply-content-type-changed"),
        (text("[1]"), text("one"), "reply-content-type-changed"),
        (text(json!({"rows": [{"id": 1}]})), text(json!({"rows": [{"id": "1"}]})), "reply-shape-changed"),
        (both(json!({"a": 1, "b": 2})), both(json!({"a": 1})), "reply-shape-changed"),
        (both(json!({"a": 1})), text(json!({"a": 1})), "reply-shape-changed"),
    ] {
        let run = check(old, new, "structural", &[]).exits(1);
        assert_eq!(run.column("results", "rule")[0], rule);
        assert_eq!(run.json()["summary"]["critical"], 1, "{}", run.stdout);
    }
}

#[test]
fn structural_warns_of_values_and_is_silent_on_what_always_changes() {
    let run = check(both(json!({"n": 1})), both(json!({"n": 2, "extra": true})), "structural", &[]).exits(0);
    let diff = json!([{"path": "$.structuredContent.extra", "new": true}, {"path": "$.structuredContent.n", "old": 1, "new": 2}]);
    assert_eq!([&run.json()["status"], &run.json()["results"][0]["diff"]], [&json!("warning"), &diff]);

    let old = text(r#"{"id": "123e4567-e89b-42d3-a456-426614174000", "createdAt": 1767225600, "n": 1.0, "seq": 1}"#);
    let mut new = text(r#"{"n": 1, "createdAt": 1767225699, "id": "00000000-0000-4000-8000-000000000000", "seq": 2}"#);
    (new["isError"], new["_meta"]) = (json!(false), json!({"traceparent": "00-1"}));
    assert_eq!(check(old, new, "structural", &["$.seq"]).exits(0).json()["status"], "pass");
}

#[test]
fn exact_fails_on_any_value_outside_ignore() {
    let at = |time: &str, id: u64| text(json!({"at": time, "id": id}));
    let (old, later) = (at("2026-01-01T00:00:00Z", 9007199254740992), "2026-01-02T00:00:00Z");
    check(old.clone(), at(later, 9007199254740992), "exact", &[]).exits(1);
    check(old.clone(), at(later, 9007199254740992), "exact", &["$.content[0].text.at"]).exits(0);
    let run = check(old, at(later, 9007199254740993), "exact", &["at", "$.nowhere"]).exits(1);
    assert_eq!(run.column("results", "rule"), ["ignore-path-unused", "reply-changed"]);
}

#[test]
fn a_reply_must_meet_the_current_output_schema() {
    for (reply, details) in [(both(json!({"n": "1"})), "at $.n"), (text("1"), "no structuredContent")] {
        let mut server = replying(reply);
        server["tools"][0]["outputSchema"] = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
        Sandbox::changed(server.clone(), server, "--call t").run("check").exits(1).prints(details);
    }
}

#[test]
fn a_protocol_error_is_recorded_as_a_refusal() {
    let refusing = script("tools/call", json!([[{"error": {"code": -32602, "message": "Bad"}}]]));
    let sandbox = Sandbox::changed(refusing.clone(), refusing, "--call t");
    sandbox.run("check").exits(0).prints("1 passed");
    sandbox.serve(replying(json!({"isError": true, "content": text("Bad")["content"]})));
    sandbox.run("check").exits(0).prints("- $.error");
}

#[test]
fn calls_that_got_no_answer_are_not_passes() {
    let calls = r#"--call t --call 't={"a":1}' --call 't={"a":2}'"#;
    let dies_after = |first: Value| script("tools/call", json!([[{"result": first}], [{"exit": 1}]]));
    let sandbox = Sandbox::changed(replying(text("ok")), dies_after(text("ok")), calls);
    sandbox
        .run("check")
        .exits(2)
        .prints("Results: 1 passed, 0 failed, 2 not checked\n")
        .logs("ex-002 (t): the server exited");
    assert_eq!(sandbox.run("check --json").json()["status"], "error");

    sandbox.serve(dies_after(json!({"isError": true})));
    let report = sandbox.run("check --json").exits(1).json();
    assert_eq!(report["status"], "critical");
    assert!(report["error"].as_str().unwrap().contains("exited with status 1"));
}

#[test]
fn the_json_report_has_the_guards_layout() {
    let mut new = replying(text("other"));
    new["tools"] = json!([tool("t", json!({"q": {"type": "string"}}))]);
    let mut old = replying(text("ok"));
    old["tools"] = json!([tool("t", json!({})), tool("gone", json!({}))]);
    insta::assert_snapshot!(Sandbox::changed(old, new, "--call t --call gone").run("check --json").exits(1).stdout);
}

#[test]
fn an_ignore_path_means_the_payload_before_the_reply() {
    let reply = |payload| crate::support::replying(crate::support::text(payload));
    let sandbox = Sandbox::changed(reply(json!({"content": "a", "n": 1})), reply(json!({"content": "b"})), "--call t");
    sandbox.edit_json(BASELINE, |baseline| baseline["exchanges"][0]["ignore"] = json!(["$.content"]));
    sandbox.run("check").exits(1).prints(".n is gone");
    sandbox.edit_json(BASELINE, |baseline| baseline["exchanges"][0]["matchmode"] = json!("exact"));
    sandbox.run("check").exits(2).logs("did you mean 'matchMode'?");
}

#[test]
fn a_report_never_replaces_a_baseline() {
    let sandbox =
        Sandbox::changed(crate::support::replying(json!({})), crate::support::replying(json!({})), "--call t");
    let before = sandbox.read(BASELINE);
    sandbox.run(&format!("check --out {BASELINE}")).exits(2).logs("would be lost");
    assert_eq!(sandbox.read(BASELINE), before);
}
