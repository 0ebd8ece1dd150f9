//! Text that differs from run to run without anything having changed.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use serde_json::Value;

use crate::Difference;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Volatile {
    Timestamp,
    Uuid,
    Jwt,
}

const FORMS: [(Volatile, &str); 4] = [
    (Volatile::Timestamp, r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(:\d\d([.,]\d+)?)?([Zz]| ?[+-]\d\d(:?\d\d)?\b)?"),
    // As in HTTP headers, and as JavaScript prints a date.
    (
        Volatile::Timestamp,
        r"(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (\d\d [A-Z][a-z]{2}|[A-Z][a-z]{2} \d\d) \d{4} \d\d:\d\d:\d\d( GMT([+-]\d{4})?)?",
    ),
    (Volatile::Uuid, r"\b[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\b"),
    (Volatile::Jwt, r"\beyJ[\w-]+\.[\w-]+\.[\w-]*"),
];

static FINDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new_many(&FORMS.map(|(_, form)| format!("(?-u){form}"))).expect("the patterns above are valid")
});

impl Volatile {
    /// What the whole of `text` is, if it is volatile.
    pub fn of(text: &str) -> Option<Self> {
        let found = FINDER.find(text).filter(|found| found.len() == text.len())?;
        Some(FORMS[found.pattern().as_usize()].0)
    }

    fn placeholder(self) -> &'static str {
        match self {
            Self::Timestamp => "<timestamp>",
            Self::Uuid => "<uuid>",
            Self::Jwt => "<jwt>",
        }
    }
}

/// Replaces each timestamp, UUID and JWT with the name of its kind, so that a change of kind shows.
pub fn mask_volatile(text: &str) -> Cow<'_, str> {
    let mut masked = String::new();
    let mut copied = 0;
    for found in FINDER.find_iter(text) {
        masked.push_str(&text[copied..found.start()]);
        masked.push_str(FORMS[found.pattern().as_usize()].0.placeholder());
        copied = found.end();
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(masked + &text[copied..]) }
}

impl Difference<'_> {
    /// Whether the two values differ only in timestamps, UUIDs and JWTs.
    pub fn is_volatile(&self) -> bool {
        let is_named_like_a_time = || {
            let key = self.path.split_key().map_or("", |(_, key)| key);
            key == "ts"
                || key.ends_with("At")
                || ["_at", "_ts", "time", "timestamp", "date", "now"]
                    .iter()
                    .any(|end| key.to_lowercase().ends_with(end))
        };
        // Seconds or milliseconds since 1970, between the years 2001 and 2100.
        let is_epoch =
            |value: &Value| value.as_f64().is_some_and(|n| (1e9..4.1e9).contains(&n) || (1e12..4.1e12).contains(&n));
        match self.old.zip(self.new) {
            Some((Value::String(old), Value::String(new))) => mask_volatile(old) == mask_volatile(new),
            Some((old, new)) => is_epoch(old) && is_epoch(new) && is_named_like_a_time(),
            None => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_forms_are_masked_and_other_text_is_not() {
        for (text, masked) in [
            ("at 2026-01-02T03:04:05.678Z.", "at <timestamp>."),
            ("2026-01-02 03:04:05+05:30", "<timestamp>"),
            ("Fri, 02 Jan 2026 03:04:05 GMT", "<timestamp>"),
            ("/a/123e4567-e89b-42d3-a456-426614174000/b", "/a/<uuid>/b"),
            ("eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln", "<jwt>"),
            ("version 1.2.3 of 2026-01-02", "version 1.2.3 of 2026-01-02"),
        ] {
            assert_eq!(mask_volatile(text), masked);
        }
    }
}
