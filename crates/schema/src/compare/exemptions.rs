//! Differences between schemas that break no caller, and that the search is told to look past.

use std::collections::{BTreeSet, HashMap};

use num_traits::Signed;

use super::pairing::discriminator;
use super::walk::Walk;
use crate::formula::{Bound, Formula, Id, Kinds, Loosening, Name, Node, Variant};
use crate::number::whole;

/// The bound of JavaScript's safe integers, which zod 4 writes on every integer.
pub(super) fn safe_integer_bound(node: &Node) -> Option<&Bound> {
    const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;
    let Node::Bound(bound) = node else { return None };
    let is_safe_limit = bound.limit.abs() == whole(MAX_SAFE_INTEGER) && bound.limit.is_positive() == bound.upper;
    (is_safe_limit && !bound.exclusive).then_some(bound)
}

pub(super) fn safe_integers(formula: &mut Formula, walk: &Walk) -> Loosening {
    let mut loosening = Loosening::default();
    for id in formula.ids() {
        let Node::Schema(_, parts) = &*formula.shared(id) else { continue };
        let is_integer = |&part: &Id| matches!(formula[part], Node::Type(kinds) if !kinds.meets(Kinds::FRACTION));
        if parts.iter().any(is_integer) {
            for &part in parts.iter().filter(|part| !walk.tightened.contains(part)) {
                if safe_integer_bound(&formula[part]).is_some() {
                    loosening.waive(formula, part);
                }
            }
        }
    }
    loosening
}

/// Readers ignore fields that they do not know, so `additionalProperties: false` rejects none. The
/// exception is a field that a rival branch declares, in a union with nothing else to go by.
pub(super) fn unknown_fields(formula: &mut Formula) -> Loosening {
    let mut closures: HashMap<Id, BTreeSet<Name>> = HashMap::new();
    for id in formula.ids() {
        if matches!(&formula[id], Node::Members(keys, schema)
            if keys.only.is_none() && keys.matching.is_none() && keys.except_patterns.is_empty() && formula.is_false(*schema))
        {
            closures.insert(id, BTreeSet::new());
        }
    }
    for union in formula.ids().filter(|&id| matches!(formula[id], Node::Union { .. })) {
        let mut branches = Variant::expand(formula, &[union], &[]);
        branches.retain(|branch| branch.kinds.meets(Kinds::OBJECT));
        if branches.iter().any(|branch| branch.name.is_none()) && discriminator(&branches).is_none() {
            let names: BTreeSet<_> = branches.iter().flat_map(|branch| &branch.names).collect();
            for branch in &branches {
                for part in &branch.parts {
                    if let Some(rivals) = closures.get_mut(part) {
                        rivals.extend(names.iter().filter(|name| !branch.declares(name)).map(|&name| name.clone()));
                    }
                }
            }
        }
    }

    let mut loosening = Loosening::default();
    let nothing = formula.of_kinds(Kinds::NONE);
    for closure in formula.ids() {
        let Some(rivals) = closures.remove(&closure) else { continue };
        let forbidden: Vec<_> = rivals.into_iter().map(|name| formula.add(Node::Property(name, nothing))).collect();
        loosening.widen(closure, formula.all(forbidden));
    }
    loosening
}
