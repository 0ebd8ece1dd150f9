//! One thing that a comparison found. The field names are those of the JSON reports.

use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
pub(crate) enum Class {
    Breaking,
    NonBreaking,
    Additive,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Origin {
    Contract,
    Replay,
    Lint,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SubjectKind {
    Tool,
    Prompt,
    Resource,
    ResourceTemplate,
    Server,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Side {
    Input,
    Output,
    Listing,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Proof {
    Witness,
    Declared,
    Undecided,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Subject {
    #[serde(rename = "tool_name")]
    pub(crate) name: String,
    pub(crate) kind: SubjectKind,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Finding {
    #[serde(flatten)]
    pub(crate) subject: Subject,
    pub(crate) change_type: &'static str,
    pub(crate) details: String,
    pub(crate) class: Class,
    pub(crate) id: String,
    pub(crate) rule: &'static str,
    #[serde(rename = "type")]
    pub(crate) origin: Origin,
    pub(crate) side: Side,
    pub(crate) path: String,
    #[serde(rename = "warning")]
    pub(crate) is_warning: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) proof: Option<Proof>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) witness: Option<Value>,
    /// Prose before and after, which is shown as a word diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) diff: Vec<ValueChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) confirmation: Option<Confirmation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) accepted: Option<Acceptance>,
    /// The id of the recorded call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exchange: Option<String>,
    /// Its name under `[servers]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) server: Option<String>,
    /// Callers can now do something that they could not, which calls for a minor version.
    #[serde(skip)]
    pub(crate) extends: bool,
}

/// A side that has nothing at the path is left out, since null is a value.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct ValueChange {
    pub(crate) path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) old: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) new: Option<Value>,
}

/// What the live server did with a witness.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "lowercase", tag = "outcome", content = "message")]
pub(crate) enum Confirmation {
    Refused(String),
    Accepted,
    Skipped(String),
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Acceptance {
    pub(crate) reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) until: Option<String>,
}

impl Finding {
    pub(crate) fn breaks(&self) -> bool {
        self.class == Class::Breaking && self.accepted.is_none()
    }

    /// What the finding is about: `search`, `prompt greet`, `billing/search`.
    pub(crate) fn label(&self) -> String {
        let server = self.server.as_ref().map_or(String::new(), |server| format!("{server}/"));
        match self.subject.kind {
            SubjectKind::Tool | SubjectKind::Server => format!("{server}{}", self.subject.name),
            kind => format!("{server}{} {}", kind.noun().to_lowercase(), self.subject.name),
        }
    }
}

impl SubjectKind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Tool => "Tool",
            Self::Prompt => "Prompt",
            Self::Resource => "Resource",
            Self::ResourceTemplate => "Resource template",
            Self::Server => "Server",
        }
    }
}

impl From<trapline_schema::Difference<'_>> for ValueChange {
    fn from(difference: trapline_schema::Difference<'_>) -> Self {
        Self {
            path: difference.path.to_string(),
            old: difference.old.cloned(),
            new: difference.new.cloned(),
        }
    }
}

impl Confirmation {
    pub(super) fn in_words(&self) -> String {
        match self {
            Self::Refused(message) => format!("the server refused it: {message}"),
            Self::Accepted => "the server still accepts it, though its schema does not".to_owned(),
            Self::Skipped(reason) => format!("not sent: {reason}"),
        }
    }
}

impl Acceptance {
    pub(super) fn in_words(&self) -> String {
        self.until
            .as_ref()
            .map_or(self.reason.clone(), |until| format!("{} (until {until})", self.reason))
    }
}
