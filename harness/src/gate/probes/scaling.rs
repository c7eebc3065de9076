//! What the real HPA controller makes of a release's HPAs.

use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::checkpoint::Checkpoint;
use crate::api::{PatchType, Request};
use crate::engine::Session;
use crate::engine::objects;
use crate::engine::target::Target;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::evidence::{HeldCount, ScalingTrouble};
use crate::model::object::{Json, group_of};
use crate::model::version::Minor;
use crate::services::metrics::APIS;

/// How long the controller may go on lacking a metric before that is taken for its answer.
const PATIENCE: Duration = Duration::from_secs(8);
const LIMIT: Duration = Duration::from_mins(2);
/// Several of the controller's rounds.
const STEADY: Duration = Duration::from_millis(700);

/// None where the cluster cannot be given metrics. Ours are there only for this, and only those APIs that the chart
/// does not bring itself.
pub async fn scaling_troubles(
    session: &Session<'_>,
    checkpoint: &Checkpoint,
    hpas: &[&Value],
) -> Result<Option<Vec<ScalingTrouble>>> {
    if hpas.is_empty() {
        return Ok(Some(Vec::new()));
    }
    let Some(metrics) = &checkpoint.metrics else { return Ok(None) };
    if hpas.iter().any(|hpa| group_of(hpa.text("/spec/scaleTargetRef/apiVersion")).contains('.')) {
        session.teach_controllers().await?;
    }
    let present = session.api().list("/apis/apiregistration.k8s.io/v1/apiservices").await?;
    let is_wanted = |group: &str| {
        let types: &[&str] = match group.split('.').next() {
            Some("custom") => &["Pods", "Object"],
            Some("external") => &["External"],
            _ => return true,
        };
        hpas.iter().flat_map(|hpa| hpa.items("/spec/metrics")).any(|metric| types.contains(&metric.text("/type")))
    };
    let apis: Vec<_> = APIS
        .into_iter()
        .filter(|(group, _)| is_wanted(group) && present.iter().all(|service| service["spec"]["group"] != *group))
        .collect();
    metrics.server.report_idle();
    metrics.register(session.api(), &apis).await?;
    let troubles = try_join_all(hpas.iter().map(|hpa| verdict_on(session, hpa))).await?;
    metrics.unregister(session.api(), &apis).await?;
    Ok(Some(troubles.into_iter().flatten().collect()))
}

async fn verdict_on(session: &Session<'_>, hpa: &Value) -> Result<Option<ScalingTrouble>> {
    let api_version = if session.cluster().minor() >= Minor(23) { "autoscaling/v2" } else { "autoscaling/v2beta2" };
    let name = json!({ "apiVersion": api_version, "kind": hpa["kind"], "metadata": hpa["metadata"] });
    let (wait, mut steady, mut patience) = (Wait::up_to(LIMIT), None, None);
    while let Some(stored) = objects::stored(session, &name).await? {
        let conditions = stored.items("/status/conditions");
        let is_failure = |condition: &&Value| {
            condition["status"] == "False" && ["AbleToScale", "ScalingActive"].contains(&condition.text("/type"))
        };
        let mut said = conditions.iter().find(is_failure).cloned();
        let is_active = stored.has_condition("ScalingActive");
        // With one metric that works, another's failure shows only as a gap in the status, and in an event.
        let has_gap = stored.items("/status/currentMetrics").iter().any(|metric| metric.text("/type").is_empty());
        if is_active && has_gap {
            said = objects::events_of(session, &stored)
                .await?
                .into_iter()
                .rfind(|event| is_about_the_chart(event.text("/message")));
        }
        let said = said.unwrap_or_default();
        if (is_active && !has_gap) || said["reason"] == "ScalingDisabled" {
            break;
        }
        let is_telling = said["reason"] == "FailedGetScale"
            || said.text("/reason").ends_with("Selector")
            || is_about_the_chart(said.text("/message"));
        steady.take_if(|_| !is_telling);
        // Silence is no answer, so patience is counted from the controller's first words.
        let has_spoken = is_active || !said.is_null();
        if (is_telling && steady.get_or_insert_with(|| Wait::up_to(STEADY)).is_over())
            || (has_spoken && patience.get_or_insert_with(|| Wait::up_to(PATIENCE)).is_over())
        {
            let reason = if is_telling { said.text("/reason") } else { "" };
            return Ok(Some(ScalingTrouble {
                hpa: hpa.clone(),
                reason: reason.to_owned(),
                message: said.text("/message").to_owned(),
            }));
        }
        wait.again_for(format!("the HPA controller to act on {}", hpa.label())).await?;
    }
    Ok(None)
}

/// Sets the target's count as the HPA controller would under load, to one that the manifest does not hold.
pub async fn hold_count(session: &Session<'_>, hpa: &Value, target: &Value) -> Result<Option<HeldCount>> {
    let (least, most) =
        (hpa["spec"]["minReplicas"].as_u64().unwrap_or(1), hpa["spec"]["maxReplicas"].as_u64().unwrap_or(1));
    let count = (least + 1..=most).chain([least]).find(|count| target["spec"]["replicas"] != *count);
    let (Some(count), Ok(located)) = (count, Target::as_written(session, target.clone()).await?) else {
        return Ok(None);
    };
    let scale =
        Request::patch(located.path(Some("scale")), PatchType::Merge, &json!({ "spec": { "replicas": count } }));
    let response = session.api().send(scale.query("fieldManager", "kube-controller-manager")).await?;
    Ok(response.is_success().then(|| HeldCount { target: target.clone(), count }))
}

/// Any other trouble with a metric comes from this cluster: pods that are not ready yet, or an API that is not up.
fn is_about_the_chart(message: &str) -> bool {
    [
        "missing request",
        "not present in metrics",
        "missing container",
        "container not found",
        "invalid resource metric source",
        "multiple HPAs",
    ]
    .iter()
    .any(|sign| message.contains(sign))
}
