//! What the gate must not pass, and what it says, where a case cannot show it.

use serde_json::Value;

use crate::charts::{DEPLOYMENT, chart, found};
use crate::support::{CONFIG_MAP, K8S, Project, assert_has};

const SERVICE: &str = "{ apiVersion: v1, kind: Service, metadata: { name: web }, spec: { selector: { app: web }, ports: [{ port: 443 }] } }";

#[test]
fn a_served_program_that_never_listens_is_no_pass() {
    let project = Project::new();
    project.write("manifests/all.yaml", format!("{DEPLOYMENT}---\n{SERVICE}"));
    let serving = |workload: &str, command: &str| {
        let serve =
            format!("serve = [{{ workload = 'Deployment/{workload}', service = 'web', command = '{command}' }}]");
        project.write(
            "matrix.toml",
            format!("k8s = ['{K8S}']\n[[gate.chart]]\npath = 'manifests'\ntimeout = '6s'\n{serve}"),
        );
    };
    serving("web", "echo syncing; sleep 600");
    assert_has(&project.run(3, &["gate", "manifests"]).stdout, &["did not listen", "syncing"]);
    serving("web", "kubectl get --raw /apis/batch/v1beta1/cronjobs || sleep 600");
    assert_eq!(found(&project.report(1, &["gate", "manifests"]).1), ["error call-not-served Deployment/web"]);
    serving("wbe", "sleep 600");
    assert_has(&project.run(2, &["gate", "manifests"]).stdout, &["Deployment/wbe does not exist"]);
}

#[test]
fn a_chart_that_no_version_admits_does_not_pass_with_another() {
    let project = Project::new();
    ["new", "old"].iter().for_each(|name| chart(&project, name, &[("templates/map.yaml", CONFIG_MAP)]));
    project.write("old/Chart.yaml", project.read("old/Chart.yaml") + "kubeVersion: '<1.25.0-0'");
    let gate = ["gate", "new", "old", "--helm", "3", "--k8s", K8S];
    assert_has(&project.run(3, &gate).stdout, &["old was not checked to the end on any version"]);
    // Another job of the matrix checks it.
    project.write("matrix.toml", format!("k8s = ['1.24', '{K8S}']"));
    project.run(0, &gate);
}

#[test]
fn a_waiver_covers_only_the_causes_that_it_names() {
    let project = Project::new();
    let container = |fields: &str| DEPLOYMENT.replace("image: web", &format!("image: web, {fields}"));
    let bad_policy = "imagePullPolicy: Sometimes";
    for (name, fields) in [
        ("typo", "prots: [1]".to_owned()),
        ("typo-and-port", "prots: [1], ports: [{ containerPort: 99999 }]".to_owned()),
        ("policy", bad_policy.to_owned()),
        ("policy-and-port", format!("{bad_policy}, ports: [{{ containerPort: 99999 }}]")),
    ] {
        chart(&project, &format!("charts/{name}"), &[("templates/web.yaml", &container(&fields))]);
    }
    project.write("charts/policy/ci/other-values.yaml", "policy: Often");
    let chosen = container("imagePullPolicy: {{ .Values.policy | default \"Sometimes\" }}");
    project.write("charts/policy/templates/web.yaml", chosen);
    let waiver = |keys: &str| format!("[[gate.waiver]]\nreason = 'known'\nobject = 'Deployment/web'\n{keys}\n");
    let waivers = [
        "rule = 'field-dropped'\nchart = 'typo'\nvariant = 'defaults'",
        "rule = 'field-dropped'\nchart = 'typo-and-port'",
        "rule = 'rejected'\nfield = '*.imagePullPolicy'\nmessage = 'Sometimes'",
        "rule = 'field-dropped'\nvariant = 'another'",
    ];
    project.write("matrix.toml", format!("k8s = ['{K8S}']\n{}", waivers.map(waiver).concat()));
    let (_, report) = project.report(1, &["gate", "--report", "sarif=report.sarif"]);
    let told = |list: &str| -> Vec<String> {
        let line = |found: &Value| {
            ["chart", "rule", "field"]
                .map(|key| found[key].as_str().unwrap_or("-").rsplit('.').next().unwrap())
                .join(" ")
        };
        report[list].as_array().unwrap().iter().map(line).collect()
    };
    assert_eq!(
        told("findings"),
        [
            "policy rejected imagePullPolicy",
            "policy-and-port rejected containerPort",
            "typo-and-port rejected containerPort",
            "- unused-waiver -"
        ]
    );
    assert_eq!(told("waived"), ["policy rejected imagePullPolicy", "typo field-dropped prots"]);
    let sarif: Value = serde_json::from_str(&project.read("report.sarif")).unwrap();
    let fingerprints =
        sarif["runs"][0]["results"].as_array().unwrap().iter().map(|found| found["partialFingerprints"].to_string());
    assert_eq!(fingerprints.collect::<std::collections::BTreeSet<_>>().len(), 4);
}

#[test]
fn each_findings_command_gives_that_finding_at_its_severity() {
    let project = Project::new();
    let maps = r#"apiVersion: v1
kind: ConfigMap
metadata: { name: own }
{{- if .Values.named }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: "{{ .Values.name }}" }
{{- end }}
{{- if index .Values "a,b" }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: Bad }
{{- end }}"#;
    let values = "{ named: false, name: '', 'a,b': false }";
    chart(&project, "app", &[("templates/maps.yaml", maps), ("values.yaml", values)]);
    // The explorer would fill the name in.
    let flags = ["--helm", "3", "--no-explore", "--set", "nmae=true", "--skip-switches", "none.*"];
    let (ran, report) = project.report(1, &[&["gate", "app"][..], &flags].concat());
    assert_has(&ran.stdout, &["--set nmae matches nothing", "`none.*` in skip-switches matches no switch"]);
    let expected = [(1, "error rejected ConfigMap/Bad"), (0, "warning rejected ConfigMap/")];
    assert_eq!(found(&report), expected.map(|(_, finding)| finding));
    for (finding, (code, expected)) in report["findings"].as_array().unwrap().iter().zip(expected) {
        let words = shlex::split(finding["reproduce"].as_str().unwrap()).unwrap();
        let (_, again) = project.report(code, &words[1..].iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(
            (&found(&again)[0], again["findings"][0]["variants"][0] == "defaults"),
            (&expected.to_owned(), code == 1)
        );
    }
}

#[test]
fn an_install_does_not_race_with_its_own_crds() {
    let project = Project::new();
    // A server that is told of peers takes five seconds to establish a CRD, as a busy one may.
    let flags = "apiserver-flags = { apiserver-count = '2' }";
    project.write("matrix.toml", format!("k8s = ['{K8S}']\n[profile.default]\n{flags}"));
    let crd = include_str!("../cases/subcharts-beside-refused-object/chart/charts/crds/crds/widgets.yaml");
    let widget = "{ apiVersion: example.com/v1, kind: Widget, metadata: { name: w } }";
    chart(&project, "app", &[("crds/widgets.yaml", crd), ("templates/widget.yaml", widget)]);
    assert_eq!(found(&project.report(0, &["gate", "app", "--helm", "4"]).1), [""; 0]);
    project.scenario("install", "steps: [{ helm: { install: ../../app }, expect: accepted }]");
    project.run(0, &["--update", "--helm", "4"]);
}
