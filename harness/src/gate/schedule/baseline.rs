//! Runs a job again for its chart's baseline: every render and dry run, and the installs that gave findings.

use super::jobs::Gate;
use super::lanes::Lane;
use crate::gate::pipeline::job::Ending;
use crate::gate::source::target::Target;
use crate::gate::verdict::ledger::Ledger;
use crate::model::baseline::BaselineRecord;
use crate::model::event::Events;
use crate::model::finding::{Finding, Sighting};
use crate::model::outcome::{JobResult, Subject};
use crate::model::verdict::GateRecord;
use crate::plan::gate::{GateJob, Scope};

/// `ledger` is that of the job itself, which has ended.
pub(super) async fn check(gate: &Gate<'_>, job: &GateJob, lane: &Lane<'_>, ledger: &Ledger<'_>) {
    let for_all = |record: BaselineRecord| vec![record; job.subjects.len()];
    let records = match &gate.targets[job.chart].baseline {
        None => return,
        Some(Err(why)) => {
            ledger.remark(&format!("every finding is new, since the baseline lacks it: {why}"));
            for_all(BaselineRecord::default())
        }
        Some(Ok(baseline)) => {
            let wanted = ledger.wanted_installs();
            let is_quick = job.scope.is_quick || wanted.is_empty();
            let scope = Scope { is_quick, part: None, baseline: Some(wanted), ..job.scope };
            let job = GateJob { scope, cost: 0, ..job.clone() };
            let results = match gate.remembered.recall(&job) {
                Some(results) => {
                    ledger.remark("the baseline's result is reused from an earlier run with the same inputs");
                    Ok(results)
                }
                None => run(gate, baseline, &job, lane).await,
            };
            match results {
                Ok(results) => results.into_iter().map(record_of).collect(),
                Err(reason) => for_all(BaselineRecord::unfinished(reason)),
            }
        }
    };
    ledger.set_baseline(records);
}

/// One result for each of the job's subjects, or why there is none.
async fn run(gate: &Gate<'_>, baseline: &Target, job: &GateJob, lane: &Lane<'_>) -> Result<Vec<JobResult>, String> {
    // Its errors are not the chart's, so they are not told as they are found.
    let unheard = Events::ignored();
    let ledger = Ledger::new(baseline, job, gate.terms, &unheard);
    let mut result = JobResult::new(job.subjects[0].clone(), &job.spec);
    let ending = gate.attempt(baseline, job, lane, &ledger, &mut result).await;
    let is_examined = matches!(ending.map_err(|error| ledger.mask(&error.to_string()))?, Ending::Examined);
    let for_subject = |subject: &Subject| {
        let record = if is_examined { ledger.record(subject.helm) } else { GateRecord::default() };
        JobResult { subject: subject.clone(), gate: Some(record), ..result.clone() }
    };
    let results: Vec<JobResult> = job.subjects.iter().map(for_subject).collect();
    gate.remembered.keep(job, &results);
    Ok(results)
}

/// Without the commands and excerpts, which would lead to today's chart.
fn record_of(result: JobResult) -> BaselineRecord {
    let GateRecord { sightings, unrendered, .. } = result.gate.unwrap_or_default();
    let plain = |own: Sighting| {
        let finding = Finding { reproduce: None, helm_command: None, source: None, rendered: None, ..own.finding };
        Sighting { finding, ..own }
    };
    let sightings = sightings.into_iter().filter(|own| own.skipped.is_none()).map(plain).collect();
    BaselineRecord { sightings, unrendered: unrendered.unwrap_or_default(), unfinished: None }
}
