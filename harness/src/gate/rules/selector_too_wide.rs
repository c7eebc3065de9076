use std::sync::Arc;

use serde_json::Value;

use super::shared::prelude::*;
use super::shared::surveys::{self, shown, takes_in, target_of};
use crate::model::rendered::Rendered;

pub const RULE: Rule = Rule {
    id: "selector-too-wide",
    severity: Severity::Warning,
    meaning: "\
A Service takes in the pods of a further workload or hook, which lack its port.
With a numeric `targetPort` they get their share of the requests, and reject
them. With a named one they still answer for a headless Service in DNS, and
`kubectl port-forward` may pick them. Or it takes in the pods of a second release
of the chart, so that the two get each other's requests.",
    advice: "\
Give each workload's pods a label of their own, such as
`app.kubernetes.io/component`, and add it to the Service's selector.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    if let Fact::SecondRelease(second) = fact
        && second.twins.is_empty()
    {
        let services = context.render.iter().filter(|own| own.kind() == "Service" && !own.is_hook());
        return services.filter_map(|service| across_releases(&service.object, second, context)).collect();
    }
    surveys::news(fact, |survey| survey.own("", "Service").filter_map(|service| judge(service, survey)).collect())
}

fn judge(service: &Value, survey: &Survey) -> Option<Fault> {
    let selected: Vec<_> =
        survey.workloads_in(survey.namespace_of(service)).filter(|own| takes_in(service, *own)).collect();
    let of_target = |target: &Value| {
        let (meant, _) = selected.iter().find(|(_, pod)| pod.port(target).is_some())?;
        // A pod that lacks a named port gets no requests on it. That matters only if it is there for good, and has none.
        let is_a_stray = |(workload, pod): &&(&Value, PodTemplate)| {
            let has_none = service.items("/spec/ports").iter().all(|port| pod.port(target_of(port)).is_none());
            let is_lasting = crate::model::rollout::rolls_out(workload);
            pod.port(target).is_none() && (target.is_number() || (has_none && is_lasting))
        };
        let (stray, _) = selected.iter().find(is_a_stray)?;
        let message = format!(
            "beside the pods of {}, it selects those of {}, which lack the port {}",
            meant.label(),
            stray.label(),
            shown(target)
        );
        Some(
            Fault::new(RULE, message)
                .on(service)
                .field("spec.selector")
                .fix(format!("add a label to the selector that only the pods of {} have", meant.label())),
        )
    };
    service.items("/spec/ports").iter().map(target_of).find_map(of_target)
}

fn across_releases(service: &Value, second: &SecondRelease, context: &Context) -> Option<Fault> {
    let selects = |own: &&Arc<Rendered>| {
        !own.is_hook() && PodTemplate::of(&own.object).is_some_and(|pod| takes_in(service, (&own.object, pod)))
    };
    context.render.iter().find(selects)?;
    let message = format!(
        "with a second release in the namespace, it also selects the pods of {}",
        second.render.iter().find(selects)?.label()
    );
    let fix = "add `app.kubernetes.io/instance: {{ .Release.Name }}` to the selector and to the pods";
    Some(Fault::new(RULE, message).on(service).field("spec.selector").fix(fix))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn a_job_is_in_the_way_only_of_a_numeric_port_and_no_declaration_proves_nothing() {
        let job = object("batch/v1", "Job", json!({ "spec": deployment_of(json!({}))["spec"] }));
        let count = |ports: Value, target: Value| {
            let service = object(
                "v1",
                "Service",
                json!({ "spec": { "selector": { "app": "web" }, "ports": [{ "targetPort": target }] } }),
            );
            blamed_fields(check, &[deployment_of(json!({ "containers": [{ "ports": ports }] })), job.clone(), service])
                .len()
        };
        let http = json!([{ "name": "http", "containerPort": 8080 }]);
        assert_eq!(
            [count(http.clone(), json!(8080)), count(http, json!("http")), count(json!([]), json!(8080))],
            [1, 0, 0]
        );
    }
}
