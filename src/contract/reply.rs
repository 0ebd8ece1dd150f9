//! A tool's reply, as it is stored and as it is compared.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use trapline_schema::equal;

use crate::project::Reply;

/// Entries of `_meta` that belong to the protocol rather than to the application.
const PROTOCOL_META: [&str; 7] = [
    "serverInfo",
    "subscriptionId",
    "related-task",
    "progressToken",
    "traceparent",
    "tracestate",
    "baggage",
];

/// A reply without what depends on the transport or the revision. A JSON-RPC error is kept under `error`.
pub(crate) fn expectation(reply: Reply<Value>) -> Value {
    let mut result = match reply {
        Ok(Value::Object(result)) => result,
        Ok(_) => Map::new(),
        Err(refusal) => {
            let mut error = json!({ "code": refusal.code, "message": refusal.message });
            refusal.data.into_iter().for_each(|data| error["data"] = data);
            return json!({ "isError": true, "content": [], "error": error });
        }
    };
    result.retain(|key, value| match key.as_str() {
        "resultType" => value != "complete",
        "_meta" => value.as_object_mut().is_some_and(|meta| {
            meta.retain(|key, _| {
                !PROTOCOL_META.contains(&key.trim_start_matches("io.modelcontextprotocol/"))
            });
            !meta.is_empty()
        }),
        _ => true,
    });
    let is_error = result.shift_remove("isError").is_some_and(|flag| {
        !matches!(flag, Value::Null | Value::Bool(false)) && flag != "false" && flag != 0
    });
    result.entry("content").or_insert(json!([]));
    result.shift_insert(0, "isError".into(), is_error.into());
    result.into()
}

pub(crate) fn is_error(expectation: &Value) -> bool {
    expectation["isError"] == true
}

/// What an error says, for people.
pub(super) fn error_message(expectation: &Value) -> String {
    let texts: Vec<_> = blocks(expectation).filter_map(|block| block["text"].as_str()).collect();
    expectation["error"]["message"].as_str().map_or(texts.join(" "), str::to_owned)
}

fn blocks(reply: &Value) -> impl Iterator<Item = &Value> {
    reply["content"].as_array().into_iter().flatten()
}

/// The two replies with JSON in text blocks parsed. Text that only repeats `structuredContent` in
/// both is left out, so that a change is reported once.
pub(super) fn views(replies: [&Value; 2]) -> [Value; 2] {
    let mut views = replies.map(|reply| {
        let mut view = reply.clone();
        for block in view.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten() {
            let pointer = if block["type"] == "resource" { "/resource/text" } else { "/text" };
            if let Some(text) = block.pointer_mut(pointer)
                && let Some(json) =
                    text.as_str().filter(|text| text.trim_start().starts_with(['{', '[']))
                && let Ok(parsed) = serde_json::from_str(json)
            {
                *text = parsed;
            }
        }
        view
    });
    let repeats = |view: &Value| {
        view.get("structuredContent")
            .is_some_and(|structured| equal(structured, &view["content"][0]["text"]))
    };
    if views.iter().all(repeats) {
        views
            .iter_mut()
            .for_each(|view| view["content"][0]["text"] = json!("(as structuredContent)"));
    }
    views
}

/// The kinds of block in a view, such as `text`, `JSON text` and `image/png`.
pub(super) fn content_types(view: &Value) -> BTreeSet<String> {
    let kinds =
        blocks(view).map(|block| match (block["type"].as_str(), block["mimeType"].as_str()) {
            (Some("text"), _) if block["text"].is_object() || block["text"].is_array() => {
                "JSON text"
            }
            (Some("image" | "audio"), Some(media)) => media,
            (kind, _) => kind.unwrap_or("untyped"),
        });
    kinds.map(str::to_owned).collect()
}
