//! Chooses the switches that are worth trying, alone and in pairs.

use std::collections::BTreeSet;

use super::variant::{Origin, RenderedVariant, Variant};
use crate::model::gate::ChartConfig;
use crate::model::rendered::{HPA, Noise, Render, Rendered, pod_template};
use crate::model::values::Switch;

/// A variant for each switch that the settings leave in. Parents come first.
pub fn singles(base: &Variant, switches: &[Switch], config: &ChartConfig) -> Vec<Variant> {
    let mut chosen: Vec<&Switch> = switches
        .iter()
        .filter(|switch| !switch.with_parents().any(|keys| config.skips(keys)) && config.is_chosen(&switch.name()))
        .collect();
    chosen.sort_by_key(|switch| switch.parents.len());
    chosen.into_iter().map(|switch| base.with(vec![switch.clone()], Origin::Switch)).collect()
}

/// Drops each that renders just what the base or an earlier one does, as a switch that adds nothing to its parents.
pub fn keep_distinct(base: &RenderedVariant, switches: &mut Vec<RenderedVariant>, noise: &Noise) {
    let mut seen = BTreeSet::from([noise.digests(&base.render)]);
    switches.retain(|switch| seen.insert(noise.digests(&switch.render)));
}

/// Each switch that adds an HPA, with each that changes a workload's kind.
pub fn pairs(base: &RenderedVariant, switches: &[RenderedVariant], noise: &Noise) -> Vec<Variant> {
    let differs_by = |first: &Render, second: &Render, is_meant: fn(&Rendered) -> bool| {
        noise.only_in(first, second).iter().any(|rendered| is_meant(rendered))
    };
    let is_workload = |rendered: &Rendered| pod_template(&rendered.object).is_some() && !rendered.is_hook();

    let adds_hpa =
        |switch: &RenderedVariant| differs_by(&switch.render, &base.render, |rendered| rendered.kind() == HPA);
    let changes_kind = |switch: &RenderedVariant| {
        // Nobody who chooses a DaemonSet also turns on an HPA for it.
        differs_by(&base.render, &switch.render, is_workload)
            && !differs_by(&switch.render, &base.render, |rendered| rendered.kind() == "DaemonSet")
            && differs_by(&switch.render, &base.render, |rendered| !rendered.is_hook() && rendered.kind() != HPA)
    };
    // A switch that only inherits the effect from a parent is not it.
    let first_with = |is_meant: &dyn Fn(&RenderedVariant) -> bool| -> Vec<&RenderedVariant> {
        let all: Vec<&RenderedVariant> = switches.iter().filter(|switch| is_meant(switch)).collect();
        let inherits = |switch: &RenderedVariant| {
            all.iter().any(|parent| {
                parent.variant.name != switch.variant.name
                    && switch.variant.builds_on(&parent.variant)
                    && noise.only_in(&switch.render, &parent.render).is_empty()
            })
        };
        all.iter().copied().filter(|switch| !inherits(switch)).collect()
    };
    let (scalers, changers) = (first_with(&adds_hpa), first_with(&changes_kind));
    let pairs = scalers.iter().flat_map(|scaler| {
        changers.iter().map(move |changer| [&scaler.variant.switches[..], &changer.variant.switches].concat())
    });
    pairs.filter(|pair| pair[0] != pair[1]).map(|pair| base.variant.with(pair, Origin::Switch)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::gate::variants::testing::{Chart, names};

    #[test]
    fn a_skipped_switch_takes_those_below_it_along() {
        let all = Switch::all_in(&json!({ "a": { "b": false, "enabled": false }, "c": false }));
        let config = ChartConfig { skip_switches: vec!["a.en*".to_owned()], ..ChartConfig::default() };
        assert_eq!(names(&singles(&Variant::defaults(&config.values), &all, &config)), ["c"]);
    }

    #[test]
    fn an_hpa_is_paired_with_a_stateful_set_and_not_with_a_daemon_set() {
        let chart = Chart(|on| {
            let workload = ["StatefulSet", "DaemonSet"].into_iter().find(|kind| on(kind)).unwrap_or("Deployment");
            [workload].into_iter().chain(on("hpa").then_some(HPA)).collect()
        });
        let (base, mut switches) = chart.with_each(&["hpa", "StatefulSet", "DaemonSet", "idle"]);
        keep_distinct(&base, &mut switches, &Noise::default());
        assert_eq!(switches.len(), 3);
        assert_eq!(names(&pairs(&base, &switches, &Noise::default())), ["hpa + StatefulSet"]);
    }
}
