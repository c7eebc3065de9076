//! Keeps Helm within bounds on a cluster that the user named, and records what it creates there.
//!
//! No render can foretell all that Helm writes: an earlier release, `crds/`, hooks, and templates that only an upgrade
//! reaches. So the writes themselves are checked, and each creation is recorded at once, in case the run is killed.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderValue, Method, Request, Response};
use serde_json::{Value, json};

use crate::api::{Api, CRDS_PATH, segment};
use crate::cluster::existing::Made;
use crate::model::Locked;
use crate::model::object::Json;
use crate::services::helm_proxy::{self, Guard, Reply};

/// What Helm may write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Namespace,
    /// Beyond the namespace too, but nothing that was there before.
    OwnObjects,
    Anything,
}

pub struct Fence {
    pub api: Api,
    pub namespace: String,
    pub reach: Reach,
    /// The cluster's private directory, which holds the record of what was created.
    pub folder: PathBuf,
    pub made: Arc<Mutex<Vec<Made>>>,
    /// Why a write was stopped, until that has been asked for.
    pub stopped: Mutex<Option<String>>,
}

impl Guard for Fence {
    fn write(&self, request: Request<Bytes>) -> BoxFuture<'_, Reply> {
        Box::pin(self.check_and_send(request))
    }
}

impl Fence {
    async fn check_and_send(&self, mut request: Request<Bytes>) -> Reply {
        let (path, method) = (request.uri().path().to_owned(), request.method().clone());
        let is_dry_run = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "dryRun=All"));
        if is_dry_run {
            return Ok(self.api.forward(request.map(Into::into)).await?);
        }
        if !lies_in(&path, &self.namespace) {
            if self.reach == Reach::Namespace {
                return self
                    .stop(format!("Helm would write {path}, beyond the namespace; that needs --allow-cluster-wide"));
            }
            let found = if self.reach == Reach::Anything || method == Method::POST {
                None
            } else {
                self.api.find(&path).await.map_err(|error| error.to_string())?
            };
            if found.is_some_and(|found| !Made::holds(&self.made.locked(), &found)) {
                // Helm 4 applies `crds/` over the cluster's own, and goes on where it is told that they exist.
                if method == Method::PATCH && path.starts_with(CRDS_PATH) {
                    return status(409, "AlreadyExists", &format!("{path} already exists"));
                }
                return self.stop(format!("Helm would change {path}, which is the cluster's own"));
            }
        }
        let sent: Value = serde_json::from_slice(request.body()).unwrap_or_default();
        request.headers_mut().insert("accept", HeaderValue::from_static("application/json"));
        request.headers_mut().remove("accept-encoding");
        let (head, body) = self.api.forward(request.map(Into::into)).await?.into_parts();
        let body = body.collect_bytes().await?;
        let stored: Value = serde_json::from_slice(&body).unwrap_or_default();
        if let Some(uid) = stored["metadata"]["uid"].as_str().filter(|_| head.status == 201) {
            let made = Made {
                path: if method == Method::POST { format!("{path}/{}", segment(stored.name())) } else { path },
                uid: Some(uid.to_owned()),
                has_own_finalizers: !sent.items("/metadata/finalizers").is_empty(),
            };
            made.record_in(&self.folder).map_err(|error| error.to_string())?;
            self.made.locked().push(made);
        }
        Ok(Response::from_parts(head, body.into()))
    }

    fn stop(&self, reason: String) -> Reply {
        let reply = status(403, "Forbidden", &reason);
        self.stopped.locked().get_or_insert(reason);
        reply
    }
}

fn lies_in(path: &str, namespace: &str) -> bool {
    let parts: Vec<&str> = path.split('/').collect();
    matches!(parts[..], ["", "api", _, "namespaces", own, _, ..] | ["", "apis", _, _, "namespaces", own, _, ..] if own == namespace)
}

fn status(code: u16, reason: &str, message: &str) -> Reply {
    let status = json!({ "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message });
    helm_proxy::json(code, &status)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_contents_of_the_namespace_lie_in_it() {
        for (path, is_inside) in [
            ("/api/v1/namespaces/own/secrets", true),
            ("/apis/apps/v1/namespaces/own/deployments/web", true),
            ("/api/v1/namespaces/own", false),
            ("/api/v1/namespaces/owner/secrets", false),
            ("/apis/rbac.authorization.k8s.io/v1/clusterroles/own", false),
        ] {
            assert_eq!(super::lies_in(path, "own"), is_inside, "{path}");
        }
    }
}
