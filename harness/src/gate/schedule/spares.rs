//! Spreads a job's life cycles over spare clusters, where the machine has room and the work repays their start.

use std::cmp::Reverse;
use std::collections::VecDeque;

use futures_util::future::join_all;

use super::queue::Queue;
use crate::engine::{Access, Pool};
use crate::gate::source::target::ReadyChart;
use crate::gate::stages::cluster::TestCluster;
use crate::gate::stages::life_cycle::{self, LifeCycle};
use crate::gate::stages::release::InstallPlan;
use crate::gate::verdict::ledger::Ledger;
use crate::helm::HelmProgram;
use crate::host::machine;
use crate::model::error::{Error, Result};
use crate::model::event::{Events, Task};
use crate::model::outcome::Backend;
use crate::model::release::Provider;
use crate::model::rendered::Render;
use crate::model::version::Helm;

/// In plain life cycles. A start takes as long as three, and the cluster has to do more than make up for it.
pub(super) const WORK_FOR_A_CLUSTER: usize = 8;
/// Helm sends and awaits hooks one by one, at the install and again at the upgrade.
const WORK_WITH_HOOK_JOBS: usize = 4;
/// A life cycle takes longer with each object.
const OBJECTS_TO_DOUBLE: usize = 25;

pub fn whole_cluster() -> Access {
    Access::Exclusive { reach: "installs a chart".to_owned(), with_metrics: false }
}

/// One life cycle that is to be run.
#[derive(Clone)]
pub(in crate::gate) struct Install {
    pub helm: Helm,
    pub provider: Option<Provider>,
    pub plan: InstallPlan,
}

impl PartialEq for Install {
    /// Two installs of a job that are equal do the same.
    fn eq(&self, other: &Self) -> bool {
        fn key(Install { helm, provider, plan }: &Install) -> impl PartialEq {
            let (variant, objects) = (&plan.whole.variant, Vec::from_iter(plan.accepted.iter().map(|own| own.digest)));
            (helm, provider, &variant.name, &variant.switches, plan.leaves_hooks_out, objects)
        }
        key(self) == key(other)
    }
}

impl Install {
    fn work(&self) -> usize {
        let has_jobs = self.plan.whole.render.iter().any(|rendered| rendered.is_hook() && rendered.kind() == "Job");
        let least = if has_jobs && !self.plan.leaves_hooks_out { WORK_WITH_HOOK_JOBS } else { 1 };
        least + self.plan.accepted.len() / OBJECTS_TO_DOUBLE
    }
}

/// A job's life cycles.
pub(in crate::gate) struct Installs<'a> {
    cluster: &'a TestCluster<'a>,
    chart: &'a ReadyChart,
    progress: &'a Task,
    queue: Queue<Install, LifeCycle>,
    /// Those of every variant.
    objects: Render,
}

impl<'a> Installs<'a> {
    pub fn new(cluster: &'a TestCluster<'a>, chart: &'a ReadyChart, progress: &'a Task, objects: Render) -> Self {
        Self { cluster, chart, progress, queue: Queue::new(), objects }
    }

    /// Lets spares start on these. `is_all` tells that no more will be foreseen.
    pub fn foresee(&self, mut foreseen: Vec<Install>, is_all: bool) {
        foreseen.sort_by_key(|install| Reverse(install.work()));
        self.queue.foresee(foreseen, is_all);
    }

    /// For the job's own cluster, before its first install.
    pub async fn keep_namespaces(&self) -> Result<()> {
        self.cluster.keep_namespaces(&self.objects).await
    }

    /// `helm` is the job's own for this install.
    pub async fn result_of(&self, helm: &HelmProgram, install: &Install) -> Result<LifeCycle> {
        let run = async |other: &Install| self.run_on(self.cluster, Some(helm), other).await;
        self.queue.result_of(install, run).await.inspect(|_| self.progress.advance())
    }

    async fn run_on(
        &self,
        cluster: &TestCluster<'_>,
        further: Option<&HelmProgram>,
        install: &Install,
    ) -> Result<LifeCycle> {
        let is_meant = |helm: &&HelmProgram| helm.wanted == install.helm && helm.provider == install.provider;
        let helm = cluster
            .helms
            .iter()
            .chain(further)
            .find(is_meant)
            .ok_or_else(|| Error::environment("this job has no such Helm"))?;
        life_cycle::run(cluster, self.chart, helm, &install.plan).await
    }
}

pub struct Spares<'a> {
    pub pool: &'a Pool,
    pub events: &'a Events,
    pub ledger: &'a Ledger<'a>,
    /// A cluster that is kept should be the one that saw the fault.
    pub are_allowed: bool,
}

impl Spares<'_> {
    /// Has spares work ahead while `job` foresees the installs, and then asks for them.
    pub(in crate::gate) async fn help<T>(
        &self,
        installs: &Installs<'_>,
        job: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let (spec, config) = (&installs.cluster.setup.job.spec, &installs.cluster.target().config);
        // Served programs may listen on fixed ports, and no sweep undoes what an install does to a prerequisite.
        let may_share = self.are_allowed
            && spec.backend == Backend::Process
            && config.serve.is_empty()
            && config.prerequisites.is_empty();
        // Two overlap each other's waits. Beyond that, more clusters than cores only slow each other down.
        let most = machine::cores().max(2);
        let factor = if installs.cluster.target().earlier().is_some() { 2 } else { 1 };
        let spare = async |number: usize| {
            let pays = |waiting: &VecDeque<Install>| {
                factor * waiting.iter().map(Install::work).sum::<usize>() >= number * WORK_FOR_A_CLUSTER
                    && self.pool.room_for_spares(spec, most) >= number
            };
            if may_share
                && installs.queue.until(pays).await
                && let Err(error) = self.work_on_spare(number, installs).await
            {
                self.events.note(format!(
                    "going on without a spare {} cluster: {}",
                    spec.k8s.minor,
                    self.ledger.mask(error.message())
                ));
            }
        };
        let spares = async { Ok(join_all((1..most).map(spare)).await) };
        tokio::try_join!(async { job.await.inspect(|_| installs.queue.close()) }, spares).map(|(ending, _)| ending)
    }

    /// A spare that is not up before the work runs out is given up.
    async fn work_on_spare(&self, number: usize, installs: &Installs<'_>) -> Result<()> {
        let (own, emptied, access) = (installs.cluster, &installs.queue.emptied, whole_cluster());
        let Some(_lock) = emptied.run_until_cancelled(self.pool.locks.take()).await else { return Ok(()) };
        let lease = self.pool.lease_spare(&own.setup.job.spec, number, &access);
        let Some(lease) = emptied.run_until_cancelled(lease).await.transpose()? else { return Ok(()) };
        let work = async {
            let session = own.session.again_on(&lease).await?;
            // With no prerequisites, its set-up has nothing to report.
            let (spare, _) = TestCluster::set_up(&session, own.setup).await?;
            spare.keep_namespaces(&installs.objects).await?;
            installs.queue.help(async |install| installs.run_on(&spare, None, install).await).await?;
            drop(spare);
            session.close().await
        };
        lease.cluster().watching(work).await
    }
}
