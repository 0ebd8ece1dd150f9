//! The registry in a folder. `tests/real` runs the shared part of this on S3.

use serde_json::{Value, json};

use crate::support::http_peer::{HttpPeer, response};
use crate::support::registry::{self, baseline, trace};
use crate::support::{BASELINE, Sandbox, read_only, replying, text, tool};

fn published() -> Sandbox {
    let sandbox =
        Sandbox::with_server(json!({"tools": [read_only(tool("read", json!({}))), tool("write", json!({}))]}));
    sandbox.run("record --call read={} --call write={}").exits(0);
    sandbox.run("registry publish s@1.0.0 --tag prod").exits(0);
    sandbox
}

#[test]
fn versions_never_change_and_come_back_byte_for_byte() {
    registry::versions_never_change_and_come_back_byte_for_byte(&Sandbox::new());
}

#[test]
fn one_of_sixteen_racing_publishers_wins() {
    let mut sandbox = Sandbox::new();
    sandbox.env.push(("TRAPLINE_REGISTRY", url::Url::from_file_path(sandbox.path("a registry")).unwrap().into()));
    registry::one_of_sixteen_racing_publishers_wins(&sandbox);
    assert!(sandbox.path("a registry/layout.json").exists());
}

#[test]
fn only_a_break_that_a_consumer_would_meet_stops_a_deployment() {
    registry::only_a_break_that_a_consumer_would_meet_stops_a_deployment(&Sandbox::new());
}

#[test]
fn a_published_baseline_works_as_a_file_does_but_calls_only_what_it_may() {
    let sandbox = published();
    sandbox.configure("baseline = 'registry:s@prod'");
    sandbox.write("server.json.log", "");
    sandbox.run("check").exits(0).prints("1 passed").prints("ex-002 (write) comes from the registry");
    assert_eq!(sandbox.received("tools/call").len(), 1);
    sandbox.run("check --allow-tool write --fail-on any").exits(0).prints("2 passed");
    for command in
        ["lint -b registry:s@prod", "call -t read --server 'trapline mock'", "status", "snapshot", "watch --once"]
    {
        sandbox.run(command).exits(0);
    }
    sandbox.run("record --no-prompt").exits(2).logs("never changes");
    sandbox.run("diff -b registry:s").exits(2).logs("lacks a version or a tag");

    // What is marked read-only in the registry does not count.
    sandbox.serve(json!({"tools": [tool("read", json!({})), tool("write", json!({}))]}));
    sandbox.run("check").exits(1);
    assert!(sandbox.received("tools/call").is_empty());
}

#[test]
fn a_branch_cannot_choose_its_own_registry() {
    let sandbox = published();
    sandbox.configure("baseline = 'registry:s@prod'");
    sandbox.commit();
    sandbox.serve(json!({"tools": [tool("other", json!({}))]}));
    sandbox.run("record --no-prompt --out new.json").exits(0);
    sandbox.run("registry publish s@1.0.0 --tag prod -b new.json --registry own").exits(0);
    sandbox.configure("baseline = 'registry:s@prod'\n[registry]\nurl = 'own'");
    sandbox.run("diff").exits(0);
    sandbox.run("diff --base main").exits(1).prints("changes the registry");
}

#[test]
fn no_name_leads_out_of_the_registry() {
    let sandbox = published();
    for name in ["..", "../x", "a/b", "/abs", "a\\b", ".hidden", "%2e%2e", "é", "", &"n".repeat(129)] {
        for command in ["publish 'NAME@1'", "publish 's@NAME'", "tag s@prod 'NAME'", "use s --consumer 'NAME' --remove"]
        {
            sandbox.run(&format!("registry {}", command.replace("NAME", name))).exits(2).logs("is no name");
        }
    }
    sandbox.write(".trapline/registry/servers/s/tags/prod.json", r#"{"version":"../../../x"}"#);
    sandbox.run("registry pull s@prod --out x.json").exits(2).logs("is damaged");
}

#[test]
fn a_damaged_object_is_never_a_pass() {
    let sandbox = published();
    sandbox.write("calls.jsonl", trace(&[("read", json!({}))]));
    sandbox.run("registry use s --consumer c --calls calls.jsonl").exits(0);
    let objects = glob::glob(sandbox.path(".trapline/registry/**/*.json").to_str().unwrap()).unwrap();
    let objects: Vec<_> = objects.map(Result::unwrap).collect();
    assert_eq!(objects.len(), 5);
    for object in &objects {
        let whole = std::fs::read(object).unwrap();
        std::fs::write(object, &whole[..whole.len() - 3]).unwrap();
        sandbox.run("can-i-deploy s").exits(2).logs("is damaged").logs(object.file_name().unwrap().to_str().unwrap());
        std::fs::write(object, whole).unwrap();
    }
    std::fs::write(objects.iter().find(|path| path.parent().unwrap().ends_with("baselines")).unwrap(), "{}").unwrap();
    sandbox.run("registry publish s@1.0.0").exits(0);
    sandbox.run("can-i-deploy s").exits(0);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("gone", sandbox.path(".trapline/registry/servers/s/consumers/d.json")).unwrap();
        sandbox.run("can-i-deploy s").exits(2).logs("d.json in the registry");
    }
    sandbox.write(".trapline/registry/layout.json", r#"{"layoutVersion":2}"#);
    sandbox.run("registry list").exits(2).logs("upgrade Trapline");
}

#[test]
fn a_publish_that_stops_half_way_leaves_no_version() {
    let sandbox = published();
    sandbox.write(BASELINE, baseline(json!([tool("other", json!({}))])));
    sandbox.write(".trapline/registry/servers/t/baselines", "in the way");
    sandbox.run("registry publish t@1.0.0").exits(2).logs("cannot be used");
    // What a kill leaves: the bytes, and a manifest that has not got its name.
    sandbox.run("registry publish u@1.0.0").exits(0);
    let manifest = sandbox.path(".trapline/registry/servers/u/versions/1.0.0.json");
    std::fs::rename(&manifest, manifest.with_extension("json#1")).unwrap();
    assert_eq!(sandbox.run("registry list --json").exits(0).column("servers", "name"), ["s"]);
    sandbox.run("registry publish u@1.0.0").exits(0).prints("Published");
}

#[test]
fn a_store_that_refuses_us_or_ignores_conditions_is_an_error() {
    let careless = HttpPeer::start(|request, _, _| {
        Some(response(if request.is("GET") { 404 } else { 200 }, "ETag: \"1\"\r\n", ""))
    });
    let closed = HttpPeer::start(|_, _, _| Some(response(403, "", "InvalidAccessKeyId")));
    for (peer, cause) in [(careless, "ignores conditional writes"), (closed, "InvalidAccessKeyId")] {
        let mut sandbox = Sandbox::new();
        sandbox.env.extend(registry::s3_environment(&peer.origin, "s3://bucket/team"));
        sandbox.write(BASELINE, baseline(json!([tool("t", json!({}))])));
        sandbox.run("registry publish s@1.0.0").exits(2).logs(cause);
        assert!(peer.received("PUT").iter().all(|request| request.path == "/bucket/team/layout.json"));
    }
}

#[test]
fn no_way_of_recording_hides_a_break_from_can_i_deploy() {
    let sandbox =
        Sandbox::changed(replying(text(json!({"a": 1}))), replying(text(json!({"b": 1}))), "--call t={} --match exact");
    sandbox.run("registry publish s@1.0.0 --tag prod").exits(0);
    sandbox.run("registry publish s@1.0.1 --tag 1.0.0").exits(2);
    sandbox.run("registry pull s@1.0.1 --out x.json").exits(2);
    sandbox.write("calls.jsonl", trace(&[("t", json!({})), ("get_user", json!({"q": "user"}))]));
    sandbox.run("registry use s --consumer c --calls calls.jsonl --redact q").exits(0);
    sandbox.run("can-i-deploy s --allow-tool t").exits(1).prints("a is gone").prints("c calls get_user, which neither");
    sandbox.run("record --no-prompt --out bare.json").exits(0);
    sandbox.run("can-i-deploy s -b bare.json --fail-on warning").exits(1).prints("has no reply to t {}");
}

#[test]
fn a_reader_of_one_resource_relies_on_its_template() {
    let server = |templates: &[&str], field: &str, subscribe: bool| {
        let contents = json!({"contents": [{"uri": "db://users/1", "text": json!({ field: 1 }).to_string()}]});
        json!({
            "capabilities": {"resources": {"subscribe": subscribe}},
            "resources": [{"uri": "db://users/1", "name": "one"}],
            "resourceTemplates": templates.iter().map(|it| json!({"uriTemplate": it, "name": it})).collect::<Value>(),
            "on": {"resources/read": [[{"result": contents}]]},
        })
    };
    let both = ["db://users/{id}", "db://users/{id}/orders"];
    let sandbox = Sandbox::changed(server(&both, "a", true), json!({}), "--auto");
    sandbox.run("registry publish s@1.0.0 --tag prod").exits(0);
    sandbox.write(
        "calls.jsonl",
        json!({"type": "request", "method": "resources/read", "data": {"params": {"uri": "db://users/2"}}}).to_string(),
    );
    sandbox.run("registry use s --consumer c --calls calls.jsonl").exits(0);
    for (candidate, code) in [
        (server(&both[..1], "a", true), 0),
        (server(&both[1..], "a", true), 1),
        (server(&both, "b", true), 1),
        (server(&both, "a", false), 1),
    ] {
        sandbox.serve(candidate);
        sandbox.run("can-i-deploy s").exits(code);
    }
}
