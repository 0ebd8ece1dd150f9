//! Copies of a formula that accept more. This is how a comparison looks past what does not count
//! (undeclared output fields) and past what it has already reported.

use std::collections::HashMap;

use super::{Formula, Id, Node};

#[derive(Clone, Default)]
pub(crate) struct Loosening {
    /// What a node accepts besides its own values.
    also: HashMap<Id, Vec<Id>>,
    copies: HashMap<Id, Id>,
}

impl Loosening {
    /// Lets `node` accept whatever `extra` does.
    pub(crate) fn widen(&mut self, node: Id, extra: Id) {
        self.also.entry(node).or_default().push(extra);
        self.copies.clear();
    }

    pub(crate) fn waive(&mut self, formula: &mut Formula, node: Id) {
        self.widen(node, formula.all([]));
    }

    /// The loosened copy of `root`. Nothing under a negation is touched, since that would tighten.
    pub(crate) fn apply(&mut self, formula: &mut Formula, root: Id) -> Id {
        let mut unfilled = Vec::new();
        let copy = self.copy_of(formula, root, &mut unfilled);
        while let Some((original, copy)) = unfilled.pop() {
            let mut node = formula.shared(original).as_ref().clone();
            if !matches!(node, Node::Not(_)) {
                node = node.map_children(|child| self.copy_of(formula, child, &mut unfilled));
            }
            if let Some(extras) = self.also.get(&original) {
                node = Node::Any([&[formula.add(node)], &extras[..]].concat());
            }
            formula.replace(copy, node);
        }
        copy
    }

    fn copy_of(&mut self, formula: &mut Formula, original: Id, unfilled: &mut Vec<(Id, Id)>) -> Id {
        if self.also.is_empty() || (formula[original].children().is_empty() && !self.also.contains_key(&original)) {
            return original;
        }
        *self.copies.entry(original).or_insert_with(|| {
            let copy = formula.all([]);
            formula.slots[copy.0].implied_by = formula.implied_by(original);
            unfilled.push((original, copy));
            copy
        })
    }
}
