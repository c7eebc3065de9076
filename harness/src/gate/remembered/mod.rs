//! Results of earlier runs, each stored under a hash of all that it depends on.

mod key;

use std::path::PathBuf;
use std::time::Duration;

use self::key::Key;
use super::source::crds::RealCrds;
use super::source::target::Target;
use crate::host::files;
use crate::model::event::Event;
use crate::model::outcome::{Backend, JobResult, Outcome};
use crate::model::verdict::GateRecord;
use crate::model::version::Helm;
use crate::plan::gate::GateJob;
use crate::programs::{Installed, Package, Programs, Wanted};
use crate::redact;

/// Each edit of a chart adds results, so old ones have to go.
const LIFETIME: Duration = Duration::from_hours(30 * 24);

pub struct Remembered<'a> {
    programs: &'a Programs,
    crds: &'a RealCrds,
    /// For each target, and for its baseline: all that its jobs share. None where that cannot be known.
    shared: Vec<[Option<Key>; 2]>,
    may_reuse: bool,
}

impl<'a> Remembered<'a> {
    pub fn new(programs: &'a Programs, crds: &'a RealCrds, targets: &[Target], may_reuse: bool) -> Self {
        let is_old = |entry: &std::fs::DirEntry| {
            let written = entry.metadata().and_then(|found| found.modified());
            written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFETIME))
        };
        let entries = programs.cache().results().read_dir().into_iter().flatten().flatten();
        entries.filter(is_old).for_each(|entry| drop(files::remove(&entry.path())));
        let of_the_run = Key::of_the_tool().and_then(|key| key.with_crds(crds.files()));
        let key_of = |target: &Target| of_the_run.clone()?.with_target(target);
        let keys_of = |target: &Target| [key_of(target), target.baseline.iter().flatten().find_map(|own| key_of(own))];
        let shared = targets.iter().map(keys_of).collect();
        Self { programs, crds, shared, may_reuse }
    }

    /// One result for each of the job's subjects.
    pub fn recall(&self, job: &GateJob) -> Option<Vec<JobResult>> {
        let (file, used) = self.place_of(job).filter(|_| self.may_reuse)?;
        let results: Vec<JobResult> = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
        if !results.iter().map(|result| &result.subject).eq(&job.subjects) {
            return None;
        }
        used.into_iter().for_each(|program| self.programs.events().emit(Event::Using(program.provenance)));
        Some(results.into_iter().map(|result| JobResult { reused: true, duration_ms: 0, ..result }).collect())
    }

    /// A cache that cannot be written only costs the work next time.
    pub fn keep(&self, job: &GateJob, results: &[JobResult]) {
        let is_whole = |record: &GateRecord| record.baseline.as_ref().is_none_or(|own| own.unfinished.is_none());
        let has_found_out =
            |result: &JobResult| result.outcome == Outcome::Passed && result.gate.as_ref().is_some_and(is_whole);
        if let Some((file, _)) = self.place_of(job)
            && results.iter().all(has_found_out)
            && !self.crds.has_missed_any()
            && let Ok(mut stored) = serde_json::to_value(results)
        {
            redact::outgoing_report(&mut stored);
            let _ = files::write_private(&file, stored.to_string());
        }
    }

    /// With the programs that the job runs. Images, and a cluster that the user named, can change unseen.
    fn place_of(&self, job: &GateJob) -> Option<(PathBuf, Vec<Installed>)> {
        let shared = self.shared[job.chart][usize::from(job.scope.baseline.is_some())]
            .clone()
            .filter(|_| job.spec.backend == Backend::Process && job.runs())?;
        let wanted = [Wanted::kubernetes(Package::Server, job.spec.k8s), Wanted::etcd()];
        let used = wanted.into_iter().chain(job.helms().map(Wanted::helm)).map(|own| self.programs.cached(&own));
        let used: Vec<Installed> = used.collect::<Option<_>>()?;
        // These are fetched only for a job that comes to need them.
        let successor = job.successor.map(|k8s| Wanted::kubernetes(Package::Server, k8s));
        let further = successor.into_iter().chain([Wanted::helm(Helm::Major(3))]);
        let all = used.iter().cloned().chain(further.filter_map(|own| self.programs.cached(&own)));
        let key = shared.with_job(job, &Vec::from_iter(all.map(|program| program.provenance)))?;
        Some((self.programs.cache().results().join(format!("{}.json", key.finish())), used))
    }
}
