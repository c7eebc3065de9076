//! The tool away from its checkout: in an empty folder, as a user who is not root.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use crate::charts::{DEPLOYMENT, chart};
use crate::support::{BINARY, K8S, Project, Ran, assert_has};

#[test]
fn init_a_scenario_and_the_gate_need_no_root() {
    let mut project = Project::new();
    // `.ci/install` names the binaries that Cargo installed from the package and from git.
    let binary = std::env::var("KUBECOMPAT_INSTALLED").unwrap_or(BINARY.to_owned());
    let share = |from: &Path, to: &str| {
        std::fs::create_dir_all(project.path(to).parent().unwrap()).unwrap();
        std::fs::hard_link(from, project.path(to)).or_else(|_| std::fs::copy(from, project.path(to)).map(drop)).unwrap()
    };
    share(binary.as_ref(), "kubecompat");
    for file in ["kubernetes", "etcd", "helm"]
        .iter()
        .flat_map(|package| project.fetched(package, K8S).read_dir().unwrap())
        .flatten()
    {
        share(&file.path(), &format!("programs/{}", file.file_name().display()));
    }
    std::fs::remove_file(project.path("matrix.toml")).unwrap();
    chart(&project, "charts/app", &[("templates/web.yaml", DEPLOYMENT)]);
    for folder in ["", "tmp"] {
        std::fs::set_permissions(project.path(folder), PermissionsExt::from_mode(0o777)).unwrap();
    }
    for (name, place) in [("KUBECOMPAT_CACHE", "cache"), ("KUBECOMPAT_SOURCE", "programs"), ("HOME", "")] {
        project.set_env(name, project.path(place));
    }
    let run = |arguments: &[&str]| {
        let mut command = project.command_of(project.path("kubecompat"), arguments);
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        Ran::of(&mut command).exits(0).stdout
    };
    assert_has(&run(&["init", "--k8s", K8S, "--scenario"]), &["wrote .github/workflows/kubecompat.yml", "1 recorded"]);
    assert_has(&run(&[]), &["1 passed"]);
    assert_has(&run(&["gate", "--helm", "3"]), &["app works on 1.34"]);
    assert_has(&run(&["completions", "bash"]), &["--fail-on"]);
}
