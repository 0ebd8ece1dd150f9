//! Whether a change breaks one given value.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use super::{Change, ChangeKind, Constraint};
use crate::Schema;
use crate::path::{Path, Step};

/// How a value fares under two schemas.
pub struct Impact<'a> {
    value: &'a Value,
    /// Where the new schema rejects it and the old one does not, and under which keyword.
    faults: Vec<(Path, String)>,
}

impl<'a> Impact<'a> {
    pub fn new(old: &Schema, new: &Schema, value: &'a Value) -> Self {
        let mut faults = faults(new, value);
        if !faults.is_empty() {
            let known = self::faults(old, value);
            faults.retain(|fault| !known.contains(fault));
        }
        Self { value, faults }
    }

    /// Whether this change to an input, as opposed to another, breaks the value.
    pub fn is_from(&self, change: &Change) -> bool {
        let keywords = match change.kind {
            ChangeKind::Removed { .. } => return is_present(&change.path.0, self.value),
            ChangeKind::Added { .. } => keywords(Constraint::Required),
            ChangeKind::Narrowed(constraint) => keywords(constraint),
            _ => return false,
        };
        self.faults.iter().any(|(place, keyword)| {
            let is_within = place.0.len() >= change.path.0.len() && change.path.0.iter().zip(&place.0).all(fits);
            is_within
                && (keywords.is_empty() || (place.0.len() == change.path.0.len() && keywords.contains(&&**keyword)))
        })
    }
}

/// Empty for a change that can show under any keyword, at its place or further in.
fn keywords(constraint: Constraint) -> &'static [&'static str] {
    use Constraint::*;
    match constraint {
        Type => &["type", "falseSchema"],
        Enum => &["enum", "const"],
        Required => &["required"],
        Minimum => &["minimum", "exclusiveMinimum"],
        Maximum => &["maximum", "exclusiveMaximum"],
        MultipleOf => &["multipleOf"],
        MinLength => &["minLength"],
        MaxLength => &["maxLength"],
        Pattern => &["pattern"],
        MinItems => &["minItems"],
        UniqueItems => &["uniqueItems"],
        MinProperties => &["minProperties"],
        MaxProperties => &["maxProperties"],
        MaxItems => &["maxItems", "additionalItems", "unevaluatedItems"],
        _ => &[],
    }
}

fn faults(schema: &Schema, value: &Value) -> Vec<(Path, String)> {
    fn collect(error: &ValidationError<'_>, value: &Value, found: &mut Vec<(Path, String)>) {
        let place = Path::from_pointer(error.instance_path().as_str(), value);
        match error.kind() {
            Kind::Required { property: Value::String(name) } => {
                return found.push((place.child(Step::Key(name.clone())), "required".to_owned()));
            }
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                // A branch of another type or tag is not the one that the value was meant for.
                let is_foreign = |inner: &ValidationError<'_>| match inner.kind() {
                    Kind::Type { .. } => inner.instance_path() == error.instance_path(),
                    kind => matches!(kind, Kind::Constant { .. }),
                };
                let has_own = context.iter().any(|branch| !branch.iter().any(is_foreign));
                let own = context.iter().filter(|branch| !has_own || !branch.iter().any(is_foreign));
                own.flatten().for_each(|inner| collect(inner, value, found));
            }
            _ => {}
        }
        found.push((place, error.kind().keyword().to_owned()));
    }
    let mut found = Vec::new();
    if !schema.accepts(value) {
        schema.validator.iter_errors(value).for_each(|error| collect(&error, value, &mut found));
    }
    found
}

fn fits((pattern, step): (&Step, &Step)) -> bool {
    pattern == step || matches!((pattern, step), (Step::AnyKey, Step::Key(_)) | (Step::AnyIndex, Step::Index(_)))
}

fn is_present(steps: &[Step], value: &Value) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    match step {
        Step::Key(key) => value.get(key).is_some_and(|inner| is_present(rest, inner)),
        Step::Index(index) => value.get(index).is_some_and(|inner| is_present(rest, inner)),
        Step::AnyKey => value.as_object().is_some_and(|members| members.values().any(|inner| is_present(rest, inner))),
        Step::AnyIndex => value.as_array().is_some_and(|items| items.iter().any(|inner| is_present(rest, inner))),
    }
}
