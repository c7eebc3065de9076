//! Runs a command's work and reports it: once, or under `--watch` again after each change, on warm clusters.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use super::options::{Clusters, Execution, Footprint};
use super::output;
use crate::cluster::leftovers;
use crate::engine::Pool;
use crate::host::cluster_locks::ClusterLocks;
use crate::input::paths::real;
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::event::{Event, Events};
use crate::programs::Cache;
use crate::report::{Exit, Report, style};

/// What a round adds to its report, beside the events.
#[derive(Default)]
pub struct Round {
    /// The jobs of the whole plan, in all its shards.
    pub total: usize,
    pub notes: Vec<String>,
    /// Nothing to do is no failure, as when no chart has changed.
    pub may_be_empty: bool,
    pub orphans: Vec<String>,
}

#[derive(Default)]
pub struct Changes {
    /// The files that changed since a round last came to its end. None until one has.
    pub unanswered: Option<BTreeSet<PathBuf>>,
    /// Those that began this round.
    pub latest: BTreeSet<PathBuf>,
}

impl Changes {
    pub fn is_first(&self) -> bool {
        self.unanswered.is_none()
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.unanswered.iter().flatten()
    }

    pub fn touch(&self, folder: &Path) -> bool {
        let folder = real(folder);
        self.paths().any(|path| path.starts_with(&folder))
    }
}

/// What an edit does to a round of `--watch` that is under way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    Waits,
    /// Its answer would be out of date, so it is dropped, and the next begins.
    EndsTheRound,
}

pub fn run(
    clusters: &Clusters,
    execution: &Execution,
    footprint: Footprint,
    watched: &[PathBuf],
    edit: Edit,
    round: impl AsyncFn(&Pool, &Changes, &Events) -> Result<Round>,
) -> Result<Exit> {
    output::check(&execution.report)?;
    let report = Arc::new(Mutex::new(Report::new()));
    let (mut exit, shared) = (Exit::Held, report.clone());
    let publish = |round: Round| {
        let mut report = report.locked().end_round();
        (report.plan.shard, report.plan.total) = (execution.shard, round.total);
        (report.notes, report.may_be_empty, report.orphans) = (round.notes, round.may_be_empty, round.orphans);
        report.conclude();
        output::publish(&report, &execution.report).map(|()| report.exit())
    };
    let mut last = None;
    let attended = super::attend_with(
        move |event| shared.locked().take(event),
        async |events| {
            let pool = new_pool(clusters, execution, footprint, &events).await?;
            if !execution.watch {
                last = Some(round(&pool, &Changes::default(), &events).await?);
                return Ok(());
            }
            let ignored: Vec<PathBuf> =
                execution.report.iter().filter_map(|destination| std::path::absolute(&destination.path).ok()).collect();
            let (mut stamps, mut changes) = (stamps_of(watched, &ignored), Changes::default());
            loop {
                let (is_done, changed) = {
                    let mut next = pin!(next_change(watched, &ignored, &mut stamps));
                    let (own_events, is_muted) = mutable(&events);
                    let mut work = Box::pin(round(&pool, &changes, &own_events));
                    let ended = tokio::select! {
                        ended = &mut work => Ok(ended),
                        changed = &mut next, if edit == Edit::EndsTheRound => Err(changed),
                    };
                    is_muted.store(true, Ordering::Relaxed);
                    drop(work);
                    events.emit(Event::Paused);
                    match ended {
                        Ok(ended) => {
                            let published = ended.and_then(publish);
                            // A file in the middle of an edit is no reason to give up the clusters, nor to forget what
                            // else changed.
                            let published = published.inspect_err(|error| style::print_to_stderr(error.render(true)));
                            style::print_to_stderr("watching for changes; Ctrl-C ends this");
                            (published.is_ok(), next.await)
                        }
                        Err(changed) => {
                            report.locked().end_round();
                            style::print_to_stderr("files have changed, so the round starts again");
                            (false, changed)
                        }
                    }
                };
                pool.forget_failures();
                let earlier = if is_done { Some(BTreeSet::new()) } else { changes.unanswered };
                changes = Changes { unanswered: earlier.map(|earlier| &earlier | &changed), latest: changed };
            }
        },
    )?;
    if clusters.is_borrowed() && !execution.keep && !leftovers::find(&Cache::locate()?, false).is_empty() {
        style::print_to_stderr("not all that was made could be removed; `kubecompat clean` tries again and says why");
    }
    if !execution.watch {
        exit = publish(last.unwrap_or_default())?;
    }
    Ok(attended.exit(exit))
}

/// A job that is dropped reports an interrupt, which is no news where the user has only saved a file.
fn mutable(events: &Events) -> (Events, Arc<AtomicBool>) {
    let (events, is_muted) = (events.clone(), Arc::new(AtomicBool::new(false)));
    let flag = is_muted.clone();
    let pass_on = move |event| {
        if !flag.load(Ordering::Relaxed) {
            events.emit(event);
        }
    };
    (Events::to(pass_on), is_muted)
}

/// First removes what killed runs have left.
pub async fn new_pool(
    clusters: &Clusters,
    execution: &Execution,
    footprint: Footprint,
    events: &Events,
) -> Result<Pool> {
    let programs = clusters.sources.programs(events)?;
    if let Err(error) = leftovers::sweep(programs.cache(), false).await {
        events.note(format!("what an earlier run left is still there: {error}"));
    }
    let locks = ClusterLocks::new(programs.cache().folder().join("seats"), execution.clusters_of_all_runs(footprint));
    Ok(Pool::new(programs, execution.clusters_at_once(footprint), locks, events.clone()))
}

type Stamps = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

/// Looking is the same on every file system, mounted ones too, and needs none of the inotify watches that kind is short of.
fn stamps_of(watched: &[PathBuf], ignored: &[PathBuf]) -> Stamps {
    let is_noise = |name: &str| {
        name.starts_with('.')
            || ["~", ".snap.new", ".swp"].iter().any(|end| name.ends_with(end))
            || ["target", "node_modules", "__pycache__"].contains(&name)
    };
    let roots = watched.iter().filter_map(|path| path.canonicalize().ok());
    let entries = roots.flat_map(|root| {
        walkdir::WalkDir::new(root)
            .follow_links(true)
            .into_iter()
            .filter_entry(move |entry| entry.depth() == 0 || !is_noise(&entry.file_name().to_string_lossy()))
    });
    let files = entries
        .flatten()
        .filter(|entry| entry.file_type().is_file() && !ignored.iter().any(|path| path == entry.path()));
    files
        .filter_map(|entry| {
            entry.metadata().ok().map(|found| (entry.into_path(), (found.modified().ok(), found.len())))
        })
        .collect()
}

/// Returns once files have changed and come to rest, since an editor saves in several steps.
async fn next_change(watched: &[PathBuf], ignored: &[PathBuf], known: &mut Stamps) -> BTreeSet<PathBuf> {
    let (mut changed, mut pause) = (BTreeSet::new(), Duration::ZERO);
    loop {
        tokio::time::sleep(pause).await;
        let start = Instant::now();
        let now = stamps_of(watched, ignored);
        pause = (start.elapsed() * 10).max(Duration::from_millis(25));
        let more: Vec<PathBuf> =
            now.keys().chain(known.keys()).filter(|path| now.get(*path) != known.get(*path)).cloned().collect();
        *known = now;
        if more.is_empty() && !changed.is_empty() {
            return changed;
        }
        changed.extend(more);
    }
}
