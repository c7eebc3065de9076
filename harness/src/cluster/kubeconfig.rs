//! Makes the private kubeconfigs that the tool and the programs that it starts use.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::Kubeconfig;
use serde_json::json;

use crate::host::files;
use crate::model::error::{Context, Result};
use crate::model::object::Json;
use crate::services::pki::Identity;

/// The name of the context, and of its cluster and user.
pub const NAME: &str = "kubecompat";
/// The administrator's kubeconfig, in a cluster's folder.
pub const FILE: &str = "kubeconfig";

pub fn with_certificate(server: &str, authority: &str, user: &Identity) -> Result<Kubeconfig> {
    let [certificate, key] = [&user.certificate, &user.key].map(|pem| BASE64_STANDARD.encode(pem));
    with_user(server, authority, json!({ "client-certificate-data": certificate, "client-key-data": key }))
}

pub fn with_token(server: &str, authority: &str, token: &str) -> Result<Kubeconfig> {
    with_user(server, authority, json!({ "token": token }))
}

fn with_user(server: &str, authority: &str, user: serde_json::Value) -> Result<Kubeconfig> {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": NAME,
        "contexts": [{ "name": NAME, "context": { "cluster": NAME, "user": NAME } }],
        "clusters": [{ "name": NAME, "cluster": {
            "server": server,
            "certificate-authority-data": BASE64_STANDARD.encode(authority),
            // On loopback it only costs time, most of all for the megabytes of schemas that Helm fetches.
            "disable-compression": true,
        } }],
        "users": [{
            "name": NAME,
            "user": user,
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

/// Who a served program is to the server.
pub enum User<'a> {
    /// The administrator under another name, so that its requests are not taken for a step's.
    Program,
    Token(&'a str),
}

/// A kubeconfig for a served program. It is JSON, which a small script can read with no library.
pub fn for_user(config: &Kubeconfig, user: &User, namespace: &str) -> Result<String> {
    let mut config = serde_json::to_value(in_namespace(config.clone(), namespace)).context("write a kubeconfig")?;
    let credentials = &mut config["users"][0]["user"];
    match user {
        User::Program => {
            (credentials["as"], credentials["as-groups"]) = (json!("kubecompat-program"), json!(["system:masters"]))
        }
        User::Token(token) => *credentials = json!({ "token": token }),
    }
    Ok(config.to_string())
}

/// What in-cluster configuration says of the server.
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    pub authority: String,
}

pub fn endpoint(config: &Kubeconfig) -> Result<Endpoint> {
    let config = serde_json::to_value(config).context("read the kubeconfig")?;
    let server: http::Uri = config.text("/clusters/0/cluster/server").parse().context("read the server's address")?;
    let authority = BASE64_STANDARD
        .decode(config.text("/clusters/0/cluster/certificate-authority-data"))
        .context("read the server's CA")?;
    Ok(Endpoint {
        host: server.host().unwrap_or_default().to_owned(),
        port: server.port_u16().unwrap_or(443),
        authority: String::from_utf8_lossy(&authority).into_owned(),
    })
}
