//! The `existing` backend, against a cluster that `up` started.

use rustix::process::Signal;

use crate::charts::{DEPLOYMENT, WIDGETS, chart};
use crate::support::{CONFIG_MAP, Project, Ran, assert_has, eventually, result};

const ROLES: &str = "steps:
  - apply: { apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: { name: ours } }
  - apply: { apiVersion: v1, kind: ConfigMap, metadata: { name: theirs, namespace: default }, data: { a: b } }
";

#[test]
fn only_what_was_made_is_removed_and_cluster_wide_changes_need_leave() {
    let owner = Project::new();
    let (_running, kubeconfig) = owner.up(&[]);
    let kubectl = |arguments: &[&str]| owner.kubectl(&kubeconfig, arguments).exits(0).stdout;
    kubectl(&["create", "configmap", "theirs"]);
    let everything = || kubectl(&["get", "namespaces,clusterroles,configmaps", "--all-namespaces", "--output=name"]);
    let (before, file_before) = (everything(), std::fs::read(&kubeconfig).unwrap());

    let mut project = Project::with_scenario(
        "steps:\n  - apply: { apiVersion: v1, kind: ConfigMap, metadata: { name: web, finalizers: [example.com/never] } }\n",
    );
    project.write("matrix.toml", "k8s = ['1.23', '1.34']\n[profile.other]");
    project.scenario("wide", ROLES);
    project.scenario("profile", &format!("profiles: [other]\nsteps: [apply: {CONFIG_MAP}]"));
    project.scenario("containers", &format!("requires: [containers]\nsteps: [apply: {CONFIG_MAP}]"));
    project.scenario("serves", "steps: [serve: { service: hook, respond: allow }]");
    project.set_env("KUBECONFIG", &kubeconfig);
    assert_has(&project.run(2, &["--backend", "existing"]).stderr, &["needs --context"]);
    assert_has(&project.run(2, &["--context", "kubecompta"]).stderr, &["did you mean `kubecompat`?"]);
    assert_has(&project.run(2, &["--context", "kubecompat", "--k8s", "1.23"]).stderr, &["runs 1.34, not 1.23"]);

    let (ran, report) = project.report(0, &["--context", "kubecompat", "--update"]);
    assert_has(
        &ran.stdout,
        &["1 passed, 0 failed, 4 skipped", "ClusterRole/ours; that needs --allow-cluster-wide", "no real node"],
    );
    assert_eq!(result(&report, "one")["backend"], "existing");
    assert_eq!(everything(), before);

    project.run(0, &["--context", "kubecompat", "--update", "--allow-cluster-wide", "wide"]);
    assert_eq!(everything(), before);

    project.write("web.yaml", CONFIG_MAP);
    let exec = ["exec", "--context", "kubecompat", "--setup", "web.yaml"];
    let suite = ["--", "kubectl", "get", "configmap/web"];
    assert_has(&project.run(3, &[&exec[..], &suite].concat()).stdout, &["needs --allow-cluster-wide"]);
    assert_has(
        &project.run(0, &[&exec[..], &["--allow-cluster-wide"], &suite].concat()).stdout,
        &["no calls are listed"],
    );
    assert_eq!(everything(), before);

    project.scenario("wide", &format!("{ROLES}  - run: touch began; sleep 600\n    timeout: 10m\n"));
    let running = project.start(&["--context", "kubecompat", "--allow-cluster-wide", "wide"]);
    eventually("the step to begin", || project.path("scenarios/wide/began").exists().then_some(()));
    assert_ne!(everything(), before);
    running.signal(Signal::KILL);
    eventually("the clean-up to finish", || project.processes().is_empty().then_some(()));
    assert_eq!((everything(), std::fs::read(&kubeconfig).unwrap()), (before, file_before));
    project.assert_nothing_is_left();
}

#[test]
fn the_gate_says_what_it_leaves_out_and_charts_take_turns_in_a_named_namespace() {
    let owner = Project::new();
    let (_running, kubeconfig) = owner.up(&[]);
    let mut project = Project::new();
    project.set_env("KUBECONFIG", &kubeconfig);
    project
        .write("matrix.toml", "k8s = ['1.34']\nhelm = ['4']\n[profile.other]\n[gate]\nprofiles = ['default', 'other']");
    chart(&project, "app", &[("templates/web.yaml", DEPLOYMENT)]);
    project.write(
        "role.yaml",
        "{ apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: { name: ours } }",
    );
    let ran = project.run(0, &["gate", "app", "role.yaml", "--context", "kubecompat", "--namespace", "app"]);
    assert_has(
        &ran.stdout,
        &["2 passed, 0 failed, 2 skipped", "cannot be given a profile", "the install was not tested"],
    );
    let ran = project.run(2, &["gate", "app", "--context", "kubecompat", "--namespace", "default"]);
    assert_has(&ran.stdout, &["the namespace default exists already"]);
}

#[test]
fn helm_stays_within_bounds_whichever_release_it_installs_and_however_the_run_ends() {
    let owner = Project::new();
    let (_running, kubeconfig) = owner.up(&[]);
    let kubectl = |arguments: &[&str]| owner.kubectl(&kubeconfig, arguments).exits(0).stdout;
    owner.write("theirs.yaml", WIDGETS.replace("idget", "adget"));
    kubectl(&["create", "--filename=theirs.yaml"]);
    kubectl(&["create", "clusterrole", "theirs", "--verb=get", "--resource=pods"]);
    let state = "--output=custom-columns=:.metadata.name,:.metadata.uid,:.metadata.generation";
    let everything = || kubectl(&["get", "customresourcedefinitions,clusterroles", state]);
    let before = everything();

    let mut project = Project::new();
    project.set_env("KUBECONFIG", &kubeconfig);
    let role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: ours\n";
    let changed = WIDGETS.replace("idget", "adget").replace("integer", "string");
    let old = [("crds/widgets.yaml", WIDGETS), ("crds/theirs.yaml", &changed), ("templates/role.yaml", role)];
    chart(&project, "old/app", &old);
    chart(&project, "app", &[("templates/map.yaml", CONFIG_MAP)]);
    let gate = ["gate", "app", "--context", "kubecompat", "--from", "old/app"];
    assert_has(&project.run(0, &gate).stdout, &["the upgrade was not tested", "needs --allow-cluster-wide"]);
    assert_eq!(everything(), before);
    let allowed = [&gate[..], &["--allow-cluster-wide"]].concat();
    let ran = Ran::of(&mut project.command(&allowed));
    assert!(!ran.stdout.contains("the upgrade was not tested") && ran.code == 0, "{}", ran.stdout);
    assert_eq!(everything(), before);

    // A hook deletes its namesake before it is created.
    let hook = format!("{}  annotations: {{ helm.sh/hook: pre-install }}", role.replace("ours", "theirs"));
    project.write("old/app/templates/hook.yaml", hook);
    assert_has(&project.run(0, &allowed).stdout, &["clusterroles/theirs, which is the cluster's own"]);
    assert_eq!(everything(), before);

    let endless = "{ apiVersion: v1, kind: Pod, metadata: { name: a, annotations: { helm.sh/hook: post-install } }, spec: { containers: [{ name: a, image: a }] } }";
    project.write("old/app/templates/hook.yaml", endless);
    let running = project.start(&allowed);
    eventually("the hook", || {
        kubectl(&["get", "pods", "--all-namespaces", "--output=name"]).contains("pod/a").then_some(())
    });
    running.signal(Signal::KILL);
    eventually("the clean-up to finish", || project.processes().is_empty().then_some(()));
    assert_eq!(everything(), before);
}
