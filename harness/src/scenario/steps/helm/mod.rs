//! `helm`: real Helm against the job's namespace, and what it left on the server.

mod gitops;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::engine::Session;
use crate::engine::crds;
use crate::engine::pod_starter::{Leave, PodStarter};
use crate::engine::{StandIns, barrier, settle};
use crate::helm::failure::{self, HelmFailure};
use crate::helm::release::{self, Release};
use crate::helm::{HelmProgram, Reach, chart, program};
use crate::model::error::{Error, Result};
use crate::model::observation::Observation;
use crate::model::release::{Chart, HelmStep, Verb};
use crate::model::values::Values;
use crate::plan::Job;

/// What a job's `helm` steps hand on to each other.
#[derive(Default)]
pub struct State {
    charts: HashMap<Chart, PathBuf>,
    stand_ins: Option<Arc<StandIns>>,
    pod_starter: Option<PodStarter>,
    /// By release: what was last rendered and applied, which the next render prunes.
    applied: HashMap<String, Vec<Value>>,
}

impl State {
    /// For a scenario that follows this set-up. A cluster has room for one set of stand-ins.
    pub fn inherited(&self) -> Self {
        Self { stand_ins: self.stand_ins.clone(), ..Self::default() }
    }

    pub fn has_stand_ins(&self) -> bool {
        self.stand_ins.is_some()
    }
}

pub async fn perform(
    session: &Session<'_>,
    job: &Job,
    state: &mut State,
    step: &HelmStep,
    timeout: Duration,
) -> Result<Observation> {
    let wanted = job.subject.helm.ok_or_else(|| Error::environment("this job was planned with no Helm"))?;
    let helm =
        HelmProgram::new(session, wanted, step.provider.clone().or_else(|| job.provider.clone()), Reach::Anything)
            .await?;
    let layers = step.values.iter().map(|layer| Values::from(session.fill(layer)));
    let values = helm.values(&layers.fold(Values::default(), |lower, upper| lower.under(&upper)))?;
    if step.stand_in && state.stand_ins.is_none() {
        let is_simulated = session.cluster().capabilities.simulates_node;
        state.pod_starter = is_simulated.then(|| PodStarter::start(session, Leave::Secrets));
        state.stand_ins = Some(StandIns::start(session)?.into());
    }
    let name = session.fill_text(&step.release);
    let mut chart = async |chart: &Chart| match state.charts.get(chart) {
        Some(ready) => Ok(ready.clone()),
        None => {
            chart::prepare(&helm, chart).await.inspect(|ready| drop(state.charts.insert(chart.clone(), ready.clone())))
        }
    };
    let command = match &step.verb {
        Verb::Install(source) => helm.applying("install").args(&values).args(["--", &name]).arg(chart(source).await?),
        Verb::Upgrade { chart: source, reuse_values } => helm
            .applying("upgrade")
            .args(reuse_values.then_some("--reuse-values"))
            .args(&values)
            .args(["--", &name])
            .arg(chart(source).await?),
        Verb::Rollback(revision) => {
            helm.applying("rollback").args(["--", &name]).args(revision.map(|revision| revision.to_string()))
        }
        // The history is kept until it has been read, since it alone tells which hooks ran.
        Verb::Uninstall => helm.command(["uninstall", "--keep-history", "--", &name]),
        Verb::Test => helm.command(["test", "--", &name]),
        Verb::Template { chart: source, capabilities, mode, prune } => {
            let rendered =
                gitops::render(session, &helm, &values, &name, &chart(source).await?, *capabilities, timeout).await?;
            let observation =
                gitops::apply(session, rendered, *mode, *prune, state.applied.entry(name).or_default()).await?;
            if let Some(stand_ins) = &state.stand_ins {
                stand_ins.settle(session.cluster(), &observation.related).await?;
            }
            return Ok(observation);
        }
    };
    let before = Release::latest(session, &name).await?;
    let states = release::states(session, before.as_ref()).await?;
    let mut output = program::run(command.clone(), timeout).await?;
    if matches!(step.verb, Verb::Install(_))
        && let Some(failure) = HelmFailure::of(&output)
        && crds::came_to_serve(session, &failure.unserved).await?
    {
        output = program::run(command, timeout).await?;
    }
    let after = Release::latest(session, &name).await?;
    let mut run = failure::observed(output);
    run.is_client_side = helm.is_held_to_client_side && !matches!(step.verb, Verb::Uninstall | Verb::Test);
    let mut observation = Observation::default();
    if let Some(after) = after.as_ref().filter(|after| Some(*after) != before.as_ref()) {
        (run.revision, run.hooks) =
            (Some((after.revision(), after.status().to_owned())), after.hooks_run_since(before.as_ref()));
        observation.related = after.objects()?;
        if !matches!(step.verb, Verb::Test) {
            observation.exchanges =
                release::changes(session, before.as_ref(), after, states, run.error.is_none()).await?;
        }
    }
    if matches!(step.verb, Verb::Uninstall) && run.error.is_none() {
        helm.command(["uninstall", "--", &name]).read(timeout).await?;
    }
    if matches!(step.verb, Verb::Install(_)) {
        settle::age_definitions(session.cluster()).await?;
    }
    let kinds = observation.exchanges.iter().map(|exchange| exchange.target.kind.as_str());
    barrier::admission(session.cluster(), kinds).await?;
    if let Some(stand_ins) = &state.stand_ins {
        stand_ins.settle(session.cluster(), &observation.related).await?;
    }
    Ok(Observation { helm: Some(run), ..observation })
}
