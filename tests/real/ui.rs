//! The pages of `ui` in headless Chromium. The journeys are in `browser/journeys.cjs`.

use serde_json::json;

use crate::support::{BASELINE, Background, Run, Sandbox, TRAPLINE, read_only, text, tool};
use crate::{EVERYTHING, peer};

fn travel(sandbox: &Sandbox, flags: &str, journey: &str) {
    let (_ui, link) = Background::serving(sandbox.command(TRAPLINE, &format!("ui --no-open {flags}")));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real/browser/journeys.cjs");
    let mut node = sandbox.command("node", &format!("'{script}' {journey} '{link}'"));
    Run::of(node.env("NODE_PATH", peer("playwright/node_modules")).spawn().unwrap()).exits(0);
}

#[test]
#[ignore = "needs scripts/test-real"]
fn a_tool_of_the_official_server_is_found_called_and_saved_without_a_project() {
    let (sandbox, server) = (Sandbox::new(), format!("--server {}", peer(EVERYTHING)));
    travel(&sandbox, &server, "everything");
    assert_eq!(sandbox.read_json(BASELINE)["exchanges"][0]["input"], json!({"a": 2, "b": 40}));
    sandbox.run(&format!("check {server}")).exits(0).prints("1 passed");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn a_break_in_the_sample_server_is_seen_and_accepted() {
    let sandbox = Sandbox::new();
    sandbox.write("flags", "");
    sandbox.write(
        "trapline.toml",
        "[server]\ncommand = 'while [ -e hold ]; do sleep 0.05; done; trapline demo serve $(cat flags)'\n",
    );
    travel(&sandbox, "", "sample");
    sandbox.run("diff").exits(0).prints("accepted: Announced in 2.0");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn a_nested_form_is_read_rightly_and_a_servers_markup_stays_inert() {
    const MARKUP: &str = r#""'></pre></textarea><script>alert(1)</script><img src=x onerror=alert(2)>"#;
    let shape = |kind: &str, size: &str| json!({"type": "object", "properties": {"kind": {"const": kind}, size: {"type": "integer"}}, "required": ["kind"]});
    let mut nested = read_only(tool(
        "nested",
        json!({
                   "shapes": {"type": "array", "items": {"oneOf": [shape("circle", "radius"), shape("square", "side")]}},
                   "options": {"type": "object", "properties": {"order": {"enum": ["up", MARKUP]}, "exact": {"type": "boolean"}}},
                   "unused": shape("none", "size"),
        "mode": {"oneOf": [shape("all", "x"), shape("none", "y")]},
        "any": {},
                   MARKUP: {"type": "string", "description": MARKUP, "default": MARKUP},
               }),
    ));
    nested["description"] = json!(MARKUP);
    let sandbox = Sandbox::with_server(
        json!({"tools": [nested, tool(MARKUP, json!({}))], "instructions": MARKUP, "on": {"tools/call": [[{"result": text(MARKUP)}]]}}),
    );
    travel(&sandbox, "", "nested");
    let expected = json!({"shapes": [{"kind": "square", "side": 12345678901234567890_u64}], "options": {"order": MARKUP, "exact": false}, "mode": {"kind": "none"}, "any": "1, \"a\": 2"});
    assert_eq!(sandbox.received("tools/call")[0]["params"]["arguments"], expected);
}
