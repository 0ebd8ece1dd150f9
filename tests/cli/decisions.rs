//! What turns findings into a verdict: thresholds, grades, waivers and `--base`.

use serde_json::{Value, json};

use crate::support::{Sandbox, tool};

fn limited(most: u32) -> Value {
    json!({"tools": [tool("t", json!({"n": {"type": "integer", "maximum": most}}))]})
}

fn break_id(sandbox: &Sandbox) -> String {
    sandbox.run("diff --json").exits(1).column("breaking_changes", "id").remove(0)
}

#[test]
fn warnings_fail_a_run_only_when_asked_to() {
    let mut grown = limited(5);
    grown["prompts"] = json!([{"name": "p"}]);
    for (new, key) in [(limited(9), "treat_non_breaking_as_warning"), (grown, "treat_additive_as_warning")] {
        let sandbox = Sandbox::changed(limited(5), new, "");
        sandbox.run("diff --fail-on warning").exits(0).never_shows("warning:").prints("bump: minor");
        sandbox.run("diff --fail-on any").exits(1);
        sandbox.configure(&format!("[diff]\n{key} = true"));
        sandbox.run("diff").exits(0).prints("warning:");
        sandbox.run("diff --fail-on warning").exits(1);
    }
}

#[test]
fn a_rule_can_be_regraded() {
    let sandbox = Sandbox::changed(limited(9), limited(5), "");
    sandbox.configure("[rules]\ninput-maximum-lowered = \"non-breaking\"");
    sandbox.run("diff").exits(0).prints("at most 5");
    sandbox.configure("[rules]\ninput-maximum-lowered = \"off\"");
    sandbox.run("diff").exits(0).never_shows("at most 5");
    sandbox.configure("[rules]\ninput-maximum-lowerd = \"off\"");
    sandbox.run("diff").exits(2).logs("did you mean 'input-maximum-lowered'?");

    sandbox.serve(limited(20));
    sandbox.configure("[rules]\ninput-loosened = \"breaking\"");
    sandbox.run("diff").exits(1);
}

#[test]
fn a_waiver_covers_its_change_and_no_later_one() {
    let sandbox = Sandbox::changed(limited(9), limited(5), "");
    sandbox.configure("# Ours\n");
    let id = break_id(&sandbox);
    sandbox.run(&format!("accept {id} --reason 'Said \"so\"' --until 2999-01-01")).exits(0);
    assert!(sandbox.read("trapline.toml").contains("# Ours\n"));
    sandbox.run("diff --fail-on any").exits(0).prints("accepted: Said \"so\" (until 2999-01-01)").prints("bump: major");
    assert_eq!(sandbox.run("diff --json").column("accepted_changes", "id"), [id.as_str()]);

    sandbox.serve(limited(4));
    sandbox.run("diff").exits(1).prints(&format!("the waiver {id} is unused"));
}

#[test]
fn an_expired_waiver_covers_nothing() {
    let sandbox = Sandbox::changed(limited(9), limited(5), "");
    let id = break_id(&sandbox);
    sandbox.configure(&format!("[diff]\naccept = [{{ id = \"{id}\", reason = \"Soon\", until = 2020-01-01 }}]"));
    sandbox.run("diff").exits(1).prints("expired on 2020-01-01");
    sandbox.run(&format!("accept {id} --reason Again --until 2020-01-02")).exits(2);
    sandbox.run("accept tool-removed --reason Why").exits(2).logs("[rules]");
}

fn committed() -> Sandbox {
    let sandbox = Sandbox::changed(limited(9), limited(5), "");
    sandbox.commit();
    sandbox
}

#[test]
fn a_branch_cannot_pass_itself() {
    type Escape = fn(&Sandbox);
    let escapes: [(Escape, &str); 4] = [
        (|sandbox| drop(sandbox.run("record").exits(0)), "the baseline"),
        (|sandbox| drop(sandbox.run(&format!("accept {} --reason Mine", break_id(sandbox))).exits(0)), "the waivers"),
        (|sandbox| sandbox.configure("[rules]\ninput-maximum-lowered = \"off\""), "the grades"),
        (
            |sandbox| {
                sandbox.configure("[snapshot]\nbaseline = \"other.json\"");
                sandbox.run("record").exits(0);
            },
            "the baseline",
        ),
    ];
    for (escape, changed) in escapes {
        let sandbox = committed();
        escape(&sandbox);
        sandbox.run("check").exits(0);
        sandbox.run("check --base main").exits(1).prints(&format!("this branch changes {changed}"));
        sandbox
            .run("check --base main --approve-baseline --fail-on warning")
            .exits(0)
            .prints(&format!("this branch changes {changed}"));
    }
}

#[test]
fn an_approved_break_is_still_listed() {
    let sandbox = committed();
    sandbox.run("record").exits(0);
    let run = sandbox.run("diff --base main --approve-baseline --json").exits(0);
    assert_eq!(run.column("accepted_changes", "rule"), ["input-maximum-lowered"]);
}

#[test]
fn a_base_without_the_files_is_not_a_pass() {
    let sandbox = committed();
    sandbox.run("diff --base nowhere").exits(2).logs("no commit named 'nowhere'");
    sandbox.run("record --out new.json").exits(0);
    sandbox.run("diff --base main --baseline new.json").exits(2).logs("--approve-baseline");
    sandbox.run("diff --base main --baseline new.json --approve-baseline").exits(0);
}

#[test]
fn a_waiver_for_one_branch_of_a_union_covers_no_other() {
    let server = |names: [&str; 2]| {
        let branch =
            |kind: &str, name: &str| json!({"properties": {name: {}, "kind": {"const": kind}}, "required": ["kind"]});
        json!({"tools": [tool("t", json!({"p": {"oneOf": [branch("a", names[0]), branch("b", names[1])]}}))]})
    };
    let sandbox = Sandbox::changed(server(["v", "v"]), server(["kind", "v"]), "");
    sandbox.run(&format!("accept {} --reason Meant", break_id(&sandbox))).exits(0);
    sandbox.run("diff").exits(0).prints(r#"in the branch kind = "a""#);
    sandbox.serve(server(["kind", "kind"]));
    sandbox.run("diff").exits(1);
}

#[test]
fn a_branch_cannot_excuse_itself_from_the_baselines_revision() {
    let sandbox = committed();
    sandbox.configure("protocol = \"2024-11-05\"");
    sandbox.serve(limited(9));
    sandbox.run("diff --base main").prints("this branch changes the server's protocol");
    assert_eq!(sandbox.received("initialize")[0]["params"]["protocolVersion"], "2025-11-25");
}
