//! kind's configuration for one cluster: the user's own, with our settings laid over it.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::cluster::{CONTROLLER_PACE, EGRESS, POD_RANGE, SERVICE_RANGE, audit};
use crate::input;
use crate::model::error::Result;
use crate::model::matrix::Spec;
use crate::model::object::Json;

/// The part of the cluster's private folder that its API server sees, as `/kubecompat`.
pub const SHARED: &str = "shared";
pub const MOUNT: &str = "/kubecompat";

pub fn of_user(spec: &Spec) -> Result<Value> {
    spec.settings.kind_config.as_deref().map_or(Ok(json!({})), input::kind_config)
}

pub fn complete(mut config: Value, spec: &Spec, shared: &Path) -> Value {
    config.remove("", "name");
    config.set(&["kind"], "Cluster");
    config.set(&["apiVersion"], "kind.x-k8s.io/v1alpha4");
    for (name, on) in &spec.settings.feature_gates {
        config.set(&["featureGates", name], *on);
    }
    // Older releases of kind have other defaults.
    for (key, range) in [("serviceSubnet", SERVICE_RANGE), ("podSubnet", POD_RANGE)] {
        if config["networking"][key].is_null() && ["", "ipv4"].contains(&config.text("/networking/ipFamily")) {
            config.set(&["networking", key], range);
        }
    }
    if config.items("/nodes").is_empty() {
        config.set(&["nodes"], json!([{ "role": "control-plane" }]));
    }
    let patches = kubeadm_patches(&config, spec);
    for node in config["nodes"].as_array_mut().into_iter().flatten().filter(|node| is_control_plane(node)) {
        let mount = json!({ "hostPath": shared.to_string_lossy(), "containerPath": MOUNT });
        node.set(&["extraMounts"], [node.items("/extraMounts"), &[mount]].concat());
        node.set(&["kubeadmConfigPatches"], [node.items("/kubeadmConfigPatches"), &patches].concat());
    }
    config
}

fn is_control_plane(node: &Value) -> bool {
    node["role"] != "worker"
}

/// One patch for each version of kubeadm's configuration. kind applies the one that fits.
fn kubeadm_patches(config: &Value, spec: &Spec) -> Vec<Value> {
    let (policy, log) = (format!("{MOUNT}/{}", audit::POLICY), format!("{MOUNT}/{}", audit::LOG));
    let mut api_server =
        BTreeMap::from([("audit-policy-file", policy.as_str()), ("audit-log-path", &log), audit::NO_ROTATION]);
    let egress = format!("{MOUNT}/{EGRESS}");
    api_server.extend(spec.routed.then_some(("egress-selector-config-file", egress.as_str())));
    api_server.extend(spec.settings.apiserver_flags.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    let is_alone = config.items("/nodes").iter().filter(|node| is_control_plane(node)).count() == 1;
    let paced = |only: &dyn Fn(&str) -> bool| {
        CONTROLLER_PACE.into_iter().filter(|(name, _)| only(name) && (is_alone || *name != "leader-elect")).collect()
    };
    let components: [(&str, BTreeMap<&str, &str>); 3] = [
        ("apiServer", api_server),
        ("controllerManager", paced(&|_| true)),
        ("scheduler", paced(&|name| name == "leader-elect")),
    ];

    // A patch replaces a list whole, so ours carry what the user's and kind's own would have held.
    let users = users_patches(config);
    let from_users =
        |pointer: &str| users.iter().flat_map(|patch| patch.items(pointer)).cloned().collect::<Vec<Value>>();
    let joined = |key: &str| {
        config
            .entries(key)
            .map(|(name, value)| format!("{name}={}", value.as_str().map_or(value.to_string(), str::to_owned)))
            .collect::<Vec<_>>()
            .join(",")
    };
    let patch = |version: &str| {
        let mut patch = json!({ "apiVersion": format!("kubeadm.k8s.io/{version}"), "kind": "ClusterConfiguration" });
        for (component, flags) in &components {
            patch[*component]["extraArgs"] = if version == "v1beta4" {
                let kinds = [
                    ("feature-gates", joined("/featureGates")),
                    (
                        "runtime-config",
                        if *component == "apiServer" { joined("/runtimeConfig") } else { String::new() },
                    ),
                ];
                let kinds =
                    kinds.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| (*name, value.as_str()));
                let pairs = kinds.chain(flags.clone()).map(|(name, value)| json!({ "name": name, "value": value }));
                from_users(&format!("/{component}/extraArgs")).into_iter().chain(pairs).collect()
            } else {
                json!(flags)
            };
        }
        let volume = json!({ "name": "kubecompat", "hostPath": MOUNT, "mountPath": MOUNT });
        patch["apiServer"]["extraVolumes"] = [from_users("/apiServer/extraVolumes"), vec![volume]].concat().into();
        Value::String(patch.to_string())
    };
    ["v1beta2", "v1beta3", "v1beta4"].map(patch).into()
}

fn users_patches(config: &Value) -> Vec<Value> {
    let holders = [config].into_iter().chain(config.items("/nodes").iter().find(|node| is_control_plane(node)));
    let texts = holders.flat_map(|holder| holder.items("/kubeadmConfigPatches"));
    texts.filter_map(|text| yaml_serde::from_str(text.as_str()?).ok()).collect()
}
