//! Puts the stand-in behind every Service that nothing else serves, and supplies the certificates that cert-manager, a
//! hook Job or an operator would.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::session::Session;
use super::{barrier, callers};
use crate::api::{Api, Request, segment};
use crate::cluster::Cluster;
use crate::host::wait::Wait;
use crate::model::Locked;
use crate::model::caller::{Caller, asks_for_an_authority, may_write};
use crate::model::error::Result;
use crate::model::object::Json;
use crate::services::Running;
use crate::services::router::FallingBack;
use crate::services::stand_in::{Presence, StandIn};

/// Not Helm's, so that a true conflict over `caBundle` shows.
const FIELD_MANAGER: &str = "kubecompat-stand-in";

/// In force until this is dropped.
pub struct StandIns {
    injector: Arc<Injector>,
    _watching: Running,
    _routed: FallingBack,
}

struct Injector {
    api: Api,
    server: Arc<StandIn>,
    replaced_a_real_authority: AtomicBool,
}

impl StandIns {
    pub fn start(session: &Session) -> Result<Self> {
        let server = StandIn::new(session.api().clone(), session.authority.clone());
        let _routed = session.cluster().router()?.fall_back_on(server.clone());
        let injector =
            Arc::new(Injector { api: session.api().clone(), server, replaced_a_real_authority: false.into() });
        let shared = injector.clone();
        let watch = async move {
            futures_util::future::join_all(callers::COLLECTIONS.map(|collection| shared.follow(collection))).await
        };
        Ok(Self { injector, _watching: AbortOnDropHandle::new(tokio::spawn(async { drop(watch.await) })), _routed })
    }

    pub fn set(&self, presence: Presence) {
        *self.injector.server.presence.locked() = presence;
    }

    /// Goes on answering while a release's pods are removed, as real ones do for their grace period.
    pub fn linger(&self) {
        self.set(Presence::Always);
    }

    /// Returns once these objects have their certificates, and the API server acts on that.
    pub async fn settle<'a>(&self, cluster: &Cluster, objects: impl IntoIterator<Item = &'a Value>) -> Result<()> {
        let callers: Vec<&Value> = objects.into_iter().filter(|object| !Caller::all_in(object).is_empty()).collect();
        // A certificate that is issued for a later caller must be trusted by the earlier ones of its Service too.
        let mut issued = None;
        while issued.replace(self.issued()) != Some(self.issued()) {
            for caller in &callers {
                self.injector.settle(caller).await?;
            }
        }
        barrier::admission(cluster, callers.iter().map(|caller| caller.text("/kind"))).await
    }

    pub fn replaced_a_real_authority(&self) -> bool {
        self.injector.replaced_a_real_authority.load(Ordering::Relaxed)
    }

    /// The Services whose certificate was supplied here.
    pub fn issued(&self) -> BTreeSet<String> {
        self.injector.server.issued.locked().keys().map(|(_, name)| name.clone()).collect()
    }
}

impl Injector {
    async fn follow(&self, collection: &'static str) {
        let inject = |object| async move {
            // A write that loses a race is followed by another event.
            let _ = self.inject(collection, object).await;
            Ok(())
        };
        self.api.follow(collection, 1, inject).await;
    }

    async fn settle(&self, caller: &Value) -> Result<()> {
        let plural = format!("/{}s", caller.text("/kind").to_lowercase());
        let Some(collection) = callers::COLLECTIONS.into_iter().find(|collection| collection.ends_with(&plural)) else {
            return Ok(());
        };
        let wait = Wait::up_to(Duration::from_mins(2));
        while let Some(stored) = self.api.find(&format!("{collection}/{}", segment(caller.name()))).await?
            && !self.inject(collection, stored).await?
        {
            wait.again_for(format!("{} to take its CA", caller.label())).await?;
        }
        Ok(())
    }

    /// False where the object changed meanwhile.
    async fn inject(&self, collection: &'static str, object: Value) -> Result<bool> {
        let bundle = BASE64_STANDARD.encode(self.server.authority.certificate());
        let mut pointers = Vec::new();
        for caller in Caller::all_in(&object).iter().filter(|_| !object.name().starts_with(barrier::MARKER_PREFIX)) {
            let Some((namespace, name)) = caller.service() else { continue };
            let service = (namespace.to_owned(), name.to_owned());
            let is_ours = caller.config["caBundle"] == bundle;
            if is_ours || self.comes_at_run_time(&object, caller, &service).await? {
                let order =
                    object["metadata"]["annotations"]["cert-manager.io/inject-ca-from"].text("").split_once('/');
                let mut issued = self.server.issued.locked();
                let known = issued.entry(service).or_default();
                *known = order.map(|(namespace, name)| (namespace.to_owned(), name.to_owned())).or(known.take());
                pointers.extend((!is_ours).then(|| caller.pointer.clone()));
            }
        }
        if pointers.is_empty() {
            return Ok(true);
        }
        let mut object = object;
        for pointer in pointers {
            object.pointer_mut(&pointer).into_iter().for_each(|config| config.set(&["caBundle"], bundle.as_str()));
        }
        let write = Request::replace(format!("{collection}/{}", segment(object.name())), &object);
        Ok(self.api.send(write.query("fieldManager", FIELD_MANAGER)).await?.code != 409)
    }

    async fn comes_at_run_time(&self, object: &Value, caller: &Caller<'_>, service: &(String, String)) -> Result<bool> {
        if caller.config["insecureSkipTLSVerify"] == true
            || object["metadata"]["labels"].get(super::metrics::LABEL).is_some()
        {
            return Ok(false);
        }
        if asks_for_an_authority(object) && !caller.has_authority() {
            return Ok(true);
        }
        // Its pods may be yet to come, so the workloads tell which Secrets they use.
        let mut templates = Vec::new();
        for kind in ["deployments", "statefulsets", "daemonsets"] {
            let workloads = self.api.list(&format!("/apis/apps/v1/namespaces/{}/{kind}", segment(&service.0))).await?;
            templates.extend(workloads.into_iter().map(|mut workload| workload["spec"]["template"].take()));
        }
        // With no CA to go by, only a certificate that names the Service is taken for its own.
        templates.retain(|_| caller.has_authority());
        let is_issued = self.server.issued.locked().contains_key(service);
        if is_issued || self.server.own_certificate(service, &templates).await?.is_none() {
            self.replaced_a_real_authority
                .fetch_or(caller.has_authority() && !asks_for_an_authority(object), Ordering::Relaxed);
            return Ok(true);
        }
        // The chart has its own certificate. Only something that may write this object could supply a missing CA.
        let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles?labelSelector=!kubernetes.io/bootstrapping";
        Ok(!caller.has_authority() && self.api.list(roles).await?.iter().any(|role| may_write(role, object)))
    }
}
