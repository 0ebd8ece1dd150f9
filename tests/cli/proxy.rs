//! `proxy` and `mock`. `tests/real` drives both with the official clients.

use serde_json::{Value, json};

use crate::support::http_peer::{HttpPeer, response};
use crate::support::manual::sample_over_http;
use crate::support::{Sandbox, ask_over_http, replying, script, text, tool, wait_until};

fn call(id: u32, arguments: Value) -> String {
    format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "t", "arguments": arguments}})
    )
}

fn replies(sandbox: &Sandbox) -> usize {
    std::fs::read_to_string(sandbox.path("calls.jsonl")).unwrap_or_default().matches(r#""type":"response""#).count()
}

#[test]
fn every_pairing_of_transports_carries_and_records_calls_in_both_eras() {
    let (_server, url) = sample_over_http("");
    for (server, listens) in
        [("trapline demo serve", false), ("trapline demo serve", true), (&url, false), (&url, true)]
    {
        let sandbox = Sandbox::new();
        let proxy = format!("proxy --calls calls.jsonl --server '{server}'");
        let listener = listens.then(|| sandbox.listen(&proxy));
        let through = listener.as_ref().map_or(format!("\"trapline {proxy}\""), |(_, url)| url.clone());
        for revision in ["2025-06-18", "2026-07-28"] {
            let flags = format!("--protocol {revision} --out {revision}.json --call 'fetch={{\"id\":\"3\"}}'");
            sandbox.run(&format!("record --server '{server}' {flags}")).exits(0);
            sandbox
                .run(&format!("check --server {through} --baseline {revision}.json --fail-on any"))
                .exits(0)
                .never_shows("warning");
        }
        wait_until("both calls are written", || replies(&sandbox) == 2);
        sandbox.run(&format!("replay calls.jsonl --server '{server}' --allow-tool fetch")).exits(0).prints("2 passed");
    }
}

#[test]
fn bytes_pass_unchanged_while_the_file_gets_no_secret() {
    let raw = "a log line\r\n{ \"jsonrpc\":\"2.0\",  \"id\":$ID, \"result\":{\"n\":1.0, \"echo\":\"from-the-env ada@example.com hunter2hunter2\", \"structuredContent\":{\"ssn\":7}} }\n";
    let sandbox = Sandbox::with_server(script("tools/call", json!([[{"stderr": "theirs\n"}, {"raw": raw}]])));
    let request = call(1, json!({"user": {"email": "ada@example.com"}, "password": "hunter2hunter2", "kept": "yes"}))
        .replace(',', " , ");
    let flags = "--env API_KEY=from-the-env --redact '$.user.email' --redact ssn";
    let run = sandbox.run_with_input(&format!("proxy --calls calls.jsonl {flags}"), &request).exits(0).logs("theirs");
    assert_eq!((run.stdout, sandbox.read("server.json.log")), (raw.replace("$ID", "1"), request));
    let written = sandbox.read("calls.jsonl");
    assert!(
        written.contains("yes")
            && ["ada@", "hunter2", "from-the-env", "\"ssn\":7"].iter().all(|secret| !written.contains(secret)),
        "{written}"
    );
}

#[test]
fn a_file_that_cannot_be_written_disturbs_nothing_and_a_torn_one_is_carried_on() {
    let sandbox = Sandbox::with_server(replying(text("fine")));
    let (requests, settings) = ([call(1, json!({})), call(2, json!({}))].concat(), sandbox.read("trapline.toml"));
    for file in ["trapline.toml", "trapline.toml/calls.jsonl"]
        .into_iter()
        .chain(cfg!(target_os = "linux").then_some("/dev/full"))
    {
        let run = sandbox.run_with_input(&format!("proxy --calls {file}"), &requests).exits(0);
        assert_eq!((run.stdout.matches("fine").count(), run.stderr.matches("the traffic goes on").count()), (2, 1));
    }
    assert_eq!(sandbox.read("trapline.toml"), settings);

    for expected in ["1 passed", "2 passed"] {
        sandbox.run_with_input("proxy --calls calls.jsonl", &requests).exits(0);
        let whole = sandbox.read("calls.jsonl");
        sandbox.write("calls.jsonl", &whole[..whole.len() - 9]);
        sandbox.run("replay calls.jsonl --allow-tool t").exits(0).prints("is cut short").prints(expected);
    }
}

#[test]
fn a_server_that_fails_or_is_the_proxy_itself_is_an_error() {
    let sandbox = Sandbox::with_server(script("tools/call", json!([[{"exit": 3}]])));
    sandbox.run_with_input("proxy --calls calls.jsonl", &call(1, json!({}))).exits(2).logs("ended with exit");
    assert!(sandbox.read("calls.jsonl").contains("NoReply"));
    sandbox.write("trapline.toml", "[server]\ncommand = 'trapline proxy --calls calls.jsonl'");
    sandbox.run("proxy --calls calls.jsonl").exits(2).logs("would start itself");
}

#[test]
fn a_clients_own_credential_reaches_the_server_and_not_the_file() {
    let peer = HttpPeer::start(|request, _, _| match request.headers.get("authorization") {
        None => Some(response(401, "WWW-Authenticate: Bearer realm=\"theirs\"\r\n", "")),
        Some(header) => request.is("tools/call").then(|| response(200, "", request.reply(text(header)))),
    });
    let sandbox = Sandbox::new();
    let (_proxy, url) = sandbox.listen(&format!("proxy --calls calls.jsonl --server {}", peer.url));
    sandbox.run(&format!("connect --server {url}")).exits(2).logs("theirs");
    sandbox.run(&format!("call -t t --server {url} --header 'Authorization: Bearer own-token'")).exits(0);
    wait_until("the call is written", || replies(&sandbox) == 1);
    assert!(sandbox.read("calls.jsonl").contains("Bearer [redacted"));
    let bridged =
        sandbox.run_with_input(&format!("proxy --calls other.jsonl --server {}", peer.url), &call(7, json!({})));
    assert_eq!(bridged.prints("HTTP 401").json()["id"], 7);
}

#[test]
fn the_mock_gives_the_catalog_recorded_replies_and_made_up_ones() {
    let mut typed = tool("typed", json!({"n": {"type": "integer"}}));
    typed["outputSchema"] = json!({"properties": {"rows": {"items": {"properties": {"at": {"format": "date"}}}}}});
    typed["x-unknown"] = "1.50".parse().unwrap();
    let on =
        json!({"tools/call": [[{"result": text("recorded")}], [{"error": {"code": -32001, "message": "refused"}}]]});
    let sandbox =
        Sandbox::with_server(json!({"tools": [tool("t", json!({})), typed], "instructions": "Be kind", "on": on}));
    sandbox.run(r#"record --call 't={"a":1}' --call 't={"a":2}' --match exact"#).exits(0);

    let (_mock, url) = sandbox.listen("mock");
    for server in ["'trapline mock'", &url] {
        sandbox.run(&format!("check --server {server} --fail-on any")).exits(0).prints("2 passed");
        let call = |args: &str| sandbox.run(&format!("call --server {server} {args}"));
        call(r#"-t t -a '{"a":1.0}'"#).exits(0).prints("recorded");
        call(r#"-t t -a '{"a":3}'"#).exits(1).prints("no recorded reply");
        call(r#"-t typed -a '{"n":"1"}'"#).exits(1).prints("Invalid arguments: at $.n");
        assert_eq!(call("-t typed").exits(0).json(), json!({"rows": [{"at": "2026-01-01"}]}));
    }
    sandbox.run_with_input("mock", "not JSON\n[]\n7\n").exits(0).prints("-32700");
}

#[test]
fn a_listener_is_on_loopback_and_refuses_other_hosts_and_origins() {
    let sandbox = Sandbox::changed(replying(text("")), replying(text("")), "--no-prompt");
    for command in ["mock", "proxy --calls calls.jsonl"] {
        let (_listener, url) = sandbox.listen(command);
        let address = url.strip_prefix("http://127.0.0.1:").unwrap().strip_suffix("/mcp").unwrap();
        for (headers, status) in [
            ("Host: localhost", "202"),
            ("Host: example.com", "403"),
            ("Host: localhost\r\nOrigin: http://example.com", "403"),
        ] {
            let answer = ask_over_http(format!("127.0.0.1:{address}"), "POST /mcp", &format!("{headers}\r\n"), "{}");
            assert_eq!(answer.split(' ').nth(1), Some(status));
        }
    }
}

#[test]
fn past_the_limit_on_processes_the_oldest_session_ends() {
    let sandbox = Sandbox::with_server(json!({}));
    let (_proxy, url) = sandbox.listen("proxy --calls calls.jsonl");
    let post = |method: &str, headers: &str| {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method}).to_string();
        ask_over_http(url.split('/').nth(2).unwrap(), "POST /mcp", &format!("Host: localhost\r\n{headers}"), &body)
    };
    let open = |_| {
        post("initialize", "").split_inclusive('\n').find(|it| it.starts_with("mcp-session-id")).unwrap().to_owned()
    };
    let sessions: Vec<_> = (0..33).map(open).collect();
    assert_eq!([0, 1, 32].map(|index| post("tools/list", &sessions[index])[9..12].to_owned()), ["404", "200", "200"]);
}

#[test]
fn a_crash_behind_a_listener_reaches_the_client_as_an_error() {
    let sandbox = Sandbox::with_server(script("tools/call", json!([[{"exit": 3}]])));
    let (_proxy, url) = sandbox.listen("proxy --calls calls.jsonl");
    sandbox.run(&format!("call -t t --server {url}")).exits(1).prints("the server ended before it replied");
}

#[test]
fn a_reply_that_rests_on_the_clients_answer_is_not_replayed() {
    let question = format!("{}\n", json!({"jsonrpc": "2.0", "id": "q", "method": "roots/list"}));
    let embedded =
        json!({"content": [{"type": "resource", "resource": {"uri": "a:b", "text": r#"{"ssn":"078-05"}"#}}]});
    let turns = json!([[{"result": embedded}], [{"raw": question}, {"result": text("asked")}]]);
    let sandbox = Sandbox::with_server(script("tools/call", turns));
    for _ in 0..2 {
        sandbox.run_with_input("proxy --calls calls.jsonl --redact ssn", &call(1, json!({}))).exits(0);
        sandbox.edit_json("server.json", |script| script["on"]["tools/call"].as_array_mut().unwrap().reverse());
    }
    assert!(!sandbox.read("calls.jsonl").contains("078-05"));
    sandbox.run("replay calls.jsonl --allow-tool t").exits(0).prints("is not replayed").prints("1 passed");
}
