//! What the real HPA controller makes of a release's HPAs.

use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::api::{PatchType, Request};
use crate::engine::Session;
use crate::engine::metrics::Metrics;
use crate::engine::objects;
use crate::engine::target::Target;
use crate::gate::evidence::{Check, Checked};
use crate::gate::facts::{HeldCount, ScalingProblem, ScalingTrouble};
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::object::{Json, group_of};
use crate::model::object_id::ObjectId;
use crate::model::version::Minor;
use crate::services::metrics::APIS;

/// How long the controller may go on lacking a metric before that is taken for its answer.
const PATIENCE: Duration = Duration::from_secs(8);
const LIMIT: Duration = Duration::from_mins(2);
/// Several of the controller's rounds.
const STEADY: Duration = Duration::from_millis(700);

/// The metrics APIs are there only for this, and only those that the chart does not bring itself.
pub async fn troubles(session: &Session<'_>, metrics: Option<&Metrics>, hpas: &[&Value]) -> Check<Vec<ScalingTrouble>> {
    if hpas.is_empty() {
        return Ok(Checked::not_applicable());
    }
    let Some(metrics) = metrics else {
        let why = "the gate supplies metrics only to its own clusters, and on kind only from 1.18 and on a Linux host";
        return Ok(Checked::skipped_for(hpas.iter().map(|hpa| ObjectId::of(hpa)), why));
    };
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
    let own_or_shared = |(hpa, own): (&&Value, &Option<ScalingTrouble>)| {
        own.clone().or_else(|| troubles.iter().flatten().find_map(|other| shared_with(other, hpa)))
    };
    Ok(Checked::ran(hpas.iter().zip(&troubles).filter_map(own_or_shared).collect()))
}

/// The controller finds the first of two rivals sound until its next round, which may come after the probe has looked.
fn shared_with(trouble: &ScalingTrouble, hpa: &Value) -> Option<ScalingTrouble> {
    let mut rivals = trouble.message.split(['[', ' ', ']']).filter_map(|word| word.split_once('/'));
    let is_a_rival = trouble.problem == ScalingProblem::AmbiguousSelector
        && hpa.namespace() == trouble.hpa.namespace()
        && rivals.any(|(_, name)| name == hpa.name());
    is_a_rival.then(|| ScalingTrouble { hpa: hpa.clone(), ..trouble.clone() })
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
        let problem = problem_of(said.text("/reason"), said.text("/message"));
        let is_telling = problem != ScalingProblem::NoMetricHere;
        steady.take_if(|_| !is_telling);
        // Silence is no answer, so patience is counted from the controller's first words.
        let has_spoken = is_active || !said.is_null();
        if (is_telling && steady.get_or_insert_with(|| Wait::up_to(STEADY)).is_over())
            || (has_spoken && patience.get_or_insert_with(|| Wait::up_to(PATIENCE)).is_over())
        {
            let (reason, message) = (said.text("/reason").to_owned(), in_fixed_order(said.text("/message")));
            return Ok(Some(ScalingTrouble { hpa: hpa.clone(), problem, reason, message }));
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

fn problem_of(reason: &str, message: &str) -> ScalingProblem {
    match reason {
        "FailedGetScale" => ScalingProblem::NoTarget,
        "AmbiguousSelector" => ScalingProblem::AmbiguousSelector,
        _ if message.contains("missing request") => ScalingProblem::MissingRequest,
        _ if reason.ends_with("Selector") || is_about_the_chart(message) => ScalingProblem::UnfitMetric,
        _ => ScalingProblem::NoMetricHere,
    }
}

/// The controller lists rival HPAs in the random order of a map.
fn in_fixed_order(message: &str) -> String {
    let Some((start, rivals)) = message.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) else {
        return message.to_owned();
    };
    format!("{start}[{}]", Vec::from_iter(std::collections::BTreeSet::from_iter(rivals.split(' '))).join(" "))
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
