//! How far a stored workload's controller has come with the present pod template.

use serde_json::Value;

use super::object::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// A pod of the present template exists.
    HasPods,
    /// It has no pod at all, and its controller is about to try.
    Starting,
    /// It has only pods of an earlier template.
    Updating,
    /// Its controller will not try now: it is suspended, scheduled, scaled to nothing, or fits no node.
    Idle,
}

pub fn progress(stored: &Value) -> Progress {
    let (spec, status) = (&stored["spec"], &stored["status"]);
    let has = |keys: &[&str]| keys.iter().any(|key| status[key].as_u64() > Some(0));
    let is_idle = stored["kind"] == "CronJob"
        || spec["replicas"] == 0
        || spec["parallelism"] == 0
        || spec["completions"] == 0
        || spec["suspend"] == true
        || spec["paused"] == true
        || (status["desiredNumberScheduled"] == 0 && is_observed(stored));
    let has_any = has(&["replicas", "currentNumberScheduled", "active", "succeeded", "failed"]);
    let is_current = !rolls_out(stored)
        || stored["metadata"]["generation"] == 1
        || (is_observed(stored) && has(&["updatedReplicas", "updatedNumberScheduled"]));
    match (has_any, is_current) {
        (true, true) => Progress::HasPods,
        _ if is_idle => Progress::Idle,
        (true, false) => Progress::Updating,
        (false, _) => Progress::Starting,
    }
}

pub fn rolls_out(workload: &Value) -> bool {
    ["Deployment", "StatefulSet", "DaemonSet"].contains(&workload.text("/kind"))
}

pub fn is_observed(stored: &Value) -> bool {
    stored["status"]["observedGeneration"].as_u64() >= stored["metadata"]["generation"].as_u64()
}

pub fn fits_no_node(pod: &Value) -> bool {
    pod.items("/status/conditions").iter().any(|condition| condition["reason"] == "Unschedulable")
}

/// A count, or a percentage of `total` such as `25%`. None where the field is not set.
pub fn share(value: &Value, total: u64, rounds_up: bool) -> Option<u64> {
    let percent = || value.as_str()?.strip_suffix('%')?.parse::<u64>().ok()?.checked_mul(total);
    value.as_u64().or_else(|| percent().map(|parts| if rounds_up { parts.div_ceil(100) } else { parts / 100 }))
}

/// Whether its controller replaces pods by itself. `kubectl rollout status` waits for no other.
pub fn is_automatic(stored: &Value) -> bool {
    let strategy = &stored["spec"]["updateStrategy"];
    stored["spec"]["paused"] != true
        && strategy["type"] != "OnDelete"
        && strategy["rollingUpdate"]["partition"].as_u64() <= Some(0)
}

/// A workload's own pods, each with whether it is of the present template. Ownership decides, which suits any selector.
pub fn pods_of<'a>(stored: &Value, replica_sets: &[Value], pods: &'a [Value]) -> Vec<(&'a Value, bool)> {
    let is_owned = |object: &Value, owner: &Value| {
        object.items("/metadata/ownerReferences").iter().any(|reference| reference["uid"] == owner["metadata"]["uid"])
    };
    let revision =
        |set: &&Value| set["metadata"]["annotations"]["deployment.kubernetes.io/revision"].text("").parse::<u64>().ok();
    let sets: Vec<&Value> = replica_sets.iter().filter(|set| is_owned(set, stored)).collect();
    let newest = sets.iter().copied().max_by_key(revision);
    let is_current = |pod: &Value| {
        let labels = &pod["metadata"]["labels"];
        match stored.text("/kind") {
            "Deployment" => newest.is_some_and(|set| is_owned(pod, set)),
            "StatefulSet" => labels["controller-revision-hash"] == stored["status"]["updateRevision"],
            // A rollback raises the generation, and leaves the pods that it finds in the right state.
            _ => {
                labels["pod-template-generation"]
                    == stored["metadata"]["annotations"]["deprecated.daemonset.template.generation"]
                    || stored["status"]["updatedNumberScheduled"] == stored["status"]["currentNumberScheduled"]
            }
        }
    };
    let is_own = |pod: &&Value| is_owned(pod, stored) || sets.iter().any(|set| is_owned(pod, set));
    pods.iter()
        .filter(is_own)
        .filter(|pod| !pod.is_terminating())
        .map(|pod| (pod, is_observed(stored) && is_current(pod)))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_old_pod_does_not_stand_for_a_new_template() {
        let at = |observed: u64, updated: u64| {
            let status = json!({ "observedGeneration": observed, "replicas": 1, "updatedReplicas": updated });
            progress(&json!({ "kind": "Deployment", "metadata": { "generation": 2 }, "status": status }))
        };
        assert_eq!([at(1, 1), at(2, 0), at(2, 1)], [Progress::Updating, Progress::Updating, Progress::HasPods]);
    }

    #[test]
    fn a_daemon_set_is_idle_only_once_its_controller_has_found_no_node() {
        let with = |status: Value| {
            progress(&json!({ "kind": "DaemonSet", "metadata": { "generation": 1 }, "status": status }))
        };
        assert_eq!(with(json!({ "desiredNumberScheduled": 0 })), Progress::Starting);
        assert_eq!(with(json!({ "desiredNumberScheduled": 0, "observedGeneration": 1 })), Progress::Idle);
    }

    #[test]
    fn a_deployments_pods_are_found_through_its_replica_sets() {
        let owned = |uid: &str, owner: &str, revision: &str| {
            let annotations = json!({ "deployment.kubernetes.io/revision": revision });
            json!({ "metadata": { "uid": uid, "ownerReferences": [{ "uid": owner }], "annotations": annotations } })
        };
        let web = json!({ "kind": "Deployment", "metadata": { "uid": "web", "generation": 2 }, "status": { "observedGeneration": 2 } });
        let sets = [owned("new", "web", "10"), owned("old", "web", "9"), owned("other", "db", "11")];
        let pods = [owned("a", "old", ""), owned("b", "new", ""), owned("c", "other", "")];
        assert_eq!(pods_of(&web, &sets, &pods), [(&pods[0], false), (&pods[1], true)]);
    }
}
