//! Random schemas and values over a vocabulary so small that they often meet.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value, json};

/// The two ways in which every key of every generated value counts as declared.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Objects {
    /// Whatever lists properties lists both `a` and `b`, the only keys that values have.
    Listed,
    /// Whatever lists properties is a map too.
    Maps,
}

fn scalars() -> Vec<Value> {
    let all = json!([null, true, false, -1, 0, 1, 2, 3, 6, 0.5, 1.5, "", "a", "b", "ab", "ba", "aaa", "1", "a1"]);
    all.as_array().unwrap().clone()
}

pub(crate) fn value(objects: Objects) -> impl Strategy<Value = Value> {
    let keys = if objects == Objects::Listed { vec!["a", "b"] } else { vec!["a", "b", "x1", "zz"] };
    select(scalars()).prop_recursive(2, 8, 3, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((select(keys.clone()), inner), 0..4).prop_map(|members| members.into_iter().collect()),
        ]
    })
}

fn plain_keyword() -> impl Strategy<Value = Value> {
    let with = |names: Vec<&'static str>, values: Value| {
        (select(names), select(values.as_array().unwrap().clone())).prop_map(|(name, value)| json!({ name: value }))
    };
    let types = json!([
        "string",
        "integer",
        "number",
        "boolean",
        "null",
        "array",
        "object",
        ["string", "null"],
        ["integer", "array"]
    ]);
    let counts = vec!["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
    prop_oneof![
        4 => with(vec!["type"], types),
        2 => with(vec!["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], json!([0, 1, 1.5, 3])),
        1 => with(vec!["multipleOf"], json!([0.5, 1, 2, 3])),
        2 => with(counts, json!([0, 1, 2])),
        2 => with(vec!["pattern"], json!(["^a", "a$", "^a*$", "^[ab]+$", r"\d", "^(?!b).", "^(?=.*1)a"])),
        1 => with(vec!["uniqueItems"], json!([true])),
        2 => with(vec!["required"], json!([["a"], ["b"], ["a", "b"]])),
        1 => with(vec!["dependentRequired"], json!([{"a": ["b"]}, {"b": ["a"]}])),
        1 => with(vec!["const"], json!([1, "a", [], [1], {}, {"a": 1}])),
        2 => vec(select(scalars()), 1..4).prop_map(|values| json!({ "enum": values })),
    ]
}

fn merge(keywords: Vec<Value>) -> Value {
    keywords.into_iter().flat_map(|keywords| keywords.as_object().unwrap().clone()).collect::<Map<_, _>>().into()
}

/// A schema that may refer to `#/$defs/node`, but only from inside a member or an item.
pub(crate) fn schema(objects: Objects) -> BoxedStrategy<Value> {
    let leaf = vec(plain_keyword(), 0..3).prop_map(merge);
    let nested = leaf.prop_recursive(3, 12, 3, move |inner| {
        let member = prop_oneof![7 => inner.clone(), 1 => Just(json!({"$ref": "#/$defs/node"}))].boxed();
        let rest = prop_oneof![3 => member.clone(), 1 => Just(json!(false))].boxed();
        let named = |names: Vec<&'static str>, of: BoxedStrategy<Value>| (select(names), of).prop_map(|(name, value)| json!({ name: value }));
        let others = select(vec!["additionalProperties", "unevaluatedProperties", "description"]);
        let properties = (member.clone(), member.clone(), member.clone(), others, rest.clone()).prop_map(move |(a, b, x, others, rest)| {
            let mut schema = json!({"properties": {"a": a, "b": b}});
            schema[others] = if others == "description" { json!("Open") } else { rest };
            if objects == Objects::Maps {
                schema["patternProperties"] = json!({"^x": x});
            }
            schema
        });
        let keyword = prop_oneof![
            4 => plain_keyword(),
            4 => properties,
            3 => named(vec!["allOf", "anyOf", "anyOf", "oneOf"], vec(inner.clone(), 1..4).prop_map(Value::from).boxed()),
            1 => named(vec!["not", "propertyNames"], inner.clone()),
            2 => named(vec!["items", "items", "unevaluatedItems"], rest),
            1 => named(vec!["prefixItems"], vec(member.clone(), 1..3).prop_map(Value::from).boxed()),
            1 => (member, 0..3, 1..4).prop_map(|(item, least, most)| json!({"contains": item, "minContains": least, "maxContains": most})),
            1 => (inner.clone(), inner.clone(), inner.clone()).prop_map(|(c, t, e)| json!({"if": c, "then": t, "else": e})),
            1 => inner.prop_map(|then| json!({"dependentSchemas": {"a": then}})),
        ];
        vec(keyword, 1..3).prop_map(merge)
    });
    nested.boxed()
}

/// The schema of a tool whose one parameter `v` is `node`.
pub(crate) fn document(node: &Value) -> Value {
    json!({"type": "object", "properties": {"v": {"$ref": "#/$defs/node"}}, "required": ["v"], "$defs": {"node": node}})
}

/// Two schemas that differ in one place.
pub(crate) fn pair(objects: Objects) -> impl Strategy<Value = (Value, Value)> {
    (schema(objects), vec(0..8_usize, 0..4), plain_keyword(), schema(objects), 0..3).prop_map(
        |(old, route, keyword, other, edit)| {
            let mut new = old.clone();
            let place = route.into_iter().fold(&mut new, |schema, turn| {
                let count = subschemas(schema).len();
                if count == 0 { schema } else { subschemas(schema).swap_remove(turn % count) }
            });
            *place = if edit == 0 { other } else { merge(vec![place.clone(), keyword]) };
            if edit == 1 { (new, old) } else { (old, new) }
        },
    )
}

pub(crate) fn subschemas(schema: &mut Value) -> Vec<&mut Value> {
    let inner = schema.as_object_mut().into_iter().flatten().flat_map(|(keyword, value)| -> Vec<&mut Value> {
        match keyword.as_str() {
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => value.as_array_mut().unwrap().iter_mut().collect(),
            "properties" | "patternProperties" | "dependentSchemas" => {
                value.as_object_mut().unwrap().values_mut().collect()
            }
            "not" | "if" | "then" | "else" | "items" | "contains" | "additionalProperties" => {
                vec![value]
            }
            _ => Vec::new(),
        }
    });
    inner.filter(|value| value.is_object()).collect()
}
