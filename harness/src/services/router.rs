//! The proxy that is a control plane's only way out. It dials nothing on the server's behalf.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};

use super::{Running, tunnel};
use crate::model::error::{Context, Result};

pub const NO_WAY_OUT: &str = "kubecompat lets the API server reach nothing outside loopback";

pub struct Router {
    address: SocketAddr,
    _running: Running,
}

impl Router {
    pub async fn start() -> Result<Self> {
        let listener = Arc::new(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("start the router")?);
        let address = listener.local_addr().context("start the router")?;
        let accept = move || {
            let listener = listener.clone();
            async move { Ok(listener.accept().await?.0) }
        };
        Ok(Self { address, _running: super::serve(accept, route) })
    }

    /// The value for `HTTPS_PROXY`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

async fn route(mut client: TcpStream) -> io::Result<()> {
    tunnel::read_request(&mut client).await?;
    tunnel::refuse(&mut client, NO_WAY_OUT).await
}
