//! Stands before an API server and passes everything on, but has it call itself a managed cluster's version.
//!
//! `helm template --kube-version` cleans such a string up, so only a server's own answer shows what a chart does on
//! EKS or GKE.

use std::net::Ipv4Addr;

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::pki::Identity;
use super::{Running, https};
use crate::api::Api;
use crate::host::random_hex;
use crate::model::error::{Context, Error, Result};
use crate::model::object::Json;
use crate::model::release::Provider;
use crate::model::version::Version;

pub struct VersionProxy {
    pub url: String,
    /// Any user of this machine can reach the port, and what passes acts as the administrator.
    pub token: String,
    _running: Running,
}

/// What a server with this version calls itself at a provider.
pub fn git_version(server: &str, provider: &Provider) -> String {
    Version::within(server).map_or(server.to_owned(), |version| format!("v{version}{}", provider.0))
}

impl VersionProxy {
    pub async fn start(api: &Api, provider: &Provider, identity: &Identity) -> Result<Self> {
        let acceptor = https::acceptor(https::chain(&identity.certificate), [identity.key.as_str()]);
        let acceptor = acceptor.ok_or_else(|| Error::environment("cannot use the version proxy's certificate"))?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("start the version proxy")?;
        let url = format!("https://{}", listener.local_addr().context("start the version proxy")?);
        let token = random_hex(16);
        let shared = (api.clone(), provider.clone(), format!("Bearer {token}"));
        let task = tokio::spawn(async move {
            let mut connections = tokio::task::JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                let (acceptor, (api, provider, authorization)) = (acceptor.clone(), shared.clone());
                connections.spawn(async move {
                    client.set_nodelay(true)?;
                    let service = hyper::service::service_fn(|request| pass(&api, &provider, &authorization, request));
                    let stream = TokioIo::new(acceptor.accept(client).await?);
                    hyper::server::conn::http1::Builder::new()
                        .serve_connection(stream, service)
                        .await
                        .map_err(std::io::Error::other)
                });
            }
        });
        Ok(Self { url, token, _running: AbortOnDropHandle::new(task) })
    }
}

async fn pass(
    api: &Api,
    provider: &Provider,
    authorization: &str,
    request: Request<Incoming>,
) -> Result<Response<Body>, Box<dyn std::error::Error + Send + Sync>> {
    let (mut head, body) = request.into_parts();
    if head.headers.remove("authorization").is_none_or(|given| given != authorization) {
        return Ok(Response::builder().status(401).body(Body::empty())?);
    }
    head.headers.remove("host");
    let is_version = head.uri.path().trim_end_matches('/') == "/version";
    let response = api.forward(Request::from_parts(head, body.collect().await?.to_bytes().into())).await?;
    if !is_version {
        return Ok(response);
    }
    let mut version: Value = serde_json::from_slice(&response.into_body().collect_bytes().await?)?;
    version["gitVersion"] = git_version(version.text("/gitVersion"), provider).into();
    version["minor"] = format!("{}+", version.text("/minor").trim_end_matches('+')).into();
    Ok(Response::builder().header("content-type", "application/json").body(version.to_string().into_bytes().into())?)
}
