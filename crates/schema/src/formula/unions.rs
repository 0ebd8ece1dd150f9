//! What can be said of a union only once all its branches are known.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Formula, Id, Kinds, Name, Node, Values, Variant};
use crate::Constraint;

/// Past this many branches, trying each pair of them costs more than it finds.
const MAX_MIXED_BRANCHES: usize = 8;

impl Formula {
    /// Fills in `exclusion`, the "no two branches" half of a `oneOf`, and says whether names mix.
    pub(super) fn settle_union(&mut self, union: Id, exclusion: Option<Id>) {
        let branches = self[union].children().to_vec();
        let variants: Vec<_> = branches.iter().map(|&branch| Variant::plain(self, &[branch])).collect();
        if Kinds::ANY.each().all(|kind| self.are_disjoint(&variants, kind)) {
            return;
        }
        if let Some(exclusion) = exclusion {
            let two = self.any_two(&branches);
            let no_two = self.not(two);
            self.replace(exclusion, Node::Keyword(Constraint::Exclusive, Arc::default(), no_two));
        } else {
            let objects: Vec<_> = variants.iter().filter(|variant| variant.kinds.meets(Kinds::OBJECT)).collect();
            let mixes = objects.len() <= MAX_MIXED_BRANCHES && objects.iter().any(|variant| variant.name.is_none());
            self.replace(union, Node::Union { branches, mixes });
        }
    }

    /// A quick test that may say no in error: most unions differ by type, value or tag.
    fn are_disjoint(&self, variants: &[Variant], kind: Kinds) -> bool {
        let rivals: Vec<_> = variants.iter().filter(|variant| variant.kinds.meets(kind)).collect();
        let [first, _, ..] = rivals[..] else { return true };
        let by_tag = |tag: &Name| {
            are_distinct(rivals.iter().map(|variant| variant.tags.get(tag).filter(|_| variant.requires(self, tag))))
        };
        are_distinct(rivals.iter().map(|variant| variant.values.as_ref()))
            || (kind == Kinds::OBJECT && first.tags.keys().any(by_tag))
    }

    /// Halving keeps the size at n log n, where listing the pairs would be quadratic.
    fn any_two(&mut self, branches: &[Id]) -> Id {
        if branches.len() < 2 {
            return self.any([]);
        }
        let (left, right) = branches.split_at(branches.len() / 2);
        let one_of_each = [self.any(left), self.any(right)];
        let ways = [self.all(one_of_each), self.any_two(left), self.any_two(right)];
        self.any(ways)
    }
}

fn are_distinct<'a>(mut sets: impl Iterator<Item = Option<&'a Arc<Values>>>) -> bool {
    let mut seen = HashSet::new();
    sets.all(|set| set.is_some_and(|set| set.spellings.iter().all(|value| seen.insert(value))))
}
