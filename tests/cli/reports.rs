//! The forms of a report that are for CI. `tests/real` holds SARIF against its schema.

use serde_json::{Value, json};

use crate::support::{Sandbox, tool};

const HOSTILE: &str = "x]]><a href='b'>\n::error::c, 100%\u{1b}[2J\u{ffff} [d](e) {0}";

fn broken() -> Sandbox {
    let old = json!({"tools": [tool("t", json!({"a": {"type": "number"}})), tool(HOSTILE, json!({}))]});
    let new = json!({"tools": [tool("t", json!({"a": {"type": "integer"}, "b": {}}))]});
    Sandbox::changed(old, new, "--no-prompt")
}

/// The name of each test case, and the tag of what is in it.
fn cases(xml: &str) -> Vec<(String, String)> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase")).map(|case| {
        let inner = case.first_element_child().map_or("", |child| child.tag_name().name());
        (case.attribute("name").unwrap().to_owned(), inner.to_owned())
    });
    cases.collect()
}

#[test]
fn one_run_writes_each_form_and_a_servers_text_stays_text_in_it() {
    let sandbox = broken();
    let run = sandbox.run("diff --format github --report junit=out.xml --report sarif=out.sarif").exits(1);
    insta::assert_snapshot!("github", run.stdout);
    insta::assert_snapshot!("junit", sandbox.read("out.xml"));
    assert_eq!(cases(&sandbox.read("out.xml")).len(), 3);
    let results = sandbox.read_json("out.sarif")["runs"][0]["results"].take();
    insta::assert_snapshot!("sarif", format!("{results:#}"));
}

#[test]
fn each_form_fails_when_the_exit_code_does() {
    let old = json!({"tools": [tool("t", json!({}))]});
    let sandbox = Sandbox::changed(old.clone(), json!({"tools": [tool("t", json!({"a": {}}))]}), "--no-prompt");
    let outcome = |flags: &str, code| {
        let run = sandbox
            .run(&format!("check {flags} -f github --report junit=out.xml --report sarif=out.sarif"))
            .exits(code);
        let level = sandbox.read_json("out.sarif")["runs"][0]["results"][0]["level"].clone();
        (run.stdout.split(' ').next().unwrap().to_owned(), cases(&sandbox.read("out.xml")).remove(0).1, level)
    };
    assert_eq!(outcome("", 0), ("::notice".into(), "system-out".into(), json!("note")));
    assert_eq!(outcome("--fail-on any", 1), ("::error".into(), "failure".into(), json!("error")));
    assert_eq!(outcome("--server 'trapline nonsense'", 2), ("::error".into(), "error".into(), json!("error")));
    sandbox.serve(old);
    assert_eq!(outcome("", 0), (String::new(), String::new(), Value::Null));
}

#[test]
fn a_suites_tests_are_cases_and_its_failures_point_at_their_line_in_the_repository() {
    let sandbox = Sandbox::new();
    let tests = "Test: \"a\"\n  List all tools\nTest: \"b\"\n  Call tool \"none\"\nTest: \"c\"\n  Skip: later\n  List all tools";
    sandbox.write("my api/a.mcpr", format!("Server: trapline demo serve\n{tests}"));
    sandbox.commit();
    let mut command = sandbox.command("trapline", "test a.mcpr -f github --report junit=../out.xml");
    let run = crate::support::Run::of(command.current_dir(sandbox.path("my api")).spawn().unwrap());
    run.exits(1).prints("::error file=my api/a.mcpr,line=5,");
    let expected =
        [("b", "failure"), ("a", ""), ("c", "skipped")].map(|(name, inner)| (name.to_owned(), inner.to_owned()));
    assert_eq!(cases(&sandbox.read("out.xml")), expected);
}

#[test]
fn long_markdown_is_folded_and_cut_and_keeps_each_section() {
    let tools = |prefix: &str| {
        Vec::from_iter((0..1500).map(|number| tool(&format!("{prefix}{number}"), json!({ prefix: {} }))))
    };
    let sandbox =
        Sandbox::changed(json!({"tools": tools("old")}), json!({"tools": tools("other_name")}), "--no-prompt");
    let page = sandbox.run("diff --markdown").exits(1).prints("### Added").prints("did not fit").stdout;
    assert!(page.len() < 65_000, "{}", page.len());
    assert_eq!([page.matches("<details>").count(), page.matches("</details>").count()], [2, 2]);
    sandbox.run("diff --markdown --all").prints("old999").never_shows("<details>");
}

#[test]
fn markdown_says_when_fail_on_fails_the_run_and_a_branch_cannot_swap_the_server_unseen() {
    let sandbox = Sandbox::changed(
        json!({"tools": [tool("t", json!({}))]}),
        json!({"tools": [tool("t", json!({}))]}),
        "--no-prompt",
    );
    sandbox.commit();
    sandbox.write("trapline.toml", "[server]\ncommand = 'trapline mock'");
    sandbox
        .run("check --base main --markdown --fail-on warning")
        .exits(1)
        .prints("**Failed**")
        .prints("which server is checked");
}
