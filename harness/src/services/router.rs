//! Decides where an API server's connection to a Service goes, with no change to the user's objects. The server still
//! checks the certificate at the other end against its own `caBundle`.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::net::TcpStream;

use super::Stream;
use crate::api::{Api, segment};
use crate::model::Locked;
use crate::model::object::Json;

/// What answers for a Service.
pub trait Route: Send + Sync {
    fn connect(self: Arc<Self>) -> BoxFuture<'static, io::Result<Stream>>;
}

/// What answers for every Service that has no route.
pub trait Fallback: Send + Sync {
    fn connect(self: Arc<Self>, service: Value, port: u16) -> BoxFuture<'static, io::Result<Stream>>;
}

/// The fallback is in force until this is dropped.
pub struct FallingBack(Arc<Router>);

impl Drop for FallingBack {
    fn drop(&mut self) {
        *self.0.fallback.locked() = None;
    }
}

/// Dials from inside a real node, for all that no route takes.
pub type Network = Box<dyn Fn(&str, u16) -> BoxFuture<'static, io::Result<Stream>> + Send + Sync>;

pub enum Refusal {
    Outside,
    NoSuchService,
    NothingListening,
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Outside => "kubecompat lets the API server reach nothing outside loopback",
            Self::NoSuchService => "no such service or port",
            Self::NothingListening => "connection refused",
        })
    }
}

type ServiceName = (String, String);

pub struct Router {
    api: OnceLock<Api>,
    routes: Mutex<HashMap<ServiceName, Arc<dyn Route>>>,
    fallback: Mutex<Option<Arc<dyn Fallback>>>,
    /// With none, nothing but loopback is ever dialled.
    network: Option<Network>,
}

/// The route is in force until this is dropped.
pub struct Routed(Arc<Router>, ServiceName);

impl Drop for Routed {
    fn drop(&mut self) {
        self.0.routes.locked().remove(&self.1);
    }
}

impl Router {
    pub fn new(network: Option<Network>) -> Arc<Self> {
        Arc::new(Self { api: OnceLock::new(), routes: Mutex::default(), fallback: Mutex::default(), network })
    }

    /// The router has to listen before the server that it asks about Services is up.
    pub fn look_up_with(&self, api: &Api) {
        let _ = self.api.set(api.clone());
    }

    pub fn add(self: &Arc<Self>, namespace: &str, service: &str, route: Arc<dyn Route>) -> Routed {
        let name = (namespace.to_owned(), service.to_owned());
        self.routes.locked().insert(name.clone(), route);
        Routed(self.clone(), name)
    }

    pub fn fall_back_on(self: &Arc<Self>, fallback: Arc<dyn Fallback>) -> FallingBack {
        *self.fallback.locked() = Some(fallback);
        FallingBack(self.clone())
    }

    /// `target` is `name.namespace.svc:port`, or where the server looked the Service up itself, `address:port`.
    pub async fn connect(&self, target: &str) -> Result<Stream, Refusal> {
        let (host, port) = target
            .rsplit_once(':')
            .and_then(|(host, port)| Some((host.trim_matches(['[', ']']), port.parse().ok()?)))
            .ok_or(Refusal::Outside)?;
        if let Some(address) =
            host.parse::<IpAddr>().ok().filter(|address| address.is_loopback() && self.network.is_none())
        {
            let stream =
                TcpStream::connect((address, port)).await.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
            return Ok(Box::new(stream.or(Err(Refusal::NothingListening))?));
        }
        let service = self.service_at(host).await?;
        let route = match &service {
            Some(service) if !service.items("/spec/ports").iter().any(|own| own["port"] == port) => {
                return Err(Refusal::NoSuchService);
            }
            Some(service) => {
                self.routes.locked().get(&(service.namespace().to_owned(), service.name().to_owned())).cloned()
            }
            None => None,
        };
        let fallback = self.fallback.locked().clone().filter(|_| route.is_none());
        if let Some((fallback, service)) = fallback.zip(service.clone()) {
            return fallback.connect(service, port).await.or(Err(Refusal::NothingListening));
        }
        let connected = match (route, &self.network) {
            (Some(route), _) => route.connect().await,
            // Until the node's proxy has heard of a new Service, a dial would time out where later it is refused.
            (None, Some(_)) if self.has_no_pods(service.as_ref()).await => return Err(Refusal::NothingListening),
            (None, Some(network)) => network(host, port).await,
            (None, None) if service.is_some() => return Err(Refusal::NothingListening),
            (None, None) => return Err(Refusal::Outside),
        };
        connected.or(Err(Refusal::NothingListening))
    }

    async fn has_no_pods(&self, service: Option<&Value>) -> bool {
        let Some((api, service)) = self.api.get().zip(service) else { return false };
        let endpoints =
            api.find(&format!("/api/v1/namespaces/{}/endpoints/{}", service.namespace(), service.name())).await;
        endpoints.is_ok_and(|found| {
            found.unwrap_or_default().items("/subsets").iter().all(|subset| subset.items("/addresses").is_empty())
        })
    }

    async fn service_at(&self, host: &str) -> Result<Option<Value>, Refusal> {
        let api = self.api.get().ok_or(Refusal::NothingListening)?;
        if let Some((name, namespace)) = host.strip_suffix(".svc").and_then(|rest| rest.split_once('.')) {
            let found =
                api.find(&format!("/api/v1/namespaces/{}/services/{}", segment(namespace), segment(name))).await;
            // A real server has no address to dial for a headless Service either.
            let found =
                found.or(Err(Refusal::NothingListening))?.filter(|service| service["spec"]["clusterIP"] != "None");
            return found.map(Some).ok_or(Refusal::NoSuchService);
        }
        let services = api.list("/api/v1/services").await.or(Err(Refusal::NothingListening))?;
        Ok(services.into_iter().find(|service| service["spec"]["clusterIP"] == host))
    }
}
