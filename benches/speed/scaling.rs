//! What ten times the input costs.

use serde_json::json;

use crate::support::registry::trace;
use crate::support::{Background, Sandbox, TRAPLINE};
use crate::{Cost, catalog, measure, project, server};

type Work = fn(usize) -> Cost;

const WORK: [(&str, usize, Work); 7] = [
    ("unchanged tools", 1_000, |count| measure(&project(count, 0), TRAPLINE, "diff", 0)),
    ("changed tools", 300, changed_tools),
    ("recorded calls", 1_000, |count| measure(&project(50, count), TRAPLINE, "check", 0)),
    ("tests of a suite", 30, suite),
    ("the project's tests", 5_000, own_tests),
    ("routes", 100, routes),
    ("trace lines", 20_000, trace_lines),
];

pub(crate) fn report() {
    println!("ten times the input");
    for (what, count, work) in WORK {
        let [few, many] = [count, 10 * count].map(work);
        println!("  {count:>6} {what:<20}{few} to {many}: {:.1} times", many.time.div_duration_f64(few.time));
    }
}

fn changed_tools(count: usize) -> Cost {
    let sandbox = project(count, 0);
    sandbox.write("tools.json", json!(catalog::tightened(count)).to_string());
    measure(&sandbox, TRAPLINE, "diff", 1)
}

fn suite(count: usize) -> Cost {
    let test = |number| {
        format!("Test: \"t{number}\"\n  Call tool \"tool_0\"\n  Expect \"structuredContent.total\" equals 2\n")
    };
    let sandbox = project(10, 0);
    sandbox.write("a.mcpr", (0..count).map(test).collect::<String>());
    measure(&sandbox, TRAPLINE, "test a.mcpr", 0)
}

fn own_tests(count: usize) -> Cost {
    let sandbox = Sandbox::new();
    let cases: String =
        (0..count).map(|test| format!("<testcase file='{}.test' name='test {test}'/>", test / 20)).collect();
    sandbox.write("results.xml", format!("<testsuite>{cases}</testsuite>"));
    sandbox.write("trapline.toml", "[tests]\ncommand = 'cp results.xml report.xml'\nreport = 'report.xml'");
    sandbox.run("snapshot").exits(0);
    measure(&sandbox, TRAPLINE, "check", 0)
}

fn routes(count: usize) -> Cost {
    let sandbox = Sandbox::new();
    let (_app, origin) = Background::listening(|port| sandbox.command(TRAPLINE, &format!("demo app --port {port}")));
    sandbox.write("r.json", server::REPLY);
    let routes: String = (0..count).map(|route| format!("[[app.routes]]\npath = '/api/r?n={route}'\n")).collect();
    sandbox.write("trapline.toml", format!("[app]\nurl = '{origin}'\n{routes}"));
    sandbox.run("snapshot").exits(0);
    measure(&sandbox, TRAPLINE, "check", 0)
}

fn trace_lines(count: usize) -> Cost {
    let (sandbox, calls) = (project(10, 0), Vec::from_iter((0..count).map(server::call)));
    sandbox.write("tools.json", json!(catalog::tightened(10)).to_string());
    sandbox.write(
        "calls.jsonl",
        trace(&Vec::from_iter(calls.iter().map(|(name, arguments)| (&**name, arguments.clone())))),
    );
    measure(&sandbox, TRAPLINE, "diff --calls calls.jsonl", 1)
}
