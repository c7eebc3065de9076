//! The `kind` backend, on real nodes from a self-built image.

use rustix::process::{Pid, Signal, kill_process};

use crate::charts::{DEPLOYMENT, chart, found};
use crate::docker::{build_webhook_image, containers, with_nodes, with_own_cache};
use crate::steps::project_from;
use crate::support::{CONFIG_MAP, Project, assert_has, eventually, result};

#[test]
fn settings_images_and_real_webhooks_work_and_a_failed_cluster_can_be_kept() {
    let Some(project) = with_nodes(with_own_cache(project_from("kind"))) else { return };
    build_webhook_image(&project);
    project.scenario("z-fails", &format!("steps:\n  - run: 'true'\n  - apply: {CONFIG_MAP}\n    expect: rejected\n"));
    let (ran, report) = project.report(1, &["--backend", "kind", "--keep"]);
    assert_has(&ran.stdout, &["3 passed, 1 failed", "from node-image: kubecompat/node:v1.34."]);
    assert_eq!(result(&report, "settings")["backend"], "kind");

    let logs = result(&report, "z-fails")["details"].as_str().unwrap().split_once("logs are in ").unwrap().1;
    assert!(walkdir::WalkDir::new(logs).into_iter().flatten().any(|file| file.file_name() == "kubelet.log"));
    let export = ran.stderr.lines().find_map(|line| line.strip_prefix("reach it with: export KUBECONFIG=")).unwrap();
    let kubeconfig = &shlex::split(export).unwrap()[0];
    eventually("the kept cluster to answer", || {
        project.kubectl(kubeconfig, &["get", "configmaps", "-A"]).stdout.contains(" web ").then_some(())
    });
    assert_eq!(containers(&project).len(), 1);
    project.run(0, &["clean"]);
    assert_eq!(containers(&project), [""; 0]);

    // The same snapshots, on the simulated node.
    assert_has(
        &project.run(0, &["--backend", "process", "settings", "served-image", "real-webhook"]).stdout,
        &["2 passed, 0 failed, 1 skipped"],
    );
    assert_eq!(containers(&project), [""; 0]);
    project.assert_nothing_is_left();
}

#[test]
fn nodes_go_on_every_exit_and_only_a_dead_runs_are_swept() {
    let Some(project) = with_nodes(with_own_cache(Project::with_scenario("k8s: '>=1.34'\nsteps: [run: 'true']")))
    else {
        return;
    };
    let start = || {
        let running = project.start(&["--backend", "kind"]);
        eventually("kind to make a node", || {
            project.processes().iter().any(|(_, command)| command.contains("docker run --name")).then_some(())
        });
        running
    };

    let running = start();
    running.signal(Signal::INT);
    assert_eq!(running.wait(), Some(130));
    assert_eq!(containers(&project), [""; 0]);

    let running = start();
    running.signal(Signal::KILL);
    eventually("the guardians to finish", || project.processes().is_empty().then_some(()));
    assert_eq!((containers(&project), project.list("cache/clusters")), (vec![], vec![]));

    // As after a power cut: the guardians die too.
    let running = start();
    eventually("the node", || (containers(&project).len() == 1).then_some(()));
    assert_has(&project.run(0, &["clean"]).stdout, &["nothing to remove"]);
    running.signal(Signal::STOP);
    for (pid, _) in project.processes().iter().filter(|(_, command)| command.starts_with("kubecompat-guardian")) {
        let _ = kill_process(Pid::from_raw(*pid).unwrap(), Signal::KILL);
    }
    drop(running);
    assert_eq!(containers(&project).len(), 1);
    project.run(3, &["--k8s", "1.33"]);
    assert_eq!(containers(&project), [""; 0]);
}

#[test]
fn with_no_engine_containers_are_a_skip_under_auto_and_an_error_when_asked_for() {
    let mut project = Project::with_scenario("requires: [containers]\nsteps: [run: 'true']");
    project.set_env("DOCKER_HOST", format!("unix://{}", project.path("no-engine").display()));
    let (ran, report) = project.report(3, &[]);
    assert_has(&ran.stdout, &["skipped one on 1.34: it requires containers, and there is no Docker engine"]);
    assert_eq!(report["results"][0]["outcome"], "skipped");
    assert_has(&project.run(1, &["--fail-on-skip"]).stdout, &["skipped under --fail-on-skip"]);
    assert_has(&project.run(3, &["--backend", "kind"]).stdout, &["ERROR one", "no Docker engine"]);
    assert_has(&project.run(3, &["--backend", "process"]).stdout, &["which the process backend does not run"]);
    assert_has(&project.run(0, &["doctor"]).stdout, &["no Docker engine"]);
}

#[test]
fn an_image_that_cannot_be_pulled_is_explained() {
    let Some(project) = with_nodes(Project::with_scenario("steps: [run: 'true']")) else { return };
    project.write("matrix.toml", "k8s = ['1.34']\n[version.'1.34']\nkind-image = 'kubecompat/none:v1.34.0'");
    assert_has(
        &project.run(3, &["--backend", "kind"]).stdout,
        &["kubecompat/none:v1.34.0 cannot be pulled", "kubecompat node-image 1.34"],
    );
}

#[test]
fn the_gate_waits_for_real_pods_runs_the_charts_tests_and_reports_forbidden_calls() {
    let Some(project) = with_nodes(Project::new()) else { return };
    build_webhook_image(&project);
    let container = "image: kubecompat/test-webhook:1, args: [--list-secrets], readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 }";
    let test = "apiVersion: v1
kind: Pod
metadata: { name: test, annotations: { helm.sh/hook: test } }
spec: { restartPolicy: Never, containers: [{ name: a, image: 'busybox:1.35', command: ['false'] }] }";
    // The old pod stays ready, since the new one never is.
    let broken_by_the_upgrade = format!(
        "{container}{{{{ if lookup \"v1\" \"ConfigMap\" .Release.Namespace \"web\" }}}}, command: [absent]{{{{ end }}}}"
    );
    let by_expression =
        DEPLOYMENT.replace("matchLabels: { app: web }", "matchExpressions: [{ key: app, operator: Exists }]");
    let old = by_expression.replace("image: web", container);
    chart(&project, "old/app", &[("templates/web.yaml", &old), ("templates/map.yaml", CONFIG_MAP)]);
    let new = by_expression.replace("image: web", &broken_by_the_upgrade);
    chart(&project, "app", &[("templates/web.yaml", &new), ("templates/test.yaml", test)]);
    // No real pod is waited for that could never start.
    let reads = |name: &str| format!("image: 'busybox:1.35', envFrom: [secretRef: {{ name: {name} }}]");
    let hook = test.replace("hook: test", "hook: pre-install").replace("image: 'busybox:1.35'", &reads("absent"));
    let web = DEPLOYMENT.replace("image: web", &reads("{{ .Values.secret }}"));
    chart(
        &project,
        "needy",
        &[("values.yaml", "secret: brought"), ("templates/web.yaml", &web), ("templates/hook.yaml", &hook)],
    );
    let gate = ["gate", "app", "needy", "--backend", "kind", "--helm", "4", "--from", "old"];
    let (ran, report) = project.report(1, &gate);
    let expected = [
        "error missing-reference Pod/test",
        "error pods-not-ready Deployment/web",
        "error test-failed -",
        "warning call-forbidden ServiceAccount/default",
    ];
    let told: Vec<String> = found(&report).into_iter().filter(|finding| !finding.starts_with("note")).collect();
    assert_eq!(told, expected, "{}", ran.stdout);
    assert_has(&ran.stdout, &["after the upgrade from 1.0.0, web: CrashLoopBackOff", "its pods cannot start here"]);
    assert!(!ran.stdout.contains("no image was run"));
}
