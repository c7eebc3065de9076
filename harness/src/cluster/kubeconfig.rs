//! Makes the private kubeconfigs that the tool and the programs that it starts use.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::Kubeconfig;
use serde_json::json;

use crate::host::files;
use crate::model::error::{Context, Result};
use crate::services::pki::Identity;

/// The name of the context, and of its cluster and user.
pub const NAME: &str = "kubecompat";
/// The administrator's kubeconfig, in a cluster's folder.
pub const FILE: &str = "kubeconfig";

pub fn with_certificate(server: &str, authority: &str, user: &Identity) -> Result<Kubeconfig> {
    let encode = |pem: &str| BASE64_STANDARD.encode(pem);
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": NAME,
        "contexts": [{ "name": NAME, "context": { "cluster": NAME, "user": NAME } }],
        "clusters": [{ "name": NAME, "cluster": { "server": server, "certificate-authority-data": encode(authority) } }],
        "users": [{
            "name": NAME,
            "user": { "client-certificate-data": encode(&user.certificate), "client-key-data": encode(&user.key) },
        }],
    });
    serde_json::from_value(config).context("make a kubeconfig")
}

pub fn in_namespace(mut config: Kubeconfig, namespace: &str) -> Kubeconfig {
    for context in config.contexts.iter_mut().filter_map(|named| named.context.as_mut()) {
        context.namespace = Some(namespace.to_owned());
    }
    config
}

pub fn write(path: &Path, config: &Kubeconfig) -> Result<()> {
    files::write_private(path, yaml_serde::to_string(config).context("write a kubeconfig")?)
}
