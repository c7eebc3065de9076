//! What must hold when the machine is shared, the disk is full, or Helm does not end.

use std::fs::File;
use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process};

use crate::charts::{DEPLOYMENT, chart};
use crate::support::{BINARY, CONFIG_MAP, K8S, Project, Ran, assert_has, eventually, skip};

/// Its pod is always restarted, so Helm waits for it to the end of its time.
const ENDLESS_HOOK: &str = "apiVersion: v1
kind: Pod
metadata: { name: hook, annotations: { helm.sh/hook: pre-install } }
spec: { containers: [{ name: a, image: a }] }
";

#[test]
fn a_hung_helm_ends_at_its_deadline_and_is_never_recorded() {
    let project = Project::with_scenario("steps: [{ helm: { install: ../../app }, timeout: 3s }]");
    chart(&project, "app", &[("templates/hook.yaml", ENDLESS_HOOK)]);
    assert_has(&project.run(3, &["--update", "--helm", "3"]).stdout, &["Helm did not end in 3s"]);
    assert!(!project.path("snapshots").exists());
    project.assert_nothing_is_left();
}

#[test]
fn helms_own_deadline_is_no_finding() {
    let project = Project::new();
    chart(&project, "app", &[("templates/hook.yaml", ENDLESS_HOOK)]);
    for helm in ["3", "4"] {
        let ran = project.run(3, &["gate", "app", "--helm", helm, "--timeout", "2s"]);
        assert_has(&ran.stdout, &["Helm gave up after 2s", "0 errors"]);
    }
}

#[test]
fn clean_removes_only_what_the_tool_made_and_nothing_that_a_run_is_using() {
    let mut project = Project::new();
    project.set_env("KUBECOMPAT_CACHE", ".");
    let kept =
        ["logs/app.log", "logs/kubecompat-0000000000/a", "programs/main.c", "conda/bin/a", "staging/site/work/a"];
    let removed = ["logs/kubecompat-0123456789/a", "programs/linux-amd64/official/helm-3.19.0/helm"];
    kept.iter().chain(&removed).for_each(|file| project.write(file, ""));
    let in_use = File::open(project.path("logs/kubecompat-0000000000")).unwrap();
    in_use.lock().unwrap();
    project.run(0, &["clean", "--programs"]);
    assert_eq!(kept.map(|file| project.path(file).exists()), [true; 5]);
    assert_eq!(removed.map(|file| project.path(file).exists()), [false; 2]);
}

#[test]
fn a_gate_leaves_nothing_at_any_phase_and_a_dead_server_is_no_finding() {
    let project = Project::new();
    chart(&project, "app", &[("templates/hook.yaml", ENDLESS_HOOK), ("templates/web.yaml", DEPLOYMENT)]);
    let running_at = |phase: &str| {
        let running = project.start(&["gate", "app", "--helm", "3"]);
        eventually(phase, || project.processes().iter().any(|(_, command)| command.contains(phase)).then_some(()));
        running
    };
    for (phase, signal) in [
        ("/etcd ", Signal::INT),
        ("/kube-apiserver ", Signal::KILL),
        ("helm install", Signal::TERM),
        ("helm install", Signal::KILL),
    ] {
        let running = running_at(phase);
        running.signal(signal);
        assert_eq!(running.wait(), (signal != Signal::KILL).then_some(130));
        eventually("the guardians to finish", || project.processes().is_empty().then_some(()));
        project.assert_nothing_is_left();
    }
    let running = running_at("helm install");
    let (server, _) =
        project.processes().into_iter().find(|(_, command)| command.contains("/kube-apiserver ")).unwrap();
    kill_process(Pid::from_raw(server).unwrap(), Signal::KILL).unwrap();
    assert_eq!(running.wait(), Some(3));
    assert_has(&project.read("stdout"), &["kube-apiserver was ended by signal 9", "0 errors"]);
}

#[test]
fn four_runs_at_once_all_pass() {
    let project = Project::with_scenario(&format!("steps: [apply: {CONFIG_MAP}]"));
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| project.run(0, &["--update"])))));
    assert_eq!(project.list("snapshots/one"), ["1.34.snap"]);
    project.assert_nothing_is_left();
}

#[test]
fn a_run_makes_way_for_other_runs_unless_it_is_told_its_size() {
    let mut project = Project::with_scenario(&format!("steps: [apply: {CONFIG_MAP}]"));
    let [_, server] = ["1.33", K8S].map(|k8s| project.fetched("kubernetes", k8s));
    // A cache of its own, so that the other tests' runs are not slowed.
    std::fs::create_dir_all(project.path("cache/seats")).unwrap();
    std::os::unix::fs::symlink(server.ancestors().nth(3).unwrap(), project.path("cache/programs")).unwrap();
    project.set_env("KUBECOMPAT_CACHE", project.path("cache"));
    let locks: Vec<_> =
        (0..8).map(|number| File::create(project.path(&format!("cache/seats/{number}"))).unwrap()).collect();
    locks.iter().for_each(|file| file.lock().unwrap());
    let starts_before_a_result = |size: &[&str]| {
        let ran = project.run(0, &[&["--update", "--k8s", "1.33,1.34"], size].concat());
        ran.stderr.split_once(" one on ").unwrap().0.matches("starting Kubernetes").count()
    };
    assert_eq!(starts_before_a_result(&[]), 1);
    assert_eq!(starts_before_a_result(&["-j", "2"]), 2);
}

#[test]
fn a_full_disk_leaves_the_old_snapshot_whole() {
    let project = Project::with_scenario(&format!("steps: [apply: {CONFIG_MAP}]"));
    if Ran::of(&mut project.command_of("unshare", &["--user", "--map-root-user", "--mount", "true"])).code != 0 {
        return skip("a host that allows user namespaces");
    }
    project.run(0, &["--update"]);
    project.write("kept/one/1.34.snap", project.read("snapshots/one/1.34.snap"));
    project.scenario("one", &format!("steps: [apply: {}]", CONFIG_MAP.replace("web", "other")));
    let script = r#"mount -t tmpfs -o size=64k none snapshots && cp -r kept/one snapshots && { cat /dev/zero > snapshots/filler
"$0" --update; echo "exit $?"; ls -A snapshots/one; cmp kept/one/1.34.snap snapshots/one/1.34.snap; }"#;
    let ran = Ran::of(
        &mut project.command_of("unshare", &["--user", "--map-root-user", "--mount", "sh", "-c", script, BINARY]),
    )
    .exits(0);
    assert_has(&ran.stdout, &["No space left", "exit 3\n1.34.snap\n"]);
}

#[test]
fn another_user_cannot_enter_the_folder_with_the_sockets_and_keys() {
    let project = Project::new();
    let (_running, kubeconfig) = project.up(&[]);
    let folder = std::path::Path::new(&kubeconfig).parent().unwrap();
    assert!(["localhost:0", "egress.sock", "ca.key"].iter().all(|name| folder.join(name).exists()));
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder.metadata().unwrap()) & 0o077, 0);
    if rustix::process::geteuid().is_root() {
        std::fs::set_permissions(project.path(""), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let list =
            |folder: &std::path::Path| Ran::of(project.command_of("ls", &[]).arg(folder).uid(65534).gid(65534)).code;
        assert_eq!((list(&project.path("tmp")), list(folder)), (0, 2));
    }
}
