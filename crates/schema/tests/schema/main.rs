//! The comparison, through the crate's public API.

#![allow(clippy::unwrap_used, clippy::print_stderr)]

mod cases;
mod generate;
mod hostile;
mod properties;

use serde_json::Value;
use trapline_schema::{Change, Proof, Schema, Side, compare};

fn changes(old: &Value, new: &Value, side: Side) -> Vec<Change> {
    compare(&Schema::parse(old).unwrap(), &Schema::parse(new).unwrap(), side)
}

/// One line for each change: kind, path and proof.
fn summary(changes: &[Change]) -> Vec<String> {
    let line = |change: &Change| {
        let proof = match &change.proof {
            Some(Proof::Witness(value)) => format!(" {value}"),
            Some(other) => format!(" {other:?}"),
            None => String::new(),
        };
        format!("{:?} {}{proof}", change.kind, change.path)
    };
    changes.iter().map(line).collect()
}
