//! A project's files, saved as editors save them, give what clean ones do.

use crate::charts::chart;
use crate::support::{K8S, Project, assert_has};

const TEMPLATE: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: web }\ndata: { text: {{ toJson .Values.text }} }\n";
const SCENARIO: &str = "# Café
steps:
  - helm: { template: chart, values: mes réglages.yaml }
  - get: { apiVersion: v1, kind: ConfigMap, metadata: { name: web } }
";
const VALUES: &str = "text: |\n  crème\tbrûlée\n  deux\n";
const SNAPSHOT: &str = "snapshots/one/helm3/1.34.snap";

#[test]
fn a_bom_crlf_and_utf_16_change_nothing_in_a_matrix_scenario_values_or_snapshot() {
    let project = Project::new();
    chart(&project, "scenarios/one/chart", &[("templates/map.yaml", TEMPLATE)]);
    let matrix = format!("# Café\nk8s = [\n\t\"{K8S}\",\n]\n");
    let files = [
        ("matrix.toml", matrix.as_str()),
        ("scenarios/one/scenario.yaml", SCENARIO),
        ("scenarios/one/mes réglages.yaml", VALUES),
    ];
    files.iter().for_each(|(name, text)| project.write(name, text));
    let arguments = ["--helm", "3"];
    project.run(0, &[&arguments[..], &["--update"]].concat());
    let recorded = project.read(SNAPSHOT);
    assert_has(&recorded, &["crème", "brûlée", "deux"]);

    let encodings: [fn(String) -> Vec<u8>; 3] = [
        String::into_bytes,
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        for (name, text) in files.into_iter().chain([(SNAPSHOT, recorded.as_str())]) {
            project.write(name, encode(format!("\u{feff}{}", text.replace('\n', "\r\n"))));
        }
        assert_has(&project.run(0, &arguments).stdout, &["1 passed, 0 failed"]);
    }
}

#[test]
fn another_encoding_is_refused_with_its_place() {
    let project = Project::new();
    project.write("scenarios/one/scenario.yaml", b"steps:\n  # Caf\xe9\n");
    assert_has(&project.run(2, &[]).stderr, &["scenario.yaml:2:8", "this is not UTF-8 text"]);
}
