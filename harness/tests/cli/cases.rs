//! The gate on charts with known verdicts. Each folder of `tests/cases` says in its `case.toml` what must be found.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::support::{Project, Ran};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/tests/cases");

fn holds(name: &str) {
    let (project, folder) = (Project::new(), Path::new(FOLDER).join(name.replace('_', "-")));
    let case: Value = toml::from_str(&std::fs::read_to_string(folder.join("case.toml")).unwrap()).unwrap();
    let words = |list: &Value| -> Vec<String> { serde_json::from_value(list.clone()).unwrap_or_default() };
    let mut command =
        project.command(&["gate", "--report", &format!("json={}", project.path("report.json").display())]);
    let ran =
        Ran::of(command.args(words(&case["args"])).current_dir(folder)).exits(case["exit"].as_i64().unwrap() as i32);
    let report: Value = serde_json::from_str(&project.read("report.json")).unwrap();
    let findings = report["findings"].as_array().unwrap();
    for (rule, versions) in case["findings"].as_object().into_iter().flatten() {
        let seen: BTreeSet<String> =
            findings.iter().filter(|found| found["rule"] == *rule).flat_map(|found| words(&found["k8s"])).collect();
        assert_eq!(seen, words(versions).into_iter().collect(), "{rule}:\n{}", ran.stdout);
    }
    for rule in
        findings.iter().filter(|found| found["severity"] == "error").map(|found| found["rule"].as_str().unwrap())
    {
        assert!(
            !case["findings"][rule].is_null() || words(&case["also"]).iter().any(|also| also == rule),
            "false alarm:\n{}",
            ran.stdout
        );
    }
}

macro_rules! cases {
    ($($name:ident)*) => {
        $(#[test] fn $name() { holds(stringify!($name)) })*

        #[test]
        fn every_case_is_listed() {
            assert_eq!(Path::new(FOLDER).read_dir().unwrap().count(), [$(stringify!($name)),*].len());
        }
    };
}

cases! {
    api_too_new certificate_without_names clean_foreign_kinds clean_hooks_and_webhook clean_passed_through_boolean
    clean_required_value clean_retired_feature clean_workload crd_moved duplicate_env gated_field
    hook_without_account lost_port metrics_order missing_request offline_capabilities old_metric_shape
    provider_branch provider_kube_version random_password removed_api_behind_a_switch replicas_fight
    rollback_stored_version selector_changed stranded_release switch_needs_values v1_field_in_v2
    version_in_selector webhook_blocks_itself wrong_scale_target
}
