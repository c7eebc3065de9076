//! Explores a chart of one template, for tests.

use serde_json::Value;

use super::samples::Sampler;
use super::solver::Solver;
use super::trials::{self, Trial};
use crate::gate::templates::Outline;
use crate::gate::templates::testing::chart;
use crate::model::values::{Switch, dotted};

pub fn with_solver<T>(values: &str, template: &str, work: impl FnOnce(&Solver) -> T) -> T {
    let tree = chart(values, template);
    let (outline, values) = (Outline::of(&tree, &[]), tree.defaults());
    work(&Solver::new(Sampler::new(&tree, &outline, values, Box::new(|_| Value::Null)), Box::new(|_| false)))
}

/// Each trial, as its assignments.
pub fn tried(values: &str, template: &str) -> Vec<String> {
    let shown = |trial: &Trial| {
        Vec::from_iter(trial.set.iter().map(|(keys, value)| format!("{}={value}", dotted(keys)))).join(" ")
    };
    with_solver(values, template, |solver| {
        trials::plan(solver, &Switch::all_in(&solver.sampler.values)).trials.iter().map(shown).collect()
    })
}
