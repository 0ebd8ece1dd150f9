//! Shortening a page of tools before it is parsed.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(borrow)]
    result: Page<'a>,
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    tools: Vec<&'a RawValue>,
}

/// `message` with a string in place of each tool that has an abbreviation. `None` if it is no such page.
pub(super) fn abbreviated(message: &str, abbreviate: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let (mut shorter, mut copied) = (String::new(), 0);
    for tool in serde_json::from_str::<Reply<'_>>(message).ok()?.result.tools.iter().map(|tool| tool.get()) {
        if let Some(abbreviation) = abbreviate(tool) {
            let start = tool.as_ptr().addr() - message.as_ptr().addr();
            shorter.extend([&message[copied..start], &Value::from(abbreviation).to_string()]);
            copied = start + tool.len();
        }
    }
    (copied > 0).then(|| shorter + &message[copied..])
}
