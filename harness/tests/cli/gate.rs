//! The gate's settings, sources and inputs. `cases.rs` has its rules.

use std::io::Write;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::charts::{DEPLOYMENT, OLD_BUDGET, WIDGETS, chart, found};
use crate::downloads::Site;
use crate::support::{K8S, Project, Ran, assert_has, eventually};

#[test]
fn one_refused_object_hides_nothing_and_each_finding_says_where_and_how() {
    let project = Project::new();
    let pods = DEPLOYMENT.replace("      containers", "      serviceAccountName: nobody\n      containers");
    let budget = format!("{{{{- if and .Values.ha.enabled .Values.ha.budget }}}}\n{OLD_BUDGET}{{{{- end }}}}");
    chart(
        &project,
        "app",
        &[
            ("values.yaml", "ha: { enabled: false, budget: false }\ntls: false\nleftOut: false"),
            ("templates/budget.yaml", &budget),
            ("templates/pods.yaml", &pods),
            ("templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: Web }\ndata: { a: b, a: c }"),
            ("templates/tls.yaml", "{{ if .Values.tls }}{{ required \"give a key\" .Values.key }}{{ end }}"),
            (
                "templates/secret.yaml",
                "apiVersion: v1\nkind: Secret\nmetadata: { name: key, labels: { a: {{ .Values.password }} } }\nstringData: { key: {{ .Values.password }} }",
            ),
            ("templates/left-out.yaml", "{{ if .Values.leftOut }}]{{ end }}"),
        ],
    );
    let (ran, report) =
        project.report(1, &["gate", "app", "--set", "password=hunter2!long", "--skip-switches", "left*", "-v"]);
    let expected = [
        "error api-not-served PodDisruptionBudget/web",
        "error rejected ConfigMap/Web",
        "error rejected Secret/key",
        "error no-pods Deployment/web",
        "warning duplicate-key ConfigMap/Web",
        "note not-checked -",
        "note not-checked -",
        "note not-checked -",
    ];
    assert_eq!(found(&report), expected, "{}", ran.stdout);
    assert_has(
        &ran.stdout,
        &[
            "file: templates/budget.yaml:2",
            "> 2 | apiVersion: policy/v1beta1",
            "values: ha.budget",
            "use policy/v1 here",
            "--set ha.budget=true,ha.enabled=true",
            "give a key",
            "templates/left-out.yaml never rendered",
        ],
    );
    assert_has(&ran.stderr, &["rendering app with ha.budget on 1.34", "installing app with defaults on 1.34"]);
    assert!(!ran.stderr.contains("/api/v1/"), "only -vv shows requests");
    assert!(![ran.stdout, ran.stderr, project.read("report.json")].concat().contains("hunter2"));
    assert_eq!(project.list("app"), ["Chart.yaml", "templates", "values.yaml"]);
    project.assert_nothing_is_left();
}

#[test]
fn life_cycles_that_are_spread_over_clusters_find_what_one_does_even_if_a_spare_dies() {
    let project = Project::new();
    let hook = "apiVersion: batch/v1
kind: Job
metadata: { name: hook, annotations: { helm.sh/hook: pre-install, helm.sh/hook-delete-policy: 'hook-succeeded,hook-failed' } }
spec: { template: { spec: { restartPolicy: Never, containers: [{ name: hook, image: hook }] } } }";
    let account = "      serviceAccountName: {{ .Values.account }}\n      containers";
    let pods = DEPLOYMENT.replace("      containers", account).replace("app: web", "app: {{ tpl .Values.app . }}");
    let files = [
        ("values.yaml", "{ account: default, app: web }"),
        ("templates/hook.yaml", hook),
        ("templates/pods.yaml", &pods),
        ("ci/a-values.yaml", "account: nobody"),
        ("ci/b-values.yaml", "app: v{{ .Chart.Version }}"),
        ("ci/c-values.yaml", "app: site"),
    ];
    chart(&project, "app", &files);
    let [(alone, expected), (spread, report)] = ["1", "2"].map(|jobs| project.report(1, &["gate", "app", "-j", jobs]));
    assert_eq!([&alone, &spread].map(|ran| ran.stderr.matches("starting Kubernetes").count()), [1, 2]);
    assert_eq!(found(&report), ["error next-upgrade-fails Deployment/web", "warning no-pods Deployment/web"]);
    assert_eq!((&report["findings"], &spread.stdout), (&expected["findings"], &alone.stdout));

    let running = project.start(&["gate", "app", "-j", "2"]);
    let server = |other: i32| {
        let is_one = |(pid, command): &(i32, String)| *pid != other && command.contains("/kube-apiserver ");
        eventually("an API server", || project.processes().into_iter().find(is_one)).0
    };
    kill_process(Pid::from_raw(server(server(0))).unwrap(), Signal::KILL).unwrap();
    assert_eq!((running.wait(), project.read("stdout")), (Some(1), alone.stdout));
    assert_has(&project.read("stderr"), &["going on without a spare 1.34 cluster: kube-apiserver was ended"]);
    project.assert_nothing_is_left();
}

#[test]
fn what_an_install_leaves_does_not_hide_which_switch_is_at_fault() {
    let project = Project::new();
    let kept = r#"{{- if and .Release.IsInstall (lookup "v1" "ConfigMap" .Release.Namespace "kept") }}
{{- fail "remove the earlier release's data first" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: { name: kept, annotations: { helm.sh/resource-policy: keep } }
data: { a: "{{ .Values.a }}", b: "{{ .Values.b }}", c: "{{ .Values.c }}" }"#;
    let pods = DEPLOYMENT.replace("app: web", "app: web{{ if .Values.versioned }}{{ .Chart.Version }}{{ end }}");
    let values = "{ a: false, b: false, c: false, versioned: false }";
    chart(&project, "app", &[("values.yaml", values), ("templates/kept.yaml", kept), ("templates/pods.yaml", &pods)]);
    let (ran, report) = project.report(1, &["gate", "app", "--helm", "3"]);
    assert_eq!(found(&report), ["error left-behind ConfigMap/kept", "error next-upgrade-fails Deployment/web"]);
    assert_has(&ran.stdout, &["values: versioned\n"]);
}

#[test]
fn settings_bring_prerequisites_variants_samples_and_waivers() {
    let project = Project::new();
    project.write("crds/widgets.yaml", WIDGETS);
    project
        .write("sample.yaml", "{ apiVersion: example.com/v1, kind: Widget, metadata: { name: sample }, colour: red }");
    chart(
        &project,
        "app",
        &[(
            "templates/widget.yaml",
            "apiVersion: example.com/v1\nkind: Widget\nmetadata: { name: own }\nsize: {{ required \"a size\" .Values.size }}",
        )],
    );
    chart(&project, "asks", &[("templates/a.yaml", "{{ required \"a licence\" .Values.licence }}")]);
    let matrix = "k8s = ['1.34']\nhelm = ['3']\n[[gate.chart]]\npath = 'app'\nset = { size = 1 }\nprerequisites = ['crds']\nsamples = ['sample.yaml']\nvariant.text = { set = { size = 'large' } }\n";
    project.write("matrix.toml", format!("{matrix}[[gate.chart]]\npath = 'asks'"));
    let (ran, report) = project.report(2, &["gate"]);
    assert_eq!(found(&report), ["error rejected Widget/own", "error field-dropped Widget/sample"], "{}", ran.stdout);
    assert_has(&ran.stdout, &["the chart asks for values", "a licence", "values: text"]);

    let waivers = ["rejected", "field-dropped", "no-pods"]
        .map(|rule| format!("[[gate.waiver]]\nrule = '{rule}'\nobject = 'Widget/*'\nreason = 'known'\n"));
    project.write("matrix.toml", format!("{matrix}{}", waivers.concat()));
    let (_, report) = project.report(1, &["gate", "--fail-on", "warning"]);
    assert_eq!(
        (found(&report), &report["waived"][1]["reason"]),
        (vec!["warning unused-waiver -".to_owned()], &"known".into())
    );
    project.run(0, &["gate"]);
}

#[test]
fn manifests_kustomizations_and_standard_input_get_the_rules_that_apply() {
    let project = Project::new();
    project.write("plain/all.yaml", format!("{DEPLOYMENT}  replica: 2\n---\n{WIDGETS}---\n{{ apiVersion: example.com/v1, kind: Widget, metadata: {{ name: a, namespace: other }} }}"));
    project.write("overlay/kustomization.yaml", "resources: [budget.yaml]\nnamePrefix: x-");
    project.write("overlay/budget.yaml", OLD_BUDGET);
    project.write("piped", DEPLOYMENT.replace("      containers", "      priorityClassName: none\n      containers"));
    let mut command = project.command(&["gate", "plain", "overlay", "-", "--report", "json=report.json"]);
    let ran = Ran::of(command.stdin(Stdio::from(std::fs::File::open(project.path("piped")).unwrap()))).exits(1);
    let expected = [
        "error api-not-served PodDisruptionBudget/x-web",
        "error field-dropped Deployment/web",
        "error no-pods Deployment/web",
    ];
    assert_eq!(found(&serde_json::from_str(&project.read("report.json")).unwrap()), expected, "{}", ran.stdout);
}

#[test]
fn ct_yaml_picks_the_changed_charts_and_a_git_ref_is_upgraded_from() {
    let project = Project::new();
    let files = [("templates/web.yaml", DEPLOYMENT), ("crds/widgets.yaml", WIDGETS)];
    ["app", "same", "excluded"].iter().for_each(|name| chart(&project, &format!("stable/{name}"), &files));
    project.write(
        "ct.yaml",
        "chart-dirs: [stable]\nexcluded-charts: [excluded]\ntarget-branch: main\nvalidate-maintainers: false",
    );
    project.commit_all();
    assert_has(&project.run(0, &["gate"]).stdout, &["no chart changed since main"]);
    for (name, backend, shard) in [("a", "process", "1/2"), ("b", "process", "2/2"), ("c", "kind", "1/1")] {
        project
            .run(0, &["gate", "--backend", backend, "--shard", shard, "--report", &format!("json=jobs/{name}.json")]);
    }
    assert_has(&project.run(0, &["merge", "jobs", "--expect", "3"]).stdout, &["no chart changed since main"]);

    let reads_new_value = format!("{DEPLOYMENT}  minReadySeconds: {{{{ .Values.wait.seconds }}}}");
    chart(
        &project,
        "stable/app",
        &[
            ("templates/web.yaml", &reads_new_value),
            ("values.yaml", "wait: { seconds: 1 }"),
            ("crds/widgets.yaml", &WIDGETS.replace("integer", "string")),
        ],
    );
    chart(&project, "stable/new", &files[..1]);
    project.write("stable/excluded/templates/budget.yaml", OLD_BUDGET);
    let (ran, report) = project.report(1, &["gate", "--from", "main", "--helm", "4"]);
    assert_eq!(
        found(&report),
        [
            "error crd-incompatible CustomResourceDefinition/widgets.example.com",
            "warning crd-not-upgraded CustomResourceDefinition/widgets.example.com",
            "warning old-values-fail -",
            "warning version-not-raised -",
            "note not-checked -"
        ],
        "{}",
        ran.stdout
    );
    assert_has(
        &ran.stdout,
        &[
            "1 passed, 1 failed",
            "nil pointer",
            "unchanged since main: stable/same",
            "no earlier release to upgrade from: it did not exist at main",
        ],
    );
}

#[test]
fn the_newest_release_below_the_charts_own_comes_from_a_repository() {
    let (mut project, site) = (Project::new(), Site::new());
    project.set_env("NO_PROXY", "127.0.0.1");
    for (version, text) in [("0.9.0", DEPLOYMENT.replace("app: web", "app: old")), ("1.0.0", DEPLOYMENT.to_owned())] {
        chart(&project, "app", &[("templates/web.yaml", &text)]);
        project.helm(&["package", "app", "--version", version, "--destination", "site"]);
    }
    project.helm(&["repo", "index", "site"]);
    project
        .list("site")
        .iter()
        .for_each(|file| site.put(&format!("/{file}"), std::fs::read(project.path("site").join(file)).unwrap()));
    let (_, report) = project.report(1, &["gate", "site/app-1.0.0.tgz", "--from", &format!("{}/app", site.url)]);
    assert_eq!(found(&report), ["error upgrade-failed Deployment/web"]);
}

#[test]
fn a_kube_version_skips_visibly_and_a_wider_claim_is_corrected() {
    let project = Project::new();
    chart(&project, "app", &[("templates/budget.yaml", OLD_BUDGET)]);
    let mut file = std::fs::File::options().append(true).open(project.path("app/Chart.yaml")).unwrap();
    writeln!(file, "kubeVersion: '>=1.20.0-0'").unwrap();
    let ran = project.run(1, &["gate", "app", "--k8s", "1.17,1.24,1.25", "--helm", "3"]);
    assert_has(
        &ran.stdout,
        &[
            "skipped app/helm3 on 1.17: its kubeVersion is",
            "works on 1.24, and not on 1.25",
            "kubeVersion: \">=1.20.0-0 <1.25.0-0\"",
        ],
    );
    project.run(3, &["gate", "app", "--k8s", "1.17"]);
}

#[test]
fn a_profiles_range_is_no_skip_and_a_waiver_is_placed_from_the_repositorys_root() {
    let project = Project::new();
    chart(&project, "sub/app", &[("templates/web.yaml", DEPLOYMENT)]);
    let settings = "[profile.old]\nk8s = '<1.30'\n[gate]\nprofiles = ['default', 'old']\n";
    let waiver = "[[gate.waiver]]\nrule = 'rejected'\nreason = 'a'";
    project.write("sub/matrix.toml", format!("k8s = ['{K8S}']\n{settings}{waiver}"));
    project.commit_all();
    let mut gate = project.command(&["gate", "app", "--helm", "4", "--fail-on-skip"]);
    let ran = Ran::of(gate.current_dir(project.path("sub"))).exits(0);
    assert_has(&ran.stdout, &["the profile is for k8s <1.30", "file: sub/matrix.toml:7"]);
}

#[test]
fn a_failed_download_is_exit_3_and_a_dependency_that_cannot_be_fetched_is_2() {
    let (mut project, site) = (Project::new(), Site::new());
    project.set_env("NO_PROXY", "127.0.0.1");
    chart(&project, "app", &[("templates/web.yaml", DEPLOYMENT)]);
    project.run(3, &["gate", "app", "--from", &format!("{}/app:0.9.0", site.url)]);
    let dependency = format!("dependencies: [{{ name: a, version: 1.0.0, repository: '{}' }}]", site.url);
    project.write("app/Chart.yaml", format!("{}{dependency}", project.read("app/Chart.yaml")));
    assert_has(&project.run(2, &["gate", "app"]).stderr, &[&site.url]);
}

#[test]
fn bad_input_is_exit_2_before_any_cluster_starts() {
    let project = Project::new();
    project.write("empty/README.md", "");
    project.write("broken.yaml", "a: [");
    chart(&project, "app", &[("templates/web.yaml", DEPLOYMENT)]);
    chart(&project, "bad-values", &[("values.yaml", "a:\n\tb: 1")]);
    project.write("scalar/Chart.yaml", "name:app");
    project.write("needy/Chart.yaml", "apiVersion: v2\nname: needy\nversion: 1.0.0\ndependencies: [{ name: a, version: 1.0.0, repository: 'file://../none' }]");
    for (arguments, cause) in [
        (&["empty"][..], "empty is no chart"),
        (&["nowhere"], "nowhere does not exist"),
        (&["needy"], "none"),
        (&["scalar"], "has no `name`"),
        (&["bad-values"], "bad-values/values.yaml:2"),
        (&["app", "--values", "broken.yaml"], "broken.yaml:1"),
        (&["app", "--set", "a"], "has no value"),
        (&["app", "--from", "v9"], "`v9` is no git ref"),
        (&["app", "--since", "v9"], "`v9` is no git ref"),
        (&["app", "--namespace", "A"], "cannot name a namespace"),
    ] {
        let ran = project.run(2, &[&["gate", "--k8s", K8S], arguments].concat());
        assert_has(&ran.stderr, &[cause]);
        assert!(!ran.stderr.contains("starting"));
    }
    project.write("matrix.toml", "k8s = ['1.34']\n[[gate.waiver]]\nrule = 'field-droped'\nreason = 'a'");
    assert_has(&project.run(2, &["gate", "app"]).stderr, &["matrix.toml:3", "did you mean `field-dropped`?"]);
    assert_has(
        &project.run(0, &["explain", "field-dropped"]).stdout,
        &["field-dropped (error)", "stores it without a field"],
    );
}
