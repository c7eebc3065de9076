//! Decides whether a job may run beside others: only where each of its steps is sure to stay in its namespace.

use serde_json::Value;

use crate::api::Api;
use crate::model::error::Result;
use crate::model::object::{Json, ObjectRef};
use crate::model::step::{Action, Step, Write};
use crate::model::variables::NAMESPACE;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Shared,
    /// With what the job does that others could notice.
    Exclusive(String),
}

impl Access {
    /// The server says which kinds are cluster-scoped. One that it does not serve can be written only after a CRD or
    /// an APIService, and those take the cluster.
    pub async fn needed_by(steps: &[&Step], api: &Api) -> Result<Self> {
        for step in steps {
            let reach = match &step.action {
                Action::Apply(write, _) | Action::Patch(write, _) | Action::Delete(write) => {
                    reach_of(write, api).await?
                }
                Action::Assert(assert) => assert
                    .patterns
                    .iter()
                    .find(|pattern| sees_other_jobs(pattern))
                    .map(|pattern| format!("looks at every {}", pattern.text("/kind"))),
                Action::Get(_) => None,
                Action::Run(_) => Some("runs a program, which can change anything".to_owned()),
            };
            if let Some(reach) = reach {
                return Ok(Self::Exclusive(reach));
            }
        }
        Ok(Self::Shared)
    }
}

async fn reach_of(write: &Write, api: &Api) -> Result<Option<String>> {
    for object in write.objects.iter().filter(|_| !write.dry_run) {
        let target = ObjectRef::of(object);
        let Some(resource) = api.resource(&target.api_version, &target.kind).await? else { continue };
        let elsewhere = target.namespace.as_ref().is_some_and(|namespace| *namespace != format!("${{{NAMESPACE}}}"));
        if !resource.namespaced || elsewhere || claims_what_all_share(object) {
            return Ok(Some(format!("writes {target}")));
        }
    }
    Ok(None)
}

/// The cluster-scoped kinds that jobs make even when they stay in their namespaces.
fn sees_other_jobs(pattern: &Value) -> bool {
    pattern.name().is_empty() && ["Namespace", "PersistentVolume", "IPAddress"].contains(&pattern.text("/kind"))
}

/// Addresses and ports are handed out once for the whole cluster.
fn claims_what_all_share(value: &Value) -> bool {
    let is_claim = |key: &str, value: &Value| match key {
        "nodePort" | "healthCheckNodePort" | "hostPort" => value.as_u64().is_some_and(|port| port > 0),
        "clusterIP" => !["", "None"].contains(&value.text("")),
        "clusterIPs" => !["", "None"].contains(&value.text("/0")),
        "hostNetwork" => *value == true,
        _ => false,
    };
    value.entries("").any(|(key, value)| is_claim(key, value) || claims_what_all_share(value))
        || value.items("").iter().any(claims_what_all_share)
}
