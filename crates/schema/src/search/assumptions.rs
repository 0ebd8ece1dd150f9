//! What one branch of the search takes to be true of a value of one type.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::{Literal, Search};
use crate::formula::{Class, Formula, Id, Kinds, Name, Node};

/// Stacks, so that leaving a branch is a truncation.
pub(super) struct Assumptions {
    pub(super) kind: Kinds,
    atoms: Vec<Literal>,
    /// Each with whether the search has split it.
    disjunctions: Vec<(Literal, bool)>,
    added: Vec<Literal>,
    is_added: HashSet<Literal>,
    /// The classes known to hold and to fail.
    facts: Vec<(Class, bool)>,
    is_fact: HashSet<(Class, bool)>,
}

pub(super) struct Mark([usize; 4]);

/// What disjunctions that are still waiting may yet declare.
#[derive(Default)]
pub(super) struct Undeclared {
    pub(super) names: BTreeSet<Name>,
    /// Names whose own members may be declared.
    pub(super) nested: BTreeSet<Name>,
    /// Any key, or the members of items.
    pub(super) anything: bool,
}

impl Assumptions {
    pub(super) fn new(kind: Kinds) -> Self {
        Self {
            kind,
            atoms: Vec::new(),
            disjunctions: Vec::new(),
            added: Vec::new(),
            is_added: HashSet::new(),
            facts: Vec::new(),
            is_fact: HashSet::new(),
        }
    }

    pub(super) fn atoms(&self) -> &[Literal] {
        &self.atoms
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = (usize, Literal)> {
        self.disjunctions
            .iter()
            .enumerate()
            .filter(|(_, (_, split))| !split)
            .map(|(index, &(literal, _))| (index, literal))
    }

    pub(super) fn disjunction(&self, index: usize) -> Literal {
        self.disjunctions[index].0
    }

    pub(super) fn set_split(&mut self, index: usize, split: bool) {
        self.disjunctions[index].1 = split;
    }

    pub(super) fn mark(&self) -> Mark {
        Mark([self.atoms.len(), self.disjunctions.len(), self.added.len(), self.facts.len()])
    }

    pub(super) fn added_since(&self, mark: &Mark) -> usize {
        self.added.len() - mark.0[2]
    }

    pub(super) fn undo(&mut self, &Mark([atoms, disjunctions, added, facts]): &Mark) {
        self.atoms.truncate(atoms);
        self.disjunctions.truncate(disjunctions);
        for literal in self.added.drain(added..) {
            self.is_added.remove(&literal);
        }
        for fact in self.facts.drain(facts..) {
            self.is_fact.remove(&fact);
        }
    }

    /// Returns false if `literal` plainly contradicts what is assumed.
    pub(super) fn add(&mut self, formula: &Formula, literal: Literal) -> bool {
        let (id, holds) = (literal.id(), literal.is_positive());
        let node = &formula[id];
        if !node.subject().meets(self.kind) {
            return holds;
        }
        if !self.is_added.insert(literal) {
            return true;
        }
        self.added.push(literal);
        let class = if holds { formula.class(id) } else { formula.implied_by(id) };
        if self.is_fact.contains(&(class, !holds)) {
            return false;
        }
        if self.is_fact.insert((class, holds)) {
            self.facts.push((class, holds));
        }

        match node {
            Node::Type(kinds) => kinds.meets(self.kind) == holds,
            Node::Not(inner) => self.add(formula, literal.negated().about(*inner)),
            _ if node.is_connective() => {
                let is_conjunction = matches!(node, Node::Any(_) | Node::Union { .. }) != holds;
                if is_conjunction || node.children().len() == 1 {
                    return node.children().iter().all(|&child| self.add(formula, literal.about(child)));
                }
                self.disjunctions.push((literal, false));
                !node.children().is_empty()
            }
            _ => {
                self.atoms.push(literal);
                true
            }
        }
    }

    /// The ways to meet a disjunction.
    pub(super) fn alternatives(&self, formula: &Formula, index: usize) -> Vec<Vec<Literal>> {
        let literal = self.disjunction(index);
        let node = &formula[literal.id()];
        let branches: Vec<_> = node.children().iter().map(|&child| literal.about(child)).collect();
        let mut ways: Vec<_> = branches.iter().map(|&branch| vec![branch]).collect();
        // A value that meets two branches may use the names of both.
        if let (Literal::Declares(_), Node::Union { mixes: true, .. }, Kinds::OBJECT) = (literal, node, self.kind) {
            for (index, &first) in branches.iter().enumerate() {
                ways.extend(branches[index + 1..].iter().map(|&second| vec![first, second]));
            }
        }
        ways
    }

    /// Scalars that the schemas themselves offer as natural values.
    pub(super) fn suggestions(&self, formula: &Formula) -> Vec<Value> {
        let mut values = Vec::new();
        for literal in self.added.iter().filter(|literal| literal.is_positive()) {
            let Node::Schema(notes, _) = &formula[literal.id()] else { continue };
            let note = |keyword| notes.keywords.get(keyword);
            let examples = note("examples").and_then(Value::as_array).into_iter().flatten();
            values.extend(
                examples.chain(note("default")).filter(|value| !value.is_array() && !value.is_object()).cloned(),
            );
            values.extend(note("format").and_then(Value::as_str).and_then(format_sample).map(Value::from));
        }
        values
    }
}

fn format_sample(format: &str) -> Option<&'static str> {
    Some(match format {
        "date-time" => "2026-01-01T00:00:00Z",
        "date" => "2026-01-01",
        "time" => "00:00:00Z",
        "duration" => "PT1S",
        "email" | "idn-email" => "a@example.com",
        "hostname" | "idn-hostname" => "example.com",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "uri" | "url" | "iri" | "uri-reference" => "https://example.com/",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        _ => return None,
    })
}

impl Search {
    /// What the waiting disjunctions may declare, and the first that must be split before a
    /// value can be trusted to use declared names alone.
    pub(super) fn names_in_waiting(&mut self, assumptions: &Assumptions) -> (Undeclared, Option<usize>) {
        let mut all = Undeclared::default();
        let mut first = None;
        let mut declared: Option<HashSet<Name>> = None;
        for (index, literal) in assumptions.waiting() {
            let Literal::Declares(id) = literal else { continue };
            let own = self.may_declare(id, assumptions.kind);
            self.spend(own.names.len());
            let declared =
                declared.get_or_insert_with(|| self.declared_names(assumptions.atoms()).into_iter().collect());
            let adds_names =
                own.anything || !own.nested.is_empty() || own.names.iter().any(|name| !declared.contains(name));
            // A union is split in any case, for the examples and formats in its branches.
            if adds_names || matches!(self.formula[id], Node::Union { .. }) {
                first = first.or(Some(index));
            }
            all.names.extend(own.names.iter().cloned());
            all.nested.extend(own.nested.iter().cloned());
            all.anything |= own.anything;
        }
        (all, first)
    }

    fn may_declare(&mut self, id: Id, kind: Kinds) -> Rc<Undeclared> {
        if !kind.meets(Kinds::OBJECT | Kinds::ARRAY) {
            return Rc::default();
        }
        let formula = &self.formula;
        let has_members = |schema| {
            formula.possible_parts(&[schema]).iter().any(|&part| {
                matches!(formula[part], Node::Required(_))
                    || !(formula[part].is_connective() || formula[part].children().is_empty())
            })
        };
        let known = self.undeclared.entry((id, kind)).or_insert_with(|| {
            let mut found = Undeclared::default();
            for part in formula.possible_parts(&[id]).into_iter().filter(|&part| formula[part].subject() == kind) {
                match &formula[part] {
                    Node::Required(name) => drop(found.names.insert(name.clone())),
                    Node::Property(name, schema) => {
                        found.names.insert(name.clone());
                        found.nested.extend(has_members(*schema).then(|| name.clone()));
                    }
                    node @ Node::Members(..) => found.anything |= formula.makes_a_map(node),
                    Node::Item(_, schema) | Node::Items(_, schema) | Node::Contains(_, schema) => {
                        found.anything |= has_members(*schema);
                    }
                    _ => {}
                }
            }
            Rc::new(found)
        });
        Rc::clone(known)
    }

    /// The names that a value may use, in written order. A required name needs no other mention.
    pub(super) fn declared_names(&self, atoms: &[Literal]) -> Vec<Name> {
        let names = atoms.iter().filter_map(|atom| match (atom, &self.formula[atom.id()]) {
            (Literal::Declares(_), Node::Property(name, _) | Node::Required(name)) => Some(name),
            _ => None,
        });
        let mut seen = HashSet::new();
        names.filter(|&name| seen.insert(name)).cloned().collect()
    }
}
