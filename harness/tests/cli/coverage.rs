//! What the gate says of the work that it did not do, and what it says while it works.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::charts::{DEPLOYMENT, OLD_BUDGET, chart, found};
use crate::support::{CONFIG_MAP, K8S, Project, Ran, assert_has, eventually};

#[test]
fn a_skipped_stage_is_in_the_closing_line_and_the_coverage_and_fails_under_fail_on_skip() {
    let project = Project::new();
    chart(&project, "old/app", &[("templates/budget.yaml", OLD_BUDGET)]);
    let files = [
        ("values.yaml", "{ tls: false, enabled: false }"),
        ("templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: web }\ndata: { a: b, a: c }"),
        ("templates/tls.yaml", "{{ if .Values.tls }}{{ required \"give a key\" .Values.key }}{{ end }}"),
    ];
    chart(&project, "app", &files);
    project.write("matrix.toml", format!("k8s = ['{K8S}']\nhelm = ['4']\n[gate.rules]\nduplicate-key = 'off'"));
    let (ran, report) = project.report(1, &["gate", "app", "--from", "old/app", "--fail-on-skip"]);
    assert!(found(&report).iter().all(|finding| finding == "note not-checked -"), "{}", ran.stdout);
    assert_has(
        &ran.stdout,
        &[
            "app installs on 1.34; the upgrade was not tested: 1.0.0 does not install",
            "coverage: 1 of 2 templates rendered; 1 of 2 values tried; skipped: upgrade, rollback",
            "skipped under --fail-on-skip: upgrade, rollback",
        ],
    );
    let coverage = &report["gate"]["charts"][0]["coverage"];
    assert_eq!(
        [&coverage["templates"], &coverage["values"], &coverage["skipped"][0]["stage"], &coverage["skipped"][0]["k8s"]],
        [&json!({ "rendered": 1, "total": 2 }), &json!({ "tried": 1, "total": 2 }), &json!("upgrade"), &json!([K8S])]
    );
}

#[test]
fn an_error_is_printed_as_it_is_found_and_an_interrupted_run_reports_it() {
    let project = Project::new();
    let unschedulable = "apiVersion: v1
kind: Pod
metadata: { name: hook, annotations: { helm.sh/hook: pre-install } }
spec: { schedulerName: none, nodeSelector: { never: here }, containers: [{ name: a, image: a }], schedulingGates: [{ name: a }] }";
    chart(&project, "app", &[("templates/budget.yaml", OLD_BUDGET), ("templates/hook.yaml", unschedulable)]);
    let running = project.start(&["gate", "app", "--helm", "3", "--timeout", "10m", "--report", "json=report.json"]);
    let has_printed = |words: &str| eventually(words, || project.read("stderr").contains(words).then_some(()));
    has_printed(
        "found error[api-not-served] app PodDisruptionBudget/web on 1.34 with defaults at templates/budget.yaml:1",
    );
    has_printed("checking app on 1.34: installing, 0 of 1");
    running.signal(Signal::INT);
    assert_eq!(running.wait(), Some(130));
    let report: Value = serde_json::from_str(&project.read("report.json")).unwrap();
    assert_eq!(found(&report), ["error api-not-served PodDisruptionBudget/web"]);
    let skipped = &report["gate"]["charts"][0]["coverage"]["skipped"][0];
    assert_eq!([&skipped["stage"], &skipped["reason"]], ["install", "the run was interrupted"]);
    assert_has(&project.read("stdout"), &["does not serve policy/v1beta1"]);
    project.assert_nothing_is_left();
}

#[test]
fn the_helm_command_of_a_finding_shows_its_fault() {
    let project = Project::new();
    let misplaced = format!("{CONFIG_MAP}\n{{{{- if .Values.extra }}}}\n---\na: 1\n  b: 2\n{{{{- end }}}}");
    let pods = DEPLOYMENT.replace("app: web", "app: web{{ .Chart.Version }}");
    let port = "{ apiVersion: v1, kind: Service, metadata: { name: web }, spec: { ports: [{ port: 99999 }] } }";
    let files = [
        ("values.yaml", "extra: false"),
        ("templates/map.yaml", &misplaced),
        ("templates/pods.yaml", &pods),
        ("templates/port.yaml", "{{ if .Values.port }}PORT{{ end }}"),
        ("ci/port-values.yaml", "port: true"),
    ];
    files.iter().for_each(|(file, text)| chart(&project, "app", &[(file, &text.replace("PORT", port))]));
    let (ran, report) = project.report(1, &["gate", "app", "--helm", "3"]);
    assert_has(&ran.stdout, &["rendered:\n", "  b: 2"]);

    let (_running, kubeconfig) = project.up(&[]);
    let path = ["helm", "kubectl"].map(|name| project.fetched(name, K8S).display().to_string()).join(":");
    for (rule, words) in [
        ("render-failed", "mapping values are not allowed"),
        ("rejected", "must be between 1 and 65535"),
        ("next-upgrade-fails", "field is immutable"),
    ] {
        let finding = report["findings"].as_array().unwrap().iter().find(|finding| finding["rule"] == rule).unwrap();
        let mut shell = project.command_of("/bin/sh", &["-c", finding["helm-command"].as_str().unwrap()]);
        shell.env("PATH", &path).env("KUBECONFIG", &kubeconfig).env("HOME", project.path("home"));
        assert_has(&Ran::of(&mut shell).exits(1).stderr, &[words]);
    }
}
