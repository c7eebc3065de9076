//! One job's stay on a cluster: its namespace, its variables, and the steps that it performs there.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::access::NAME_LABEL;
use super::definitions::Definitions;
use super::helm::Reach;
use super::pool::Lease;
use super::races::Races;
use super::served::Served;
use super::steps::helm;
use super::steps::same_as::Moment;
use super::{barrier, nodes, settle, steps, unseen};
use crate::api::{Api, Request, Resource, segment};
use crate::cluster::Cluster;
use crate::cluster::existing::Made;
use crate::host::files;
use crate::host::wait::Wait;
use crate::model::error::{Error, Result};
use crate::model::expectation::Topic;
use crate::model::matrix::Successors;
use crate::model::object::Json;
use crate::model::observation::{Exchange, Observation};
use crate::model::release::Provider;
use crate::model::step::{Action, Step};
use crate::model::variables::{self, CA_BUNDLE, NAMESPACE};
use crate::model::version::Helm;
use crate::model::{Locked, list};
use crate::plan::Job;
use crate::programs::Programs;
use crate::services::pki::Authority;

pub struct Session<'a> {
    pub(super) lease: &'a Lease,
    pub(super) programs: &'a Programs,
    /// Where the user's programs start.
    pub(super) folder: &'a Path,
    pub namespace: String,
    /// Signs what this job serves. `${CA_BUNDLE}` is its certificate.
    pub(super) authority: Arc<Authority>,
    ca_bundle: String,
    /// The objects that steps have made.
    pub(super) made: Arc<Mutex<Vec<Made>>>,
    /// Counts only on a cluster that the user named.
    pub helms_reach: Reach,
    /// The namespaces that were made for the job, and not by its own objects.
    pub provided_namespaces: Mutex<BTreeSet<String>>,
    pub(super) served: Served,
    pub(super) helm: Option<Helm>,
    pub(super) provider: Option<Provider>,
    pub(super) helm_state: tokio::sync::Mutex<helm::State>,
    pub(super) versions: Successors,
    /// The ids that a `same-as` refers to, and the state after each such step that has run.
    recalled: HashSet<&'a str>,
    pub(super) moments: tokio::sync::Mutex<HashMap<String, Moment>>,
    definitions: tokio::sync::Mutex<Definitions>,
    /// None where the job records no webhook call.
    races: tokio::sync::Mutex<Option<Races>>,
    has_real_pods: bool,
    /// The objects that earlier steps wrote or deleted, as they were given.
    pub(super) named: Mutex<Vec<Value>>,
    /// What the reader should know of the job, whatever its outcome.
    pub notes: Mutex<BTreeSet<String>>,
    nodes_ready: tokio::sync::OnceCell<()>,
}

impl<'a> Session<'a> {
    pub async fn open(lease: &'a Lease, programs: &'a Programs, job: &'a Job) -> Result<Self> {
        let (scenario, steps) = (&job.scenario, job.steps());
        let mut session = Self::bare(lease, programs, &scenario.folder, None).await?;
        if scenario.requires_containers {
            session.served.follow_audit_log(lease.cluster()).await;
        }
        if steps.iter().any(|step| step.action.sets_metrics()) {
            lease.metrics().await?;
        }
        for image in &scenario.images {
            lease.cluster().plane.load_image(image).await?;
        }
        let recalled =
            |step: &&'a Step| if let Action::SameAs { id, .. } = &step.action { Some(id.as_str()) } else { None };
        session.recalled = steps.iter().filter_map(recalled).collect();
        session.has_real_pods |= scenario.requires_containers;
        let records_calls = scenario.requires_containers
            || job.has(|action| matches!(action, Action::Serve(serve) if serve.service.is_some()));
        session.races = records_calls.then(Races::default).into();
        (session.helm, session.provider, session.versions) =
            (job.subject.helm, job.provider.clone(), job.successors.clone());
        Ok(session)
    }

    /// In the named namespace, else in a new one.
    pub async fn bare(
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
            helms_reach: Reach::Anything,
            provided_namespaces: Mutex::default(),
            served: Served::new((!lease.is_exclusive()).then(|| namespace.clone())),
            namespace,
            helm: None,
            provider: None,
            helm_state: Default::default(),
            versions: Successors(Vec::new()),
            recalled: HashSet::new(),
            moments: Default::default(),
            definitions: Default::default(),
            races: Default::default(),
            has_real_pods: !lease.cluster().is_ours(),
            named: Mutex::default(),
            notes: Mutex::default(),
            nodes_ready: Default::default(),
        };
        let path = format!("/api/v1/namespaces/{}", segment(&session.namespace));
        if !session.cluster().is_ours() {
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

    /// A bare session on another cluster, in a namespace of the same name.
    pub async fn again_on<'b>(&'b self, lease: &'b Lease) -> Result<Session<'b>> {
        if self.lease.job_namespaces().contains(&self.namespace) {
            lease.adopt_namespace(&self.namespace);
        }
        Session::bare(lease, self.programs, self.folder, Some(&self.namespace)).await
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

    pub async fn perform(&self, step: &Step) -> Result<Observation> {
        // Only a step that waits or runs a program can tell whether pods are running yet.
        if step.action.waits() || step.action.runs_helm() {
            self.nodes_ready.get_or_try_init(|| nodes::wait_until_ready(self.cluster())).await?;
        }
        for object in step.action.written() {
            nodes::load_images_of(self.cluster(), object).await?;
        }
        self.teach_controllers().await?;
        self.definitions.lock().await.anything_deleted |= matches!(step.action, Action::Delete(_));
        let mut observation = steps::perform(self, step).await?;
        self.served.give_up_turn_if_idle();
        if let Action::Apply(write, _) | Action::Patch(write, _) | Action::Delete(write) = &step.action {
            self.named.locked().extend(write.objects.iter().cloned());
        }
        if let Some(races) = &mut *self.races.lock().await {
            races.note(&step.action, &observation, |Exchange { target, .. }| {
                let service =
                    format!("{}/{}", target.namespace.as_ref().unwrap_or(&self.namespace), list(&target.name));
                target.kind == "Service" && self.served.reads_calls_to(&service).is_some()
            });
            if step.action.waits() {
                races.await_controllers(self).await?;
            }
        }
        if step.expects(Topic::Called, false) {
            let has_other_servers = self.has_real_pods || self.helm_state.lock().await.has_stand_ins();
            observation.unseen_webhooks = unseen::webhooks(self, has_other_servers).await?;
        }
        let user = step.action.account().map(|account| self.user_of(account));
        self.served.attribute(self.api(), &mut observation, step.action.waits(), user.as_deref()).await?;
        if let Some(id) = step.id.as_ref().filter(|id| self.recalled.contains(id.as_str())) {
            let moment = Moment::now(self).await?;
            self.moments.lock().await.insert(id.clone(), moment);
        }
        observation.serving = self.served.outputs();
        Ok(observation)
    }

    pub(super) async fn teach_controllers(&self) -> Result<()> {
        if self.lease.is_exclusive() && self.cluster().is_ours() {
            self.definitions.lock().await.teach_controllers(self.cluster(), &self.namespace).await?;
        }
        Ok(())
    }

    /// Ends what is served, and tells what went on beside the steps.
    pub async fn finish(&self) -> Result<Observation> {
        let mut rest = self.served.finish(self.api()).await?;
        self.races.lock().await.iter().for_each(|races| races.keep_certain(&mut rest.others_calls));
        Ok(rest)
    }

    /// On our own cluster, this only stops what would keep it busy, and a later sweep does the rest.
    pub async fn close(self) -> Result<()> {
        let made = std::mem::take(&mut *self.made.locked());
        if !self.cluster().is_ours() {
            self.leave_no_trace(&made).await?;
            self.api().send(Request::delete(format!("/api/v1/namespaces/{}", self.namespace))).await?;
        } else if !self.lease.is_exclusive() {
            try_join_all(made.iter().map(|made| self.api().send(Request::delete_without_grace(&made.path)))).await?;
        }
        files::remove(&self.private_folder())
    }

    pub(super) async fn remove_what_was_made(&self) -> Result<()> {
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
    pub(super) fn note_stored(&self, resource: &Resource, stored: &Value, is_new: bool, sent: &Value) -> Result<()> {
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

    pub(super) fn api(&self) -> &Api {
        &self.cluster().api
    }

    /// For this job's credentials and other files.
    pub(super) fn private_folder(&self) -> PathBuf {
        self.cluster().plane.folder().join(format!("job-{}", self.namespace))
    }

    /// Each text that is particular to this job, and what stands for it in a transcript.
    pub fn particulars(&self) -> Vec<(String, String)> {
        vec![
            (self.private_folder().display().to_string(), "[folder]".to_owned()),
            (self.folder.display().to_string(), "[scenario]".to_owned()),
            (self.ca_bundle.clone(), format!("${{{CA_BUNDLE}}}")),
            (self.namespace.clone(), format!("${{{NAMESPACE}}}")),
        ]
    }

    /// The namespace and the name in `NAME` or `NAMESPACE/NAME`.
    pub(super) fn qualify(&self, name: &str) -> (String, String) {
        let name = self.fill_text(name);
        let (namespace, name) = name.split_once('/').unwrap_or((&self.namespace, &name));
        (namespace.to_owned(), name.to_owned())
    }

    pub(super) fn user_of(&self, account: &str) -> String {
        let (namespace, name) = self.qualify(account);
        format!("system:serviceaccount:{namespace}:{name}")
    }

    pub(super) fn fill_text(&self, text: &str) -> String {
        variables::fill(text, |name| match name {
            NAMESPACE => Some(&self.namespace),
            CA_BUNDLE => Some(&self.ca_bundle),
            _ => None,
        })
    }

    pub(super) fn fill(&self, value: &Value) -> Value {
        variables::map_text(value, &|text| self.fill_text(text))
    }
}
