//! `record --auto` on the official servers, and `proxy` and `mock` under the official clients.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{BASELINE, Background, Run, Sandbox};
use crate::{EVERYTHING, SERVERS, everything_over, peer};

fn files_under(sandbox: &Sandbox, folder: &str) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = glob::glob(sandbox.path(folder).join("**/*").to_str().unwrap()).unwrap().map(Result::unwrap);
    paths.map(|path| (path.clone(), std::fs::read(path).ok())).collect()
}

/// The server keeps its files under `data`.
fn explores_harmlessly(sandbox: &Sandbox, server: &str, flags: &str, succeeds: &str) {
    sandbox.write("trapline.toml", format!("[server]\ncommand = '{server}'"));
    let before = files_under(sandbox, "data");
    sandbox.run(&format!("record --auto {flags}")).exits(0).prints("it may write");
    let baseline = sandbox.read_json(BASELINE);
    let has_succeeded = |exchange: &Value| exchange["tool"] == succeeds && exchange["expected"]["isError"] == false;
    assert!(baseline["exchanges"].as_array().unwrap().iter().any(has_succeeded));
    for _ in 0..10 {
        sandbox.run("check").exits(0);
    }
    assert!(files_under(sandbox, "data") == before);
}

#[test]
#[ignore = "needs scripts/test-real"]
fn the_filesystem_server_is_explored_harmlessly() {
    let sandbox = Sandbox::new();
    sandbox.write("data/notes.txt", "one\ntwo\n");
    let server = peer("filesystem-new/node_modules/.bin/mcp-server-filesystem data");
    explores_harmlessly(&sandbox, &server, "--value path=notes.txt", "read_text_file");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn the_memory_server_is_explored_harmlessly() {
    let mut sandbox = Sandbox::new();
    sandbox.write(
        "data/memory.jsonl",
        r#"{"type":"entity","name":"Ada","entityType":"person","observations":["counts"]}"#,
    );
    sandbox.env.push(("MEMORY_FILE_PATH", sandbox.path("data/memory.jsonl").display().to_string()));
    explores_harmlessly(&sandbox, &peer("memory/node_modules/.bin/mcp-server-memory"), "", "open_nodes");
    assert!(sandbox.read(BASELINE).replace([' ', '\n'], "").contains(r#""names":["Ada"]"#));
}

#[test]
#[ignore = "needs scripts/test-real"]
fn the_git_server_is_explored_harmlessly() {
    let mut sandbox = Sandbox::new();
    sandbox.write("data/notes.txt", "one\n");
    for args in ["init -q", "add .", "commit -qm first"] {
        sandbox.git(&format!("-C data {args}")).exits(0);
    }
    sandbox.write("data/notes.txt", "two\n");
    // Git itself rewrites its index, as a cache, whenever it is asked for the status.
    sandbox.env.push(("GIT_OPTIONAL_LOCKS", "0".into()));
    explores_harmlessly(&sandbox, &peer("git/bin/mcp-server-git"), "--value repo_path=data", "git_log");
}

/// Runs `each` for both clients in both eras, with a function that gives what the client gets from a server.
fn with_each_client(sandbox: &Sandbox, each: impl Fn(&dyn Fn(&str) -> Value)) {
    for (program, script) in [(peer("python-2/bin/python"), "client.py"), ("node".into(), "client.cjs")] {
        for (era, revision) in [("legacy", "2025-11-25"), ("modern", "2026-07-28")] {
            each(&|server| {
                let mut client = sandbox.command(&program, &format!("{SERVERS}/{script} {era} {server}"));
                let results =
                    Run::of(client.env("NODE_PATH", peer("client/node_modules")).spawn().unwrap()).exits(0).json();
                assert_eq!(results[0], revision);
                results
            });
        }
    }
}

fn calculator() -> String {
    format!("{} {SERVERS}/calculator.py", peer("python-2/bin/python"))
}

#[test]
#[ignore = "needs scripts/test-real"]
fn the_official_clients_get_the_same_through_the_proxy() {
    let (sandbox, command) = (Sandbox::new(), calculator());
    let (_server, origin) = Background::listening(|port| sandbox.command("env", &format!("{command} {port}")));
    let url = format!("{origin}/mcp");
    for server in [&command, &url] {
        let proxy = format!("proxy --calls calls.jsonl --server '{server}'");
        let (_listener, proxy_url) = sandbox.listen(&proxy);
        with_each_client(&sandbox, |ask| {
            let direct = ask(server);
            assert_eq!([ask(&format!("trapline {proxy}")), ask(&proxy_url)], [direct.clone(), direct]);
        });
    }
    sandbox.run(&format!("replay calls.jsonl --server {url} --allow-tool add")).exits(0).prints("64 passed");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn the_official_clients_work_against_the_mock() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("record --auto --allow-tool add --server '{}'", calculator())).exits(0);
    let (_listener, url) = sandbox.listen("mock");
    with_each_client(&sandbox, |ask| {
        for results in [ask("trapline mock"), ask(&url)] {
            assert_eq!(results[1]["tools"][0]["name"], "add");
            assert_eq!(results[2]["structuredContent"]["sum"].as_f64(), Some(2.0));
            assert_eq!(results[3]["contents"][0]["text"], "ready");
            assert_eq!(results[4]["messages"][0]["content"]["text"], "Explain 1");
            assert_eq!(results[5]["structuredContent"], json!({}));
        }
    });
}

#[test]
#[ignore = "needs scripts/test-real"]
fn a_servers_own_questions_cross_the_proxy() {
    let (_server, origin) = everything_over("streamableHttp");
    let sandbox = Sandbox::new();
    sandbox.write(
        "trapline.toml",
        "[server]\nanswers = { sampling.text = 'Scripted', roots = [{ uri = 'file:///ours' }] }",
    );
    for server in [peer(EVERYTHING), format!("{origin}/mcp")] {
        let proxy = format!("proxy --calls calls.jsonl --server {server}");
        let (_listener, url) = sandbox.listen(&proxy);
        for through in [format!("'trapline {proxy}'"), url] {
            let call = |args: &str| sandbox.run(&format!("call --server {through} {args}")).exits(0);
            call(r#"--tool trigger-sampling-request --args '{"prompt":"Hi"}'"#).prints("Scripted");
            call("--tool get-roots-list").prints("file:///ours");
        }
    }
}
