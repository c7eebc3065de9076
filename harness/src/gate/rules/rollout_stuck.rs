use serde_json::Value;

use super::shared::prelude::*;
use crate::gate::variants::settings;
use crate::model::pod::needs::{self, CLAIM};
use crate::model::rendered::find;
use crate::model::rollout::share;
use crate::model::selector::selects;

pub const RULE: Rule = Rule {
    id: "rollout-stuck",
    severity: Severity::Error,
    meaning: "\
A rolling update starts a new pod before it stops an old one, and the two can
never run together, however many nodes there are. A DaemonSet, or a Deployment
that is tied to one node, surges onto its own host port or against its own
anti-affinity, or a Deployment surges onto a ReadWriteOncePod claim. A surge
onto a ReadWriteOnce claim is a warning, since it works while both pods land on
one node.",
    advice: "\
Stop the old pod first: `maxSurge: 0` with `maxUnavailable: 1`, or for a
Deployment `type: Recreate`.",
};

const HOSTNAME: &str = "kubernetes.io/hostname";

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::DryRun(DryRun { rendered, answers, is_sample: false, .. }) = fact else { return Vec::new() };
    // A `false` that is only a setting of the pod, such as `hostNetwork`, says nothing about the chart.
    let fault = judge(&rendered.object, context).filter(|_| !matches!(answers.create, Create::Rejected(..)));
    let plain = fault.as_ref().and_then(|_| settings::switched_back(&rendered.object, &context.variant.switches));
    Vec::from_iter(fault.filter(|_| plain.is_none_or(|plain| judge(&plain, context).is_some())))
}

fn judge(workload: &Value, context: &Context) -> Option<Fault> {
    let (pod, is_per_node) = (PodTemplate::of(workload)?, workload["kind"] == "DaemonSet");
    let key = if is_per_node { "updateStrategy" } else { "strategy" };
    let (strategy, replicas) = (&workload["spec"][key], workload["spec"]["replicas"].as_u64().unwrap_or(1));
    let limit = |key: &str, rounds_up: bool| {
        let default = if is_per_node { Value::from(0) } else { "25%".into() };
        share(
            strategy["rollingUpdate"].get(key).filter(|value| !value.is_null()).unwrap_or(&default),
            replicas,
            rounds_up,
        )
        .unwrap_or(0)
    };
    let surges_first = (is_per_node
        || (workload["kind"] == "Deployment" && replicas > 0 && limit("maxUnavailable", false) == 0))
        && ["", "RollingUpdate"].contains(&strategy.text("/type"))
        && limit("maxSurge", true) > 0;
    if !surges_first {
        return None;
    }
    let is_for_itself = |term: &Value| term["topologyKey"] == HOSTNAME && selects(&term["labelSelector"], pod.labels());
    let requires = |affinity: &str| {
        pod.spec()["affinity"][affinity]
            .items("/requiredDuringSchedulingIgnoredDuringExecution")
            .iter()
            .any(is_for_itself)
    };
    let is_tied = is_per_node
        || !pod.spec().text("/nodeName").is_empty()
        || !pod.spec()["nodeSelector"][HOSTNAME].text("").is_empty()
        || requires("podAffinity");
    let on_the_host = |port: &Value| {
        port[if pod.spec()["hostNetwork"] == true { "containerPort" } else { "hostPort" }]
            .as_u64()
            .filter(|number| *number > 0)
    };
    let claim_with = |mode: &str| {
        let claims = needs::of(pod).into_iter().filter(|need| need.kind == CLAIM && !is_per_node);
        let mut own = claims.filter_map(|need| find(context.render, &ObjectId::named(CLAIM, &need.name)));
        own.find(|claim| claim.object.items("/spec/accessModes") == [mode]).map(|claim| claim.label())
    };
    let (obstacle, weight) = if let Some(port) = pod.ports().find_map(on_the_host).filter(|_| is_tied) {
        (format!("needs the host port {port} that the old one holds"), Severity::Error)
    } else if is_tied && requires("podAntiAffinity") {
        ("may not share its node with the old one".to_owned(), Severity::Error)
    } else if let Some(claim) = claim_with("ReadWriteOncePod") {
        (format!("needs {claim}, which only one pod can use"), Severity::Error)
    } else {
        let claim = claim_with("ReadWriteOnce").filter(|_| !is_tied)?;
        (format!("needs {claim}, which is ReadWriteOnce and cannot follow it to another node"), Severity::Warning)
    };
    let fault =
        Fault::new(RULE, format!("an update keeps the old pod until the new one is ready, and the new one {obstacle}"));
    Some(
        fault
            .on(workload)
            .field(format!("spec.{key}"))
            .fix("set `maxSurge: 0` and `maxUnavailable: 1`")
            .weighing(weight),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::gate::variants::Origin;

    fn weights(kind: &str, spec: Value, pod: Value) -> Vec<Severity> {
        let mut workload = deployment_of(pod);
        json_patch::merge(&mut workload, &json!({ "kind": kind, "spec": spec }));
        let claim = object("v1", CLAIM, json!({ "spec": { "accessModes": ["ReadWriteOnce"] } }));
        faults_among(&[claim], Origin::Given, check, Fact::DryRun(accepted(workload)))
            .iter()
            .map(|own| own.weight)
            .collect()
    }

    #[test]
    fn a_host_port_stops_only_a_surge_that_no_further_node_can_take() {
        let pod = || json!({ "containers": [{ "ports": [{ "hostPort": 80 }] }] });
        let surge = json!({ "updateStrategy": { "rollingUpdate": { "maxSurge": "10%", "maxUnavailable": 0 } } });
        assert_eq!(weights("DaemonSet", surge, pod()), [Severity::Error]);
        assert!(
            weights("DaemonSet", json!({}), pod()).is_empty() && weights("Deployment", json!({}), pod()).is_empty()
        );
    }

    #[test]
    fn a_read_write_once_claim_is_a_warning_unless_an_old_pod_may_go_first() {
        let with = |spec: Value| {
            weights("Deployment", spec, json!({ "volumes": [{ "persistentVolumeClaim": { "claimName": "web" } }] }))
        };
        assert_eq!(with(json!({})), [Severity::Warning]);
        assert!(with(json!({ "strategy": { "type": "Recreate" } })).is_empty());
        assert!(with(json!({ "strategy": { "rollingUpdate": { "maxUnavailable": 1 } } })).is_empty());
    }
}
