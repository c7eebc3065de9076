//! Runs the gate's jobs, each on a cluster that it has to itself, and gives their results.

use std::path::Path;
use std::time::Instant;

use super::baseline;
use super::lanes::{self, Lane};
use super::results::{JobReport, Results};
use super::spares::{Spares, whole_cluster};
use crate::engine::{Access, Pool, Session};
use crate::gate::edits::Edits;
use crate::gate::pipeline;
use crate::gate::pipeline::job::{Ending, Job};
use crate::gate::remembered::Remembered;
use crate::gate::source::crds::RealCrds;
use crate::gate::source::target::Target;
use crate::gate::stages::cluster::{Setup, TestCluster};
use crate::gate::variants::Variant;
use crate::gate::verdict::ledger::Ledger;
use crate::model::Locked;
use crate::model::error::{Blame, Error, Result};
use crate::model::event::Events;
use crate::model::outcome::{JobResult, Outcome};
use crate::model::rendered::Render;
use crate::model::verdict::GateTerms;
use crate::plan::gate::GateJob;
use crate::plan::policy::Policy;

pub struct Gate<'a> {
    pub pool: &'a Pool,
    pub policy: Policy,
    /// Where served programs start.
    pub root: &'a Path,
    pub targets: &'a [Target],
    pub terms: &'a GateTerms,
    pub crds: &'a RealCrds,
    pub remembered: &'a Remembered<'a>,
    pub edits: &'a Edits,
    /// When the work must stop, by `--time-limit`.
    pub deadline: Option<Instant>,
    pub events: &'a Events,
}

impl Gate<'_> {
    pub async fn run(&self, jobs: &[GateJob]) {
        let results = Results::new(self, jobs);
        for job in jobs {
            self.remembered.recall(job).into_iter().for_each(|known| results.finish(job, known));
        }
        let open = || Vec::from_iter(jobs.iter().filter(|job| results.is_open(job)).cloned());
        let Some(deadline) = self.deadline else { return self.run_all(&results, &open(), !self.policy.watch).await };
        let most_valuable_first = async {
            // Manifests have no other values, so their first run is whole.
            let mut first = open();
            first.iter_mut().for_each(|job| job.scope.is_for_given_values = self.targets[job.chart].chart().is_some());
            self.run_all(&results, &first, false).await;
            self.run_all(&results, &open(), !self.policy.watch).await;
        };
        let _ = tokio::time::timeout_at(deadline.into(), most_valuable_first).await;
    }

    async fn run_all(&self, results: &Results<'_>, jobs: &[GateJob], ends_clusters: bool) {
        // Served programs may listen on fixed ports.
        let may_spread = self.targets.iter().all(|target| target.config.serve.is_empty());
        let run_lane = async |lane: Lane| {
            while self.can_work(&lane).await
                && let Some(job) = lane.next_job()
            {
                self.run_job(results, job, &lane).await;
            }
            let spec = lane.spec;
            // The sweep is better done now than once the user is waiting for the next round.
            if self.policy.watch && self.pool.is_up(spec, lane.number) {
                let _ = self.pool.lease_spare(spec, lane.number, &whole_cluster()).await;
            }
            if lane.end() && ends_clusters {
                self.pool.retire(spec).await;
            }
        };
        let room = if may_spread { self.pool.clusters_at_once() } else { 1 };
        self.pool.work_through(lanes::of(jobs, room), run_lane).await;
    }

    /// A further cluster that fails leaves the jobs to the first, whose failure is theirs.
    async fn can_work(&self, lane: &Lane<'_>) -> bool {
        if lane.number == 0 || lane.is_done() {
            return !lane.is_done();
        }
        let note = |error: &Error| {
            self.events.note(format!("going on without a further {} cluster: {}", lane.spec.k8s.minor, error.message()))
        };
        self.pool.lease_spare(lane.spec, lane.number, &Access::Shared).await.inspect_err(note).is_ok()
    }

    async fn run_job(&self, results: &Results<'_>, job: &GateJob, lane: &Lane<'_>) {
        let ledger = Ledger::new(&self.targets[job.chart], job, self.terms, self.events);
        let result = JobResult::new(job.subjects[0].clone(), &job.spec);
        let mut report = JobReport { results, job, ledger: &ledger, result, start: Instant::now(), has_ended: false };
        let result = &mut report.result;
        let ending = match (&job.skip, &job.exclusion) {
            (Some(skip), _) => {
                self.policy.leave_out(result, skip);
                Ok(Ending::Examined)
            }
            (None, Some(reason)) => Ok(Ending::Excluded(reason.clone())),
            (None, None) => {
                let ending = self.attempt(&self.targets[job.chart], job, lane, &ledger, result).await;
                if matches!(ending, Ok(Ending::Examined)) {
                    Box::pin(baseline::check(self, job, lane, &ledger)).await;
                }
                ending
            }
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

    pub(super) async fn attempt(
        &self,
        target: &Target,
        job: &GateJob,
        lane: &Lane<'_>,
        ledger: &Ledger<'_>,
        result: &mut JobResult,
    ) -> Result<Ending> {
        let (is_the_baseline, no_edits) = (job.scope.baseline.is_some(), Edits::default());
        let edits = if is_the_baseline { &no_edits } else { self.edits };
        let lease = self.pool.lease_spare(&job.spec, lane.number, &whole_cluster()).await?;
        let cluster = lease.cluster();
        result.server = Some(cluster.server.clone());
        let which = if is_the_baseline { "the baseline of " } else { "" };
        let progress = self.events.task(format!("checking {which}{} on {}", target.name, job.spec.k8s));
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
        let spares =
            Spares { pool: self.pool, events: self.events, ledger, are_allowed: lane.is_alone && !self.policy.keep };
        let run_pipeline = async |session: &Session<'_>| {
            let (cluster, evidence) = TestCluster::set_up(session, setup).await?;
            ledger.edit(|record| {
                record.groups = cluster.groups.iter().filter(|group| group.contains('.')).cloned().collect()
            });
            ledger.take(evidence, &Variant::defaults(&target.config.values), &Render::new());
            pipeline::run(&Job { cluster: &cluster, ledger, progress: &progress, spares: &spares, edits }).await
        };
        let examine = async {
            let session =
                Session::open(&lease, &self.pool.programs, self.root, target.config.namespace.as_deref()).await?;
            ledger.namespace.get_or_init(|| session.namespace.clone());
            let ending = run_pipeline(&session).await;
            session.notes.locked().iter().for_each(|note| ledger.remark(note));
            // The whole job follows one for the given values, and finds its errors again.
            if self.policy.keep
                && !is_the_baseline
                && (ending.is_err() || (ledger.has_an_error() && !job.scope.is_for_given_values))
            {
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
