//! `helm`: real Helm against the job's namespace, and what it left on the server.

mod chart;
mod gitops;
mod program;
mod release;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use self::program::HelmProgram;
use self::release::Release;
use crate::engine::barrier;
use crate::engine::session::Session;
use crate::host::command::Output;
use crate::model::error::{Error, Result};
use crate::model::observation::{HelmRun, Observation, ProgramEnd};
use crate::model::release::{Chart, HelmStep, Verb};
use crate::model::version::Minor;

/// What a job's `helm` steps hand on to each other.
#[derive(Default)]
pub struct State {
    charts: HashMap<Chart, PathBuf>,
    /// By release: what was last rendered and applied, which the next render prunes.
    applied: HashMap<String, Vec<Value>>,
}

pub async fn perform(session: &Session<'_>, step: &HelmStep, timeout: Duration) -> Result<Observation> {
    let state = &mut *session.helm_state.lock().await;
    let helm = HelmProgram::new(session, step).await?;
    let name = session.fill_text(&step.release);
    let mut chart = async |chart: &Chart| match state.charts.get(chart) {
        Some(ready) => Ok(ready.clone()),
        None => chart::prepare(session, &helm, chart)
            .await
            .inspect(|ready| drop(state.charts.insert(chart.clone(), ready.clone()))),
    };
    // Before 1.21 a server-side apply refuses any port that has no `protocol`.
    let client_side = helm.major >= 4 && session.cluster().minor() < Minor(21);
    let applying = |verb: &str| helm.command([verb]).args(client_side.then_some("--server-side=false"));
    let command = match &step.verb {
        Verb::Install(source) => applying("install").args(&helm.values).args(["--", &name]).arg(chart(source).await?),
        Verb::Upgrade { chart: source, reuse_values } => applying("upgrade")
            .args(reuse_values.then_some("--reuse-values"))
            .args(&helm.values)
            .args(["--", &name])
            .arg(chart(source).await?),
        Verb::Rollback(revision) => {
            applying("rollback").args(["--", &name]).args(revision.map(|revision| revision.to_string()))
        }
        // The history is kept until it has been read, since it alone tells which hooks ran.
        Verb::Uninstall => helm.command(["uninstall", "--keep-history", "--", &name]),
        Verb::Test => helm.command(["test", "--", &name]),
        Verb::Template { chart: source, capabilities, mode, prune } => {
            let rendered = gitops::render(session, &helm, &name, &chart(source).await?, *capabilities, timeout).await?;
            return gitops::apply(session, rendered, *mode, *prune, state.applied.entry(name).or_default()).await;
        }
    };
    let before = Release::latest(session, &name).await?;
    let states = release::states(session, before.as_ref()).await?;
    let output = checked(command.output(timeout).await?, timeout)?;
    let after = Release::latest(session, &name).await?;
    let mut run = HelmRun::from_output(&output.end, output.stderr);
    run.is_client_side = client_side && !matches!(step.verb, Verb::Uninstall | Verb::Test);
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
    let kinds = observation.exchanges.iter().map(|exchange| exchange.target.kind.as_str());
    barrier::admission(session.api(), kinds).await?;
    Ok(Observation { helm: Some(run), ..observation })
}

/// Helm refuses with exit code 1. Any other end says nothing about the chart, and must not be recorded.
fn checked(output: Output, timeout: Duration) -> Result<Output> {
    const LOST_THE_SERVER: [&str; 3] = ["cluster unreachable", "cluster reachability check failed", "etcdserver:"];
    let error = match &output.end {
        ProgramEnd::Exited(0 | 1) if !LOST_THE_SERVER.iter().any(|sign| output.stderr.contains(sign)) => {
            return Ok(output);
        }
        ProgramEnd::TimedOut => {
            Error::environment(format!("Helm did not end in {}", humantime::format_duration(timeout)))
                .help("a hook may be waiting for something that never comes; the step's `timeout` sets the limit")
        }
        end => Error::environment(format!("Helm {end}")),
    };
    Err(error.evidence(crate::model::last_lines(&output.stderr)))
}
