//! Bad input is exit 2, with the place and the cause, before anything is fetched or started.

use crate::support::{CONFIG_MAP, Project, assert_has};

#[track_caller]
fn refused(files: &[(&str, &str)], arguments: &[&str], message: &[&str]) {
    let mut project = Project::with_scenario(&format!("steps:\n  - apply: {CONFIG_MAP}\n"));
    project.set_env("KUBECOMPAT_CACHE", project.path("cache"));
    files.iter().for_each(|(name, text)| project.write(name, text));
    assert_has(&project.run(2, arguments).stderr, message);
    assert!(!project.path("cache/staging").exists());
    project.assert_nothing_is_left();
}

#[track_caller]
fn scenario(text: &str, message: &[&str]) {
    refused(&[("scenarios/one/scenario.yaml", text)], &[], message);
}

#[track_caller]
fn manifest(text: &str, message: &[&str]) {
    refused(&[("scenarios/one/scenario.yaml", "steps: [apply: m.yaml]"), ("scenarios/one/m.yaml", text)], &[], message);
}

#[track_caller]
fn matrix(text: &str, message: &[&str]) {
    refused(&[("matrix.toml", text)], &[], message);
}

#[test]
fn flags() {
    refused(&[], &["--k8s", "1.99"], &["unknown version 1.99"]);
    refused(&[], &["--k8s", "1.2x"], &["`1.2x` is not a Kubernetes version"]);
    refused(&[], &["--k8s", "1.25..1.22"], &["write 1.22..1.25"]);
    refused(&[], &["--k8s", "1.23.5,1.23.6"], &["the same minor"]);
    refused(&[], &["one", "onr"], &["no scenario's name contains `onr`", "did you mean `one`?"]);
    refused(&[], &["--profile", "defualt"], &["did you mean `default`?"]);
    refused(&[], &["--report", "jsno=r"], &["did you mean `json`?"]);
    refused(&[], &["--report", "json=scenarios"], &["it is a directory"]);
    refused(&[], &["--source", "nowhere"], &["a directory that exists"]);
    refused(&[], &["matrix", "--backend", "auto,kind"], &["some jobs twice"]);
    refused(&[], &["diff", "1.24", "1.25"], &["no snapshot is recorded for 1.24"]);
}

#[test]
fn matrices() {
    matrix("k8s = [1.20]", &["matrix.toml:1:8", "1.20 is the number 1.2", "write \"1.20\""]);
    matrix("k8s = [\"1.34\"\nhelm = 3", &["matrix.toml:2", "invalid TOML"]);
    matrix("k8s = [\"1.34\"]\nsnapshot = \"s\"", &["matrix.toml:2:1", "did you mean `snapshots`?"]);
    matrix("k8s = [\"1.34\"]\n[version.\"1.34\"]\nfeature_gates = {}", &["matrix.toml:3", "`feature-gates`"]);
    matrix("k8s = [\"1.34\"]\n[version.1.34]", &["matrix.toml:2", "[version.\"1.34\"]"]);
    matrix(
        "k8s = [\"1.34\"]\n[profile.p]\napiserver-flags = { bind_address = \"0.0.0.0\" }",
        &["`bind-address` cannot be set"],
    );
    matrix("k8s = [\"1.34\"]\nmask = [{ regex = '(' }]", &["matrix.toml:2", "unclosed group"]);
    matrix("k8s = [\"1.2\"]", &["unknown version 1.2"]);
    matrix(
        "k8s = ['1.34']\n[[gate.chart]]\npath = 'scenarios'\n[[gate.chart]]\npath = './scenarios/'",
        &["matrix.toml:5", "listed already"],
    );
    matrix("", &["`k8s` is missing"]);
}

#[test]
fn scenarios() {
    scenario("k8s: 1.20\nsteps: [run: 'true']", &["scenario.yaml:1:6", "write \"1.20\""]);
    scenario("steps:\n  - aply: m.yaml", &["scenario.yaml:2:5", "did you mean `apply`?"]);
    scenario("steps:\n  - apply: gone.yaml", &["scenario.yaml:2:12", "gone.yaml does not exist"]);
    scenario("steps:\n  - run: x\n    timout: 1s", &["scenario.yaml:3:5", "did you mean `timeout`?"]);
    scenario("steps:\n  - run: x\n    timeout: 5", &["scenario.yaml:3", "a duration"]);
    scenario("steps:\n  - run: x\n  - expect: accepted", &["scenario.yaml:3", "this step does nothing"]);
    scenario("steps:\n  - run: x\n    run: y", &["the key `run` is repeated", "line 2"]);
    scenario("steps:\n  - run: x\n    expect: { k8s: '1.23' }", &["this expects nothing"]);
    scenario("steps:\n  - run: x\n    case: a", &["unknown case `a`"]);
    scenario(
        "steps:\n  - get: { apiVersion: ${API}, kind: X, name: y }",
        &["scenario.yaml:2", "a variable must be quoted"],
    );
    scenario("steps:\n\t- run: x", &["scenario.yaml:2", "not tabs"]);
    scenario("cases: { helm3: {} }\nsteps: [run: x]", &["cannot be named `helm3`"]);
    scenario("cases: { ../x: {} }\nsteps: [run: x]", &["cannot name a directory"]);
    scenario("vars: { A: '${A}' }\nsteps: [run: '${A}']", &["defined by itself"]);
    scenario("profiles: [eks]\nsteps: [run: x]", &["unknown profile `eks`"]);
    scenario("steps: [serve: { respond: allow }]", &["`service` is missing"]);
    scenario("steps: [serve: { service: a, respond: { omit: [uuid] } }]", &["did you mean `uid`?"]);
    scenario("steps: [metrics: { pods: app=web, cpu: lots }]", &["a quantity such as"]);
    scenario("steps: [helm: { instal: chart }]", &["did you mean `install`?"]);
    scenario("steps: [helm: { install: . }]", &["it has no Chart.yaml"]);
    scenario("steps: [helm: { uninstall: app }]", &["`release` names the release"]);
    scenario("steps: [same-as: before]", &["no earlier step has the id `before`"]);
    scenario(
        "steps: [absent: { apiVersion: v1, kind: Pod, (length(spec.containers)): 2 }]",
        &["one of Chainsaw's expressions"],
    );
    scenario("steps: []", &["has no steps"]);
    scenario("", &["scenario.yaml is empty"]);
    refused(&[("scenarios/one/two/scenario.yaml", "")], &[], &["scenarios do not nest"]);
}

#[test]
fn manifests() {
    manifest("apiVersion: v1\nkind: X\nmetadata:\n  name: [a\n", &["m.yaml:4", "invalid YAML"]);
    manifest("kind: X\napiversion: v1\n", &["m.yaml:2:1", "no `apiVersion`"]);
    manifest("apiVersion: v1\nkind: X\nmetadata: { name: no }", &["m.yaml:3", "YAML reads `no` as false"]);
    manifest("apiVersion: v1\nkind: X\n", &["no `metadata.name`"]);
    manifest("# nothing\n---\n", &["there is no object here"]);
    manifest("a: {{ .Values.a }}", &["m.yaml:1", "template"]);
    manifest(&format!("a: {}{}", "[".repeat(200), "]".repeat(200)), &["nested more than"]);
    let bomb: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    manifest(&format!("a0: &a0 x\n{bomb}"), &["aliases of this file expand"]);
    manifest(&"#".repeat((32 << 20) + 1), &["m.yaml is larger than 32 MiB"]);
    manifest(&format!("a: [{}]", "1,".repeat(1_000_000)), &["m.yaml holds more than 1000000 keys and values"]);
}

#[test]
fn snapshots() {
    let conflict = "---\ninfo:\n  k8s: ['1.34']\n---\n<<<<<<< HEAD\n";
    refused(&[("snapshots/one/1.34.snap", conflict)], &["--update"], &["1.34.snap:5", "merge conflict"]);
    refused(&[("snapshots/one/1.34.snap", "")], &[], &["no header"]);
    refused(&[("snapshots/one/1.34.snap", "---\ninfo: { format: 2 }\n---\n")], &[], &["upgrade kubecompat"]);
}

#[test]
fn a_run_in_which_nothing_applies_is_no_pass() {
    let project = Project::with_scenario("k8s: '<1.20'\nsteps: [run: 'true']");
    let (ran, report) = project.report(3, &[]);
    assert_has(&ran.stdout, &["skipped one on 1.34: the scenario is for k8s <1.20", "nothing ran"]);
    assert_eq!(report["results"][0]["outcome"], "skipped");
}
