//! The shortest natural string that meets lengths and patterns, by a breadth-first walk over the
//! product of the patterns' automata. A walk that ends without one proves that there is none.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::automaton::{Automaton, State, alphabet};
use super::pattern::{Factor, factors};
use super::{Literal, Outcome, Search};
use crate::formula::Node;

const MAX_LENGTH: u64 = 16 << 20;
/// What building one automaton costs in steps.
const AUTOMATON_COST: usize = 500;

impl Search {
    pub(super) fn build_string(&mut self, atoms: &[Literal]) -> Outcome {
        let (least, most) = self.size_range(atoms);
        if least > most {
            return Outcome::Empty;
        }
        let patterns: Vec<_> = atoms
            .iter()
            .filter_map(|atom| match &self.formula[atom.id()] {
                Node::Pattern(pattern) => Some((factors(pattern), atom.is_positive())),
                _ => None,
            })
            .collect();
        let excluded: BTreeSet<String> =
            self.excluded(atoms).flat_map(|values| &values.list).filter_map(Value::as_str).map(str::to_owned).collect();
        let natural_length = least.max(1).min(most);
        self.spend(excluded.len());

        if least <= MAX_LENGTH && self.spend(least as usize / 16) {
            let plain = (0..=excluded.len())
                .map(|nth| letters(nth, natural_length as usize))
                .find(|text| !excluded.contains(text));
            if let Some(plain) =
                plain.map(Value::from).filter(|plain| atoms.iter().all(|&atom| self.is_met(atom, plain)))
            {
                return Outcome::found(plain);
            }
        }

        let mut product = Product::new(patterns, excluded);
        self.spend(AUTOMATON_COST * product.automata.len());
        // Past the limit no string is built, but one may still be shown not to exist.
        let reachable = if least > MAX_LENGTH { 0 } else { least };
        if let found @ Outcome::Found(_) = self.walk(&mut product, true, (reachable.max(1), most), atoms) {
            return found;
        }
        self.walk(&mut product, false, (reachable, most), atoms)
    }

    fn walk(
        &mut self,
        product: &mut Product,
        natural_only: bool,
        (least, most): (u64, u64),
        atoms: &[Literal],
    ) -> Outcome {
        let width = if natural_only { product.natural } else { product.alphabet.len() };
        let mut visits = vec![Visit { place: 0, length: 0, previous: 0, character: '\0' }];
        let mut seen = HashSet::from([(0, 0)]);
        let mut outcome = Outcome::Empty;

        let mut next = 0;
        while let Some(&Visit { place, length, .. }) = visits.get(next) {
            if !self.spend(width * product.automata.len().max(1)) {
                return Outcome::Unknown;
            }
            if (least..=most).contains(&length) && product.may_be_met(place, true) {
                let text = Value::from(spell(&visits, next));
                if atoms.iter().all(|&atom| self.is_met(atom, &text)) {
                    return Outcome::found(text);
                }
                // An approximated pattern let it through; another path to this place might do.
                outcome = Outcome::Unknown;
            }
            if length < most && product.may_be_met(place, false) {
                for letter in 0..width {
                    let place = product.step(place, letter);
                    if seen.insert((place, least.min(length + 1))) {
                        visits.push(Visit {
                            place,
                            length: length + 1,
                            previous: next,
                            character: product.alphabet[letter],
                        });
                    }
                }
            }
            next += 1;
        }
        outcome
    }
}

/// The `nth` string of lower-case letters of a length, or one of them again once they run out.
fn letters(mut nth: usize, length: usize) -> String {
    let mut text = vec![b'a'; length];
    for letter in text.iter_mut().rev().take(8) {
        *letter += (nth % 26) as u8;
        nth /= 26;
    }
    text.into_iter().map(char::from).collect()
}

struct Visit {
    place: usize,
    length: u64,
    previous: usize,
    character: char,
}

fn spell(visits: &[Visit], last: usize) -> String {
    let path = std::iter::successors(Some(&visits[last]), |visit| Some(&visits[visit.previous]));
    let backwards: Vec<char> = path.take_while(|visit| visit.length > 0).map(|visit| visit.character).collect();
    backwards.into_iter().rev().collect()
}

/// The state of each automaton, and the text so far while it is the start of an excluded string.
type Place = (Vec<State>, Option<String>);

struct Product {
    patterns: Vec<(Vec<Factor>, bool)>,
    automata: Vec<Automaton>,
    excluded: BTreeSet<String>,
    alphabet: Vec<char>,
    natural: usize,
    places: Vec<Place>,
    numbers: HashMap<Place, usize>,
    steps: HashMap<(usize, usize), usize>,
}

impl Product {
    fn new(patterns: Vec<(Vec<Factor>, bool)>, excluded: BTreeSet<String>) -> Self {
        let mut automata: Vec<_> =
            patterns.iter().flat_map(|(factors, _)| factors).map(|factor| Automaton::new(&factor.regex)).collect();
        let (alphabet, natural) = alphabet(&automata, excluded.iter().flat_map(|text| text.chars()));
        let start: Place = (automata.iter_mut().map(Automaton::start).collect(), Some(String::new()));
        let numbers = HashMap::from([(start.clone(), 0)]);
        Self { patterns, automata, excluded, alphabet, natural, places: vec![start], numbers, steps: HashMap::new() }
    }

    fn step(&mut self, from: usize, letter: usize) -> usize {
        *self.steps.entry((from, letter)).or_insert_with(|| {
            let ((states, text), character) = (&self.places[from], self.alphabet[letter]);
            let states =
                self.automata.iter_mut().zip(states).map(|(automaton, &state)| automaton.step(state, character));
            let text = text.as_ref().map(|text| format!("{text}{character}"));
            let is_excluded_start =
                |text: &String| self.excluded.range(text.clone()..).next().is_some_and(|next| next.starts_with(text));
            let place = (states.collect(), text.filter(is_excluded_start));
            *self.numbers.entry(place).or_insert_with_key(|place| {
                self.places.push(place.clone());
                self.places.len() - 1
            })
        })
    }

    /// Whether the conditions may be met by the text so far (`at_end`), or by any longer one.
    fn may_be_met(&mut self, place: usize, at_end: bool) -> bool {
        let (states, text) = &self.places[place];
        if at_end && text.as_ref().is_some_and(|text| self.excluded.contains(text)) {
            return false;
        }
        let mut matches = self.automata.iter_mut().zip(states).map(|(automaton, &state)| match state {
            State::Running(_) if !at_end => None,
            _ => automaton.accepts(state),
        });
        self.patterns.iter().all(|(factors, wanted)| {
            let met: Vec<Option<bool>> = factors
                .iter()
                .zip(&mut matches)
                .map(|(factor, is_match)| {
                    is_match
                        .filter(|&is_match| factor.is_exact || !is_match)
                        .map(|is_match| is_match == factor.must_match)
                })
                .collect();
            if *wanted { !met.contains(&Some(false)) } else { met.iter().any(|&met| met != Some(true)) }
        })
    }
}
