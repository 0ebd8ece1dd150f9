//! Each kind of write, cut short or raced. A limit on the size of files makes a write fail half-way, or, unless its
//! signal is ignored, kills the process there.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use crate::support::{Run, Sandbox, TRAPLINE};

const OLD: &str = "trapline demo serve";
const NEW: &str = "trapline demo serve --modified";

fn files(sandbox: &Sandbox) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = glob::glob(sandbox.path("**/*").to_str().unwrap()).unwrap().map(Result::unwrap);
    paths.filter_map(|path| Some((path.clone(), std::fs::read(path).ok()?))).collect()
}

/// `cut_short` gets a project, and the command that would replace one of its files.
fn each_kind_of_write_leaves_the_old_file_whole(cut_short: impl Fn(&Sandbox, &str)) {
    let padding = "a long name ".repeat(100);
    let suite = format!(
        "Test: a\n Call tool \"fetch\" with:\n  id: \"1\"\n Expect \"structuredContent\" matches snapshot \"{padding}\""
    );
    let report = |name: &str| format!("<testsuite><testcase file='a' name='{name} {padding}'/></testsuite>");
    let guard = |file: &str| format!("[tests]\ncommand = 'ln -f {file} r.xml; touch r.xml'\nreport = 'r.xml'");
    for (file, first, second) in [
        (
            "b.json",
            format!("record --no-prompt -o b.json -s '{OLD}'"),
            format!("record --no-prompt -o b.json -s '{NEW}'"),
        ),
        ("a.snap.json", format!("test a.mcpr -u -s '{OLD}'"), format!("test a.mcpr -u -s '{NEW}'")),
        ("g.mcpr", format!("generate -o g.mcpr -s '{OLD}'"), format!("generate -o g.mcpr -s '{NEW}'")),
        ("trapline.toml", "accept 3f9c1a2b --reason a".into(), format!("accept 4f9c1a2b --reason '{padding}'")),
        (".trapline/snapshot.json", "snapshot --config one.toml".into(), "snapshot --config two.toml".into()),
        ("p.json", "registry pull s@1 -o p.json".into(), "registry pull s@2 -o p.json".into()),
        (
            ".trapline/registry/servers/t/tags/prod.json",
            "registry publish t@1 -b 1.json --tag prod".into(),
            "registry publish t@2 -b 2.json --tag prod".into(),
        ),
    ] {
        let sandbox = Sandbox::new();
        for (name, contents) in [
            ("a.mcpr", &suite),
            ("1.xml", &report("1")),
            ("2.xml", &report("2")),
            ("one.toml", &guard("1.xml")),
            ("two.toml", &guard("2.xml")),
        ] {
            sandbox.write(name, contents);
        }
        for (version, server) in [(1, OLD), (2, NEW)] {
            sandbox.run(&format!("record --no-prompt -o {version}.json -s '{server}'")).exits(0);
            sandbox.run(&format!("registry publish s@{version} -b {version}.json")).exits(0);
        }
        sandbox.run(&first).exits(0);
        let old = sandbox.read(file);

        cut_short(&sandbox, &second);
        assert_eq!(sandbox.read(file), old, "{second}");
        sandbox.run("registry pull t@2 -o x.json").exits(2);

        sandbox.run(&second).exits(0);
        assert_ne!(sandbox.read(file), old, "{second}");
    }
}

#[test]
fn a_write_that_fails_or_is_killed_half_way_leaves_the_old_file_whole() {
    each_kind_of_write_leaves_the_old_file_whole(|sandbox, command| {
        let before = files(sandbox);
        sandbox.run_within("trap '' XFSZ; ulimit -f 1", command).exits(2).logs("too large");
        assert!(files(sandbox).keys().eq(before.keys()), "{command}");
        assert_eq!(sandbox.run_within("ulimit -f 1", command).code, None, "{command}");
    });
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs user namespaces; scripts/test-real --full runs it"]
fn a_write_to_a_full_disk_leaves_the_old_file_whole() {
    // The project moves to a small disk at its own path, by way of the folder in `$0`, and back again.
    const ON_A_FULL_DISK: &str = r#"mount --bind "$PWD" "$0" && mount -t tmpfs -o size=1m tmpfs "$PWD" &&
        cd "$PWD" && cp -a "$0/." . || exit 99
        cat /dev/zero >filler 2>/dev/null
        trapline "$@"
        code=$?
        rm filler && find "$0" -mindepth 1 -delete && cp -a . "$0" && exit $code"#;
    let aside = tempfile::tempdir().unwrap();
    each_kind_of_write_leaves_the_old_file_whole(|sandbox, command| {
        let line = format!("--map-root-user --mount sh -c '{ON_A_FULL_DISK}' {} {command}", aside.path().display());
        Run::of(sandbox.command("unshare", &line).spawn().unwrap()).exits(2).logs("No space left");
    });
}

#[test]
fn a_report_that_is_cut_short_leaves_no_earlier_pass() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("record --no-prompt -s '{OLD}'")).exits(0);
    for limits in ["trap '' XFSZ; ulimit -f 1", "ulimit -f 1"] {
        sandbox.run(&format!("diff --json -o r.json -s '{OLD}'")).exits(0);
        assert_ne!(sandbox.run_within(limits, &format!("diff --json -o r.json -s '{NEW}'")).code, Some(0));
        assert_eq!(sandbox.read("r.json"), "");
    }
}

#[test]
fn runs_at_once_lose_nothing_of_each_other() {
    const RUNS: usize = 8;
    let sandbox = Sandbox::new();
    sandbox.write("trapline.toml", format!("[server]\ncommand = '{OLD}'\n"));
    let test = |number| {
        format!(
            "Test: t{number}\n Call tool \"fetch\" with:\n  id: \"1\"\n Expect \"content\" matches snapshot \"s\"\n"
        )
    };
    sandbox.write("a.mcpr", (1..=RUNS).map(test).collect::<String>());
    for command in ["record --no-prompt", "check", "accept 0000000N --reason a", "test a.mcpr -u --shard N/8"] {
        let start =
            |number: usize| sandbox.command(TRAPLINE, &command.replace('N', &number.to_string())).spawn().unwrap();
        (1..=RUNS).map(start).collect::<Vec<_>>().into_iter().for_each(|run| drop(Run::of(run).exits(0)));
    }
    let history =
        files(&sandbox).into_iter().find(|(path, _)| path.extension().is_some_and(|it| it == "jsonl")).unwrap().1;
    let counts = [
        String::from_utf8(history).unwrap().matches("\"unchanged\"").count(),
        sandbox.read("trapline.toml").matches("reason").count(),
    ];
    assert_eq!(
        (counts, json!(sandbox.read_json("a.snap.json")["snapshots"].as_object().unwrap().len())),
        ([RUNS; 2], json!(RUNS))
    );
}
