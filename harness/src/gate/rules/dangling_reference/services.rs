//! From a Service to its pods, and from a StatefulSet to its Service.

use serde_json::Value;

use super::{RULE, warning};
use crate::gate::rules::not_checked;
use crate::gate::rules::shared::prelude::*;
use crate::gate::rules::shared::surveys::{takes_in, unmatched};
use crate::model::list;

pub fn check(survey: &Survey, context: &Context) -> Vec<Fault> {
    let is_judged = |service: &&Value| {
        let namespace = survey.namespace_of(service);
        // A Service in another namespace is for pods that are there already.
        let is_at_home = namespace == survey.namespace || (!context.is_a_chart && !namespace.starts_with("kube-"));
        is_at_home
            && service.entries("/spec/selector").next().is_some()
            && service["spec"]["type"] != "ExternalName"
            && survey.workloads_in(namespace).any(|(workload, _)| !workload.is_hook())
            && !survey.unreachable.iter().any(|told| told.names(service))
    };
    let of_service = |service: &Value| {
        let selected: Vec<_> = survey
            .pods_in(survey.namespace_of(service))
            .filter(|own| takes_in(service, *own) && (service.is_hook() || !own.0.is_hook()))
            .collect();
        if selected.is_empty() {
            Vec::from_iter(selects_nothing(service, survey, context))
        } else {
            unknown_ports(service, &selected, survey, context)
        }
    };
    let services = survey.own("", "Service").filter(is_judged).flat_map(of_service);
    services
        .chain(survey.own("apps", "StatefulSet").filter_map(|set| governing_service(set, survey, context)))
        .collect()
}

/// The EndpointSlices that lead somewhere. They also show what a webhook or a person has added.
fn slices<'a>(service: &'a Value, survey: &'a Survey) -> impl Iterator<Item = &'a Value> {
    survey.live.iter().filter(move |slice| {
        slice["metadata"]["labels"]["kubernetes.io/service-name"] == service.name()
            && slice.namespace() == survey.namespace_of(service)
            && !slice.items("/endpoints").is_empty()
    })
}

fn selects_nothing(service: &Value, survey: &Survey, context: &Context) -> Option<Fault> {
    let selector = &service["spec"]["selector"];
    let workloads = survey.workloads_in(survey.namespace_of(service)).filter(|(workload, _)| !workload.is_hook());
    let (nearest, pod, wrong) =
        workloads.map(|(own, pod)| (own, pod, unmatched(selector, own, pod))).min_by_key(|(.., wrong)| wrong.len())?;
    if survey.makers().may_bring_pods()
        || slices(service, survey).next().is_some()
        || wrong.iter().all(|(key, value)| context.values_have_label(service, key, value))
    {
        return None;
    }
    // A selector that is nearly a workload's is a slip, unless a custom resource has the rest of it.
    let is_far = wrong.len() == selector.entries("").count();
    let could_mean = |object: &&Value| {
        let text = object.to_string().to_lowercase();
        is_far || wrong.iter().any(|(_, value)| text.contains(&value.text("").to_lowercase()))
    };
    if let Some(custom) = survey.makers().open_ended().find(could_mean) {
        return Some(
            not_checked::note(format!("it selects no pod here, and {} may bring some at run time", custom.label()))
                .on(service),
        );
    }
    let difference = |(key, value): &(&String, &Value)| match pod.labels()[key].as_str() {
        Some(own) => format!("`{key}: {own}` in place of `{}`", value.text("")),
        None => format!("no label `{key}`"),
    };
    let is_only_off = others(context).any(|own| takes_in(service, own));
    let fix = if is_only_off {
        "render it only with its workload"
    } else {
        "write the selector and the pods' labels from one helper"
    };
    let message = format!(
        "it selects no pod; the nearest are those of {}, with {}",
        nearest.label(),
        list(wrong.iter().map(difference))
    );
    Some(
        Fault::new(RULE, message)
            .on(service)
            .field("spec.selector")
            .fix(fix)
            .fixable_if(is_only_off, Fixable::ByMoreValues),
    )
}

/// The workloads as any values render them.
fn others<'a>(context: &'a Context) -> impl Iterator<Item = (&'a Value, PodTemplate<'a>)> {
    context.every_object.iter().filter_map(|own| Some((&own.object, PodTemplate::of(&own.object)?)))
}

/// A number needs no declaration.
fn unknown_ports(
    service: &Value,
    selected: &[(&Value, PodTemplate)],
    survey: &Survey,
    context: &Context,
) -> Vec<Fault> {
    let of_port = |(at, port): (usize, &Value)| {
        let (target, protocol) =
            (&port["targetPort"], |port: &'_ Value| port["protocol"].as_str().unwrap_or("TCP").to_owned());
        let name = target.as_str().filter(|name| !name.is_empty())?;
        let has_it = |pod: PodTemplate| pod.ports().any(|own| own["name"] == name && protocol(own) == protocol(port));
        let mut served = slices(service, survey).flat_map(|slice| slice.items("/ports"));
        if selected.iter().any(|(_, pod)| has_it(*pod)) || served.any(|own| own.text("/name") == port.text("/name")) {
            return None;
        }
        let known: std::collections::BTreeSet<&str> =
            selected.iter().flat_map(|(_, pod)| pod.ports()).filter_map(|own| own["name"].as_str()).collect();
        let is_a_slip = known.iter().any(|own| strsim::damerau_levenshtein(own, name) <= 1);
        if !is_a_slip && selected.iter().any(|(_, pod)| pod.asks_for_a_sidecar()) {
            return Some(
                not_checked::note(format!("only an injected sidecar could have the port `{name}`")).on(service),
            );
        }
        let fix = match known.contains(name) {
            true => "give the Service's port and the container's the same `protocol`".to_owned(),
            false if known.is_empty() => "give the container a port of that name, or write the number".to_owned(),
            false => format!("add that port to the container, or name one that it has: {}", list(&known)),
        };
        let is_only_off = others(context).any(|own| takes_in(service, own) && has_it(own.1));
        let fault = Fault::new(
            RULE,
            format!(
                "no selected container has a {} port named `{name}`, so port {} leads nowhere",
                protocol(port),
                port["port"]
            ),
        );
        Some(
            fault
                .on(service)
                .field(format!("spec.ports[{at}].targetPort"))
                .fix(fix)
                .fixable_if(is_only_off, Fixable::ByMoreValues),
        )
    };
    service.items("/spec/ports").iter().enumerate().filter_map(of_port).collect()
}

fn governing_service(set: &Value, survey: &Survey, context: &Context) -> Option<Fault> {
    let name = set["spec"]["serviceName"].as_str().filter(|name| !name.is_empty())?;
    let is_there = survey.all_in(survey.namespace_of(set), "Service").any(|service| service.name() == name);
    (!is_there && !context.values_name("Service", name) && survey.makers().of("Service", name).is_none()).then(|| {
        warning(format!("there is no Service/{name}, so its pods get no DNS names of their own"))
            .on(set)
            .field("spec.serviceName")
            .fix("add a headless Service of that name; `serviceName` itself cannot change in an upgrade")
    })
}

#[cfg(test)]
mod tests {
    use super::super::check;
    use crate::gate::rules::shared::prelude::*;
    use crate::gate::rules::shared::testing::*;
    use crate::gate::variants::Origin;
    use serde_json::Value;

    fn service(selector: Value, target: Value) -> Value {
        object(
            "v1",
            "Service",
            json!({ "spec": { "selector": selector, "ports": [{ "port": 80, "targetPort": target }] } }),
        )
    }

    fn web() -> Value {
        deployment_of(json!({ "containers": [{ "ports": [{ "name": "http", "containerPort": 8080 }] }] }))
    }

    #[test]
    fn a_name_must_be_declared_and_a_number_need_not() {
        let blamed = |target: Value| blamed_fields(check, &[web(), service(json!({ "app": "web" }), target)]);
        assert_eq!(blamed(json!("htpp")), ["spec.ports[0].targetPort"]);
        assert!(blamed(json!("http")).is_empty() && blamed(json!(9090)).is_empty());
    }

    #[test]
    fn a_selector_may_go_unmatched_where_others_bring_the_pods_or_the_label() {
        let lost = service(json!({ "app": "web", "role": "leader" }), json!(80));
        assert_eq!(blamed_fields(check, &[web(), lost.clone()]), ["spec.selector"]);
        assert!(blamed_fields(check, std::slice::from_ref(&lost)).is_empty());
        let beside = |spec: Value| {
            blamed_fields(
                check,
                &[web(), lost.clone(), object("db.example.com/v1", "Cluster", json!({ "spec": spec }))],
            )
            .len()
        };
        assert_eq!([beside(json!({ "role": "leader" })), beside(json!({}))], [0, 1]);
        let fact = Fact::Survey(survey(&[web(), lost]).into());
        assert!(
            faults_with(json!({ "extraSelector": { "role": "leader" } }), &[], Origin::Given, check, fact).is_empty()
        );
    }

    #[test]
    fn a_stateful_set_labels_its_pods_at_run_time() {
        let mut set = web();
        json_patch::merge(&mut set, &json!({ "kind": "StatefulSet", "spec": { "serviceName": "headless" } }));
        let of_one_pod = service(json!({ "statefulset.kubernetes.io/pod-name": "web-2" }), json!("http"));
        assert_eq!(blamed_fields(check, &[set, of_one_pod]), ["spec.serviceName"]);
    }

    #[test]
    fn what_a_fresh_install_shows_too_is_no_news_after_a_rollback() {
        let objects = [web(), service(json!({ "app": "other" }), json!(80))];
        let after =
            |fresh: &[Value]| Survey { after: After::Rollback, fresh: Some(survey(fresh).into()), ..survey(&objects) };
        assert!(faults(check, Fact::Survey(after(&objects).into())).is_empty());
        assert!(only_fault(check, Fact::Survey(after(&[]).into())).message.starts_with("after the rollback, "));
    }
}
