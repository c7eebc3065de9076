//! Whether workloads get their pods.

use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::api::{Request, Response, segment};
use crate::engine::Session;
use crate::engine::objects;
use crate::gate::facts::Podless;
use crate::host::wait::Wait;
use crate::model::connection;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::pod::PodTemplate;
use crate::model::rendered::pod_template;
use crate::model::rollout::{self, Progress};
use crate::model::version::Minor;

/// Old Job controllers wait ten seconds after a failure that passes.
const BACKOFF: Duration = Duration::from_secs(15);
/// How long a refusal must last that may pass: a webhook's pods or an account's token may be just about to come.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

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

pub(super) async fn explained(
    session: &Session<'_>,
    workload: Value,
    message: String,
    tried: &Response,
) -> Result<Podless> {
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

/// The `metadata` and `spec` that a workload's controller would send.
pub fn pod_of(stored: &Value) -> Value {
    let template = PodTemplate::of(stored).map_or(&Value::Null, |pod| pod.value);
    let mut pod = json!({ "metadata": template["metadata"], "spec": template["spec"] });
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
    pod
}

/// A dry run of a workload's pod.
pub async fn try_pod(session: &Session<'_>, stored: &Value) -> Result<Response> {
    let request = Request::create(format!("/api/v1/namespaces/{}/pods", segment(stored.namespace())), &pod_of(stored));
    let controller = session
        .cluster()
        .capabilities
        .impersonates
        .then_some("system:serviceaccount:kube-system:replicaset-controller");
    session.api().send(request.dry_run(true).into_probe().impersonating(controller)).await
}

pub(super) fn is_lasting(tried: &Response) -> bool {
    (400..500).contains(&tried.code)
}
