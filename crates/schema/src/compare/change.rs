use serde_json::Value;

use crate::Path;

/// Which way values flow, and so which changes break.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// Callers send the values: narrowing breaks them.
    Input,
    /// Callers read the values: widening breaks them.
    Output,
}

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Change {
    pub kind: ChangeKind,
    pub path: Path,
    /// What the old schema said, in words: a type, a demand or an annotation.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The description of a name that was added or removed.
    pub description: Option<String>,
    /// The branches of unions that the change is in, such as `kind = "file"`.
    pub branches: Vec<String>,
    /// Set exactly when the change breaks callers.
    pub proof: Option<Proof>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    Removed {
        required: bool,
    },
    Added {
        required: bool,
    },
    /// The old schema accepts a value that the new one rejects.
    Narrowed(Constraint),
    /// The new schema accepts a value that the old one rejects.
    Widened(Constraint),
    Annotated(Annotation),
    /// An integer only gained the bounds ±(2^53 − 1).
    SafeIntegerBounds,
}

/// The kind of demand that rejects a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constraint {
    Type,
    Enum,
    /// A branch of a union.
    Variant,
    Required,
    Minimum,
    Maximum,
    MultipleOf,
    MinLength,
    MaxLength,
    Pattern,
    MinItems,
    MaxItems,
    UniqueItems,
    Contains,
    MinProperties,
    MaxProperties,
    /// Which keys a map may have.
    Keys,
    Dependency,
    /// `if` or `not`.
    Condition,
    /// That only one branch of a `oneOf` may match.
    Exclusive,
    /// No single keyword is to blame.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Annotation {
    Description,
    Title,
    Default,
    Format,
    Deprecated,
}

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Proof {
    /// A whole value that one schema accepts and the other rejects, confirmed by a validator.
    Witness(Value),
    /// A declared name is gone.
    Declared,
    /// The change could be neither proved safe nor witnessed.
    Undecided,
}

impl Change {
    pub(super) fn new(kind: ChangeKind, path: Path, before: Option<String>, after: Option<String>) -> Self {
        Self { kind, path, before, after, description: None, branches: Vec::new(), proof: None }
    }
}
