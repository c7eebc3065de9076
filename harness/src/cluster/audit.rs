//! What a control plane writes to its audit log.

use serde_json::{Value, json};

pub const POLICY: &str = "audit-policy.json";
pub const LOG: &str = "audit.log";

/// The control plane's own traffic is left out. Bodies are kept only for writes, where the server notes each
/// webhook's patch beside them, and never for what can hold a credential.
pub fn policy() -> Value {
    let control_plane = ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"];
    let busy =
        ["generic-garbage-collector", "horizontal-pod-autoscaler", "namespace-controller", "resourcequota-controller"];
    let busy = busy.map(|name| format!("system:serviceaccount:kube-system:{name}"));
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            { "level": "None", "users": control_plane },
            { "level": "None", "userGroups": ["system:nodes"] },
            { "level": "None", "users": busy, "verbs": ["get", "list", "watch", "deletecollection"] },
            { "level": "None", "userGroups": ["system:masters", "kubeadm:cluster-admins"], "verbs": ["get", "list", "watch"] },
            { "level": "Metadata", "resources": [
                { "group": "", "resources": ["secrets", "serviceaccounts/token"] },
                { "group": "authentication.k8s.io" },
            ] },
            { "level": "Request", "verbs": ["create", "update", "patch", "delete"] },
            { "level": "Metadata" },
        ],
    })
}
