//! Stands at a Service for a script or a program, and notes each review that passes.

use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use serde_json::Value;
use tokio_rustls::TlsAcceptor;

use super::pki::Identity;
use super::router::Route;
use super::{Stream, https, script};
use crate::model::Locked;
use crate::model::observation::Reply;
use crate::model::serve::Script;

/// One request to a Service, with its reply once there is one.
#[derive(Clone)]
pub struct Seen {
    pub namespace: String,
    pub service: String,
    pub path: String,
    pub review: Value,
    pub reply: Reply,
}

/// In the order of arrival.
pub type Log = Arc<Mutex<Vec<Seen>>>;

#[derive(Clone)]
pub struct Webhook {
    pub namespace: String,
    pub service: String,
    pub log: Log,
}

impl Webhook {
    /// None where the key does not belong to the certificate.
    pub fn scripted(self, script: Script, identity: &Identity) -> Option<Arc<dyn Route>> {
        let acceptor = https::acceptor(https::chain(&identity.certificate), [identity.key.as_str()])?;
        Some(Arc::new(Scripted { webhook: self, script, acceptor }))
    }

    /// Fails until the program completes a TLS handshake.
    ///
    /// To read the calls we must present the program's own certificate, so its key has to be among `keys`. Where it is
    /// not, the bytes pass through unread, and the result says so.
    pub async fn in_front_of(self, port: u16, keys: &[String]) -> io::Result<(Arc<dyn Route>, bool)> {
        let mut stream = https::handshake(https::dial(port).await?, &self.host()).await?;
        let chain = stream
            .get_ref()
            .1
            .peer_certificates()
            .unwrap_or_default()
            .iter()
            .map(|certificate| certificate.clone().into_owned())
            .collect();
        let _ = tokio::io::AsyncWriteExt::shutdown(&mut stream).await;
        let acceptor = https::acceptor(chain, keys.iter().map(String::as_str));
        let is_read = acceptor.is_some();
        Ok((Arc::new(Forwarded { webhook: self, port, acceptor }), is_read))
    }

    fn host(&self) -> String {
        format!("{}.{}.svc", self.service, self.namespace)
    }

    /// The server may give up first, which drops this and leaves the call with no reply.
    async fn note(
        &self,
        request: &Request<Bytes>,
        answer: impl Future<Output = io::Result<Response<Bytes>>>,
    ) -> io::Result<Response<Bytes>> {
        let review: Value = serde_json::from_slice(request.body()).unwrap_or_default();
        // The Service may be an aggregated API's too.
        if review["request"].is_null() {
            return answer.await;
        }
        let index = {
            let mut log = self.log.locked();
            let (namespace, service, path) =
                (self.namespace.clone(), self.service.clone(), request.uri().path().to_owned());
            log.push(Seen { namespace, service, path, review, reply: Reply::None });
            log.len() - 1
        };
        let answered = answer.await;
        self.log.locked()[index].reply = match &answered {
            Ok(response) if !response.status().is_success() => Reply::Status(response.status().as_u16()),
            Ok(response) => serde_json::from_slice(response.body()).map_or(Reply::Unreadable, Reply::Review),
            Err(_) => Reply::Broken,
        };
        answered
    }
}

struct Scripted {
    webhook: Webhook,
    script: Script,
    acceptor: TlsAcceptor,
}

impl Route for Scripted {
    fn connect(self: Arc<Self>) -> BoxFuture<'static, io::Result<Stream>> {
        let stream = https::serve(self.acceptor.clone(), https::Reuse::Never, move |request| {
            let this = self.clone();
            async move {
                let answer = async {
                    tokio::time::sleep(this.script.delay).await;
                    let review = serde_json::from_slice(request.body()).unwrap_or_default();
                    https::json(this.script.status.unwrap_or(200), script::answer(&this.script, &review))
                };
                this.webhook.note(&request, answer).await
            }
        });
        Box::pin(async { Ok(stream) })
    }
}

struct Forwarded {
    webhook: Webhook,
    port: u16,
    acceptor: Option<TlsAcceptor>,
}

impl Route for Forwarded {
    fn connect(self: Arc<Self>) -> BoxFuture<'static, io::Result<Stream>> {
        Box::pin(async move {
            // Dialled now, so that a program that is gone is a refused connection, as it would be.
            let program = https::dial(self.port).await?;
            let Some(acceptor) = self.acceptor.clone() else { return Ok(Box::new(program) as Stream) };
            let program = Mutex::new(Some(https::handshake(program, &self.webhook.host()).await?));
            Ok(https::serve(acceptor, https::Reuse::Never, move |request| {
                let (this, program) = (self.clone(), program.locked().take());
                async move {
                    let answer = async {
                        https::send(program.ok_or(io::ErrorKind::NotConnected)?, request.clone())
                            .await
                            .map_err(io::Error::other)
                    };
                    this.webhook.note(&request, answer).await
                }
            }))
        })
    }
}
