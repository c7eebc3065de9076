//! The clusters of a run. Jobs lease them, and a lease always begins on a cluster that no earlier job has marked.

use std::any::Any;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt, stream};
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, OwnedSemaphorePermit, RwLock, Semaphore};

use super::access::Access;
use super::inventory::Inventory;
use super::metrics::Metrics;
use super::sweep::sweep;
use super::{nodes, orphans, settle};
use crate::cluster::Cluster;
use crate::cluster::audit::Feed;
use crate::host::cluster_locks::ClusterLocks;
use crate::host::command::quote;
use crate::host::{machine, random_hex};
use crate::model::Locked;
use crate::model::error::{Error, Result};
use crate::model::event::Events;
use crate::model::matrix::Spec;
use crate::programs::Programs;

pub struct Pool {
    pub programs: Programs,
    pub locks: ClusterLocks,
    events: Events,
    /// One for each cluster that may run at once.
    slots: Arc<Semaphore>,
    clusters_at_once: usize,
    /// By spec and number. Those past 0 are spares, with which a job shares its work.
    sites: Mutex<HashMap<(Spec, usize), Arc<Site>>>,
}

/// The place of the cluster for one spec.
#[derive(Default)]
struct Site {
    /// Holds whether the jobs that share the cluster now are those with metrics.
    turn: Arc<RwLock<bool>>,
    /// A failed start is remembered, so that it is not tried again for each job.
    occupant: tokio::sync::Mutex<Option<Result<Arc<Occupant>>>>,
    /// Held by the job that runs the shared set-up.
    setting_up: tokio::sync::Mutex<()>,
}

struct Occupant {
    /// What the shared set-up has left running. Only its own caller knows the type.
    setup: OnceLock<Box<dyn Any + Send + Sync>>,
    /// Taken only by `drop`.
    cluster: Option<Cluster>,
    marks: Mutex<Marks>,
    baseline: tokio::sync::OnceCell<Inventory>,
    metrics: tokio::sync::Mutex<Option<Result<Arc<Metrics>>>>,
    events: Events,
    _slot: OwnedSemaphorePermit,
}

/// What jobs have left since the last sweep.
#[derive(Default)]
struct Marks {
    namespaces: BTreeSet<String>,
    cluster_wide: bool,
    audit: Option<Feed>,
    /// No sweep can undo an upgrade.
    spoilt: bool,
    /// The failed jobs that it is to be left up for.
    kept_for: Vec<String>,
    with_metrics: Option<WithMetrics>,
}

/// The swept cluster with the metrics APIs added, to go back to between exclusive jobs that set metrics. Older servers
/// spend half a second on each APIService that comes or goes.
struct WithMetrics {
    namespace: String,
    inventory: Inventory,
}

impl WithMetrics {
    async fn now(metrics: &Metrics, cluster: &Cluster, mut job_namespaces: BTreeSet<String>) -> Result<Self> {
        job_namespaces.remove(&metrics.namespace);
        settle::until_furnished(cluster, &metrics.namespace).await?;
        let inventory = Inventory::baseline(cluster, &job_namespaces).await?;
        Ok(Self { namespace: metrics.namespace.clone(), inventory })
    }
}

impl Marks {
    fn keep(&mut self, with_metrics: WithMetrics) {
        self.namespaces.insert(with_metrics.namespace.clone());
        self.with_metrics = Some(with_metrics);
    }
}

pub struct Lease {
    occupant: Arc<Occupant>,
    _turn: Turn,
}

enum Turn {
    Shared { _guard: OwnedRwLockReadGuard<bool> },
    Exclusive { _guard: OwnedRwLockWriteGuard<bool> },
}

impl Pool {
    pub fn new(programs: Programs, clusters_at_once: usize, locks: ClusterLocks, events: Events) -> Self {
        let slots = Arc::new(Semaphore::new(clusters_at_once));
        Self { programs, locks, events, slots, clusters_at_once, sites: Mutex::default() }
    }

    /// Starts on the groups in their order, each once this run and the machine have room for its cluster.
    pub async fn work_through<Group>(&self, groups: Vec<Group>, work: impl AsyncFn(Group)) {
        stream::iter(groups)
            .then(async |group| (group, self.locks.take().await))
            .for_each_concurrent(self.clusters_at_once, async |(group, lock)| {
                work(group).await;
                drop(lock);
            })
            .await;
    }

    pub async fn lease(&self, spec: &Spec, access: &Access) -> Result<Lease> {
        self.lease_spare(spec, 0, access).await
    }

    /// A lease on a cluster on which `set_up` has run, once and alone. What it has made counts as the cluster's own.
    pub async fn lease_after<T: Any + Send + Sync>(
        &self,
        spec: &Spec,
        access: &Access,
        set_up: impl AsyncFn(&Lease) -> T,
    ) -> Result<Lease> {
        let site = self.sites.locked().entry((spec.clone(), 0)).or_default().clone();
        // A cluster that cannot be swept is replaced, and the same set-up may spoil the next in the same way.
        for _ in 0..4 {
            let lease = self.lease(spec, access).await?;
            if lease.setup::<T>().is_some() {
                return Ok(lease);
            }
            drop(lease);
            let _turn = site.setting_up.lock().await;
            if site.occupant.lock().await.iter().flatten().all(|occupant| occupant.setup.get().is_none()) {
                let alone = Access::Exclusive { reach: "sets the cluster up".to_owned(), with_metrics: false };
                let lease = self.lease(spec, &alone).await?;
                let _ = lease.occupant.setup.set(Box::new(set_up(&lease).await));
            }
        }
        Err(Error::environment("the set-up leaves a cluster that cannot be swept between scenarios"))
    }

    /// How many spares a spec has, or can get before `limit` clusters are running.
    pub fn room_for_spares(&self, spec: &Spec, limit: usize) -> usize {
        let up = self
            .sites
            .locked()
            .iter()
            .filter(|((own, number), site)| own == spec && *number > 0 && site.is_up())
            .count();
        up + limit.min(self.clusters_at_once).saturating_sub(self.running())
    }

    pub fn is_up(&self, spec: &Spec, number: usize) -> bool {
        self.sites.locked().get(&(spec.clone(), number)).is_some_and(|site| site.is_up())
    }

    pub fn clusters_at_once(&self) -> usize {
        self.clusters_at_once
    }

    fn running(&self) -> usize {
        self.clusters_at_once - self.slots.available_permits()
    }

    /// One of several clusters of the same spec. Number 0 is the one that `lease` gives.
    pub async fn lease_spare(&self, spec: &Spec, number: usize, access: &Access) -> Result<Lease> {
        let site = self.sites.locked().entry((spec.clone(), number)).or_default().clone();
        let _turn = site.take_turn(access).await;
        let mut place = site.occupant.lock().await;
        if let Some(occupant) = place.clone().transpose()?.filter(|occupant| !occupant.marks.locked().spoilt) {
            if let Some(death) = occupant.cluster().plane.died().now_or_never() {
                return Err(death);
            }
            if occupant.make_ready(access).await {
                return Ok(Lease { occupant, _turn });
            }
        }
        *place = None;
        let occupant = place.insert(self.start(spec).await).clone()?;
        if access.is_exclusive() {
            occupant.cluster().watching(occupant.tidy(access)).await?;
        }
        Ok(Lease { occupant, _turn })
    }

    /// Lets the next job try again where a start failed or a cluster died.
    pub fn forget_failures(&self) {
        let is_lost = |occupant: &mut Result<Arc<Occupant>>| {
            !occupant.as_ref().is_ok_and(|occupant| occupant.cluster().plane.died().now_or_never().is_none())
        };
        for site in self.sites.locked().values() {
            drop(site.occupant.try_lock().map(|mut place| place.take_if(is_lost)));
        }
    }

    /// Ends the clusters for a spec, once their leases are over.
    pub async fn retire(&self, spec: &Spec) {
        let sites: Vec<Arc<Site>> =
            self.sites.locked().iter().filter(|((own, _), _)| own == spec).map(|(_, site)| site.clone()).collect();
        let end = async |site: Arc<Site>| {
            let _turn = site.turn.write().await;
            let occupant = site.occupant.lock().await.take();
            let _ = tokio::task::spawn_blocking(move || drop(occupant)).await;
        };
        join_all(sites.into_iter().map(end)).await;
    }

    async fn start(&self, spec: &Spec) -> Result<Arc<Occupant>> {
        let _slot = self.free_slot().await;
        let cores = machine::cores().div_ceil(self.running() + self.locks.taken_by_others());
        let cluster = Some(Box::pin(Cluster::start(spec, cores, &self.programs, &self.events)).await?);
        Ok(Arc::new(Occupant {
            setup: OnceLock::new(),
            cluster,
            marks: Mutex::default(),
            baseline: Default::default(),
            metrics: Default::default(),
            events: self.events.clone(),
            _slot,
        }))
    }

    /// Waits for room, and makes some by ending a cluster that nobody has leased.
    async fn free_slot(&self) -> OwnedSemaphorePermit {
        loop {
            if let Ok(Ok(slot)) =
                tokio::time::timeout(Duration::from_millis(50), self.slots.clone().acquire_owned()).await
            {
                return slot;
            }
            let take_idle = |site: &Arc<Site>| {
                let _turn = site.turn.try_write().ok()?;
                site.occupant.try_lock().ok()?.take_if(|occupant| occupant.is_ok())
            };
            let idle = self.sites.locked().values().find_map(take_idle);
            drop(idle);
        }
    }
}

impl Site {
    fn is_up(&self) -> bool {
        self.occupant.try_lock().is_ok_and(|place| matches!(*place, Some(Ok(_))))
    }

    async fn take_turn(&self, access: &Access) -> Turn {
        if access.is_exclusive() {
            return Turn::Exclusive { _guard: self.turn.clone().write_owned().await };
        }
        let with_metrics = access.has_metrics();
        if let Some(_guard) = Some(self.turn.clone().read_owned().await).filter(|current| **current == with_metrics) {
            return Turn::Shared { _guard };
        }
        let mut changeover = self.turn.clone().write_owned().await;
        *changeover = with_metrics;
        Turn::Shared { _guard: changeover.downgrade() }
    }
}

impl Occupant {
    fn cluster(&self) -> &Cluster {
        self.cluster.as_ref().expect("the cluster is there until the drop")
    }

    /// False where the cluster must be thrown away.
    async fn make_ready(&self, access: &Access) -> bool {
        let has_unwanted_metrics = *access == Access::Shared && self.metrics.lock().await.is_some();
        let (cluster_wide, kept) = {
            let marks = self.marks.locked();
            (marks.cluster_wide, !marks.kept_for.is_empty())
        };
        if !access.is_exclusive() && !cluster_wide && !has_unwanted_metrics {
            return true;
        }
        if kept && self.cluster().capabilities.is_disposable {
            return false;
        }
        let tidied = self.tidy(access).await;
        if let Err(error) = &tidied {
            self.events.note(format!("replacing the {} cluster: {}", self.cluster().minor(), error.message()));
        }
        tidied.is_ok()
    }

    /// The starting inventory is taken only when a job first takes the cluster alone. Until then every change lies in
    /// a job's own namespace, and a run of such jobs need not pay for it.
    async fn tidy(&self, access: &Access) -> Result<()> {
        // Another's cluster is never swept. Each job removes what it made.
        if !self.cluster().capabilities.is_disposable {
            return Ok(());
        }
        nodes::wait_until_ready(self.cluster()).await?;
        // The starting inventory is to hold what the set-up makes.
        if self.cluster().spec.setup.is_some() && self.setup.get().is_none() {
            return Ok(());
        }
        let unswept = Marks { cluster_wide: true, audit: self.cluster().audit_feed(), ..Marks::default() };
        let Marks { namespaces, cluster_wide, audit, with_metrics, .. } =
            std::mem::replace(&mut *self.marks.locked(), unswept);
        audit.map(orphans::rule_out).transpose()?;
        let baseline = self.baseline.get_or_try_init(|| Inventory::baseline(self.cluster(), &namespaces)).await?;
        let wants_metrics = access.is_exclusive() && access.has_metrics();
        let mut with_metrics = with_metrics.filter(|_| wants_metrics);
        // What shared jobs have left can be told from the metrics APIs, so those need not go and come again.
        let installed = self.metrics.lock().await.clone().and_then(Result::ok);
        if let Some(metrics) = installed.filter(|_| wants_metrics && !cluster_wide) {
            with_metrics = Some(WithMetrics::now(&metrics, self.cluster(), namespaces.clone()).await?);
        }
        if let Some(kept) = with_metrics {
            sweep(self.cluster(), &kept.inventory, &namespaces).await?;
            self.marks.locked().keep(kept);
            return Ok(());
        }
        if cluster_wide || !namespaces.is_empty() {
            sweep(self.cluster(), baseline, &namespaces).await?;
        }
        *self.metrics.lock().await = None;
        // A failure to install them is the job's to report, and no reason to replace the cluster.
        if wants_metrics && let Ok(metrics) = self.metrics().await {
            let kept = WithMetrics::now(&metrics, self.cluster(), BTreeSet::new()).await?;
            self.marks.locked().keep(kept);
        }
        self.marks.locked().cluster_wide = access.is_exclusive();
        Ok(())
    }

    fn new_namespace(&self) -> String {
        let name = format!("kubecompat-{}", random_hex(4));
        self.marks.locked().namespaces.insert(name.clone());
        name
    }

    async fn metrics(&self) -> Result<Arc<Metrics>> {
        let mut installed = self.metrics.lock().await;
        match &*installed {
            Some(metrics) => metrics.clone(),
            None => {
                installed.insert(Metrics::install(self.cluster(), &self.new_namespace()).await.map(Arc::new)).clone()
            }
        }
    }
}

impl Drop for Occupant {
    fn drop(&mut self) {
        let jobs = std::mem::take(&mut self.marks.locked().kept_for).join("\n  ");
        let Some(cluster) = self.cluster.take().filter(|_| !jobs.is_empty()) else { return };
        let (minor, kubeconfig) = (cluster.minor(), quote(&cluster.kubeconfig_path().to_string_lossy()));
        self.events.note(match cluster.plane.keep() {
            Ok(()) => format!(
                "kept the {minor} cluster for\n  {jobs}\nreach it with: export KUBECONFIG={kubeconfig}\nremove it with: kubecompat clean"
            ),
            Err(error) => format!("cannot keep the {minor} cluster: {error}"),
        });
    }
}

impl Lease {
    pub fn cluster(&self) -> &Cluster {
        self.occupant.cluster()
    }

    pub fn setup<T: Any>(&self) -> Option<&T> {
        self.occupant.setup.get()?.downcast_ref()
    }

    pub fn is_exclusive(&self) -> bool {
        matches!(self._turn, Turn::Exclusive { .. })
    }

    /// A name that has never been used, for a namespace that a later sweep will remove.
    pub fn new_namespace(&self) -> String {
        self.occupant.new_namespace()
    }

    /// Takes a name that another cluster has handed out for one of its own.
    pub fn adopt_namespace(&self, name: &str) {
        self.occupant.marks.locked().namespaces.insert(name.to_owned());
    }

    pub fn job_namespaces(&self) -> BTreeSet<String> {
        self.occupant.marks.locked().namespaces.clone()
    }

    /// The cluster is thrown away after this job.
    pub fn spoil(&self) {
        self.occupant.marks.locked().spoilt = true;
    }

    /// What the cluster held by itself, for a job that has it alone.
    pub fn baseline(&self) -> Option<&Inventory> {
        self.occupant.baseline.get().filter(|_| self.is_exclusive())
    }

    /// Whether an object belongs to the metrics APIs, or to anything else that the runner has put up beside a job.
    pub fn is_the_runners(&self, object: &serde_json::Value, job_namespace: &str) -> bool {
        let text = object.to_string();
        self.occupant
            .marks
            .locked()
            .namespaces
            .iter()
            .any(|namespace| namespace != job_namespace && text.contains(namespace))
    }

    /// The metrics APIs, which the first job to ask installs and the next sweep for a job without them removes.
    pub async fn metrics(&self) -> Result<Arc<Metrics>> {
        self.occupant.metrics().await
    }

    /// Leaves the cluster up, as this job left it, when the run ends.
    pub fn keep_for(&self, job: String) {
        self.occupant.marks.locked().kept_for.push(job);
    }
}
