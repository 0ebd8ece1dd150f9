//! Reading suites: the two syntaxes, files as editors save them, and mistakes.

use serde_json::{Value, json};

use crate::suites::with_suite;
use crate::support::{Sandbox, replying, text};

const PLAIN: &str = r#"MCP Test 1
Suite: "Both"
Redact: "hunter2-hunter2"

Flow: "Greet"
  Inputs: who, mark=!
  Call tool "t" with:
    text: "Hello ${who}${mark}"
  Save "content[0].text" as "answer"

Test: "Rows"
  For each row:
    | caseId | who |
    | a      | Ada |
  Use flow "Greet" with:
    who: "${row.who}"
  Expect "content" has 1 item
  Export "content[0].text" as "word"

Test: "Fails"
  Depends on: rows.a
  Call tool "t" with:
    big: 9007199254740993
    note: |
      a
        b
  Expect "content[0].text" does not equal "${deps.rows.a.word}"
  Cleanup:
  List all tools
"#;

const YAML: &str = r#"version: 1
name: Both
redact: [hunter2-hunter2]
flows:
  - name: Greet
    inputs: [who, mark=!]
    steps:
      - tool: { name: t, arguments: { text: "Hello ${who}${mark}" } }
        capture: { answer: "content[0].text" }
tests:
  - name: Rows
    rows: [{ caseId: a, who: Ada }]
    steps:
      - use: { flow: Greet, with: { who: "${row.who}" } }
        assert: { json: { path: content, length: 1 } }
        export: { word: { path: "content[0].text" } }
  - name: Fails
    dependsOn: [rows.a]
    steps:
      - tool: { name: t, arguments: { big: 9007199254740993, note: "a\n  b\n" } }
        assert: { json: { path: "content[0].text", notEquals: "${deps.rows.a.word}" } }
      - native: { action: list-all, method: tools/list, field: tools }
        phase: cleanup
"#;

/// `result.json` without its times.
fn result_of(name: &str, contents: impl AsRef<[u8]>) -> Value {
    fn untimed(value: &mut Value) {
        value
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|key, _| key != "durationMs" && key != "startedAt"));
        value.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()).for_each(untimed);
        value.as_array_mut().into_iter().flatten().for_each(untimed);
    }
    let sandbox = Sandbox::with_server(replying(text("ok")));
    sandbox.write(name, contents);
    sandbox.run(&format!("test {name} --evidence out")).exits(1);
    let mut result = sandbox.read_json("out/result.json");
    untimed(&mut result);
    result
}

#[test]
fn the_same_suite_gives_the_same_result_in_both_syntaxes() {
    let result = result_of("a.mcpr", PLAIN);
    assert_eq!(result, result_of("a.yaml", YAML));
    insta::assert_snapshot!(format!("{result:#}"));
}

#[test]
fn a_suite_reads_the_same_however_it_was_saved() {
    let expected = result_of("a.mcpr", PLAIN);
    let curly = PLAIN
        .split('"')
        .enumerate()
        .map(|(index, part)| if index % 2 == 1 { format!("“{part}”") } else { part.to_owned() })
        .collect::<String>();
    let tabs = PLAIN.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t");
    let shouted = ["Call tool", "Expect", "Test:", "with:", "Cleanup", "Depends on"]
        .iter()
        .fold(PLAIN.to_owned(), |suite, word| suite.replace(word, &word.to_uppercase()));
    let utf16 = format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let ansi = encoding_rs::WINDOWS_1252.encode(&curly).0.into_owned();
    let texts = [
        format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace("\n  ", "\n\u{a0} "),
        curly,
        tabs,
        shouted,
    ];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16, ansi]) {
        assert_eq!(result_of("A.MCPR", &saved), expected, "{}", String::from_utf8_lossy(&saved));
    }
}

#[test]
fn rows_read_the_same_however_they_were_saved() {
    let suite = |from: &str| {
        format!(
            "Data source: s\n From {from}\n Column \"zip\" is string\nTest: a\n For each row from \"s\"\n Call tool \"t\" with:\n  row: ${{row}}"
        )
    };
    let rows = json!([{"name": "Zoë, ${x}", "zip": "01234", "price": 1.5, "ok": true}]);
    for (from, contents) in [
        ("CSV \"rows\"", "name,zip,price,ok\n\"Zoë, ${x}\",01234,1.5,true".as_bytes()),
        ("CSV \"rows\"", b"sep=;\r\nname; zip;price;ok;\r\nZo\xeb, ${x};01234;1,5;TRUE;\r\n;;;;\r\n"),
        ("CSV \"rows\"", "\u{feff}name\tzip\tprice\tok\n\nZoë, ${x}\t01234\t1.5\ttrue\n".as_bytes()),
        ("JSON \"rows\" at \"data\"", json!({ "data": rows }).to_string().as_bytes()),
        ("YAML \"rows\"", "- {name: 'Zoë, ${x}', zip: 01234, price: 1.5, ok: true}".as_bytes()),
    ] {
        let sandbox = with_suite(replying(text("ok")), &suite(from));
        sandbox.write("rows", contents);
        sandbox.run("test a.mcpr").exits(0).prints("1 passed");
        assert_eq!(sandbox.received("tools/call")[0]["params"]["arguments"]["row"], rows[0]);
    }
}

#[test]
fn every_mistake_is_shown_once_with_the_nearest_spelling() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.mcpr",
        r#"Sever: node server.js
Functions: ./helpers.js

Data source: "sheet"
  From Excel "rows.xlsx" sheet "One"

Test: "Adds"
  Cal tool "add" with:
    a: 1
  Expect "sum" eqals 3
  Expect sum equals 3
  Expect "sum" is a nubmer
  Expect "sum" matches snapshoot "s"
  Expect "sum" is not greater than 5
  Expect "sum" has many items

Test "Saves"
  Depends on: ads
  Require: tool
  Call tool "add" with:
    a:1
  Save "sum" as "total"
  Expect "sum" equals ${totl}
  Expect "$" matches schema:
    requird: [sum]
  Use flow "Nothing"
  Please work
"#,
    );
    sandbox.write("b.yaml", "tests:\n  - name: a\n    steps:\n      - tool: { name: t }\n        asert: {}\n      - tool: { nmae: t }\n        assert: { json: [{ path: $.a, equal: 1 }, { path: $.b }] }\n");
    sandbox.write("c.json", "{\"tests\": [\n\t{\"name\": \"a\", \"steps\": []}\n]}");
    insta::assert_snapshot!(sandbox.run("test a.mcpr b.yaml c.json").exits(2).stderr);
}

#[test]
fn what_would_never_end_is_refused() {
    let bomb: String =
        (1..30).map(|n| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "))).collect();
    let doubling: String =
        (1..30).map(|n| format!("Flow: f{n}\n Use flow \"f{0}\"\n Use flow \"f{0}\"\n", n - 1)).collect();
    for (name, contents, cause) in [
        ("a.yaml", format!("a0: &a0 x\n{bomb}"), "aliases repeat over the limit"),
        ("a.yaml", "- ".repeat(100_000), "nested over the limit"),
        ("a.json", "[".repeat(200) + &"]".repeat(200), "nested over the limit"),
        ("a.mcpr", "Import flows from \"b.mcpr\"".into(), "b.mcpr:1:19: this import goes round in a cycle"),
        ("a.mcpr", "Flow: f\n Use flow \"f\"".into(), "may not use itself"),
        ("a.mcpr", format!("Flow: f0\n List tasks\n{doubling}"), "over the limit of 10000 steps"),
        ("a.mcpr", "Test: a\n After: b\n List tasks\nTest: b\n After: a\n List tasks".into(), "in a cycle"),
        ("a.mcpr", "Test: a\n List tasks\nTest: A\n List tasks".into(), "another test has the id 'a'"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("b.mcpr", "Import flows from \"./a.mcpr\"");
        sandbox.write(name, contents);
        sandbox.run_capped(&format!("test {name} --validate")).exits(2).logs(cause);
    }
}
