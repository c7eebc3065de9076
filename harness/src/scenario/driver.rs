//! Drives scenarios: performs a job's steps, has each judged, and holds the transcript against the snapshots.

use crate::engine::serve::as_pod;
use std::collections::BTreeMap;
use std::time::Instant;

use futures_util::{StreamExt, stream};

use super::judge::{self, Failure};
use super::playthrough::Playthrough;
use super::setup::{self, Setup};
use super::snapshots::{self, Snapshots};
use crate::cluster::Cluster;
use crate::engine::{Access, Lease, Pool, Session};
use crate::model::Locked;
use crate::model::error::{Blame, Result};
use crate::model::event::{Event, Events};
use crate::model::mask::MaskRule;
use crate::model::outcome::{JobResult, Outcome, SnapshotState};
use crate::model::snapshot::Snapshot;
use crate::model::step::Action;

use crate::plan::policy::{Policy, by_cluster};
use crate::plan::{Job, Plan};

/// More would only queue up in the API server, and stretch each job's waits toward their deadlines.
const JOBS_AT_ONCE: usize = 12;

pub struct Driver<'a> {
    pub pool: &'a Pool,
    pub policy: Policy,
    pub snapshots: Snapshots,
    /// Those of `matrix.toml`.
    pub masks: Vec<MaskRule>,
    pub update: bool,
}

/// The order of a cluster's jobs. The metrics APIs come once and stay, and an upgraded cluster is thrown away.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Sort {
    upgrades_the_cluster: bool,
    sets_metrics: bool,
    is_alone: bool,
}

impl Sort {
    fn of(job: &Job, access: &Result<Access>) -> Self {
        Self {
            upgrades_the_cluster: job.has(Action::upgrades_the_cluster),
            sets_metrics: job.has(Action::sets_metrics),
            is_alone: access.as_ref().is_ok_and(Access::is_exclusive),
        }
    }
}

impl Driver<'_> {
    /// Runs the jobs of each cluster together, and ends the cluster when they are done.
    pub async fn run_plan(&self, plan: &Plan, events: &Events) {
        let run_group = async |jobs: Vec<&Job>| {
            let spec = &jobs[0].spec;
            let accesses: Vec<_> = stream::iter(jobs)
                .map(async |job| (job, self.access(job).await))
                .buffered(JOBS_AT_ONCE)
                .collect()
                .await;
            // Each sort comes together, so that none queues behind a changeover or pays for a sweep.
            let mut sorts = BTreeMap::<Sort, Vec<_>>::new();
            for (job, access) in accesses {
                sorts.entry(Sort::of(job, &access)).or_default().push((job, access));
            }
            for (sort, jobs) in sorts {
                let at_once = if sort.is_alone { 1 } else { JOBS_AT_ONCE };
                let run = async |(job, access): (&Job, Result<Access>)| {
                    events.emit(Event::Finished(Box::new(self.run_with(job, access).await)))
                };
                stream::iter(jobs).for_each_concurrent(at_once, run).await;
            }
            if !self.policy.watch {
                self.pool.retire(spec).await;
            }
        };
        self.pool.work_through(by_cluster(&plan.jobs, |job| &job.spec), run_group).await;
    }

    pub async fn run_job(&self, job: &Job) -> JobResult {
        self.run_with(job, self.access(job).await).await
    }

    async fn access(&self, job: &Job) -> Result<Access> {
        if job.skip.is_some() {
            return Ok(Access::Shared);
        }
        if self.lacks_namespaces(job).await?.is_some() {
            return Ok(Access::Shared);
        }
        let steps = job.every_step();
        // The set-up comes first, since it may define the kinds that the steps write.
        let lease = self.lease(job, &Access::at_least(&steps)).await?;
        if lease.setup::<setup::Ended>().is_some_and(|ended| !matches!(ended, Ok(Ok(_)))) {
            return Ok(Access::Shared);
        }
        let shares_webhooks =
            job.setup.as_ref().is_some_and(|setup| setup.has(|action| matches!(action, Action::Serve(_))));
        lease.cluster().watching(Access::needed_by(&steps, lease.cluster(), shares_webhooks)).await
    }

    async fn lacks_namespaces(&self, job: &Job) -> Result<Option<String>> {
        let steps = job.every_step().into_iter().chain(job.setup.iter().flat_map(|setup| setup.steps()));
        as_pod::refusal(steps.map(|step| &step.action)).await
    }

    async fn lease(&self, job: &Job, access: &Access) -> Result<Lease> {
        let Some(shared) = &job.setup else { return self.pool.lease(&job.spec, access).await };
        let set_up = async |lease: &Lease| -> setup::Ended {
            lease.cluster().watching(Box::pin(setup::run(shared, lease, &self.pool.programs, &self.masks))).await
        };
        self.pool.lease_after(&job.spec, access, set_up).await
    }

    async fn run_with(&self, job: &Job, access: Result<Access>) -> JobResult {
        let start = Instant::now();
        let mut result = JobResult::new(job.subject.clone(), &job.spec);
        result.file.clone_from(&job.scenario.file);
        match &job.skip {
            Some(skip) => self.policy.leave_out(&mut result, skip),
            None => match async { self.attempt(job, &access?, &mut result).await }.await {
                Err(error) if job.is_optional && [Blame::Unavailable, Blame::NotPulled].contains(&error.blame()) => {
                    self.policy.skip(&mut result, &format!("it requires containers, and {}", error.message()));
                }
                Err(error) => result.fail_to_find_out(error.blame(), &error.to_string()),
                Ok(()) => {}
            },
        }
        result.duration_ms = start.elapsed().as_millis() as u64;
        result
    }

    async fn attempt(&self, job: &Job, access: &Access, result: &mut JobResult) -> Result<()> {
        if let Some(reason) = self.lacks_namespaces(job).await? {
            self.policy.skip(result, &reason);
            return Ok(());
        }
        // A debug build copies each unboxed future into every frame above it, and a trial's thread has 2 MiB of stack.
        let lease = Box::pin(self.lease(job, access)).await?;
        result.server = Some(lease.cluster().server.clone());
        let cluster = lease.cluster();
        if let Some(reason) = self.obstacle(job, access, cluster).await? {
            self.policy.skip(result, &reason);
            return Ok(());
        }
        let played = cluster.watching(Box::pin(self.play(job, &lease, result))).await;
        // A snapshot that differs is explained by its diff.
        let is_unexplained = played.is_err() || (result.outcome == Outcome::Failed && result.pending.is_none());
        let Some(logs) = (if is_unexplained { cluster.plane.export_logs().await } else { None }) else { return played };
        result.details = Some(result.details.iter().chain([&logs]).map(String::as_str).collect::<Vec<_>>().join("\n"));
        played.map_err(|error| error.evidence(logs))
    }

    /// Why a job cannot run on a cluster that is not ours.
    async fn obstacle(&self, job: &Job, access: &Access, cluster: &Cluster) -> Result<Option<String>> {
        Ok(match access {
            _ if cluster.capabilities.writes_cluster_wide => None,
            Access::Exclusive { reach, .. } if !self.policy.allow_cluster_wide => {
                Some(format!("it {reach}; that needs --allow-cluster-wide"))
            }
            _ if job.scenario.requires_containers && !cluster.runs_containers().await? => {
                Some("it requires containers, and this cluster has no real node".to_owned())
            }
            _ => None,
        })
    }

    async fn play(&self, job: &Job, lease: &Lease, result: &mut JobResult) -> Result<()> {
        let setup = match lease.setup::<setup::Ended>() {
            None => None,
            Some(Ok(Ok(setup))) => Some(setup),
            Some(Ok(Err(failure))) => {
                fail(result, failure.clone());
                return Ok(());
            }
            Some(Err(error)) => return Err(error.clone()),
        };

        let namespace = job.scenario.namespace.filter(|_| lease.cluster().capabilities.is_disposable);
        let mut session = Session::open(lease, &self.pool.programs, &job.scenario.folder, namespace).await?;
        setup.iter().for_each(|setup| session.served.share(setup.served.clone()));
        let transcript = self.transcript(job, &session, setup).await;
        result.notes.extend(session.notes.locked().iter().cloned());
        result.api_calls.extend(session.called_apis.locked().iter().cloned());
        if setup.is_some_and(Setup::has_lost_a_program) {
            lease.spoil();
        }

        let subject = job.subject.to_string();
        match transcript {
            Ok(Ok(transcript)) if job.is_recorded() => {
                self.hold_against_snapshots(&subject, transcript, result).await?
            }
            Ok(Ok(_)) => {}
            Ok(Err(failure)) => fail(result, failure),
            // On another's cluster, what the job made must not meet the next job.
            Err(error) => {
                let _ = session.close().await;
                return Err(error);
            }
        }
        if job.scenario.file.is_some() {
            self.snapshots.set_pending(&subject, job.minor(), result.pending.as_deref())?;
        }
        if self.policy.keep && result.outcome == Outcome::Failed {
            lease.keep_for(format!("{subject}, in the namespace {}", session.namespace));
            return Ok(());
        }
        session.close().await
    }

    async fn transcript(
        &self,
        job: &Job,
        session: &Session<'_>,
        setup: Option<&Setup>,
    ) -> Result<Result<String, Failure>> {
        let mut playthrough = Playthrough::new(session, job, &self.masks, setup).await?;
        let transcript = playthrough.transcript().await.map_err(|error| playthrough.masked(error))?;
        Ok(match setup {
            Some(setup) => setup.judge(transcript, &playthrough.masker),
            None => transcript,
        })
    }

    async fn hold_against_snapshots(&self, subject: &str, transcript: String, result: &mut JobResult) -> Result<()> {
        let minor = result.k8s;
        result.calls = judge::calls_in(&transcript);
        let records = self.snapshots.settled_records(subject).await?;
        let state = match records.0.get(&minor) {
            Some(recorded) if *recorded == transcript => SnapshotState::Matched,
            _ if self.update => SnapshotState::Updated,
            Some(_) => SnapshotState::Differs,
            None => SnapshotState::Missing,
        };
        result.snapshot = Some(state);
        let reason = match state {
            SnapshotState::Differs => "the server's answers differ from the snapshot",
            SnapshotState::Missing => "no snapshot is recorded for this version",
            _ if self.update => {
                return self.snapshots.record(subject, &Snapshot { versions: vec![minor], body: transcript }).await;
            }
            _ => return Ok(()),
        };
        (result.outcome, result.reason) = (Outcome::Failed, Some(reason.to_owned()));
        result.diff = Some(snapshots::diff_from(&records, minor, &transcript));
        result.pending = Some(transcript);
        Ok(())
    }
}

fn fail(result: &mut JobResult, Failure { reason, details, diff }: Failure) {
    (result.outcome, result.reason, result.diff) = (Outcome::Failed, Some(reason), diff);
    result.details = Some(details).filter(|details| !details.is_empty());
}
