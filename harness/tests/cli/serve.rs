//! `serve` and `metrics`, beyond what the project's own scenarios show.

use crate::steps::project_from;
use crate::support::{Project, assert_has, result};

#[test]
fn workloads_and_webhooks_give_their_recorded_transcripts() {
    let project = project_from("serve");
    project.run(0, &[]);
    project.assert_nothing_is_left();
}

#[test]
fn a_program_that_does_not_serve_fails_with_its_output() {
    let project = Project::new();
    let serve = |name: &str, rest: &str| project.scenario(name, &format!("steps:\n  - serve: {rest}\n"));
    serve("exits", "{ service: hook, command: 'echo no such flag >&2; exit 7' }");
    serve("deaf", "{ service: hook, command: [sleep, '600'] }\n    timeout: 300ms");
    serve(
        "dies-later",
        "{ command: 'until [ -f go ]; do sleep 0.05; done; echo gave up; exit 3' }\n  - run: touch go\n  - absent: { apiVersion: v1, kind: Pod }\n    for: 2s",
    );
    serve("no-workload", "{ workload: Deployment/gone, command: ['true'] }");
    serve("no-secret", "{ service: hook, respond: allow, secret: gone }\n    timeout: 100ms");
    let (_, report) = project.report(1, &["--update"]);
    let told = |name: &str, parts: &[&str]| assert_has(&result(&report, name).to_string(), parts);
    told("exits", &["exited with 7 before it listened", "no such flag"]);
    told("deaf", &["did not listen on"]);
    told("dies-later", &["exited with 3", "gave up"]);
    told("no-workload", &["Deployment/gone does not exist"]);
    told("no-secret", &["secrets/gone, which does not exist"]);
    assert_eq!(project.list("snapshots"), [""; 0]);
    project.assert_nothing_is_left();
}
