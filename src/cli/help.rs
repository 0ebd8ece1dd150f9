//! `--help`: the commands by task, and an example of each.

use clap::Command;

use crate::report::text::{BOLD, paint};

/// Each command with the arguments of an example.
const TASKS: [(&str, &[(&str, &str)]); 7] = [
    ("Start", &[("demo", ""), ("init", ""), ("doctor", "")]),
    (
        "Guard a project",
        &[
            ("snapshot", ""),
            ("check", "--base origin/main"),
            ("status", ""),
            ("hook", "install"),
            ("mcp", "serve"),
            ("ui", "--server 'node server.js'"),
        ],
    ),
    (
        "Keep a server's contract",
        &[
            ("record", r#"--server 'node server.js' --call 'search={"q":"acme"}'"#),
            ("diff", "--server 'node server.js'"),
            ("accept", "3f9c1a2b --reason 'Announced in 2.0'"),
            ("lint", "--server 'node server.js' --client openai"),
            ("rules", "tool-removed"),
        ],
    ),
    (
        "Test with suites",
        &[
            ("test", "tests/search.mcpr --update-snapshots"),
            ("generate", "--server 'node server.js' --out tests/generated.mcpr"),
            ("review", ""),
            ("parity", "tests/everywhere.mcpr"),
            ("replay", "evidence/trace.jsonl --server 'node server.js' --allow-tool search"),
            ("snapshot-diff", "old.json new.json"),
        ],
    ),
    (
        "Talk to a server",
        &[
            ("connect", "--server https://example.com/mcp"),
            ("call", r#"--server 'node server.js' --tool search --args '{"q":"acme"}'"#),
            ("proxy", "--server 'node server.js' --calls .trapline/calls.jsonl"),
            ("mock", "--listen 8080"),
            ("login", "--server https://example.com/mcp"),
            ("logout", "--server https://example.com/mcp"),
            ("token", "--server https://example.com/mcp"),
        ],
    ),
    (
        "Follow drift, and share",
        &[
            ("watch", "--interval 30s --webhook https://example.com/hook"),
            ("pin", ".mcp.json"),
            ("registry", "publish book@1.2.0 --tag prod"),
            ("can-i-deploy", "book --server 'node server.js'"),
        ],
    ),
    ("About Trapline", &[("schema", "settings"), ("completions", "zsh"), ("man", "--out man1"), ("version", "")]),
];

fn example(name: &str, args: &str) -> String {
    format!("trapline {name} {args}").trim_end().to_owned()
}

/// Clap has no groups of commands, so their list is written here.
pub(super) fn with_tasks(mut cli: Command) -> Command {
    let mut list = String::new();
    for (task, commands) in TASKS {
        list += &format!("{}\n", paint(BOLD.underline(), format!("{task}:")));
        for (name, args) in commands {
            let about = cli.find_subcommand(name).and_then(Command::get_about).map(ToString::to_string);
            list += &format!("  {} {}\n", paint(BOLD, format!("{name:<14}")), about.unwrap_or_default());
            cli = cli.mut_subcommand(name, |it| {
                it.after_help(format!("{}\n  {}", paint(BOLD.underline(), "Example:"), example(name, args)))
            });
        }
        list += "\n";
    }
    let options = paint(BOLD.underline(), "Options:");
    cli.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{options}\n{{options}}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_has_a_task_and_an_example_that_parses() {
        let (cli, listed) = (crate::cli::Cli::command(), TASKS.iter().flat_map(|(_, commands)| *commands));
        let names: BTreeSet<_> = cli.get_subcommands().map(Command::get_name).collect();
        assert_eq!(listed.clone().map(|(name, _)| *name).collect::<BTreeSet<_>>(), names);
        let mut built = cli.clone();
        built.build();
        for (name, args) in listed {
            let [listed, own] = [&cli, &built].map(|cli| cli.find_subcommand(name).unwrap().get_about());
            assert_eq!(listed, own, "a struct's doc comment has replaced the summary");
            cli.clone().try_get_matches_from(shell_words::split(&example(name, args)).unwrap()).unwrap();
        }
    }
}
