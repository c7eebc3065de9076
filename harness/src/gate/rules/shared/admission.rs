//! For the rules that ask whether the server takes objects at all, in some other circumstance than the usual dry run.

use super::prelude::*;
use crate::gate::rules::{api_not_served, duplicate_key, field_dropped, rejected, render_failed};
use crate::helm::failure::RenderCause;

/// A third party's missing CRD does not count.
pub fn errors(dry_run: &DryRun, context: &Context) -> Vec<Fault> {
    let fact = Fact::DryRun(dry_run.clone());
    let checks = [api_not_served::check, rejected::check, field_dropped::check, duplicate_key::check];
    let faults = checks.into_iter().flat_map(|check| check(&fact, context));
    faults.filter(|fault| fault.weight == Severity::Error && fault.unknown_group.is_none()).collect()
}

/// What goes wrong with another render of the same values, and does not with the usual one.
pub fn new_errors(other: &OtherRender, context: &Context) -> Vec<Fault> {
    match &other.result {
        Ok(dry_runs) => {
            let failing = other.usual.iter().filter(|usual| !errors(usual, context).is_empty());
            let failing: Vec<_> = failing.map(|usual| usual.rendered.id()).collect();
            let is_new = |dry_run: &&DryRun| failing.iter().all(|known| !known.names(&dry_run.rendered.object));
            dry_runs.iter().filter(is_new).flat_map(|dry_run| errors(dry_run, context)).collect()
        }
        // Its words hold the version, and must not keep the versions' findings apart.
        Err(failure) if failure.cause == RenderCause::KubeVersion => {
            vec![Fault { file: Some("Chart.yaml".to_owned()), ..render_failed::fault(failure).field("kubeVersion") }]
        }
        Err(failure) => vec![render_failed::fault(failure)],
    }
}

/// The faults of a sample that no longer applies after a command, under the rule of that command.
pub fn of_a_later_sample(rule: Rule, dry_run: &DryRun, context: &Context) -> Vec<Fault> {
    errors(dry_run, context)
        .into_iter()
        .map(|fault| fault.retold(rule, "afterwards a sample no longer applies"))
        .collect()
}
