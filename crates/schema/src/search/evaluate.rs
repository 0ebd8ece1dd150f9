//! Whether a value meets a condition.

use std::collections::HashSet;

use serde_json::Value;

use super::{Literal, Search, with_stack};
use crate::formula::{Id, Keys, Kinds, Node};
use crate::number::{exact, is_multiple};
use crate::value::canonical;

impl Search {
    /// Meaningless once the budget is spent, which callers check before they trust a result.
    pub(crate) fn is_met(&mut self, literal: Literal, value: &Value) -> bool {
        self.holds(literal.id(), value) == literal.is_positive()
    }

    fn holds(&mut self, id: Id, value: &Value) -> bool {
        self.spend(1) && with_stack(|| self.evaluate(id, value))
    }

    fn evaluate(&mut self, id: Id, value: &Value) -> bool {
        match (&*self.formula.shared(id), value) {
            (Node::Schema(_, parts) | Node::All(parts), _) => parts.iter().all(|&part| self.holds(part, value)),
            (Node::Union { branches, .. } | Node::Any(branches), _) => {
                branches.iter().any(|&branch| self.holds(branch, value))
            }
            (Node::Keyword(_, _, meaning), _) => self.holds(*meaning, value),
            (Node::Not(inner), _) => !self.holds(*inner, value),
            (Node::Type(kinds), _) => kinds.meets(Kinds::of(value)),
            (Node::Enum(values), _) => values.contains(value),

            (Node::Bound(bound), Value::Number(number)) => bound.admits(&exact(number)),
            (Node::MultipleOf(step), Value::Number(number)) => is_multiple(&exact(number), step),
            (Node::Pattern(pattern), Value::String(text)) => self.matches(pattern, text),
            (node @ Node::AtLeast(_, count), _) if node.subject() == Kinds::of(value) => size(value) >= *count,
            (node @ Node::AtMost(_, count), _) if node.subject() == Kinds::of(value) => size(value) <= *count,

            (Node::Item(index, schema), Value::Array(items)) => {
                items.get(*index).is_none_or(|item| self.holds(*schema, item))
            }
            (Node::Items(from, schema), Value::Array(items)) => {
                items.iter().skip(*from).all(|item| self.holds(*schema, item))
            }
            (Node::Contains(count, schema), Value::Array(items)) => {
                items.iter().filter(|item| self.holds(*schema, item)).count() as u64 >= *count
            }
            (Node::Unique, Value::Array(items)) => {
                items.iter().map(canonical).collect::<HashSet<_>>().len() == items.len()
            }

            (Node::Required(name), Value::Object(members)) => members.contains_key(&**name),
            (Node::Property(name, schema), Value::Object(members)) => {
                members.get(&**name).is_none_or(|member| self.holds(*schema, member))
            }
            (Node::Members(keys, schema), Value::Object(members)) => {
                members.iter().all(|(key, member)| !self.covers(keys, key) || self.holds(*schema, member))
            }
            (Node::PropertyNames(schema), Value::Object(members)) => {
                members.keys().all(|key| self.holds(*schema, &key.as_str().into()))
            }
            _ => true,
        }
    }

    pub(crate) fn covers(&mut self, keys: &Keys, key: &str) -> bool {
        keys.only.as_ref().is_none_or(|only| **only == *key)
            && !keys.except_names.contains(key)
            && keys.matching.as_ref().is_none_or(|pattern| self.matches(pattern, key))
            && !keys.except_patterns.iter().any(|pattern| self.matches(pattern, key))
    }
}

fn size(value: &Value) -> u64 {
    match value {
        Value::String(text) => text.chars().count() as u64,
        Value::Array(items) => items.len() as u64,
        Value::Object(members) => members.len() as u64,
        _ => 0,
    }
}
