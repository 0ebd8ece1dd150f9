//! Groups nodes of the same structure, cycles included, by partition refinement. A part that two
//! schemas share then costs the search one step.

use std::collections::HashMap;
use std::hash::Hash;

use super::{Class, Formula, Id, Node};

/// Node visits, over all rounds. Past it every node keeps a class of its own, which is only slower.
const MAX_WORK: usize = 4_000_000;

impl Formula {
    pub(crate) fn classify(&mut self) {
        // A schema that is only a `$ref` is its target.
        let target = |mut id: Id| loop {
            match &self[id] {
                Node::Schema(_, parts) if parts.len() == 1 && matches!(self[parts[0]], Node::Schema(..)) => {
                    id = parts[0]
                }
                _ => break id,
            }
        };
        let nodes: Vec<&Node> = self.ids().map(|id| &self[target(id)]).collect();
        let (mut classes, mut count) = number(nodes.iter().map(|node| match node {
            Node::Schema(..) | Node::All(_) => Node::All(Vec::new()),
            Node::Union { .. } | Node::Any(_) => Node::Any(Vec::new()),
            other => other.map_children(|_| Id(0)),
        }));

        for _ in 0..MAX_WORK / nodes.len().max(1) {
            let (refined, refined_count) = number(nodes.iter().zip(&classes).map(|(node, &class)| {
                let mut children: Vec<Class> = node.children().iter().map(|child| classes[child.0]).collect();
                children.sort_unstable();
                (class, children)
            }));
            if refined_count == count {
                for (slot, class) in self.slots.iter_mut().zip(refined) {
                    (slot.class, slot.implied_by) = (class, class);
                }
                return;
            }
            (classes, count) = (refined, refined_count);
        }
    }
}

/// Names each group by the index of its first member, which no later node can have.
fn number<K: Hash + Eq>(keys: impl Iterator<Item = K>) -> (Vec<Class>, usize) {
    let mut first = HashMap::new();
    let classes = keys.enumerate().map(|(index, key)| *first.entry(key).or_insert(Class(index))).collect();
    (classes, first.len())
}
