use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Scripted answers to a server's questions. A capability is declared only if it has one.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Answers {
    /// The `roots` of a `roots/list` result.
    pub roots: Option<Vec<Value>>,
    /// The answer to `sampling/createMessage`, as `{"text": …, "model": …}`.
    pub sampling: Option<Map<String, Value>>,
    /// The result of `elicitation/create`, as `{"action": …, "content": …}`.
    pub elicitation: Option<Map<String, Value>>,
}

impl Answers {
    pub(crate) fn capabilities(&self) -> Value {
        let scripted = [
            ("roots", self.roots.is_some()),
            ("sampling", self.sampling.is_some()),
            ("elicitation", self.elicitation.is_some()),
        ];
        scripted.into_iter().filter(|(_, has)| *has).map(|(name, _)| (name, json!({}))).collect()
    }

    pub(crate) fn answer(&self, method: &str, params: &Value) -> Option<Value> {
        match method {
            "ping" => Some(json!({})),
            "roots/list" => self.roots.as_ref().map(|roots| json!({ "roots": roots })),
            "sampling/createMessage" => self.sampling.as_ref().map(|script| {
                json!({
                    "role": "assistant",
                    "model": script.get("model").unwrap_or(&json!("trapline")),
                    "content": { "type": "text", "text": script.get("text").unwrap_or(&json!("")) },
                    "stopReason": "endTurn",
                })
            }),
            "elicitation/create" => self.elicitation.clone().map(|mut script| {
                if *script.entry("action").or_insert(json!("accept")) == "accept" {
                    fill_defaults(&mut script, &params["requestedSchema"]);
                }
                Value::Object(script)
            }),
            _ => None,
        }
    }

    /// Adds an answer that gives nothing away, for a server that insists on `capability`.
    /// Returns whether that changed anything; a completion cannot be made up.
    pub(crate) fn concede(&mut self, capability: &str) -> bool {
        match capability {
            "roots" if self.roots.is_none() => self.roots = Some(Vec::new()),
            "elicitation" if self.elicitation.is_none() => {
                self.elicitation = Some(Map::from_iter([("action".to_owned(), json!("decline"))]));
            }
            _ => return false,
        }
        true
    }
}

/// A form that a person accepts has its defaults in the fields that they left alone.
fn fill_defaults(answer: &mut Map<String, Value>, schema: &Value) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(default) = field.get("default")
            && let Value::Object(content) = answer.entry("content").or_insert(json!({}))
        {
            content.entry(name).or_insert(default.clone());
        }
    }
}
