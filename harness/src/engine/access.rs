//! Decides whether a job may run beside others: only where each of its steps is sure to stay in its namespace.

use serde_json::Value;

use crate::cluster::Cluster;
use crate::model::error::Result;
use crate::model::object::{Json, ObjectRef};
use crate::model::serve::Serve;
use crate::model::step::{Action, Assert, Get, Step};
use crate::model::variables::NAMESPACE;

pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Shared,
    /// Beside the other jobs that set metrics, since those APIs must not be there for the rest.
    WithMetrics,
    Exclusive {
        /// What the job does that others could notice.
        reach: String,
        with_metrics: bool,
    },
}

impl Access {
    /// The least that the steps need, known with no server.
    pub fn at_least(steps: &[&Step]) -> Self {
        if steps.iter().any(|step| step.action.sets_metrics()) { Self::WithMetrics } else { Self::Shared }
    }

    pub fn is_exclusive(&self) -> bool {
        matches!(self, Self::Exclusive { .. })
    }

    pub fn has_metrics(&self) -> bool {
        matches!(self, Self::WithMetrics | Self::Exclusive { with_metrics: true, .. })
    }

    /// The server says which kinds are cluster-scoped. One that it does not serve can be written only after a CRD or
    /// an APIService, and those take the cluster.
    ///
    /// The calls to a shared webhook are told apart by their namespaces, so with `shares_webhooks` a dry run and a `get`
    /// count like writes.
    pub async fn needed_by(steps: &[&Step], cluster: &Cluster, shares_webhooks: bool) -> Result<Self> {
        for step in steps {
            let reach = match &step.action {
                Action::Apply(write, _) | Action::Patch(write, _) | Action::Delete(write) => {
                    reach_of(if write.dry_run && !shares_webhooks { &[] } else { &write.objects }, cluster).await?
                }
                Action::Get(get) if shares_webhooks => reach_of(&get.objects, cluster).await?,
                Action::Assert(Assert { patterns: objects, .. }) | Action::Get(Get { objects, .. }) => objects
                    .iter()
                    .find(|pattern| sees_other_jobs(pattern))
                    .map(|pattern| format!("looks at every {}", pattern.text("/kind"))),
                Action::Metrics(_) | Action::SameAs { .. } => None,
                Action::Helm(_) => Some("runs Helm, whose chart can hold anything".to_owned()),
                Action::UpgradeCluster(_) => Some("upgrades the cluster".to_owned()),
                Action::Serve(serve) => reach_of_server(serve, &step.action),
                Action::Run(_) | Action::Exec(_) => Some("runs a program, which can change anything".to_owned()),
            };
            if let Some(reach) = reach {
                return Ok(Self::Exclusive { reach, with_metrics: Self::at_least(steps).has_metrics() });
            }
        }
        Ok(Self::at_least(steps))
    }
}

fn is_own(namespace: &str) -> bool {
    namespace == format!("${{{NAMESPACE}}}")
}

fn reach_of_server(serve: &Serve, action: &Action) -> Option<String> {
    let of_service = serve.service.as_ref().and_then(|service| Some(service.split_once('/')?.0));
    let of_workload = serve.workload.as_ref().and_then(|workload| workload.namespace.as_deref());
    if let Some(namespace) = of_service.into_iter().chain(of_workload).find(|namespace| !is_own(namespace)) {
        return Some(format!("serves in {namespace}"));
    }
    // A workload has only the rights that the scenario's own objects give it.
    (action.served_program().is_some() && serve.workload.is_none())
        .then(|| "runs a program as the administrator".to_owned())
}

async fn reach_of(objects: &[Value], cluster: &Cluster) -> Result<Option<String>> {
    for object in objects {
        let target = ObjectRef::of(object);
        if format!("{}{}", target.api_version, target.kind).contains("${") {
            return Ok(Some("writes a kind that is known only as it runs".to_owned()));
        }
        let Some(resource) = cluster.api.resource(&target.api_version, &target.kind).await? else { continue };
        let elsewhere = target.namespace.as_ref().is_some_and(|namespace| !is_own(namespace));
        let is_cluster_wide =
            !(resource.namespaced || (cluster.capabilities.writes_cluster_wide && is_confined_webhook(object)));
        if is_cluster_wide || elsewhere || claims_what_all_share(object) {
            return Ok(Some(format!("writes {target}")));
        }
    }
    Ok(None)
}

/// A configuration whose name is the job's own, and whose webhooks see nothing but the job's namespace.
fn is_confined_webhook(object: &Value) -> bool {
    let is_confined = |webhook: &Value| {
        is_own(webhook["namespaceSelector"]["matchLabels"][NAME_LABEL].text(""))
            && webhook.items("/rules").iter().all(|rule| rule["scope"] == "Namespaced")
    };
    object.text("/kind").ends_with("WebhookConfiguration")
        && object.name().contains(&format!("${{{NAMESPACE}}}"))
        && object.items("/webhooks").iter().all(is_confined)
}

/// The cluster-scoped kinds that jobs make even when they stay in their namespaces.
fn sees_other_jobs(pattern: &Value) -> bool {
    pattern.name().is_empty()
        && [
            "Namespace",
            "PersistentVolume",
            "IPAddress",
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
        ]
        .contains(&pattern.text("/kind"))
}

/// Addresses and ports are handed out once for the whole cluster.
fn claims_what_all_share(value: &Value) -> bool {
    let is_claim = |key: &str, value: &Value| match key {
        "nodePort" | "healthCheckNodePort" | "hostPort" => {
            value.as_u64().is_some_and(|port| port > 0) || value.text("").contains("${")
        }
        "clusterIP" => !["", "None"].contains(&value.text("")),
        "clusterIPs" => !["", "None"].contains(&value.text("/0")),
        "hostNetwork" => *value == true,
        _ => false,
    };
    value.entries("").any(|(key, value)| is_claim(key, value) || claims_what_all_share(value))
        || value.items("").iter().any(claims_what_all_share)
}
