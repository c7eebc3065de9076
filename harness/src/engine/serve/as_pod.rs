//! `as-pod`: a command with its volumes at their `mountPath`, on the port that its Service leads to.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::launch::Launch;
use super::workload::{self, Attempt, Pod};
use crate::cluster::kubeconfig;
use crate::engine::callers;
use crate::engine::session::Session;
use crate::host::files;
use crate::host::sandbox::{self, Sandbox};
use crate::host::wait::Wait;
use crate::model::caller::Caller;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::Obstacle;
use crate::model::step::Action;
use crate::services::webhook::Webhook;

/// Why this host cannot run one of these steps' programs as its pod would. It is then never run in another way, since
/// it may listen on every interface.
pub async fn refusal<'a>(actions: impl IntoIterator<Item = &'a Action>) -> Result<Option<String>> {
    if !actions.into_iter().filter_map(Action::served_program).any(|program| program.as_pod) {
        return Ok(None);
    }
    let words = |cause: String| format!("`as-pod` needs user namespaces, which this host does not allow ({cause})");
    Ok(sandbox::refusal().await?.map(words))
}

/// The container's port to which the Service sends the API server's calls.
pub(super) async fn target_port(
    session: &Session<'_>,
    Webhook { namespace, service: name, .. }: &Webhook,
    pod: Option<&Pod>,
    wait: &Wait,
) -> Attempt<u16> {
    let service = or_tell!(workload::wait_for(session.api(), namespace, "services", name, wait).await?);
    let objects = callers::list(session.api()).await?;
    let caller = objects.iter().flat_map(Caller::all_in).find(|own| own.service() == Some((namespace, name)));
    let declared = pod.map_or(&[][..], |pod| &pod.ports);
    Ok(port_behind(&service, caller.map_or(443, |own| own.port()), declared).ok_or_else(|| {
        Obstacle::NotStarted(format!("the `targetPort` of Service/{name} is none of the container's ports"))
    }))
}

fn port_behind(service: &Value, called: u16, declared: &[Value]) -> Option<u16> {
    let ports = service.items("/spec/ports");
    let target = &ports.iter().find(|own| own["port"] == called).or(ports.first())?["targetPort"];
    let by_name = || declared.iter().find(|own| own["name"] == *target)?["containerPort"].as_u64();
    target.as_u64().or_else(by_name)?.try_into().ok()
}

/// `ports` are the one on the host, and the program's own.
pub(super) fn sandbox(session: &Session, launch: &Launch, ports: (u16, u16), kubectl: PathBuf) -> Result<Sandbox> {
    let root = launch.folder.with_extension("root");
    files::create_folder(&root)?;
    let mount = |path: &String| (launch.root.join(path.trim_start_matches('/')), Path::new(path).to_owned());
    Ok(Sandbox {
        root,
        mounts: launch.mounts.iter().filter(|path| !path.is_empty()).map(mount).collect(),
        kept: vec![launch.folder.clone(), kubectl],
        inbound: Some(ports),
        outbound: Some(kubeconfig::endpoint(session.cluster().kubeconfig())?.port),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_called_port_leads_to_a_number_or_to_a_declared_name() {
        let ports = json!([{ "port": 8080, "targetPort": 80 }, { "port": 443, "targetPort": "https" }]);
        let service = json!({ "spec": { "ports": ports } });
        let declared = [json!({ "name": "https", "containerPort": 9443 })];
        assert_eq!(port_behind(&service, 443, &declared), Some(9443));
        assert_eq!(port_behind(&service, 8080, &declared), Some(80));
        assert_eq!(port_behind(&service, 443, &[]), None);
    }
}
