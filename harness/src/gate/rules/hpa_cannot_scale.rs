use super::not_checked;
use super::shared::prelude::*;
use crate::model::object::group_of;
use crate::model::object_id::ObjectId;
use crate::model::rendered::{CRD, find};

pub const RULE: Rule = Rule {
    id: "hpa-cannot-scale",
    severity: Severity::Error,
    meaning: "\
The HPA controller cannot find or scale the target, or cannot compute a metric
for its pods. It is only a warning when, under a `ci/` file, the containers lack
resource requests or other values would add the target.",
    advice: "\
Make `scaleTargetRef` give the apiVersion, kind and name of the workload that
these values render. For a `Utilization` target, give every container a
request for that resource, sidecars included.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::ScalingTrouble(ScalingTrouble { hpa, problem, reason, message }) = fact else { return Vec::new() };
    let (id, group) = (ObjectId::scale_target(hpa), group_of(hpa.text("/spec/scaleTargetRef/apiVersion")));
    let target = find(context.render, &id);
    let is_defined = context.render.iter().any(|other| other.kind() == CRD && other.object["spec"]["group"] == group);
    let is_a_third_partys = group.contains('.') && !is_defined && target.is_none_or(|target| target.group() == group);
    let fault = Fault::new(RULE, format!("{reason}: {message}"));
    let fault = match problem {
        ScalingProblem::NoMetricHere => {
            not_checked::note(format!("the HPA controller got no metric for it on this cluster: {message}"))
        }
        ScalingProblem::NoTarget if is_a_third_partys => {
            not_checked::note(format!("its target {id} is of a third party's kind"))
        }
        ScalingProblem::NoTarget => {
            let fix = match target {
                Some(target) if target.group() != group => {
                    format!("write `apiVersion: {}` in `scaleTargetRef`", target.api_version())
                }
                Some(_) => format!("{id} cannot be scaled; render the HPA only for a workload that can"),
                None => {
                    format!("these values render no {id}; name the workload that they do render, or leave the HPA out")
                }
            };
            fault
                .field("spec.scaleTargetRef")
                .fix(fix)
                .fixable_if(target.is_none() && context.is_optional(&id), Fixable::ByMoreValues)
        }
        ScalingProblem::AmbiguousSelector => fault
            .field("spec.scaleTargetRef")
            .fix(format!("let one HPA with all the metrics scale {id}, and give each workload a selector of its own")),
        ScalingProblem::MissingRequest => fault
            .field("spec.metrics")
            .fix(format!("give every container of {id} a request for that resource, or use an `AverageValue` target"))
            .fixable_if(true, Fixable::ByMoreValues),
        ScalingProblem::UnfitMetric => {
            fault.field("spec.metrics").fix(format!("make the metric and the selector fit the pods of {id} alone"))
        }
    };
    vec![fault.on(hpa)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::gate::variants::Origin;

    fn fault(api_version: &str, kind: &str, problem: ScalingProblem) -> Fault {
        let spec = json!({ "spec": { "scaleTargetRef": { "apiVersion": api_version, "kind": kind, "name": "web" } } });
        let hpa = object("autoscaling/v2", "HorizontalPodAutoscaler", spec);
        let trouble = ScalingTrouble { hpa, problem, reason: String::new(), message: String::new() };
        faults_among(&[deployment()], Origin::Given, check, Fact::ScalingTrouble(trouble)).remove(0)
    }

    #[test]
    fn the_fix_fits_what_is_wrong_with_the_target() {
        assert!(advises(&fault("extensions/v1beta1", "Deployment", ScalingProblem::NoTarget), "`apiVersion: apps/v1`"));
        assert!(advises(&fault("apps/v1", "StatefulSet", ScalingProblem::NoTarget), "render no StatefulSet/web"));
        assert_eq!(fault("apps/v1", "Deployment", ScalingProblem::MissingRequest).fixable, Fixable::ByMoreValues);
    }

    #[test]
    fn what_this_cluster_lacks_is_only_a_note() {
        assert_eq!(fault("argoproj.io/v1alpha1", "Rollout", ScalingProblem::NoTarget).rule, not_checked::RULE);
        assert_eq!(fault("apps/v1", "Deployment", ScalingProblem::NoMetricHere).rule, not_checked::RULE);
    }
}
