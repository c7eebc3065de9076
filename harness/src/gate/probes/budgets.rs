//! Whether a release's PodDisruptionBudgets let a node be drained.

use std::time::Duration;

use serde_json::{Value, json};

use super::survey::namespace_of;
use crate::api::{Request, segment};
use crate::engine::{Session, objects};
use crate::gate::facts::BlockingBudget;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::pod::PodTemplate;
use crate::model::rollout::{self, share};
use crate::model::selector::selects;

/// The counts pick the suspects, which also serves for pods that fit no node here. Where `pods_get_ready`, the server
/// has the last word.
pub async fn blocking(session: &Session<'_>, objects: &[&Value], pods_get_ready: bool) -> Result<Vec<BlockingBudget>> {
    let mut blocking = Vec::new();
    for suspect in by_their_counts(objects, &|object| namespace_of(session, object).to_owned()) {
        if !pods_get_ready || !allows_an_eviction(session, &suspect).await? {
            blocking.push(suspect);
        }
    }
    Ok(blocking)
}

fn by_their_counts(objects: &[&Value], namespace_of: &dyn Fn(&Value) -> String) -> Vec<BlockingBudget> {
    let budgets: Vec<&Value> = objects.iter().copied().filter(|own| own["kind"] == "PodDisruptionBudget").collect();
    // A drain passes over a DaemonSet's pods, and a Job's end by themselves.
    let covers = |budget: &Value, workload: &Value| {
        let selector = &budget["spec"]["selector"];
        ["Deployment", "StatefulSet", "ReplicaSet"].contains(&workload.text("/kind"))
            && namespace_of(budget) == namespace_of(workload)
            && (budget["apiVersion"] != "policy/v1beta1" || *selector != json!({}))
            && PodTemplate::of(workload).is_some_and(|pod| selects(selector, pod.labels()))
    };
    let suspect = |(at, budget): (usize, &&Value)| {
        let covered: Vec<&&Value> = objects.iter().filter(|workload| covers(budget, workload)).collect();
        let pods: u64 = covered.iter().map(|workload| least_replicas(workload, objects)).sum();
        let rival = budgets[..at].iter().find(|other| covered.iter().any(|workload| covers(other, workload)));
        let spare = match (
            share(&budget["spec"]["maxUnavailable"], pods, true),
            share(&budget["spec"]["minAvailable"], pods, true),
        ) {
            (Some(spare), _) => spare,
            (None, least) => pods.saturating_sub(least.unwrap_or(pods)),
        };
        let rival = rival.map(|rival| ObjectId::of(rival));
        (pods > 0 && (spare == 0 || rival.is_some())).then(|| BlockingBudget { budget: (*budget).clone(), pods, rival })
    };
    budgets.iter().enumerate().filter_map(suspect).collect()
}

fn least_replicas(workload: &Value, objects: &[&Value]) -> u64 {
    let scaler = objects.iter().find(|scaler| scaler["spec"]["scaleTargetRef"]["name"] == workload.name());
    let least = scaler.and_then(|own| own["spec"]["minReplicas"].as_u64().or(own["spec"]["minReplicaCount"].as_u64()));
    workload["spec"]["replicas"].as_u64().unwrap_or(1).max(least.unwrap_or(0))
}

/// False too where the pods do not all get ready here.
async fn allows_an_eviction(session: &Session<'_>, suspect: &BlockingBudget) -> Result<bool> {
    let (wait, namespace) = (Wait::up_to(Duration::from_secs(5)), segment(namespace_of(session, &suspect.budget)));
    let path = format!("/api/v1/namespaces/{namespace}/pods");
    while let Some(budget) = objects::stored(session, &suspect.budget).await? {
        let mut pods = session.api().list(&path).await?;
        pods.retain(|pod| selects(&budget["spec"]["selector"], &pod["metadata"]["labels"]) && !pod.is_terminating());
        let is_settled = rollout::is_observed(&budget)
            && budget["status"]["currentHealthy"] == suspect.pods
            && pods.len() as u64 == suspect.pods;
        if let Some(pod) = pods.first().filter(|_| is_settled) {
            let eviction = json!({ "apiVersion": budget["apiVersion"], "kind": "Eviction", "metadata": { "name": pod.name() }, "deleteOptions": { "dryRun": ["All"] } });
            let request = Request::create(format!("{path}/{}/eviction", pod.name()), &eviction).into_probe();
            return Ok(session.api().send(request).await?.is_success());
        }
        if pods.len() as u64 > suspect.pods || pods.iter().any(rollout::fits_no_node) || !wait.again().await {
            break;
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks(replicas: u64, limit: Value, further: &[Value]) -> bool {
        let workload = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "web" }, "spec": { "replicas": replicas, "template": {} } });
        let mut budget = json!({ "kind": "PodDisruptionBudget", "spec": { "selector": {} } });
        json_patch::merge(&mut budget["spec"], &limit);
        let objects: Vec<&Value> = [&workload, &budget].into_iter().chain(further).collect();
        !by_their_counts(&objects, &|_| String::new()).is_empty()
    }

    #[test]
    fn percentages_round_up_and_an_autoscaler_sets_the_least_count() {
        assert!(blocks(2, json!({ "minAvailable": "51%" }), &[]) && blocks(9, json!({ "maxUnavailable": 0 }), &[]));
        assert!(!blocks(1, json!({ "maxUnavailable": "1%" }), &[]) && !blocks(0, json!({ "minAvailable": 1 }), &[]));
        let hpa = json!({ "spec": { "scaleTargetRef": { "name": "web" }, "minReplicas": 2 } });
        assert!(blocks(1, json!({ "minAvailable": 1 }), &[]) && !blocks(1, json!({ "minAvailable": 1 }), &[hpa]));
    }

    #[test]
    fn two_budgets_block_whatever_they_allow() {
        let second = json!({ "kind": "PodDisruptionBudget", "spec": { "selector": {}, "maxUnavailable": 1 } });
        assert!(blocks(3, json!({ "maxUnavailable": 1 }), &[second]));
    }
}
