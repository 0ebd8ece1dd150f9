//! The shortest array that meets conditions on its items, found one position at a time.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::assumptions::Undeclared;
use super::{Literal, Outcome, Search};
use crate::formula::Node;

const MAX_ITEMS: u64 = 100_001;
/// Each item counts towards any subset of the quotas.
const MAX_QUOTAS: usize = 8;

/// At least, or at most, so many items from an index on meet a condition.
struct Quota {
    from: usize,
    condition: Literal,
    count: u64,
    at_least: bool,
}

#[derive(Default)]
struct Demands {
    at: HashMap<usize, Vec<Literal>>,
    from: Vec<(usize, Literal)>,
    quotas: Vec<Quota>,
    unique: bool,
    repeats: bool,
    least: u64,
    most: u64,
    /// From this index on, all positions are alike.
    tail: usize,
}

/// An array, as its last item's conditions and the array before that.
struct Prefix {
    length: usize,
    counts: Vec<u64>,
    last: Vec<Literal>,
    previous: usize,
}

impl Search {
    pub(super) fn build_array(&mut self, atoms: &[Literal], undeclared: &Undeclared) -> Outcome {
        let Some(mut demands) = self.array_demands(atoms, undeclared) else {
            return Outcome::Empty;
        };
        if demands.quotas.len() > MAX_QUOTAS {
            return Outcome::Unknown;
        }
        // Past the limit no array is built, but one may still be shown not to exist.
        let is_too_long = demands.least > MAX_ITEMS;
        if is_too_long {
            demands.least = demands.tail as u64 + 1;
        }
        let items = match self.plan_items(&demands) {
            Ok(_) if is_too_long => return Outcome::Unknown,
            Ok(items) => items,
            Err(outcome) => return outcome,
        };

        let outcome = if demands.repeats { self.fill_with_repeat(&items) } else { self.fill(&items, demands.unique) };
        // Failing here proves nothing unless every array would have needed such items.
        let is_only_plan =
            demands.quotas.is_empty() && (demands.tail == 0 || (demands.repeats && items.len() as u64 == demands.most));
        match outcome {
            Outcome::Empty if !is_only_plan => Outcome::Unknown,
            outcome => outcome,
        }
    }

    fn array_demands(&self, atoms: &[Literal], undeclared: &Undeclared) -> Option<Demands> {
        let (least, most) = self.size_range(atoms);
        let mut demands = Demands { least, most, ..Demands::default() };
        for &atom in atoms {
            let atom = if undeclared.anything { atom.without_names() } else { atom };
            let holds = atom.is_positive();
            match self.formula[atom.id()] {
                Node::Item(index, schema) => {
                    demands.at.entry(index).or_default().push(atom.about(schema));
                    demands.tail = demands.tail.max(index + 1);
                    if !holds {
                        demands.least = demands.least.max(index as u64 + 1);
                    }
                }
                Node::Items(from, schema) => {
                    demands.tail = demands.tail.max(from);
                    match holds {
                        true => demands.from.push((from, atom.about(schema))),
                        false => {
                            demands.quotas.push(Quota { from, condition: atom.about(schema), count: 1, at_least: true })
                        }
                    }
                }
                Node::Contains(count, schema) => demands.quotas.push(match holds {
                    true => Quota { from: 0, condition: atom.about(schema), count, at_least: true },
                    false => Quota {
                        from: 0,
                        condition: Literal::Holds(schema),
                        count: count.checked_sub(1)?,
                        at_least: false,
                    },
                }),
                Node::Unique if holds => demands.unique = true,
                Node::Unique => (demands.repeats, demands.least) = (true, demands.least.max(2)),
                _ => {}
            }
        }
        (demands.least <= demands.most).then_some(demands)
    }

    /// The conditions on each item of the shortest array, or why there is none.
    fn plan_items(&mut self, demands: &Demands) -> Result<Vec<Vec<Literal>>, Outcome> {
        let alike_from = demands.tail.max(demands.least as usize);
        let mut prefixes =
            vec![Prefix { length: 0, counts: vec![0; demands.quotas.len()], last: Vec::new(), previous: 0 }];
        let mut seen = HashSet::new();
        let mut failure = Outcome::Empty;

        let mut next = 0;
        while let Some(Prefix { length, counts, .. }) = prefixes.get(next) {
            let (length, counts) = (*length, counts.clone());
            let meets_quotas =
                demands.quotas.iter().zip(&counts).all(|(quota, &count)| !quota.at_least || count >= quota.count);
            if meets_quotas && length as u64 >= demands.least {
                let chain = std::iter::successors(Some(&prefixes[next]), |prefix| Some(&prefixes[prefix.previous]));
                let mut items: Vec<_> = chain.take(length).map(|prefix| prefix.last.clone()).collect();
                items.reverse();
                return Ok(items);
            }
            for counted in (0..1_usize << demands.quotas.len()).rev().filter(|_| (length as u64) < demands.most) {
                if !self.spend(8) {
                    return Err(Outcome::Unknown);
                }
                let Some((last, counts)) = demands.extend(length, &counts, counted) else {
                    continue;
                };
                let state = (alike_from.min(length + 1), counts);
                if seen.contains(&state) {
                    continue;
                }
                match self.find(&last) {
                    Outcome::Found(_) => {
                        prefixes.push(Prefix { length: length + 1, counts: state.1.clone(), last, previous: next });
                        seen.insert(state);
                    }
                    Outcome::Unknown => failure = Outcome::Unknown,
                    Outcome::Empty => {}
                }
            }
            next += 1;
        }
        Err(failure)
    }

    fn fill(&mut self, items: &[Vec<Literal>], unique: bool) -> Outcome {
        let mut values: Vec<Value> = Vec::new();
        let mut seen = HashSet::new();
        for conditions in items {
            // A search that excludes every earlier item is slow, and the next of a kind will mostly do.
            seen.extend(values.last().filter(|_| unique).map(crate::canonical));
            let next = values
                .last()
                .filter(|_| unique)
                .and_then(successor)
                .filter(|next| !seen.contains(&crate::canonical(next)));
            if let Some(next) = next.filter(|next| conditions.iter().all(|&condition| self.is_met(condition, next)))
                && self.spend(8)
            {
                values.push(next);
                continue;
            }
            let mut goal = conditions.clone();
            if unique && self.spend(values.len()) {
                goal.push(Literal::Fails(self.formula.add(Node::one_of(values.iter().cloned()))));
            }
            match self.find(&goal) {
                Outcome::Found(value) => match self.embed(&value) {
                    Some(value) => values.push(value),
                    None => return Outcome::Unknown,
                },
                failure => return failure,
            }
        }
        Outcome::found(values)
    }

    fn fill_with_repeat(&mut self, items: &[Vec<Literal>]) -> Outcome {
        let mut outcome = Outcome::Empty;
        for (first, second) in (1..items.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
            if !self.spend(1) {
                return Outcome::Unknown;
            }
            match self.find(&[&items[first][..], &items[second]].concat()) {
                Outcome::Found(value) => {
                    let repeated = vec![Literal::Holds(self.formula.add(Node::one_of([(*value).clone()])))];
                    let mut items = items.to_vec();
                    (items[first], items[second]) = (repeated.clone(), repeated);
                    return self.fill(&items, false);
                }
                Outcome::Unknown => outcome = Outcome::Unknown,
                Outcome::Empty => {}
            }
        }
        outcome
    }
}

/// The next integer, or text with its last digits, or else its first letters, counted up.
fn successor(value: &Value) -> Option<Value> {
    let Some(text) = value.as_str() else { return value.as_i64()?.checked_add(1).map(Value::from) };
    let mut bytes = text.as_bytes().to_vec();
    let has_digits = bytes.iter().any(u8::is_ascii_digit);
    let (first, last) = if has_digits { (b'0', b'9') } else { (b'a', b'z') };
    let end = if has_digits { bytes.len() } else { bytes.iter().take_while(|byte| byte.is_ascii_lowercase()).count() };
    let mut wheels = bytes[..end].iter_mut().rev().filter(|byte| (first..=last).contains(byte));
    let has_run_out = wheels.all(|byte| std::mem::replace(byte, if *byte == last { first } else { *byte + 1 }) == last);
    bytes.splice(..0, has_run_out.then_some(first));
    String::from_utf8(bytes).ok().map(Value::from)
}

impl Demands {
    /// The conditions on the item at `index` if it counts towards the quotas in the bits of
    /// `counted`, and the counts after it.
    fn extend(&self, index: usize, counts: &[u64], counted: usize) -> Option<(Vec<Literal>, Vec<u64>)> {
        let mut conditions = self.at.get(&index).cloned().unwrap_or_default();
        conditions.extend(self.from.iter().filter(|&&(from, _)| from <= index).map(|&(_, condition)| condition));
        let mut counts = counts.to_vec();
        for (bit, (quota, count)) in self.quotas.iter().zip(&mut counts).enumerate() {
            if counted >> bit & 1 == 0 {
                conditions.extend((!quota.at_least).then(|| quota.condition.negated()));
                continue;
            }
            if index < quota.from || *count == quota.count {
                return None;
            }
            *count += 1;
            conditions.extend(quota.at_least.then_some(quota.condition));
        }
        Some((conditions, counts))
    }
}
