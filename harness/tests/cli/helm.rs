//! Where charts come from, under both Helm majors.

use std::process::Stdio;

use crate::downloads::Site;
use crate::support::{Project, Running, assert_has, eventually, skip};

fn chart(project: &Project, folder: &str, colour: &str, more: &str) {
    let name = folder.rsplit('/').next().unwrap();
    project.write(&format!("{folder}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}"));
    let map = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{ name: {name} }}\ndata: {{ colour: {colour} }}\n");
    project.write(&format!("{folder}/templates/map.yaml"), map);
}

#[test]
fn charts_come_from_git_archives_and_repositories_and_the_users_folders_stay_as_they_are() {
    let mut project = Project::new();
    chart(&project, "charts/app", "red", "");
    project.commit_all();
    let site = Site::new();
    chart(&project, "charts/remote", "green", "");
    project.helm(&["package", "charts/remote", "--destination", "site"]);
    project.helm(&["repo", "index", "site"]);
    project
        .list("site")
        .iter()
        .for_each(|file| site.put(&format!("/{file}"), std::fs::read(project.path("site").join(file)).unwrap()));

    chart(&project, "charts/common", "grey", "");
    let url = &site.url;
    let dependencies = format!(
        "dependencies:\n- {{ name: common, version: 1.0.0, repository: 'file://../common' }}\n- {{ name: remote, version: 1.0.0, repository: '{url}' }}\n"
    );
    chart(&project, "charts/app", "blue", &dependencies);
    let hook = "apiVersion: batch/v1\nkind: Job\nmetadata: { name: migrate, annotations: { helm.sh/hook: pre-upgrade } }\nspec: { template: { spec: { restartPolicy: Never, containers: [{ name: a, image: a }] } } }\n";
    project.write("charts/app/templates/hook.yaml", hook);
    project.scenario(
        "one",
        &format!(
            "steps:
  - helm: {{ install: 'git:main:charts/app' }}
  - helm: {{ upgrade: ../../charts/app, provider: eks }}
    expect: {{ accepted: ['\"blue\" (was \"red\")', ConfigMap/common, ConfigMap/remote, 'hook Job/migrate (pre-upgrade): Succeeded'] }}
  - helm: {{ upgrade: '{url}/remote:1.0.0' }}
    expect: {{ accepted: 'ConfigMap/app: removed' }}
  - helm: {{ upgrade: ../../site/remote-1.0.0.tgz }}
    expect: {{ accepted: 'revision 4: deployed' }}
  - helm: uninstall
    expect: {{ accepted: 'ConfigMap/remote: removed' }}
  - helm: rollback
    expect: {{ rejected: no such release }}
"
        ),
    );
    project.set_env("NO_PROXY", "127.0.0.1");
    project.set_env("HELM_CONFIG_HOME", project.path("helm"));
    project.set_env("HELM_KUBECONTEXT", "another");
    assert_has(&project.run(0, &["--update"]).stdout, &["2 passed"]);
    assert_eq!(project.list("snapshots/one"), ["helm3", "helm4"]);
    assert_eq!(project.list("charts/app"), ["Chart.yaml", "templates"]);
    assert!(!project.path("helm").exists());
}

#[test]
fn a_registry_is_reached_with_the_users_login() {
    if which::which("docker-registry").is_err() {
        return skip("Debian's docker-registry on PATH");
    }
    let mut project = Project::new();
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    // The password is `sesame`.
    project.write("users", "user:$2b$04$Eykk.tIfmcoK4jrPb9Dt7.5tTYdQc0a9c2gBat0UTVdnnt8iYVVgy");
    let storage = "storage: { inmemory: {} }, auth: { htpasswd: { realm: test, path: users } }";
    project.write("registry.yaml", format!("{{ version: 0.1, http: {{ addr: '{address}' }}, {storage} }}"));
    let mut registry = project.command_of("docker-registry", &["serve", "registry.yaml"]);
    let _registry = Running(registry.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    eventually("the registry", || std::net::TcpStream::connect(&address).ok());
    project.set_env("NO_PROXY", "127.0.0.1");
    project.set_env("HELM_CONFIG_HOME", project.path("helm"));
    project.helm(&["registry", "login", "--plain-http", "--username=user", "--password=sesame", &address]);
    chart(&project, "app", "red", "");
    project.helm(&["package", "app", "--version=0.9.0"]);
    project.helm(&["push", "--plain-http", "app-0.9.0.tgz", &format!("oci://{address}/charts")]);

    let reference = format!("oci://{address}/charts/app");
    project.scenario(
        "one",
        &format!("steps: [{{ helm: {{ install: '{reference}:0.9.0' }}, expect: {{ accepted: ConfigMap/app }} }}]"),
    );
    project.run(0, &["--update"]);
    assert_has(&project.run(0, &["gate", "app", "--from", &reference]).stdout, &["0 notes"]);
    std::fs::remove_dir_all(project.path("helm")).unwrap();
    project.run(3, &["gate", "app", "--from", &reference]);
}

#[test]
fn what_an_autoscaler_does_during_a_step_is_not_put_down_to_helm() {
    let project = Project::new();
    chart(&project, "scenarios/one/app", "red", "");
    let pod = "metadata: { labels: { app: web } }, spec: { containers: [{ name: a, image: a }] }";
    let deployment = format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{ name: web }}
spec:
  {{{{ with .Values.count }}}}replicas: {{{{ . }}}}{{{{ end }}}}
  selector: {{ matchLabels: {{ app: web }} }}
  template: {{ {pod} }}
"
    );
    project.write("scenarios/one/app/templates/web.yaml", deployment);
    let hpa = "apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: { name: web }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  minReplicas: {{ .Values.least }}
  maxReplicas: 9
";
    project.write("scenarios/one/app/templates/hpa.yaml", hpa);
    // Helm waits for it, so the HPA has acted by the time that Helm ends.
    let hook = "apiVersion: batch/v1
kind: Job
metadata: { name: after, annotations: { helm.sh/hook: 'post-install,post-upgrade' } }
spec: { template: { spec: { restartPolicy: Never, containers: [{ name: a, image: a }] } } }
";
    project.write("scenarios/one/app/templates/hook.yaml", hook);
    let has = |count: u8| format!("assert: {{ apiVersion: apps/v1, kind: Deployment, spec: {{ replicas: {count} }} }}");
    let steps = [
        "helm: { install: app, set: { least: 2 } }",
        &has(2),
        "helm: { upgrade: app, set: { least: 3 } }",
        &has(3),
        "helm: { upgrade: app, set: { least: 3, count: 2 } }",
        &has(3),
        "helm: { upgrade: app, set: { least: 3 } }",
    ];
    project.scenario("one", &format!("steps:\n  - {}\n", steps.join("\n  - ")));
    project.run(0, &["--update", "--helm", "3", "--k8s", "1.34"]);
    let snapshot = project.read("snapshots/one/helm3/1.34.snap");
    let is_a_write = |line: &&str| line.contains("set spec.replicas") || line.contains("defaulted spec.replicas");
    assert_eq!(
        snapshot.lines().map(str::trim).filter(is_a_write).collect::<Vec<_>>(),
        ["defaulted spec.replicas: 1", "set spec.replicas: 2 (was 3)", "set spec.replicas: 1 (was 3)"],
        "{snapshot}"
    );
}

#[test]
fn a_rendered_chart_keeps_its_text_and_a_nameless_hook_takes_nothing_with_it() {
    let project = Project::new();
    chart(&project, "scenarios/one/app", "'${NAMESPACE}'", "");
    let hook = "{ apiVersion: v1, kind: ConfigMap, metadata: { generateName: hook-, annotations: { helm.sh/hook: pre-install } } }";
    project.write("scenarios/one/app/templates/hook.yaml", hook);
    let steps = "steps:
  - apply: { apiVersion: v1, kind: ConfigMap, metadata: { name: bystander } }
  - helm: { template: app }
  - helm: { template: app, prune: true }
  - assert: { apiVersion: v1, kind: ConfigMap, metadata: { generateName: hook- } }
    count: 2
  - assert: { apiVersion: v1, kind: ConfigMap, metadata: { name: bystander } }
  - run: kubectl get configmap app -o 'jsonpath={.data.colour}' | grep -q NAMESPACE
";
    project.scenario("one", steps);
    project.run(0, &["--update", "--helm", "4"]);
    project.run(0, &["--helm", "4"]);
}
