//! Reports each pod on the node as waiting, started, finished or gone.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::refusals::{Effect, Refusal};
use super::registration::ADDRESS;
use super::sources::Sources;
use super::{NAME, OBJECTS_AT_ONCE, START_ANYWAY, now, status};
use crate::api::{Api, PatchType, Request};
use crate::host::fingerprint;
use crate::model::Locked;
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::model::pod::{PodTemplate, flaws, needs};
use crate::model::version::Minor;

/// A real kubelet takes up to two minutes to try again, which only slows a scenario down.
const RETRY: Duration = Duration::from_millis(250);

pub struct Kubelet {
    /// With the node's own identity, so that webhooks and the audit log see what they would on kind.
    pub api: Api,
    /// Reads what pods name. The node's own leave to do so comes a moment after each pod.
    pub admin: Api,
    pub minor: Minor,
    pub allows_any_sysctl: bool,
    pub started: AtomicU32,
    /// The paths of the pods that wait for an object or a key.
    pub waiting: Mutex<BTreeSet<String>>,
}

impl Kubelet {
    pub async fn run(&self) {
        let pods = format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{NAME}");
        tokio::join!(self.api.follow(&pods, OBJECTS_AT_ONCE, |pod| self.sync(pod)), self.retry());
    }

    async fn retry(&self) {
        let mut turns = tokio::time::interval(RETRY);
        loop {
            turns.tick().await;
            let waiting = std::mem::take(&mut *self.waiting.locked());
            for path in waiting {
                let synced = match self.admin.find(&path).await {
                    Ok(Some(pod)) if pod["spec"]["nodeName"] == NAME => self.sync(pod).await,
                    other => other.map(drop),
                };
                self.waiting.locked().extend(synced.is_err().then_some(path));
            }
        }
    }

    async fn sync(&self, pod: Value) -> Result<()> {
        let path = format!("/api/v1/namespaces/{}/pods/{}", pod.namespace(), pod.name());
        if pod.is_terminating() && pod["metadata"]["deletionGracePeriodSeconds"] != 0 {
            return self.send(Request::delete_exactly(path, pod.text("/metadata/uid"), Some(0))).await;
        }
        if pod.is_terminating() || !["Pending", "Running"].contains(&pod.text("/status/phase")) {
            return Ok(());
        }
        let refusals = self.refusals(&pod, &path).await?;
        let (mut status, met) = status::next(&pod, &refusals);
        if !status::is_news(&pod["status"], &status) {
            return Ok(());
        }
        if met.iter().all(|refusal| ![Effect::Rejected, Effect::NotMounted].contains(&refusal.effect)) {
            self.give_an_address(&pod, &mut status);
        }
        for refusal in met {
            self.report(&pod, refusal).await?;
        }
        // The version keeps a stale event from undoing a later one, or from reaching a namesake.
        let patch = json!({ "metadata": { "resourceVersion": pod["metadata"]["resourceVersion"] }, "status": status });
        self.send(Request::patch(format!("{path}/status"), PatchType::Strategic, &patch)).await
    }

    async fn refusals(&self, pod: &Value, path: &str) -> Result<Vec<Refusal>> {
        let Some(template) = PodTemplate::of(pod).filter(|_| !pod.has_condition(START_ANYWAY)) else {
            return Ok(Vec::new());
        };
        let flaws = flaws::of(template, self.minor).into_iter();
        let mut refusals: Vec<Refusal> = flaws.filter_map(|flaw| Refusal::of_flaw(flaw, pod, self.minor)).collect();
        refusals.retain(|refusal| !(self.allows_any_sysctl && refusal.effect == Effect::Rejected));
        // A container that has started keeps what it was given.
        if pod["status"]["phase"] == "Pending" {
            let unmet = Sources::default().unmet(&self.admin, pod.namespace(), &needs::of(template)).await?;
            self.waiting.locked().extend((!unmet.is_empty()).then(|| path.to_owned()));
            refusals.extend(unmet.iter().map(|unmet| Refusal::of_need(unmet, pod)));
        }
        refusals.sort_by_key(|refusal| [Effect::NeverStarted, Effect::NeverReady].contains(&refusal.effect));
        Ok(refusals)
    }

    fn give_an_address(&self, pod: &Value, status: &mut Value) {
        if pod.text("/status/podIP").is_empty() {
            let number = self.started.fetch_add(1, Ordering::Relaxed);
            let own = format!("10.244.{}.{}", number / 250 % 256, number % 250 + 2);
            let address = if pod["spec"]["hostNetwork"] == true { ADDRESS } else { &own };
            let fields =
                json!({ "podIP": address, "podIPs": [{ "ip": address }], "hostIP": ADDRESS, "startTime": now() });
            json_patch::merge(status, &fields);
        }
    }

    /// Each cause gets one event. A kubelet carries on where the server rejects one.
    async fn report(&self, pod: &Value, refusal: &Refusal) -> Result<()> {
        let ((reason, message), uid) = (refusal.event(), pod.text("/metadata/uid"));
        let event = json!({
            "metadata": { "name": format!("{}.{}", pod.name(), fingerprint(&format!("{uid} {message}"))) },
            "involvedObject": { "apiVersion": "v1", "kind": "Pod", "namespace": pod.namespace(), "name": pod.name(), "uid": uid },
            "type": "Warning",
            "reason": reason,
            "message": message,
            "source": { "component": "kubelet", "host": NAME },
            "count": 1,
            "firstTimestamp": now(),
            "lastTimestamp": now(),
        });
        self.api.send(Request::create(format!("/api/v1/namespaces/{}/events", pod.namespace()), &event)).await.map(drop)
    }

    async fn send(&self, request: Request) -> Result<()> {
        match self.api.send(request).await? {
            response if response.is_success() || [404, 409].contains(&response.code) => Ok(()),
            // A webhook of the user's may stand in the way for now. A kubelet would try again too.
            response => Err(Error::environment(response.message())),
        }
    }
}
