//! From a ServiceMonitor or a PodMonitor to what it scrapes.

use std::collections::BTreeSet;

use serde_json::Value;

use super::warning;
use crate::gate::rules::shared::prelude::*;
use crate::model::list;
use crate::model::selector::selects;

const GROUP: &str = "monitoring.coreos.com";

pub fn check(survey: &Survey, context: &Context) -> Vec<Fault> {
    let monitors = survey.own(GROUP, "ServiceMonitor").chain(survey.own(GROUP, "PodMonitor"));
    monitors.flat_map(|monitor| judge(monitor, survey, context)).collect()
}

fn judge(monitor: &Value, survey: &Survey, context: &Context) -> Vec<Fault> {
    let (selector, is_of_pods) = (&monitor["spec"]["selector"], monitor["kind"] == "PodMonitor");
    let named: Vec<&str> =
        monitor.items("/spec/namespaceSelector/matchNames").iter().map(|name| name.text("")).collect();
    let namespace = named.first().copied().unwrap_or(survey.namespace_of(monitor));
    // Elsewhere it scrapes what is not the release's.
    if named.len() > 1
        || monitor["spec"]["namespaceSelector"]["any"] == true
        || survey.workloads_in(namespace).next().is_none()
    {
        return Vec::new();
    }
    let ports: Vec<Vec<&Value>> = if is_of_pods {
        let selected = survey.pods_in(namespace).filter(|(_, pod)| selects(selector, pod.labels()));
        selected.map(|(_, pod)| pod.ports().collect()).collect()
    } else {
        let selected = survey.all_in(namespace, "Service").filter(|own| selects(selector, &own["metadata"]["labels"]));
        selected.map(|service| service.items("/spec/ports").iter().collect()).collect()
    };
    let (noun, endpoints) = if is_of_pods { ("pod", "podMetricsEndpoints") } else { ("Service", "endpoints") };
    if ports.is_empty() {
        let makers = survey.makers();
        let may_come = makers.open_ended().next().is_some()
            || if is_of_pods { makers.may_bring_pods() } else { makers.may(&["create"], ("", "services"), "") };
        let is_the_users =
            selector.entries("/matchLabels").any(|(key, value)| context.values_have_label(monitor, key, value));
        // Its user would turn the Service's switch on too.
        let is_only_off = context.is_under_a_switch()
            && !is_of_pods
            && context
                .every_object
                .iter()
                .any(|own| own.kind() == "Service" && selects(selector, &own.object["metadata"]["labels"]));
        let fault = warning(format!("it selects no {noun}, so nothing is scraped")).on(monitor).field("spec.selector");
        return Vec::from_iter((!may_come && !is_the_users && !is_only_off).then(|| {
            fault.fix(format!("select the {noun}'s own labels, and render the {noun} wherever the monitor is"))
        }));
    }
    let known: BTreeSet<&str> = ports.iter().flatten().filter_map(|port| port["name"].as_str()).collect();
    let of_endpoint = |(at, endpoint): (usize, &Value)| {
        let port = endpoint["port"].as_str().filter(|port| !port.is_empty() && !known.contains(port))?;
        let fix = if known.is_empty() {
            format!("give the {noun}'s port that name")
        } else {
            format!("add that port, or name one of {}", list(&known))
        };
        let fault = warning(format!("no selected {noun} has a port named `{port}`, so it is not scraped"));
        Some(fault.on(monitor).field(format!("spec.{endpoints}[{at}].port")).fix(fix))
    };
    monitor["spec"][endpoints].items("").iter().enumerate().filter_map(of_endpoint).collect()
}

#[cfg(test)]
mod tests {
    use super::super::check;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn a_service_monitor_goes_by_the_services_own_labels_and_port_names() {
        let service = object(
            "v1",
            "Service",
            json!({ "metadata": { "labels": { "a": "b" } }, "spec": { "ports": [{ "name": "http" }] } }),
        );
        let blamed = |label: &str, port: &str| {
            let spec = json!({ "selector": { "matchLabels": { "a": label } }, "endpoints": [{ "port": port }] });
            blamed_fields(
                check,
                &[
                    deployment(),
                    service.clone(),
                    object("monitoring.coreos.com/v1", "ServiceMonitor", json!({ "spec": spec })),
                ],
            )
        };
        assert_eq!([blamed("c", "http"), blamed("b", "metrics")], [["spec.selector"], ["spec.endpoints[0].port"]]);
        assert!(blamed("b", "http").is_empty());
    }
}
