//! `serve` with `as-pod` and `previous-command`, and what the gate finds in webhooks that really answer.

use serde_json::Value;

use crate::support::{Project, assert_has, result};

pub const OPERATOR: &str = include_str!("../fixtures/operator/operator.yaml");

pub fn with_webhook_server() -> Project {
    let project = Project::new();
    project.write("webhook.py", include_str!("../fixtures/operator/webhook.py"));
    project.write("review_server.py", include_str!("../../../scenarios/webhooks/common/review_server.py"));
    project
}

#[test]
fn as_a_pod_a_program_has_its_volumes_and_reaches_only_the_cluster() {
    let project = Project::new();
    let neighbour = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let look = format!(
        "set -e; test \"$(cat /etc/kubecompat-operator/greeting)\" = hello; touch /tmp/{name} seen
unset KUBECONFIG; kubectl auth whoami | grep serviceaccount
test \"$(grep -c : /proc/net/dev)\" = 1
python3 -c 'import socket; assert socket.socket().connect_ex((\"127.0.0.1\", {port}))'",
        name = "kubecompat-as-pod",
        port = neighbour.local_addr().unwrap().port()
    );
    project.write("scenarios/one/look.sh", look);
    project.write("scenarios/one/operator.yaml", OPERATOR);
    let serve = |rest: &str| format!("  - serve: {{ workload: Deployment/operator, as-pod: true, {rest} }}\n");
    let start = "snapshot: false\nsteps:\n  - apply: ../one/operator.yaml\n";
    project.scenario("one", &format!("{start}{}", serve("command: [sh, look.sh], until: exit")));
    project.scenario("deaf", &format!("{start}{}    timeout: 1s", serve("command: [sleep, '600'], service: hook")));
    let (_, report) = project.report(1, &[]);
    assert_eq!(result(&report, "one")["outcome"], "passed", "{report:#}");
    assert_has(&result(&report, "deaf").to_string(), &["did not listen for TLS on its port 9443"]);
    assert!(project.path("scenarios/one/seen").exists());
    assert!(
        ["/etc/kubecompat-operator", "/tmp/kubecompat-as-pod"].iter().all(|path| !std::path::Path::new(path).exists())
    );
    project.assert_nothing_is_left();
}

#[test]
fn a_host_without_user_namespaces_says_so_and_runs_nothing() {
    let project = Project::with_scenario("steps: [{ serve: { command: [touch, ran], as-pod: true } }]");
    // The limit holds only within this user namespace.
    let limited =
        ["--user", "--map-root-user", "sh", "-c", "echo 0 > /proc/sys/user/max_user_namespaces && exec \"$0\""];
    let ran = crate::support::Ran::of(project.command_of("unshare", &limited).arg(crate::support::BINARY)).exits(3);
    assert_has(&ran.stdout, &["skipped one on 1.34: `as-pod` needs user namespaces"]);
    assert_eq!(project.list("scenarios/one"), ["scenario.yaml"]);
}

const MUTATING: &str = "---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: { name: injector }
webhooks:
  - name: inject.example.com
    clientConfig: { service: { namespace: operators, name: hook } }
    rules: [{ apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE] }]
    objectSelector: { matchLabels: { inject: 'yes' } }
    admissionReviewVersions: [v1]
    sideEffects: None
";

fn gated(manner: &str, code: i32, more: &str) -> (Project, Vec<Value>) {
    let project = with_webhook_server();
    let objects = OPERATOR.replace("caBundle: \"${CA_BUNDLE}\", ", "").replace("${NAMESPACE}", "operators") + MUTATING;
    project.write("chart/Chart.yaml", "{ apiVersion: v2, name: operator, version: 1.0.0 }");
    project.write("chart/templates/all.yaml", objects);
    let settings = "k8s = ['1.34']\nhelm = [4]\n[gate]\nnamespace = 'operators'\nexplore = false";
    let serve = "[[gate.serve]]\nworkload = 'Deployment/operator'\nservice = 'hook'\nas-pod = true";
    let command = format!("command = ['python3', '-B', 'webhook.py', '{manner}', 'new']");
    project.write("matrix.toml", format!("{settings}\n{serve}\n{command}\n{more}"));
    let from: &[&str] = if more.is_empty() { &[] } else { &["--from", "chart"] };
    let (_, report) = project.report(code, &[&["gate", "chart"], from].concat());
    let faults =
        report["findings"].as_array().unwrap().iter().filter(|own| own["severity"] != "note").cloned().collect();
    (project, faults)
}

#[test]
fn the_gate_finds_what_served_webhooks_lose() {
    let (_, faults) = gated("careless", 1, "");
    let told: Vec<String> = faults
        .iter()
        .map(|own| format!("{} {} {}: {}", own["severity"], own["rule"], own["object"], own["message"]))
        .collect();
    insta::assert_snapshot!(told.join("\n").replace('"', ""));
}

#[test]
fn careful_webhooks_pass_and_the_earlier_release_gets_its_own_program() {
    let (project, faults) = gated("careful", 0, "previous-command = ['python3', '-B', 'webhook.py', 'careful', 'old']");
    assert_eq!(faults, [Value::Null; 0]);
    assert_eq!(project.read("started"), "new hello\nold hello\nnew hello\nold hello\n");
}
