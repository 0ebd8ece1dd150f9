use serde_json::{Value, json};

use crate::support::{Sandbox, replying, text, tool};

const CALL: &str = "Test: a\n  Call tool \"t\"\n";

fn pair(first: Value, second: Value, tests: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("1.json", first.to_string());
    sandbox.write("2.json", second.to_string());
    sandbox.write(
        "a.mcpr",
        format!(
            "Compare target \"One\": scripted-server 1.json\nCompare target \"Two\": scripted-server 2.json\n{tests}"
        ),
    );
    sandbox
}

#[test]
fn the_protocols_detail_is_left_out_and_the_applications_is_not() {
    let plain =
        json!({"content": [], "structuredContent": {"at": "2026-01-01T00:00:00Z", "ttlMs": 1}, "_meta": {"vendor": 1}});
    let with = |edit: fn(&mut Value)| {
        let mut reply = plain.clone();
        edit(&mut reply);
        pair(replying(plain.clone()), replying(reply), CALL).run("parity a.mcpr --json")
    };
    with(|reply| {
        (reply["isError"], reply["resultType"], reply["_meta"]["traceparent"]) =
            (json!(false), json!("complete"), json!("x"))
    })
    .exits(0);
    with(|reply| reply["_meta"]["vendor"] = json!(2)).exits(1).prints("$._meta.vendor");
    with(|reply| reply["structuredContent"]["ttlMs"] = json!(2)).exits(1).prints("$.structuredContent.ttlMs");
    with(|reply| reply["structuredContent"]["at"] = json!("2026-01-01T00:00:01Z"))
        .exits(1)
        .prints("$.structuredContent.at");
}

#[test]
fn tools_are_matched_by_name_across_pages() {
    let [a, b] = ["a", "b"].map(|name| tool(name, json!({})));
    let paged = |last: &Value| json!({"on": {"tools/list": [[{"result": {"tools": [b], "nextCursor": "2"}}], [{"result": {"tools": [last]}}]]}});
    let suite = "Test: a\n  List all tools\n";
    pair(json!({"tools": [a, b]}), paged(&a), suite).run("parity a.mcpr").exits(0);
    pair(json!({"tools": [a, b]}), paged(&tool("a", json!({"p": {}}))), suite)
        .run("parity a.mcpr")
        .exits(1)
        .prints("+ $.tools.a.inputSchema.properties.p: {}");
}

#[test]
fn a_difference_is_shown_in_a_table_and_by_path() {
    let suite = format!(
        "{CALL}  Export \"content[0].text\" as \"word\"\n  Expect \"content[0].text\" equals yes\nTest: b|c\n  List all prompts\n"
    );
    let sandbox = pair(replying(text("yes")), replying(text("no")), &suite);
    insta::assert_snapshot!(
        sandbox.run("parity a.mcpr --report markdown=out.md").exits(1).stdout + "\n" + &sandbox.read("out.md")
    );
}

#[test]
fn values_that_are_masked_alike_still_differ() {
    let echo = crate::support::script("tools/call", json!([[{"environment": true}]]));
    let options =
        |name: &str, region: &str| format!("Target options for \"{name}\":\n  env:\n    TEST_REGION: {region}\n");
    let suite = [options("One", "eu-west-1"), options("Two", "us-east-1"), CALL.into()].concat();
    pair(echo.clone(), echo, &suite).run("parity a.mcpr").exits(1).prints("TEST_REGION").never_shows("us-east-1");
}

#[test]
fn being_alike_is_not_enough() {
    let ok = || replying(text("ok"));
    let failing = pair(ok(), ok(), &format!("{CALL}  Expect an error\n"));
    failing.run("parity a.mcpr").exits(0).prints("warning: a.mcpr:5: It fails alike on every target");
    failing.run("parity a.mcpr --fail-on warning").exits(1);
    pair(ok(), ok(), &format!("{CALL}  Skip\n")).run("parity a.mcpr").exits(2).logs("no test ran");
    pair(ok(), json!({"capabilities": {}}), &format!("{CALL}  Require: tools\n"))
        .run("parity a.mcpr")
        .exits(1)
        .prints("passed on 'One' and skipped on 'Two'");

    let dead = json!({"on": {"initialize": [[{"exit": 1}]]}});
    pair(ok(), dead.clone(), CALL).run("parity a.mcpr").exits(2).logs("target 'Two'");
    pair(dead.clone(), dead, CALL).run("parity a.mcpr").exits(2);
}
