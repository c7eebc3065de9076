//! Finds the values without which a switch is no use, such as the host of the Ingress that it brings.

use super::solver::{Choice, Reach, Solver};
use crate::gate::templates::{How, Use, is_truthy};
use crate::model::values::{Assignments, Switch};

/// What to try with the switch, from the least to the most: what the chart requires, then the empty values that it
/// prints regardless, and then all the empty values that the switch brings into use.
pub fn attempts(solver: &Solver, switch: &Switch) -> Vec<Assignments> {
    let mut on = solver.start(Reach::Fill);
    on.set.extend(switch.with_parents().map(|keys| (keys.clone(), true.into())));
    let mut choice = solver.remedied(on.clone()).unwrap_or_else(|| on.clone());
    let mut attempts = vec![choice.set.clone()];
    let is_reached = |own: &Use, choice: &Choice| own.guards.as_term().truth(choice) != Some(false);
    let empty = solver
        .sampler
        .outline
        .uses
        .iter()
        .filter(|(keys, _)| solver.may_change(keys) && !is_truthy(solver.sampler.default_of(keys)));
    let empty: Vec<_> = empty.filter(|(keys, _)| !solver.sampler.default_of(keys).is_boolean()).collect();
    for is_printed_regardless in [true, false] {
        for (keys, uses) in &empty {
            let printing = || uses.iter().filter(|own| matches!(own.how, How::Printed { .. } | How::Ranged { .. }));
            let Some(sample) = solver.sampler.sample(keys) else { continue };
            let filled = |choice| solver.assign(choice, keys, sample.value.clone());
            let (Some(off), Some(with_it)) = (filled(solver.start(Reach::Fill)), filled(on.clone())) else { continue };
            let is_brought = !printing().any(|own| is_reached(own, &off))
                && printing().any(|own| is_reached(own, if is_printed_regardless { &on } else { &with_it }));
            if is_brought {
                choice = filled(choice.clone()).and_then(|choice| solver.remedied(choice)).unwrap_or(choice);
            }
        }
        attempts.push(choice.set.clone());
    }
    attempts.iter_mut().for_each(|set| set.retain(|keys, _| !on.set.contains_key(keys)));
    attempts.retain(|set| !set.is_empty());
    attempts.dedup();
    attempts
}

/// An HPA can measure only the pods that request something.
pub fn for_autoscaling(solver: &Solver) -> Assignments {
    let is_for_a_container = |own: &Use| matches!(&own.how, How::Printed { landing, .. } if landing.keys.ends_with(&["containers", "resources"].map(str::to_owned)));
    let empty = solver.sampler.outline.uses.iter().filter(|(keys, uses)| {
        uses.iter().any(is_for_a_container) && solver.may_change(keys) && !is_truthy(solver.sampler.default_of(keys))
    });
    empty.filter_map(|(keys, _)| Some((keys.clone(), solver.sampler.sample(keys)?.value))).collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::with_solver;
    use super::*;
    use crate::model::values::dotted;

    #[test]
    fn a_switch_gets_what_it_requires_before_what_it_merely_offers() {
        let values = "lit: false\nkey: ''\nhost: ''\nclass: ''\nother: ''";
        let template = "a: {{ .Values.other }}\n{{- if .Values.lit }}\nb: {{ required \"\" .Values.key }}\nc: {{ .Values.host }}\n\
            {{- with .Values.class }}\nd: {{ . }}{{ end }}{{ end }}";
        let attempts =
            with_solver(values, template, |solver| attempts(solver, &Switch::all_in(&solver.sampler.values)[0]));
        let names = attempts.iter().map(|set| Vec::from_iter(set.keys().map(|keys| dotted(keys))).join(" "));
        assert_eq!(Vec::from_iter(names), ["key", "host key", "class host key"]);
    }
}
