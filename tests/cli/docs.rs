use crate::support::Sandbox;
use crate::support::manual::run_page;

#[test]
fn the_page_on_suites_runs() {
    run_page("suites.md", Sandbox::new());
}

#[test]
fn the_page_on_snapshots_runs() {
    run_page("snapshots.md", Sandbox::new());
}

#[test]
fn the_page_on_parity_runs() {
    run_page("parity.md", Sandbox::new());
}

#[test]
fn the_page_on_replay_runs() {
    run_page("replay.md", Sandbox::new());
}

#[test]
fn the_page_on_generated_calls_runs() {
    run_page("generate.md", Sandbox::new());
}

#[test]
fn the_page_on_traffic_runs() {
    run_page("traffic.md", Sandbox::new());
}

#[test]
fn the_page_on_watching_runs() {
    run_page("watch.md", Sandbox::new());
}

#[test]
fn the_page_on_the_registry_runs() {
    run_page("registry.md", Sandbox::new());
}
