//! Why a kubelet would not start a pod or make it ready, with its own reasons and words.

use serde_json::Value;

use crate::model::object::Json;
use crate::model::pod::flaws::{Flaw, FlawKind};
use crate::model::pod::needs::{Unmet, Via};
use crate::model::version::Minor;

const CONFIG_ERROR: &str = "CreateContainerConfigError";

pub struct Refusal {
    pub effect: Effect,
    /// Empty where it is the whole pod's.
    pub container: String,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The pod fails for good.
    Rejected,
    /// No container starts.
    NotMounted,
    /// The container waits, with this reason.
    Waiting(&'static str),
    NeverStarted,
    NeverReady,
}

impl Refusal {
    pub fn of_need(unmet: &Unmet, pod: &Value) -> Self {
        let (effect, container) = match &unmet.need.via {
            Via::Volume(_) => (Effect::NotMounted, String::new()),
            Via::Environment(container) => (Effect::Waiting(CONFIG_ERROR), container.clone()),
        };
        Self { effect, container, message: unmet.words(pod.namespace()) }
    }

    /// None for a liveness probe, whose errors the kubelet ignores.
    pub fn of_flaw(Flaw { kind, container, .. }: Flaw, pod: &Value, minor: Minor) -> Option<Self> {
        let (effect, message) = match kind {
            FlawKind::MalformedImage(image) => {
                let noun = if minor < Minor(28) { "reference" } else { "name" };
                let cause = format!("couldn't parse image {noun} {image:?}: invalid reference format");
                (Effect::Waiting("InvalidImageName"), format!("Failed to apply default image tag {image:?}: {cause}"))
            }
            FlawKind::RunsAsRoot => {
                let id = format!("{}_{}({})", pod.name(), pod.namespace(), pod.text("/metadata/uid"));
                let words =
                    format!("container's runAsUser breaks non-root policy (pod: {id:?}, container: {container})");
                (Effect::Waiting(CONFIG_ERROR), words)
            }
            FlawKind::EmptyVariable(name) => (Effect::Waiting(CONFIG_ERROR), format!("missing value for {name}")),
            FlawKind::UnknownPort { probe: "liveness", .. } => return None,
            FlawKind::UnknownPort { probe, port } => {
                let (effect, probe) = if probe == "startup" {
                    (Effect::NeverStarted, "Startup")
                } else {
                    (Effect::NeverReady, "Readiness")
                };
                (effect, format!("{probe} probe errored: strconv.Atoi: parsing {port:?}: invalid syntax"))
            }
            FlawKind::UnsafeSysctl(name) => {
                let list = if minor < Minor(23) { "whitelisted" } else { "allowlisted" };
                (Effect::Rejected, format!("forbidden sysctl: {name:?} not {list}"))
            }
            FlawKind::HostSysctl(name) => {
                let shared = if name.starts_with("net") { "net" } else { "ipc" };
                (Effect::Rejected, format!("forbidden sysctl: {name:?} not allowed with host {shared} enabled"))
            }
        };
        Some(Self { effect, container, message })
    }

    /// The reason and the message of its event.
    pub fn event(&self) -> (&'static str, String) {
        match self.effect {
            Effect::Rejected => ("SysctlForbidden", self.message.clone()),
            Effect::NotMounted => ("FailedMount", self.message.clone()),
            Effect::Waiting(CONFIG_ERROR) => ("Failed", format!("Error: {}", self.message)),
            Effect::Waiting(_) => ("InspectFailed", self.message.clone()),
            Effect::NeverStarted | Effect::NeverReady => ("Unhealthy", self.message.clone()),
        }
    }
}
