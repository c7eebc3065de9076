//! The gate on charts whose workloads the API server calls or that call it: webhooks, APIServices and operators.

use crate::charts::{DEPLOYMENT, WIDGETS, chart, found};
use crate::support::{K8S, Project, assert_has};

#[test]
fn run_time_certificates_and_apiservices_get_stand_ins_which_still_show_wrong_ports() {
    let project = Project::new();
    let callers = "apiVersion: v1
kind: Service
metadata: { name: web }
spec: { selector: { app: web }, ports: [{ port: 443 }] }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: web }
webhooks:
  - name: web.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{ apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [limitranges] }]
    clientConfig: { service: { name: web, namespace: {{ .Release.Namespace }}, port: {{ if .Values.other }}8443{{ else }}443{{ end }} } }
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: { name: v1.example.com }
spec: { group: example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: { name: web, namespace: {{ .Release.Namespace }} } }
";
    let labelled =
        DEPLOYMENT.replace("{ name: web }", "{ name: web, labels: { a: '{{ .Values.a }}', b: '{{ .Values.b }}' } }");
    chart(
        &project,
        "app",
        &[
            ("templates/web.yaml", &labelled),
            ("templates/callers.yaml", callers),
            ("values.yaml", "{ a: false, other: false, b: false }"),
        ],
    );
    let (ran, report) = project.report(1, &["gate", "app"]);
    assert_eq!(
        found(&report),
        ["error webhook-unreachable ValidatingWebhookConfiguration/web", "note not-checked Service/web"],
        "{}",
        ran.stdout
    );
    assert_eq!(report["findings"][0]["variants"], serde_json::json!(["other"]));

    let steps = "steps:
  - helm: { install: ../../app, stand-in: true }
  - assert: { apiVersion: apps/v1, kind: Deployment, status: { readyReplicas: 1 } }
  - apply: { apiVersion: v1, kind: LimitRange, metadata: { name: a } }
    expect: accepted
  - delete: { apiVersion: apps/v1, kind: Deployment, name: web }
  - absent: { apiVersion: v1, kind: Pod }
  - apply: { apiVersion: v1, kind: LimitRange, metadata: { name: b } }
    expect: { rejected: nothing is listening }
";
    project.scenario("one", steps);
    project.run(0, &["--update", "--helm", "4"]);
}

#[test]
fn a_conflict_over_the_ca_is_told_only_where_a_real_program_would_write_it() {
    let project = Project::new();
    let callers = r#"{{- $ca := genCA "ca" 1 }}
{{- $own := genSignedCert "web" nil (list (printf "web.%s.svc" .Release.Namespace)) 1 $ca }}
{{- $hasOwn := not (or .Values.certManager .Values.usersOwn .Values.operator) }}
apiVersion: v1
kind: Service
metadata: { name: web }
spec: { selector: { app: web }, ports: [{ port: 443 }] }
---
{{- if $hasOwn }}
apiVersion: v1
kind: Secret
metadata: { name: web }
data: { tls.crt: {{ b64enc $own.Cert }}, tls.key: {{ b64enc $own.Key }} }
{{- else if .Values.operator }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: web }
rules: [{ apiGroups: [admissionregistration.k8s.io], resources: ['*'], verbs: [patch] }]
{{- else if .Values.certManager }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: root }
spec: { isCA: true }
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: web
  annotations: { cert-manager.io/inject-ca-from: {{ if .Values.certManager }}{{ .Release.Namespace }}/root{{ else }}none{{ end }} }
webhooks:
  - name: web.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: { name: web, namespace: {{ .Release.Namespace }} }
      {{- if not .Values.certManager }}
      caBundle: {{ ternary $ca.Cert "fill me in" $hasOwn | b64enc }}
      {{- end }}
"#;
    let values = "{ certManager: false, usersOwn: false, operator: false }";
    chart(
        &project,
        "app",
        &[("templates/web.yaml", DEPLOYMENT), ("templates/callers.yaml", callers), ("values.yaml", values)],
    );
    let (ran, report) = project.report(1, &["gate", "app", "--helm", "4"]);
    let faults: Vec<String> = found(&report).into_iter().filter(|line| !line.starts_with("note")).collect();
    let expected =
        ["error next-upgrade-fails ValidatingWebhookConfiguration/web", "warning unstable-render Secret/web"];
    assert_eq!(faults, expected, "{}", ran.stdout);
    assert_eq!(report["findings"][0]["variants"], serde_json::json!(["operator"]));
}

#[test]
fn a_ca_that_is_encoded_twice_is_unreachable() {
    let project = Project::new();
    let callers = r#"{{- $ca := genCA "ca" 1 }}
{{- $own := genSignedCert "web" nil (list (printf "web.%s.svc" .Release.Namespace)) 1 $ca }}
apiVersion: v1
kind: Service
metadata: { name: web }
spec: { selector: { app: web }, ports: [{ port: 443 }] }
---
apiVersion: v1
kind: Secret
metadata: { name: web }
data: { tls.crt: {{ b64enc $own.Cert }}, tls.key: {{ b64enc $own.Key }} }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: web }
webhooks:
  - name: web.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: { service: { name: web, namespace: {{ .Release.Namespace }} }, caBundle: {{ $ca.Cert | b64enc | b64enc }} }
"#;
    chart(&project, "app", &[("templates/web.yaml", DEPLOYMENT), ("templates/callers.yaml", callers)]);
    let (ran, report) = project.report(1, &["gate", "app", "--helm", "4"]);
    assert_eq!(found(&report)[0], "error webhook-unreachable ValidatingWebhookConfiguration/web", "{}", ran.stdout);
    assert_has(&ran.stdout, &["in base64 once"]);
}

#[test]
fn an_operator_that_a_lost_verb_leaves_idle_fails_the_upgrade() {
    let project = Project::new();
    let role = "apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: web }
rules: [{ apiGroups: [example.com], resources: [widgets], verbs: [get] }, { apiGroups: [''], resources: [configmaps], verbs: [create] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: web }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: web }
subjects: [{ kind: ServiceAccount, name: default }]
";
    for (folder, role) in [("old/app", role), ("app", &role.replace("create", "list"))] {
        let files = [("templates/web.yaml", DEPLOYMENT), ("crds/widgets.yaml", WIDGETS), ("templates/role.yaml", role)];
        chart(&project, folder, &files);
    }
    project.write("sample.yaml", "{ apiVersion: example.com/v1, kind: Widget, metadata: { name: a } }");
    let operator = r#"until uid=$(kubectl get widget a -o 'jsonpath={.metadata.uid}'); do sleep 0.2; done
owner="{ apiVersion: example.com/v1, kind: Widget, name: a, uid: $uid }"
echo "kind: ConfigMap
apiVersion: v1
metadata: { name: a, ownerReferences: [$owner] }" | kubectl create --validate=false -f -
exec sleep 600"#;
    project.write("operator.sh", operator);
    let serve = "serve = [{ workload = 'Deployment/web', command = ['sh', 'operator.sh'] }]";
    project.write("matrix.toml", format!("k8s = ['{K8S}']\n[gate]\nsamples = ['sample.yaml']\n{serve}"));
    let (ran, report) = project.report(1, &["gate", "app", "--from", "old/app", "--helm", "4"]);
    assert_eq!(found(&report)[0], "error call-forbidden Deployment/web", "{}", ran.stdout);
    assert_has(&report["findings"][0].to_string(), &["create v1 configmaps", "this one makes none"]);
    assert_has(&ran.stdout, &["made no object that a sample owns", "; 1 error, "]);
}
