//! A distinct secret is planted in every input that can hold one, and every output is searched for each.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::charts::{DEPLOYMENT, chart, found};
use crate::downloads::Site;
use crate::support::{K8S, Project, Ran, assert_has};

/// Every planted secret starts so, and nothing else does.
const PLANTED: &str = "Hush";
const FORMATS: [&str; 5] = ["json", "junit", "sarif", "markdown", "html"];

/// All that a run prints and writes, in which no secret may stand.
#[track_caller]
fn outputs(project: &Project, code: i32, arguments: &[&str]) -> String {
    let reports = FORMATS.map(|format| format!("--report={format}=out/{format}"));
    let _ = std::fs::remove_dir_all(project.path("out"));
    project.write("out/summary", "");
    let mut command = project.command(arguments);
    command.args(reports).env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", project.path("out/summary"));
    let ran = Ran::of(&mut command).exits(code);
    let files =
        ["out", "snapshots"].into_iter().flat_map(|folder| walkdir::WalkDir::new(project.path(folder))).flatten();
    let written: String = files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
    let all = [ran.stdout, ran.stderr, written].concat();
    for spelling in [PLANTED, &BASE64_STANDARD.encode(PLANTED)[..5]] {
        let leaks: Vec<&str> = all.lines().filter(|line| line.contains(spelling)).collect();
        assert!(leaks.is_empty(), "{arguments:?} leaks:\n{}", leaks.join("\n"));
    }
    all
}

#[test]
fn no_value_that_the_gate_is_given_reaches_a_report() {
    let project = Project::new();
    // The server quotes a label that it rejects, and the chart quotes what it refuses.
    let maps = r#"{{- range $name, $value := .Values.given }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: {{ $name }}, labels: { plain: {{ printf "%v!" $value | quote }}, encoded: "{{ toString $value | b64enc }}!" } }
{{- end }}
{{- with .Values.refused }}{{ fail (printf "cannot use %s" .) }}{{ end }}
---
apiVersion: v1
kind: Secret
metadata: { name: own, labels: { a: "{{ .Values.password }}!" } }
stringData: { a: {{ .Values.password }} }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: looked-up, labels: { a: "{{ dig "data" "a" "" (lookup "v1" "Secret" "default" "required") | b64dec }}!" } }
"#;
    let schema = r#"{ "properties": { "auth": { "properties": { "password": { "pattern": "^[0-9]+$" } } } } }"#;
    let files = [
        ("values.yaml", "given: {}\npassword: Hush-default"),
        ("values.schema.json", schema),
        ("templates/maps.yaml", maps),
        ("ci/a-values.yaml", "given: { ci: Hush-ci }"),
        ("ci/b-values.yaml", "auth: { password: Hush's-schema }"),
    ];
    chart(&project, "app", &files);
    project.write("flag.yaml", "given: { flag-file: Hush-flag-file }");
    project.write("settings.yaml", "given: { settings-file: Hush-settings-file }");
    let secret = "{ apiVersion: v1, kind: Secret, metadata: { name: NAME }, stringData: { a: Hush-NAME } }";
    project.write("required.yaml", secret.replace("NAME }, s", "required, namespace: default }, s"));
    project.write(
        "sample.yaml",
        secret.replace("NAME }, s", "sample, labels: { a: Hush-NAME! } }, s").replace("-NAME", "-sample"),
    );
    project.write("ct.yaml", "helm-extra-set-args: --set=given.ct=Hush-ct");
    let settings = "values = ['settings.yaml']
set = { 'given.settings' = 'Hush-settings' }
prerequisites = ['required.yaml']
samples = ['sample.yaml']
variant.named = { set = { refused = 'Hush-named' } }";
    project.write("matrix.toml", format!("k8s = ['{K8S}']\nhelm = ['3']\n[gate]\n{settings}"));
    let assignments =
        "given.pwd=Hush-pwd,given.dsn=u:Hush-dsn@tcp(db),given.url=db?password=Hush-url,given.list[0].value=Hush-list";
    let all = outputs(&project, 1, &["gate", "app", "--values", "flag.yaml", "--set", assignments, "-vv"]);
    let rejected = ["pwd", "dsn", "url", "list", "flag-file", "settings-file", "settings", "ct", "ci", "looked-up"];
    rejected.iter().for_each(|name| assert_has(&all, &[&format!("ConfigMap/{name} ")]));
    assert_has(&all, &["Secret/own", "Secret/sample", "cannot use [value]", "/auth/password", "given.pwd=SECRET"]);
    assert_has(&all, &["/helm template ", "POST /api/v1/namespaces"]);

    chart(&project, "required", &[("templates/a.yaml", "{{ fail .Values.key }}")]);
    let required = "prerequisites = [{ chart = 'required', set = { key = 'Hush-prerequisite' } }]";
    project.write("matrix.toml", format!("k8s = ['{K8S}']\nhelm = ['3']\n[gate]\n{required}"));
    assert_has(&outputs(&project, 3, &["gate", "app"]), &["execution error"]);
}

#[test]
fn no_login_and_no_line_of_a_broken_file_is_quoted() {
    let (mut project, site) = (Project::new(), Site::new());
    project.set_env("NO_PROXY", "127.0.0.1");
    chart(&project, "app", &[("templates/web.yaml", DEPLOYMENT)]);
    let with_login = |login: &str| site.url.replace("://", &format!("://{login}@"));
    for address in [with_login("ci:Hush-from"), with_login("Hush-token"), with_login("ci:Hush-1/Hush-2")] {
        outputs(&project, 3, &["gate", "app", "--from", &format!("{address}/app"), "-vv"]);
    }
    outputs(&project, 3, &["gate", "app", "--from", &format!("{}/app.tgz?signature=Hush-query", site.url)]);
    outputs(&project, 2, &["gate", "app", "--source", "https://ci:Hush-source@host:port"]);
    outputs(&project, 2, &["gate", "app", "--set", "password=Hush-before,Hush-after"]);

    for text in ["password: \"Hush-open", "password: Hush: colon", "a: { password: Hush-flow", "Hush-alone"] {
        project.write("values.yaml", text);
        assert_has(&outputs(&project, 2, &["gate", "app", "--values", "values.yaml"]), &["values.yaml:1"]);
    }
    project.write("kubeconfig", "users:\n- name: a\n  user:\n    token: Hush-kubeconfig: [\n");
    project.set_env("KUBECONFIG", project.path("kubeconfig"));
    outputs(&project, 2, &["gate", "app", "--context", "a"]);
    project.scenario("one", "steps: [aply: { apiVersion: v1, kind: Secret, stringData: { a: Hush-step } }]");
    outputs(&project, 2, &[]);

    project.write("ct.yaml", format!("chart-repos: [private={}]", with_login("ci:Hush-repository")));
    let dependency =
        format!("dependencies: [{{ name: a, version: 1.0.0, repository: '{}' }}]", with_login("ci:Hush-dependency"));
    project.write("app/Chart.yaml", project.read("app/Chart.yaml") + &dependency);
    outputs(&project, 2, &["gate", "app"]);
    for line in ["set = { password = Hush-toml }", "set = 'password=Hush-text'"] {
        project.write("matrix.toml", format!("k8s = ['{K8S}']\n[gate]\n{line}"));
        assert_has(&outputs(&project, 2, &["gate", "app"]), &["matrix.toml:3"]);
    }
}

#[test]
fn a_scenarios_transcripts_failures_and_errors_hold_no_credential() {
    let project = Project::new();
    let variables =
        "image: web, env: [{ name: DB_PASSWORD, value: Hush }, { name: DSN, value: 'postgres://app:Hush-url@db' }]";
    project.write("scenarios/get/web.yaml", DEPLOYMENT.replace("image: web", variables));
    project.scenario("get", "steps: [apply: web.yaml, get: web.yaml]");
    chart(&project, "refuses", &[("templates/a.yaml", "{{ fail .Values.auth.password }}")]);
    project.scenario("refused", "steps: [helm: { install: ../../refuses, set: { auth.password: Hush-helm } }]");
    let secret = "apply: { apiVersion: v1, kind: Secret, metadata: { name: a }, stringData: { a: Hush-secret } }";
    project.scenario("failure", &format!("steps:\n  - {secret}\n  - serve: {{ command: 'echo $API_TOKEN; sleep 60', env: {{ API_TOKEN: Hush-env }} }}\n  - run: kubectl get secret a -o yaml; exit 1"));
    project.scenario("error", &format!("steps:\n  - {secret}\n  - helm: {{ install: 'git:Hush-secret' }}"));
    let all = outputs(&project, 2, &["--update", "--helm", "3", "-vv"]);
    assert_has(&all, &["name: DB_PASSWORD", "postgres://[secret]@db", "message: [secret]", "`[secret]` is no git ref"]);
}

#[test]
fn a_password_that_is_the_charts_name_garbles_no_name() {
    let project = Project::new();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: { name: a }\nstringData: { password: postgres }";
    let hpa = "apiVersion: autoscaling/v1\nkind: HorizontalPodAutoscaler\nmetadata: { name: a }
spec: { maxReplicas: 2, scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: postgres } }";
    let pods = DEPLOYMENT.replace("web", "postgres");
    chart(&project, "postgres", &[("templates/all.yaml", &[secret, hpa, &pods].join("\n---\n"))]);
    let (ran, report) = project.report(1, &["gate", "postgres", "--helm", "3"]);
    assert_eq!(found(&report), ["error hpa-cannot-scale HorizontalPodAutoscaler/a"]);
    assert_has(&ran.stdout, &["container postgres of Pod postgres-"]);
}
