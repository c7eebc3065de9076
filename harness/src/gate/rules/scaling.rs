//! `hpa-cannot-scale` and `hpa-replicas-conflict`.

use serde_json::Value;

use super::{Excuse, Fault};
use crate::model::evidence::{HeldCount, ScalingTrouble};
use crate::model::object::{Json, group_of};
use crate::model::rendered::{CRD, Render, find};
use crate::model::rule::Rule;

/// `Kind/name`.
pub fn target_of(hpa: &Value) -> String {
    format!("{}/{}", hpa.text("/spec/scaleTargetRef/kind"), hpa.text("/spec/scaleTargetRef/name"))
}

/// `is_optional` tells the objects that other values would add.
pub fn cannot_scale(
    ScalingTrouble { hpa, reason, message }: &ScalingTrouble,
    render: &Render,
    is_optional: impl Fn(&str) -> bool,
) -> Fault {
    let (label, group) = (target_of(hpa), group_of(hpa.text("/spec/scaleTargetRef/apiVersion")));
    let target = find(render, &label);
    let is_defined = render.iter().any(|other| other.kind() == CRD && other.object["spec"]["group"] == group);
    let is_foreign = group.contains('.') && !is_defined && target.is_none_or(|target| target.group() == group);
    let fault = Fault::new(Rule::HpaCannotScale, format!("{reason}: {message}"));
    let fault = match reason.as_str() {
        "" => Fault::not_checked(format!("the HPA controller got no metric for it on this cluster: {message}")),
        "FailedGetScale" if is_foreign => Fault::not_checked(format!("its target {label} is of a third party's kind")),
        "FailedGetScale" => {
            let fix = match target {
                Some(target) if target.group() != group => {
                    format!("write `apiVersion: {}` in `scaleTargetRef`", target.api_version())
                }
                Some(_) => format!("{label} cannot be scaled; render the HPA only for a workload that can"),
                None => format!(
                    "these values render no {label}; name the workload that they do render, or leave the HPA out"
                ),
            };
            fault
                .field("spec.scaleTargetRef")
                .fix(fix)
                .excused(Excuse::FurtherValues, target.is_none() && is_optional(&label))
        }
        "AmbiguousSelector" => fault.field("spec.scaleTargetRef").fix(format!(
            "let one HPA with all the metrics scale {label}, and give each workload a selector of its own"
        )),
        _ if message.contains("missing request") => fault
            .field("spec.metrics")
            .fix(format!(
                "give every container of {label} a request for that resource, or use an `AverageValue` target"
            ))
            .excused(Excuse::FurtherValues, true),
        _ => fault.field("spec.metrics").fix(format!("make the metric and the selector fit the pods of {label} alone")),
    };
    fault.on(hpa)
}

pub fn is_about_replicas(helm_error: &str) -> bool {
    helm_error.contains("conflict") && helm_error.contains(".spec.replicas")
}

/// `now` is None where Helm refused the upgrade.
pub fn replicas_conflict(HeldCount { target, count }: &HeldCount, now: Option<u64>) -> Fault {
    let message = match now {
        Some(now) => format!("an upgrade resets the {count} replicas that the HPA had set to {now}"),
        None => "an upgrade fails once the HPA has scaled: `.spec.replicas` then belongs to kube-controller-manager"
            .to_owned(),
    };
    let fix = if target["spec"]["replicas"].is_null() {
        "leave `replicas` out whenever the HPA is on; the upgrade that drops it resets the count once, so tell your users or waive this"
    } else {
        "leave `replicas` out whenever the HPA is on"
    };
    Fault::new(Rule::HpaReplicasConflict, message).on(target).field("spec.replicas").fix(fix)
}
