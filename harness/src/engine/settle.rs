//! Waits, after a write, for what a later step would otherwise race with.

use std::time::Duration;

use serde_json::{Value, json};

use crate::api::{Api, CRDS_PATH, PatchType, Request, Resource};
use crate::cluster::Cluster;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::rendered::CRD;
use crate::model::version::Minor;

const LIMIT: Duration = Duration::from_secs(20);
/// A large CRD takes a busy server long.
const CRD_LIMIT: Duration = Duration::from_mins(1);
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// An object may never come to rest, as when a user's webhook keeps a controller from its work. That is for later
/// steps to show, so the wait just ends.
pub async fn after_write(cluster: &Cluster, resource: &Resource, stored: &Value) -> Result<()> {
    let path = resource.path(stored.namespace(), stored.name());
    let wait = Wait::up_to(if resource.kind == CRD { CRD_LIMIT } else { LIMIT });
    while !is_at_rest(cluster, resource, &path).await? && wait.again().await {}
    if resource.kind == CRD
        && cluster.capabilities.writes_cluster_wide
        && let Some(definition) = cluster.api.find(&path).await?
    {
        age(&cluster.api, &definition).await?;
    }
    Ok(())
}

/// For the CRDs that Helm takes from a chart's `crds/`, which no release lists.
pub async fn age_definitions(cluster: &Cluster) -> Result<()> {
    let definitions =
        if cluster.capabilities.writes_cluster_wide { cluster.api.list(CRDS_PATH).await? } else { Vec::new() };
    for young in definitions.iter().filter(|found| found.text("/status/conditions/0/lastTransitionTime") != LONG_AGO) {
        age(&cluster.api, young).await?;
    }
    Ok(())
}

async fn is_at_rest(cluster: &Cluster, resource: &Resource, path: &str) -> Result<bool> {
    let api = &cluster.api;
    match (resource.group(), resource.kind.as_str()) {
        ("", "Namespace") => is_furnished(cluster, path).await,
        ("", "ServiceAccount") => has_token(cluster, path).await,
        ("", "ResourceQuota") => {
            Ok(api.find(path).await?.is_none_or(|quota| quota["spec"]["hard"] == quota["status"]["hard"]))
        }
        ("apiextensions.k8s.io", CRD) => is_served(api, path).await,
        _ => Ok(true),
    }
}

pub async fn until_furnished(cluster: &Cluster, namespace: &str) -> Result<()> {
    let wait = Wait::up_to(Duration::from_mins(1));
    while !is_furnished(cluster, &format!("/api/v1/namespaces/{namespace}")).await? {
        wait.again_for("the controllers to set up a new namespace").await?;
    }
    Ok(())
}

/// Whether the controllers have put into a namespace what its pods need.
async fn is_furnished(cluster: &Cluster, namespace_path: &str) -> Result<bool> {
    let root_ca = format!("{namespace_path}/configmaps/kube-root-ca.crt");
    Ok(has_token(cluster, &format!("{namespace_path}/serviceaccounts/default")).await?
        && (cluster.minor() < Minor(20) || cluster.api.find(&root_ca).await?.is_some()))
}

/// Up to 1.23 a controller gives each account a token Secret, and older servers refuse its pods until then.
async fn has_token(cluster: &Cluster, account_path: &str) -> Result<bool> {
    let account = cluster.api.find(account_path).await?;
    let has_secret =
        |account: &Value| account.items("/secrets").iter().any(|secret| secret.text("/name").contains("-token-"));
    Ok(account.is_some_and(|account| cluster.minor() >= Minor(24) || has_secret(&account)))
}

/// Whether discovery shows a CRD in just the versions that it serves, or never will since its names are taken.
async fn is_served(api: &Api, path: &str) -> Result<bool> {
    let Some(definition) = api.find(path).await?.filter(|definition| !definition.is_terminating()) else {
        return Ok(true);
    };
    if definition.items("/status/conditions").iter().any(|c| c["type"] == "NamesAccepted" && c["status"] == "False") {
        return Ok(true);
    }
    for version in definition.items("/spec/versions") {
        let api_version = format!("{}/{}", definition.text("/spec/group"), version.text("/name"));
        if api.resource(&api_version, definition.text("/spec/names/kind")).await?.is_some()
            != (version["served"] == true)
        {
            return Ok(false);
        }
    }
    Ok(definition.has_condition("Established"))
}

/// The server holds back each create for two seconds while a CRD is young, for the sake of its peers. Ours has none.
async fn age(api: &Api, definition: &Value) -> Result<()> {
    let mut conditions = definition.items("/status/conditions").to_vec();
    conditions.iter_mut().for_each(|condition| condition.set(&["lastTransitionTime"], LONG_AGO));
    let patch = json!({ "metadata": { "resourceVersion": definition["metadata"]["resourceVersion"] }, "status": { "conditions": conditions } });
    let status = format!("{CRDS_PATH}/{}/status", definition.name());
    api.send(Request::patch(status, PatchType::Merge, &patch).into_probe()).await.map(drop)
}
