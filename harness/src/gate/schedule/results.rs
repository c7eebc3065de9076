//! Gives each job's results to the report, however the job ends.
//!
//! Under `--time-limit` a job runs twice: for the given values, and then whole. The first results are held back, and
//! stand in for what the second run does not come to.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use super::jobs::Gate;
use crate::gate::evidence::STOPPED;
use crate::gate::pipeline::stages_of;
use crate::gate::variants::Variant;
use crate::gate::verdict::ledger::Ledger;
use crate::model::Locked;
use crate::model::error::Blame;
use crate::model::event::Event;
use crate::model::matrix::Spec;
use crate::model::outcome::{JobResult, Outcome, Subject};
use crate::model::stage::Stage;
use crate::plan::gate::GateJob;

const INTERRUPTED: &str = "the run was interrupted";
const OUT_OF_TIME: &str = "the time limit ran out";

/// What is left open when it is dropped is reported as far as it is known.
pub struct Results<'a> {
    gate: &'a Gate<'a>,
    open: Mutex<HashMap<(Subject, Spec), Open<'a>>>,
}

struct Open<'a> {
    job: &'a GateJob,
    /// Empty until the given values are through.
    so_far: Vec<JobResult>,
    has_every_dry_run: bool,
}

fn name_of(job: &GateJob) -> (Subject, Spec) {
    (job.subjects[0].clone(), job.spec.clone())
}

impl<'a> Results<'a> {
    pub fn new(gate: &'a Gate<'a>, jobs: &'a [GateJob]) -> Self {
        let open = |job| (name_of(job), Open { job, so_far: Vec::new(), has_every_dry_run: false });
        Self { gate, open: Mutex::new(jobs.iter().map(open).collect()) }
    }

    pub fn is_open(&self, job: &GateJob) -> bool {
        self.open.locked().contains_key(&name_of(job))
    }

    pub fn finish(&self, job: &GateJob, results: Vec<JobResult>) {
        self.open.locked().remove(&name_of(job));
        for result in results {
            self.gate.events.emit(Event::Finished(JobResult { is_a_part: job.scope.part.is_some(), ..result }.into()));
        }
    }

    fn why_cut_short(&self) -> &'static str {
        if self.gate.deadline.is_some_and(|deadline| Instant::now() >= deadline) { OUT_OF_TIME } else { INTERRUPTED }
    }

    /// Adds to the first run's results that the other values are not through.
    fn cut_short(&self, Open { job, mut so_far, has_every_dry_run }: Open) -> Vec<JobResult> {
        let (gate, target) = (self.gate, &self.gate.targets[job.chart]);
        let dry_runs = (!has_every_dry_run).then_some(Stage::DryRun);
        let stages: Vec<Stage> = dry_runs.into_iter().chain((!job.scope.is_quick).then_some(Stage::Install)).collect();
        let ledger = Ledger::new(target, job, gate.terms, gate.events);
        ledger.leave_out(
            &stages,
            self.why_cut_short(),
            &Variant::defaults(&target.config.values).renamed("other values"),
        );
        for result in &mut so_far {
            result
                .gate
                .iter_mut()
                .for_each(|record| record.sightings.extend(ledger.record(result.subject.helm).sightings));
        }
        so_far
    }
}

impl Drop for Results<'_> {
    fn drop(&mut self) {
        let open = std::mem::take(&mut *self.open.locked());
        for open in open.into_values() {
            let job = open.job;
            if !open.so_far.is_empty() {
                self.finish(job, self.cut_short(open));
            } else if self.why_cut_short() == OUT_OF_TIME {
                let mut result = JobResult::new(job.subjects[0].clone(), &job.spec);
                result.fail_to_find_out(Blame::Environment, &too_early());
                let for_subject = |subject: &Subject| JobResult { subject: subject.clone(), ..result.clone() };
                self.finish(job, job.subjects.iter().map(for_subject).collect());
            }
        }
    }
}

fn too_early() -> String {
    format!("{OUT_OF_TIME} before the given values were through\nraise --time-limit, or share the work with --shard")
}

/// Gives one run of a job to the results as it is dropped. An interrupt and the time limit drop the job, so those too
/// report what has been found.
pub struct JobReport<'a, 'run> {
    pub results: &'a Results<'run>,
    pub job: &'a GateJob,
    pub ledger: &'a Ledger<'a>,
    pub result: JobResult,
    pub start: Instant,
    pub has_ended: bool,
}

impl JobReport<'_, '_> {
    fn for_each_subject(&self, has_record: bool) -> Vec<JobResult> {
        let mut result = self.result.clone();
        result.notes.extend(self.ledger.remarks());
        result.duration_ms = self.start.elapsed().as_millis() as u64 / self.job.subjects.len() as u64;
        let for_subject = |subject: &Subject| {
            let gate = has_record.then(|| self.ledger.record(subject.helm));
            JobResult { subject: subject.clone(), gate, ..result.clone() }
        };
        self.job.subjects.iter().map(for_subject).collect()
    }
}

impl Drop for JobReport<'_, '_> {
    fn drop(&mut self) {
        let (results, job, has_started) = (self.results, self.job, self.result.server.is_some());
        if !self.has_ended {
            if let Some(open) = results.open.locked().get_mut(&name_of(job)).filter(|open| !open.so_far.is_empty()) {
                open.has_every_dry_run = self.ledger.has_ended(Stage::Install);
                return open.so_far.iter_mut().zip(self.for_each_subject(true)).for_each(|(own, more)| own.join(more));
            }
            if !has_started {
                return;
            }
            let reason = if results.why_cut_short() == OUT_OF_TIME { too_early() } else { INTERRUPTED.to_owned() };
            self.result.fail_to_find_out(Blame::Environment, &reason);
        }
        let has_record = has_started && matches!(self.result.outcome, Outcome::Passed | Outcome::Error);
        if has_record {
            let stages = stages_of(&results.gate.targets[job.chart]);
            self.ledger.close(&stages, self.result.reason.as_deref().unwrap_or(STOPPED));
        }
        let own = self.for_each_subject(has_record);
        if job.scope.is_for_given_values && self.result.outcome == Outcome::Passed {
            // A check of nothing is no pass, and only other values can tell whether the chart has any object.
            let so_far = if self.ledger.has_only_empty_renders() { Vec::new() } else { own };
            results.open.locked().entry(name_of(job)).and_modify(|open| open.so_far = so_far);
        } else {
            results.gate.remembered.keep(job, &own);
            results.finish(job, own);
        }
    }
}
