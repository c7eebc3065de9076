//! Plans cut into shards, and their reports joined again.

use serde_json::{Value, json};

use crate::charts::{DEPLOYMENT, OLD_BUDGET, chart, found};
use crate::support::{CONFIG_MAP, Project, Ran, assert_has};

fn run_shards(project: &Project, count: usize, arguments: &[&str]) {
    for index in 1..=count {
        let more = ["--shard", &format!("{index}/{count}"), "--report", &format!("json=shards/{index}.json")];
        assert!(Ran::of(&mut project.command(&[arguments, &more].concat())).code < 2);
    }
}

#[test]
fn three_shards_of_a_gate_merge_to_what_one_run_finds() {
    let project = Project::new();
    project.write(
        "matrix.toml",
        "k8s = ['1.24', '1.25']\nhelm = ['3']\n[[gate.waiver]]\nrule = 'no-pods'\nreason = 'none'",
    );
    let by_version = OLD_BUDGET
        .replace("v1beta1", "{{ if .Capabilities.APIVersions.Has \"policy/v1beta1\" }}v1beta1{{ else }}v1{{ end }}");
    chart(&project, "charts/a", &[("templates/budget.yaml", OLD_BUDGET)]);
    chart(&project, "charts/b", &[("templates/budget.yaml", &by_version)]);
    let (_, whole) = project.report(1, &["gate"]);
    assert!(
        ["error stranded-release PodDisruptionBudget/web", "warning unused-waiver -"]
            .iter()
            .all(|line| found(&whole).iter().any(|other| other == line))
    );
    run_shards(&project, 3, &["gate"]);
    let (_, merged) = project.report(1, &["merge", "shards"]);
    let outcomes = |report: &Value| {
        report["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|result| ["name", "k8s", "outcome"].map(|key| result[key].clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (&merged["findings"], outcomes(&merged), &merged["gate"]),
        (&whole["findings"], outcomes(&whole), &whole["gate"])
    );

    assert_has(
        &project.run(3, &["merge", "shards/1.json", "shards/3.json"]).stdout,
        &["a report is missing: shard 2/3"],
    );
    assert_has(&project.run(2, &["merge", "shards", "shards/2.json"]).stderr, &["shard 2/3 is repeated"]);
    assert_has(&project.run(2, &["merge", "matrix.toml"]).stderr, &["is no report"]);
}

#[test]
fn two_shards_split_the_installs_of_one_large_chart() {
    let project = Project::new();
    let template = DEPLOYMENT.replace("containers:", "serviceAccountName: {{ .Values.account }}\n      containers:");
    chart(&project, "web", &[("templates/web.yaml", &template), ("values.yaml", "account: default")]);
    // Only an install shows that an account is missing. The files that change nothing only make the chart look large.
    for number in 0..20 {
        let values = if number < 2 { format!("account: absent{number}") } else { "{}".to_owned() };
        project.write(&format!("web/ci/{number:02}-values.yaml"), values);
    }
    let arguments = ["gate", "web", "--helm", "4", "--no-explore"];
    run_shards(&project, 2, &arguments);
    let variants = |report: &Value| report["findings"][0]["variants"].clone();
    for (shard, file) in [(1, "ci/00-values.yaml"), (2, "ci/01-values.yaml")] {
        assert_eq!(
            variants(&serde_json::from_str(&project.read(&format!("shards/{shard}.json"))).unwrap()),
            json!([file])
        );
    }
    let (whole, merged) = (project.report(0, &arguments).1, project.report(0, &["merge", "shards"]).1);
    assert_eq!((&merged["findings"], &merged["gate"]), (&whole["findings"], &whole["gate"]));
    assert_eq!(merged["results"].as_array().unwrap().len(), 1);
    project.run(3, &["merge", "shards/1.json"]);
}

#[test]
fn merge_records_what_separate_jobs_saw_and_an_empty_shard_passes() {
    let project = Project::with_scenario(&format!("steps: [apply: {CONFIG_MAP}]"));
    project.write("matrix.toml", "k8s = ['1.23', '1.34']");
    let matrix: Value = serde_json::from_str(&project.run(0, &["matrix"]).stdout).unwrap();
    assert_eq!((&matrix["include"][1]["k8s"], &matrix["include"][1]["shard"]), (&"1.34".into(), &"2/2".into()));
    run_shards(&project, 3, &[]);
    assert_has(&project.read("shards/2.json"), &["\"results\": []"]);
    std::fs::remove_dir_all(project.path("snapshots")).unwrap();
    project.run(1, &["merge", "shards"]);
    project.run(0, &["merge", "shards", "--update"]);
    assert_eq!(project.list("snapshots/one"), ["1.23-1.34.snap"]);
    project.run(0, &["--k8s", "1.34"]);
}

/// The reports were written by 0.1.0, for a chart with an error, a warning, a note and a waived finding.
#[test]
fn the_first_releases_reports_open_whole() {
    let (project, stored) = (Project::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/harness/tests/fixtures/released"));
    let old: Value = serde_json::from_slice(&std::fs::read(format!("{stored}/merged.json")).unwrap()).unwrap();
    let told = |report: &Value| {
        ["/findings", "/waived", "/programs", "/gate/waivers", "/gate/charts/0/works-on"]
            .map(|pointer| report.pointer(pointer).unwrap().clone())
    };
    for input in ["shards", "merged.json"] {
        let (_, mut merged) = project.report(1, &["merge", &format!("{stored}/{input}")]);
        // That release gave its findings no id.
        for list in ["findings", "waived"] {
            for finding in merged[list].as_array_mut().unwrap() {
                assert!(finding.as_object_mut().unwrap().shift_remove("id").is_some());
            }
        }
        assert_eq!(told(&merged), told(&old));
    }
}
