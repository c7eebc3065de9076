//! Scenarios that once passed for the wrong reason, or recorded what was not so.

use crate::steps::project_from;
use crate::support::{Project, assert_has, result};

#[test]
fn what_cannot_be_true_fails_under_update_too() {
    let project = project_from("failing");
    let (_, report) = project.report(1, &["--update"]);
    let results = report["results"].as_array().unwrap();
    for (name, parts) in [
        ("absent-after-delete", &["ConfigMap/web is still there"][..]),
        ("misspelt/absent-kind", &["did you mean v1 ConfigMap?"]),
        ("misspelt/absent-field", &["has no field `dtaa`; did you mean `data`?"]),
        ("misspelt/null-field", &["has no field `metadata.finalisers`"]),
        ("misspelt/applied-kind", &["did you mean apps/v1 Deployment?"]),
        ("dead-operator", &["Deployment/op exited with 2", "panic: boom"]),
        ("forbidden-call", &["nothing matches", "forbidden: create v1 configmaps"]),
        ("unseen-webhook", &["`not-called` cannot be shown", "hook.example.com"]),
    ] {
        let is_it = |result: &&serde_json::Value| {
            [&result["name"], &result["case"]].iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join("/")
                == name
        };
        assert_has(&results.iter().find(is_it).unwrap().to_string(), parts);
    }
    assert_eq!((results.len(), project.list("snapshots")), (8, vec![]));
}

#[test]
fn transcripts_hold_what_is_so_and_only_what_is_the_same_on_every_run() {
    let project = project_from("recorded");
    assert_has(
        &project.run(0, &["--helm", "3"]).stdout,
        &["scenario.yaml:8: no version of the matrix reaches this `expect`"],
    );
}

#[test]
fn a_program_is_told_where_it_gets_no_in_cluster_configuration() {
    let mut project = Project::with_scenario(
        "steps:
  - apply: { apiVersion: v1, kind: Pod, metadata: { name: a }, spec: { containers: [{ name: a, image: a }] } }
  - serve: { workload: Pod/a, until: exit, command: 'test $KUBECOMPAT_IN_CLUSTER = false' }
    expect: accepted",
    );
    project.stand_in_for("unshare", "exit 1");
    let (_, report) = project.report(0, &["--update"]);
    assert_has(&result(&report, "one")["notes"].to_string(), &["no in-cluster configuration"]);
}
