//! Chooses the values of an earlier release that this one may no longer honour. Only renders can tell.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::samples::marker;
use super::solver::{Reach, Solver};
use crate::gate::templates::{EACH, How, KEY, is_truthy};
use crate::model::object::Json;
use crate::model::values::{Assignments, Keys, at};

/// Of the places in which a value is used.
const MOST_WAYS: usize = 2;

pub struct Suspect {
    /// The topmost key that has gone with it.
    pub topmost: Keys,
    pub keys: Keys,
    /// What else must be set for it to count.
    pub opening: Assignments,
    pub value: Value,
    /// What a user of the earlier release may really have set. Only its refusal counts.
    pub credible: Option<Value>,
}

/// The likeliest come first.
pub fn suspects(earlier: &Solver, current: &Solver) -> Vec<Suspect> {
    let (old, new) = (&earlier.sampler, &current.sampler);
    let whole = |keys: &Keys| keys.split(|key| key == EACH || key == KEY).next().unwrap_or_default().to_vec();
    let mut all: BTreeSet<Keys> = old.outline.uses.keys().map(whole).collect();
    leaves(&old.values, &[], &mut all);
    all.retain(|keys| {
        old.outline.reads.includes(keys)
            && earlier.may_change(keys)
            && old.default_of(keys).entries("").next().is_none()
    });
    let has_left = |keys: &[String]| at(&new.values, keys).is_none() && at(&old.values, keys).is_some();
    let is_unused = |keys: &[String]| new.outline.uses_of(keys).is_empty() && new.outline.fields_of(keys).is_empty();
    let (mut suspects, published) = (Vec::new(), old.tree.defaults());
    for keys in all {
        let is_unread = !new.outline.reads.includes(&keys);
        let [was, now] = [old, new].map(|own| own.default_of(&keys));
        let is_retyped = !was.is_null() && !now.is_null() && std::mem::discriminant(was) != std::mem::discriminant(now);
        let is_guarded = |solver: &Solver| solver.refusals_near([&keys].into_iter()).count();
        let is_suspect = is_unread
            || has_left(&keys)
            || is_retyped
            || (is_unused(&keys) && !old.outline.uses_of(&keys).is_empty())
            || is_guarded(current) > is_guarded(earlier);
        let breaks_the_schema = |value: &Value| {
            new.schemas_of(&keys).any(|own| {
                !own.admits_the_type_of(value) || !(own.choices().is_empty() || own.choices().contains(value))
            })
        };
        let mut values = alternatives(earlier, &keys, at(&published, &keys));
        // To set what has become the default changes nothing, although it is honoured.
        values.retain(|(own, _)| own != now);
        values.sort_by_key(|(value, _)| !breaks_the_schema(value));
        let Some((value, is_credible)) =
            values.into_iter().next().filter(|(own, _)| is_suspect || breaks_the_schema(own))
        else {
            continue;
        };
        let credible =
            if is_credible || has_left(&keys) { Some(value.clone()) } else { Some(was.clone()).filter(is_truthy) };
        let is_gone = |length: &usize| {
            at(&new.values, &keys[..*length]).is_none() && (has_left(&keys[..*length]) || is_unused(&keys[..*length]))
        };
        let topmost = keys[..(1..keys.len()).find(is_gone).unwrap_or(keys.len())].to_vec();
        // A value that only needs another switch now is still honoured.
        let further = openings(current, &keys).into_iter().next().unwrap_or_default();
        for own in openings(earlier, &keys) {
            let opening = further.clone().into_iter().chain(own).collect();
            let suspect = Suspect {
                topmost: topmost.clone(),
                keys: keys.clone(),
                opening,
                value: value.clone(),
                credible: credible.clone(),
            };
            suspects.push((!is_unread, suspect));
        }
    }
    suspects.sort_by_key(|(is_read, own)| (*is_read, own.opening.len()));
    suspects.into_iter().map(|(_, suspect)| suspect).collect()
}

fn leaves(values: &Value, above: &[String], found: &mut BTreeSet<Keys>) {
    for (key, value) in values.entries("") {
        let keys = [above, std::slice::from_ref(key)].concat();
        leaves(value, &keys, found);
        found.insert(keys);
    }
}

/// Values other than the default, each with whether a user could have meant it.
fn alternatives(solver: &Solver, keys: &[String], published: Option<&Value>) -> Vec<(Value, bool)> {
    let (sampler, default) = (&solver.sampler, solver.sampler.default_of(keys));
    let uses = sampler.outline.uses_of(keys);
    let compared = uses.iter().filter_map(|own| if let How::Compared(value) = &own.how { Some(value) } else { None });
    let named = sampler.schemas_of(keys).flat_map(|schema| schema.choices()).chain(compared);
    let made_up = match default {
        Value::Bool(on) => Some((json!(!on), true)),
        // No mask would know a user's own number once it is raised, so this starts from the chart's.
        Value::Number(_) => Some((json!(published.and_then(Value::as_i64).unwrap_or(1).saturating_add(1)), true)),
        Value::String(text) if !text.is_empty() => Some((marker(keys).into(), false)),
        Value::Array(items) if !items.is_empty() => Some((items.iter().chain(items.first()).cloned().collect(), false)),
        _ => {
            let is_only_tested = uses.iter().all(|own| own.how == How::Tested) && default.is_null();
            sampler
                .sample(keys)
                .map(|own| (own.value, own.is_certain))
                .or(is_only_tested.then_some((json!(true), true)))
        }
    };
    named
        .filter(|own| is_truthy(own))
        .map(|own| (own.clone(), true))
        .chain(made_up)
        .filter(|(own, _)| own != default)
        .collect()
}

/// The settings under which the templates come to a value, the fewest first.
fn openings(solver: &Solver, keys: &[String]) -> Vec<Assignments> {
    let outline = solver.sampler.outline;
    let within =
        outline.uses.range(keys.to_vec()..).take_while(|(own, _)| own.starts_with(keys)).flat_map(|(_, uses)| uses);
    let around = (1..=keys.len()).flat_map(|length| {
        outline.uses_of(&keys[..length]).into_iter().filter(move |own| length == keys.len() || own.how != How::Tested)
    });
    let mut all = Vec::new();
    for own in within.chain(around) {
        let Some(mut set) = solver
            .enter(&own.guards, solver.start(Reach::Change))
            .and_then(|own| solver.remedied(own))
            .map(|own| own.set)
        else {
            continue;
        };
        set.retain(|other, _| !other.starts_with(keys) && !keys.starts_with(other));
        if !all.contains(&set) {
            all.push(set);
        }
    }
    all.extend(all.is_empty().then(Assignments::new));
    all.sort_by_key(Assignments::len);
    all.truncate(MOST_WAYS);
    all
}
