//! The GitOps path: a chart is only rendered by Helm, and its objects are then applied and pruned.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use crate::engine::Session;
use crate::helm::{HelmProgram, failure, program};
use crate::host::command::Output;
use crate::input;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::Observation;
use crate::model::release::Capabilities;
use crate::model::step::{ApplyMode, Write};
use crate::scenario::steps::{apply, delete};
use crate::services::helm_proxy;

pub async fn render(
    session: &Session<'_>,
    helm: &HelmProgram,
    values: &[std::ffi::OsString],
    release: &str,
    chart: &Path,
    capabilities: Capabilities,
    timeout: Duration,
) -> Result<Output> {
    let mut command = helm.command(["template", "--include-crds", "--skip-tests"]).args(values);
    if capabilities != Capabilities::None {
        let server = session.api().version().await?;
        let told = helm.provider.as_ref().map_or(server.clone(), |provider| helm_proxy::git_version(&server, provider));
        command = command.arg(format!("--kube-version={told}"));
    }
    if capabilities == Capabilities::Cluster {
        let resources = session.api().all_resources().await?;
        let apis: BTreeSet<String> =
            resources.iter().flat_map(|r| [r.api_version.clone(), format!("{}/{}", r.api_version, r.kind)]).collect();
        command = command.args(apis.iter().map(|api| format!("--api-versions={api}")));
    }
    program::run(command.args(["--", release]).arg(chart), timeout).await
}

/// `applied` holds the last render's objects, and afterwards those that are still there.
pub async fn apply(
    session: &Session<'_>,
    mut rendered: Output,
    mode: ApplyMode,
    prune: bool,
    applied: &mut Vec<Value>,
) -> Result<Observation> {
    let printed = std::mem::take(&mut rendered.stdout);
    let run = failure::observed(rendered);
    if run.error.is_some() {
        return Ok(Observation { helm: Some(run), ..Observation::default() });
    }
    let mut objects = input::rendered::release_manifest(&printed)?;
    // As in Argo CD, hooks for an install or an upgrade run before and after the rest, and no others ever do.
    let phase = |object: &Value| match object["metadata"]["annotations"]["helm.sh/hook"].text("") {
        _ if object["kind"] == "CustomResourceDefinition" => Some(0),
        "" => Some(2),
        events if events.contains("pre-install") || events.contains("pre-upgrade") => Some(1),
        events if events.contains("post-install") || events.contains("post-upgrade") => Some(3),
        _ => None,
    };
    objects.retain(|object| phase(object).is_some());
    objects.sort_by_key(|object| {
        (phase(object), object["metadata"]["annotations"]["helm.sh/hook-weight"].text("").parse::<i64>().unwrap_or(0))
    });
    let is_same =
        |a: &Value, b: &Value| a["kind"] == b["kind"] && a.name() == b.name() && a.namespace() == b.namespace();
    let is_hook = |object: &Value| matches!(phase(object), Some(1 | 3));
    let write = |objects| Write { objects, is_rendered: true, ..Write::default() };
    // A hook is made anew each time, since a Job cannot be changed.
    let stale: Vec<Value> = applied.extract_if(.., |old| is_hook(old)).collect();
    delete::perform(session, &write(stale)).await?;
    let mut observation = apply::perform(session, &write(objects.clone()), mode).await?;
    applied.retain(|old| !objects.iter().any(|new| is_same(old, new)));
    if prune {
        let pruned = delete::perform(session, &write(std::mem::take(applied))).await?;
        observation.exchanges.extend(pruned.exchanges.into_iter().map(|exchange| exchange.deleted_as_gone()));
    }
    // A deletion without a name would take the whole collection.
    applied.extend(objects.into_iter().filter(|object| !object.name().is_empty()));
    Ok(Observation { helm: Some(run), ..observation })
}
