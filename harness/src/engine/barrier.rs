//! Waits until the API server acts on configuration that it has stored.
//!
//! The server learns of each kind through a watch, which keeps order. So once a marker of ours, written after the
//! user's change, is seen to work, that change works too. The marker matches only our probe, and goes again at once.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::{Api, PatchType, Request};
use crate::cluster::Cluster;
use crate::cluster::existing::Made;
use crate::host::random_hex;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::object::Json;

pub const ADMISSION_GROUP: &str = "admissionregistration.k8s.io";
/// Sorts before any name of the user's, so that our webhook is called first.
pub const MARKER_PREFIX: &str = "0-kubecompat-";
pub const WEBHOOK_KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
const POLICY_KINDS: [&str; 2] = ["MutatingAdmissionPolicy", "ValidatingAdmissionPolicy"];
const LIMIT: Duration = Duration::from_secs(30);

/// For changes to objects of these kinds. Kinds that are no admission configuration need no wait.
pub async fn admission(cluster: &Cluster, kinds: impl IntoIterator<Item = &str>) -> Result<()> {
    let kinds: BTreeSet<&str> = kinds.into_iter().collect();
    for kind in kinds.iter().filter(|kind| kind.ends_with("WebhookConfiguration")) {
        let name = marker_name();
        let webhook = json!({
            "name": format!("{name}.kubecompat.invalid"),
            // The junk certificate fails the call before anything is dialled.
            "clientConfig": { "url": "https://127.0.0.1:1/", "caBundle": "bm9uZQ==" },
            "rules": [probe_rule()],
            "objectSelector": { "matchLabels": { &name: "" } },
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        });
        let marker = json!({ "apiVersion": format!("{ADMISSION_GROUP}/v1"), "kind": kind, "webhooks": [webhook] });
        with_markers(cluster, &name, "", vec![marker], until_refused(&cluster.api, &name)).await?;
    }
    for policy_kind in POLICY_KINDS.into_iter().filter(|policy| kinds.iter().any(|kind| kind.starts_with(policy))) {
        policies(cluster, policy_kind).await?;
    }
    Ok(())
}

/// Policies are compiled together with their bindings, about once a second.
async fn policies(cluster: &Cluster, kind: &str) -> Result<()> {
    let served = cluster.api.all_resources().await?.into_iter().find(|resource| resource.kind == kind);
    let Some(api_version) = served.map(|resource| resource.api_version) else { return Ok(()) };
    let name = marker_name();
    let constraints = json!({ "resourceRules": [probe_rule()], "objectSelector": { "matchLabels": { &name: "" } } });
    let (policy, binding) = if kind.starts_with("Mutating") {
        // It can refuse only by failing.
        let patch = json!({ "expression": "[JSONPatch{op: 'remove', path: '/none'}]" });
        let mutations = json!([{ "patchType": "JSONPatch", "jsonPatch": patch }]);
        (
            json!({ "matchConstraints": constraints, "mutations": mutations, "reinvocationPolicy": "Never" }),
            json!({ "policyName": name }),
        )
    } else {
        (
            json!({ "matchConstraints": constraints, "validations": [{ "expression": "false" }] }),
            json!({ "policyName": name, "validationActions": ["Deny"] }),
        )
    };
    let markers = vec![
        json!({ "apiVersion": api_version, "kind": kind, "spec": policy }),
        json!({ "apiVersion": api_version, "kind": format!("{kind}Binding"), "spec": binding }),
    ];
    with_markers(cluster, &name, "", markers, until_refused(&cluster.api, &name)).await
}

/// For changes to Roles and RoleBindings, and with `cluster_wide` to their cluster-scoped twins as well.
pub async fn rbac(cluster: &Cluster, namespace: &str, cluster_wide: bool) -> Result<()> {
    const GROUP: &str = "rbac.authorization.k8s.io";
    for role in ["Role", "ClusterRole"].into_iter().take(if cluster_wide { 2 } else { 1 }) {
        let name = marker_name();
        let markers = vec![
            json!({ "apiVersion": format!("{GROUP}/v1"), "kind": role, "rules": [{ "apiGroups": [name], "resources": ["*"], "verbs": ["get"] }] }),
            json!({
                "apiVersion": format!("{GROUP}/v1"),
                "kind": format!("{role}Binding"),
                "roleRef": { "apiGroup": GROUP, "kind": role, "name": name },
                "subjects": [{ "apiGroup": GROUP, "kind": "User", "name": name }],
            }),
        ];
        let review = json!({ "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": {
            "user": name,
            "resourceAttributes": { "namespace": namespace, "group": name, "resource": "markers", "verb": "get" },
        } });
        let allowed = async {
            let wait = Wait::up_to(LIMIT);
            let ask = || {
                cluster.api.require(
                    Request::create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).into_probe(),
                )
            };
            while ask().await?["status"]["allowed"] != true {
                wait.again_for("the API server to take up its roles").await?;
            }
            Ok(())
        };
        with_markers(cluster, &name, namespace, markers, allowed).await?;
    }
    Ok(())
}

/// For a controller-manager that has just been started. Its controllers all begin their work together.
pub async fn controllers(cluster: &Cluster, namespace: &str) -> Result<()> {
    let name = marker_name();
    let template = json!({ "metadata": { "labels": { &name: "" } }, "spec": { "containers": [{ "name": "none", "image": "none" }] } });
    let marker =
        json!({ "apiVersion": "v1", "kind": "ReplicationController", "spec": { "replicas": 0, "template": template } });
    let observed = async {
        let (wait, path) = (
            Wait::up_to(Duration::from_mins(2)),
            format!("/api/v1/namespaces/{namespace}/replicationcontrollers/{name}"),
        );
        while cluster.api.find(&path).await?.is_some_and(|marker| marker["status"]["observedGeneration"].is_null()) {
            wait.again_for("the controllers to start again").await?;
        }
        Ok(())
    };
    with_markers(cluster, &name, namespace, vec![marker], observed).await
}

pub fn marker_name() -> String {
    format!("{MARKER_PREFIX}{}", random_hex(4))
}

/// A subresource, which a user's rule for `*` does not match.
pub fn probe_rule() -> Value {
    json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["namespaces/status"] })
}

/// A request that only the webhooks and policies which select this label are asked about.
pub fn probe(label: &str) -> Request {
    let labelled = json!({ "metadata": { "labels": { label: "" } } });
    Request::patch("/api/v1/namespaces/default/status", PatchType::Merge, &labelled).dry_run(true).into_probe()
}

async fn until_refused(api: &Api, name: &str) -> Result<()> {
    // A user's rule for `*/*` can refuse the probe before our marker sees it. Then only time can tell.
    let (wait, blocked) = (Wait::up_to(LIMIT), Wait::up_to(Duration::from_millis(1500)));
    loop {
        let response = api.send(probe(name)).await?;
        if response.is_success() {
            wait.again_for("the API server to take up its admission configuration").await?;
        } else if response.message().contains(name) || !blocked.again().await {
            return Ok(());
        }
    }
}

async fn with_markers(
    cluster: &Cluster,
    name: &str,
    namespace: &str,
    markers: Vec<Value>,
    seen: impl Future<Output = Result<()>>,
) -> Result<()> {
    let (api, wanted, mut made) = (&cluster.api, markers.len(), Vec::new());
    for mut marker in markers {
        marker.set(&["metadata", "name"], name);
        let Some(resource) = api.resource(marker.text("/apiVersion"), marker.text("/kind")).await? else { continue };
        let path = resource.path(namespace, name);
        cluster.plane.note_made(&Made { path: path.clone(), uid: None, has_own_finalizers: false })?;
        // A webhook of the user's may refuse a marker, which is then no reason to stop.
        if api.send(Request::create(resource.collection(namespace), &marker)).await?.is_success() {
            made.push(path);
        }
    }
    let result = if made.len() == wanted { seen.await } else { Ok(()) };
    for path in made.into_iter().rev() {
        api.send(Request::delete(path)).await?;
    }
    result
}
