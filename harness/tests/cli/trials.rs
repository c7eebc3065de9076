//! The library, as another crate's test binary uses it.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Project, Ran, assert_has, eventually};

/// The binary of the `scenarios` test, which is built from the three lines that the docs give.
fn suite() -> PathBuf {
    let build = ["test", "--test", "scenarios", "--no-run", "--offline", "--message-format=json"];
    let mut cargo = Command::new(env!("CARGO"));
    // Cargo would take these, which it set for this test, for a change, and build again.
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    let built = Ran::of(cargo.args(build).current_dir(env!("CARGO_MANIFEST_DIR"))).exits(0);
    let messages = built.stdout.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    messages
        .filter(|message| message["target"]["name"] == "scenarios")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .unwrap()
}

#[test]
fn listing_starts_nothing_and_nextests_trials_share_a_cluster_that_ends_with_it() {
    let suite = suite();
    let mut project = Project::new();
    project.set_env("KUBECOMPAT_K8S", "1.34");
    let listed =
        Ran::of(project.command_of(&suite, &["--list"]).env("KUBECOMPAT_CACHE", project.path("cache"))).exits(0);
    assert_has(&listed.stdout, &["1.34::hpa/v2: test"]);
    assert!(!project.path("cache").exists());

    // The shell stands where nextest does: it starts one process for each trial, and outlives them.
    let script =
        r#"for trial in hpa/v1 hpa/v2; do "$0" --exact "1.34::$trial"; ls "$TMPDIR" | grep run- >> clusters; done"#;
    let mut runner = project.command_of("sh", &["-ec", script, suite.to_str().unwrap()]);
    let ran = Ran::of(runner.env("NEXTEST_RUN_ID", "a run")).exits(0);
    assert_eq!(ran.stdout.matches("1 passed").count(), 2, "{}", ran.stdout);
    let clusters = project.read("clusters");
    assert!(matches!(clusters.lines().collect::<Vec<_>>()[..], [first, second] if first == second), "{clusters}");
    eventually("the broker to end", || project.processes().is_empty().then_some(()));
    project.assert_nothing_is_left();
}

#[test]
fn trials_that_are_all_skipped_do_not_pass() {
    let mut project = Project::new();
    project.set_env("KUBECOMPAT_K8S", "1.34");
    project.set_env("KUBECOMPAT_BACKEND", "process");
    assert_has(
        &Ran::of(&mut project.command_of(suite(), &["pods/real"])).exits(3).stderr,
        &["every trial was skipped"],
    );
}
