//! Nothing outlives a run, however it ends.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{CONFIG_MAP, Project, Running, assert_has, eventually};

/// A run whose step has started a grandchild in a session of its own, and now hangs.
fn hanging() -> (Project, Running) {
    let project = Project::with_scenario(
        "steps:\n  - run: (setsid sh -c 'touch began; sleep 600' &); sleep 600\n    timeout: 10m\n",
    );
    let running = project.start(&["--update"]);
    eventually("the step to begin", || project.path("scenarios/one/began").exists().then_some(()));
    (project, running)
}

#[test]
fn an_interrupt_is_exit_130_and_leaves_nothing() {
    for signal in [Signal::INT, Signal::TERM] {
        let (project, running) = hanging();
        running.signal(signal);
        assert_eq!(running.wait(), Some(130));
        project.assert_nothing_is_left();
    }
}

#[test]
fn a_kill_leaves_nothing() {
    let (project, running) = hanging();
    running.signal(Signal::KILL);
    running.wait();
    eventually("the guardians to finish", || project.processes().is_empty().then_some(()));
    project.assert_nothing_is_left();
}

#[test]
fn a_component_that_dies_is_reported_with_its_log_and_never_recorded() {
    for component in ["etcd", "kube-controller-manager"] {
        let (project, running) = hanging();
        let (pid, _) =
            project.processes().into_iter().find(|(_, command)| command.contains(&format!("/{component} "))).unwrap();
        kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
        assert_eq!(running.wait(), Some(3));
        assert_has(&project.read("stdout"), &[&format!("{component} was ended by signal 9"), "the end of its log"]);
        assert!(!project.path("snapshots").exists());
        project.assert_nothing_is_left();
    }
}

#[test]
fn a_kept_cluster_stays_until_clean() {
    let project = Project::with_scenario(&format!("steps:\n  - apply: {CONFIG_MAP}\n    expect: rejected\n"));
    // The kept programs hold no pipe of ours, so this returns.
    let ran = project.run(1, &["--keep"]);
    let export = ran.stderr.lines().find_map(|line| line.strip_prefix("reach it with: export KUBECONFIG=")).unwrap();
    let kubeconfig = &shlex::split(export).unwrap()[0];
    assert_has(&project.kubectl(kubeconfig, &["get", "configmaps", "-A"]).exits(0).stdout, &["web"]);
    assert_has(&project.run(0, &["doctor"]).stdout, &["1 directory of earlier runs"]);
    project.run(0, &["clean"]);
    eventually("the kept cluster to end", || project.processes().is_empty().then_some(()));
    project.assert_nothing_is_left();
}
