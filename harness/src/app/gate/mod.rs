//! Drives the gate: finds the charts, plans their jobs, and examines each on a cluster of the pool.

mod bench;
mod cycle;
pub mod discovery;
mod from;
mod installs;
mod job;
mod ledger;
mod lines;
mod look;
mod manifests;
mod mixtures;
mod portability;
mod remarks;
mod room;
mod spread;
mod stranded;
pub mod target;
mod trials;
mod upgrade;
mod variants;

use std::path::Path;
use std::time::Instant;

use self::ledger::Ledger;
use self::target::Target;
use super::options::Execution;
use crate::engine::{Access, Pool, Session};
use crate::model::Locked;
use crate::model::error::{Blame, Result};
use crate::model::event::{Event, Events};
use crate::model::outcome::{JobResult, Outcome, Subject};
use crate::model::rule::Severity;
use crate::plan::gate::GateJob;
use crate::plan::policy::by_cluster;

pub struct Gate<'a> {
    pub pool: &'a Pool,
    pub execution: &'a Execution,
    /// Where served programs start.
    pub root: &'a Path,
    pub targets: &'a [Target],
    pub events: &'a Events,
}

/// How a job ended that met no error.
enum Ending {
    Examined,
    /// Helm found that the chart's `kubeVersion` leaves this patch out.
    Excluded(String),
}

impl Gate<'_> {
    pub async fn run(&self, jobs: &[GateJob]) {
        let run_group = async |jobs: Vec<&GateJob>| {
            for job in &jobs {
                self.run_job(job)
                    .await
                    .into_iter()
                    .for_each(|result| self.events.emit(Event::Finished(Box::new(result))));
            }
            if !self.execution.watch {
                self.pool.retire(&jobs[0].spec).await;
            }
        };
        self.pool.work_through(by_cluster(jobs, |job| &job.spec), run_group).await;
    }

    async fn run_job(&self, job: &GateJob) -> Vec<JobResult> {
        let (start, target) = (Instant::now(), &self.targets[job.chart]);
        let mut result = JobResult::new(job.subjects[0].clone(), &job.spec);
        if let Some(skip) = &job.skip {
            self.execution.policy().leave_out(&mut result, skip);
            return job
                .subjects
                .iter()
                .map(|subject| JobResult { subject: subject.clone(), ..result.clone() })
                .collect();
        }
        let ledger = Ledger::new(target, job);
        let ending = match &job.exclusion {
            Some(reason) => Ok(Ending::Excluded(reason.clone())),
            None => self.attempt(job, &ledger, &mut result).await,
        };
        match &ending {
            Ok(Ending::Examined) => {}
            Ok(Ending::Excluded(reason)) => {
                self.execution.policy().skip(&mut result, reason);
                result.out_of_range = result.outcome == Outcome::Skipped;
            }
            Err(error)
                if job.is_optional
                    && result.server.is_none()
                    && [Blame::Unavailable, Blame::NotOffered].contains(&error.blame()) =>
            {
                self.execution
                    .policy()
                    .skip(&mut result, &format!("{}; the gate chose it, and --k8s names others", error.message()));
            }
            Err(error) => result.fail_to_find_out(error.blame(), &ledger.mask(&error.to_string())),
        }
        result.notes.extend(ledger.remarks());
        result.duration_ms = start.elapsed().as_millis() as u64 / job.subjects.len() as u64;
        let has_record = result.server.is_some() && !matches!(ending, Ok(Ending::Excluded(_)));
        let for_helm = |subject: &Subject| JobResult {
            subject: subject.clone(),
            gate: has_record.then(|| ledger.record(subject.helm)),
            ..result.clone()
        };
        job.subjects.iter().map(for_helm).collect()
    }

    async fn attempt(&self, job: &GateJob, ledger: &Ledger<'_>, result: &mut JobResult) -> Result<Ending> {
        let target = &self.targets[job.chart];
        let lease = self.pool.lease(&job.spec, &whole_cluster()).await?;
        let cluster = lease.cluster();
        result.server = Some(cluster.server.clone());
        let _task = self.events.task(format!("checking {} on {}", target.name, job.spec.k8s));
        if !cluster.runs_containers().await? {
            result.notes.push("no image was run; `--backend kind` runs them".to_owned());
        }
        let examine = async {
            let session =
                Session::open(&lease, &self.pool.programs, self.root, target.config.namespace.as_deref()).await?;
            let ending = job::examine(self, &session, job, ledger).await;
            session.notes.locked().iter().for_each(|note| ledger.remark(note.clone()));
            if self.execution.keep && (ending.is_err() || ledger.worst() == Some(Severity::Error)) {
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

fn whole_cluster() -> Access {
    Access::Exclusive { reach: "installs a chart".to_owned(), with_metrics: false }
}
