//! Finds the fewest changes to the values under which a condition holds.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::samples::{Sampler, landings};
use crate::gate::templates::{EACH, Guards, KEY, Lookup, Shape, Term, is_true_if_any_is, is_truthy};
use crate::model::values::{Assignments, Keys, at, set};

/// One refusal's remedy may bring on the next.
const MOST_REMEDIES: usize = 8;
const MOST_VALUES_IN_A_COMPARISON: usize = 12;

/// Values, with some changed and some that must stay as they are.
#[derive(Clone)]
pub struct Choice {
    base: Arc<Value>,
    pub set: Assignments,
    pub kept: BTreeSet<Keys>,
    /// How many conditions it counts on that only Helm can work out.
    pub hopes: usize,
    pub reach: Reach,
}

/// How far a choice may depart from the defaults.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It fills what is empty, and turns on what is off.
    Fill,
    Change,
    /// It may also empty a default.
    Unset,
}

impl Lookup for Choice {
    fn get(&self, keys: &[String]) -> Option<Cow<'_, Value>> {
        if keys.iter().any(|key| key == EACH || key == KEY) {
            return None;
        }
        let above = (1..=keys.len()).find_map(|length| Some((self.set.get(&keys[..length])?, &keys[length..])));
        let own = above.map_or_else(|| at(&self.base, keys), |(value, rest)| at(value, rest)).unwrap_or(&Value::Null);
        if is_truthy(own) || above.is_some() || !(own.is_null() || own.is_object()) {
            return Some(Cow::Borrowed(own));
        }
        let mut filled = own.clone();
        self.set_below(keys).for_each(|(rest, value)| set(&mut filled, rest, value.clone()));
        Some(Cow::Owned(filled))
    }
}

impl Choice {
    fn set_below<'s>(&'s self, keys: &[String]) -> impl Iterator<Item = (&'s [String], &'s Value)> {
        self.set.range(keys.to_vec()..).map_while(move |(own, value)| Some((own.strip_prefix(keys)?, value)))
    }

    /// Whether nothing has been decided about a value, nor about one around it or within it.
    pub fn is_open(&self, keys: &[String]) -> bool {
        !self.kept.contains(keys)
            && (1..keys.len()).all(|length| !self.set.contains_key(&keys[..length]))
            && self.set_below(keys).next().is_none()
    }

    fn cost(&self) -> (usize, usize) {
        (self.hopes, self.set.len())
    }
}

/// Whether the user has set a value, or wants it left alone.
pub type IsFixed<'a> = dyn Fn(&[String]) -> bool + Send + Sync + 'a;

pub struct Solver<'a> {
    pub sampler: Sampler<'a>,
    is_fixed: Box<IsFixed<'a>>,
    /// The switches with which the chart does not render, or has an object rejected.
    pub broken: BTreeSet<Keys>,
    /// The conditions under which the chart refuses to render, by each value that they mention.
    refusals: BTreeMap<Keys, Vec<Term>>,
}

impl<'a> Solver<'a> {
    pub fn new(sampler: Sampler<'a>, is_fixed: Box<IsFixed<'a>>) -> Self {
        let outline = sampler.outline;
        let mut solver = Self { sampler, is_fixed, broken: BTreeSet::new(), refusals: BTreeMap::new() };
        let unchanged = solver.start(Reach::Fill);
        // The chart is known to render as it is, so one that seems to hold has been misread.
        for term in outline.refusals.iter().map(Guards::as_term).filter(|term| term.truth(&unchanged) != Some(true)) {
            term.values()
                .into_iter()
                .for_each(|keys| solver.refusals.entry(keys.clone()).or_default().push(term.clone()));
        }
        solver
    }

    pub fn start(&self, reach: Reach) -> Choice {
        Choice { base: self.sampler.values.clone(), set: Assignments::new(), kept: BTreeSet::new(), hopes: 0, reach }
    }

    /// A value that overrides an API or the cluster's version says something of the cluster, and is the user's to get right.
    pub fn may_change(&self, keys: &[String]) -> bool {
        let overrides = |key: &String| {
            ["apiversion", "kubeversion", "kubernetesversion", "k8sversion", "kubetargetversion"]
                .iter()
                .any(|word| key.to_lowercase().contains(word))
        };
        let lies_in_a_map = (0..keys.len())
            .all(|length| at(&self.sampler.values, &keys[..length]).is_none_or(|own| own.is_object() || own.is_null()));
        !keys.is_empty()
            && lies_in_a_map
            && !keys.iter().any(|key| key == EACH || key == KEY || overrides(key))
            && !self.sampler.outline.api_choices.contains(keys)
            && !self.broken.contains(keys)
            && !(self.is_fixed)(keys)
    }

    /// None where the value has been decided otherwise.
    pub fn assign(&self, mut choice: Choice, keys: &[String], value: Value) -> Option<Choice> {
        if choice.set.get(keys) == Some(&value) {
            return Some(choice);
        }
        if !choice.is_open(keys) || !self.may_change(keys) {
            return None;
        }
        let volumes = self.sampler.volumes_for(keys).filter(|_| value.is_array());
        choice.set.insert(keys.to_vec(), value);
        match volumes {
            Some(volumes) => self.assign(choice, volumes, self.sampler.sample(volumes)?.value),
            None => Some(choice),
        }
    }

    /// The refusals that a change to these values could bring on.
    pub fn refusals_near<'s>(&'s self, changed: impl Iterator<Item = &'s Keys>) -> impl Iterator<Item = &'s Term> {
        changed.flat_map(|keys| {
            self.refusals
                .range(keys.clone()..)
                .take_while(|(own, _)| own.starts_with(keys))
                .flat_map(|(_, terms)| terms)
        })
    }

    /// With what the chart would ask for by `required` or `fail`. None where it is bound to refuse.
    pub fn remedied(&self, mut choice: Choice) -> Option<Choice> {
        let unchanged = self.start(Reach::Fill);
        for _ in 0..MOST_REMEDIES {
            let changed: Vec<Keys> = choice.set.keys().cloned().collect();
            for refusal in self.refusals_near(changed.iter()) {
                match refusal.truth(&choice) {
                    Some(true) => choice = self.make(refusal, false, choice)?,
                    None if refusal.truth(&unchanged) == Some(false) => {
                        let surely = self.make(refusal, false, choice.clone()).filter(|own| own.hopes == choice.hopes);
                        choice = surely.unwrap_or(choice);
                    }
                    _ => {}
                }
            }
            if choice.set.len() == changed.len() {
                break;
            }
        }
        Some(choice)
    }

    pub fn enter(&self, guards: &Guards, choice: Choice) -> Option<Choice> {
        guards.all().into_iter().try_fold(choice, |choice, guard| self.make(&guard.condition, guard.holds, choice))
    }

    /// Gives a term this truth, and keeps the values that it then rests on.
    pub fn make(&self, term: &Term, truth: bool, choice: Choice) -> Option<Choice> {
        let each =
            |parts: &[Term], choice| parts.iter().try_fold(choice, |choice, part| self.make(part, truth, choice));
        // Of equals the last wins: that is the innermost condition, and the subject of a `default`.
        let any = |parts: &[Term], choice: Choice| {
            cheapest(parts.iter().rev().map(|part| self.make(part, truth, choice.clone())), &choice)
        };
        match term.shape() {
            _ if !term.reads_values => self.compare(term, truth, choice),
            Shape::Text(parts) if truth => any(parts, choice),
            Shape::Text(parts) => each(parts, choice),
            Shape::If { condition, then, otherwise, .. } => {
                self.either(condition, [then, otherwise], &choice, |side, choice| self.make(side, truth, choice))
            }
            Shape::Call(name, parts) => match (name.as_str(), &parts[..]) {
                ("not" | "empty", [only]) => self.make(only, !truth, choice),
                ("tpl", [only, _]) | ("required", [_, only]) => self.make(only, truth, choice),
                ("and", _) if truth => each(parts, choice),
                ("and", _) => any(parts, choice),
                _ if is_true_if_any_is(name) && truth => any(parts, choice),
                _ if is_true_if_any_is(name) => each(parts, choice),
                ("eq" | "ne", [a, b])
                    if let Some((condition, sides, other)) = branches_of(a, b).or_else(|| branches_of(b, a)) =>
                {
                    let compared = |side: &Term, choice| {
                        self.make(&Term::call(name, vec![side.clone(), other.clone()]), truth, choice)
                    };
                    self.either(condition, sides, &choice, compared)
                }
                _ => self.compare(term, truth, choice),
            },
            _ => self.compare(term, truth, choice),
        }
    }

    fn either(
        &self,
        condition: &Term,
        sides: [&Term; 2],
        choice: &Choice,
        make: impl Fn(&Term, Choice) -> Option<Choice>,
    ) -> Option<Choice> {
        let by_side = |(side, holds): (&Term, bool)| self.make(condition, holds, make(side, choice.clone())?);
        cheapest(sides.into_iter().zip([true, false]).map(by_side), choice)
    }

    /// For a term with no logic to follow: tries what each of its values could be.
    fn compare(&self, term: &Term, truth: bool, choice: Choice) -> Option<Choice> {
        let (now, values) = (term.truth(&choice), term.values());
        let keep = |mut choice: Choice| {
            choice.kept.extend(values.iter().filter(|keys| !choice.set.contains_key(**keys)).copied().cloned());
            choice
        };
        if now == Some(truth) {
            return Some(keep(choice));
        }
        let open = values
            .iter()
            .filter(|keys| choice.is_open(keys) && self.may_change(keys))
            .take(MOST_VALUES_IN_A_COMPARISON);
        let mut changes = open.flat_map(|keys| {
            self.candidates(keys, term, choice.reach)
                .into_iter()
                .filter_map(|value| self.assign(choice.clone(), keys, value))
        });
        let found = changes.find(|changed| term.truth(changed) == Some(truth));
        found.map(keep).or_else(|| now.is_none().then(|| Choice { hopes: choice.hopes + 1, ..choice.clone() }))
    }

    fn candidates(&self, keys: &[String], term: &Term, reach: Reach) -> Vec<Value> {
        let default = self.sampler.default_of(keys);
        if is_truthy(default) && reach == Reach::Fill {
            return Vec::new();
        }
        let mut found = Vec::new();
        if let Value::Bool(on) = default {
            found.push(json!(!on));
        } else if !default.is_array() && !default.is_object() && !matches!(term.shape(), Shape::Value(_)) {
            term.visit(&mut |part| {
                match part.shape() {
                    Shape::Literal(Value::Number(number)) if !default.is_string() || *default == "" => {
                        found.extend(
                            number
                                .as_u64()
                                .into_iter()
                                .flat_map(|own| [own, own.saturating_add(1), own.saturating_sub(1)])
                                .map(Value::from),
                        );
                    }
                    Shape::Literal(text @ Value::String(word)) if !default.is_number() && is_a_word(word) => {
                        found.push(text.clone())
                    }
                    Shape::Literal(truth @ Value::Bool(_)) if default.is_null() => found.push(truth.clone()),
                    _ => {}
                }
                // The first argument of these names a type.
                !matches!(part.shape(), Shape::Call(name, _) if name == "kindIs" || name == "typeIs")
            });
        }
        if is_truthy(default) {
            let choices = self.sampler.schemas_of(keys).flat_map(|schema| schema.choices());
            found.extend(choices.cloned().chain((reach == Reach::Unset).then_some(Value::Null)));
        } else if default.is_number() {
            found.push(1.into());
        } else if !default.is_boolean() {
            let is_printed = |length: usize| landings(&self.sampler.outline.uses_of(&keys[..length])).next().is_some();
            let is_only_tested =
                || self.sampler.outline.fields_of(keys).is_empty() && !(1..=keys.len()).any(is_printed);
            found.extend(
                self.sampler
                    .sample(keys)
                    .map(|sample| sample.value)
                    .or_else(|| (default.is_null() && is_only_tested()).then_some(true.into())),
            );
        }
        found
    }
}

pub fn is_a_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
}

/// The condition and the two sides of what a helper prints, where it is compared with a constant.
fn branches_of<'t>(term: &'t Term, other: &'t Term) -> Option<(&'t Term, [&'t Term; 2], &'t Term)> {
    match term.shape() {
        _ if other.reads_values => None,
        Shape::If { condition, then, otherwise, .. } => Some((condition, [then, otherwise], other)),
        _ => None,
    }
}

/// Stops at one that costs nothing more than the start.
fn cheapest(options: impl Iterator<Item = Option<Choice>>, start: &Choice) -> Option<Choice> {
    let mut best: Option<Choice> = None;
    for option in options.flatten() {
        if option.cost() == start.cost() {
            return Some(option);
        }
        best = best.filter(|best| best.cost() <= option.cost()).or(Some(option));
    }
    best
}
