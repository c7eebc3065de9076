//! Where charts come from, under both Helm majors.

use crate::downloads::Site;
use crate::support::{Project, Ran, assert_has};

fn chart(project: &Project, folder: &str, colour: &str, more: &str) {
    let name = folder.rsplit('/').next().unwrap();
    project.write(&format!("{folder}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}"));
    let map = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{ name: {name} }}\ndata: {{ colour: {colour} }}\n");
    project.write(&format!("{folder}/templates/map.yaml"), map);
}

#[test]
fn charts_come_from_git_archives_and_repositories_and_the_users_folders_stay_as_they_are() {
    let mut project = Project::new();
    let run = |program: &std::path::Path, arguments: &[&str]| {
        drop(Ran::of(&mut project.command_of(program, arguments)).exits(0))
    };
    let git = |arguments: &[&str]| {
        run("git".as_ref(), &[&["-c", "user.name=test", "-c", "user.email=test@example.com"], arguments].concat())
    };
    chart(&project, "charts/app", "red", "");
    [&["init", "-q"][..], &["add", "charts"], &["commit", "-qm", "first"], &["tag", "v1"]].into_iter().for_each(git);

    let fetched = project.run(0, &["fetch", "--helm", "3"]).stdout;
    let helm = std::path::Path::new(fetched.lines().last().unwrap().split_once(" in ").unwrap().1).join("helm");
    let site = Site::new();
    chart(&project, "charts/remote", "green", "");
    run(&helm, &["package", "charts/remote", "--destination", "site"]);
    run(&helm, &["repo", "index", "site"]);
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
  - helm: {{ install: 'git:v1:charts/app' }}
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
