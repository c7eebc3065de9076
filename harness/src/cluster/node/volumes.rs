//! Stands in for kind's local-path provisioner: makes a volume for each claim that a pod waits for.

use serde_json::{Value, json};

use super::OBJECTS_AT_ONCE;
use crate::api::{Api, Request};
use crate::model::error::Result;
use crate::model::object::Json;

const PROVISIONER: &str = "rancher.io/local-path";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
const VOLUMES: &str = "/api/v1/persistentvolumes";

/// kind's default class.
pub fn default_class() -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": { "name": "standard", "annotations": { "storageclass.kubernetes.io/is-default-class": "true" } },
        "provisioner": PROVISIONER,
        "reclaimPolicy": "Delete",
        "volumeBindingMode": "WaitForFirstConsumer",
    })
}

pub async fn add_default_class(api: &Api) -> Result<()> {
    api.send(Request::create("/apis/storage.k8s.io/v1/storageclasses", &default_class())).await.map(drop)
}

pub async fn provision(api: &Api) {
    tokio::join!(
        api.follow("/api/v1/persistentvolumeclaims", OBJECTS_AT_ONCE, |claim| make_volume(api, claim)),
        api.follow(VOLUMES, OBJECTS_AT_ONCE, |volume| remove_if_released(api, volume)),
    );
}

async fn make_volume(api: &Api, claim: Value) -> Result<()> {
    let annotations = &claim["metadata"]["annotations"];
    let is_ours = ["volume.kubernetes.io", "volume.beta.kubernetes.io"]
        .iter()
        .any(|group| annotations[format!("{group}/storage-provisioner")] == PROVISIONER);
    if !is_ours || !claim.text("/spec/volumeName").is_empty() || claim.is_terminating() {
        return Ok(());
    }
    let name = format!("pvc-{}", claim.text("/metadata/uid"));
    let class =
        api.find(&format!("/apis/storage.k8s.io/v1/storageclasses/{}", claim.text("/spec/storageClassName"))).await?;
    let mut volume = json!({
        "metadata": { "name": name, "annotations": { PROVISIONED_BY: PROVISIONER } },
        "spec": {
            "accessModes": claim["spec"]["accessModes"],
            "capacity": { "storage": claim["spec"]["resources"]["requests"]["storage"] },
            "claimRef": { "apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": claim.namespace(), "name": claim.name(), "uid": claim["metadata"]["uid"] },
            "hostPath": { "path": format!("/var/local-path-provisioner/{name}"), "type": "DirectoryOrCreate" },
            "persistentVolumeReclaimPolicy": class.unwrap_or_default()["reclaimPolicy"],
            "storageClassName": claim["spec"]["storageClassName"],
            "volumeMode": claim["spec"]["volumeMode"],
        },
    });
    if let Some(node) = annotations["volume.kubernetes.io/selected-node"].as_str() {
        let on_node =
            json!([{ "matchExpressions": [{ "key": "kubernetes.io/hostname", "operator": "In", "values": [node] }] }]);
        volume.set(&["spec", "nodeAffinity", "required", "nodeSelectorTerms"], on_node);
    }
    api.send(Request::create(VOLUMES, &volume)).await.map(drop)
}

async fn remove_if_released(api: &Api, volume: Value) -> Result<()> {
    let is_ours = volume["metadata"]["annotations"][PROVISIONED_BY] == PROVISIONER;
    if is_ours && volume["status"]["phase"] == "Released" && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
    {
        api.send(Request::delete(format!("{VOLUMES}/{}", volume.name()))).await?;
    }
    Ok(())
}
