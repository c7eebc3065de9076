//! The connections to a server.

use std::time::Duration;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use tower::{BoxError, ServiceBuilder};

use crate::model::error::{Context, Result};

const CONNECT_LIMIT: Option<Duration> = Some(Duration::from_secs(10));

/// A client for the current context of a kubeconfig.
pub async fn client(kubeconfig: Kubeconfig) -> Result<kube::Client> {
    let options = KubeConfigOptions::default();
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.context("use the kubeconfig")?;
    // A retry would send a write twice.
    (config.default_retry, config.connect_timeout) = (false, CONNECT_LIMIT);
    let is_local = config.cluster_url.host().is_some_and(|host| host == "localhost" || host.starts_with("127."));
    if is_local { on_loopback(config) } else { config.try_into() }.context("make a client for the cluster")
}

/// Takes no proxy from the environment, which could not reach our loopback. kube's own connector also leaves Nagle's
/// algorithm on, and that holds the first request of each connection back for 40 ms.
fn on_loopback(config: kube::Config) -> kube::Result<kube::Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(CONNECT_LIMIT);
    let https = config.rustls_https_connector_with_connector(tcp)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build(https));
    Ok(kube::Client::new(service, config.default_namespace))
}
