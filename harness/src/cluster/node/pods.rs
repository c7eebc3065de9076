//! Reports each pod on the node as started, finished or gone.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::registration::ADDRESS;
use super::{NAME, OBJECTS_AT_ONCE, now};
use crate::api::{Api, PatchType, Request};
use crate::model::error::{Error, Result};
use crate::model::object::Json;

pub async fn run(api: &Api) {
    let started = AtomicU32::new(0);
    let pods = format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{NAME}");
    api.follow(&pods, OBJECTS_AT_ONCE, |pod| sync(api, &started, pod)).await;
}

async fn sync(api: &Api, started: &AtomicU32, pod: Value) -> Result<()> {
    let path = format!("/api/v1/namespaces/{}/pods/{}", pod.namespace(), pod.name());
    let request = if pod.is_terminating() {
        if pod["metadata"]["deletionGracePeriodSeconds"] == 0 {
            return Ok(());
        }
        Request::delete_exactly(path, pod.text("/metadata/uid"), Some(0))
    } else {
        let Some(status) = next_status(&pod, started) else { return Ok(()) };
        // The version keeps a stale event from undoing a later one, or from reaching a namesake.
        let patch = json!({ "metadata": { "resourceVersion": pod["metadata"]["resourceVersion"] }, "status": status });
        Request::patch(format!("{path}/status"), PatchType::Strategic, &patch)
    };
    match api.send(request).await? {
        response if response.is_success() || [404, 409].contains(&response.code) => Ok(()),
        // A webhook of the user's may stand in the way for now. A kubelet would try again too.
        response => Err(Error::environment(response.message())),
    }
}

/// A pod starts, and one that is not to be restarted then succeeds. None where there is nothing new to report.
fn next_status(pod: &Value, started: &AtomicU32) -> Option<Value> {
    let gates_open =
        pod.items("/spec/readinessGates").iter().all(|gate| pod.has_condition(gate.text("/conditionType")));
    let finishes = pod.text("/spec/restartPolicy") != "Always";
    let images = |list: &str| pod.items(list).iter().map(|container| &container["image"]).collect::<Vec<_>>();
    let is_current =
        gates_open == pod.has_condition("Ready") && images("/spec/containers") == images("/status/containerStatuses");
    let finished = match pod.text("/status/phase") {
        "Pending" => false,
        "Running" if finishes => true,
        "Running" if !is_current => false,
        _ => return None,
    };
    let condition = |name: &str, holds: bool| json!({ "type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now() });
    let containers = |list: &str, is_done: &dyn Fn(&Value) -> bool| -> Vec<Value> {
        pod.items(list).iter().map(|container| container_status(container, is_done(container), finished)).collect()
    };
    let mut status = json!({
        "phase": if finished { "Succeeded" } else { "Running" },
        "conditions": [condition("Initialized", true), condition("ContainersReady", !finished), condition("Ready", !finished && gates_open)],
        "containerStatuses": containers("/spec/containers", &|_| finished),
        "initContainerStatuses": containers("/spec/initContainers", &|init| finished || init["restartPolicy"] != "Always"),
    });
    if pod.text("/status/podIP").is_empty() {
        let number = started.fetch_add(1, Ordering::Relaxed);
        let own = format!("10.244.{}.{}", number / 250 % 256, number % 250 + 2);
        let address = if pod["spec"]["hostNetwork"] == true { ADDRESS } else { &own };
        for (key, value) in [
            ("podIP", json!(address)),
            ("podIPs", json!([{ "ip": address }])),
            ("hostIP", json!(ADDRESS)),
            ("startTime", json!(now())),
        ] {
            status[key] = value;
        }
    }
    Some(status)
}

fn container_status(container: &Value, is_done: bool, pod_finished: bool) -> Value {
    let state = if is_done {
        json!({ "terminated": { "exitCode": 0, "reason": "Completed", "startedAt": now(), "finishedAt": now() } })
    } else {
        json!({ "running": { "startedAt": now() } })
    };
    json!({
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": !pod_finished,
        "started": !is_done,
        "restartCount": 0,
        "state": state,
    })
}
