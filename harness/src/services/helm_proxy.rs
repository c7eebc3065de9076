//! Stands between Helm and an API server. It can have the server call itself a managed cluster's version, put each
//! write past a guard, and take messages from a template.
//!
//! `helm template --kube-version` cleans such a version up, so only a server's own answer shows what a chart does on
//! EKS or GKE.

use std::net::Ipv4Addr;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::pki::Identity;
use super::{Running, https};
use crate::api::Api;
use crate::host::random_hex;
use crate::model::error::{Context, Error, Result};
use crate::model::object::Json;
use crate::model::release::Provider;
use crate::model::version::Version;

pub type Reply = Result<Response<Body>, Box<dyn std::error::Error + Send + Sync>>;

/// Sends a write on, or answers in the server's place.
pub trait Guard: Send + Sync {
    fn write(&self, request: Request<Bytes>) -> BoxFuture<'_, Reply>;
}

#[derive(Clone)]
pub struct Upstream {
    pub api: Api,
    pub provider: Option<Provider>,
    pub guard: Option<Arc<dyn Guard>>,
    pub desk: Option<mpsc::Sender<Message>>,
}

/// The API in which a template looks its messages up. Discovery does not list it, so no chart can see it.
const MESSAGE_API: &str = "kubecompat.invalid/v1";

pub struct Message {
    /// Of the object that was looked up.
    pub name: String,
    /// Takes the object's fields.
    pub answer: oneshot::Sender<Value>,
}

pub struct HelmProxy {
    pub url: String,
    /// Any user of this machine can reach the port, and what passes acts as the administrator.
    pub token: String,
    _running: Running,
}

/// What a server with this version calls itself at a provider.
pub fn git_version(server: &str, provider: &Provider) -> String {
    Version::within(server).map_or(server.to_owned(), |version| format!("v{version}{}", provider.0))
}

impl HelmProxy {
    pub async fn start(upstream: Upstream, identity: &Identity) -> Result<Self> {
        let acceptor = https::acceptor(https::chain(&identity.certificate), [identity.key.as_str()]);
        let acceptor = acceptor.ok_or_else(|| Error::environment("cannot use the certificate of Helm's proxy"))?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("start Helm's proxy")?;
        let url = format!("https://{}", listener.local_addr().context("start Helm's proxy")?);
        let token = random_hex(16);
        let shared = (upstream, format!("Bearer {token}"));
        let task = tokio::spawn(async move {
            let mut connections = tokio::task::JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                let (acceptor, (upstream, authorization)) = (acceptor.clone(), shared.clone());
                connections.spawn(async move {
                    client.set_nodelay(true)?;
                    let service = hyper::service::service_fn(|request| pass(&upstream, &authorization, request));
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

async fn pass(upstream: &Upstream, authorization: &str, request: Request<Incoming>) -> Reply {
    let (mut head, body) = request.into_parts();
    if head.headers.remove("authorization").is_none_or(|given| given != authorization) {
        return Ok(Response::builder().status(401).body(Body::empty())?);
    }
    let within = head.uri.path().strip_prefix("/apis/").and_then(|path| path.strip_prefix(MESSAGE_API));
    if let Some((desk, within)) = upstream.desk.as_ref().zip(within) {
        return take_message(desk, within).await;
    }
    head.headers.remove("host");
    let is_version = head.uri.path().trim_end_matches('/') == "/version";
    let request = Request::from_parts(head, body.collect().await?.to_bytes());
    if let Some(guard) = upstream.guard.as_ref().filter(|_| !request.method().is_safe()) {
        return guard.write(request).await;
    }
    let response = upstream.api.forward(request.map(Into::into)).await?;
    let Some(provider) = upstream.provider.as_ref().filter(|_| is_version) else { return Ok(response) };
    let mut version: Value = serde_json::from_slice(&response.into_body().collect_bytes().await?)?;
    version["gitVersion"] = git_version(version.text("/gitVersion"), provider).into();
    version["minor"] = format!("{}+", version.text("/minor").trim_end_matches('+')).into();
    json(200, &version)
}

async fn take_message(desk: &mpsc::Sender<Message>, path: &str) -> Reply {
    let Some(name) = path.strip_prefix("/messages/") else {
        let resources = [serde_json::json!({ "name": "messages", "kind": "Message", "verbs": ["get"] })];
        let list =
            serde_json::json!({ "kind": "APIResourceList", "groupVersion": MESSAGE_API, "resources": resources });
        return json(200, &list);
    };
    let (answer, answered) = oneshot::channel();
    desk.send(Message { name: name.to_owned(), answer }).await?;
    let mut object = answered.await?;
    (object["apiVersion"], object["kind"]) = (MESSAGE_API.into(), "Message".into());
    json(200, &object)
}

pub fn json(status: u16, body: &Value) -> Reply {
    let response = Response::builder().status(status).header("content-type", "application/json");
    Ok(response.body(body.to_string().into_bytes().into())?)
}
