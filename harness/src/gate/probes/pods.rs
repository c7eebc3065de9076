//! Whether workloads and hooks get their pods.

use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::api::{Request, Response, segment};
use crate::cluster::SIMULATED_NODE;
use crate::engine::Session;
use crate::engine::objects;
use crate::gate::facts::{Podless, Unready};
use crate::host::wait::Wait;
use crate::model::connection;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::rendered::pod_template;
use crate::model::rollout::{self, Progress};
use crate::model::version::Minor;

const IMAGE_MISSING: [&str; 2] = ["ImagePullBackOff", "ErrImageNeverPull"];
/// Old Job controllers wait ten seconds after a failure that passes.
const BACKOFF: Duration = Duration::from_secs(15);
/// How long a refusal must last that may pass: a webhook's pods or an account's token may be just about to come.
const PATIENCE: Duration = Duration::from_secs(5);

/// The workloads among these objects whose pods the server refuses.
pub async fn podless<'o>(session: &Session<'_>, objects: impl IntoIterator<Item = &'o Value>) -> Result<Vec<Podless>> {
    let workloads = objects.into_iter().filter(|object| pod_template(object).is_some());
    Ok(try_join_all(workloads.map(|workload| await_pods(session, workload))).await?.into_iter().flatten().collect())
}

async fn await_pods(session: &Session<'_>, workload: &Value) -> Result<Option<Podless>> {
    let (wait, mut since_complaint) = (Wait::up_to(Duration::from_mins(2)), None);
    while let Some(stored) = objects::stored(session, workload).await?.filter(|stored| !stored.is_terminating()) {
        // Where old pods stay on purpose, a further one might only exceed a quota.
        let progress = match rollout::progress(&stored) {
            Progress::Updating if !rollout::is_automatic(&stored) => Progress::HasPods,
            progress => progress,
        };
        let complaint = match progress {
            // Its pods outlive what they were admitted with, and the next one would be refused.
            Progress::HasPods if rollout::rolls_out(&stored) => {
                if missing_for(session, &stored["spec"]["template"], stored.namespace()).await?.is_empty() {
                    break;
                }
                Some(String::new())
            }
            Progress::HasPods => break,
            Progress::Starting => objects::complaint(session, &stored).await?,
            // Its controller may never try, so the server is asked in its place.
            Progress::Updating | Progress::Idle => Some(String::new()),
        };
        if let Some(complaint) = complaint {
            let [last_chance, patience] = since_complaint.get_or_insert_with(|| [BACKOFF, PATIENCE].map(Wait::up_to));
            let tried = try_pod(session, &stored).await?;
            let message = if tried.is_success() { complaint } else { tried.message().to_owned() };
            // What passed the dry run may be an old complaint, which the controller has yet to get over. An update
            // may make room in a quota by taking an old pod away first.
            let is_final = (is_lasting(&tried) && progress != Progress::Updating)
                || if tried.is_success() { last_chance.is_over() } else { patience.is_over() };
            if message.is_empty() {
                break;
            }
            if is_final {
                return explained(session, stored, message, &tried).await.map(Some);
            }
        }
        wait.again_for(format!("the controller of {} to act", stored.label())).await?;
    }
    Ok(None)
}

async fn explained(session: &Session<'_>, workload: Value, message: String, tried: &Response) -> Result<Podless> {
    let missing = match pod_template(&workload).filter(|_| tried.code == 403) {
        Some(pod) => missing_for(session, pod, workload.namespace()).await?,
        None => Vec::new(),
    };
    let is_held_up_by_a_webhook = connection::failed_webhook(&message).is_some();
    Ok(Podless { workload, message, causes: tried.refusal().causes, missing, is_held_up_by_a_webhook })
}

/// What the server needs before it admits a pod, and does not have.
pub async fn missing_for(session: &Session<'_>, pod: &Value, namespace: &str) -> Result<Vec<ObjectId>> {
    let namespace = segment(if namespace.is_empty() { &session.namespace } else { namespace });
    let classes = if session.cluster().minor() < Minor(20) { "v1beta1" } else { "v1" };
    let account = if pod.text("/spec/serviceAccountName").is_empty() { "serviceAccount" } else { "serviceAccountName" };
    let mut missing = Vec::new();
    for (kind, key, collection) in [
        ("ServiceAccount", account, format!("/api/v1/namespaces/{namespace}/serviceaccounts")),
        ("PriorityClass", "priorityClassName", "/apis/scheduling.k8s.io/v1/priorityclasses".to_owned()),
        ("RuntimeClass", "runtimeClassName", format!("/apis/node.k8s.io/{classes}/runtimeclasses")),
    ] {
        let name = pod["spec"][key].text("");
        if !name.is_empty()
            && session.api().send(Request::get(format!("{collection}/{}", segment(name)))).await?.code == 404
        {
            missing.push(ObjectId::named(kind, name));
        }
    }
    Ok(missing)
}

/// Whether the server would admit the pods of this workload.
pub async fn admits_pods_of(session: &Session<'_>, workload: &Value) -> Result<bool> {
    Ok(try_pod(session, workload).await?.is_success())
}

/// A dry run of the pod that a workload's controller would send.
pub async fn try_pod(session: &Session<'_>, stored: &Value) -> Result<Response> {
    let mut pod = pod_template(stored).cloned().unwrap_or_default();
    pod.remove("/metadata", "namespace");
    pod.set(&["metadata", "name"], "kubecompat-probe");
    let claimed =
        |claim: &Value| json!({ "name": claim.name(), "persistentVolumeClaim": { "claimName": claim.name() } });
    let mut volumes: Vec<Value> = stored.items("/spec/volumeClaimTemplates").iter().map(claimed).collect();
    let others: Vec<Value> = pod
        .items("/spec/volumes")
        .iter()
        .filter(|own| volumes.iter().all(|claim| claim["name"] != own["name"]))
        .cloned()
        .collect();
    volumes.extend(others);
    pod.set(&["spec", "volumes"], volumes);
    let request = Request::create(format!("/api/v1/namespaces/{}/pods", segment(stored.namespace())), &pod);
    let controller = session
        .cluster()
        .capabilities
        .impersonates
        .then_some("system:serviceaccount:kube-system:replicaset-controller");
    session.api().send(request.dry_run(true).into_probe().impersonating(controller)).await
}

/// Runs beside Helm, and ends only when a hook Job can never get a pod, for which Helm would wait to its deadline.
pub async fn stuck_hook(session: &Session<'_>) -> Result<Podless> {
    let mut looks = tokio::time::interval(Duration::from_millis(500));
    let mut refused_since: Option<(String, Wait)> = None;
    looks.tick().await;
    loop {
        looks.tick().await;
        let scope = if session.cluster().capabilities.reads_cluster_wide {
            String::new()
        } else {
            format!("/namespaces/{}", session.namespace)
        };
        let jobs = session.api().list(&format!("/apis/batch/v1{scope}/jobs")).await?;
        for job in jobs
            .into_iter()
            .filter(|job| job["metadata"]["annotations"].get("helm.sh/hook").is_some() && !job.is_terminating())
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
    let is_stuck =
        |pod: &&Value| pod.items("/status/conditions").iter().any(|condition| condition["reason"] == "Unschedulable");
    let pods = session.api().list("/api/v1/pods?fieldSelector=spec.nodeName%3D").await?;
    for pod in pods.iter().filter(is_stuck).filter(|pod| pod["spec"]["restartPolicy"] != "Always") {
        let binding =
            json!({ "metadata": { "name": pod.name() }, "target": { "kind": "Node", "name": SIMULATED_NODE } });
        let path = format!("/api/v1/namespaces/{}/pods/{}/binding", pod.namespace(), pod.name());
        session.api().send(Request::create(path, &binding).into_probe()).await?;
    }
    Ok(())
}

/// On real nodes: the workloads that get no ready pod of their present template, each with what its containers
/// are waiting for.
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
            let counts = |is_current: bool| is_current || !rollout::is_automatic(&stored);
            let pods: Vec<&Value> =
                own.iter().filter(|(_, is_current)| counts(*is_current)).map(|(pod, _)| *pod).collect();
            let is_unplaced = |pod: &Value| {
                pod.items("/status/conditions").iter().any(|condition| condition["reason"] == "Unschedulable")
            };
            // An old pod that fits no node here holds up a StatefulSet's update.
            let fits_no_node = if pods.is_empty() {
                own.iter().any(|(pod, _)| is_unplaced(pod))
            } else {
                pods.iter().copied().all(is_unplaced)
            };
            if pods.iter().any(|pod| pod.has_condition("Ready")) || fits_no_node {
                break;
            }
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
                    None => format!("no pod became ready in {}", humantime::format_duration(limit)),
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

fn is_lasting(tried: &Response) -> bool {
    (400..500).contains(&tried.code)
}
