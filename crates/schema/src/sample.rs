//! Values made from a schema, by the search that builds witnesses. The validator confirms each.

use serde_json::{Value, json};

use crate::formula::{Bound, Id, Kinds, Measure, Node, Variant};
use crate::path::{Path, Step};
use crate::search::{Literal, Outcome, Search};
use crate::{Constraint, Schema, Side, equal};

/// Places deeper or later than these get only what the schema requires.
const MAX_DEPTH: usize = 4;
const MAX_PLACES: usize = 150;
/// A longer string or list than this is no readable test.
const MAX_EDGE_SIZE: u64 = 1_000;

/// Why a schema gave no value.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoSample {
    #[error("no value satisfies it")]
    Unsatisfiable,
    #[error("no value for it was found within the search's limit")]
    Undecided,
}

/// A value that is at a limit of the schema, or just past one.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Edge {
    pub value: Value,
    pub is_valid: bool,
    /// Where it is at the limit, and which limit that is.
    pub path: Path,
    pub constraint: Constraint,
}

/// Makes values that a [`Schema`] accepts. They prefer its examples, defaults, listed values and formats.
pub struct Sampler<'a> {
    schema: &'a Schema,
    search: Search,
    goal: Vec<Literal>,
    places: Vec<Place>,
}

/// The first item stands for every item of a list.
struct Place {
    path: Path,
    variants: Vec<Variant>,
}

impl<'a> Sampler<'a> {
    /// Inputs are objects, as the arguments of a call are.
    pub fn new(schema: &'a Schema, side: Side) -> Self {
        let mut formula = schema.formula.clone();
        formula.classify();
        let kinds = formula.of_kinds(if side == Side::Input { Kinds::OBJECT } else { Kinds::ANY });
        let mut places =
            vec![Place { path: Path::default(), variants: Variant::expand(&formula, &[schema.root, kinds], &[]) }];
        let mut next = 0;
        while let Some(Place { path, variants }) = places.get(next).filter(|place| place.path.0.len() < MAX_DEPTH) {
            let mut inner: Vec<(Step, Id)> = Vec::new();
            for &part in variants.iter().flat_map(|variant| &variant.parts).take(MAX_PLACES) {
                let found = match &formula[part] {
                    Node::Property(name, schema) => (Step::Key(name.to_string()), *schema),
                    Node::Items(0, schema) | Node::Item(0, schema) => (Step::Index(0), *schema),
                    _ => continue,
                };
                inner.extend(inner.iter().all(|(step, _)| *step != found.0).then_some(found));
            }
            let inner = inner.into_iter().take(MAX_PLACES - places.len());
            let inner = inner
                .map(|(step, id)| Place { path: path.child(step), variants: Variant::expand(&formula, &[id], &[]) });
            places.extend(inner.collect::<Vec<_>>());
            next += 1;
        }
        Self {
            goal: vec![Literal::Holds(schema.root), Literal::Holds(kinds)],
            search: Search::new(formula),
            schema,
            places,
        }
    }

    /// The names of the top level's properties.
    pub fn names(&self) -> Vec<&str> {
        let keys = self.places.iter().filter_map(|place| place.path.split_key());
        keys.filter(|(outer, _)| outer.is_root()).map(|(_, name)| name).collect()
    }

    /// A value with only what is required.
    pub fn smallest(&mut self) -> Result<Value, NoSample> {
        match self.search.find(&self.goal) {
            Outcome::Found(value) if self.schema.accepts(&value) => Ok((*value).clone()),
            Outcome::Empty => Err(NoSample::Unsatisfiable),
            _ => Err(NoSample::Undecided),
        }
    }

    /// A value with as many of the declared properties as go together, and an item in each list.
    pub fn fullest(&mut self) -> Result<Value, NoSample> {
        let (mut value, mut conditions) = (self.smallest()?, Vec::new());
        for index in 1..self.places.len() {
            conditions.push(self.reaches(index));
            if self.places[index].path.get_mut(&mut value).is_none() {
                match self.find_whole(&conditions) {
                    Some(fuller) => value = fuller,
                    None => drop(conditions.pop()),
                }
            }
        }
        // The search passes over lists and objects among the examples, since they make large witnesses.
        for Place { path, variants } in &self.places {
            let notes = variants
                .iter()
                .flat_map(|variant| [variant.note("examples").map(|all| &all[0]), variant.note("default")]);
            let is_filled =
                |note: &&Value| note.get(0).is_some() || note.as_object().is_some_and(|members| !members.is_empty());
            let mut better = notes.flatten().filter(is_filled).filter_map(|note| replaced(&value, path, note.clone()));
            value = better.find(|better| self.schema.accepts(better)).unwrap_or(value.clone());
        }
        Ok(value)
    }

    /// For each limit in the schema, a small value at it and one past it.
    pub fn edges(&mut self) -> Vec<Edge> {
        let mut edges: Vec<Edge> = Vec::new();
        for index in 0..self.places.len() {
            let reaches = self.reaches(index);
            let Some(base) = self.find_whole(&[reaches]) else { continue };
            for (inner, path, constraint, is_valid) in self.edges_at(index) {
                let value = replaced(&base, &self.places[index].path, inner);
                let is_new = |value: &Value| edges.iter().all(|edge| !equal(&edge.value, value));
                let value = value.filter(|value| self.schema.accepts(value) == is_valid && is_new(value));
                edges.extend(value.map(|value| Edge { value, is_valid, path, constraint }));
            }
        }
        edges
    }

    /// Values for one place alone, each with the place and limit that it is about and whether it should be valid.
    fn edges_at(&mut self, index: usize) -> Vec<(Value, Path, Constraint, bool)> {
        let Place { path, variants } = &self.places[index];
        let (path, mut found) = (path.clone(), Vec::new());
        let Some(variant) = variants.iter().find(|variant| variant.kinds != Kinds::NULL).cloned() else { return found };
        if !path.is_root() {
            // Servers that are lenient turn "1" into 1, but nothing into an object or out of one.
            let other = if variant.kinds.meets(Kinds::OBJECT) { json!(1) } else { json!({}) };
            found.push((other, path.clone(), Constraint::Type, false));
            for (kinds, least) in [(Kinds::STRING, json!("")), (Kinds::ARRAY, json!([]))] {
                let constraint = if kinds == Kinds::STRING { Constraint::MinLength } else { Constraint::MinItems };
                let is_free = variant.kinds.meets(kinds) && variant.values.is_none();
                found.extend(is_free.then(|| (least, path.clone(), constraint, true)));
            }
        }
        for &part in &variant.parts {
            let node = self.search.formula.shared(part);
            let Some((constraint, at_limit)) = limit(&node) else { continue };
            let others = variant.parts.iter().filter(|&&other| other != part).map(|&other| Literal::Holds(other));
            let kinds = if constraint == Constraint::Enum { variant.kinds } else { node.subject() };
            let goal: Vec<_> = others.chain([Literal::Holds(self.search.formula.of_kinds(kinds))]).collect();
            let about =
                if let Node::Required(name) = &*node { path.child(Step::Key(name.to_string())) } else { path.clone() };
            let at_limit = at_limit.map(|node| Literal::Holds(self.search.formula.add(node)));
            let attempts = [
                (Some(vec![Literal::Fails(part)]), false),
                (at_limit.map(|exact| vec![Literal::Holds(part), exact]), true),
            ];
            for (more, is_valid) in attempts.into_iter().filter_map(|(more, is_valid)| Some((more?, is_valid))) {
                if let Outcome::Found(value) = self.search.find(&[&goal[..], &more].concat()) {
                    found.push(((*value).clone(), about.clone(), constraint, is_valid));
                }
            }
        }
        found
    }

    /// The condition that a value has something other than null at a place.
    fn reaches(&mut self, index: usize) -> Literal {
        let formula = &mut self.search.formula;
        let null = formula.of_kinds(Kinds::NULL);
        // "Some member is not null" is "not every member is null", and only a container can fail that.
        let every = self.places[index].path.0.iter().rev().fold(null, |inner, step| match step {
            Step::Key(name) => formula.add(Node::Property(name.as_str().into(), inner)),
            _ => formula.add(Node::Item(0, inner)),
        });
        Literal::Fails(every)
    }

    fn find_whole(&mut self, conditions: &[Literal]) -> Option<Value> {
        let Outcome::Found(value) = self.search.find(&[&self.goal[..], conditions].concat()) else { return None };
        self.schema.accepts(&value).then(|| (*value).clone())
    }
}

/// What a keyword limits, and the condition that puts a value just at that limit, where there is one.
fn limit(node: &Node) -> Option<(Constraint, Option<Node>)> {
    use Constraint::*;
    let by_measure = |measure, [characters, items, properties]: [Constraint; 3]| match measure {
        Measure::Characters => characters,
        Measure::Items => items,
        Measure::Properties => properties,
    };
    Some(match *node {
        Node::Bound(ref bound) => {
            let exact = (!bound.exclusive).then(|| Node::Bound(Bound { upper: !bound.upper, ..bound.clone() }));
            (if bound.upper { Maximum } else { Minimum }, exact)
        }
        Node::AtLeast(measure, size) if (1..=MAX_EDGE_SIZE).contains(&size) => {
            (by_measure(measure, [MinLength, MinItems, MinProperties]), Some(Node::AtMost(measure, size)))
        }
        Node::AtMost(measure, size) if size <= MAX_EDGE_SIZE => {
            (by_measure(measure, [MaxLength, MaxItems, MaxProperties]), Some(Node::AtLeast(measure, size)))
        }
        Node::Enum(ref values) => (Enum, Some(Node::one_of(values.list.last().cloned()))),
        Node::Required(_) => (Required, None),
        Node::Pattern(_) => (Pattern, None),
        Node::MultipleOf(_) => (MultipleOf, None),
        Node::Unique => (UniqueItems, None),
        _ => return None,
    })
}

fn replaced(whole: &Value, path: &Path, inner: Value) -> Option<Value> {
    let mut whole = whole.clone();
    *path.get_mut(&mut whole)? = inner;
    Some(whole)
}
