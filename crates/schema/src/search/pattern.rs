//! ECMA-262 patterns: matched by the validator's engine, and taken apart for automata.

use std::collections::HashMap;

use jsonschema::{Draft, Validator};
use serde_json::json;

use super::Search;
use crate::formula::Name;
use crate::schema::validator;

/// What a match costs in steps: little, unless the engine may have to backtrack.
const MATCH_COST: usize = 4;
const BACKTRACKING_COST: usize = 2_000;

#[derive(Default)]
pub(super) struct Patterns(HashMap<Name, (Option<Validator>, usize)>);

impl Search {
    pub(super) fn matches(&mut self, pattern: &Name, text: &str) -> bool {
        let (engine, cost) = self.patterns.0.entry(pattern.clone()).or_insert_with(|| {
            let is_regular = matches!(&factors(pattern)[..], [only] if only.is_exact);
            (
                validator(&json!({ "pattern": **pattern }), Draft::Draft202012).ok(),
                if is_regular { MATCH_COST } else { BACKTRACKING_COST },
            )
        });
        let (is_match, cost) = (engine.as_ref().is_some_and(|engine| engine.is_valid(&text.into())), *cost);
        self.spend(cost + text.len() / 16);
        is_match
    }
}

/// A pattern matches when each of its factors is met.
#[derive(Debug, PartialEq)]
pub(super) struct Factor {
    /// Has no lookaround and no backreference.
    pub(super) regex: String,
    pub(super) must_match: bool,
    /// If not, `regex` matches more than what it stands for.
    pub(super) is_exact: bool,
}

/// Lookaheads right after `^`, the usual place for them, become factors of their own.
pub(super) fn factors(pattern: &str) -> Vec<Factor> {
    let mut found = Vec::new();
    let Some(mut rest) = pattern.strip_prefix('^').filter(|_| !has_top_level_choice(pattern)) else {
        return vec![factor(pattern, true)];
    };
    while (rest.starts_with("(?=") || rest.starts_with("(?!"))
        && let Some(end) = group_end(rest)
        && !rest[end..].starts_with(['*', '+', '?', '{'])
    {
        found.push(factor(&format!("^(?:{}", &rest[3..end]), rest.starts_with("(?=")));
        rest = &rest[end..];
    }
    found.push(factor(&format!("^{rest}"), true));
    found
}

/// Drops other lookarounds and lets a backreference match anything.
fn factor(pattern: &str, must_match: bool) -> Factor {
    let mut regex = String::new();
    let mut copied = 0;
    for (at, _) in tokens(pattern) {
        let rest = &pattern[at..];
        let replacement = if at < copied {
            None
        } else if ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|opening| rest.starts_with(opening)) {
            group_end(rest).map(|end| (end, "(?:)"))
        } else if rest.starts_with(r"\k<") {
            rest.find('>').map(|end| (end + 1, r"(?:[\s\S]*)"))
        } else {
            let digits =
                rest.strip_prefix('\\').map_or(0, |number| number.bytes().take_while(u8::is_ascii_digit).count());
            (digits > 0 && !rest.starts_with(r"\0")).then_some((digits + 1, r"(?:[\s\S]*)"))
        };
        if let Some((length, replacement)) = replacement {
            regex.extend([&pattern[copied..at], replacement]);
            copied = at + length;
        }
    }
    Factor { is_exact: copied == 0, regex: regex + &pattern[copied..], must_match }
}

/// The offset of each token outside a character class, with the nesting of groups after it.
fn tokens(pattern: &str) -> impl Iterator<Item = (usize, usize)> {
    let (mut depth, mut in_class, mut escaped) = (0_usize, false, false);
    pattern.char_indices().filter_map(move |(at, character)| {
        let is_token = !in_class && !escaped;
        match character {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '[' | ']' => in_class = character == '[',
            '(' if !in_class => depth += 1,
            ')' if !in_class => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_token.then_some((at, depth))
    })
}

/// The length of the group that `pattern` starts with.
fn group_end(pattern: &str) -> Option<usize> {
    tokens(pattern).find(|&(_, depth)| depth == 0).map(|(at, _)| at + 1)
}

fn has_top_level_choice(pattern: &str) -> bool {
    tokens(pattern).any(|(at, depth)| depth == 0 && pattern[at..].starts_with('|'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leading_lookaheads_are_exact_and_the_rest_is_approximated() {
        let show = |pattern| -> Vec<String> {
            let marks = |factor: &Factor| {
                (if factor.must_match { "" } else { "not " }, if factor.is_exact { "" } else { " or less" })
            };
            factors(pattern)
                .iter()
                .map(|factor| format!("{}{}{}", marks(factor).0, factor.regex, marks(factor).1))
                .collect()
        };
        assert_eq!(show(r"^(?!\.)(?=.*[)])a+$"), [r"not ^(?:\.)", "^(?:.*[)])", "^a+$"]);
        assert_eq!(show(r"^(?!a)b|c"), ["^(?:)b|c or less"]);
        assert_eq!(show(r"(a)\1[\1](?<!b)"), [r"(a)(?:[\s\S]*)[\1](?:) or less"]);
        assert_eq!(show(r"\(?=a\\1"), [r"\(?=a\\1"]);
    }
}
