//! What a kubelet has against a pod, whatever else is in the cluster.

use serde_json::Value;

use super::{Container, PodTemplate, image, variables_in};
use crate::model::object::Json;
use crate::model::path::FieldPath;
use crate::model::version::Minor;

/// Each with the first minor whose kubelet allows it.
const SAFE_SYSCTLS: [(&str, Minor); 14] = [
    ("kernel.shm_rmid_forced", Minor(0)),
    ("net.ipv4.ip_local_port_range", Minor(0)),
    ("net.ipv4.tcp_syncookies", Minor(0)),
    ("net.ipv4.ping_group_range", Minor(18)),
    ("net.ipv4.ip_unprivileged_port_start", Minor(22)),
    ("net.ipv4.ip_local_reserved_ports", Minor(27)),
    ("net.ipv4.tcp_keepalive_time", Minor(29)),
    ("net.ipv4.tcp_fin_timeout", Minor(29)),
    ("net.ipv4.tcp_keepalive_intvl", Minor(29)),
    ("net.ipv4.tcp_keepalive_probes", Minor(29)),
    ("net.ipv4.tcp_rmem", Minor(32)),
    ("net.ipv4.tcp_wmem", Minor(32)),
    ("net.ipv4.tcp_slow_start_after_idle", Minor(37)),
    ("net.ipv4.tcp_notsent_lowat", Minor(37)),
];

pub struct Flaw {
    pub kind: FlawKind,
    /// Empty where it is the whole pod's.
    pub container: String,
    pub field: FieldPath,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlawKind {
    MalformedImage(String),
    RunsAsRoot,
    /// A `subPathExpr` uses this variable, which is unset or empty.
    EmptyVariable(String),
    /// The probe is `readiness`, `startup` or `liveness`.
    UnknownPort {
        probe: &'static str,
        port: String,
    },
    UnsafeSysctl(String),
    /// The pod shares the sysctl's namespace with its node, so no kubelet can allow it.
    HostSysctl(String),
}

impl Flaw {
    /// The kubelet ignores a liveness probe that it cannot run.
    pub fn keeps_it_unready(&self) -> bool {
        !matches!(self.kind, FlawKind::UnknownPort { probe: "liveness", .. })
    }
}

/// In the order in which a kubelet meets them.
pub fn of(pod: PodTemplate, minor: Minor) -> Vec<Flaw> {
    let sysctl = |(at, sysctl): (usize, &Value)| {
        let (name, field) = (sysctl.text("/name"), pod.field("securityContext").key("sysctls").index(at).key("name"));
        let is_safe = SAFE_SYSCTLS.iter().any(|(safe, since)| *safe == name.replace('/', ".") && minor >= *since);
        let kind = match pod.spec()[if name.starts_with("net") { "hostNetwork" } else { "hostIPC" }] == true {
            true => FlawKind::HostSysctl(name.to_owned()),
            false if is_safe => return None,
            false => FlawKind::UnsafeSysctl(name.to_owned()),
        };
        Some(Flaw { kind, container: String::new(), field })
    };
    let sysctls = pod.spec().items("/securityContext/sysctls").iter().enumerate().filter_map(sysctl);
    sysctls.chain(pod.containers().flat_map(|container| of_container(pod, &container))).collect()
}

fn of_container(pod: PodTemplate, container: &Container) -> Vec<Flaw> {
    let (own, field, mut found) = (container.value, &container.field, Vec::new());
    let image = own.text("/image");
    // The server rejects a pod with no image, unless a webhook fills one in.
    if !image.is_empty() && !image::parses(image) {
        found.push((FlawKind::MalformedImage(image.to_owned()), field.key("image")));
    }
    let effective = |key: &str| match &own["securityContext"][key] {
        Value::Null => (&pod.spec()["securityContext"][key], pod.field("securityContext").key(key)),
        value => (value, field.key("securityContext").key(key)),
    };
    let (user, user_field) = effective("runAsUser");
    if *user == 0 && *effective("runAsNonRoot").0 == true {
        found.push((FlawKind::RunsAsRoot, user_field));
    }
    for (at, mount) in own.items("/volumeMounts").iter().enumerate() {
        let empty = variables_in(mount.text("/subPathExpr")).find(|name| is_surely_empty(own, name));
        let field = field.key("volumeMounts").index(at).key("subPathExpr");
        found.extend(empty.map(|name| (FlawKind::EmptyVariable(name.to_owned()), field)));
    }
    for probe in ["startup", "readiness", "liveness"].into_iter().filter(|_| container.keeps_running()) {
        for handler in ["httpGet", "tcpSocket"] {
            let key = format!("{probe}Probe");
            if let Some(port) = own[&key][handler]["port"].as_str()
                && own.items("/ports").iter().all(|declared| declared["name"] != port)
            {
                let kind = FlawKind::UnknownPort { probe, port: port.to_owned() };
                found.push((kind, field.key(&key).key(handler).key("port")));
            }
        }
    }
    found.into_iter().map(|(kind, field)| Flaw { kind, container: container.name().to_owned(), field }).collect()
}

fn is_surely_empty(container: &Value, name: &str) -> bool {
    match container.items("/env").iter().rfind(|variable| variable["name"] == name) {
        Some(variable) => variable.text("/value").is_empty() && variable["valueFrom"].is_null(),
        // The kubelet adds variables for the namespace's Services.
        None => container.items("/envFrom").is_empty() && !name.contains("_SERVICE_") && !name.contains("_PORT"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kinds(spec: Value, minor: u32) -> Vec<FlawKind> {
        let pod = json!({ "apiVersion": "v1", "kind": "Pod", "spec": spec });
        of(PodTemplate::of(&pod).unwrap(), Minor(minor)).into_iter().map(|flaw| flaw.kind).collect()
    }

    #[test]
    fn a_containers_security_context_lies_over_the_pods() {
        let with = |own: Value| {
            let pods = json!({ "runAsNonRoot": true, "runAsUser": 0 });
            kinds(json!({ "securityContext": pods, "containers": [{ "securityContext": own }] }), 34)
        };
        assert_eq!(with(json!({})), [FlawKind::RunsAsRoot]);
        assert_eq!([with(json!({ "runAsUser": 1 })), with(json!({ "runAsNonRoot": false }))], [[], []]);
    }

    #[test]
    fn the_safe_sysctls_grow_with_the_version() {
        let spec = json!({ "securityContext": { "sysctls": [{ "name": "net/ipv4/tcp_rmem" }] } });
        assert_eq!([kinds(spec.clone(), 31).len(), kinds(spec, 32).len()], [1, 0]);
    }

    #[test]
    fn a_probe_knows_only_its_own_containers_ports() {
        let probed = json!({ "livenessProbe": { "tcpSocket": { "port": "http" } } });
        let found = kinds(json!({ "containers": [{ "ports": [{ "name": "http" }] }, probed] }), 34);
        assert_eq!(found, [FlawKind::UnknownPort { probe: "liveness", port: "http".to_owned() }]);
    }

    #[test]
    fn a_variable_that_could_come_from_elsewhere_is_not_empty() {
        let with = |key: &str, value: Value| {
            kinds(json!({ "containers": [{ "volumeMounts": [{ "subPathExpr": "$(POD)" }], key: value }] }), 34).len()
        };
        assert_eq!(with("env", json!([{ "name": "POD", "value": "" }])), 1);
        assert_eq!([with("env", json!([{ "name": "POD", "valueFrom": {} }])), with("envFrom", json!([{}]))], [0, 0]);
    }
}
