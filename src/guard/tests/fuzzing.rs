//! Every reader of a test runner's output, for `fuzz/`.

use std::path::Path;

use super::{printed, reports};

pub fn fuzz_runner_output(output: &str) {
    let root = Path::new("/project");
    for read in [reports::jest, reports::mocha, reports::node, reports::junit] {
        read(output, root);
    }
    for read in [reports::go, printed::cargo, printed::unittest] {
        read(output);
    }
    printed::nextest_skips(output);
    printed::pytest_runs(output);
    printed::load_error(output, root);
}
