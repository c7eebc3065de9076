//! Small charts for the gate, and the findings in its report.

use serde_json::Value;

use crate::support::Project;

pub const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers: [{ name: web, image: web }]
";
pub const OLD_BUDGET: &str =
    "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: { name: web }\nspec: { minAvailable: 1 }\n";
pub const WIDGETS: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: widgets.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Widget, plural: widgets }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, properties: { size: { type: integer } } } }
";

/// Each file by its path from the chart's folder.
pub fn chart(project: &Project, folder: &str, files: &[(&str, &str)]) {
    let name = folder.rsplit('/').next().unwrap();
    project.write(&format!("{folder}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"));
    files.iter().for_each(|(file, text)| project.write(&format!("{folder}/{file}"), text));
}

/// Each as `severity rule object`.
pub fn found(report: &Value) -> Vec<String> {
    let line =
        |finding: &Value| ["severity", "rule", "object"].map(|key| finding[key].as_str().unwrap_or("-")).join(" ");
    report["findings"].as_array().unwrap().iter().map(line).collect()
}
