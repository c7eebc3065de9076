//! What the tests with containers share.

use crate::support::{K8S, Project, Ran, skip};

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

pub fn docker(project: &Project, arguments: &[&str]) -> String {
    Ran::of(&mut project.command_of("docker", arguments)).exits(0).stdout
}

/// Puts the wrapper first on PATH, so that nothing is pulled. Without a node image it says so and gives None, which in
/// CI is a failure.
pub fn with_nodes(mut project: Project) -> Option<Project> {
    project.set_env("PATH", format!("{REPOSITORY}/.ci/bin:{}", std::env::var("PATH").unwrap()));
    let images = Ran::of(&mut project.command_of("docker", &["image", "ls", "--format={{.Tag}}", "kubecompat/node"]));
    if images.stdout.contains(&format!("v{K8S}.")) {
        return Some(project);
    }
    skip(&format!("Docker and `cargo run -- node-image {K8S}`"));
    None
}

/// The containers that mount something of this project's, as its nodes and its served images do.
pub fn containers(project: &Project) -> Vec<String> {
    let listed = docker(project, &["ps", "--all", "--no-trunc", "--format={{.Names}} {{.Mounts}}"]);
    let folder = project.path("");
    listed
        .lines()
        .filter(|line| line.contains(folder.to_str().unwrap()))
        .map(|line| line.split(' ').next().unwrap().to_owned())
        .collect()
}

/// Gives the project a cache of its own for clusters and logs, with the shared programs in it.
pub fn with_own_cache(mut project: Project) -> Project {
    let programs = project.fetched("etcd", K8S).ancestors().nth(3).unwrap().to_owned();
    std::fs::create_dir(project.path("cache")).unwrap();
    std::os::unix::fs::symlink(programs, project.path("cache/programs")).unwrap();
    project.set_env("KUBECOMPAT_CACHE", project.path("cache"));
    project
}

/// Builds `kubecompat/test-webhook:1` from this machine's Python, with no registry.
pub fn build_webhook_image(project: &Project) {
    let script = format!("{REPOSITORY}/harness/tests/fixtures/webhook_image.py");
    let common = format!("{REPOSITORY}/scenarios/webhooks/common");
    Ran::of(project.command_of("python3", &["-B", &script, "kubecompat/test-webhook:1"]).env("PYTHONPATH", common))
        .exits(0);
}
