use serde_json::json;

use crate::support::http_peer::HttpPeer;
use crate::support::{BASELINE, Run, Sandbox, TRAPLINE, script, tool};

#[test]
fn settings_are_found_upward_and_their_paths_are_their_own() {
    let sandbox = Sandbox::with_server(json!({"tools": [tool("t", json!({}))]}));
    sandbox.write("src/deep/file", "");
    Run::of(sandbox.command(TRAPLINE, "record --no-prompt").current_dir(sandbox.path("src/deep")).spawn().unwrap())
        .exits(0);
    assert!(sandbox.path(BASELINE).exists());
}

#[test]
fn flags_beat_the_environment_which_beats_the_file() {
    let mut sandbox = Sandbox::with_server(json!({}));
    sandbox.configure("protocol = \"2024-11-05\"");
    sandbox.run("connect").exits(0);
    sandbox.env.push(("TRAPLINE_PROTOCOL", "2025-03-26".into()));
    sandbox.run("connect").exits(0);
    sandbox.run("connect --protocol 2025-06-18").exits(0);
    let asked: Vec<_> =
        sandbox.received("initialize").iter().map(|request| request["params"]["protocolVersion"].clone()).collect();
    assert_eq!(asked, ["2024-11-05", "2025-03-26", "2025-06-18"]);
}

#[test]
fn mistakes_in_the_settings_are_pointed_at() {
    let sandbox = Sandbox::with_server(json!({}));
    sandbox.configure("timeout = 5\n[dif]");
    sandbox
        .run("connect")
        .exits(0)
        .logs("unknown key 'server.timeout'; did you mean 'timeout_ms'?")
        .logs("did you mean 'diff'?");
    for (more, cause) in [
        ("timeout_ms = \"soon\"", "trapline.toml:3:14: invalid type"),
        ("[diff", "trapline.toml:3:6"),
        ("url = \"http://127.0.0.1:9\"", "either a command or a url"),
        ("env = { A = \"${TEST_UNSET}\" }", "${TEST_UNSET} is used in the settings, but is not set"),
        ("cwd = \"nowhere\"", "does not exist"),
    ] {
        sandbox.configure(more);
        sandbox.run("connect").exits(2).logs(cause);
    }
    sandbox.run("connect --config other.toml").exits(2).logs("does not exist");
    Sandbox::new().run("connect").exits(2).logs("no server was given");
}

#[test]
fn configured_headers_go_to_the_configured_origin_alone() {
    let [ours, other] = [(); 2].map(|()| HttpPeer::start(|_, _, _| None));
    let mut sandbox = Sandbox::new();
    sandbox.env.extend([("URL", ours.url.clone()), ("TOKEN", "secret-token".into())]);
    sandbox.write("trapline.toml", "[server]\nurl = \"${URL}\"\nheaders = { Authorization = \"Bearer ${TOKEN}\" }");
    sandbox.run("connect").exits(0);
    sandbox.run(&format!("connect --server {}", other.url)).exits(0);
    assert_eq!(ours.received("tools/list")[0].headers["authorization"], "Bearer secret-token");
    assert!(other.received("POST").iter().all(|request| !request.headers.contains_key("authorization")));
}

#[test]
fn several_servers_each_have_a_baseline() {
    let sandbox = Sandbox::new();
    let settings = |first: &str, second: &str| {
        sandbox.write("trapline.toml", format!("[servers.one]\ncommand = \"trapline demo {first}\"\n[servers.two]\ncommand = \"trapline demo {second}\""));
    };
    settings("serve", "serve");
    sandbox.run("record").exits(2).logs("choose one with --server: one, two");
    sandbox.run("record --server one").exits(0).prints("one.trapline.json");
    sandbox.run("check").exits(2).logs("two: there is no baseline");
    sandbox.run("record --server two").exits(0);
    sandbox.run("check").exits(0);

    settings("crash", "serve --modified");
    sandbox.run("diff").exits(1).prints("two/search: Parameter 'limit' removed").logs("one: the server exited");
}

#[test]
fn a_server_that_is_set_up_wrongly_is_an_error_and_keeps_no_other_from_being_used() {
    let sandbox = Sandbox::new();
    sandbox.write(".mcp.json", json!({"mcpServers": {"theirs": {"url": "${NOT_SET}"}}}).to_string());
    let settings = |flags: &str| {
        let own = format!("[servers.own]\ncommand = 'trapline demo serve {flags}'");
        sandbox.write("trapline.toml", format!("{own}\n[servers.theirs]\nfrom = '.mcp.json'"));
    };
    let cause = "theirs: ${NOT_SET} is used in the settings, but is not set";
    settings("");
    sandbox.run("record --no-prompt").exits(0).prints("own.trapline.json");
    for command in ["check", "diff", "lint", "snapshot"] {
        sandbox.run(command).exits(2).logs(cause);
    }
    sandbox.run("doctor").prints(cause).prints("lists 2 tools");
    settings("--modified");
    sandbox.run("diff").exits(1).prints("own/search: Parameter 'limit' removed").logs(cause);
}

#[test]
fn the_unnamed_server_is_never_lost_beside_named_ones() {
    let sandbox = Sandbox::new();
    let settings = |own: &str, flags: &str| {
        sandbox.write("trapline.toml", format!("{own}\n[servers.book]\ncommand = 'trapline demo serve {flags}'"));
    };
    settings("[server]\ntimeout_ms = 9000", "");
    sandbox.run("snapshot").exits(0);
    sandbox.run("check").exits(0).never_shows("[server]");
    settings("[server]\ncommand = 'trapline demo serve'", "");
    sandbox.run("snapshot").exits(0);
    sandbox.commit();

    settings("[server]\ncomand = 'trapline demo serve --modified'", "");
    for command in ["check", "diff", "check --base HEAD", "watch --once"] {
        let run = sandbox.run(command).exits(2);
        assert!((run.stdout + &run.stderr).contains("needs either a command or a url"), "{command}");
    }
    settings("", "");
    sandbox.run("diff").exits(0).prints("contracts/baseline.trapline.json is not checked");
    sandbox.run("diff --base HEAD").exits(2).logs("this branch takes [server] out of the settings");
    sandbox.run("diff --base HEAD --approve-baseline").exits(0);

    settings("[server]\nurl = '${NOT_SET}'", "--modified");
    sandbox.run("diff").exits(1).prints("book/search: Parameter 'limit' removed").logs("[server]: ${NOT_SET} is used");
    sandbox.run("watch --once").exits(1).prints("book has drifted").logs("${NOT_SET} is used");

    sandbox.write("trapline.toml", "[server]\ncommand = 'trapline demo serve'");
    sandbox.run("diff --base HEAD").exits(2).logs("this branch takes the server 'book' out of the settings");
}

#[test]
fn a_server_can_be_named_from_a_clients_file() {
    for (file, table) in
        [(".mcp.json", "mcpServers"), (".cursor/mcp.json", "mcpServers"), (".vscode/mcp.json", "servers")]
    {
        let sandbox = Sandbox::new();
        sandbox.write("my server.json", script("tools/call", json!([[{"environment": true}]])).to_string());
        let entry = json!({"type": "stdio", "command": "scripted-server", "args": ["${workspaceFolder}/my server.json"], "env": {"TEST_A": "${UNSET:-b}"}});
        sandbox.write(file, format!("{{\n  // Ours\n  \"{table}\": {{\"records\": {entry},}}\n}}"));
        sandbox.run("call --server records --tool t").exits(0).prints(r#""TEST_A": "b""#);
        #[cfg(unix)]
        sandbox.run("connect --server recods").exits(2).logs("did you mean 'records'?");
    }
}
