//! The two doors by which an API server's connections reach the router. Both speak HTTP `CONNECT`.
//!
//! Most of what the server sends obeys `HTTPS_PROXY`. A connection that it upgrades, such as a WebSocket proxied to a
//! pod, does not, but it does obey the egress selector, which is also how a kind node's server finds us.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UnixListener};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::router::Router;
use super::{Running, Stream};
use crate::host::{files, random_hex};
use crate::model::error::{Context, Result};

const SOCKET: &str = "egress.sock";

/// Gives the value for `HTTPS_PROXY`. It holds a password, since any user of this machine can reach the port.
pub async fn on_loopback(router: Arc<Router>) -> Result<(String, Running)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("start the router")?;
    let credentials = format!("kubecompat:{}", random_hex(16));
    let url = format!("http://{credentials}@{}", listener.local_addr().context("start the router")?);
    let password = BASE64_STANDARD.encode(credentials);
    let task = tokio::spawn(async move {
        let mut tunnels = JoinSet::new();
        loop {
            let accepted = listener
                .accept()
                .await
                .and_then(|(client, _)| client.set_nodelay(true).map(|()| Box::new(client) as Stream));
            admit(&mut tunnels, accepted, &router, &password).await;
        }
    });
    Ok((url, AbortOnDropHandle::new(task)))
}

/// Listens in a private folder, which the API server sees as `seen_as`. Gives the egress selector's configuration.
pub fn on_socket(router: Arc<Router>, folder: &Path, seen_as: &str) -> Result<(Value, Running)> {
    let listener = files::with_socket_path(folder, SOCKET, UnixListener::bind).context("start the router")?;
    let task = tokio::spawn(async move {
        let mut tunnels = JoinSet::new();
        loop {
            let accepted = listener.accept().await.map(|(client, _)| Box::new(client) as Stream);
            admit(&mut tunnels, accepted, &router, "").await;
        }
    });
    let connection =
        json!({ "proxyProtocol": "HTTPConnect", "transport": { "uds": { "udsName": format!("{seen_as}/{SOCKET}") } } });
    let configuration = json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{ "name": "cluster", "connection": connection }],
    });
    Ok((configuration, AbortOnDropHandle::new(task)))
}

async fn admit(
    tunnels: &mut JoinSet<io::Result<()>>,
    accepted: io::Result<Stream>,
    router: &Arc<Router>,
    password: &str,
) {
    while tunnels.try_join_next().is_some() {}
    match accepted {
        Ok(client) => drop(tunnels.spawn(tunnel(client, router.clone(), password.to_owned()))),
        // Out of file descriptors, most likely, which passes as tunnels end.
        Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
    }
}

async fn tunnel(mut client: Stream, router: Arc<Router>, password: String) -> io::Result<()> {
    // Byte by byte, so that nothing of the tunnel's own stream is taken.
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < 8192 {
        head.push(client.read_u8().await?);
    }
    let head = String::from_utf8_lossy(&head);
    let target =
        head.strip_prefix("CONNECT ").and_then(|rest| rest.split(' ').next()).filter(|_| head.contains(&password));
    match router.connect(target.unwrap_or_default()).await {
        Ok(mut server) => {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
        }
        // Go shows the status line's words as the cause.
        Err(refusal) => {
            client.write_all(format!("HTTP/1.1 502 {refusal}\r\nContent-Length: 0\r\n\r\n").as_bytes()).await
        }
    }
}
