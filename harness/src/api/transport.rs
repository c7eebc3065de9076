//! The connections to a server.

use std::time::Duration;

use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use tower::{BoxError, ServiceBuilder};

use super::trust::AsKubectl;
use crate::model::error::{Context, Error, Result, with_causes};

const CONNECT_LIMIT: Option<Duration> = Some(Duration::from_secs(10));

/// A client for the current context of a kubeconfig.
pub async fn client(kubeconfig: Kubeconfig) -> Result<kube::Client> {
    let options = KubeConfigOptions::default();
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.context("use the kubeconfig")?;
    // A retry would send a write twice.
    (config.default_retry, config.connect_timeout) = (false, CONNECT_LIMIT);
    let is_local = config.cluster_url.host().is_some_and(|host| host == "localhost" || host.starts_with("127."));
    let client =
        if is_local || config.proxy_url.is_none() { direct(config) } else { config.try_into().map_err(Into::into) };
    client
        .map_err(|error| Error::environment(format!("cannot make a client for the cluster: {}", with_causes(&*error))))
}

/// Takes no proxy from the environment, which could not reach our loopback. kube's own connector also leaves Nagle's
/// algorithm on, and that holds the first request of each connection back for 40 ms.
fn direct(config: kube::Config) -> Result<kube::Client, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(CONNECT_LIMIT);
    let mut tls = config.rustls_client_config()?;
    if let Some(roots) = config.root_cert.as_ref().filter(|_| !config.accept_invalid_certs) {
        tls.dangerous().set_certificate_verifier(AsKubectl::trusting(roots)?);
    }
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = &config.tls_server_name {
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name.clone().try_into()?));
    }
    let https = https.enable_http1().wrap_connector(tcp);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build(https));
    Ok(kube::Client::new(service, config.default_namespace))
}
