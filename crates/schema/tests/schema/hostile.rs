//! Schemas built to make a comparison run for ever. Each must end, and never in a false "safe".

use serde_json::{Map, Value, json};
use trapline_schema::{Proof, Sampler, Schema, Side};

use crate::{changes, summary};

fn with_p(p: Value, definitions: Map<String, Value>) -> Value {
    json!({"properties": {"p": p}, "$defs": definitions})
}

fn proofs(old: &Value, new: &Value) -> Vec<Proof> {
    changes(old, new, Side::Input).into_iter().filter_map(|change| change.proof).collect()
}

#[test]
fn one_change_is_found_in_a_huge_union() {
    let union = |changed: &str| {
        let branch = |n: usize| json!({"properties": {"kind": {"const": n}, "x": {"type": if n == 250 { changed } else { "number" }}}, "required": ["kind"], "type": "object"});
        with_p(json!({"oneOf": (0..300).map(branch).collect::<Vec<_>>()}), Map::new())
    };
    let found = changes(&union("number"), &union("integer"), Side::Input);
    assert_eq!(summary(&found), [r#"Narrowed(Type) $.p.x {"p":{"kind":250,"x":0.5}}"#]);
}

#[test]
fn many_conditions_do_not_multiply() {
    let schema = |extra: &str| {
        let condition = |n: usize| json!({"if": {"required": [format!("flag{n}")]}, "then": {"properties": {format!("option{n}"): {"type": "string"}}}});
        json!({"properties": {"id": true, extra: {"type": "string"}}, "allOf": (0..40).map(condition).collect::<Vec<_>>()})
    };
    assert_eq!(proofs(&schema("id"), &schema("added")), []);
}

#[test]
fn an_explosive_pattern_ends_undecided() {
    let text = |pattern: &str| with_p(json!({"type": "string", "pattern": pattern}), Map::new());
    assert_eq!(proofs(&text("^[ab]*a[ab]{30}$"), &text("^(a|b)*a(a|b){30}$")), [Proof::Undecided]);
}

#[test]
fn a_witness_too_large_to_build_is_still_a_break() {
    let most = |keyword: &str, count: u64| with_p(json!({ keyword: count }), Map::new());
    for keyword in ["maxLength", "maxItems", "maxProperties"] {
        assert_eq!(proofs(&most(keyword, u64::MAX), &most(keyword, 1 << 40)), [Proof::Undecided], "{keyword}");
        assert_eq!(proofs(&most(keyword, 1 << 40), &most(keyword, u64::MAX)), [], "{keyword}");
    }
}

fn doubling(levels: usize, double: impl Fn(Value) -> Value, leaf: &str) -> Value {
    let level = |n: usize| (format!("d{n}"), double(json!({"$ref": format!("#/$defs/d{}", n + 1)})));
    let definitions = (0..levels).map(level).chain([(format!("d{levels}"), json!({ "type": leaf }))]);
    with_p(json!({"$ref": "#/$defs/d0"}), definitions.collect())
}

#[test]
fn a_schema_that_doubles_in_place_is_refused() {
    let in_place = doubling(60, |next| json!({"allOf": [next, next]}), "number");
    assert!(Schema::parse(&in_place).unwrap_err().to_string().contains("past a limit"));
}

#[test]
#[ignore = "slow while the fallback prover is unoptimised; scripts/test-real --full runs it"]
fn definitions_that_double_at_each_level_end() {
    let nested = |leaf| {
        doubling(
            40,
            |next| json!({"type": "object", "properties": {"a": next, "b": next}, "required": ["a", "b"]}),
            leaf,
        )
    };
    let found = proofs(&nested("number"), &nested("integer"));
    assert!(!found.is_empty() && found.iter().all(|proof| *proof == Proof::Undecided));
}

#[test]
fn a_sample_of_a_deep_wide_or_long_schema_stays_small() {
    let parse = |schema: Value| Schema::parse(&schema).unwrap();
    let fullest = |schema| Sampler::new(&parse(schema), Side::Input).fullest().unwrap();
    let deep = (0..20).fold(json!({}), |inner, _| json!({"type": "object", "properties": {"a": inner}}));
    assert_eq!(fullest(deep), json!({"a": {"a": {"a": {"a": {}}}}}));
    let wide: Value = (0..500).map(|number| (format!("p{number}"), json!({"type": "boolean"}))).collect();
    assert_eq!(fullest(json!({ "properties": wide })).as_object().unwrap().len(), 149);

    let longest = |limit: u64| {
        let schema = parse(with_p(json!({"type": "string", "maxLength": limit}), Map::new()));
        let edges = Sampler::new(&schema, Side::Input).edges();
        edges.iter().filter_map(|edge| edge.value["p"].as_str().map(str::len)).max().unwrap_or(0)
    };
    assert!(longest(1_000) == 1_001 && longest(1_000_000) < 100);
}
