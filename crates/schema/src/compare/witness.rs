//! From a loss at one position to a whole value that shows it.

use super::judge::Judge;
use super::walk::{Link, Reach};
use crate::formula::{Id, Kinds, Node, Variant};
use crate::search::{Literal, Outcome};

/// How many neighbouring changes a witness tries to stay clear of.
const MAX_NEIGHBOURS: usize = 24;

/// What the value must be at one position on the way to the loss.
struct Level {
    conditions: Vec<Id>,
    /// The step from the level outside this one.
    reach: Option<Reach>,
    /// The target's keywords here that the source lacks.
    neighbours: Vec<Id>,
}

impl Judge<'_> {
    /// A value of the source whose part at `position` is a `variant` that meets `loss`, and which
    /// the target rejects there and at every level around it. `Empty` means: nothing to blame here.
    pub(super) fn witness(
        &mut self,
        position: usize,
        variant: &Variant,
        partner: Option<&Variant>,
        loss: &[Id],
    ) -> Outcome {
        if !self.search.spend(32) {
            return Outcome::Empty;
        }
        let mut innermost = self.level(position, &[variant], partner);
        innermost.conditions.extend(loss);
        let here: Vec<_> = innermost.conditions.iter().copied().map(Literal::Holds).collect();
        if matches!(self.search.find(&here), Outcome::Empty) {
            return Outcome::Empty;
        }

        let mut levels = vec![innermost];
        let mut link = self.walk.positions[position].parent.as_ref();
        while let Some(Link { position, variants, .. }) = link {
            let outer = &self.walk.positions[*position];
            let chosen = |side: usize| variants[side].iter().map(move |&index| &outer.places[side].variants[index]);
            levels.push(self.level(*position, &chosen(self.source).collect::<Vec<_>>(), chosen(self.target).next()));
            link = outer.parent.as_ref();
        }
        let outcome = self.find_whole(&levels);
        match outcome {
            // Once the budget is spent every keyword looks guilty; the last search will speak for them.
            Outcome::Unknown if !self.search.spend(1) => Outcome::Empty,
            outcome if self.is_breaking => self.avoid_neighbours(levels, outcome),
            outcome => outcome,
        }
    }

    fn level(&mut self, position: usize, sources: &[&Variant], partner: Option<&Variant>) -> Level {
        let position = &self.walk.positions[position];
        let source = self.any_of(sources.iter().copied());
        let target = self.any_of(&position.places[self.target].variants);
        let rejected = self.rejected_by(target);
        let formula = &self.search.formula;
        let differs = |&part: &Id| !sources.iter().any(|source| source.has(formula, part));
        Level {
            conditions: vec![source, rejected],
            reach: position.parent.as_ref().map(|link| link.reach.clone()),
            neighbours: partner.map_or(Vec::new(), |partner| partner.parts.iter().copied().filter(differs).collect()),
        }
    }

    fn any_of<'v>(&mut self, variants: impl IntoIterator<Item = &'v Variant>) -> Id {
        let branches: Vec<_> =
            variants.into_iter().map(|variant| self.search.formula.all(&variant.parts[..])).collect();
        self.search.spend(branches.len());
        self.search.formula.any(branches)
    }

    fn find_whole(&mut self, levels: &[Level]) -> Outcome {
        let chain = self.chain(levels);
        self.search.find(&[Literal::Declares(self.source_root), Literal::Holds(chain)])
    }

    /// One condition on the whole value that says what `levels` do, innermost first.
    fn chain(&mut self, levels: &[Level]) -> Id {
        let formula = &mut self.search.formula;
        let mut inner = Vec::new();
        for Level { conditions, reach, .. } in levels {
            let here = formula.all([&conditions[..], &inner].concat());
            let never = formula.not(here);
            // "Some member is" is "not every member is not", and only a container can fail that.
            let every = match reach {
                Some(Reach::Key(name)) => Node::Property(name.clone(), never),
                Some(Reach::Members(keys)) => Node::Members(keys.clone(), never),
                Some(Reach::Index(index)) => Node::Item(*index, never),
                Some(Reach::ItemsFrom(from)) => Node::Items(*from, never),
                None => return here,
            };
            let every = formula.add(every);
            inner = vec![formula.not(every)];
        }
        formula.of_kinds(Kinds::NONE)
    }

    /// Makes the witness meet the target's other keywords where it can, so that it shows one change.
    fn avoid_neighbours(&mut self, mut levels: Vec<Level>, mut outcome: Outcome) -> Outcome {
        let neighbours = levels
            .iter()
            .enumerate()
            .flat_map(|(depth, level)| level.neighbours.iter().map(move |&part| (depth, part)));
        for (depth, part) in neighbours.take(MAX_NEIGHBOURS).collect::<Vec<_>>() {
            let Outcome::Found(value) = outcome.clone() else { break };
            let part = self.exempt.apply(&mut self.search.formula, part);
            levels[depth].conditions.push(part);
            let chain = self.chain(&levels);
            if !self.search.is_met(Literal::Holds(chain), &value) {
                match self.find_whole(&levels) {
                    better @ Outcome::Found(_) => outcome = better,
                    _ => drop(levels[depth].conditions.pop()),
                }
            }
        }
        outcome
    }
}
