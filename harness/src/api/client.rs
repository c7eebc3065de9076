//! Sends requests, and tells a server's refusal from a server that is not well.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use kube::config::Kubeconfig;
use serde_json::Value;
use tokio::sync::Mutex;

use super::discovery::BuiltIn;
use super::request::Request;
use super::schema::Schemas;
use super::transport;
use crate::host::wait::Wait;
use crate::model::error::{Context, Error, Result};
use crate::model::object::Json;
use crate::model::observation::{Cause, Refusal};

/// Longer than the minute after which a server gives up by itself.
const LIMIT: Duration = Duration::from_secs(70);

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    pub(super) schemas: Arc<Mutex<Option<Arc<Schemas>>>>,
    pub(super) built_in: Arc<BuiltIn>,
}

pub struct Response {
    pub code: u16,
    pub warnings: Vec<String>,
    /// A body that is not JSON comes as a string.
    pub body: Value,
}

impl Api {
    /// A client for the current context of a kubeconfig.
    pub async fn connect(kubeconfig: Kubeconfig) -> Result<Self> {
        Ok(Self { client: transport::client(kubeconfig).await?, schemas: Arc::default(), built_in: Arc::default() })
    }

    pub(super) async fn open(&self, request: &Request) -> Result<http::Response<kube::client::Body>> {
        let http = request.to_http().context(format_args!("make the request {request}"))?;
        let response = self.client.send(http.map(Into::into)).await;
        // Neither body is logged, since either may be a Secret.
        tracing::debug!(
            "{request}: {}",
            response.as_ref().map_or("no answer".to_owned(), |own| own.status().to_string())
        );
        response.context(format_args!("reach the API server for {request}"))
    }

    /// Sends another client's request under our credentials.
    pub async fn forward(
        &self,
        request: http::Request<kube::client::Body>,
    ) -> kube::Result<http::Response<kube::client::Body>> {
        self.client.send(request).await
    }

    pub(super) async fn send_raw(&self, request: &Request) -> Result<(http::response::Parts, Bytes)> {
        let exchange = async {
            let (head, body) = self.open(request).await?.into_parts();
            Ok((head, body.collect().await.context(format_args!("read the answer to {request}"))?.to_bytes()))
        };
        tokio::time::timeout(LIMIT, exchange).await.context(format_args!("get an answer to {request}"))?
    }

    /// Gives whatever the server answers, but fails where the answer only shows that the server is not well.
    pub async fn send(&self, request: Request) -> Result<Response> {
        let wait = Wait::up_to(LIMIT);
        loop {
            let (head, bytes) = self.send_raw(&request).await?;
            let response = Response::new(&head, &bytes);
            // An eviction that a budget forbids is a 429 too, but one with causes.
            if response.code == 429 && response.body.items("/details/causes").is_empty() {
                wait.again_for("the API server to take requests again").await?;
                continue;
            }
            if response.code == 401 || (response.code >= 500 && !self.has_storage().await) {
                return Err(
                    Error::environment(format!("the API server failed on {request}")).evidence(response.message())
                );
            }
            return Ok(response);
        }
    }

    async fn has_storage(&self) -> bool {
        self.send_raw(&Request::get("/healthz/etcd")).await.is_ok_and(|(head, _)| !head.status.is_server_error())
    }

    pub async fn is_ready(&self) -> bool {
        self.send_raw(&Request::get("/readyz")).await.is_ok_and(|(head, _)| head.status.is_success())
    }

    /// For the runner's own requests, whose refusal is a failure to find out.
    pub async fn require(&self, request: Request) -> Result<Value> {
        let name = request.to_string();
        self.send(request).await?.required(&name)
    }

    /// The object at a path, if there is one.
    pub async fn find(&self, path: &str) -> Result<Option<Value>> {
        match self.send(Request::get(path)).await? {
            Response { code: 404, .. } => Ok(None),
            response => response.required(&format!("GET {path}")).map(Some),
        }
    }

    pub async fn list(&self, path: &str) -> Result<Vec<Value>> {
        Ok(self.find(path).await?.map(items_of).unwrap_or_default())
    }

    /// What the server calls itself, such as `v1.23.6`.
    pub async fn version(&self) -> Result<String> {
        Ok(self.require(Request::get("/version")).await?.text("/gitVersion").to_owned())
    }
}

/// A list's items, each with the `apiVersion` and `kind` that the server leaves out of built-in ones.
pub fn items_of(mut list: Value) -> Vec<Value> {
    let Some(Value::Array(mut items)) = list.remove("", "items") else { return Vec::new() };
    for item in items.iter_mut().filter(|item| item.get("kind").is_none()) {
        item.set(&["apiVersion"], list.text("/apiVersion"));
        item.set(&["kind"], list.text("/kind").strip_suffix("List").unwrap_or_default());
    }
    items
}

impl Response {
    fn new(head: &http::response::Parts, bytes: &[u8]) -> Self {
        Self {
            code: head.status.as_u16(),
            warnings: head.headers.get_all("warning").iter().map(|value| warning_text(value.as_bytes())).collect(),
            body: serde_json::from_slice(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).trim().into()),
        }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    pub fn message(&self) -> &str {
        self.body.as_str().unwrap_or_else(|| self.body.text("/message"))
    }

    pub fn refusal(&self) -> Refusal {
        let cause = |cause: &Value| Cause {
            field: cause.text("/field").to_owned(),
            reason: cause.text("/reason").to_owned(),
            message: cause.text("/message").to_owned(),
        };
        Refusal {
            code: self.code,
            reason: self.body.text("/reason").to_owned(),
            message: self.message().to_owned(),
            causes: self.body.items("/details/causes").iter().map(cause).collect(),
        }
    }

    fn required(self, request: &str) -> Result<Value> {
        if self.is_success() {
            return Ok(self.body);
        }
        Err(Error::environment(format!("the API server answered {} to {request}", self.code)).evidence(self.message()))
    }
}

/// The text of a header such as `299 - "unknown field \"spec.x\""`.
fn warning_text(header: &[u8]) -> String {
    let header = String::from_utf8_lossy(header);
    let Some((_, quoted)) = header.split_once('"') else { return header.into_owned() };
    let mut characters = quoted.chars();
    let unescaped = || match characters.next()? {
        '"' => None,
        '\\' => characters.next(),
        other => Some(other),
    };
    std::iter::from_fn(unescaped).collect()
}
