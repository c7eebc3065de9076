//! Spreads a job's life cycles over spare clusters, where the machine has room and the work repays their start.

use std::cmp::Reverse;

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
const WORK_FOR_A_CLUSTER: usize = 8;
/// The Job controller looks at a finished pod only after a second, for each hook of an install and of an upgrade.
const WORK_WITH_HOOK_JOBS: usize = 5;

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
            (helm, provider, &plan.whole.variant.name, &plan.whole.variant.switches, plan.leaves_hooks_out)
        }
        key(self) == key(other)
    }
}

impl Install {
    fn work(&self) -> usize {
        let has_jobs = self.plan.whole.render.iter().any(|rendered| rendered.is_hook() && rendered.kind() == "Job");
        if has_jobs && !self.plan.leaves_hooks_out { WORK_WITH_HOOK_JOBS } else { 1 }
    }
}

/// A job's life cycles.
pub(in crate::gate) struct Installs<'a> {
    cluster: &'a TestCluster<'a>,
    chart: &'a ReadyChart,
    progress: &'a Task,
    queue: Queue<Install, LifeCycle>,
    work: usize,
}

impl<'a> Installs<'a> {
    pub fn new(
        cluster: &'a TestCluster<'a>,
        chart: &'a ReadyChart,
        progress: &'a Task,
        mut foreseen: Vec<Install>,
    ) -> Self {
        foreseen.sort_by_key(|install| Reverse(install.work()));
        let work = foreseen.iter().map(Install::work).sum::<usize>()
            * if cluster.target().earlier().is_some() { 2 } else { 1 };
        Self { cluster, chart, progress, queue: Queue::new(foreseen), work }
    }

    /// `helm` is the job's own for this install.
    pub async fn result_of(&self, helm: &HelmProgram, install: &Install) -> Result<LifeCycle> {
        self.queue.result_of(install, async |other| self.run_on(self.cluster, Some(helm), other).await).await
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
        life_cycle::run(cluster, self.chart, helm, &install.plan).await.inspect(|_| self.progress.advance())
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
    /// Has spares work ahead while `job` asks for the installs. `objects` are those of every variant.
    pub(in crate::gate) async fn help(
        &self,
        installs: &Installs<'_>,
        objects: &Render,
        job: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let (spec, config) = (&installs.cluster.setup.job.spec, &installs.cluster.target().config);
        // Served programs may listen on fixed ports, and no sweep undoes what an install does to a prerequisite.
        let may_share = self.are_allowed
            && spec.backend == Backend::Process
            && config.serve.is_empty()
            && config.prerequisites.is_empty();
        // Two overlap each other's waits. Beyond that, more clusters than cores only slow each other down.
        let room = if may_share { self.pool.room_for_spares(spec, machine::cores().max(2)) } else { 0 };
        let spare = async |number: usize| {
            if let Err(error) = self.work_on_spare(number, installs, objects).await {
                self.events.note(format!(
                    "going on without a spare {} cluster: {}",
                    spec.k8s.minor,
                    self.ledger.mask(error.message())
                ));
            }
        };
        let spares = async { Ok(join_all((1..=room.min(installs.work / WORK_FOR_A_CLUSTER)).map(spare)).await) };
        tokio::try_join!(async { job.await.map(|()| installs.queue.close()) }, spares).map(drop)
    }

    /// A spare that is not up before the work runs out is given up.
    async fn work_on_spare(&self, number: usize, installs: &Installs<'_>, objects: &Render) -> Result<()> {
        let (own, emptied, access) = (installs.cluster, &installs.queue.emptied, whole_cluster());
        let Some(_seat) = emptied.run_until_cancelled(self.pool.seats.take()).await else { return Ok(()) };
        let lease = self.pool.lease_spare(&own.setup.job.spec, number, &access);
        let Some(lease) = emptied.run_until_cancelled(lease).await.transpose()? else { return Ok(()) };
        let work = async {
            let session = own.session.again_on(&lease).await?;
            // With no prerequisites, its set-up has nothing to report.
            let (spare, _) = TestCluster::set_up(&session, own.setup).await?;
            spare.keep_namespaces(objects).await?;
            installs.queue.help(async |install| installs.run_on(&spare, None, install).await).await?;
            drop(spare);
            session.close().await
        };
        lease.cluster().watching(work).await
    }
}
