//! Puts the metrics server behind real APIServices, for as long as the jobs on a cluster are those that want it.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::api::{Api, Request};
use crate::cluster::Cluster;
use crate::host::wait::Wait;
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::services::metrics::{APIS, MetricsServer};
use crate::services::pki::Authority;
use crate::services::router::Routed;

const SERVICE: &str = "metrics";
/// Marks our APIServices.
pub const LABEL: &str = "kubecompat/metrics";

pub struct Metrics {
    pub server: Arc<MetricsServer>,
    pub namespace: String,
    ca_bundle: String,
    _routed: Routed,
}

impl Metrics {
    /// Each object lies in or mentions the namespace, which is how a sweep knows it for a job's.
    pub async fn install(cluster: &Cluster, namespace: &str) -> Result<Self> {
        let metrics = Self::prepare(cluster, namespace).await?;
        metrics.register(&cluster.api, &APIS).await.map(|()| metrics)
    }

    /// All but the APIServices, so that nobody sees it yet.
    pub async fn prepare(cluster: &Cluster, namespace: &str) -> Result<Self> {
        let api = &cluster.api;
        let authority = Authority::new("kubecompat-metrics")?;
        let host = format!("{SERVICE}.{namespace}.svc");
        let server = MetricsServer::new(api.clone(), &authority.server(&host, vec![host.clone()])?)?;
        let _routed = cluster.router()?.add(namespace, SERVICE, server.clone());
        let port = json!([{ "name": "https", "port": 443 }]);
        create(api, "v1", "Namespace", "", namespace, json!({})).await?;
        create(api, "v1", "Service", namespace, SERVICE, json!({ "spec": { "ports": port } })).await?;
        // The server wants to see an address before it tries the Service. Nothing is ever sent to this one.
        let endpoints = json!({ "subsets": [{ "addresses": [{ "ip": "10.244.255.254" }], "ports": port }] });
        create(api, "v1", "Endpoints", namespace, SERVICE, endpoints).await?;
        allow_the_hpa_to_read(api, namespace).await?;
        Ok(Self {
            server,
            namespace: namespace.to_owned(),
            ca_bundle: BASE64_STANDARD.encode(authority.certificate()),
            _routed,
        })
    }

    pub async fn register(&self, api: &Api, apis: &[(&str, &str)]) -> Result<()> {
        for (group, version) in apis {
            let spec = json!({ "metadata": { "labels": { LABEL: "" } }, "spec": {
                "group": group,
                "version": version,
                "groupPriorityMinimum": 100,
                "versionPriority": 100,
                "service": { "namespace": self.namespace, "name": SERVICE },
                "caBundle": self.ca_bundle,
            } });
            create(api, "apiregistration.k8s.io/v1", "APIService", "", &format!("{version}.{group}"), spec).await?;
        }
        let wait = Wait::up_to(Duration::from_mins(1));
        for (group, version) in apis {
            while api.resources(&format!("{group}/{version}")).await?.is_empty() {
                wait.again_for(format!("the API server to serve {group}")).await?;
            }
        }
        Ok(())
    }

    pub async fn unregister(&self, api: &Api, apis: &[(&str, &str)]) -> Result<()> {
        for (group, version) in apis {
            api.send(Request::delete(format!("/apis/apiregistration.k8s.io/v1/apiservices/{version}.{group}"))).await?;
        }
        let wait = Wait::up_to(Duration::from_mins(1));
        for (group, version) in apis {
            while api.api_versions().await?.contains(&format!("{group}/{version}")) {
                wait.again_for(format!("the API server to let go of {group}")).await?;
            }
        }
        Ok(())
    }
}

/// Older servers do not let the HPA controller read external metrics, so every adapter brings such a role.
async fn allow_the_hpa_to_read(api: &Api, name: &str) -> Result<()> {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let rules = json!({ "rules": [{ "apiGroups": APIS.map(|(group, _)| group), "resources": ["*"], "verbs": ["get", "list"] }] });
    create(api, &format!("{RBAC}/v1"), "ClusterRole", "", name, rules).await?;
    let binding = json!({
        "roleRef": { "apiGroup": RBAC, "kind": "ClusterRole", "name": name },
        "subjects": [{ "kind": "ServiceAccount", "namespace": "kube-system", "name": "horizontal-pod-autoscaler" }],
    });
    create(api, &format!("{RBAC}/v1"), "ClusterRoleBinding", "", name, binding).await
}

async fn create(
    api: &Api,
    api_version: &str,
    kind: &str,
    namespace: &str,
    name: &str,
    mut object: Value,
) -> Result<()> {
    let resource = api
        .resource(api_version, kind)
        .await?
        .ok_or_else(|| Error::environment(format!("metrics need {api_version} {kind}, which is not served")))?;
    object.set(&["metadata", "name"], name);
    api.require(Request::create(resource.collection(namespace), &object)).await.map(drop)
}
