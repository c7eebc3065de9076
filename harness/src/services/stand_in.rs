//! Answers for a chart's webhooks and APIServices in place of its pods. It allows everything, but only under the
//! conditions in which the pods could: the Service leads to one, and the certificate is the one that they would show.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::Request;
use serde_json::{Value, json};
use tokio_rustls::TlsAcceptor;

use super::pki::Authority;
use super::router::Fallback;
use super::{Stream, https, script};
use crate::api::{Api, segment};
use crate::model::Locked;
use crate::model::caller::leads_to;
use crate::model::error::Result;
use crate::model::object::{Json, secret_texts};
use crate::model::serve::Script;

/// A Service's namespace and name.
pub type ServiceName = (String, String);

#[derive(Clone, Default, PartialEq, Eq)]
pub enum Presence {
    #[default]
    WithPods,
    /// Real pods take a while to end, and simulated ones do not.
    Always,
    /// As if this Service's pods were gone.
    Without(ServiceName),
}

pub struct StandIn {
    api: Api,
    pub authority: Arc<Authority>,
    pub presence: Mutex<Presence>,
    /// The Services whose certificate would come at run time, each with its cert-manager Certificate.
    pub issued: Mutex<HashMap<ServiceName, Option<(String, String)>>>,
}

impl StandIn {
    pub fn new(api: Api, authority: Arc<Authority>) -> Arc<Self> {
        Arc::new(Self { api, authority, presence: Mutex::default(), issued: Mutex::default() })
    }

    async fn pods(&self, service: &Value, port: Option<u64>) -> Result<Vec<Value>> {
        let mut pods = self.api.list(&format!("/api/v1/namespaces/{}/pods", segment(service.namespace()))).await?;
        // A pod that is Pending only lacks something that this one cluster does not have.
        pods.retain(|pod| {
            !pod.is_terminating() && pod["status"]["phase"] != "Succeeded" && leads_to(service, port, pod)
        });
        Ok(pods)
    }

    /// The certificate that the chart has made for a Service: one that its pods use, else one that names it.
    pub async fn own_certificate(
        &self,
        (namespace, name): &ServiceName,
        pods: &[Value],
    ) -> Result<Option<TlsAcceptor>> {
        let used: String = pods.iter().map(|pod| pod["spec"].to_string()).collect();
        let (host, mut candidates) = (format!("{name}.{namespace}.svc"), Vec::new());
        let request =
            format!("/api/v1/namespaces/{}/secrets?fieldSelector=type!%3Dhelm.sh/release.v1", segment(namespace));
        for secret in self.api.list(&request).await? {
            let is_used = used.contains(&format!("\"{}\"", secret.name()));
            let texts: Vec<(String, String)> = secret_texts(&secret).collect();
            for (key, text) in &texts {
                let chain = https::chain(text);
                let names_it =
                    chain.first().is_some_and(|leaf| leaf.windows(host.len()).any(|part| part == host.as_bytes()));
                let acceptor = https::acceptor(chain, texts.iter().map(|(_, text)| text.as_str()));
                let rank = (is_used, names_it, !key.to_lowercase().starts_with("ca"));
                candidates.extend(acceptor.filter(|_| is_used || names_it).map(|acceptor| (rank, acceptor)));
            }
        }
        Ok(candidates.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, acceptor)| acceptor))
    }

    /// None where nothing would be listening.
    async fn acceptor(&self, service: &Value, port: u16) -> Result<Option<TlsAcceptor>> {
        let name = (service.namespace().to_owned(), service.name().to_owned());
        let pods = self.pods(service, Some(port.into())).await?;
        let is_up = match &*self.presence.locked() {
            Presence::Always => true,
            Presence::Without(gone) if *gone == name => false,
            _ => !pods.is_empty(),
        };
        if !is_up {
            return Ok(None);
        }
        let issued = self.issued.locked().get(&name).cloned();
        if issued.is_none()
            && let Some(own) = self.own_certificate(&name, &pods).await?
        {
            return Ok(Some(own));
        }
        let host = format!("{}.{}.svc", name.1, name.0);
        let order = match issued.flatten() {
            Some((namespace, name)) => match self.api.resource("cert-manager.io/v1", "Certificate").await? {
                Some(orders) => self.api.find(&orders.path(&namespace, &name)).await?,
                None => None,
            },
            None => None,
        };
        // A CA's own order tells nothing of the certificates that it goes on to sign.
        let order = order.filter(|order| order["spec"]["isCA"] != true);
        let ordered =
            |order: Value| order.items("/spec/dnsNames").iter().map(|name| name.text("").to_owned()).collect();
        let identity = self.authority.server(&host, order.map_or_else(|| vec![host.clone()], ordered))?;
        Ok(https::acceptor(https::chain(&identity.certificate), [identity.key.as_str()]))
    }
}

impl Fallback for StandIn {
    fn connect(self: Arc<Self>, service: Value, port: u16) -> BoxFuture<'static, io::Result<Stream>> {
        Box::pin(async move {
            let acceptor =
                self.acceptor(&service, port).await.ok().flatten().ok_or(io::ErrorKind::ConnectionRefused)?;
            Ok(https::serve(acceptor, https::Reuse::Never, async |request| answer(&request)))
        })
    }
}

fn answer(request: &Request<Bytes>) -> io::Result<http::Response<Bytes>> {
    let review: Value = serde_json::from_slice(request.body()).unwrap_or_default();
    let group_version = request.uri().path().strip_prefix("/apis/").filter(|rest| rest.matches('/').count() == 1);
    match (review.text("/kind"), group_version) {
        ("AdmissionReview", _) => https::json(200, script::answer(&Script::default(), &review)),
        ("ConversionReview", _) => {
            let mut objects = review.items("/request/objects").to_vec();
            objects
                .iter_mut()
                .for_each(|object| object.set(&["apiVersion"], review.text("/request/desiredAPIVersion")));
            let response = json!({ "uid": review["request"]["uid"], "result": { "status": "Success" }, "convertedObjects": objects });
            https::json(
                200,
                json!({ "apiVersion": review["apiVersion"], "kind": "ConversionReview", "response": response })
                    .to_string(),
            )
        }
        (_, Some(group_version)) => {
            // A group that lists no resource counts as broken to clients.
            let resource = json!({ "name": "standins", "singularName": "", "kind": "StandIn", "namespaced": true, "verbs": ["get"] });
            let list = json!({ "apiVersion": "v1", "kind": "APIResourceList", "groupVersion": group_version, "resources": [resource] });
            https::json(200, list.to_string())
        }
        _ => https::json(
            404,
            json!({ "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 404 }).to_string(),
        ),
    }
}
