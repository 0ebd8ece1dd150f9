//! Pairs whose right answer is known, witness and all.

use serde_json::{Value, json};
use trapline_schema::Side::{Input, Output};
use trapline_schema::{Schema, Side};

use crate::{changes, summary};

#[track_caller]
fn assert_changes(side: Side, old: Value, new: Value, expected: &[&str]) {
    assert_eq!(summary(&changes(&old, &new, side)), expected, "{old} to {new}");
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// For the one optional parameter or field `p`.
#[track_caller]
fn assert_p(side: Side, old: Value, new: Value, expected: &[&str]) {
    assert_changes(side, object(json!({ "p": old })), object(json!({ "p": new })), expected);
}

fn exact(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn inputs_and_outputs_break_in_opposite_directions() {
    let (integer, number) = (json!({"type": "integer"}), json!({"type": "number"}));
    assert_p(Input, integer.clone(), number.clone(), &["Widened(Type) $.p"]);
    assert_p(Input, number.clone(), integer.clone(), &[r#"Narrowed(Type) $.p {"p":0.5}"#]);
    assert_p(Output, integer.clone(), number.clone(), &[r#"Widened(Type) $.p {"p":0.5}"#]);
    assert_p(Output, number, integer, &["Narrowed(Type) $.p"]);
}

#[test]
fn undeclared_names_are_nobodys_concern() {
    let open = object(json!({"a": {"type": "string"}}));
    let mut closed = open.clone();
    closed["additionalProperties"] = json!(false);
    let grown = object(json!({"a": {"type": "string"}, "b": {"type": "integer"}}));
    for side in [Input, Output] {
        assert_changes(side, open.clone(), closed.clone(), &[]);
        assert_changes(side, closed.clone(), open.clone(), &[]);
        assert_changes(side, open.clone(), grown.clone(), &["Added { required: false } $.b"]);
        assert_changes(side, closed.clone(), grown.clone(), &["Added { required: false } $.b"]);
        assert_changes(side, grown.clone(), open.clone(), &["Removed { required: false } $.b Declared"]);
    }
    assert_changes(Input, grown, closed, &[r#"Removed { required: false } $.b {"b":1}"#]);
}

#[test]
fn in_a_map_any_key_counts() {
    let map = |values| json!({"type": "object", "additionalProperties": {"type": values}});
    assert_p(Input, json!({"type": "object"}), map("string"), &[r#"Narrowed(Type) $.p.* {"p":{"key":1}}"#]);
    assert_p(Output, map("string"), json!({"type": "object"}), &[r#"Widened(Type) $.p.* {"p":{"key":1}}"#]);
    let mut upper = map("string");
    upper["propertyNames"] = json!({"pattern": "^[A-Z]+$"});
    assert_p(Input, map("string"), upper, &[r#"Narrowed(Keys) $.p {"p":{"key":"a"}}"#]);
}

#[test]
fn a_witness_shows_its_own_change_and_not_a_neighbour() {
    let schema = |most, least| json!({"properties": {"a": {"type": "integer", "maximum": most}, "b": {"type": "string", "minLength": least}}, "required": ["a", "b"]});
    let expected = [r#"Narrowed(Maximum) $.a {"a":6,"b":"aaa"}"#, r#"Narrowed(MinLength) $.b {"a":1,"b":"a"}"#];
    assert_changes(Input, schema(9, 0), schema(5, 3), &expected);
}

#[test]
fn a_witness_prefers_what_the_schema_suggests() {
    let old = json!({
        "properties": {
            "city": {"type": "string", "examples": ["Oslo"]},
            "size": {"type": "integer", "default": 20},
            "url": {"anyOf": [{"type": "string", "format": "uri"}, {"type": "null"}]},
            "unit": {"enum": ["m", "ft"]},
            "optional": {"type": "string"},
        },
        "required": ["city", "size", "url", "unit"],
    });
    let mut new = old.clone();
    new["properties"]["unit"]["enum"] = json!(["m"]);
    assert_changes(
        Input,
        old,
        new,
        &[r#"Narrowed(Enum) $.unit {"city":"Oslo","size":20,"url":"https://example.com/","unit":"ft"}"#],
    );
}

#[test]
fn numbers_are_exact() {
    let most = |limit: &str| exact(&format!(r#"{{"type": "integer", "maximum": {limit}}}"#));
    assert_p(
        Input,
        most("9007199254740993"),
        most("9007199254740992"),
        &[r#"Narrowed(Maximum) $.p {"p":9007199254740993}"#],
    );
    assert_p(Input, most("5"), json!({"type": "integer", "exclusiveMaximum": 5.5}), &[]);
    let step = |step: f64| json!({"type": "number", "multipleOf": step});
    assert_p(Input, step(0.3), step(0.1), &["Widened(MultipleOf) $.p"]);
    let above = |limit: &str| exact(&format!(r#"{{"type": "number", "minimum": {limit}}}"#));
    assert_p(
        Input,
        above("1e-30"),
        above("2e-30"),
        &[r#"Narrowed(Minimum) $.p {"p":0.000000000000000000000000000001}"#],
    );
}

#[test]
fn only_gaining_the_safe_integer_bounds_is_no_break() {
    let safe = json!({"type": "integer", "minimum": -9007199254740991_i64, "maximum": 9007199254740991_i64});
    assert_p(Input, json!({"type": "integer"}), safe.clone(), &["SafeIntegerBounds $.p"]);
    let wide = json!({"type": "integer", "minimum": -9007199254740991_i64, "maximum": i64::MAX});
    assert_p(Input, wide, safe, &[r#"Narrowed(Maximum) $.p {"p":9007199254740992}"#]);
}

#[test]
fn patterns_are_compared_by_what_they_match() {
    let text = |pattern: &str| json!({"type": "string", "pattern": pattern});
    assert_p(Input, text(r"^\d+$"), text("^[0-9][0-9]*$"), &[]);
    assert_p(
        Input,
        text("^a{2,4}$"),
        json!({"type": "string", "pattern": "^a*$", "minLength": 2, "maxLength": 4}),
        &[],
    );
    assert_p(Input, text("^https?://"), text("^https://"), &[r#"Narrowed(Pattern) $.p {"p":"http://"}"#]);
    assert_p(Input, text(r"^(?!\.)[a-z.]+$"), text(r"^[a-z][a-z.]*$"), &[]);
    assert_p(Input, text(r"^\p{L}+$"), text("^[a-zA-Z]+$"), &[r#"Narrowed(Pattern) $.p {"p":"é"}"#]);
    assert_p(Input, text(r"^(a+)b\1$"), text(r"^(a+)b(?:\1)$"), &["Narrowed(Pattern) $.p Undecided"]);
}

#[test]
fn dialects_are_respellings() {
    let draft = |number, p: Value| json!({"$schema": format!("http://json-schema.org/draft-0{number}/schema#"), "properties": {"p": p}, "definitions": {"s": {"type": "string"}}});
    let modern = |p: Value| json!({"properties": {"p": p}, "definitions": {"s": {"type": "string"}}});
    let tuple = draft(7, json!({"items": [{"type": "string"}], "additionalItems": false}));
    assert_changes(Input, tuple, modern(json!({"prefixItems": [{"type": "string"}], "items": false})), &[]);
    assert_changes(
        Input,
        draft(4, json!({"minimum": 0, "exclusiveMinimum": true})),
        modern(json!({"exclusiveMinimum": 0})),
        &[],
    );
    let beside_ref = json!({"$ref": "#/definitions/s", "maxLength": 1});
    assert_changes(Input, draft(7, beside_ref.clone()), modern(beside_ref), &[r#"Narrowed(MaxLength) $.p {"p":"aa"}"#]);
}

#[test]
fn anchors_ids_and_dynamic_references_resolve() {
    let list = |item: &str| {
        json!({
            "$id": "https://example.com/root",
            "properties": {"p": {"$ref": "list"}},
            "$defs": {
                "item": {"$dynamicAnchor": "item", "type": item},
                "list": {"$id": "list", "type": "array", "items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}},
            },
        })
    };
    assert_changes(Input, list("number"), list("integer"), &[r#"Narrowed(Type) $.p[*] {"p":[0.5]}"#]);
}

#[test]
fn tagged_branches_are_judged_one_by_one() {
    let branch = |kind: &str, field: &str| json!({"type": "object", "properties": {"kind": {"const": kind}, field: {"type": "string"}}, "required": ["kind"]});
    let union = |branches: &[Value]| json!({ "oneOf": branches });
    let (both, one) = (union(&[branch("a", "x"), branch("b", "y")]), union(&[branch("a", "x")]));
    assert_p(Input, both.clone(), one.clone(), &[r#"Narrowed(Variant) $.p {"p":{"kind":"b"}}"#]);
    assert_p(Output, both.clone(), one.clone(), &["Narrowed(Variant) $.p"]);
    assert_p(Output, one, both.clone(), &[r#"Widened(Variant) $.p {"p":{"kind":"b"}}"#]);
    let moved = ["Added { required: false } $.p.x", "Removed { required: false } $.p.y Declared"];
    assert_p(Input, both, union(&[branch("b", "x"), branch("a", "x")]), &moved);
}

#[test]
fn an_untagged_branch_cannot_take_its_parameters_away_unseen() {
    let document = |branches: &[&str]| {
        let branches: Vec<_> = branches.iter().map(|name| json!({"$ref": format!("#/$defs/{name}")})).collect();
        json!({"properties": {"p": {"anyOf": branches}}, "$defs": {"A": object(json!({"a": true})), "B": object(json!({"b": true}))}})
    };
    assert_changes(Input, document(&["A", "B"]), document(&["A"]), &["Removed { required: false } $.p.b Declared"]);
}

#[test]
fn a_change_in_a_recursive_or_shared_definition_is_reported_once_for_each_use() {
    let tree = |least| {
        let node = object(
            json!({"name": {"type": "string", "minLength": least}, "children": {"type": "array", "items": {"$ref": "#/$defs/n"}}}),
        );
        json!({"properties": {"from": {"$ref": "#/$defs/n"}, "to": {"$ref": "#/$defs/n"}}, "$defs": {"n": node}})
    };
    let expected = [
        r#"Narrowed(MinLength) $.from.name {"from":{"name":""}}"#,
        r#"Narrowed(MinLength) $.to.name {"to":{"name":""}}"#,
    ];
    assert_changes(Input, tree(0), tree(1), &expected);
}

#[test]
fn a_break_that_no_keyword_explains_is_not_hidden_by_one_that_is_named() {
    let list = |items: Value| json!({"type": "array", "items": items});
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let old = object(json!({"n": {"type": "number"}, "p": list(json!({"anyOf": [text, number]}))}));
    let new = object(json!({"n": number, "p": {"anyOf": [list(text), list(number.clone())]}}));
    assert_changes(Input, old, new, &[r#"Narrowed(Type) $.n {"n":0.5}"#, r#"Narrowed(Other) $.p {"p":["a",1]}"#]);
}

#[test]
fn a_schema_that_cannot_be_used_says_why() {
    for (schema, reason) in [
        (json!({"$ref": "#/$defs/gone"}), "does not resolve: #/$defs/gone"),
        (json!({"$ref": "http://127.0.0.1:9/schema.json"}), "does not resolve"),
        (json!({"$ref": "#"}), "leads back to itself"),
        (json!({"$schema": "https://example.com/mine"}), "unknown dialect"),
        (json!({"properties": {"a": {"type": "text"}}}), "at $.properties.a.type"),
        (json!({"pattern": "("}), "not valid JSON Schema"),
        (json!(7), "not valid JSON Schema"),
        (exact(r#"{"maximum": 1e999999999}"#), "past a limit"),
    ] {
        let error = Schema::parse(&schema).unwrap_err().to_string();
        assert!(error.contains(reason), "{schema}: {error}");
    }
}

#[test]
fn a_name_can_leave_one_branch_of_a_union_without_a_tag() {
    let branch =
        |key: &str, more: &str| json!({"type": "object", "properties": {key: {}, more: {}}, "required": [key]});
    let [old, new] =
        ["v", "name"].map(|more| object(json!({"p": {"anyOf": [branch("id", "v"), branch("name", more)]}})));
    for side in [Input, Output] {
        let found = changes(&old, &new, side);
        assert_eq!(summary(&found), ["Removed { required: false } $.p.v Declared"]);
        assert_eq!(found[0].branches, ["{ name }"]);
    }
}

#[test]
fn a_choice_of_required_names_is_not_blamed_on_one_of_them() {
    let old = object(json!({"a": {}, "b": {}}));
    let mut new = old.clone();
    new["anyOf"] = json!([{"required": ["a"]}, {"required": ["b"]}]);
    let found = changes(&old, &new, Input);
    assert_eq!(
        (summary(&found), found[0].after.as_deref()),
        (vec!["Narrowed(Dependency) $ {}".to_owned()], Some("'a' or 'b'"))
    );
}

#[test]
fn a_long_list_of_unique_items_is_witnessed() {
    for item in [json!({"type": "string"}), json!({"type": "integer"}), json!({"type": "string", "format": "uuid"})] {
        let list =
            |most: u64| object(json!({"p": {"type": "array", "items": item, "uniqueItems": true, "maxItems": most}}));
        assert!(
            summary(&changes(&list(5000), &list(1000), Input))[0].starts_with(r#"Narrowed(MaxItems) $.p {"p":["#),
            "{item}"
        );
    }
}

#[test]
fn a_blemish_with_a_plain_meaning_does_not_hide_the_rest() {
    let schema =
        Schema::parse_leniently(&object(json!({"year": {"pattern": r"\A(?P<y>\d{4})\Z", "required": true}}))).unwrap();
    assert_eq!(
        [json!({}), json!({"year": "2026"}), json!({"year": "26"})].map(|value| schema.accepts(&value)),
        [true, true, false]
    );
}

#[test]
fn a_respelt_union_of_a_map_and_anything_gains_no_names() {
    let schema = |only_null: Value| {
        let node = json!({"prefixItems": [{"properties": {"a": only_null}}], "anyOf": [{"properties": {"b": {"$ref": "#/$defs/node"}}}, {}]});
        json!({"properties": {"v": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}})
    };
    let (old, new) = (schema(json!({"enum": [null]})), schema(json!({"allOf": [{"anyOf": [{"const": null}]}]})));
    assert_eq!(summary(&changes(&old, &new, Input)), [""; 0]);
}
