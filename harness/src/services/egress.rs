//! Keeps an API server's direct dials on loopback.
//!
//! Most of what the server sends obeys `HTTPS_PROXY` and reaches the router. A connection that it upgrades, such as a
//! WebSocket proxied to a pod, does not. Its egress selector sends those here.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::net::{TcpStream, UnixListener, UnixStream};

use super::{Running, tunnel};
use crate::host::files;
use crate::model::error::{Context, Result};

const SOCKET: &str = "egress.sock";

/// For an API server whose working folder is the one given to `start`.
pub fn configuration() -> Value {
    json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{
            "name": "cluster",
            "connection": { "proxyProtocol": "HTTPConnect", "transport": { "uds": { "udsName": SOCKET } } },
        }],
    })
}

pub fn start(folder: &Path) -> Result<Running> {
    let listener = files::with_socket_path(folder, SOCKET, UnixListener::bind);
    let listener = Arc::new(listener.context("listen for the API server's connections")?);
    let accept = move || {
        let listener = listener.clone();
        async move { Ok(listener.accept().await?.0) }
    };
    Ok(super::serve(accept, forward))
}

async fn forward(mut client: UnixStream) -> io::Result<()> {
    let target = tunnel::read_request(&mut client).await?.and_then(|connect| connect.target.parse::<SocketAddr>().ok());
    let Some(target) = target.filter(|target| target.ip().is_loopback()) else {
        return tunnel::refuse(&mut client, super::router::NO_WAY_OUT).await;
    };
    let Ok(mut server) = TcpStream::connect(target).await else {
        return tunnel::refuse(&mut client, "connection refused").await;
    };
    server.set_nodelay(true)?;
    tunnel::accept(&mut client).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
