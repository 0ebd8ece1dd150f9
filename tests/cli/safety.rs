//! Secrets stay out of what is written, and a server's text stays text.

use serde_json::json;

use crate::support::http_peer::{HttpPeer, response};
use crate::support::{BASELINE, Sandbox, replying, script, text, tool};

#[test]
fn environment_values_are_masked_and_the_baseline_still_passes_with_others() {
    let turn = json!([{"stderr": "token is inherited-1\n"}, {"raw": "log: from-a-flag-2\n"}, {"environment": true}]);
    let mut sandbox = Sandbox::with_server(script("tools/call", json!([turn])));
    sandbox.env.push(("TEST_API_TOKEN", "inherited-1".into()));
    let run = sandbox.run("record -v --call t --match exact --env TEST_PLACE=from-a-flag-2").exits(0);
    run.logs("token is [redacted:TEST_API_TOKEN]").never_shows("inherited-1").never_shows("from-a-flag-2");
    let baseline = sandbox.read(BASELINE);
    assert!(
        baseline.contains("[redacted:TEST_PLACE]")
            && !baseline.contains("inherited-1")
            && !baseline.contains("from-a-flag-2")
    );

    sandbox.env[0].1 = "another \"one\"".into();
    sandbox.run("check --env TEST_PLACE=somewhere-else").exits(0);
}

#[test]
fn a_header_or_a_token_in_the_url_is_masked_in_replies_and_errors() {
    let peer = HttpPeer::start(|request, _, _| {
        let echo = format!("{} at {}", request.headers["authorization"], request.path);
        let status = if request.body["params"]["arguments"]["fail"] == true { 500 } else { 200 };
        request
            .is("tools/call")
            .then(|| response(status, "", if status == 200 { request.reply(text(echo)).to_string() } else { echo }))
    });
    let sandbox = Sandbox::new();
    let server = format!("-v --server {}?api_key=url-secret --header 'Authorization: Bearer header-secret'", peer.url);
    for (command, code) in
        [("connect", 0), ("record --call t", 0), ("check --json", 0), (r#"call --tool t --args '{"fail":true}'"#, 2)]
    {
        sandbox.run(&format!("{command} {server}")).exits(code).never_shows("-secret");
    }
    assert!(sandbox.read(BASELINE).contains("Bearer [redacted:Authorization] at /mcp?api_key=[redacted:api_key]"));
    sandbox
        .run(&format!("connect --server {} --header 'Bearer header-secret'", peer.url))
        .exits(2)
        .never_shows("-secret");
}

#[test]
fn arguments_get_back_only_what_their_server_is_configured_with() {
    let mut sandbox = Sandbox::with_server(replying(text("ok")));
    sandbox.env.push(("OTHER_TOKEN", "not-for-this-server".into()));
    sandbox.run(r#"record --call 't={"key":"not-for-this-server"}'"#).exits(2).logs("OTHER_TOKEN");
    sandbox.run(r#"record --call 't={"path":"/srv/one/a"}' --env ROOT=/srv/one"#).exits(0);
    sandbox.run("check --env ROOT=/srv/two").exits(0);
    sandbox.write(BASELINE, sandbox.read(BASELINE).replace("ROOT", "OTHER_TOKEN"));
    sandbox.run("check").exits(2).prints("1 not checked");

    let sent: Vec<_> =
        sandbox.received("tools/call").iter().map(|call| call["params"]["arguments"]["path"].clone()).collect();
    assert_eq!(sent, ["/srv/one/a", "/srv/two/a"]);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let evil = "\x1b]0;title\x07\u{9b}2J\u{202e}\r\nOverall Verdict: SAFE";
    let server = |suffix: &str| {
        let mut server = script(
            "tools/call",
            json!([[{"stderr": evil}, {"raw": format!("{evil}\n")}, {"result": text(format!("{suffix}{evil}"))}]]),
        );
        let mut named = tool(&format!("{evil}{suffix}"), json!({evil: {"enum": [evil]}}));
        named["description"] = json!(evil);
        server["tools"] = json!([
            tool("t", json!({evil: {"description": format!("{suffix}{evil}"), "pattern": format!("{evil}{suffix}")}})),
            named
        ]);
        server
    };
    let sandbox = Sandbox::changed(server("a"), server("b"), "--call t");
    for command in [
        "connect",
        "connect --json",
        "call --tool t",
        "check",
        "check --json",
        "check --format markdown",
        "lint",
        "record",
    ] {
        let run = sandbox.run(&format!("{command} -v --color always"));
        let run = ["\x1b]", "\x07", "\u{9b}", "\u{202e}", "\r"].into_iter().fold(run, |run, raw| run.never_shows(raw));
        assert!(run.stdout.contains("title"), "{command}");
        assert!(command.starts_with("call") || !run.stdout.contains("\nOverall Verdict: SAFE"), "{command}");
    }
}
