//! The Node object, and the heartbeat that keeps the real controllers from giving it up.

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{NAME, SIMULATED, now};
use crate::api::{Api, PatchType, Request};
use crate::host::machine;
use crate::model::error::Result;
use crate::model::version::{Minor, Version};

pub const ADDRESS: &str = "172.18.0.2";

pub async fn register(api: &Api, version: Version) -> Result<()> {
    let mut labels = json!({
        "beta.kubernetes.io/arch": machine::arch(),
        "beta.kubernetes.io/os": "linux",
        "kubernetes.io/arch": machine::arch(),
        "kubernetes.io/hostname": NAME,
        "kubernetes.io/os": "linux",
    });
    for (role, applies) in [("master", version.minor() < Minor(24)), ("control-plane", version.minor() >= Minor(20))] {
        if applies {
            labels[format!("node-role.kubernetes.io/{role}")] = json!("");
        }
    }
    // Far more than any chart asks for, so that scenarios side by side never compete for room.
    let room = json!({ "cpu": "1000", "memory": "4Ti", "ephemeral-storage": "16Ti", "pods": "10000" });
    let condition = |name: &str, status: &str| json!({ "type": name, "status": status, "lastHeartbeatTime": now(), "lastTransitionTime": now() });
    let pressures = ["MemoryPressure", "DiskPressure", "PIDPressure"].map(|name| condition(name, "False"));
    let conditions = [&pressures[..], &[condition("Ready", "True")]].concat();
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": { "name": NAME, "labels": labels, "annotations": { SIMULATED: "true" } },
        "spec": { "podCIDR": "10.244.0.0/24" },
        "status": {
            "capacity": room,
            "allocatable": room,
            "conditions": conditions,
            "addresses": [{ "type": "InternalIP", "address": ADDRESS }, { "type": "Hostname", "address": NAME }],
            "nodeInfo": { "kubeletVersion": format!("v{version}"), "operatingSystem": "linux", "architecture": machine::arch() },
        },
    });
    api.require(Request::create("/api/v1/nodes", &node)).await?;
    // Admission taints every new node as not ready, and the controller would take seconds to undo that.
    let untainted = json!({ "spec": { "taints": null } });
    api.require(Request::patch(format!("/api/v1/nodes/{NAME}"), PatchType::Merge, &untainted)).await.map(drop)
}

pub async fn keep_alive(api: &Api) {
    const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
    let mut heartbeat = tokio::time::interval(Duration::from_secs(5));
    loop {
        heartbeat.tick().await;
        let renewed = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
        let lease = json!({ "metadata": { "name": NAME }, "spec": { "holderIdentity": NAME, "leaseDurationSeconds": 40, "renewTime": renewed } });
        if api
            .send(Request::patch(format!("{LEASES}/{NAME}"), PatchType::Merge, &lease))
            .await
            .is_ok_and(|response| response.code == 404)
        {
            let _ = api.send(Request::create(LEASES, &lease)).await;
        }
    }
}
