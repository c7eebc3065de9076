//! What a user does with the explorer's findings, and how it is held back.

use crate::charts::{chart, found};
use crate::support::{K8S, Project, assert_has};

const ACCOUNT: &str = "apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  {{- with .Values.account.labels }}
  labels:
    {{ toYaml . }}
  {{- end }}";
const ROUTE: &str = "{{- if .Values.route }}
{{- if .Capabilities.APIVersions.Has \"example.com/v1\" }}
apiVersion: example.com/v1
kind: Route
{{- end }}{{- end }}";

#[test]
fn a_finding_gives_values_that_show_it_again_and_settings_hold_the_explorer_back() {
    let project = Project::new();
    let files = [
        ("values.yaml", "{ account: { labels: {} }, route: false }"),
        ("templates/account.yaml", ACCOUNT),
        ("templates/route.yaml", ROUTE),
    ];
    ["app", "off", "skipped", "saved"].iter().for_each(|name| chart(&project, name, &files));
    project.write("matrix.toml", format!("k8s = ['{K8S}']\nhelm = ['4']"));
    let (ran, report) = project.report(0, &["gate", "app", "--variant", "account.labels"]);
    assert_eq!(found(&report), ["warning field-dropped ServiceAccount/release"], "{}", ran.stdout);
    assert_has(&ran.stdout, &["reproduce: kubecompat gate app --k8s 1.34 --helm 4 --variant account.labels\n"]);

    project.write("saved/ci/labels-values.yaml", report["findings"][0]["values"].as_str().unwrap());
    let charts = "[[gate.chart]]\npath = 'off'\nexplore = false\n\
        [[gate.chart]]\npath = 'skipped'\nskip-switches = 'account'\n[[gate.chart]]\npath = 'saved'";
    project.write("matrix.toml", format!("k8s = ['{K8S}']\nhelm = ['4']\n{charts}"));
    let (ran, report) = project.report(1, &["gate"]);
    let findings = report["findings"].as_array().unwrap().iter().filter(|own| own["severity"] != "note");
    let told: Vec<String> =
        findings.map(|own| format!("{} {} {}", own["chart"], own["severity"], own["variants"])).collect();
    assert_eq!(told, [r#""saved" "error" ["ci/labels-values.yaml"]"#]);
    let closed = |own: &&serde_json::Value| own["chart"] == "skipped" && own["file"] == "templates/route.yaml";
    let note = report["findings"].as_array().unwrap().iter().find(closed).expect(&ran.stdout);
    assert_eq!(note["line"], 2);
    assert_has(note["message"].as_str().unwrap(), &["behind `{{- if .Capabilities.APIVersions.Has"]);
}
