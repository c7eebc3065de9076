//! The ways in which an object lets traffic in from outside the cluster.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::list;
use crate::model::object::{Json, group_of};
use crate::model::pod::PodTemplate;

/// For an object as it was and as it is, with null for neither.
pub fn changes(label: &str, objects: [&Value; 2]) -> BTreeSet<String> {
    let [before, after] = objects.map(ways_in);
    let words = |verb: &str, ways: BTreeSet<String>| {
        (!ways.is_empty()).then(|| format!("{label} {verb} reachable from outside, by {}", list(ways)))
    };
    [words("becomes", &after - &before), words("stops being", &before - &after)].into_iter().flatten().collect()
}

fn ways_in(object: &Value) -> BTreeSet<String> {
    let spec = &object["spec"];
    let texts = |pointer: &str| Vec::from_iter(spec.items(pointer).iter().map(|own| own.text("")));
    let host = |name: &str| if name.is_empty() { "any host".to_owned() } else { format!("the host {name}") };
    match (group_of(object.text("/apiVersion")), object.text("/kind")) {
        ("", "Service") => {
            let kind = Some(spec.text("/type")).filter(|kind| ["LoadBalancer", "NodePort"].contains(kind));
            let ranges = Some(texts("/loadBalancerSourceRanges")).filter(|own| !own.is_empty());
            let limit = ranges.map(|own| format!(" from {}", own.join(" or "))).unwrap_or_default();
            let entrances = kind.map(|kind| format!("a {kind}{limit}")).into_iter();
            let entrances = entrances.chain(texts("/externalIPs").into_iter().map(|own| format!("the address {own}")));
            let ports = |entrance: String| {
                spec.items("/ports").iter().map(move |own| format!("{entrance} to port {}", own["port"]))
            };
            entrances.flat_map(ports).collect()
        }
        ("networking.k8s.io" | "extensions", "Ingress") => {
            let paths = |rule: &Value| {
                let at =
                    |own: &Value| format!("{} at {}", host(rule.text("/host")), own["path"].as_str().unwrap_or("/"));
                Vec::from_iter(rule.items("/http/paths").iter().map(at))
            };
            let has_a_default = spec["defaultBackend"].is_object() || spec["backend"].is_object();
            spec.items("/rules").iter().flat_map(paths).chain(has_a_default.then(|| host(""))).collect()
        }
        ("gateway.networking.k8s.io", "Gateway") => {
            spec.items("/listeners").iter().map(|own| format!("a listener on port {}", own["port"])).collect()
        }
        // A route whose parent is a Service belongs to a mesh.
        ("gateway.networking.k8s.io", kind)
            if kind.ends_with("Route") && spec.items("/parentRefs").iter().any(|own| own["kind"] != "Service") =>
        {
            let names = Some(texts("/hostnames")).filter(|own| !own.is_empty());
            names.unwrap_or(vec![""]).into_iter().map(host).collect()
        }
        ("route.openshift.io", "Route") => [host(spec.text("/host"))].into(),
        _ => PodTemplate::of(object).into_iter().flat_map(on_its_node).collect(),
    }
}

fn on_its_node(pod: PodTemplate) -> Vec<String> {
    if pod.spec()["hostNetwork"] == true {
        return vec!["its node's network".to_owned()];
    }
    pod.ports().filter_map(|port| port["hostPort"].as_u64()).map(|port| format!("its node's port {port}")).collect()
}
