//! Runs the gate's jobs, each on a cluster that it has to itself, and gives their results.

use std::path::Path;
use std::time::Instant;

use super::spares::{Spares, whole_cluster};
use crate::engine::{Pool, Session};
use crate::gate::evidence::STOPPED;
use crate::gate::pipeline::job::{Ending, Job};
use crate::gate::pipeline::{self, stages_of};
use crate::gate::source::crds::RealCrds;
use crate::gate::source::target::Target;
use crate::gate::stages::cluster::{Setup, TestCluster};
use crate::gate::variants::Variant;
use crate::gate::verdict::ledger::Ledger;
use crate::model::Locked;
use crate::model::error::{Blame, Result};
use crate::model::event::{Event, Events};
use crate::model::outcome::{JobResult, Outcome};
use crate::model::rendered::Render;
use crate::model::verdict::GateTerms;
use crate::plan::gate::GateJob;
use crate::plan::policy::{Policy, by_cluster};

const INTERRUPTED: &str = "the run was interrupted";

pub struct Gate<'a> {
    pub pool: &'a Pool,
    pub policy: Policy,
    /// Where served programs start.
    pub root: &'a Path,
    pub targets: &'a [Target],
    pub terms: &'a GateTerms,
    pub crds: &'a RealCrds,
    pub events: &'a Events,
}

impl Gate<'_> {
    pub async fn run(&self, jobs: &[GateJob]) {
        let run_group = async |jobs: Vec<&GateJob>| {
            for job in &jobs {
                self.run_job(job).await;
            }
            if !self.policy.watch {
                self.pool.retire(&jobs[0].spec).await;
            }
        };
        self.pool.work_through(by_cluster(jobs, |job| &job.spec), run_group).await;
    }

    async fn run_job(&self, job: &GateJob) {
        let ledger = Ledger::new(&self.targets[job.chart], job, self.terms, self.events);
        let result = JobResult::new(job.subjects[0].clone(), &job.spec);
        let mut report =
            JobReport { gate: self, job, ledger: &ledger, result, start: Instant::now(), has_ended: false };
        let result = &mut report.result;
        let ending = match (&job.skip, &job.exclusion) {
            (Some(skip), _) => {
                self.policy.leave_out(result, skip);
                Ok(Ending::Examined)
            }
            (None, Some(reason)) => Ok(Ending::Excluded(reason.clone())),
            (None, None) => self.attempt(job, &ledger, result).await,
        };
        match ending {
            Ok(Ending::Examined) => {}
            Ok(Ending::Excluded(reason)) => {
                self.policy.skip(result, &reason);
                result.out_of_range = result.outcome == Outcome::Skipped;
            }
            Err(error)
                if job.is_optional
                    && result.server.is_none()
                    && [Blame::Unavailable, Blame::NotOffered].contains(&error.blame()) =>
            {
                self.policy.skip(result, &format!("{}; the gate chose it, and --k8s names others", error.message()));
            }
            Err(error) => result.fail_to_find_out(error.blame(), &ledger.mask(&error.to_string())),
        }
        report.has_ended = true;
    }

    async fn attempt(&self, job: &GateJob, ledger: &Ledger<'_>, result: &mut JobResult) -> Result<Ending> {
        let target = &self.targets[job.chart];
        let lease = self.pool.lease(&job.spec, &whole_cluster()).await?;
        let cluster = lease.cluster();
        result.server = Some(cluster.server.clone());
        let progress = self.events.task(format!("checking {} on {}", target.name, job.spec.k8s));
        if !cluster.runs_containers().await? {
            result.notes.push("no image was run; `--backend kind` runs them".to_owned());
        }
        let setup = Setup {
            target,
            job,
            allow_cluster_wide: self.policy.allow_cluster_wide,
            redactor: &ledger.redactor,
            crds: self.crds,
        };
        let spares = Spares { pool: self.pool, events: self.events, ledger, are_allowed: !self.policy.keep };
        let run_pipeline = async |session: &Session<'_>| {
            let (cluster, evidence) = TestCluster::set_up(session, setup).await?;
            ledger.edit(|record| {
                record.groups = cluster.groups.iter().filter(|group| group.contains('.')).cloned().collect()
            });
            ledger.take(evidence, &Variant::defaults(&target.config.values), &Render::new());
            pipeline::run(&Job { cluster: &cluster, ledger, progress: &progress, spares: &spares }).await
        };
        let examine = async {
            let session =
                Session::open(&lease, &self.pool.programs, self.root, target.config.namespace.as_deref()).await?;
            ledger.namespace.get_or_init(|| session.namespace.clone());
            let ending = run_pipeline(&session).await;
            session.notes.locked().iter().for_each(|note| ledger.remark(note));
            if self.policy.keep && (ending.is_err() || ledger.has_an_error()) {
                lease.keep_for(format!("{}, in the namespace {}", target.name, session.namespace));
                return ending;
            }
            let closed = session.close().await;
            ending.and_then(|ending| closed.map(|()| ending))
        };
        match cluster.watching(examine).await {
            Err(error) => Err(error.evidence(cluster.plane.export_logs().await.unwrap_or_default())),
            ending => ending,
        }
    }
}

/// Gives a job's results as it is dropped. An interrupt drops the job, so that too reports what has been found.
struct JobReport<'a> {
    gate: &'a Gate<'a>,
    job: &'a GateJob,
    ledger: &'a Ledger<'a>,
    result: JobResult,
    start: Instant,
    has_ended: bool,
}

impl Drop for JobReport<'_> {
    fn drop(&mut self) {
        let Self { gate, job, ledger, result, start, has_ended } = self;
        let has_started = result.server.is_some();
        match (*has_ended, has_started) {
            (true, _) => {}
            (false, true) => result.fail_to_find_out(Blame::Environment, INTERRUPTED),
            (false, false) => return,
        }
        let has_record = has_started && matches!(result.outcome, Outcome::Passed | Outcome::Error);
        if has_record {
            ledger.close(&stages_of(&gate.targets[job.chart]), result.reason.as_deref().unwrap_or(STOPPED));
        }
        result.notes.extend(ledger.remarks());
        result.duration_ms = start.elapsed().as_millis() as u64 / job.subjects.len() as u64;
        for subject in &job.subjects {
            let record = has_record.then(|| ledger.record(subject.helm));
            gate.events
                .emit(Event::Finished(JobResult { subject: subject.clone(), gate: record, ..result.clone() }.into()));
        }
    }
}
