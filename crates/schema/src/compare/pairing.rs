//! Which alternative of one schema became which alternative of the other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::formula::{Class, Formula, Kinds, Name, Variant};

/// The alternatives that one may have turned into, the likeliest first.
#[derive(Default)]
pub(super) struct Partners {
    pub(super) indexes: Vec<usize>,
    /// The first has the very same structure.
    pub(super) is_twin: bool,
    /// None is left for this alternative: each is another one's match.
    pub(super) is_extra: bool,
}

pub(super) struct Pairing<'a> {
    from: &'a [Variant],
    to: &'a [Variant],
    twins: HashMap<&'a [Class], Vec<usize>>,
    has_twin: Vec<bool>,
    own_names: HashSet<&'a str>,
    tag: Option<&'a Name>,
}

impl<'a> Pairing<'a> {
    pub(super) fn new(from: &'a [Variant], to: &'a [Variant]) -> Self {
        let mut twins: HashMap<_, Vec<_>> = HashMap::new();
        for (index, variant) in to.iter().enumerate() {
            twins.entry(&variant.fingerprint[..]).or_default().push(index);
        }
        let own: HashSet<_> = from.iter().map(|variant| &variant.fingerprint).collect();
        Self {
            has_twin: to.iter().map(|variant| own.contains(&variant.fingerprint)).collect(),
            own_names: from.iter().filter_map(|variant| variant.name.as_deref()).collect(),
            tag: discriminator(from).or_else(|| discriminator(to)),
            twins,
            from,
            to,
        }
    }

    /// The work that one call of [`partners`](Self::partners) takes.
    pub(super) fn cost(&self, index: usize) -> usize {
        self.twins.get(&self.from[index].fingerprint[..]).map_or(self.to.len(), Vec::len)
    }

    /// The partners of alternative `index` for its values of the given kinds.
    pub(super) fn partners(&self, index: usize, kinds: Kinds) -> Partners {
        let variant = &self.from[index];
        let is_namesake = |&other: &usize| variant.name.is_some() && self.to[other].name == variant.name;
        if let Some(twins) = self.twins.get(&variant.fingerprint[..]) {
            let twin = twins
                .iter()
                .copied()
                .rev()
                .max_by_key(|other| (is_namesake(other), likeness(variant, &self.to[*other])));
            return Partners { indexes: Vec::from_iter(twin), is_twin: true, is_extra: false };
        }

        let mut indexes: Vec<usize> = (0..self.to.len()).filter(|&other| self.to[other].kinds.meets(kinds)).collect();
        if kinds == Kinds::OBJECT {
            let tags = |variant: &'a Variant| self.tag.and_then(|tag| variant.tags.get(tag));
            indexes.retain(|&other| {
                tags(variant).zip(tags(&self.to[other])).is_none_or(|(own, other)| own.overlaps(other))
            });
            if indexes.iter().any(is_namesake) {
                indexes.retain(is_namesake);
            } else if variant.name.is_some() && tags(variant).is_none() {
                indexes
                    .retain(|&other| self.to[other].name.as_deref().is_none_or(|name| !self.own_names.contains(name)));
            }
        }
        indexes.sort_by_cached_key(|&other| (self.has_twin[other], Reverse(likeness(variant, &self.to[other]))));
        Partners { is_extra: indexes.first().is_none_or(|&best| self.has_twin[best]), indexes, is_twin: false }
    }

    /// The tag of alternative `index`, such as `kind = "file"`, if the union has one.
    pub(super) fn tag_of(&self, index: usize) -> Option<String> {
        tagged(&self.from[index], self.tag?)
    }
}

fn tagged(variant: &Variant, tag: &Name) -> Option<String> {
    let values: Vec<_> = variant.tags.get(tag)?.list.iter().map(ToString::to_string).collect();
    Some(format!("{tag} = {}", values.join(" | ")))
}

/// What tells an object from the other objects of its union: a tag, a `$ref`, or the names that it requires.
pub(crate) fn label(formula: &Formula, union: &[Variant], variant: &Variant) -> Option<String> {
    let is_object = |variant: &Variant| variant.kinds.meets(Kinds::OBJECT) && !variant.names.is_empty();
    union.iter().filter(|other| is_object(other)).nth(1).filter(|_| is_object(variant))?;
    let required = || {
        let names: Vec<_> =
            variant.names.iter().filter(|name| variant.requires(formula, name)).map(|name| &**name).collect();
        (!names.is_empty()).then(|| format!("{{ {} }}", names.join(", ")))
    };
    discriminator(union).and_then(|tag| tagged(variant, tag)).or_else(|| variant.name.clone()).or_else(required)
}

/// The property whose listed values tell the most alternatives apart.
pub(super) fn discriminator(variants: &[Variant]) -> Option<&Name> {
    let mut values: BTreeMap<&Name, HashSet<_>> = BTreeMap::new();
    for (name, listed) in variants.iter().flat_map(|variant| &variant.tags) {
        values.entry(name).or_default().insert(listed);
    }
    let candidates = values.into_iter().filter(|(_, sets)| sets.len() > 1);
    let best =
        candidates.max_by_key(|(_, sets)| (sets.len(), Reverse(sets.iter().map(|set| set.list.len()).sum::<usize>())));
    best.map(|(name, _)| name)
}

/// What two alternatives share, and then how little else the second has.
fn likeness(a: &Variant, b: &Variant) -> impl Ord + use<> {
    let names = a.names.iter().filter(|name| b.declares(name)).count();
    let keywords = a.fingerprint.iter().filter(|class| b.fingerprint.binary_search(class).is_ok()).count();
    let notes = ["description", "title"].into_iter().filter(|note| a.note(note) == b.note(note)).count();
    (2 * names + keywords + notes, Reverse(b.parts.len().abs_diff(a.parts.len())))
}
