//! The client scenarios of the official conformance suite, which `conformance/client.py` plays with the binary.

use serde_json::Value;

use crate::peer;
use crate::support::{Run, Sandbox};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real/conformance");

fn suite(sandbox: &Sandbox, args: &str) -> Run {
    let program = peer("conformance/node_modules/@modelcontextprotocol/conformance/dist/index.js");
    let line = format!("--map-root-user --net python3 {FOLDER}/offline.py {} {program} {args}", peer("ci/bin/node"));
    Run::of(sandbox.command("unshare", &line).env("BROWSER", format!("{FOLDER}/browser.py")).spawn().unwrap())
}

/// The suite exits with 0 when it has checked nothing, so the checks are counted. A check that is made for each
/// request counts once.
fn outcome(revision: &str, scenario: &str) -> String {
    let sandbox = Sandbox::new();
    let version = if revision == "extension" { String::new() } else { format!("--spec-version {revision}") };
    let run = suite(
        &sandbox,
        &format!("client --command 'python3 {FOLDER}/client.py' --scenario {scenario} {version} -o out"),
    );
    let file = glob::glob(sandbox.path("out/**/checks.json").to_str().unwrap()).unwrap().next().unwrap().unwrap();
    let checks: Vec<Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let ids = |status: &str| {
        let ids = checks.iter().filter(|check| check["status"] == status).map(|check| check["name"].as_str().unwrap());
        ids.collect::<std::collections::BTreeSet<_>>()
    };
    let faults = [ids("FAILURE"), ids("WARNING")];
    if run.code == Some(0) && faults.iter().all(|ids| ids.is_empty()) {
        return format!("{scenario}: {} passed\n", ids("SUCCESS").len());
    }
    format!("{scenario}: FAILED {faults:?}\n{}{}", run.stdout, run.stderr)
}

fn outcomes(revision: &str, is_wanted: fn(&str) -> bool) -> String {
    let listing = suite(&Sandbox::new(), "list --client").exits(0).stdout;
    let scenarios = listing.lines().filter_map(|line| line.strip_prefix("  - ")?.split_once(' '));
    let wanted = scenarios.filter(|(scenario, revisions)| revisions.contains(revision) && is_wanted(scenario));
    wanted.map(|(scenario, _)| outcome(revision, scenario)).collect()
}

#[test]
#[ignore = "needs scripts/test-real"]
fn revision_2025_11_25() {
    insta::assert_snapshot!(outcomes("2025-11-25", |_| true));
}

#[test]
#[ignore = "needs scripts/test-real"]
fn revision_2026_07_28() {
    insta::assert_snapshot!(outcomes("2026-07-28", |_| true));
}

#[test]
#[ignore = "needs scripts/test-real"]
fn client_credentials() {
    insta::assert_snapshot!(outcomes("extension", |scenario| scenario.contains("client-credentials")));
}
