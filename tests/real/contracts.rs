use std::process::Command;

use shell_words::{join, quote};

use crate::support::{BASELINE, Background, Sandbox};
use crate::{EVERYTHING, SERVERS, everything_over, peer};

/// Connects, records and checks, none of which may find anything to warn of.
fn round_trip(sandbox: &Sandbox, server: &str, protocol: &str, calls: &[&str]) {
    let server = format!("--server {}", quote(server));
    sandbox.run(&format!("connect {server}")).exits(0).prints(protocol).never_shows("warning");
    let flags: String = calls.iter().map(|call| format!(" --call {}", quote(call))).collect();
    sandbox.run(&format!("record {server}{flags}")).exits(0).never_shows("warning");
    sandbox
        .run(&format!("check {server} --fail-on any"))
        .exits(0)
        .prints(&format!("Results: {} passed, 0 failed", calls.len()));
}

#[test]
#[ignore = "needs scripts/test-real"]
fn everything_is_the_same_over_all_three_transports() {
    let calls = [r#"get-sum={"a":20,"b":22}"#, "get-tiny-image", r#"get-structured-content={"location":"Chicago"}"#];
    let [(_streamable, streamable), (_sse, sse)] = ["streamableHttp", "sse"].map(everything_over);
    let stdio = join([&peer(EVERYTHING), "stdio"]);
    for (server, transport) in
        [(stdio.clone(), "stdio"), (streamable + "/mcp", "Streamable HTTP"), (sse + "/sse", "HTTP+SSE")]
    {
        let sandbox = Sandbox::new();
        round_trip(&sandbox, &server, &format!("2025-11-25 over {transport}"), &calls);
        let baseline = sandbox.read_json(BASELINE);
        assert!(["prompts", "resources", "resourceTemplates"].iter().all(|list| baseline[list][0].is_object()));
        sandbox.run(&format!("check --server {} --fail-on any", quote(&stdio))).exits(0);
    }
}

#[test]
#[ignore = "needs scripts/test-real"]
fn everything_gets_answers_to_its_questions_and_runs_its_task() {
    let (_server, origin) = everything_over("streamableHttp");
    let sandbox = Sandbox::new();
    sandbox.write("trapline.toml", format!("[server]\nurl = \"{origin}/mcp\"\nanswers.sampling.text = \"Scripted\"\nanswers.roots = [{{ uri = \"file:///ours\" }}]"));
    sandbox.run(r#"call --tool trigger-sampling-request --args '{"prompt":"Hi"}'"#).exits(0).prints("Scripted");
    sandbox.run("call --tool get-roots-list").exits(0).prints("file:///ours");
    sandbox.run(r#"call --tool simulate-research-query --args '{"topic":"traps"}'"#).exits(0).prints("traps");
}

fn calculator(sdk: &str) -> [String; 2] {
    [peer(&format!("{sdk}/bin/python")), format!("{SERVERS}/calculator.py")]
}

#[test]
#[ignore = "needs scripts/test-real"]
fn each_python_sdk_is_recorded_and_a_break_in_it_is_confirmed() {
    for (sdk, revision) in [("python-1.2", "2024-11-05"), ("python-1.30", "2025-11-25"), ("python-2", "2026-07-28")] {
        let (sandbox, server) = (Sandbox::new(), join(calculator(sdk)));
        round_trip(&sandbox, &server, &format!("{revision} over stdio"), &[r#"add={"a":20,"b":22}"#]);

        let modified = format!("--server {}", quote(&format!("{server} --modified")));
        sandbox.run(&format!("check {modified}")).exits(1).prints(".sum is gone");
        let run = sandbox.run(&format!("diff {modified} --json --confirm --allow-tool add")).exits(1);
        assert_eq!(run.column("breaking_changes", "rule"), ["input-type-narrowed"; 2]);
        assert_eq!(run.json()["breaking_changes"][0]["confirmation"]["outcome"], "refused");
    }
}

#[test]
#[ignore = "needs scripts/test-real"]
fn the_modern_python_sdk_is_recorded_over_http() {
    let (_server, origin) = Background::listening(|port| {
        let [python, script] = calculator("python-2");
        let mut command = Command::new(python);
        command.args([script, port.to_string()]);
        command
    });
    round_trip(
        &Sandbox::new(),
        &format!("{origin}/mcp"),
        "2026-07-28 over Streamable HTTP",
        &[r#"add={"a":20,"b":22}"#],
    );
}

#[test]
#[ignore = "needs scripts/test-real"]
fn two_releases_of_the_filesystem_server_differ_as_they_are_known_to() {
    const SCREEN: usize = 24;
    let sandbox = Sandbox::new();
    sandbox.write("files/Report.txt", "Quarterly figures");
    let folder = sandbox.path("files").canonicalize().unwrap().display().to_string();
    let server = |release: &str| {
        format!(
            "--server {}",
            quote(&join([&peer(&format!("{release}/node_modules/.bin/mcp-server-filesystem")), &folder]))
        )
    };
    let call = format!("search_files={}", serde_json::json!({"path": folder, "pattern": "report"}));
    sandbox.run(&format!("record {} --call {}", server("filesystem-old"), quote(&call))).exits(0);

    let newer = server("filesystem-new");
    let run = sandbox.run(&format!("diff {newer} --report json=report.json")).exits(1);
    assert!(run.stdout.lines().count() <= SCREEN, "{}", run.stdout);
    let breaking = &sandbox.read_json("report.json")["breaking_changes"];
    assert_eq!(breaking.as_array().unwrap().len(), 1);
    assert_eq!([&breaking[0]["tool_name"], &breaking[0]["rule"]], ["read_multiple_files", "input-min-items-raised"]);
    assert_eq!(breaking[0]["witness"], serde_json::json!({"paths": []}));

    sandbox
        .run(&format!("check {newer}"))
        .exits(1)
        .prints("Report.txt\"\n")
        .prints("+ $.content[0].text: \"No matches found\"");
}
