//! `exec`: a suite of the user's on each version.

use serde_json::json;

use crate::support::{CONFIG_MAP, Project, assert_has};

const SUITE: &str = r#"set -e
echo "this is $KUBECOMPAT_K8S_VERSION"
test "$USE_EXISTING_CLUSTER" = true
test -z "$TEST_ASSET_ETCD"
"$KUBEBUILDER_ASSETS/kube-apiserver" --version | grep "v$KUBECOMPAT_K8S_VERSION"
test -x "$KUBEBUILDER_ASSETS/etcd"
kubectl version --client -o json | grep "v$KUBECOMPAT_K8S_VERSION"
kubectl get -n default configmap/web configmap/demo secret/login
kubectl get secret login -o jsonpath='{.data.password}' | base64 -d
kubectl create namespace only-once
kubectl apply -f crd.yaml
kubectl get --raw /apis/example.com/v1/namespaces/default/widgets/gone || true
kubectl delete -f crd.yaml
kubectl get --raw /apis/batch/v1beta1/cronjobs
"#;

#[test]
fn a_suite_runs_on_each_version_and_shards_merge() {
    let mut project = Project::new();
    project.set_env("TEST_ASSET_ETCD", "/elsewhere");
    project.write("matrix.toml", "k8s = ['1.24', '1.25']");
    project.write("suite.sh", SUITE);
    project.write(
        "crd.yaml",
        include_str!("../../../scenarios/webhooks/lossy-conversion/crd.yaml").split("  conversion:").next().unwrap(),
    );
    project.write("manifests/web.yaml", CONFIG_MAP);
    project.write(
        "steps.yaml",
        "- apply: { apiVersion: v1, kind: Secret, metadata: { name: login }, stringData: { password: hunter2 } }",
    );
    project.write("chart/Chart.yaml", "{ apiVersion: v2, name: demo, version: 1.0.0 }");
    project.write(
        "chart/templates/a.yaml",
        "{ apiVersion: v1, kind: ConfigMap, metadata: { name: {{ .Release.Name }} } }",
    );
    let setup = [
        "exec",
        "--setup",
        "manifests",
        "--setup",
        "steps.yaml",
        "--setup",
        "chart",
        "--logs",
        "logs",
        "--name",
        "suite",
    ];
    let shard = |code: i32, shard: &str, report: &str| {
        project.run(code, &[&setup[..], &["--shard", shard, "--report", report, "--", "sh", "suite.sh"]].concat())
    };
    assert!(!shard(0, "1/2", "json=reports/1.json").stdout.contains("this is"));
    assert_has(
        &shard(1, "2/2", "json=reports/2.json").stdout,
        &["the command exited with 1", "this is 1.25", "[secret]"],
    );

    let (ran, report) = project.report(1, &["merge", "reports", "--report", "junit=junit.xml"]);
    let call = |served: bool| json!([{ "api-version": "batch/v1beta1", "resource": "cronjobs", "verb": "list", "served": served }]);
    assert_eq!([&report["results"][0]["api-calls"], &report["results"][1]["api-calls"]], [&call(true), &call(false)]);
    assert_has(
        &ran.stdout,
        &["suite called batch/v1beta1 cronjobs (list), which is deprecated on 1.24", "1 passed, 1 failed"],
    );
    assert_has(&project.read("junit.xml"), &["not served: list batch/v1beta1 cronjobs"]);
    assert_has(&project.read("logs/1.24.log"), &["this is 1.24"]);
    assert!(![project.read("logs/1.25.log"), report.to_string()].concat().contains("hunter2"));
    assert_eq!(project.list("snapshots"), [""; 0]);
    project.assert_nothing_is_left();
}

#[test]
fn what_keeps_a_suite_from_a_verdict_is_no_failure_of_its_own() {
    let project = Project::new();
    assert_has(&project.run(2, &["exec", "--", "go test"]).stderr, &["there is no command `go test`"]);
    assert_has(&project.run(2, &["exec", "--setup", "gone.yaml", "--", "true"]).stderr, &["gone.yaml does not exist"]);
    let ran = project.run(3, &["exec", "--timeout", "1s", "--", "sh", "-c", "echo begun; sleep 600"]);
    assert_has(&ran.stdout, &["did not end in 1s", "begun"]);
    project.assert_nothing_is_left();
}
