//! One file for each kind of step.

pub(super) mod apply;
mod assert;
mod delete;
mod get;
pub mod helm;
mod metrics;
mod misspelling;
mod patch;
mod run;
pub mod same_as;
pub mod serve;
pub(super) mod target;
mod upgrade_cluster;
pub(super) mod write;

use super::session::Session;
use crate::model::error::{Error, Result};
use crate::model::observation::Observation;
use crate::model::step::{Action, Step};

pub async fn perform(session: &Session<'_>, step: &Step) -> Result<Observation> {
    let mut observation = act(session, step).await?;
    if observation.obstacle.is_none() {
        observation.obstacle = misspelling::find(session, step, &observation).await?;
    }
    Ok(observation)
}

async fn act(session: &Session<'_>, step: &Step) -> Result<Observation> {
    match &step.action {
        Action::Apply(write, mode) => in_time(step, apply::perform(session, write, *mode)).await,
        Action::Patch(write, patch) => in_time(step, patch::perform(session, write, patch)).await,
        Action::Delete(write) => in_time(step, delete::perform(session, write)).await,
        Action::Get(get) => in_time(step, get::perform(session, get)).await,
        Action::Assert(assert) => assert::perform(session, assert, step.timeout).await,
        Action::Serve(serve) => serve::perform(session, serve, step.timeout).await,
        Action::Metrics(metrics) => metrics::perform(session, metrics).await,
        Action::Helm(helm) => helm::perform(session, helm, step.timeout).await,
        Action::SameAs { id, ignore } => same_as::perform(session, id, ignore, step.timeout).await,
        Action::UpgradeCluster(to) => upgrade_cluster::perform(session, *to).await,
        Action::Run(run) => run::perform(session, run, step.timeout).await,
    }
}

/// For a step that only waits for the server: with no answer there is nothing to record.
async fn in_time(step: &Step, work: impl Future<Output = Result<Observation>>) -> Result<Observation> {
    tokio::time::timeout(step.timeout, work).await.unwrap_or_else(|_| {
        let late =
            format!("{}: `{}` got no answer in {}", step.place, step.title, humantime::format_duration(step.timeout));
        Err(Error::environment(late).help("raise the step's `timeout` if the server or a webhook is only slow"))
    })
}
