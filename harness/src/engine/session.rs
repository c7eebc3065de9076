//! One job's stay on a cluster: its namespace, its variables, what it has created and what it serves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::access::NAME_LABEL;
use super::definitions::Definitions;
use super::pool::Lease;
use super::serve::served::Served;
use super::{barrier, nodes, settle};
use crate::api::{Api, Request, Resource, segment};
use crate::cluster::Cluster;
use crate::cluster::existing::Made;
use crate::host::files;
use crate::host::wait::Wait;
use crate::model::Locked;
use crate::model::cel::Bindings;
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::model::outcome::CalledApi;
use crate::model::variables::{self, CA_BUNDLE, NAMESPACE};
use crate::model::version::K8s;
use crate::programs::Programs;
use crate::services::pki::Authority;

pub struct Session<'a> {
    pub lease: &'a Lease,
    pub programs: &'a Programs,
    /// Where the user's programs start.
    pub folder: &'a Path,
    pub namespace: String,
    /// Signs what this job serves. `${CA_BUNDLE}` is its certificate.
    pub authority: Arc<Authority>,
    ca_bundle: String,
    /// The objects that the job has created.
    pub made: Arc<Mutex<Vec<Made>>>,
    /// The namespaces that were made for the job, and not by its own objects.
    pub provided_namespaces: Mutex<BTreeSet<String>>,
    pub served: Served,
    /// What its steps have saved.
    pub saved: Mutex<Bindings>,
    definitions: tokio::sync::Mutex<Definitions>,
    /// What the reader should know of the job, whatever its outcome.
    pub notes: Mutex<BTreeSet<String>>,
    /// The deprecated and unserved APIs that a suite has called.
    pub called_apis: Mutex<BTreeSet<CalledApi>>,
    nodes_ready: tokio::sync::OnceCell<()>,
}

impl<'a> Session<'a> {
    /// In the named namespace, else in a new one.
    pub async fn open(
        lease: &'a Lease,
        programs: &'a Programs,
        folder: &'a Path,
        namespace: Option<&str>,
    ) -> Result<Self> {
        let authority = Arc::new(Authority::new("kubecompat")?);
        let namespace = namespace.map_or_else(|| lease.new_namespace(), str::to_owned);
        let session = Self {
            lease,
            programs,
            folder,
            ca_bundle: BASE64_STANDARD.encode(authority.certificate()),
            authority,
            made: Arc::default(),
            provided_namespaces: Mutex::default(),
            served: Served::new((!lease.is_exclusive()).then(|| namespace.clone())),
            namespace,
            saved: Mutex::default(),
            definitions: Default::default(),
            notes: Mutex::default(),
            called_apis: Mutex::default(),
            nodes_ready: Default::default(),
        };
        let path = format!("/api/v1/namespaces/{}", segment(&session.namespace));
        if !session.cluster().capabilities.is_disposable {
            let wait = Wait::up_to(Duration::from_mins(5));
            while let Some(found) = session.api().find(&path).await? {
                if !found.is_terminating() {
                    return Err(Error::input(format!("the namespace {} exists already", session.namespace))
                        .help("an existing cluster is worked on only in new namespaces"));
                }
                // The job before this one may have had the same name.
                wait.again_for(format!("the namespace {} to go", session.namespace)).await?;
            }
            session.cluster().plane.note_made(&Made { path, uid: None, has_own_finalizers: false })?;
        }
        session.provide_namespace(&session.namespace).await.map(|()| session)
    }

    /// A session on another cluster, in a namespace of the same name.
    pub async fn again_on<'b>(&'b self, lease: &'b Lease) -> Result<Session<'b>> {
        if self.lease.job_namespaces().contains(&self.namespace) {
            lease.adopt_namespace(&self.namespace);
        }
        Session::open(lease, self.programs, self.folder, Some(&self.namespace)).await
    }

    /// Makes a namespace unless it is there, and waits until it can take pods.
    pub async fn provide_namespace(&self, name: &str) -> Result<()> {
        // Servers set this label themselves from 1.21, and a webhook can confine itself to the namespace by it.
        let object = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name, "labels": { NAME_LABEL: name } } });
        let response = self.api().send(Request::create("/api/v1/namespaces", &object)).await?;
        if !response.is_success() && response.code != 409 {
            return Err(Error::environment(format!("cannot make the namespace {name}")).evidence(response.message()));
        }
        self.provided_namespaces.locked().extend(response.is_success().then(|| name.to_owned()));
        settle::until_furnished(self.cluster(), name).await
    }

    /// A kind cluster is handed out before its nodes are ready.
    pub async fn await_nodes(&self) -> Result<()> {
        self.nodes_ready.get_or_try_init(|| nodes::wait_until_ready(self.cluster())).await.map(drop)
    }

    /// The cluster is thrown away after this job.
    pub async fn upgrade_cluster(&self, to: K8s) -> Result<()> {
        self.lease.spoil();
        self.cluster().upgrade(to, self.programs).await?;
        barrier::controllers(self.cluster(), &self.namespace).await
    }

    /// From now on, the garbage collector has to know every kind.
    pub async fn expect_deletions(&self) {
        self.definitions.lock().await.anything_deleted = true;
    }

    pub async fn teach_controllers(&self) -> Result<()> {
        if self.lease.is_exclusive() && self.cluster().capabilities.manages_control_plane {
            self.definitions.lock().await.teach_controllers(self.cluster(), &self.namespace).await?;
        }
        Ok(())
    }

    /// On our own cluster, this only stops what would keep it busy, and a later sweep does the rest.
    pub async fn close(self) -> Result<()> {
        let made = std::mem::take(&mut *self.made.locked());
        if !self.cluster().capabilities.is_disposable {
            self.leave_no_trace(&made).await?;
            self.api().send(Request::delete(format!("/api/v1/namespaces/{}", self.namespace))).await?;
        } else if !self.lease.is_exclusive() {
            try_join_all(made.iter().map(|made| self.api().send(Request::delete_without_grace(&made.path)))).await?;
        }
        files::remove(&self.private_folder())
    }

    pub async fn remove_what_was_made(&self) -> Result<()> {
        let made = std::mem::take(&mut *self.made.locked());
        self.leave_no_trace(&made).await
    }

    /// The job's namespace may take its time, but what lies outside it must be gone before the next job.
    async fn leave_no_trace(&self, made: &[Made]) -> Result<()> {
        for object in made.iter().rev() {
            object.remove(self.api()).await?;
        }
        let wait = Wait::up_to(Duration::from_mins(2));
        let inside = format!("/namespaces/{}/", self.namespace);
        for object in made.iter().filter(|object| !object.path.contains(&inside)) {
            object.wait_until_gone(self.api(), &wait).await?;
        }
        let kinds = [
            ("/mutatingwebhookconfigurations/", "MutatingWebhookConfiguration"),
            ("/validatingwebhookconfigurations/", "ValidatingWebhookConfiguration"),
            ("/mutatingadmissionpolicies/", "MutatingAdmissionPolicy"),
            ("/validatingadmissionpolicies/", "ValidatingAdmissionPolicy"),
        ];
        let removed = kinds.into_iter().filter(|(plural, _)| made.iter().any(|object| object.path.contains(plural)));
        barrier::admission(self.cluster(), removed.map(|(_, kind)| kind)).await
    }

    /// Notes an object for removal, if it is new. A review, such as a TokenReview, is answered and never stored.
    pub fn note_stored(&self, resource: &Resource, stored: &Value, is_new: bool, sent: &Value) -> Result<()> {
        if !is_new || !resource.can("delete") {
            return Ok(());
        }
        let made = Made {
            path: resource.path(stored.namespace(), stored.name()),
            uid: Some(stored.text("/metadata/uid").to_owned()),
            has_own_finalizers: !sent.items("/metadata/finalizers").is_empty(),
        };
        self.cluster().plane.note_made(&made)?;
        self.made.locked().push(made);
        Ok(())
    }

    pub fn cluster(&self) -> &Cluster {
        self.lease.cluster()
    }

    pub fn api(&self) -> &Api {
        &self.cluster().api
    }

    /// The part of a path that confines a list to what may be read. It is empty where that is the whole cluster.
    pub fn readable_scope(&self) -> String {
        let is_all = self.cluster().capabilities.reads_cluster_wide;
        if is_all { String::new() } else { format!("/namespaces/{}", self.namespace) }
    }

    /// For this job's credentials and other files.
    pub fn private_folder(&self) -> PathBuf {
        self.cluster().plane.folder().join(format!("job-{}", self.namespace))
    }

    /// Each text that is particular to this job, and what stands for it in a transcript.
    pub fn particulars(&self) -> Vec<(String, String)> {
        let is_generated = self.lease.job_namespaces().contains(&self.namespace);
        let all = [
            (self.private_folder().display().to_string(), "[folder]".to_owned()),
            (self.folder.display().to_string(), "[scenario]".to_owned()),
            (self.ca_bundle.clone(), format!("${{{CA_BUNDLE}}}")),
        ];
        all.into_iter().chain(is_generated.then(|| (self.namespace.clone(), format!("${{{NAMESPACE}}}")))).collect()
    }

    /// The namespace and the name in `NAME` or `NAMESPACE/NAME`.
    pub fn qualify(&self, name: &str) -> (String, String) {
        let name = self.fill_text(name);
        let (namespace, name) = name.split_once('/').unwrap_or((&self.namespace, &name));
        (namespace.to_owned(), name.to_owned())
    }

    pub fn user_of(&self, account: &str) -> String {
        let (namespace, name) = self.qualify(account);
        format!("system:serviceaccount:{namespace}:{name}")
    }

    pub fn fill_text(&self, text: &str) -> String {
        self.fill_from(text, &self.saved_texts())
    }

    fn fill_from(&self, text: &str, saved: &BTreeMap<String, String>) -> String {
        variables::fill(text, |name| match name {
            NAMESPACE => Some(&self.namespace),
            CA_BUNDLE => Some(&self.ca_bundle),
            _ => saved.get(name).map(String::as_str),
        })
    }

    pub fn fill(&self, value: &Value) -> Value {
        let texts = self.saved_texts();
        variables::map_text(value, &self.saved.locked(), &|text| self.fill_from(text, &texts))
    }

    /// A shell finds the saved values in its environment, so that none is ever read as code.
    pub fn fill_command(&self, argv: &[String]) -> Vec<String> {
        let is_a_line = argv.len() == 3 && argv[..2] == ["sh", "-ec"];
        let saved = if is_a_line { BTreeMap::new() } else { self.saved_texts() };
        argv.iter().map(|word| self.fill_from(word, &saved)).collect()
    }

    pub fn saved_texts(&self) -> BTreeMap<String, String> {
        self.saved.locked().iter().map(|(name, value)| (name.clone(), variables::as_text(value))).collect()
    }

    /// What every expression of the job can read.
    pub fn bindings(&self) -> Bindings {
        let mut bindings = self.saved.locked().clone();
        bindings.insert(NAMESPACE.to_owned(), self.namespace.as_str().into());
        bindings
    }
}
