//! Running suites.

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, replying, script, text};

pub(crate) fn with_suite(server: Value, suite: &str) -> Sandbox {
    let sandbox = Sandbox::with_server(server);
    sandbox.write("a.mcpr", suite);
    sandbox
}

fn statuses(run: &Run) -> String {
    let ids = run.column("tests", "id").into_iter();
    ids.zip(run.column("tests", "status")).map(|(id, status)| format!("{id}:{status}")).collect::<Vec<_>>().join(" ")
}

fn called(sandbox: &Sandbox, field: &str) -> Vec<Value> {
    sandbox.received("tools/call").into_iter().map(|call| call["params"][field].clone()).collect()
}

fn failing() -> Value {
    json!({"isError": true, "content": [{"type": "text", "text": "Out of stock"}]})
}

#[test]
fn an_error_passes_only_where_it_is_expected() {
    let test =
        |name: &str, lines: &str| format!("Test: {name}\n  Call tool \"t\"\n  {}\n", lines.replace("; ", "\n  "));
    let suite = [
        test("silent", ""),
        test("other", "Expect \"content\" exists"),
        test("stated", "Expect error message contains \"of st\""),
        test("flag", "Expect \"isError\" equals true"),
        test("whole", "Expect error message equals \"of st\""),
        test("code", "Expect error code 0"),
    ];
    let run = with_suite(replying(failing()), &suite.concat()).run("test a.mcpr --json").exits(1);
    assert_eq!(statuses(&run), "silent:failed other:failed stated:passed flag:passed whole:failed code:failed");

    let suite = [test("none", "Expect an error"), test("kept", "Expect \"content\" has 9 items; Expect it succeeds")];
    let run = with_suite(replying(text("fine")), &suite.concat()).run("test a.mcpr --json").exits(1);
    assert_eq!(statuses(&run), "none:failed kept:failed");
}

#[test]
fn a_crash_or_a_silence_is_no_expected_error() {
    for (turn, cause) in
        [(json!([{"stderr": "boom\n"}, {"exit": 3}]), "boom"), (json!([]), "no reply to tools/call within 200ms")]
    {
        let suite = "Test: a\n  Call tool \"t\"\n  Wait up to 200 ms\n  Expect an error\n";
        with_suite(script("tools/call", json!([turn])), suite).run("test a.mcpr").exits(1).prints(cause);
    }
}

#[test]
fn a_failure_shows_its_line_and_what_the_reply_has() {
    let suite = "Test: Totals\n  Call tool \"t\"\n  Expect \"structuredContent.totl\" equals 3\n  Expect \"structuredContent.total\" equals \"3\"\n  Expect \"structuredContent\" equals {total: 4}\n";
    let sandbox = with_suite(replying(json!({"content": [], "structuredContent": {"total": 3}})), suite);
    insta::assert_snapshot!(sandbox.run("test a.mcpr").exits(1).stdout);
}

#[test]
fn cleanup_runs_after_a_failure_with_what_was_saved() {
    let suite = r#"
Test: a
  Call tool "make"
  Expect "content" has 2 items
  Save "content[0].text" as "id"
  Call tool "never"
  Save "content[0].text" as "other"
  Cleanup:
  Call tool "drop-${other}"
  Call tool "drop-${id}"
"#;
    let sandbox = with_suite(replying(text("7")), suite);
    assert_eq!(sandbox.run("test a.mcpr --json").exits(1).column("results", "rule"), ["expectation-failed"]);
    assert_eq!(called(&sandbox, "name"), ["make", "drop-7"]);
}

const CHAIN: &str = r#"
Test: last
  Depends on: first
  Call tool "t" with:
    got: ${deps.first.word}
Test: first
  Call tool "t"
  Export "content[0].text" as "word"
Test: alone
  Call tool "t"
"#;

#[test]
fn a_test_runs_after_its_dependency_and_on_its_own_connection() {
    let sandbox = with_suite(replying(text("hello")), CHAIN);
    for flags in ["", "--jobs 3"] {
        assert_eq!(
            statuses(&sandbox.run(&format!("test a.mcpr --json {flags}")).exits(0)),
            "first:passed last:passed alone:passed"
        );
    }
    assert_eq!(called(&sandbox, "arguments")[1], json!({"got": "hello"}));
    assert_eq!(sandbox.received("initialize").len(), 6);

    for (flags, expected) in [
        ("--filter LAST", "first:passed last:passed"),
        ("--filter 'al*e'", "alone:passed"),
        ("--shard 1/2", "first:passed last:passed"),
        ("--shard 2/2", "alone:passed"),
    ] {
        assert_eq!(statuses(&sandbox.run(&format!("test a.mcpr --json {flags}")).exits(0)), expected);
    }
    sandbox.serve(replying(failing()));
    assert_eq!(statuses(&sandbox.run("test a.mcpr --json --filter last").exits(1)), "first:failed last:blocked");
}

#[test]
fn what_did_not_run_is_no_pass() {
    let sandbox = with_suite(replying(text("ok")), CHAIN);
    sandbox.run("test a.mcpr --filter nothing").exits(2).logs("no test ran");
    sandbox.run("test a.mcpr --shard 3/3").exits(2).logs("no test ran");
    let run = sandbox.run("test a.mcpr --json --server 'echo started >> starts; exit 4'").exits(2).logs("status 4");
    assert_eq!(statuses(&run), "first:unchecked last:unchecked alone:unchecked");
    assert_eq!(sandbox.read("starts").lines().count(), 2, "one test tries both eras, and the others do not wait");

    for (suite, cause) in [
        ("", "no test ran"),
        ("Test: b\n Require: logging\n List tasks", "every test was skipped"),
        ("Test: b\n Call tool \"${env.TEST_UNSET}\"", "b.mcpr:2:2: the environment variable TEST_UNSET is not set"),
    ] {
        sandbox.write("b.mcpr", suite);
        sandbox.run("test a.mcpr b.mcpr").exits(2).logs(cause);
    }
}

#[test]
fn exports_are_collected_from_rows_and_kept_for_a_later_run() {
    let suite = r#"
Test: make
  For each row:
    | caseId | n   |
    | eu     | 007 |
    | us     | 1.5 |
  Set "n" using "json" with:
    value: "[\"${row.n}\"]"
  Export "[0]" as "all"
  Export "[0]" as "named" collecting a map
Test: use
  Depends on: make, make.eu
  Call tool "t" with:
    values: ["${deps.make.all}", "${deps.make.named}", "${deps.make.eu.all}"]
"#;
    let sandbox = with_suite(replying(text("ok")), suite);
    sandbox.run("test a.mcpr --state-out state.json").exits(0);
    sandbox.write("b.mcpr", "Test: b\n Call tool \"t\" with:\n  values: ${state.make.us.all}");
    sandbox.run("test b.mcpr").exits(2).logs("--state-in");
    sandbox.run("test b.mcpr --state-in state.json").exits(0);
    assert_eq!(
        called(&sandbox, "arguments"),
        [json!({"values": [["007", "1.5"], {"eu": "007", "us": "1.5"}, "007"]}), json!({"values": "1.5"})]
    );
}

#[test]
fn a_budget_fails_once_there_are_runs_to_judge_by() {
    let suite = "Budget: p50 1ms over 5 runs\nTest: a\n  Call tool \"t\" with progress and cancel after 20 ms\n";
    let sandbox = with_suite(script("tools/call", json!([[]])), suite);
    sandbox.run("test a.mcpr").exits(0).prints("over 1 run, and the budget is 1ms");
    sandbox.run("test a.mcpr").exits(0);
    sandbox.run("test a.mcpr").exits(1).prints("over 3 runs");
    assert_eq!(sandbox.received("notifications/cancelled").len(), 3);
}

#[test]
fn a_command_starts_where_the_file_that_it_names_is() {
    let sandbox = Sandbox::with_server(replying(text("root")));
    sandbox.write("qa/own.json", replying(text("beside")).to_string());
    for (file, word) in [("server.json", "root"), ("own.json", "beside")] {
        sandbox.write(
            "qa/a.mcpr",
            format!("Server: scripted-server {file}\nTest: a\n Call tool \"t\"\n Expect \"content[0].text\" is {word}"),
        );
        sandbox.run("test qa").exits(0);
    }
}

#[test]
fn a_folder_gives_all_its_suites_and_nothing_else() {
    let sandbox = with_suite(replying(text("ok")), "Import flows from \"flows.mcpr\"\nTest: a\n Use flow \"f\"");
    sandbox.write("flows.mcpr", "Flow: f\n Call tool \"t\"");
    sandbox.write("more/b.yaml", "tests:\n  - { name: b, skip: no, steps: [{ request: { method: nothing } }] }");
    assert_eq!(statuses(&sandbox.run("test . --json").exits(1)), "a:passed b:failed");
}

#[test]
fn check_runs_the_suites_and_a_branch_cannot_weaken_them() {
    let suite = "Test: a\n  Call tool \"t\"\n  Expect \"content[0].text\" equals ok\n";
    let sandbox = with_suite(replying(text("ok")), suite);
    sandbox.configure("[suites]\nfiles = [\"*.mcpr\"]");
    sandbox.run("check --fail-on any").exits(0).prints("Suites: 1 passed, 0 failed").never_shows("Results");
    sandbox.run("record --no-prompt").exits(0);
    sandbox.commit();

    sandbox.serve(replying(text("broken")));
    assert_eq!(sandbox.run("check --json").exits(1).column("results", "type"), ["suite"]);
    sandbox.write("a.mcpr", suite.replace("equals ok", "exists"));
    sandbox.run("check").exits(0);
    sandbox.run("check --base HEAD").exits(1).prints("this branch changes a.mcpr");
    sandbox.run("check --base HEAD --approve-baseline").exits(0).prints("this branch changes a.mcpr");
    sandbox.configure("");
    sandbox.run("check --base HEAD").exits(1);
}

#[test]
fn a_saved_value_counts_from_the_line_after_it() {
    let replies = json!([1, 2].map(|n| [json!({"result": {"content": [], "n": n, "m": n}})]));
    let suite = "Test: a\n Call tool \"t\"\n Save \"n\" as \"x\"\n Expect \"m\" equals ${x}\n Call tool \"t\"\n Expect \"n\" equals ${x}\n Save \"n\" as \"x\"";
    let run = with_suite(script("tools/call", replies), suite).run("test a.mcpr --json").exits(1);
    assert_eq!(run.column("results", "details"), ["Expected n to equal 1, but it is 2"]);
}
