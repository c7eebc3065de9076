//! The backends. Each starts a control plane, and all that uses one sees only a `Cluster`.

mod audit;
pub mod kubeconfig;
pub mod leftovers;
mod process;

use std::path::{Path, PathBuf};

use futures_util::future::BoxFuture;
use kube::config::Kubeconfig;

use crate::api::Api;
use crate::model::error::{Error, Result};
use crate::model::event::Events;
use crate::model::matrix::Spec;
use crate::model::version::Minor;
use crate::programs::Programs;

/// kind's ranges, on every backend that we start.
const SERVICE_RANGE: &str = "10.96.0.0/16";
const POD_RANGE: &str = "10.244.0.0/16";

/// The controller-manager's flags on every backend that we start. They change its pace, and nothing of what it does.
const CONTROLLER_PACE: [(&str, &str); 4] = [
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

    /// Leaves the cluster up after the tool ends, until `clean`.
    fn keep(self: Box<Self>) -> Result<()>;
}

/// A backend's answer once its controllers are at work.
struct Started {
    api: Api,
    kubeconfig: Kubeconfig,
    plane: Box<dyn ControlPlane>,
}

pub struct Cluster {
    pub spec: Spec,
    /// What the server called itself at the start.
    pub server: String,
    /// Acts as the cluster's administrator.
    pub api: Api,
    kubeconfig: Kubeconfig,
    pub plane: Box<dyn ControlPlane>,
}

impl Cluster {
    pub async fn start(spec: &Spec, programs: &Programs, events: &Events) -> Result<Self> {
        let Started { api, kubeconfig, plane } = process::start(spec, programs, events).await?;
        let cluster = Self { spec: spec.clone(), server: api.version().await?, api, kubeconfig, plane };
        cluster.write_kubeconfig(&cluster.kubeconfig_path(), "default")?;
        Ok(cluster)
    }

    pub fn minor(&self) -> Minor {
        self.spec.k8s.minor
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig_path(&self) -> PathBuf {
        self.plane.folder().join("kubeconfig")
    }

    /// Writes an administrator's kubeconfig whose context has this namespace.
    pub fn write_kubeconfig(&self, path: &Path, namespace: &str) -> Result<()> {
        kubeconfig::write(path, &kubeconfig::in_namespace(self.kubeconfig.clone(), namespace))
    }

    /// Runs some work, unless the control plane dies first. Its death also explains an error that it caused.
    pub async fn watching<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        unless(self.plane.died(), work).await
    }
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
