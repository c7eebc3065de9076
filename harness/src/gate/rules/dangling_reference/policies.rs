//! From a NetworkPolicy to the ports of its pods.

use serde_json::Value;

use super::warning;
use crate::gate::rules::shared::prelude::*;
use crate::gate::rules::shared::surveys::{shown, takes_in, target_of};
use crate::model::selector::selects;

pub fn check(survey: &Survey, _: &Context) -> Vec<Fault> {
    survey.own("networking.k8s.io", "NetworkPolicy").flat_map(|policy| judge(policy, survey)).collect()
}

fn judge(policy: &Value, survey: &Survey) -> Vec<Fault> {
    let namespace = survey.namespace_of(policy);
    let pods: Vec<_> = survey
        .workloads_in(namespace)
        .filter(|(_, pod)| selects(&policy["spec"]["podSelector"], pod.labels()))
        .collect();
    let rules = policy.items("/spec/ingress").iter().enumerate();
    let opened: Vec<_> = rules
        .flat_map(|(rule, own)| own.items("/ports").iter().enumerate().map(move |(at, port)| (rule, at, port)))
        .collect();
    let declared = |meant: &Value| pods.iter().find_map(|(_, pod)| pod.port(meant));
    let is_open = |target: &Value| {
        opened.iter().any(|(.., own)| {
            own["port"] == *target || declared(target).is_some_and(|port| declared(&own["port"]) == Some(port))
        })
    };
    let services =
        || survey.all_in(namespace, "Service").filter(|service| pods.iter().any(|own| takes_in(service, *own)));
    let targets = || services().flat_map(|service| service.items("/spec/ports"));
    let of_port = |(rule, at, port): &(usize, usize, &Value)| {
        let meant = port
            .get("port")
            .filter(|meant| !pods.is_empty() && declared(meant).is_none() && port["endPort"].is_null())?;
        // A number needs no declaration, so only a Service can show that another was meant.
        let key = if meant.is_string() { "name" } else { "port" };
        let mistaken = targets()
            .find(|own| own[key] == *meant && !is_open(target_of(own)))
            .filter(|_| targets().all(|own| target_of(own) != meant));
        let fault = match mistaken {
            Some(own) => warning(format!(
                "it opens the Service's port {}, and traffic arrives at the pod's port {}",
                shown(meant),
                shown(target_of(own))
            )),
            None if meant.is_string()
                && pods.iter().all(|(_, pod)| !pod.asks_for_a_sidecar())
                && targets().any(|own| !is_open(target_of(own))) =>
            {
                warning(format!("it opens the port {}, which none of its pods has", shown(meant)))
            }
            None => return None,
        };
        Some(
            fault
                .on(policy)
                .field(format!("spec.ingress[{rule}].ports[{at}].port"))
                .fix("open the container's port: a policy applies after the Service has translated the port"),
        )
    };
    opened.iter().filter_map(of_port).collect()
}

#[cfg(test)]
mod tests {
    use super::super::check;
    use crate::gate::rules::shared::testing::*;
    use serde_json::Value;

    #[test]
    fn a_policy_must_open_the_pods_port_by_its_name_or_its_number() {
        let web = deployment_of(json!({ "containers": [{ "ports": [{ "name": "http", "containerPort": 8080 }] }] }));
        let service = object(
            "v1",
            "Service",
            json!({ "spec": { "selector": { "app": "web" }, "ports": [{ "port": 80, "targetPort": "http" }] } }),
        );
        let count = |ports: &[Value]| {
            let spec = json!({ "podSelector": {}, "ingress": [{ "ports": Value::from_iter(ports.iter().map(|port| json!({ "port": port }))) }] });
            blamed_fields(
                check,
                &[
                    web.clone(),
                    service.clone(),
                    object("networking.k8s.io/v1", "NetworkPolicy", json!({ "spec": spec })),
                ],
            )
            .len()
        };
        assert_eq!([count(&[json!(80)]), count(&[json!("htpp")])], [1, 1]);
        assert_eq!([count(&[json!(80), json!(8080)]), count(&[json!("http")]), count(&[json!(9090)])], [0, 0, 0]);
    }
}
