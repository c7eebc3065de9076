//! Which charts the gate takes up, and what it takes for their earlier releases.

use std::os::unix::fs::symlink;

use crate::charts::{DEPLOYMENT, OLD_BUDGET, chart, found};
use crate::downloads::Site;
use crate::support::{CONFIG_MAP, K8S, Project, assert_has};

/// The names of the charts that a run would check. Its shard is empty, so no cluster starts.
#[track_caller]
fn chosen(project: &Project, arguments: &[&str]) -> Vec<String> {
    let (_, report) = project.report(0, &[&["gate", "--shard", "2/100"], arguments].concat());
    assert_eq!(report["results"], serde_json::json!([]));
    report["gate"]["charts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|chart| chart["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_change_to_any_input_of_a_verdict_brings_the_chart_back() {
    let project = Project::new();
    ["charts/app", "charts/other", "required", "common"].iter().for_each(|folder| chart(&project, folder, &[]));
    let dependency = "dependencies: [{ name: common, version: 1.0.0, repository: 'file://../../common' }]";
    project.write("charts/app/Chart.yaml", project.read("charts/app/Chart.yaml") + dependency);
    project.write("charts/app/templates/own.yaml", CONFIG_MAP);
    symlink("../../../common/link.yaml", project.path("charts/app/templates/linked.yaml")).unwrap();
    ["common/map.yaml", "sample.yaml", "crds/a.yaml", "root/map.yaml"]
        .iter()
        .for_each(|file| project.write(file, CONFIG_MAP));
    symlink("map.yaml", project.path("common/link.yaml")).unwrap();
    ["values.yaml", "variant.yaml", "flag.yaml", "README.md", "ct.yaml"]
        .iter()
        .for_each(|file| project.write(file, "a: b"));
    for (folder, resource) in [("overlay", "../base"), ("base", "../root"), ("root", "map.yaml")] {
        project.write(&format!("{folder}/kustomization.yaml"), format!("resources: [{resource}]"));
    }
    let app = "values = ['values.yaml']\nvariant.a.values = ['variant.yaml']\nsamples = ['sample.yaml']\nprerequisites = ['crds', { chart = 'required' }]";
    let listed = format!(
        "[[gate.chart]]\npath = 'charts/app'\n{app}\n[[gate.chart]]\npath = 'charts/other'\n[[gate.chart]]\npath = 'overlay'"
    );
    project.write("matrix.toml", format!("k8s = ['{K8S}']\n{listed}"));
    project.write(".gitignore", "report.json");
    project.commit_all();
    let (all, app) = (&["app", "other", "overlay"][..], &["app"][..]);
    for (file, expected) in [
        ("README.md", &[][..]),
        ("matrix.toml", all),
        ("ct.yaml", all),
        ("flag.yaml", all),
        ("values.yaml", app),
        ("variant.yaml", app),
        ("sample.yaml", app),
        ("crds/a.yaml", app),
        ("required/Chart.yaml", app),
        ("common/Chart.yaml", app),
        ("common/map.yaml", app),
        ("root/map.yaml", &["overlay"]),
    ] {
        let before = project.read(file);
        project.write(file, format!("{before}\n# changed\n"));
        assert_eq!(chosen(&project, &["--since", "main", "--values", "flag.yaml"]), expected, "{file}");
        project.write(file, before);
    }
}

#[test]
fn chart_testings_file_means_what_it_does_there() {
    let project = Project::new();
    ["a", "b", "old"].iter().for_each(|name| chart(&project, &format!("stable/{name}"), &[]));
    project.write("stable/old/Chart.yaml", project.read("stable/old/Chart.yaml") + "deprecated: true");
    project.write(".ct/ct.yaml", "chart-dirs: [stable]\nexcluded-charts: [b]\nexclude-deprecated: true");
    assert_eq!(chosen(&project, &[]), ["a"]);
    project.write(".ct/ct.yaml", "charts: [stable/b]\nexcluded-charts: [b]");
    assert_eq!(chosen(&project, &[]), ["b"]);
}

#[test]
fn the_earlier_release_is_whole_and_is_found_where_it_lay() {
    let project = Project::new();
    let (old, new) = (DEPLOYMENT.replace("app: web", "app: old"), DEPLOYMENT);
    let origin = Project::new();
    chart(&origin, "part", &[("templates/web.yaml", &old)]);
    origin.commit_all_in("part");
    ["charts/hidden", "before/moved"]
        .iter()
        .for_each(|folder| chart(&project, folder, &[("templates/web.yaml", &old)]));
    chart(&project, "charts/parent", &[]);
    project.write(".gitattributes", "charts/hidden export-ignore");
    project.commit_all();
    project.git(&["submodule", "add", origin.path("part").to_str().unwrap(), "charts/parent/charts/part"]);
    project.commit_all();
    project.git(&["mv", "before/moved", "charts/moved"]);
    for folder in ["hidden", "moved", "parent/charts/part"] {
        project.write(&format!("charts/{folder}/templates/web.yaml"), new);
    }
    let gate = ["gate", "charts", "--from", "main", "--helm", "3"];
    assert_eq!(found(&project.report(1, &gate).1), ["error upgrade-failed Deployment/web"; 3]);

    std::fs::remove_dir_all(project.path(".git/modules")).unwrap();
    assert_has(&project.run(2, &gate).stderr, &["lacks the earlier commit of the submodule charts/parent/charts/part"]);
}

#[test]
fn manifests_beside_a_chart_are_checked_and_other_tools_files_are_not() {
    let project = Project::new();
    chart(&project, "deploy/app", &[("templates/map.yaml", CONFIG_MAP)]);
    project.write("deploy/budget.yaml", OLD_BUDGET);
    project.write("deploy/examples/budget.yaml", OLD_BUDGET);
    project.write("deploy/skaffold.yaml", "apiVersion: skaffold/v4beta6\nkind: Config\nmetadata: { name: app }");
    project.write("deploy/values.yaml", "a: b");
    project.write("deploy/artifacthub-repo.yml", "repositoryID: a");
    let (ran, report) = project.report(1, &["gate", "deploy", "--helm", "3"]);
    assert_eq!(found(&report), ["error api-not-served PodDisruptionBudget/web"]);
    assert_has(&ran.stdout, &["app works on", "unless you name them: deploy/examples"]);
}

#[test]
fn dependencies_build_whatever_repositories_the_user_has_and_whatever_is_ignored() {
    let (mut project, site) = (Project::new(), Site::new());
    project.set_env("NO_PROXY", "127.0.0.1");
    project.set_env("HELM_CONFIG_HOME", project.path("helm"));
    project.write("helm/repositories.yaml", format!("repositories: [{{ name: unrelated, url: '{}' }}]", site.url));
    chart(&project, "common", &[("templates/map.yaml", CONFIG_MAP)]);
    let ignored = [
        (".helmignore", "node_modules/\ntemplates/old.yaml"),
        ("templates/old.yaml", OLD_BUDGET),
        ("node_modules/a", ""),
    ];
    chart(&project, "app", &ignored);
    symlink("nowhere", project.path("app/node_modules/link")).unwrap();
    let dependency = "dependencies: [{ name: common, version: 1.0.0, repository: 'file://../common' }]";
    project.write("app/Chart.yaml", project.read("app/Chart.yaml") + dependency);
    assert_eq!(found(&project.report(0, &["gate", "app", "--helm", "3"]).1), [""; 0]);
}
