//! Spells out `unevaluatedProperties` and `unevaluatedItems` with the other keywords.
//!
//! A member is evaluated if some keyword reaches it from a subschema that the value satisfies. So
//! each such keyword is collected with the branches that lead to it, as its condition.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use referencing::Draft;

use super::{Formula, Id, Keys, Kinds, Name, Node};
use crate::{Constraint, SchemaError};

/// Conditional patterns and `contains` keywords cost a case for each subset of them.
const MAX_CONDITIONAL: usize = 8;

pub(super) struct Unevaluated {
    /// The schema that has the keyword, and the placeholder among its parts.
    pub(super) owner: Id,
    pub(super) node: Id,
    pub(super) of: Kinds,
    pub(super) schema: Id,
    pub(super) draft: Draft,
}

enum Reach {
    Everything,
    Name(Name),
    Pattern(Name),
    Prefix(usize),
    Matches(Id),
}

struct Evaluator {
    conditions: Vec<Id>,
    reach: Reach,
}

impl Formula {
    pub(super) fn settle_unevaluated(&mut self, keywords: &[Unevaluated]) -> Result<(), SchemaError> {
        let placeholders: HashMap<Id, Kinds> = keywords.iter().map(|keyword| (keyword.node, keyword.of)).collect();
        for keyword in keywords {
            let mut evaluators = Vec::new();
            self.collect(keyword, &placeholders, keyword.owner, &mut Vec::new(), &mut evaluators);
            let spelled = self.spell(keyword, evaluators)?;
            self.replace(keyword.node, spelled);
        }
        Ok(())
    }

    fn collect(
        &self,
        keyword: &Unevaluated,
        placeholders: &HashMap<Id, Kinds>,
        id: Id,
        conditions: &mut Vec<Id>,
        found: &mut Vec<Evaluator>,
    ) {
        let reach = match (&self[id], placeholders.get(&id)) {
            (_, Some(&of)) if of == keyword.of && id != keyword.node => Reach::Everything,
            (Node::Not(_), _) | (_, Some(_)) => return,
            (node, _) if node.is_connective() => {
                let is_choice = matches!(node, Node::Any(_) | Node::Union { .. });
                for &child in node.children() {
                    conditions.extend(is_choice.then_some(child));
                    self.collect(keyword, placeholders, child, conditions, found);
                    conditions.truncate(conditions.len() - usize::from(is_choice));
                }
                return;
            }
            (node, _) if node.subject() != keyword.of => return,
            (Node::Property(name, _), _) => Reach::Name(name.clone()),
            (Node::Members(keys, _), _) => keys.matching.clone().map_or(Reach::Everything, Reach::Pattern),
            (Node::Item(index, _), _) => Reach::Prefix(index + 1),
            (Node::Items(..), _) => Reach::Everything,
            (Node::Contains(_, schema), _) if keyword.draft >= Draft::Draft202012 => Reach::Matches(*schema),
            _ => return,
        };
        found.push(Evaluator { conditions: conditions.clone(), reach });
    }

    fn spell(&mut self, keyword: &Unevaluated, evaluators: Vec<Evaluator>) -> Result<Node, SchemaError> {
        let (optional, fixed): (Vec<_>, Vec<_>) = evaluators.iter().partition(|evaluator| {
            !evaluator.conditions.is_empty() && matches!(evaluator.reach, Reach::Pattern(_) | Reach::Matches(_))
        });
        if optional.len() > MAX_CONDITIONAL {
            return Err(SchemaError::TooComplex("an unevaluated keyword depends on too many branches".into()));
        }

        let mut cases = Vec::new();
        for evaluator in fixed.iter().filter(|evaluator| matches!(evaluator.reach, Reach::Everything)) {
            if evaluator.conditions.is_empty() {
                return Ok(Node::All(Vec::new()));
            }
            cases.push(self.all(&evaluator.conditions[..]));
        }
        for subset in 0..1_usize << optional.len() {
            let chosen =
                optional.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 == 1).map(|(_, &chosen)| chosen);
            let mut parts: Vec<Id> = chosen.clone().flat_map(|evaluator| evaluator.conditions.clone()).collect();
            let active: Vec<_> = fixed.iter().copied().chain(chosen).collect();
            parts.extend(match keyword.of {
                Kinds::OBJECT => self.other_members(&active, keyword.schema),
                _ => self.other_items(&active, keyword.schema),
            });
            cases.push(self.all(parts));
        }
        Ok(match cases.len() {
            1 => Node::All(cases),
            _ => Node::Keyword(Constraint::Keys, Arc::default(), self.any(cases)),
        })
    }

    fn other_members(&mut self, evaluators: &[&Evaluator], schema: Id) -> Vec<Id> {
        let mut others = Keys::default();
        let mut excuses: BTreeMap<Name, Vec<&[Id]>> = BTreeMap::new();
        for evaluator in evaluators {
            match &evaluator.reach {
                Reach::Name(name) => excuses.entry(name.clone()).or_default().push(&evaluator.conditions),
                Reach::Pattern(pattern) => drop(others.except_patterns.insert(pattern.clone())),
                _ => {}
            }
        }
        let mut parts = Vec::new();
        for (name, conditions) in &excuses {
            if conditions.iter().all(|conditions| !conditions.is_empty()) {
                let keys = Keys {
                    only: Some(name.clone()),
                    except_patterns: others.except_patterns.clone(),
                    ..Keys::default()
                };
                let checked = self.add(Node::Members(Arc::new(keys), schema));
                let mut ways: Vec<_> = conditions.iter().map(|&conditions| self.all(conditions)).collect();
                ways.push(checked);
                let excused = self.any(ways);
                parts.push(self.add(Node::Keyword(Constraint::Keys, Arc::default(), excused)));
            }
        }
        others.except_names = excuses.into_keys().collect();
        parts.push(self.add(Node::Members(Arc::new(others), schema)));
        parts
    }

    fn other_items(&mut self, evaluators: &[&Evaluator], schema: Id) -> Vec<Id> {
        let mut accepted = vec![schema];
        let (mut certain, mut conditional) = (0, Vec::new());
        for evaluator in evaluators {
            match evaluator.reach {
                Reach::Matches(matching) => accepted.push(matching),
                Reach::Prefix(length) if evaluator.conditions.is_empty() => certain = length.max(certain),
                Reach::Prefix(length) => conditional.push((length, &evaluator.conditions)),
                _ => {}
            }
        }
        let accepted = if accepted.len() == 1 { schema } else { self.any(accepted) };
        let mut ways = vec![self.add(Node::Items(certain, accepted))];
        for (length, conditions) in conditional.into_iter().filter(|&(length, _)| length > certain) {
            let rest = self.add(Node::Items(length, accepted));
            ways.push(self.all([&conditions[..], &[rest]].concat()));
        }
        if ways.len() > 1 {
            let any_way = self.any(ways);
            return vec![self.add(Node::Keyword(Constraint::Condition, Arc::default(), any_way))];
        }
        ways
    }
}
