//! Performs one job's steps in its session, and keeps what each hands on to the next.

use std::collections::HashMap;

use serde_json::Value;

use super::races::Races;
use super::steps::same_as::Moment;
use super::steps::{
    apply, assert, delete, exec, get, helm, metrics, misspelling, patch, run, same_as, upgrade_cluster,
};
use super::unseen;
use crate::engine::{Session, nodes, serve};
use crate::model::error::{Error, Result};
use crate::model::expectation::Topic;
use crate::model::list;
use crate::model::object::Json;
use crate::model::observation::{Exchange, Observation, Obstacle};
use crate::model::step::{Action, Assert, Get, Step, Write};
use crate::plan::Job;

pub struct Player<'a> {
    session: &'a Session<'a>,
    job: &'a Job,
    helm: helm::State,
    /// The state after each step that a `same-as` refers to, by the step's id.
    moments: HashMap<String, Moment>,
    /// None where the job records no webhook call.
    races: Option<Races>,
    /// The objects that earlier steps wrote or deleted, as they were given.
    named: Vec<Value>,
}

impl<'a> Player<'a> {
    pub async fn new(session: &'a Session<'a>, job: &'a Job, helm: helm::State) -> Result<Self> {
        let scenario = &job.scenario;
        if scenario.requires_containers {
            session.served.follow_audit_log(session.cluster()).await;
        }
        if job.has(Action::sets_metrics) {
            session.lease.metrics().await?;
        }
        for image in &scenario.images {
            session.cluster().plane.load_image(image).await?;
        }
        let serves = |job: &Job| job.has(|action| matches!(action, Action::Serve(serve) if serve.service.is_some()));
        let records_calls = scenario.requires_containers || serves(job) || job.setup.as_deref().is_some_and(serves);
        let races = records_calls.then(Races::default);
        Ok(Self { session, job, helm, moments: HashMap::new(), races, named: Vec::new() })
    }

    pub async fn perform(&mut self, step: &Step) -> Result<Observation> {
        let session = self.session;
        if let Some(cause) = names_nothing(session, &step.action) {
            return Ok(Observation { obstacle: Some(Obstacle::Untestable(cause)), ..Observation::default() });
        }
        // Only a step that waits or runs a program can tell whether pods are running yet.
        if step.action.waits() || step.action.runs_helm() {
            session.await_nodes().await?;
        }
        for object in step.action.written() {
            nodes::load_images_of(session.cluster(), object).await?;
        }
        session.teach_controllers().await?;
        if matches!(step.action, Action::Delete(_)) {
            session.expect_deletions().await;
        }
        let mut observation = Box::pin(self.act(step)).await?;
        if observation.obstacle.is_none() {
            observation.obstacle = misspelling::find(session, step, &observation, &self.named).await?;
        }
        if let Action::Apply(write, _) | Action::Patch(write, _) | Action::Delete(write) = &step.action {
            self.named.extend(write.objects.iter().cloned());
        }
        self.note_calls(step, &mut observation).await?;
        let is_recalled = |id: &&String| {
            self.job.has(|action| matches!(action, Action::SameAs { id: recalled, .. } if recalled == *id))
        };
        if let Some(id) = step.id.as_ref().filter(is_recalled) {
            self.moments.insert(id.clone(), Moment::now(session).await?);
        }
        observation.serving = session.served.outputs();
        Ok(observation)
    }

    async fn act(&mut self, step: &Step) -> Result<Observation> {
        let session = self.session;
        match &step.action {
            Action::Apply(write, mode) => in_time(step, apply::perform(session, write, *mode)).await,
            Action::Patch(write, patch) => in_time(step, patch::perform(session, write, patch)).await,
            Action::Delete(write) => in_time(step, delete::perform(session, write)).await,
            Action::Get(get) => in_time(step, get::perform(session, get)).await,
            Action::Assert(assert) => assert::perform(session, assert, &self.named, step.timeout).await,
            Action::Serve(serve) => serve::perform(session, serve, step.timeout).await,
            Action::Metrics(metrics) => metrics::perform(session, metrics).await,
            Action::Helm(helm) => helm::perform(session, self.job, &mut self.helm, helm, step.timeout).await,
            Action::SameAs { id, ignore } => same_as::perform(session, &self.moments, id, ignore, step.timeout).await,
            Action::UpgradeCluster(to) => upgrade_cluster::perform(session, &self.job.successors, *to).await,
            Action::Run(run) => run::perform(session, run, step.timeout).await,
            Action::Exec(suite) => exec::perform(session, self.job, suite, step.timeout).await,
        }
    }

    /// Adds the webhook calls that are certain to be this step's.
    async fn note_calls(&mut self, step: &Step, observation: &mut Observation) -> Result<()> {
        let session = self.session;
        if let Some(races) = &mut self.races {
            races.note(&step.action, observation, |Exchange { target, .. }| {
                let namespace = target.namespace.as_ref().unwrap_or(&session.namespace);
                target.kind == "Service"
                    && session.served.reads_calls_to(&format!("{namespace}/{}", list(&target.name))).is_some()
            });
            if step.action.waits() {
                races.await_controllers(session).await?;
            }
        }
        if step.expects(Topic::Called, false) {
            let has_real_pods =
                self.job.scenario.requires_containers || session.cluster().capabilities.has_other_tenants;
            observation.unseen_webhooks = unseen::webhooks(session, has_real_pods || self.helm.has_stand_ins()).await?;
        }
        let user = step.action.account().map(|account| session.user_of(account));
        session.served.attribute(session.api(), observation, step.action.waits(), user.as_deref()).await
    }

    /// What keeps a set-up's releases working.
    pub fn into_helm_state(self) -> helm::State {
        self.helm
    }

    /// Ends what is served, and tells what went on beside the steps.
    pub async fn finish(&self) -> Result<Observation> {
        let mut rest = self.session.served.finish(self.session.api()).await?;
        self.races.iter().for_each(|races| races.keep_certain(&mut rest.others_calls));
        Ok(rest)
    }
}

/// A saved value may be empty, and a request with no name or no selector is about every object of the kind.
fn names_nothing(session: &Session, action: &Action) -> Option<String> {
    let (objects, selector) = match action {
        Action::Apply(Write { objects, selector, .. }, _)
        | Action::Patch(Write { objects, selector, .. }, _)
        | Action::Delete(Write { objects, selector, .. })
        | Action::Get(Get { objects, selector, .. }) => (objects, selector.as_deref()),
        Action::Assert(Assert { patterns, .. }) => (patterns, None),
        _ => return None,
    };
    let mut names = objects.iter().flat_map(|object| [object.name(), object.namespace()]).chain(selector);
    let blank = names.find(|name| name.contains("${") && session.fill(&(*name).into()).text("").trim().is_empty())?;
    Some(format!("{blank} is empty or is not text, so it names nothing"))
}

/// For a step that only waits for the server: with no answer there is nothing to record.
async fn in_time(step: &Step, work: impl Future<Output = Result<Observation>>) -> Result<Observation> {
    tokio::time::timeout(step.timeout, work).await.unwrap_or_else(|_| {
        let late =
            format!("{}: `{}` got no answer in {}", step.place, step.title, humantime::format_duration(step.timeout));
        Err(Error::environment(late).help("raise the step's `timeout` if the server or a webhook is only slow"))
    })
}
