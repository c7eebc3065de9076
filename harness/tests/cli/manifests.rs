//! Holds our reader against real kubectl: both send the same files to one server, and must have sent the same.

use crate::support::Project;

/// The values stand in a custom resource that keeps whatever it is given.
const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: things.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Thing, plural: things }
  versions:
    - { name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } } }
";

const SCALARS: &str = r#"0644 0o17 089 08.5 1_000 0x1F -0x1F 0b101 -0b11 +12 00 -0 0 2.0 1e3 1E+3 .5 -.5 5. 1.5e-3 1_0.5 1e400
9223372036854775807 0x 0o8 1.2.3 1e _1 +-1 0x+1 yes No ON off y N tRue Null ~ nil inf NaN .Nan 2024-01-02 2024-01-02T03:04:05Z 12:30
1:20:30.5 '0644' "yes" 100m 1Gi = <<x é"#;

const STRUCTURES: &str = r#"  base: &base { a: 1, b: 2 }
  other: &other { b: 3, c: 4 }
  merged: { <<: *base, b: 5 }
  merged-late: { b: 5, <<: *base }
  merged-many: { <<: [*base, *other] }
  not-merged: { "<<": *base }
  keys: { on: 1, No: 2, 0644: 3, 1.5: 4, 2.0: 5, "off": 6 }
  repeated: { a: 1, a: 2 }
  tagged: [!!str 1, !!int "2", !!float 3, !!bool "yes", !!binary aGk=, !custom 4]
  escapes: "a\tb\u00e9\x41\_\
    c"
  folded: >-
    one
    two

    three
  literal: |+
    one

  under-indented: [
  1, 2
  ]
  empty:
"#;

fn thing(name: &str, spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Thing\nmetadata: {{ name: {name} }}\nspec:\n{spec}")
}

fn json_thing(name: &str) -> String {
    format!(
        "{{\n\t\"apiVersion\": \"example.com/v1\", \"kind\": \"Thing\", \"metadata\": {{\"name\": \"{name}\"}},\n\t\"spec\": [2.0, 1e3, \"\\ud83d\\ude00\\/\"]}}"
    )
}

#[test]
fn files_are_read_as_kubectl_reads_them() {
    let project = Project::with_scenario(
        "steps:
  - apply: crd.yaml
  - apply: files
  - run: |
      show() { kubectl get things -o jsonpath='{range .items[*]}{.metadata.name} {.spec}{\"\\n\"}{end}'; }
      show > ours
      kubectl delete things --all
      kubectl create --validate=false -f files
      show > kubectls
",
    );
    let file = |name: &str, content: &[u8]| project.write(&format!("scenarios/one/files/{name}"), content);
    project.write("scenarios/one/crd.yaml", CRD);
    let scalars: String = SCALARS.split_whitespace().map(|scalar| format!("  - {scalar}\n")).collect();
    file("scalars.yaml", thing("scalars", &scalars).as_bytes());
    file("structures.yml", thing("structures", STRUCTURES).as_bytes());
    file("windows.yaml", format!("\u{feff}{}", thing("windows", STRUCTURES).replace('\n', "\r\n")).as_bytes());
    file(
        "utf-16.yaml",
        &format!("\u{feff}{}", thing("utf-16", "  a: é\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    file("no-last-newline.yaml", thing("no-last-newline", "  a: |\n    text").as_bytes());
    let documents = format!(
        "---\n# empty\n---\n{}...\n--- # more\n{}---\n",
        thing("first", "  a: 1\n"),
        thing("second", "  a: 2\n")
    );
    file("documents.yaml", documents.as_bytes());
    file("stream.json", format!("{}\n{}", json_thing("json-1"), json_thing("json-2")).as_bytes());
    file(
        "list.yaml",
        format!("apiVersion: v1\nkind: List\nitems:\n- {}\n", thing("listed", "  a: 1").replace('\n', "\n  "))
            .as_bytes(),
    );
    file("notes.txt", b"not a manifest");
    project.run(0, &["--update"]);
    let (ours, kubectls) = (project.read("scenarios/one/ours"), project.read("scenarios/one/kubectls"));
    assert_eq!(kubectls.lines().count(), 10, "{kubectls}");
    for (ours, kubectls) in ours.split_inclusive([',', '\n']).zip(kubectls.split_inclusive([',', '\n'])) {
        assert_eq!(ours, kubectls);
    }
    assert_eq!(ours, kubectls);
}
