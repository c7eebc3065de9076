//! What a job needs of a cluster's nodes: that they are ready, and that they hold its images.

use std::time::Duration;

use serde_json::Value;

use crate::cluster::Cluster;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::outcome::Backend;

/// A kind cluster is handed out as soon as its controllers run, since many scenarios need no more. This waits for
/// its nodes, and for its own pods such as DNS.
pub async fn wait_until_ready(cluster: &Cluster) -> Result<()> {
    let wait = Wait::up_to(Duration::from_mins(3));
    while cluster.spec.backend == Backend::Kind && !are_ready(cluster).await? {
        wait.again_for("the nodes and the cluster's own pods to be ready").await?;
    }
    Ok(())
}

async fn are_ready(cluster: &Cluster) -> Result<bool> {
    let api = &cluster.api;
    let mut own = Vec::new();
    for namespace in ["kube-system", "local-path-storage"] {
        for kind in ["deployments", "daemonsets"] {
            own.extend(api.list(&format!("/apis/apps/v1/namespaces/{namespace}/{kind}")).await?);
        }
    }
    let is_up = |workload: &Value| match workload.text("/kind") {
        "Deployment" => workload["status"]["readyReplicas"] == workload["spec"]["replicas"],
        _ => workload["status"]["numberReady"].as_u64() > Some(0),
    };
    Ok(own.iter().all(is_up) && api.list("/api/v1/nodes").await?.iter().all(|node| node.has_condition("Ready")))
}

/// Gives the nodes those of an object's images that the local engine has.
pub async fn load_images_of(cluster: &Cluster, object: &Value) -> Result<()> {
    for image in images(object) {
        cluster.plane.load_image(image).await?;
    }
    Ok(())
}

/// Under any key named `image`, so that those in custom resources count too.
fn images(value: &Value) -> Vec<&str> {
    let below = value.entries("").map(|(_, value)| value).chain(value.items("")).flat_map(images);
    value["image"].as_str().into_iter().chain(below).collect()
}
