//! Reaches into a kind node: its network, and the manifests of its control plane.

use std::io;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::config::MOUNT;
use crate::api::Api;
use crate::host::docker::{QUICK, docker};
use crate::host::wait::Wait;
use crate::host::{files, random_hex};
use crate::model::error::{Context, Result};
use crate::model::object::Json;
use crate::programs::Installed;
use crate::services::Stream;
use crate::services::router::Network;

const MANIFESTS: &str = "/etc/kubernetes/manifests";
const EDITION: &str = "kubecompat/edition";

/// Dials as the node's own API server would have, so that real pods and kubelets still answer it.
pub fn network(node: String) -> Network {
    const RELAY: &str = "exec 3<>/dev/tcp/$0/$1 && printf + || exit; cat <&3 & cat <&0 >&3 & wait -n; kill $(jobs -p)";
    Box::new(move |host, port| {
        let relay = docker(["exec", "--interactive", &node, "bash", "-c", RELAY, host, &port.to_string()]);
        Box::pin(async move {
            let (child, mut socket) = relay.converse().map_err(|error| io::Error::other(error.to_string()))?;
            socket.read_u8().await?;
            let (mut ours, theirs) = tokio::io::duplex(64 << 10);
            tokio::spawn(async move {
                let _child = child;
                tokio::io::copy_bidirectional(&mut ours, &mut socket).await
            });
            Ok(Box::new(theirs) as Stream)
        })
    })
}

/// The shell line that takes the API server off a router which is about to go.
pub fn unroute() -> String {
    format!(
        "sed /egress-selector-config-file/d {MANIFESTS}/kube-apiserver.yaml >/run/manifest && mv /run/manifest {MANIFESTS}/kube-apiserver.yaml"
    )
}

pub struct StaticPod<'a> {
    pub node: &'a str,
    /// The folder that the node sees as its mount.
    pub shared: &'a Path,
    pub component: &'a str,
}

impl StaticPod<'_> {
    /// Has the kubelet start the component anew from a changed manifest. A killed one would come back only after a
    /// back-off. Gives the mark by which the new pod is known.
    pub async fn replace(&self, change: impl FnOnce(&mut Value)) -> Result<String> {
        let file = format!("{MANIFESTS}/{}.yaml", self.component);
        let text = docker(["exec", self.node, "cat", &file]).read(QUICK).await?;
        let mut manifest: Value = yaml_serde::from_str(&text).context(format_args!("read {file}"))?;
        let edition = random_hex(4);
        manifest.set(&["metadata", "annotations", EDITION], edition.as_str());
        manifest.set(&["spec", "terminationGracePeriodSeconds"], 1);
        change(&mut manifest);
        files::write(
            &self.shared.join("manifest"),
            yaml_serde::to_string(&manifest).context(format_args!("write {file}"))?,
        )?;
        // The kubelet ignores a file whose name starts with a dot, and so never reads half of this one.
        let install = format!("cp {MOUNT}/manifest {MANIFESTS}/.next && mv {MANIFESTS}/.next {file}");
        docker(["exec", self.node, "sh", "-c", &install]).read(QUICK).await.map(|_| edition)
    }

    /// Mounts another version's program over the one in the pod's image, and drops the flags that it no longer has.
    pub async fn replace_program(&self, server: &Installed) -> Result<String> {
        let in_node = format!("/var/lib/{}-{}", self.component, server.version);
        docker(["cp"]).arg(server.path(self.component)).arg(format!("{}:{in_node}", self.node)).read(QUICK).await?;
        let known = server.flags(self.component).await?;
        let is_known = |word: &&Value| {
            word.text("").strip_prefix("--").is_none_or(|flag| known.contains(flag.split('=').next().unwrap_or(flag)))
        };
        let without_ours =
            |list: &[Value]| list.iter().filter(|item| item["name"] != "program").cloned().collect::<Vec<Value>>();
        self.replace(|manifest| {
            let volume = json!({ "name": "program", "hostPath": { "path": in_node, "type": "File" } });
            manifest["spec"]["volumes"] = [without_ours(manifest.items("/spec/volumes")), vec![volume]].concat().into();
            let container = &mut manifest["spec"]["containers"][0];
            let mount = json!({ "name": "program", "mountPath": format!("/usr/local/bin/{}", self.component), "readOnly": true });
            container["volumeMounts"] = [without_ours(container.items("/volumeMounts")), vec![mount]].concat().into();
            container["command"] = container.items("/command").iter().filter(is_known).cloned().collect();
        })
        .await
    }

    /// The API server itself may be away meanwhile.
    pub async fn wait_for(&self, api: &Api, edition: &str) -> Result<()> {
        let path = format!("/api/v1/namespaces/kube-system/pods/{}-{}", self.component, self.node);
        let is_new = |pod: Value| {
            pod["metadata"]["annotations"][EDITION] == edition
                && pod["status"]["containerStatuses"][0]["state"]["running"].is_object()
        };
        let wait = Wait::up_to(Duration::from_mins(3));
        while !api.find(&path).await.is_ok_and(|pod| pod.is_some_and(is_new)) {
            wait.again_for(format!("the new {}", self.component)).await?;
        }
        Ok(())
    }
}
