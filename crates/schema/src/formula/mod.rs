//! A schema as a logical formula, with no dialect and no `$ref` left in it.
//!
//! Nodes live in one arena and point to each other by [`Id`], so recursion is just a cycle.

mod classes;
mod kinds;
mod loosen;
mod lower;
mod node;
mod unevaluated;
mod unions;
mod variant;

use std::sync::Arc;

pub(crate) use kinds::Kinds;
pub(crate) use loosen::Loosening;
pub(crate) use lower::lower;
pub(crate) use node::{Bound, Keys, Measure, Name, Node, Notes, Values};
pub(crate) use variant::Variant;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(usize);

/// Nodes of one class have the same structure, and so the same meaning.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Class(usize);

#[derive(Debug, Clone)]
struct Slot {
    node: Arc<Node>,
    class: Class,
    /// The class of a node that implies this one: itself, or what it was loosened from.
    implied_by: Class,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Formula {
    slots: Vec<Slot>,
}

impl Formula {
    pub(crate) fn add(&mut self, node: Node) -> Id {
        let index = self.slots.len();
        self.slots.push(Slot { node: Arc::new(node), class: Class(index), implied_by: Class(index) });
        Id(index)
    }

    pub(crate) fn all(&mut self, parts: impl Into<Vec<Id>>) -> Id {
        self.add(Node::All(parts.into()))
    }

    pub(crate) fn any(&mut self, parts: impl Into<Vec<Id>>) -> Id {
        self.add(Node::Any(parts.into()))
    }

    pub(crate) fn not(&mut self, id: Id) -> Id {
        self.add(Node::Not(id))
    }

    pub(crate) fn of_kinds(&mut self, kinds: Kinds) -> Id {
        self.add(Node::Type(kinds))
    }

    /// A handle that does not borrow the formula, for callers that go on to add nodes.
    pub(crate) fn shared(&self, id: Id) -> Arc<Node> {
        Arc::clone(&self.slots[id.0].node)
    }

    pub(crate) fn class(&self, id: Id) -> Class {
        self.slots[id.0].class
    }

    pub(crate) fn implied_by(&self, id: Id) -> Class {
        self.slots[id.0].implied_by
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        (0..self.slots.len()).map(Id)
    }

    /// Copies `other` into this arena and returns where its node `root` now is.
    pub(crate) fn absorb(&mut self, other: &Self, root: Id) -> Id {
        let offset = self.slots.len();
        for slot in &other.slots {
            self.add(slot.node.map_children(|child| Id(child.0 + offset)));
        }
        Id(root.0 + offset)
    }

    /// The conditions that all hold when `roots` do, with the nesting of `allOf` and `$ref` gone.
    pub(crate) fn conjuncts(&self, roots: &[Id]) -> Vec<Id> {
        self.reach(roots, |node| matches!(node, Node::Schema(..) | Node::All(_)))
    }

    /// Every node that may apply to the same value as `roots` and is not negated.
    pub(crate) fn possible_parts(&self, roots: &[Id]) -> Vec<Id> {
        self.reach(roots, |node| node.is_connective() && !matches!(node, Node::Not(_)))
    }

    /// `roots` and what lies under the nodes that `enter` accepts, outermost first.
    fn reach(&self, roots: &[Id], enter: impl Fn(&Node) -> bool) -> Vec<Id> {
        let mut seen = std::collections::HashSet::new();
        let mut found = Vec::new();
        let mut waiting: Vec<Id> = roots.iter().rev().copied().collect();
        while let Some(id) = waiting.pop() {
            if seen.insert(id) {
                found.push(id);
                if enter(&self[id]) {
                    waiting.extend(self[id].children().iter().rev());
                }
            }
        }
        found
    }

    /// Whether a schema says nothing at all, as `true` and `{}` do.
    pub(crate) fn is_trivial(&self, id: Id) -> bool {
        self.conjuncts(&[id]).iter().all(|&part| matches!(self[part], Node::Schema(..) | Node::All(_)))
    }

    /// Whether a schema plainly accepts nothing, as `false` and `{"not": {}}` do.
    pub(crate) fn is_false(&self, id: Id) -> bool {
        self.conjuncts(&[id]).iter().any(|&part| matches!(self[part], Node::Type(Kinds::NONE)))
    }

    /// Whether `node` makes an object a map, in which any key counts as declared.
    pub(crate) fn makes_a_map(&self, node: &Node) -> bool {
        matches!(node, Node::Members(keys, schema)
            if keys.matching.is_some() || !(self.is_trivial(*schema) || self.is_false(*schema)))
    }

    fn replace(&mut self, id: Id, node: Node) {
        self.slots[id.0].node = Arc::new(node);
    }
}

impl std::ops::Index<Id> for Formula {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.slots[id.0].node
    }
}
