//! What is the cluster's own, and what is the job's.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::cluster::existing::Made;
use crate::engine::target::Target;
use crate::engine::{Session, objects};
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::object::Json;

/// All of the cluster's, but Helm's records.
pub async fn secrets(session: &Session<'_>) -> Result<Vec<Value>> {
    session.api().list("/api/v1/secrets?fieldSelector=type!%3Dhelm.sh/release.v1").await
}

/// Whether a cluster that the user named holds such an object, which this job did not create.
pub async fn is_the_users(session: &Session<'_>, object: &Value) -> Result<bool> {
    Ok(session.cluster().capabilities.has_other_tenants
        && objects::stored(session, object).await?.is_some_and(|stored| !Made::holds(&session.made.locked(), &stored)))
}

/// Whether an object would lie in the job's own namespace. One of a kind that is not served lies nowhere.
pub async fn stays_inside(session: &Session<'_>, object: &Value) -> Result<bool> {
    let target = Target::as_written(session, object.clone()).await?;
    Ok(target.is_ok_and(|target| target.resource.namespaced && target.namespace == session.namespace))
}

/// The groups that the API server serves by itself, and not through a CRD or another server.
pub async fn built_in_groups(session: &Session<'_>) -> Result<BTreeSet<String>> {
    let services = session.api().list("/apis/apiregistration.k8s.io/v1/apiservices").await?;
    let own = services
        .iter()
        .filter(|service| service["metadata"]["labels"]["kube-aggregator.kubernetes.io/automanaged"] == "onstart");
    Ok(own.map(|service| service.text("/spec/group")).chain(["apiregistration.k8s.io"]).map(str::to_owned).collect())
}
