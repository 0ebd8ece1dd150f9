use serde_json::json;

use crate::support::{BASELINE, Sandbox, replying, script, text, tool};

const SAMPLE: &str = "--server 'trapline demo serve'";

#[test]
fn the_prompts_work_from_a_pipe() {
    let sandbox = Sandbox::new();
    let answers = "1\r\n{\"q\":\"acme\",\"limit\":1}\r\n2\r\n{\"id\":\"3\"}\r\n0\r\n";
    insta::assert_snapshot!(sandbox.run_with_input(&format!("record {SAMPLE}"), answers).exits(0).stdout);
    sandbox.edit_json(BASELINE, |baseline| baseline["meta"]["recordedAt"] = json!("(now)"));
    insta::assert_snapshot!(format!("{:#}", sandbox.read_json(BASELINE)));
}

#[test]
fn a_mistake_leaves_the_baseline_untouched() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("record {SAMPLE}")).exits(0);
    let before = sandbox.read(BASELINE);
    for (flags, input, cause) in [
        ("", "2\n{\"id\":\"1\"}\n7\n", "'7' is not a tool number"),
        ("", "2\n{id}\n", "not valid JSON"),
        ("--call 'fetch={'", "", "--call fetch: the arguments are not valid JSON"),
        ("--call fetch --call serch", "", "did you mean 'search'?"),
    ] {
        sandbox.run_with_input(&format!("record {SAMPLE} {flags}"), input).exits(2).logs(cause);
        assert_eq!(sandbox.read(BASELINE), before);
    }
}

#[test]
fn recording_again_keeps_and_refreshes_the_exchanges() {
    let mut old = replying(text(json!({"n": 1})));
    old["tools"] = json!([tool("t", json!({})), tool("gone", json!({}))]);
    let sandbox =
        Sandbox::changed(old, replying(text(json!({"n": 2}))), r#"--call t --call 'gone={"a":1}' --match exact"#);
    sandbox.edit_json(BASELINE, |baseline| {
        (baseline["team"], baseline["exchanges"][0]["note"], baseline["exchanges"][0]["ignore"]) =
            (json!("ours"), json!("keep"), json!(["$.at"]));
    });
    let run = sandbox.run(r#"record --call 't={"b":2}'"#).exits(0);
    run.prints("gone: Tool removed")
        .prints("+ $.content[0].text.n: 2")
        .logs(r#"ex-002 is dropped, because the tool gone is gone; its input was {"a":1}"#);

    let baseline = sandbox.read_json(BASELINE);
    let expected = json!({"isError": false, "content": [{"type": "text", "text": "{\"n\":2}"}]});
    let kept = json!({"id": "ex-001", "tool": "t", "input": {}, "matchMode": "exact", "ignore": ["$.at"], "expected": expected, "note": "keep"});
    let added =
        json!({"id": "ex-003", "tool": "t", "input": {"b": 2}, "matchMode": "structural", "expected": expected});
    assert_eq!([&baseline["exchanges"], &baseline["team"]], [&json!([kept, added]), &json!("ours")]);
    sandbox.run("check").exits(0);
}

#[test]
fn a_baseline_keeps_its_bytes_when_nothing_changed() {
    let at = |time: &str, names: [&str; 2]| {
        let mut server = replying(text(format!("It is {time}")));
        server["tools"] = names.map(|name| tool(name, json!({}))).into();
        server
    };
    let sandbox =
        Sandbox::changed(at("2026-01-01T10:00:00Z", ["t", "u"]), at("2026-01-02T11:11:11Z", ["u", "t"]), "--call t");
    sandbox.edit_json(BASELINE, |baseline| baseline["meta"]["recordedAt"] = json!("long ago"));
    let before = sandbox.read(BASELINE);
    sandbox.run("record --call t").exits(0).prints("Nothing changed");
    assert_eq!(sandbox.read(BASELINE), before);
}

#[test]
fn entries_are_kept_as_sent() {
    let sent =
        r#"{"name":"t","x-vendor":{"z":1.50,"a":123456789012345678901234567890},"inputSchema":{"type":"object"}}"#;
    let sandbox = Sandbox::with_server(json!({"tools": [sent.parse::<serde_json::Value>().unwrap()]}));
    sandbox.run("record").exits(0);
    assert_eq!(sandbox.read_json(BASELINE)["toolCatalog"][0].to_string(), sent);
}

#[test]
fn an_empty_catalog_is_refused_and_a_malformed_tool_is_recorded_loudly() {
    let sandbox = Sandbox::with_server(json!({}));
    sandbox.run("record").exits(2).logs("lists no tools");
    sandbox.serve(json!({"tools": [{"name": "t", "inputSchema": {}}, 7]}));
    sandbox.run("record").exits(0).logs("WARNING: t is malformed").logs("(unnamed) is malformed");
    sandbox.run("diff").exits(0);
}

#[test]
fn a_refused_list_is_left_out_unless_the_baseline_has_entries_in_it() {
    let refusing = script("prompts/list", json!([[{"error": {"code": -32603, "message": "Broken"}}]]));
    let sandbox = Sandbox::with_server(refusing.clone());
    sandbox.run("record").exits(0).logs("refuses prompts/list");
    assert!(sandbox.read_json(BASELINE).get("prompts").is_none());
    sandbox.run("diff").exits(0).prints("refuses prompts/list");

    let sandbox = Sandbox::changed(json!({"tools": refusing["tools"], "prompts": [{"name": "p"}]}), refusing, "");
    sandbox.run("diff").exits(2).logs("cannot be checked");
    sandbox.run("record").exits(2);
}
