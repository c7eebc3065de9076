//! `--watch` keeps its clusters, and runs again only what changed.

use rustix::process::{Pid, Signal, kill_process};

use crate::charts::{DEPLOYMENT, OLD_BUDGET, chart};
use crate::support::{CONFIG_MAP, Project, assert_has, eventually};

/// The output so far, once this many rounds are over.
fn after(project: &Project, rounds: usize) -> String {
    eventually("a round to end", || {
        (project.read("stderr").matches("watching for changes").count() >= rounds).then(|| project.read("stdout"))
    })
}

#[test]
fn a_changed_scenario_runs_again_on_the_same_cluster_and_a_broken_one_ends_nothing() {
    let project = Project::with_scenario(&format!("steps: [apply: {CONFIG_MAP}]"));
    project.scenario("other", &format!("steps: [apply: {CONFIG_MAP}]"));
    project.run(0, &["--update"]);
    let running = project.start(&["--watch"]);
    let first = after(&project, 1);
    assert_has(&first, &["2 passed"]);
    project.scenario("one", "steps: [");
    after(&project, 2);
    project.scenario("one", &format!("steps: [apply: {}]", CONFIG_MAP.replace("web", "Web")));
    assert_has(&after(&project, 3)[first.len()..], &["+v1 ConfigMap/Web: rejected", "0 passed, 1 failed"]);
    assert_eq!(project.read("stderr").matches("starting Kubernetes").count(), 1);
    running.signal(Signal::INT);
    assert_eq!(running.wait(), Some(130));
    project.assert_nothing_is_left();
}

#[test]
fn a_cluster_that_died_is_replaced_in_the_next_round() {
    let project = Project::with_scenario(&format!("steps: [apply: {CONFIG_MAP}]"));
    let _running = project.start(&["--watch", "--update"]);
    after(&project, 1);
    let server = project.processes().into_iter().find(|(_, command)| command.contains("--etcd-servers"));
    kill_process(Pid::from_raw(server.unwrap().0).unwrap(), Signal::KILL).unwrap();
    // This round may begin before the death is known.
    project.scenario("one", &format!("steps: [apply: {CONFIG_MAP}] # again"));
    let second = after(&project, 2);
    project.scenario("one", &format!("steps: [apply: {CONFIG_MAP}]"));
    assert_has(&after(&project, 3)[second.len()..], &["1 passed"]);
}

#[test]
fn a_changed_chart_gives_what_a_cold_run_does() {
    let project = Project::new();
    ["charts/a", "charts/b"].iter().for_each(|folder| chart(&project, folder, &[("templates/web.yaml", DEPLOYMENT)]));
    let _running = project.start(&["gate", "--watch", "--helm", "4"]);
    let first = after(&project, 1);
    project.write("charts/a/templates/budget.yaml", OLD_BUDGET);
    assert_eq!(after(&project, 2)[first.len()..], project.run(1, &["gate", "charts/a", "--helm", "4"]).stdout);
}

#[test]
fn an_edit_ends_the_round_and_what_it_changed_is_answered_first() {
    let project = Project::new();
    let behind_a_switch = |text: &str| format!("{{{{ if .Values.z }}}}\n{text}\n{{{{ end }}}}");
    let files = [("values.yaml", "a: false\nz: false"), ("templates/z.yaml", &behind_a_switch(DEPLOYMENT))];
    chart(&project, "web", &[&files[..], &[("templates/map.yaml", CONFIG_MAP)]].concat());
    let _running = project.start(&["gate", "web", "--watch", "--helm", "4", "-v"]);
    eventually("the installs", || project.read("stderr").contains("installing web").then_some(()));
    project.write("web/templates/z.yaml", behind_a_switch(&DEPLOYMENT.replace("containers:", "container:")));
    assert_has(&after(&project, 1), &["error[rejected]"]);
    let said = project.read("stderr");
    let (_, second_round) = said.split_once("the round starts again").unwrap();
    assert!(second_round.find("found error[").unwrap() < second_round.find("rendering web with a ").unwrap());
    assert!(!said.contains("interrupted"), "{said}");
    assert_eq!(said.matches("starting Kubernetes").count(), 1);
}
