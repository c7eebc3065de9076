//! Has the simulated node start the pods that wait for what a user or a program would bring.
//!
//! No object is made up for them, since a chart's `lookup` would find it and Helm would stumble over it. The pod gets a
//! condition instead, and what it lacked is written down.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::session::Session;
use crate::api::{Api, PatchType, Request};
use crate::cluster::{START_ANYWAY, Sources};
use crate::model::Locked;
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::model::pod::PodTemplate;
use crate::model::pod::needs::{self, Unmet};
use crate::services::Running;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leave {
    /// For pods that lack only whole Secrets, as certificates are.
    Secrets,
    Anything,
}

/// A Helm hook whose pod could not start.
pub struct WaitingHook {
    pub hook: Value,
    pub unmet: Vec<Unmet>,
}

/// In force until this is dropped.
pub struct PodStarter {
    hooks: Arc<Mutex<Vec<WaitingHook>>>,
    _watching: Running,
}

impl PodStarter {
    pub fn start(session: &Session, leave: Leave) -> Self {
        let (api, hooks) = (session.api().clone(), Arc::<Mutex<Vec<WaitingHook>>>::default());
        let (pods, noted) = (format!("/api/v1{}/pods", session.readable_scope()), hooks.clone());
        let watch = async move { api.follow(&pods, 8, |pod| start_anyway(&api, pod, leave, &noted)).await };
        Self { hooks, _watching: AbortOnDropHandle::new(tokio::spawn(watch)) }
    }

    /// Those since the last call. Helm waits for a hook, so nothing that it lacked could have come later.
    pub fn take_hooks(&self) -> Vec<WaitingHook> {
        std::mem::take(&mut *self.hooks.locked())
    }
}

async fn start_anyway(api: &Api, pod: Value, leave: Leave, hooks: &Mutex<Vec<WaitingHook>>) -> Result<()> {
    if pod["status"]["phase"] == "Succeeded" && leave == Leave::Anything {
        return hurry_its_job(api, &pod).await;
    }
    let is_refused = ["Pending", "Running"].contains(&pod.text("/status/phase"))
        && !pod.items("/status/containerStatuses").is_empty()
        && !pod.has_condition("ContainersReady");
    let Some(template) = PodTemplate::of(&pod).filter(|_| is_refused && !pod.has_condition(START_ANYWAY)) else {
        return Ok(());
    };
    if leave == Leave::Secrets {
        let unmet = Sources::default().unmet(api, pod.namespace(), &needs::of(template)).await?;
        if unmet.is_empty() || unmet.iter().any(|unmet| unmet.need.kind != "Secret" || unmet.found.is_some()) {
            return Ok(());
        }
    } else if let Some(waiting) = waiting_hook(api, &pod).await? {
        hooks.locked().push(waiting);
    }
    let path = format!("/api/v1/namespaces/{}/pods/{}/status", pod.namespace(), pod.name());
    let conditions = json!([{ "type": START_ANYWAY, "status": "True" }]);
    let patch = json!({ "metadata": { "uid": pod["metadata"]["uid"] }, "status": { "conditions": conditions } });
    match api.send(Request::patch(path, PatchType::Strategic, &patch).into_probe()).await? {
        // A webhook that cannot answer yet is in the way, and the watch starts over.
        response if response.code >= 500 => Err(Error::environment(response.message())),
        _ => Ok(()),
    }
}

/// The Job controller looks at a finished pod only after a second, but at a changed spec at once. So a hook's Job gets
/// a limit that it will never reach, in a field that the chart leaves alone.
async fn hurry_its_job(api: &Api, pod: &Value) -> Result<()> {
    const NEVER: u32 = 1 << 30;
    let is_uncounted = !pod.items("/metadata/finalizers").is_empty();
    let job = if is_uncounted { hook_of(api, pod).await? } else { None };
    if let Some(job) = job.filter(|job| job["kind"] == "Job")
        && let Some(field) =
            ["activeDeadlineSeconds", "ttlSecondsAfterFinished"].iter().find(|own| job["spec"][own].is_null())
    {
        let path = format!("/apis/batch/v1/namespaces/{}/jobs/{}", job.namespace(), job.name());
        let patch = json!({ "metadata": { "uid": job["metadata"]["uid"] }, "spec": { *field: NEVER } });
        api.send(Request::patch(path, PatchType::Merge, &patch).into_probe()).await?;
    }
    Ok(())
}

/// The hook that a pod is, or belongs to.
async fn hook_of(api: &Api, pod: &Value) -> Result<Option<Value>> {
    let owner = match pod.items("/metadata/ownerReferences").iter().find(|owner| owner["kind"] == "Job") {
        Some(job) => {
            api.find(&format!("/apis/batch/v1/namespaces/{}/jobs/{}", pod.namespace(), job.text("/name"))).await?
        }
        None => Some(pod.clone()),
    };
    Ok(owner.filter(|owner| owner["metadata"]["annotations"].get("helm.sh/hook").is_some()))
}

/// None for a pod that is no hook and no hook's.
pub async fn waiting_hook(api: &Api, pod: &Value) -> Result<Option<WaitingHook>> {
    let Some(hook) = hook_of(api, pod).await? else { return Ok(None) };
    let needs = PodTemplate::of(&hook).map(needs::of).unwrap_or_default();
    let unmet = Sources::default().unmet(api, pod.namespace(), &needs).await?;
    Ok(Some(WaitingHook { hook, unmet }))
}
