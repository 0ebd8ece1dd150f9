//! The number nearest to 1 that meets bounds and divisors, in exact arithmetic.

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::ToPrimitive;

use super::{Literal, Outcome, Search};
use crate::formula::{Bound, Kinds, Node};
use crate::number::{MAX_DIGITS, is_multiple, to_json, whole};

/// Candidates tried on one grid, beyond one for each excluded value.
const SPARE_CANDIDATES: usize = 200;
/// What one candidate costs in steps: big rationals are slow.
const CANDIDATE_COST: usize = 20;

#[derive(Default)]
struct Demands {
    bounds: Vec<Bound>,
    divisors: Vec<BigRational>,
    non_divisors: Vec<BigRational>,
}

impl Search {
    pub(super) fn build_number(&mut self, atoms: &[Literal], kind: Kinds) -> Outcome {
        let mut demands = Demands::default();
        if kind == Kinds::INTEGER { &mut demands.divisors } else { &mut demands.non_divisors }.push(whole(1));
        for atom in atoms {
            match (&self.formula[atom.id()], atom.is_positive()) {
                (Node::Bound(bound), true) => demands.bounds.push(bound.clone()),
                (Node::Bound(bound), false) => demands.bounds.push(bound.opposite()),
                (Node::MultipleOf(divisor), true) => demands.divisors.push(divisor.clone()),
                (Node::MultipleOf(divisor), false) => demands.non_divisors.push(divisor.clone()),
                _ => {}
            }
        }
        if let Some(step) = demands.divisors.iter().cloned().reduce(least_common_multiple) {
            return self.search_grid(&step, &demands, atoms);
        }

        // With no divisor, any interval wider than a point holds a number on a fine enough grid.
        let (lower, upper) = (demands.limit(false), demands.limit(true));
        if let Some((lower, upper)) = lower.zip(upper).filter(|(lower, upper)| lower >= upper) {
            let point = to_json(lower);
            let fits =
                lower == upper && Kinds::of(&point) == kind && atoms.iter().all(|&atom| self.is_met(atom, &point));
            return if fits { Outcome::found(point) } else { Outcome::Empty };
        }
        let tenths = std::iter::successors(Some(whole(1) / whole(10)), |step| Some(step / whole(10)));
        let grids = std::iter::once(whole(1) / whole(2)).chain(tenths.take(MAX_DIGITS as usize));
        let found = grids
            .map(|step| self.search_grid(&step, &demands, atoms))
            .find(|outcome| matches!(outcome, Outcome::Found(_)));
        found.unwrap_or(Outcome::Unknown)
    }

    /// Tries the multiples of `step` within the bounds, outward from the one nearest to 1.
    fn search_grid(&mut self, step: &BigRational, demands: &Demands, atoms: &[Literal]) -> Outcome {
        if demands.non_divisors.iter().any(|non_divisor| is_multiple(step, non_divisor)) {
            return Outcome::Empty;
        }
        let lowest = demands.limit(false).map(|limit| (limit / step).ceil().to_integer());
        let highest = demands.limit(true).map(|limit| (limit / step).floor().to_integer());
        let is_in_range = |index: &BigInt| {
            lowest.as_ref().is_none_or(|low| index >= low) && highest.as_ref().is_none_or(|high| index <= high)
        };
        let mut start = step.recip().ceil().to_integer();
        start = lowest.iter().fold(start, |start, low| start.max(low.clone()));
        start = highest.iter().fold(start, |start, high| start.min(high.clone()));

        let attempts = SPARE_CANDIDATES + self.excluded(atoms).map(|values| values.list.len()).sum::<usize>();
        let mut exact_only = None;
        for distance in 0..attempts {
            let indexes: Vec<_> = [&start + distance, &start - distance - 1].into_iter().filter(is_in_range).collect();
            if indexes.is_empty() {
                return exact_only.unwrap_or(Outcome::Empty);
            }
            for index in indexes {
                let number = step * BigRational::from(index);
                let value = to_json(&number);
                if !self.spend(CANDIDATE_COST) {
                    return Outcome::Unknown;
                }
                if demands.admit(&number) && !self.excluded(atoms).any(|values| values.contains(&value)) {
                    if demands.hold_for_doubles(&number) {
                        return Outcome::found(value);
                    }
                    exact_only.get_or_insert(Outcome::found(value));
                }
            }
        }
        exact_only.unwrap_or(Outcome::Unknown)
    }
}

impl Demands {
    fn limit(&self, upper: bool) -> Option<&BigRational> {
        let limits = self.bounds.iter().filter(|bound| bound.upper == upper).map(|bound| &bound.limit);
        if upper { limits.min() } else { limits.max() }
    }

    fn admit(&self, number: &BigRational) -> bool {
        self.bounds.iter().all(|bound| bound.admits(number))
            && !self.non_divisors.iter().any(|other| is_multiple(number, other))
    }

    /// Most servers divide in floating point, where 0.3 is no multiple of 0.1. A value on which
    /// both kinds of arithmetic agree is the better witness.
    fn hold_for_doubles(&self, number: &BigRational) -> bool {
        let divides =
            |divisor: &BigRational| number.to_f64().zip(divisor.to_f64()).is_some_and(|(a, b)| (a / b).fract() == 0.0);
        self.divisors.iter().all(divides) && !self.non_divisors.iter().any(divides)
    }
}

fn least_common_multiple(a: BigRational, b: BigRational) -> BigRational {
    BigRational::new(a.numer().lcm(b.numer()), a.denom().gcd(b.denom()))
}
