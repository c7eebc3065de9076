//! The backends. Each starts a control plane, and all that uses one sees only a `Cluster`.

pub mod audit;
mod capabilities;
pub mod existing;
pub mod kind;
pub mod kubeconfig;
pub mod leftovers;
mod node;
mod process;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use capabilities::Capabilities;
use futures_util::future::BoxFuture;
use kube::config::Kubeconfig;
pub use node::sources::Sources;
pub use node::{NAME as SIMULATED_NODE, START_ANYWAY};

use crate::api::{Api, Request};
use crate::host::wait::Wait;
use crate::model::Locked;
use crate::model::error::{Error, Result};
use crate::model::event::Events;
use crate::model::matrix::Spec;
use crate::model::object::Json;
use crate::model::outcome::Backend;
use crate::model::version::{K8s, Minor, Version};
use crate::programs::{Installed, Package, Programs, Wanted};
use crate::services::router::Router;

/// kind's ranges, on every backend that we start.
const SERVICE_RANGE: &str = "10.96.0.0/16";
const POD_RANGE: &str = "10.244.0.0/16";

/// The egress selector's configuration, in the folder that the API server sees.
const EGRESS: &str = "egress.json";

/// The controller-manager's flags on every backend that we start. They change its pace, and nothing of what it does.
const CONTROLLER_PACE: [(&str, &str); 7] = [
    ("horizontal-pod-autoscaler-cpu-initialization-period", "0s"),
    ("horizontal-pod-autoscaler-downscale-stabilization", "1s"),
    ("horizontal-pod-autoscaler-initial-readiness-delay", "0s"),
    ("horizontal-pod-autoscaler-sync-period", "200ms"),
    ("kube-api-qps", "1000"),
    ("kube-api-burst", "1000"),
    ("leader-elect", "false"),
];

/// What only a backend knows how to do. Dropping it ends the cluster.
pub trait ControlPlane: Send + Sync {
    /// A private folder that lasts as long as the cluster.
    fn folder(&self) -> &Path;

    /// Resolves when a part of the control plane ends without being told to, with its log.
    fn died(&self) -> BoxFuture<'static, Error>;

    /// What decides where the API server's connections go, if that is up to us.
    fn router(&self) -> Option<&Arc<Router>> {
        None
    }

    fn audit_log(&self) -> Option<PathBuf> {
        None
    }

    /// Ends the controller-manager and starts another, where it is ours to do.
    fn restart_controllers<'a>(&'a self, _api: &'a Api) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    /// Runs the control plane from these programs, on the same etcd.
    fn upgrade<'a>(&'a self, _server: &'a Installed, _api: &'a Api) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Err(Error::environment("this cluster is not ours to upgrade")) })
    }

    /// Hands an image to the nodes, if there are real ones and the local engine has it.
    fn load_image<'a>(&'a self, _image: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    /// Saves logs that would go with the cluster, and says where they are.
    fn export_logs(&self) -> BoxFuture<'_, Option<String>> {
        Box::pin(async { None })
    }

    /// Notes an object that must be removed in the end, on a cluster that outlives us.
    fn note_made(&self, _made: &existing::Made) -> Result<()> {
        Ok(())
    }

    /// Leaves the cluster up after the tool ends, until `clean`.
    fn keep(self: Box<Self>) -> Result<()>;
}

/// A backend's answer once its controllers are at work.
struct Started {
    api: Api,
    kubeconfig: Kubeconfig,
    plane: Box<dyn ControlPlane>,
    capabilities: Capabilities,
}

pub struct Cluster {
    pub spec: Spec,
    /// What the server called itself at the start.
    pub server: String,
    /// Acts as the cluster's administrator.
    pub api: Api,
    kubeconfig: Kubeconfig,
    /// The spec's, until an upgrade.
    k8s: std::sync::Mutex<K8s>,
    pub plane: Box<dyn ControlPlane>,
    pub capabilities: Capabilities,
}

impl Cluster {
    /// `cores` is its share of the machine.
    pub async fn start(spec: &Spec, cores: usize, programs: &Programs, events: &Events) -> Result<Self> {
        let Started { api, kubeconfig, plane, capabilities } = match (&spec.context, spec.backend) {
            (Some(context), _) => existing::start(context).await?,
            (None, Backend::Kind) => kind::start(spec, programs, events).await?,
            (None, _) => process::start(spec, cores, programs, events).await?,
        };
        let cluster = Self {
            spec: spec.clone(),
            k8s: spec.k8s.into(),
            server: api.version().await?,
            api,
            kubeconfig,
            plane,
            capabilities,
        };
        // Otherwise one version's answers would be recorded as another's.
        let is_wanted =
            |found: Version| found.minor() == spec.k8s.minor && spec.k8s.pinned().is_none_or(|pinned| pinned == found);
        if !Version::within(&cluster.server).is_some_and(is_wanted) {
            let cause = format!("the cluster for {} runs {}", spec.k8s, cluster.server);
            return Err(Error::environment(cause).help("check its `kind-image` in matrix.toml"));
        }
        if !capabilities.has_other_tenants {
            cluster.api.take_all_for_built_in().await?;
        }
        cluster.write_kubeconfig(&cluster.kubeconfig_path(), "default")?;
        Ok(cluster)
    }

    pub fn minor(&self) -> Minor {
        self.k8s().minor
    }

    pub fn k8s(&self) -> K8s {
        *self.k8s.locked()
    }

    pub async fn upgrade(&self, to: K8s, programs: &Programs) -> Result<()> {
        let server = programs.get(&Wanted::kubernetes(Package::Server, to)).await?;
        self.plane.upgrade(&server, &self.api).await?;
        self.api.forget_what_is_served().await;
        *self.k8s.locked() = to;
        match self.api.version().await? {
            version if Version::within(&version) == Some(server.version) => Ok(()),
            version => Err(Error::environment(format!("after its upgrade to {to} the cluster runs {version}"))),
        }
    }

    pub fn router(&self) -> Result<&Arc<Router>> {
        self.plane
            .router()
            .ok_or_else(|| Error::environment("this cluster's API server cannot reach what is served here"))
    }

    pub fn audit_feed(&self) -> Option<audit::Feed> {
        self.plane.audit_log().map(audit::Feed::from_now)
    }

    /// Only where the log is sure to hold each write by the time that it is answered. A kind node's reaches us through
    /// a mount, which may lag.
    pub fn feed_of_every_write(&self) -> Option<audit::Feed> {
        let is_the_users = self.spec.settings.apiserver_flags.keys().any(|flag| flag.starts_with("audit-"));
        self.audit_feed().filter(|_| self.spec.backend == Backend::Process && !is_the_users)
    }

    pub fn kubeconfig(&self) -> &Kubeconfig {
        &self.kubeconfig
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig_path(&self) -> PathBuf {
        self.plane.folder().join(kubeconfig::FILE)
    }

    /// Writes an administrator's kubeconfig whose context has this namespace.
    pub fn write_kubeconfig(&self, path: &Path, namespace: &str) -> Result<()> {
        kubeconfig::write(path, &kubeconfig::in_namespace(self.kubeconfig.clone(), namespace))
    }

    /// False where every node is simulated, as on a cluster from `up`.
    pub async fn runs_containers(&self) -> Result<bool> {
        let nodes = self.api.send(Request::get("/api/v1/nodes")).await?;
        Ok(!nodes.is_success()
            || nodes
                .body
                .items("/items")
                .iter()
                .any(|found| found["metadata"]["annotations"][node::SIMULATED].is_null()))
    }

    /// Runs some work, unless the control plane dies first. Its death also explains an error that it caused.
    pub async fn watching<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        unless(self.plane.died(), work).await
    }
}

/// Generous, since a start is bound by the processor and several may share one.
const START_LIMIT: std::time::Duration = std::time::Duration::from_mins(3);

/// The controller-manager makes this account only once it has set up every controller.
async fn wait_for_controllers(api: &Api) -> Result<()> {
    let wait = Wait::up_to(START_LIMIT).closely();
    while api.find("/api/v1/namespaces/default/serviceaccounts/default").await?.is_none() {
        wait.again_for("the controllers to start").await?;
    }
    Ok(())
}

async fn unless<T>(mut died: BoxFuture<'static, Error>, work: impl Future<Output = Result<T>>) -> Result<T> {
    // A dying server breaks its connections a moment before its guardian can tell us.
    const NOTICE: std::time::Duration = std::time::Duration::from_millis(500);
    let result = tokio::select! {
        biased;
        death = &mut died => return Err(death),
        result = work => result,
    };
    match result {
        Err(error) => Err(tokio::time::timeout(NOTICE, died).await.unwrap_or(error)),
        done => done,
    }
}
