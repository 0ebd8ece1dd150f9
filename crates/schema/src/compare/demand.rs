//! A keyword's demand, by kind and in words.

use serde_json::Value;

use super::Constraint;
use crate::formula::{Measure, Node};
use crate::number::to_json;

/// `None` for the keywords that are judged further in, or with their whole position.
pub(super) fn constraint(node: &Node) -> Option<Constraint> {
    Some(match node {
        Node::Keyword(constraint, ..) => *constraint,
        Node::Enum(_) => Constraint::Enum,
        Node::Bound(bound) if bound.upper => Constraint::Maximum,
        Node::Bound(_) => Constraint::Minimum,
        Node::MultipleOf(_) => Constraint::MultipleOf,
        Node::Pattern(_) => Constraint::Pattern,
        Node::AtLeast(Measure::Characters, _) => Constraint::MinLength,
        Node::AtMost(Measure::Characters, _) => Constraint::MaxLength,
        Node::AtLeast(Measure::Items, _) => Constraint::MinItems,
        Node::AtMost(Measure::Items, _) => Constraint::MaxItems,
        Node::AtLeast(Measure::Properties, _) => Constraint::MinProperties,
        Node::AtMost(Measure::Properties, _) => Constraint::MaxProperties,
        Node::Unique => Constraint::UniqueItems,
        Node::Required(_) => Constraint::Required,
        Node::Members(..) => Constraint::Keys,
        _ => return None,
    })
}

/// Completes the sentence "it needs …".
pub(crate) fn in_words(node: &Node) -> String {
    match node {
        Node::Bound(bound) => {
            let relations = [["of at least", "above"], ["of at most", "below"]];
            format!(
                "a number {} {}",
                relations[usize::from(bound.upper)][usize::from(bound.exclusive)],
                to_json(&bound.limit)
            )
        }
        Node::MultipleOf(step) => format!("a multiple of {}", to_json(step)),
        Node::Pattern(pattern) => format!("a match for /{pattern}/"),
        Node::AtLeast(measure, count) => format!("at least {}", counted(*measure, *count)),
        Node::AtMost(measure, count) => format!("at most {}", counted(*measure, *count)),
        Node::Unique => "distinct items".to_owned(),
        Node::Keyword(Constraint::Exclusive, ..) => "a value that matches only one branch".to_owned(),
        Node::Keyword(Constraint::Dependency, notes, _) => {
            let rules = notes.keywords.iter().map(|(name, then)| format!("{then} whenever '{name}' is given"));
            rules.collect()
        }
        Node::Keyword(_, notes, _) if !notes.keywords.is_empty() => Value::Object(notes.keywords.clone()).to_string(),
        Node::Members(keys, _) => match (&keys.matching, keys.except_patterns.iter().next()) {
            (Some(pattern), _) => format!("other values under keys that match /{pattern}/"),
            (None, Some(_)) => {
                let patterns: Vec<_> = keys.except_patterns.iter().map(|pattern| format!("/{pattern}/")).collect();
                format!("keys that match {}", patterns.join(" or "))
            }
            (None, None) => "declared keys only".to_owned(),
        },
        _ => "that a matching branch describes each part".to_owned(),
    }
}

fn counted(measure: Measure, count: u64) -> String {
    let nouns = match measure {
        Measure::Characters => ["character", "characters"],
        Measure::Items => ["item", "items"],
        Measure::Properties => ["property", "properties"],
    };
    format!("{count} {}", nouns[usize::from(count != 1)])
}
