//! What a Service asks of one particular cluster: address families, addresses and node ports.

use std::collections::HashSet;
use std::net::IpAddr;

use serde_json::Value;

use super::object::Json;

/// The Service as any cluster could take it. None where it asks for nothing, or for what no cluster could give.
/// `has_strangers` tells that other people's Services may hold its node ports.
pub fn for_any_cluster(service: &Value, has_strangers: bool) -> Option<Value> {
    if service["apiVersion"] != "v1" || service["kind"] != "Service" || !is_consistent(&service["spec"]) {
        return None;
    }
    let mut plain = service.clone();
    let is_headless = service["spec"]["clusterIP"] == "None";
    let keys = ["ipFamily", "ipFamilies", "ipFamilyPolicy", "clusterIPs"]
        .into_iter()
        .chain((!is_headless).then_some("clusterIP"));
    keys.for_each(|key| drop(plain.remove("/spec", key)));
    let ports = node_ports(service);
    if has_strangers
        && ports.iter().collect::<HashSet<_>>().len() == ports.len()
        && service["spec"]["type"] != "ClusterIP"
    {
        plain.remove("/spec", "healthCheckNodePort");
        (0..service.items("/spec/ports").len())
            .for_each(|at| drop(plain.remove(&format!("/spec/ports/{at}"), "nodePort")));
    }
    (plain != *service).then_some(plain)
}

fn is_consistent(spec: &Value) -> bool {
    let texts = |key: &str| spec.items(key).iter().map(|item| item.text("")).collect::<Vec<_>>();
    let (families, mut addresses, first) = (texts("/ipFamilies"), texts("/clusterIPs"), spec.text("/clusterIP"));
    if addresses.first().is_some_and(|listed| *listed != first) {
        return false;
    }
    if addresses.is_empty() {
        addresses.push(first);
    }
    addresses.retain(|address| !["", "None"].contains(address));
    let family = |address: &&str| Some(if address.parse::<IpAddr>().ok()?.is_ipv4() { "IPv4" } else { "IPv6" });
    let Some(used) = addresses.iter().map(family).collect::<Option<Vec<_>>>() else { return false };
    let is_sound = |families: &[&str]| match (families, spec.text("/ipFamilyPolicy")) {
        ([] | ["IPv4" | "IPv6"], "" | "SingleStack" | "PreferDualStack" | "RequireDualStack") => true,
        (["IPv4", "IPv6"] | ["IPv6", "IPv4"], policy) => policy.ends_with("DualStack"),
        _ => false,
    };
    spec["type"] != "ExternalName"
        && is_sound(&families)
        && is_sound(&used)
        && families.iter().zip(&used).all(|(a, b)| a == b)
}

/// Each with its protocol.
fn node_ports(service: &Value) -> Vec<(u64, &str)> {
    let port = |port: &'_ Value| port["nodePort"].as_u64().filter(|number| *number > 0);
    let ports = service.items("/spec/ports").iter();
    ports.filter_map(|own| Some((port(own)?, own["protocol"].as_str().unwrap_or("TCP")))).collect()
}

/// Whether two Services ask for the same node port or the same address.
pub fn clash(a: &Value, b: &Value) -> bool {
    let address = a.text("/spec/clusterIP");
    (!["", "None"].contains(&address) && address == b.text("/spec/clusterIP"))
        || node_ports(a).iter().any(|(port, _)| node_ports(b).iter().any(|(other, _)| port == other))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_the_clusters(spec: Value, has_strangers: bool) -> bool {
        for_any_cluster(&json!({ "apiVersion": "v1", "kind": "Service", "spec": spec }), has_strangers).is_some()
    }

    #[test]
    fn only_what_some_cluster_could_give_is_put_down_to_this_one() {
        assert!(is_the_clusters(json!({ "ipFamilies": ["IPv6"] }), false));
        assert!(is_the_clusters(json!({ "ipFamilyPolicy": "RequireDualStack" }), false));
        assert!(is_the_clusters(json!({ "clusterIP": "172.20.0.10" }), false));
        assert!(!is_the_clusters(json!({ "ipFamilies": ["ipv6"] }), false));
        assert!(!is_the_clusters(json!({ "ipFamilies": ["IPv4", "IPv6"], "ipFamilyPolicy": "SingleStack" }), false));
        assert!(!is_the_clusters(json!({ "ipFamilies": ["IPv6"], "clusterIP": "10.0.0.1" }), false));
        assert!(!is_the_clusters(json!({ "clusterIP": "10.0.0" }), false));
    }

    #[test]
    fn a_node_port_is_the_charts_to_answer_for_unless_strangers_may_hold_it() {
        let spec = json!({ "type": "NodePort", "ports": [{ "nodePort": 30080 }] });
        assert_eq!([false, true].map(|has_strangers| is_the_clusters(spec.clone(), has_strangers)), [false, true]);
    }
}
