//! Waits for real pods, as `kubectl rollout status` does.

use std::time::Duration;

use serde_json::Value;

use crate::api::segment;
use crate::engine::{Session, objects};
use crate::gate::facts::Unready;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::rollout::{self, Progress};

const IMAGE_MISSING: [&str; 2] = ["ImagePullBackOff", "ErrImageNeverPull"];

/// The workloads whose rollout does not finish, each with what its containers are waiting for.
pub async fn unready<'o>(
    session: &Session<'_>,
    objects: impl IntoIterator<Item = &'o Value>,
    limit: Duration,
) -> Result<Vec<Unready>> {
    let (wait, mut unready) = (Wait::up_to(limit), Vec::new());
    for workload in objects.into_iter().filter(|object| rollout::rolls_out(object)) {
        while let Some(stored) =
            objects::stored(session, workload).await?.filter(|stored| rollout::progress(stored) != Progress::Idle)
        {
            let namespace = segment(stored.namespace());
            let sets = session.api().list(&format!("/apis/apps/v1/namespaces/{namespace}/replicasets")).await?;
            let all = session.api().list(&format!("/api/v1/namespaces/{namespace}/pods")).await?;
            let own = rollout::pods_of(&stored, &sets, &all);
            if has_rolled_out(&stored, &own) {
                break;
            }
            let pods: Vec<&Value> = own.iter().filter(|(_, is_current)| *is_current).map(|(pod, _)| *pod).collect();
            let mut containers = pods.iter().flat_map(|pod| {
                [pod.items("/status/initContainerStatuses"), pod.items("/status/containerStatuses")].concat()
            });
            let hopeless = containers.find(is_hopeless);
            if hopeless.is_some() || wait.is_over() {
                let waiting = hopeless.as_ref().map_or(&Value::Null, |container| &container["state"]["waiting"]);
                let message = match &hopeless {
                    Some(container) => format!(
                        "{}: {}: {}",
                        container.text("/name"),
                        waiting.text("/reason"),
                        waiting.text("/message")
                    ),
                    None => format!("its rollout did not finish in {}", humantime::format_duration(limit)),
                };
                let lacks_an_image = IMAGE_MISSING.contains(&waiting.text("/reason"));
                unready.push(Unready { workload: stored.clone(), message, lacks_an_image });
                break;
            }
            wait.again().await;
        }
    }
    Ok(unready)
}

/// A container may well restart a few times while what it needs comes up.
fn is_hopeless(container: &Value) -> bool {
    match container.text("/state/waiting/reason") {
        "CrashLoopBackOff" => container["restartCount"].as_u64() >= Some(3),
        reason => reason == "InvalidImageName" || IMAGE_MISSING.contains(&reason),
    }
}

/// `pods` each come with whether they are of the present template. A rollout that waits only for a node which this
/// cluster lacks has come as far as it can.
fn has_rolled_out(stored: &Value, pods: &[(&Value, bool)]) -> bool {
    let is_automatic = rollout::is_automatic(stored);
    let counted: Vec<&Value> =
        pods.iter().filter(|(_, is_current)| *is_current || !is_automatic).map(|(pod, _)| *pod).collect();
    let wanted =
        stored["status"]["desiredNumberScheduled"].as_u64().or(stored["spec"]["replicas"].as_u64()).unwrap_or(1);
    let is_whole = counted.len() == pods.len() && pods.len() as u64 >= wanted;
    rollout::is_observed(stored)
        && !pods.is_empty()
        && counted.iter().all(|pod| pod.has_condition("Ready") || rollout::fits_no_node(pod))
        && (is_whole || !is_automatic || pods.iter().any(|(pod, _)| rollout::fits_no_node(pod)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_replica_must_be_new_and_ready_unless_one_fits_no_node() {
        let stored = json!({ "kind": "Deployment", "spec": { "replicas": 2 } });
        let pod = |condition: Value| json!({ "status": { "conditions": [condition] } });
        let (ready, unplaced) =
            (pod(json!({ "type": "Ready", "status": "True" })), pod(json!({ "reason": "Unschedulable" })));
        assert!(has_rolled_out(&stored, &[(&ready, true), (&ready, true)]));
        assert!(has_rolled_out(&stored, &[(&ready, false), (&unplaced, true)]));
        assert!(!has_rolled_out(&stored, &[(&ready, true)]));
        assert!(!has_rolled_out(&stored, &[(&ready, true), (&ready, false)]));
        assert!(!has_rolled_out(&stored, &[(&ready, true), (&pod(json!({})), true)]));
    }
}
