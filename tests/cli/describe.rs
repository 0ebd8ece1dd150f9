use serde_json::{Value, json};
use trapline_schema::Schema;

use crate::support::{Sandbox, replying, text, tool};

fn schema(of: &str) -> Schema {
    Schema::parse(&Sandbox::new().run(&format!("schema {of}")).exits(0).json()).unwrap()
}

#[test]
fn each_report_meets_its_schema_and_no_other() {
    let sandbox = Sandbox::changed(replying(text("a")), json!({"tools": [tool("t?", json!({}))]}), "--call t={}");
    sandbox.write("a.mcpr", "Test: \"a\"\n  Call tool \"t?\"\n  Expect an error");
    let commands = [
        ("diff", "diff"),
        ("check", "check"),
        ("test", "test a.mcpr"),
        ("lint", "lint"),
        ("snapshot-diff", "snapshot-diff server.json contracts/baseline.trapline.json"),
    ];
    let schemas = commands.map(|(of, _)| (of, schema(of)));
    for (of, command) in commands {
        for failure in ["", "--config none.toml"] {
            let report = sandbox.run(&format!("{command} --json {failure}")).json();
            let met: Vec<_> = schemas.iter().filter(|(_, schema)| schema.accepts(&report)).map(|(of, _)| *of).collect();
            assert_eq!(met, [of], "{report:#}");
        }
    }
}

#[test]
fn the_settings_in_the_docs_meet_their_schema_and_a_misspelt_key_does_not() {
    let (schema, mut examples) = (schema("settings"), 0);
    for page in glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/*.md")).unwrap() {
        for block in std::fs::read_to_string(page.unwrap()).unwrap().split("```toml").skip(1) {
            let block = block.split_once('\n').unwrap().1.split("```").next().unwrap();
            assert!(schema.accepts(&toml_edit::de::from_str::<Value>(block).unwrap()), "{block}");
            examples += 1;
        }
    }
    assert!(examples > 1);
    assert!(!schema.accepts(&json!({"app": {"routes": [{"path": "/", "skipp": true}]}})));
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        sandbox.run(&format!("completions {shell}")).exits(0).prints("approve-baseline");
    }
    sandbox.run("man").exits(0).prints(".TH trapline 1");
    sandbox.run("man --out man1").exits(0);
    assert!(sandbox.read("man1/trapline-check.1").contains(r"approve\-baseline"));
}
