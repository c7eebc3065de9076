//! What each step does and records. The fixtures hold snapshots recorded from real servers.

use crate::support::{CONFIG_MAP, Project, assert_has, result};

/// Runs the scenarios in a folder of fixtures together, and gives the project.
pub fn project_from(fixtures: &str) -> Project {
    let project = Project::new();
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/tests/fixtures").join(fixtures);
    for file in walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let name = file.path().strip_prefix(&folder).unwrap().to_str().unwrap();
        project.write(name, std::fs::read(file.path()).unwrap());
    }
    project
}

#[test]
fn every_step_gives_its_recorded_transcript() {
    let project = project_from("steps");
    project.run(0, &[]);
    let snapshots = walkdir::WalkDir::new(project.path("snapshots"))
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    for snapshot in snapshots {
        let text = std::fs::read_to_string(snapshot.path()).unwrap();
        assert!(!text.contains("hunter2") && !text.contains("aHVudGVy"), "{text}");
    }
}

#[test]
fn what_is_unmet_fails_even_under_update_and_says_why() {
    let project = Project::new();
    let step =
        |name: &str, step: &str| project.scenario(name, &format!("steps:\n  - apply: {CONFIG_MAP}\n  - {step}\n"));
    step("expect", &format!("apply: {CONFIG_MAP}\n    expect: {{ warning: deprecated }}"));
    step("absent", "absent: { apiVersion: v1, kind: ConfigMap, name: web }\n    timeout: 200ms");
    step("count", "assert: { apiVersion: v1, kind: ConfigMap }\n    count: 7\n    timeout: 200ms");
    step(
        "exact",
        "assert: { apiVersion: v1, kind: ConfigMap, metadata: { name: web }, data: {} }\n    exact: true\n    timeout: 200ms",
    );
    step("run", "run: 'echo it broke >&2; false; true'");
    step("slow", "run: [sleep, '600']\n    timeout: 200ms");
    step("missing", "run: [no-such-program]");
    project.scenario(
        "assert",
        "steps:
  - apply:
      apiVersion: autoscaling/v1
      kind: HorizontalPodAutoscaler
      metadata: { name: web }
      spec: { maxReplicas: 5, scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: gone } }
  - assert: { apiVersion: v1, kind: Event, reason: FailedGetScale }
  - assert: { apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: { maxReplicas: 6, minReplicas: 1 } }
    timeout: 200ms
",
    );
    project.scenario(
        "secret",
        "steps:
  - apply: { apiVersion: v1, kind: Secret, metadata: { name: s }, stringData: { key: hunter2-a } }
  - assert: { apiVersion: v1, kind: Secret, metadata: { name: s }, stringData: { key: hunter2-b } }
    timeout: 200ms
",
    );
    let (ran, report) = project.report(1, &["--update"]);
    let told = |name: &str, parts: &[&str]| {
        assert_eq!(result(&report, name)["outcome"], "failed", "{name}");
        assert_has(&result(&report, name).to_string(), parts);
    };
    told("expect", &["scenarios/expect/scenario.yaml:4: expected a warning with `deprecated`", "accepted, 200 OK"]);
    told("absent", &["v1 ConfigMap/web is still there"]);
    told("count", &["has 2 matching objects, not 7"]);
    told("exact", &["+  a: b"]);
    told("run", &["exited with 1", "it broke"]);
    told("slow", &["did not end in time"]);
    told("missing", &["could not be started"]);
    told("secret", &["differs in a masked value: data.key"]);
    assert_has(
        &ran.stdout,
        &["-  maxReplicas: 6", "+  maxReplicas: 5", "Warning FailedGetScale HorizontalPodAutoscaler/web"],
    );
    assert!(!format!("{}{report}", ran.stdout).contains("hunter2"));
    assert_eq!(project.list("snapshots"), [""; 0]);
    project.assert_nothing_is_left();
}

#[test]
fn settings_reach_the_server_and_a_refused_flag_is_no_result() {
    let project = Project::with_scenario(
        "profiles: [default, without-batch, broken]
steps:
  - get: { apiVersion: batch/v1, kind: Job, name: x }
    expect:
      - { profile: default, rejected: NotFound }
      - { profile: without-batch, rejected: not served }
",
    );
    let matrix = "k8s = ['1.34']
[profile.without-batch]
apiserver-flags = { runtime-config = 'batch/v1=false' }
[profile.broken]
apiserver-flags = { no-such-flag = true }
";
    project.write("matrix.toml", matrix);
    assert_has(
        &project.run(3, &["--update", "--profile", "broken"]).stdout,
        &["kube-apiserver exited with 1", "unknown flag: --no-such-flag"],
    );
    project.write("matrix.toml", format!("{matrix}continue-on-error = true"));
    assert_has(&project.run(0, &["--update"]).stdout, &["2 passed", "1 left out by continue-on-error"]);
    assert_eq!(project.list("snapshots/one"), ["1.34.snap", "@without-batch"]);
}

#[test]
fn a_mutating_policy_is_in_force_when_its_step_ends() {
    let project = Project::with_scenario(
        r#"steps:
  - apply:
      apiVersion: admissionregistration.k8s.io/v1beta1
      kind: MutatingAdmissionPolicy
      metadata: { name: a }
      spec:
        reinvocationPolicy: Never
        matchConstraints: { resourceRules: [{ apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [limitranges] }] }
        mutations: [{ patchType: ApplyConfiguration, applyConfiguration: { expression: 'Object{metadata: Object.metadata{labels: {"seen": "yes"}}}' } }]
  - apply: { apiVersion: admissionregistration.k8s.io/v1beta1, kind: MutatingAdmissionPolicyBinding, metadata: { name: a }, spec: { policyName: a } }
  - apply: { apiVersion: v1, kind: LimitRange, metadata: { name: a } }
    expect: { accepted: seen }
"#,
    );
    let settings =
        "feature-gates = { MutatingAdmissionPolicy = true }\napiserver-flags = { runtime-config = 'api/beta=true' }";
    project.write("matrix.toml", format!("k8s = ['1.34']\n[version.'1.34']\n{settings}"));
    project.run(0, &["--update"]);
}

#[test]
fn a_watch_that_names_no_version_gives_what_is_there() {
    let watch = "kubectl get --raw '/api/v1/services?watch=true&timeoutSeconds=4' | grep ADDED";
    Project::with_scenario(&format!("steps:\n  - run: {watch}\n")).run(0, &["--update"]);
}
