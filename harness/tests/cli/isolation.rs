//! A result never depends on what ran before it or beside it, and a cluster is closed to all but its owner.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use crate::charts::WIDGETS;
use crate::steps::project_from;
use crate::support::{K8S, Project, assert_has, eventually};

#[test]
fn scenarios_that_change_the_whole_cluster_never_meet() {
    let ran = project_from("isolation").run(0, &["--update"]);
    // Only the scenario that damages one of the cluster's own objects costs a new cluster.
    assert_eq!(ran.stderr.matches("starting Kubernetes").count(), 2, "{}", ran.stderr);
    assert_has(&ran.stderr, &["a job changed its v1 Namespace/default"]);
}

#[test]
fn a_sweep_does_not_trust_an_audit_log_that_the_user_has_made_lag() {
    let project = Project::new();
    let flags = r#"{ audit-log-mode = "batch", audit-log-batch-max-wait = "1h", audit-log-batch-max-size = "9999" }"#;
    project.write("matrix.toml", format!("k8s = [\"{K8S}\"]\n[profile.default]\napiserver-flags = {flags}\n"));
    let role = "{ apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: { name: left } }";
    let steps = format!("steps:\n- absent: {role}\n  timeout: 1s\n- apply: {role}\n");
    ["a", "b"].iter().for_each(|name| project.scenario(name, &steps));
    let ran = project.run(0, &["--update"]);
    assert_eq!(ran.stderr.matches("starting Kubernetes").count(), 1, "{}", ran.stderr);
}

#[test]
fn the_objects_of_a_crd_that_was_forced_out_never_reach_the_next_job() {
    let project = Project::new();
    let widget =
        "{ apiVersion: example.com/v1, kind: Widget, metadata: { name: stuck, finalizers: [example.com/stay] } }";
    let define = format!("steps:\n- apply: widgets.yaml\n- absent: {widget}\n  timeout: 1s\n");
    let crd = "crd widgets.example.com";
    let redefine = format!("- run: kubectl delete {crd}\n- apply: widgets.yaml\n- run: kubectl label {crd} a=b\n");
    let force = format!(
        r#"kubectl delete {crd} --wait=false && kubectl patch {crd} -p '{{"metadata":{{"finalizers":null}}}}' --type=merge"#
    );
    project.scenario("a-redefines", &format!("{define}{redefine}"));
    project.scenario("b-forces", &format!("{define}- apply: {widget}\n- run: |\n    {force}\n"));
    project.scenario("c-is-clean", &define);
    for name in project.list("scenarios") {
        project.write(&format!("scenarios/{name}/widgets.yaml"), WIDGETS.replace("Namespaced", "Cluster"));
    }
    let ran = project.run(0, &["--update"]);
    assert_eq!(ran.stderr.matches("starting Kubernetes").count(), 2, "{}", ran.stderr);
    assert_has(&ran.stderr, &["a job changed the CRD widgets.example.com while it was being deleted"]);
}

#[test]
fn metrics_apis_that_stay_between_exclusive_jobs_are_whole_and_all_that_stays() {
    let project = Project::new();
    let service =
        "{ apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: { name: v1beta1.metrics.k8s.io } }";
    let role = "{ apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: { name: left } }";
    let with_metrics = |command: &str| {
        format!(
            "steps:\n- metrics: [{{ external: queue, value: 1 }}]\n- assert: {service}\n- absent: {role}\n- run: {command}\n"
        )
    };
    let litter = "kubectl create clusterrole left --verb=get --resource=pods";
    let map = "{ apiVersion: v1, kind: ConfigMap, metadata: { name: shared, finalizers: [example.com/stay] } }";
    project.scenario("a-shares", &format!("steps:\n- metrics: [{{ external: queue, value: 1 }}]\n- apply: {map}\n"));
    let none_left = "test -z \"$(kubectl get configmaps -A --field-selector metadata.name=shared -o name)\"";
    project.scenario("a-follows", &with_metrics(none_left));
    project.scenario("a-litters", &with_metrics(litter));
    project.scenario("b-damages", &with_metrics("kubectl delete apiservice v1beta1.metrics.k8s.io"));
    project.scenario("c-litters", &with_metrics(litter));
    project.scenario("d-without", &format!("steps:\n- absent: {service}\n- absent: {role}\n- run: {litter}\n"));
    let ran = project.run(0, &["--update"]);
    assert_has(&ran.stdout, &["6 passed"]);
    assert_has(&ran.stderr, &["a job changed its apiregistration.k8s.io/v1 APIService/v1beta1.metrics.k8s.io"]);
    assert_eq!(ran.stderr.matches("starting Kubernetes").count(), 2, "{}", ran.stderr);
}

/// The local addresses of a process's listening TCP sockets, in the kernel's notation.
fn listening(pid: i32) -> Vec<String> {
    let links = std::fs::read_dir(format!("/proc/{pid}/fd"))
        .unwrap()
        .flatten()
        .filter_map(|fd| std::fs::read_link(fd.path()).ok());
    let sockets: BTreeSet<String> = links.map(|link| link.display().to_string()).collect();
    let table =
        ["tcp", "tcp6"].map(|name| std::fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default()).concat();
    let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row[3] == "0A" && sockets.contains(&format!("socket:[{}]", row[9])))
        .map(|row| row[1].to_owned())
        .collect()
}

#[test]
fn only_the_api_server_listens_and_only_on_loopback() {
    for k8s in ["1.17", "1.22", "1.34"] {
        let project = Project::new();
        let (_running, kubeconfig) = project.up(&["--k8s", k8s]);
        let servers: Vec<_> =
            project.processes().into_iter().filter(|(_, command)| !command.contains("/kubecompat up")).collect();
        let open: Vec<(&String, String)> = servers
            .iter()
            .flat_map(|(pid, command)| listening(*pid).into_iter().map(move |at| (command, at)))
            .collect();
        assert!(
            matches!(&open[..], [(command, at)] if command.contains("/kube-apiserver ") && at.starts_with("0100007F:")),
            "{open:?}"
        );
        let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
        let kubeconfig = std::path::Path::new(&kubeconfig);
        assert_eq!((mode(kubeconfig), mode(kubeconfig.parent().unwrap())), (0o600, 0o700));
    }
}

#[test]
fn the_api_server_is_fenced_guarded_and_audited() {
    let mut project = Project::new();
    project.set_env("NO_PROXY", "*");
    let (_running, kubeconfig) = project.up(&[]);
    project.write(
        "webhook.yaml",
        "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: outside }
webhooks:
  - name: outside.example.com
    clientConfig: { url: 'https://outside.invalid/' }
    rules: [{ apiGroups: [''], apiVersions: [v1], resources: [podtemplates], operations: [CREATE] }]
    sideEffects: None
    admissionReviewVersions: [v1]
",
    );
    project.write("template.json", r#"{"apiVersion":"v1","kind":"PodTemplate","metadata":{"generateName":"t-"},"template":{"spec":{"containers":[{"name":"a","image":"a"}]}}}"#);
    let kubectl = |arguments: &[&str]| project.kubectl(&kubeconfig, arguments);
    kubectl(&["create", "secret", "generic", "key", "--from-literal=key=hunter2"]).exits(0);
    kubectl(&["create", "-f", "webhook.yaml"]).exits(0);
    let refused = eventually("the webhook to count", || {
        Some(kubectl(&["create", "-f", "template.json"])).filter(|ran| ran.code != 0)
    });
    assert_has(&refused.stderr, &["nothing outside loopback"]);
    assert_has(&kubectl(&["create", "serviceaccount", "robot", "--as", "nobody"]).exits(1).stderr, &["is forbidden"]);
    let audit = std::fs::read_to_string(kubeconfig.replace("/kubeconfig", "/audit.log")).unwrap();
    assert_has(&audit, &["\"resource\":\"secrets\"", "\"username\":\"nobody\""]);
    assert!(!audit.contains("aHVudGVy"));
}
