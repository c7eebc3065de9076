//! Decides whether a fault that comes with made-up values is theirs, or the chart's.

use serde_json::Value;

use super::job::ChartJob;
use crate::gate::explore::pass_through::{Way, quotes_a_sample};
use crate::gate::explore::solver::Solver;
use crate::gate::fault::Fault;
use crate::gate::rules::{self, field_dropped, rejected};
use crate::gate::verdict::severity::lacks_values;
use crate::helm::failure::{RenderCause, RenderFailure};
use crate::model::rendered::Render;
use crate::model::values::{Assignments, at, keys};

/// Whether the gate's values are to blame for a fault, or for any part of it.
pub fn is_the_values_fault(
    job: &ChartJob,
    solver: &Solver,
    fault: &Fault,
    render: &Render,
    values: &Assignments,
) -> bool {
    // These do not say which value they object to.
    let is_unplaced =
        fault.rule == rules::garbled_value::RULE || (fault.rule == rejected::RULE && fault.fields().all(str::is_empty));
    // Two values that each fill the same field are alternatives, of which a user gives one.
    let samples =
        values.iter().filter(|(keys, value)| solver.sampler.sample(keys).is_some_and(|sample| sample.value == **value));
    let are_alternatives = fault.rule == rules::duplicate_key::RULE && samples.count() > 1;
    lacks_values(fault)
        || are_alternatives
        || (is_unplaced && !are_certain(solver, values))
        || fault.fields().any(|field| is_passed_on(job, fault, field, render, values))
}

pub fn is_passed_on(job: &ChartJob, fault: &Fault, field: &str, render: &Render, values: &Assignments) -> bool {
    let Some(rendered) = fault.subject_in(render, job.job.ledger.namespace()) else { return false };
    let way = Way::to(&rendered.object, field);
    if fault.rule == field_dropped::RULE {
        // A field that is in its place, and only behind a feature gate, is for the user of such a cluster to leave out.
        let is_in_its_place = job.dry_runs.answers(rendered).is_some_and(|answers| !answers.has_undeclared_field());
        return way.enters_a_sample(values) || (is_in_its_place && way.ends_at_a_value(values));
    }
    fault.rule == rejected::RULE
        && (way.enters_a_sample(values)
            || way.ends_at_a_value(values)
            || quotes_a_sample(words_on(fault, field), values))
}

/// What a fault says of one field. The server starts with the object's name, which is left out.
pub fn words_on<'f>(fault: &'f Fault, field: &str) -> &'f str {
    let whole = fault.message.split_once("\" is invalid: ").map_or(fault.message.as_str(), |(_, cause)| cause);
    fault.causes.iter().find(|own| own.field == field).map_or(whole, |own| &own.message)
}

/// Whether the chart or Kubernetes vouches for the shape of each value.
pub fn are_certain(solver: &Solver, values: &Assignments) -> bool {
    values.iter().all(|(keys, value)| match solver.sampler.sample(keys) {
        Some(sample) if sample.value == *value => sample.is_certain,
        _ => !value.is_null() && (!value.is_boolean() || solver.sampler.default_of(keys).is_boolean()),
    })
}

/// A nil that the values could fill, and a sample whose shape was only inferred, are no fault of the template.
pub fn is_the_charts_failure(solver: &Solver, failure: &RenderFailure, values: &Assignments) -> bool {
    match failure.cause {
        RenderCause::OnPurpose | RenderCause::KubeVersion => false,
        RenderCause::BrokenYaml | RenderCause::Mistake => !values.values().any(Value::is_null),
        RenderCause::BrokenTemplate => {
            are_certain(solver, values)
                && failure.nil_expression().is_none_or(|own| reads_what_is_not_offered(solver, own))
        }
    }
}

/// Whether an expression goes through a map that no `values.yaml` has, not even in a comment.
fn reads_what_is_not_offered(solver: &Solver, expression: &str) -> bool {
    let path = expression.trim_start_matches('$').strip_prefix(".Values.").filter(|path| !path.contains(' '));
    let Some(map) = path.and_then(|path| Some(keys(path.rsplit_once('.')?.0))) else { return false };
    solver.sampler.tree.charts.iter().all(|chart| {
        let nil = (1..=map.len())
            .map(|length| &map[..length])
            .find(|keys| !at(&solver.sampler.values, &chart.keys_of(keys)).is_some_and(Value::is_object));
        let is_commented = |key: &String| {
            let comments = chart.values_text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
            comments
                .map(|comment| comment.trim_start_matches(['#', ' ']))
                .any(|comment| comment.starts_with(&format!("{key}:")))
        };
        nil.is_none_or(|keys| at(&chart.values, keys).is_none() && !keys.last().is_some_and(is_commented))
    })
}
