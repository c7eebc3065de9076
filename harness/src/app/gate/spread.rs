//! Spreads a job's life cycles over spare clusters, where the machine has room and the work repays their start.
//!
//! This only works ahead. The job then goes through its life cycles in their order, takes each outcome that is there,
//! and runs the others itself. So the findings do not depend on how many clusters there were.

use std::collections::{HashSet, VecDeque};
use std::sync::Mutex;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::Gate;
use super::bench::Bench;
use super::installs::{Install, InstallKey};
use super::variants::Tried;
use crate::host::machine;
use crate::model::Locked;
use crate::model::error::{Error, Result};
use crate::model::outcome::Backend;

/// In plain life cycles. A start takes as long as three, and the cluster has to do more than make up for it.
const WORK_FOR_A_CLUSTER: usize = 8;
/// The Job controller looks at a finished pod only after a second, for each hook of an install and of an upgrade.
const WORK_WITH_HOOK_JOBS: usize = 5;

struct Queue<'t> {
    waiting: Mutex<VecDeque<Install<'t>>>,
    emptied: CancellationToken,
}

impl<'t> Queue<'t> {
    fn next(&self) -> Option<Install<'t>> {
        let mut waiting = self.waiting.locked();
        if waiting.len() <= 1 {
            self.emptied.cancel();
        }
        waiting.pop_front()
    }
}

impl Bench<'_> {
    /// `installs` are in the order in which the job will ask for them, and `all` has every variant.
    pub async fn work_ahead(&self, gate: &Gate<'_>, installs: &[&Tried], all: &[&Tried]) {
        let config = &self.target.config;
        // Served programs may listen on fixed ports, and no sweep undoes what an install does to a prerequisite.
        let is_self_contained = config.serve.is_empty() && config.prerequisites.is_empty();
        // A cluster that is kept should be the one that saw the fault.
        if self.job.spec.backend != Backend::Process || !is_self_contained || gate.execution.keep {
            return;
        }
        let mut planned = self.foreseen(installs);
        // Two overlap each other's waits. Beyond that, more clusters than cores only slow each other down.
        let room = gate.pool.room_for_spares(&self.job.spec, machine::cores().max(2));
        let spares = room.min(planned.iter().map(|install| self.work_of(install)).sum::<usize>() / WORK_FOR_A_CLUSTER);
        if spares == 0 {
            return;
        }
        planned.sort_by_key(|install| std::cmp::Reverse(self.work_of(install)));
        let queue = Queue { waiting: Mutex::new(planned.into()), emptied: CancellationToken::new() };
        let own = async {
            // The error is the job's only if it comes to ask for this install, and after the findings before it.
            if let Err((key, error)) = self.work_off(&queue, self).await {
                self.memory.locked().done_ahead.insert(key, Err(error));
            }
        };
        let spare = async |number: usize| {
            if let Err(error) = self.with_spare(gate, number, &queue, all).await {
                let cause = self.ledger.mask(error.message());
                gate.events.note(format!("going on without a spare {} cluster: {cause}", self.minor()));
            }
        };
        tokio::join!(own, join_all((1..=spares).map(spare)));
    }

    /// The life cycles of a chart that shows no error.
    fn foreseen<'t>(&self, installs: &[&'t Tried]) -> Vec<Install<'t>> {
        let (mut planned, mut sound_hooks) = (Vec::new(), HashSet::new());
        for tried in installs {
            for helm in self.helms.iter().rev().filter(|helm| self.is_always_installed(helm, tried)) {
                let install = self.plan_install(helm, tried, |hooks| sound_hooks.contains(hooks));
                sound_hooks.insert(install.hooks.clone());
                planned.push(install);
            }
        }
        planned
    }

    fn work_of(&self, install: &Install) -> usize {
        let has_jobs = install.tried.render.iter().any(|rendered| rendered.is_hook() && rendered.kind() == "Job");
        let work = if has_jobs && !install.spares_hooks { WORK_WITH_HOOK_JOBS } else { 1 };
        if self.target.has_previous() { 2 * work } else { work }
    }

    /// A spare that is not up before the work runs out is given up.
    async fn with_spare(&self, gate: &Gate<'_>, number: usize, queue: &Queue<'_>, all: &[&Tried]) -> Result<()> {
        let Some(_seat) = queue.emptied.run_until_cancelled(gate.pool.seats.take()).await else { return Ok(()) };
        let access = super::whole_cluster();
        let lease = gate.pool.lease_spare(&self.job.spec, number, &access);
        let Some(lease) = queue.emptied.run_until_cancelled(lease).await.transpose()? else { return Ok(()) };
        let work = async {
            let session = self.session.again_on(&lease).await?;
            let mut twin = Bench::set_up(gate, &session, self.job, self.ledger).await?;
            twin.learn_from(self);
            twin.keep_namespaces(all).await?;
            twin.work_off(queue, self).await.map_err(|(_, error)| error)?;
            drop(twin);
            session.close().await
        };
        lease.cluster().watching(work).await
    }

    async fn work_off(&self, queue: &Queue<'_>, owner: &Bench<'_>) -> Result<(), (InstallKey, Error)> {
        while let Some(install) = queue.next() {
            let Some(helm) = self.helms.iter().find(|helm| helm.wanted == install.hooks.helm) else { continue };
            let outcome = self.go_through(helm, &install).await.map_err(|error| (install.key(), error))?;
            owner.memory.locked().done_ahead.insert(install.key(), Ok(outcome));
        }
        Ok(())
    }
}
