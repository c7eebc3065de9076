//! Watches, beside Helm, for a hook that can never end.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::pods::{PATIENCE, explained, is_lasting, try_pod};
use crate::api::Request;
use crate::cluster::SIMULATED_NODE;
use crate::engine::pod_starter::{WaitingHook, waiting_hook};
use crate::engine::{Session, objects};
use crate::gate::facts::Podless;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::pod::needs::Unmet;
use crate::model::pod::{PodTemplate, flaws};
use crate::model::rollout::{self, Progress};

/// Runs beside Helm, and ends only when a hook Job can never get a pod, for which Helm would wait to its deadline.
pub async fn podless(session: &Session<'_>) -> Result<Podless> {
    let mut looks = tokio::time::interval(Duration::from_millis(500));
    let mut refused_since: Option<(String, Wait)> = None;
    looks.tick().await;
    loop {
        looks.tick().await;
        let jobs = session.api().list(&format!("/apis/batch/v1{}/jobs", session.readable_scope())).await?;
        for job in jobs
            .into_iter()
            .filter(|job| job.is_hook() && !job.is_terminating())
            .filter(|job| rollout::progress(job) == Progress::Starting)
        {
            let tried = try_pod(session, &job).await?;
            if tried.is_success() || objects::complaint(session, &job).await?.is_none() {
                continue;
            }
            let uid = job.text("/metadata/uid");
            refused_since.take_if(|(earlier, _)| earlier != uid);
            if is_lasting(&tried)
                || refused_since.get_or_insert_with(|| (uid.to_owned(), Wait::up_to(PATIENCE))).1.is_over()
            {
                return explained(session, job, tried.message().to_owned(), &tried).await;
            }
        }
        place_pending_pods(session).await?;
    }
}

/// A pod that asks for a node which this cluster lacks is no fault, and must not keep a hook from ending.
async fn place_pending_pods(session: &Session<'_>) -> Result<()> {
    if !session.cluster().capabilities.simulates_node {
        return Ok(());
    }
    let pods = session.api().list("/api/v1/pods?fieldSelector=spec.nodeName%3D").await?;
    for pod in
        pods.iter().filter(|pod| rollout::fits_no_node(pod)).filter(|pod| pod["spec"]["restartPolicy"] != "Always")
    {
        let binding =
            json!({ "metadata": { "name": pod.name() }, "target": { "kind": "Node", "name": SIMULATED_NODE } });
        let path = format!("/api/v1/namespaces/{}/pods/{}/binding", pod.namespace(), pod.name());
        session.api().send(Request::create(path, &binding).into_probe()).await?;
    }
    Ok(())
}

/// On real nodes, ends only when the kubelet will never start a hook's pod. What `may_come` is waited for.
pub async fn refused(session: &Session<'_>, may_come: impl Fn(&Unmet) -> bool) -> Result<WaitingHook> {
    let (mut looks, mut first_seen) = (tokio::time::interval(Duration::from_secs(1)), HashMap::<Value, Wait>::new());
    loop {
        looks.tick().await;
        let path = format!("/api/v1{}/pods?fieldSelector=status.phase%3DPending", session.readable_scope());
        for pod in session.api().list(&path).await?.iter().filter(|pod| pod["spec"]["restartPolicy"] != "Always") {
            if first_seen.entry(pod["metadata"]["uid"].clone()).or_insert_with(|| Wait::up_to(PATIENCE)).is_over()
                && let Some(waiting) = waiting_hook(session.api(), pod).await?
            {
                let flaws = PodTemplate::of(pod).map(|pod| flaws::of(pod, session.cluster().minor()));
                if flaws.iter().flatten().any(|flaw| flaw.keeps_it_unready()) || !waiting.unmet.iter().all(&may_come) {
                    return Ok(waiting);
                }
            }
        }
    }
}
