//! Each test runner for real, through the same five edits.

use serde_json::json;

use crate::support::Sandbox;
use crate::with_guard_peers;

/// How a language writes a file of tests. `NAME` and `TRUTH` stand for a test's name and its outcome.
struct Language {
    file: &'static str,
    head: &'static str,
    test: &'static str,
    skipped: &'static str,
}

fn guards(sandbox: &Sandbox, language: &Language) {
    let test =
        |name: &str, passes: bool| language.test.replace("NAME", name).replace("TRUTH", if passes { "1" } else { "2" });
    let write = |tests: &[String]| sandbox.write(language.file, format!("{}\n{}\n", language.head, tests.join("\n")));
    let check = |tests: &[String], rules: &[&str]| {
        write(tests);
        let run = sandbox.run("check --json").exits((!rules.is_empty()).into());
        assert_eq!(run.column("results", "rule"), rules, "{}", run.stdout);
        run
    };
    let [adds, rounds, divides] = [test("adds", true), test("rounds", true), test("divides", false)];
    let original = [adds, rounds.clone(), divides.clone()];
    write(&original);
    sandbox.run("init").exits(0);
    sandbox.run("snapshot").exits(0).prints("2 passed, 1 failed");

    check(&[test("adds", false), rounds.clone(), test("divides", true)], &["test-now-fails"]).prints("adds");
    check(&[language.skipped.replace("NAME", "adds"), rounds.clone(), divides.clone()], &["test-missing"])
        .prints("now skipped");
    check(&[rounds.clone(), divides.clone()], &["test-missing"]).prints("now gone");
    check(&[rounds, divides, "(((".into()], &["test-file-unloadable"]);
    check(&original, &[]);
}

/// Each runner is run as the whole of a script, and from deep inside one.
fn guards_javascript(command: &str, head: &'static str) {
    for scripts in [
        json!({"test": command}),
        json!({"test": "echo first && npm run unit", "unit": format!("{command} && echo last")}),
    ] {
        let mut sandbox = with_guard_peers();
        // Runners print less when they see a coding agent.
        sandbox.env.push(("CLAUDECODE", "1".into()));
        sandbox.write("package.json", json!({"scripts": scripts}).to_string());
        let test = "it('NAME', () => { if (TRUTH !== 1) throw new Error('no') })";
        guards(&sandbox, &Language { file: "test/sums.test.js", head, test, skipped: "it.skip('NAME', () => {})" });
    }
}

#[test]
#[ignore = "needs scripts/test-real"]
fn vitest() {
    guards_javascript("vitest", "import { it } from 'vitest'");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn jest() {
    guards_javascript("jest", "");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn mocha() {
    guards_javascript("mocha --reporter dot", "");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn node() {
    guards_javascript("node --test test/sums.test.js", "const { it } = require('node:test')");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn bun() {
    guards_javascript("bun test", "import { it } from 'bun:test'");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn pytest() {
    let (test, skipped) = ("def test_NAME(): assert TRUTH == 1", "def test_NAME(): pytest.skip()");
    guards(&with_guard_peers(), &Language { file: "test_adds.py", head: "import pytest", test, skipped });
}

#[test]
#[ignore = "needs scripts/test-real"]
fn django() {
    let sandbox = with_guard_peers();
    sandbox.write("manage.py", include_str!("apps/django/manage.py"));
    sandbox.write("settings.py", "SECRET_KEY = 'for-tests-only'");
    let head = "from django.test import SimpleTestCase\nclass Sums(SimpleTestCase):";
    let (test, skipped) = ("  def test_NAME(self): assert TRUTH == 1", "  def test_NAME(self): self.skipTest('')");
    guards(&sandbox, &Language { file: "test_sums.py", head, test, skipped });
}

#[test]
#[ignore = "needs scripts/test-real"]
fn cargo() {
    let mut sandbox = Sandbox::new();
    sandbox.env.extend([("CARGO_TARGET_DIR", "target".into()), ("CARGO_TERM_VERBOSE", "true".into())]);
    sandbox.write("Cargo.toml", "[package]\nname = 'sums'\nedition = '2021'");
    let (test, skipped) = ("#[test] fn NAME() { assert_eq!(TRUTH, 1) }", "#[test] #[ignore] fn NAME() {}");
    guards(&sandbox, &Language { file: "src/lib.rs", head: "", test, skipped });

    sandbox.write("Cargo.toml", "[workspace]\nmembers = ['a', 'b']");
    sandbox.write("trapline.toml", "[tests]\ncommand = 'cargo test --verbose'");
    for (truths, command, code) in [(["1", "2"], "snapshot", 0), (["2", "1"], "check", 1)] {
        for (member, truth) in ["a", "b"].into_iter().zip(truths) {
            sandbox.write(&format!("{member}/Cargo.toml"), format!("[package]\nname = '{member}'\nedition = '2021'"));
            sandbox.write(&format!("{member}/src/lib.rs"), "");
            sandbox.write(&format!("{member}/tests/it.rs"), test.replace("NAME", "smoke").replace("TRUTH", truth));
        }
        sandbox.run(command).exits(code).prints("1 passed, 1 failed");
    }
}

#[test]
#[ignore = "needs scripts/test-real"]
fn go() {
    let mut sandbox = with_guard_peers();
    // This password is a word of Go's report.
    sandbox.env.push(("DATABASE_URL", "postgres://user:pass@127.0.0.1/db".into()));
    sandbox.write("go.mod", "module sums");
    let head = "package sums\nimport \"testing\"";
    let test = "func Test_NAME(t *testing.T) { if TRUTH != 1 { t.Fail() } }";
    guards(
        &sandbox,
        &Language { file: "sums_test.go", head, test, skipped: "func Test_NAME(t *testing.T) { t.Skip() }" },
    );
    let with_subtest = sandbox.read("sums_test.go").replacen("{ if", "{ t.Run(\"a\", func(*testing.T) {}); if", 1);
    sandbox.write("sums_test.go", with_subtest);
    sandbox.run("check").exits(0);
}

#[test]
#[ignore = "needs scripts/test-real"]
fn a_skip_is_seen_behind_a_log_line_and_in_a_second_run() {
    let sandbox = with_guard_peers();
    let module = |body: &str| {
        format!(
            "import logging, unittest\nlogging.basicConfig()\nclass A(unittest.TestCase):\n  def test_a(self): {body}"
        )
    };
    sandbox.write("trapline.toml", "[tests]\ncommand = 'python -m unittest first; python -m unittest second'");
    sandbox.write("first.py", module("assert False"));
    sandbox.write("second.py", module("logging.error('x')"));
    sandbox.run("snapshot").exits(0).prints("1 passed, 1 failed");
    sandbox.write("second.py", module("logging.error('x'); self.skipTest('later')"));
    sandbox.run("check").exits(1).prints("now skipped");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn a_command_that_stops_early_or_hides_its_runs_says_what_is_unguarded() {
    let sandbox = with_guard_peers();
    sandbox.write("test_a.py", "def test_one(): pass\ndef test_two(): assert False");
    sandbox.write("test_b.py", "def test_three(): pass");
    sandbox.write("trapline.toml", "[tests]\ncommand = 'pytest test_a.py && pytest test_b.py'");
    sandbox.run("snapshot").exits(0).logs("the runners after it are not guarded");
    sandbox.write("test_a.py", "def test_two(): assert False");
    sandbox.run("check").exits(1).prints("now gone");

    sandbox.write("run.sh", "pytest test_b.py; pytest test_b.py");
    sandbox.write("trapline.toml", "[tests]\ncommand = 'sh run.sh'");
    sandbox.run("snapshot").exits(0).logs("only its exit code");
}

#[test]
#[ignore = "needs scripts/test-real"]
fn a_runner_that_no_script_names_is_found() {
    let sandbox = with_guard_peers();
    sandbox.write("package.json", r#"{"devDependencies": {"jest": "*"}}"#);
    sandbox.write("a.test.js", "it('adds', () => {})");
    sandbox.run("init").exits(0);
    sandbox.run("snapshot").exits(0).prints("1 passed");
}
