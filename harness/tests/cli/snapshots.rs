//! The life of snapshots: pending, accepted, regrouped, compared and orphaned.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Project, assert_has};

const SCENARIO: &str = "steps:\n  - apply: map.yaml\n  - get: map.yaml\n";

fn config_map(value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{ name: web }}\ndata: {{ colour: {value} }}\n")
}

fn snapshot(versions: &[&str], body: &str) -> String {
    format!("---\ninfo:\n  format: 1\n  k8s: {versions:?}\n---\n{body}\n")
}

#[test]
fn a_change_is_pending_until_taken_and_touches_only_the_versions_run() {
    let project = Project::with_scenario(SCENARIO);
    project.write("matrix.toml", "k8s = ['1.33', '1.34']");
    project.write("scenarios/one/map.yaml", config_map("red"));
    project.run(0, &["--k8s", "1.33", "--update"]);

    let (ran, report) = project.report(1, &["--k8s", "1.34"]);
    assert_has(&ran.stdout, &["no snapshot is recorded", "the snapshot of 1.33, the nearest"]);
    assert_has(report["results"][0]["pending"].as_str().unwrap(), &["colour: red"]);
    assert_eq!(project.list("snapshots/one"), ["1.33.snap", "1.34.snap.new"]);
    project.run(0, &["accept"]);
    assert_eq!(project.list("snapshots/one"), ["1.33-1.34.snap"]);

    project.write("scenarios/one/map.yaml", config_map("blue"));
    assert_has(
        &project.run(1, &["--k8s", "latest"]).stdout,
        &["@@ # get map.yaml", "-    colour: red", "+    colour: blue"],
    );

    // What `cargo insta review` leaves, as a Windows checkout would have it.
    let accepted = project.read("snapshots/one/1.34.snap.new");
    std::fs::remove_file(project.path("snapshots/one/1.34.snap.new")).unwrap();
    project.write("snapshots/one/1.34.snap", format!("\u{feff}{}", accepted.replace('\n', "\r\n")));
    let (ran, report) = project.report(0, &["--k8s", "1.34", "--update"]);
    assert!(!ran.stdout.contains('\x1b'));
    assert_eq!(project.list("snapshots/one"), ["1.33.snap", "1.34.snap"]);
    assert_has(
        &project.run(0, &["diff", "1.33", "1.34"]).stdout,
        &["-    colour: red", "+    colour: blue", "1 differ"],
    );

    let result = &report["results"][0];
    assert_eq!((&report["format"], &report["findings"]), (&1.into(), &serde_json::json!([])));
    assert_eq!(
        [&result["name"], &result["k8s"], &result["backend"], &result["outcome"]],
        ["one", "1.34", "process", "passed"]
    );
    assert!(result["server"].as_str().unwrap().starts_with("v1.34."));
}

#[test]
fn insta_reads_the_files_that_the_project_ships() {
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots")).into_iter().flatten();
    let files: Vec<_> = files.filter(|file| file.path().extension().is_some_and(|ending| ending == "snap")).collect();
    assert!(!files.is_empty());
    for file in files {
        let read = insta::Snapshot::from_file(file.path()).unwrap();
        assert!(read.metadata().private_info().is_some());
        assert!(
            std::fs::read_to_string(file.path()).unwrap().ends_with(&format!("---\n{}\n", read.as_text().unwrap()))
        );
    }
}

#[test]
fn review_accepts_rejects_and_skips() {
    let project = Project::new();
    for subject in ["a", "b", "c"] {
        project.write(&format!("snapshots/{subject}/1.22-1.24.snap"), snapshot(&["1.22", "1.23", "1.24"], "old"));
        project.write(&format!("snapshots/{subject}/1.23.snap.new"), snapshot(&["1.23"], "new"));
    }
    let mut review = project.command(&["review"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    review.stdin.take().unwrap().write_all(b"what\na\nr\ns\n").unwrap();
    let shown = String::from_utf8(review.wait_with_output().unwrap().stdout).unwrap();
    assert_has(&shown, &["-old", "+new", "1 accepted, 1 rejected, 1 still pending"]);
    assert_eq!(project.list("snapshots/a"), ["1.22.snap", "1.23.snap", "1.24.snap"]);
    assert_eq!(project.list("snapshots/b"), ["1.22-1.24.snap"]);
    assert_eq!(project.list("snapshots/c"), ["1.22-1.24.snap", "1.23.snap.new"]);
}

#[test]
fn orphans_are_reported_and_removed_only_when_asked() {
    let project = Project::with_scenario("k8s: '<1.24'\nsteps: [run: 'true']");
    project.write("snapshots/one/1.23-1.24.snap", snapshot(&["1.23", "1.24"], "x"));
    project.write("snapshots/gone/1.23.snap", snapshot(&["1.23"], "x"));
    project.write("snapshots/another_tests.snap", "---\n---\n");
    let (ran, report) = project.report(3, &["--update"]);
    assert_has(&ran.stdout, &["2 orphaned snapshots"]);
    assert_eq!(report["orphans"], serde_json::json!(["gone: 1.23", "one: 1.24"]));
    project.run(0, &["clean", "--orphans"]);
    assert_eq!(project.list("snapshots"), ["another_tests.snap", "one"]);
    assert_eq!(project.list("snapshots/one"), ["1.23.snap"]);
}

#[test]
fn a_record_is_no_orphan_for_want_of_a_version_to_upgrade_to() {
    let project = Project::with_scenario("steps: [upgrade-cluster: next]");
    project.write("snapshots/one/1.34.snap", snapshot(&["1.34"], "x"));
    project.run(0, &["clean", "--orphans"]);
    assert_eq!(project.list("snapshots/one"), ["1.34.snap"]);
}

#[test]
fn a_transcript_that_ends_in_a_blank_line_matches_its_record() {
    let hook =
        "{ apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: { name: a },
      webhooks: [{ name: a.example.com, admissionReviewVersions: [v1], sideEffects: None,
        rules: [{ apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [limitranges] }],
        clientConfig: { caBundle: '${CA_BUNDLE}', service: { name: a, namespace: '${NAMESPACE}' } } }] }";
    let project = Project::with_scenario(&format!(
        "steps:
  - apply: {{ apiVersion: v1, kind: Service, metadata: {{ name: a }}, spec: {{ ports: [{{ port: 443 }}] }} }}
  - serve: {{ service: a, respond: {{ deny: \"never\\n\\n\" }} }}
  - apply: {hook}
  - apply: {{ apiVersion: v1, kind: LimitRange, metadata: {{ name: a }} }}
    expect: {{ rejected: never }}
"
    ));
    project.run(0, &["--update"]);
    project.run(0, &[]);
}

#[test]
fn a_second_init_keeps_the_first_ones_record() {
    let project = Project::new();
    project.run(0, &["init"]);
    let file = "snapshots/first-deployment/1.34.snap";
    let edited = project.read(file).replace("accepted", "edited");
    project.write(file, &edited);
    project.run(1, &["init"]);
    assert_eq!(project.read(file), edited);
}
