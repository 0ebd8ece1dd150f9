//! Blemishes that make a schema invalid although its meaning is plain.

use serde_json::Value;

/// Keywords whose values are data, and those whose keys are names.
const DATA: [&str; 4] = ["const", "default", "enum", "examples"];
const BY_NAME: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];

/// Respells Python's patterns, and drops draft 3's `"required": true`, which validators pass over.
pub(crate) fn repair(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return schema.as_array_mut().into_iter().flatten().for_each(repair);
    };
    keywords.retain(|keyword, value| !(keyword == "required" && (value.is_boolean() || value.is_null())));
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("pattern", Value::String(pattern)) => *pattern = from_python(pattern),
            (keyword, Value::Object(named)) if BY_NAME.contains(&keyword) => named.values_mut().for_each(repair),
            (keyword, inner) if !DATA.contains(&keyword) => repair(inner),
            _ => {}
        }
    }
}

fn from_python(pattern: &str) -> String {
    let between_backslashes =
        pattern.split(r"\\").map(|part| part.replace("(?P<", "(?<").replace(r"\A", "^").replace(r"\Z", "$"));
    between_backslashes.collect::<Vec<_>>().join(r"\\")
}
