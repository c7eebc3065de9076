//! The ways to a sooner answer, none of which may change what is found.

use serde_json::{Value, json};

use crate::charts::{DEPLOYMENT, OLD_BUDGET, WIDGETS, chart, found};
use crate::support::{Project, assert_has};

fn skipped(report: &Value) -> Vec<&str> {
    let stages = report["gate"]["charts"][0]["coverage"]["skipped"].as_array().unwrap();
    stages.iter().map(|own| own["stage"].as_str().unwrap()).collect()
}

fn errors(report: &Value) -> Vec<String> {
    found(report).into_iter().filter(|line| line.starts_with("error")).collect()
}

#[test]
fn quick_finds_what_a_dry_run_shows_and_names_the_rest() {
    let project = Project::new();
    project.write("matrix.toml", "k8s = ['1.34']\n[[gate.waiver]]\nrule = 'no-pods'\nreason = 'an install shows it'");
    let podless = DEPLOYMENT.replace("containers:", "serviceAccountName: absent\n      containers:");
    let budget = format!("{{{{ if .Values.budget }}}}\n{OLD_BUDGET}{{{{ end }}}}");
    let files =
        [("templates/web.yaml", &*podless), ("templates/budget.yaml", &budget), ("values.yaml", "budget: false")];
    chart(&project, "web", &files);
    let (ran, report) = project.report(1, &["gate", "web", "--quick", "-v"]);
    assert_eq!(errors(&report), ["error api-not-served PodDisruptionBudget/web"]);
    assert_eq!(skipped(&report), ["install", "next-upgrade", "uninstall"]);
    assert_has(&ran.stdout, &["the install was not tested: --quick installs nothing"]);
    assert!(!ran.stderr.contains("installing") && !ran.stdout.contains("unused-waiver"));
}

#[test]
fn a_time_limit_leaves_other_values_skipped_and_gives_no_verdict_without_the_given_ones() {
    let project = Project::new();
    // No pod ever ends a hook that is suspended, so only the limit ends its install.
    let hook = "{{ if .Values.stuck }}
apiVersion: batch/v1
kind: Job
metadata: { name: hook, annotations: { helm.sh/hook: pre-install } }
spec: { suspend: true, template: { spec: { restartPolicy: Never, containers: [{ name: hook, image: hook }] } } }
{{ end }}";
    let files = [("templates/web.yaml", DEPLOYMENT), ("templates/hook.yaml", hook), ("values.yaml", "stuck: false")];
    chart(&project, "web", &files);
    let arguments = ["gate", "web", "--helm", "4", "-j", "1", "--timeout", "1h", "--time-limit"];
    let (ran, report) = project.report(0, &[&arguments[..], &["60s"]].concat());
    assert_eq!(skipped(&report).last(), Some(&"install"));
    assert_has(&ran.stdout, &["web installs on 1.34; ", "with other values, the time limit ran out"]);
    project.assert_nothing_is_left();

    let ran = project.run(3, &[&arguments[..], &["8s", "--set", "stuck=true"]].concat());
    assert_has(&(ran.stdout + &ran.stderr), &["the time limit ran out"]);
    project.assert_nothing_is_left();
}

#[test]
fn a_result_is_reused_until_an_input_changes() {
    let mut project = Project::new();
    project.set_env("KUBECOMPAT_NO_CACHE", "0");
    let (unique, password) = (format!("# {}", project.path("").display()), "password=correct-horse-battery");
    let budget = OLD_BUDGET.replace("name: web", "name: web, labels: { a: {{ .Values.password }} }");
    chart(&project, "web", &[("templates/budget.yaml", &budget), ("values.yaml", &unique)]);
    let run = |code: i32, more: &[&str]| {
        let (ran, report) = project.report(code, &[&["gate", "web", "--helm", "4", "--set", password], more].concat());
        assert_eq!(report["results"][0]["reused"] == true, !ran.stderr.contains("starting Kubernetes"));
        (report["results"][0]["reused"] == true, ran, report)
    };
    let ((was_reused, _, first), (is_reused, ran, again)) = (run(1, &[]), run(1, &[]));
    assert_eq!((was_reused, is_reused), (false, true));
    ["findings", "gate", "programs"].iter().for_each(|key| assert_eq!(again[key], first[key]));
    assert_has(&ran.stdout, &["reused 1 result of an earlier run"]);
    assert!(!run(1, &["--no-cache"]).0);
    // Waivers are applied to what is remembered.
    project.write("matrix.toml", "k8s = ['1.34']\n[[gate.waiver]]\nrule = 'api-not-served'\nreason = 'known'");
    assert!(run(0, &[]).0);

    project.write("web/templates/budget.yaml", "{{/* No object, and so no verdict. */}}");
    assert_eq!([run(3, &[]).0, run(3, &[]).0], [false, false]);
}

/// Each template gives an invalid name where it sees what Helm's own engine would not show it.
#[test]
fn a_helm_that_stays_running_renders_as_a_new_one() {
    let project = Project::new();
    let map = |name: &str, is_wrong: &str| {
        format!("kind: ConfigMap\napiVersion: v1\nmetadata: {{ name: {name}{{{{ if {is_wrong} }}}}_{{{{ end }}}} }}\n")
    };
    let writes = r#"{{ $_ := set $ "left" 1 }}{{ $_ := set .Values.deep "left" 1 }}{{ $_ := set .Release "left" 1 }}"#;
    let first = map("first", "or $.left .Values.deep.left .Release.left") + writes;
    let second = map("second", r#"not (and $.left (hasSuffix "/a.yaml" .Template.Name) .Values.AsMap)"#);
    let values = "deep: {}\nplain: false\nglobal: { broken: false }\nstore: { enabled: false, broken: false }";
    let third = map("plain-{{ .Values.plain }}", "false");
    let files = [("templates/z.yaml", &*first), ("templates/a.yaml", &second), ("templates/b.yaml", &third)];
    chart(&project, "web", &[&files[..], &[("values.yaml", values)]].concat());
    chart(&project, "web/charts/cache", &[("templates/a.yaml", &map("cache", ".Values.global.broken"))]);
    chart(&project, "web/charts/db", &[("templates/a.yaml", &map("{{ .Chart.Name }}", ".Values.broken"))]);
    let dependencies = json!([{ "name": "db", "alias": "store", "version": "1.0.0", "condition": "store.enabled" }]);
    let metadata = json!({ "apiVersion": "v2", "name": "web", "version": "1.0.0", "dependencies": dependencies });
    project.write("web/Chart.yaml", metadata.to_string());
    // Helm reads `no` as false.
    project.write("web/ci/no-values.yaml", "global: { broken: no }");
    let (ran, report) = project.report(1, &["gate", "web", "--quick", "--no-explore", "--helm", "3", "-v"]);
    assert_has(&ran.stderr, &["stays running: true"]);
    assert_eq!(errors(&report), ["error rejected ConfigMap/cache_", "error rejected ConfigMap/store_"]);
    assert_eq!(report["findings"][0]["variants"], json!(["global.broken"]));
}

#[test]
fn crds_are_sent_again_only_where_an_install_needs_them() {
    let project = Project::new();
    let large = WIDGETS.replace("type: object,", &format!("type: object, description: {},", "x".repeat(20_000)));
    let behind = |switch: &str, text: &str| format!("{{{{ if .Values.{switch} }}}}\n{text}\n{{{{ end }}}}");
    let own = |kind: &str| format!("{{ apiVersion: example.com/v1, kind: {kind}, metadata: {{ name: one }} }}");
    let files = [
        (
            "crds/gadgets.yaml",
            &*WIDGETS.replace("idget", "adget").replace("wadget", "gadget").replace("Wadget", "Gadget"),
        ),
        ("templates/widgets.yaml", &large),
        ("templates/gadget.yaml", &own("Gadget")),
        ("templates/web.yaml", &behind("web", DEPLOYMENT)),
        ("templates/widget.yaml", &behind("widget", &own("Widget"))),
        ("ci/a-values.yaml", "web: true"),
        ("ci/b-values.yaml", "widget: true"),
    ];
    chart(&project, "web", &files);
    // Helm cannot install an object beside the template of its CRD, which must still show.
    let (ran, report) = project.report(1, &["gate", "web", "--helm", "4", "--no-explore", "-j", "1", "-vv"]);
    let faults = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "note");
    assert_eq!(Vec::from_iter(faults.map(|finding| &finding["variants"])), [&json!(["ci/b-values.yaml"])]);
    let installs: Vec<&str> = ran.stderr.lines().filter(|line| line.contains("helm install")).collect();
    assert_eq!(Vec::from_iter(installs.iter().take(3).map(|line| line.contains("--skip-crds"))), [false, true, true]);
    assert_eq!(Vec::from_iter(installs.iter().take(2).map(|line| line.ends_with("/web'"))), [true, false]);
}

#[test]
fn a_dependency_that_is_turned_off_takes_its_crds_along() {
    let project = Project::new();
    let widget = "{ apiVersion: example.com/v1, kind: Widget, metadata: { name: one{{ if not .Values.crds.enabled }}-off{{ end }} } }";
    let files = [("templates/widget.yaml", widget), ("values.yaml", "crds: { enabled: true }")];
    chart(&project, "web", &[&files[..], &[("ci/off-values.yaml", "crds: { enabled: false }")]].concat());
    chart(&project, "web/charts/crds", &[("crds/widgets.yaml", WIDGETS)]);
    let dependencies = json!([{ "name": "crds", "version": "1.0.0", "condition": "crds.enabled" }]);
    let metadata = json!({ "apiVersion": "v2", "name": "web", "version": "1.0.0", "dependencies": dependencies });
    project.write("web/Chart.yaml", metadata.to_string());
    let (_, report) = project.report(1, &["gate", "web", "--helm", "4", "--no-explore"]);
    assert_eq!(report["findings"][0]["variants"], json!(["ci/off-values.yaml"]));
}

/// Each is rendered again with its companions while the renders of the next ones are half done.
#[test]
fn many_switches_that_ask_for_values_hold_nothing_up() {
    let project = Project::new();
    let template = |number| {
        let data = format!(r#"{{ a: {{{{ required "name a host" .Values.part{number}.host | quote }}}} }}"#);
        let object = format!("kind: ConfigMap\napiVersion: v1\nmetadata: {{ name: part{number} }}\ndata: {data}");
        format!("{{{{ if .Values.part{number}.enabled }}}}\n---\n{object}\n{{{{ end }}}}\n")
    };
    let values: String = (0..24).map(|number| format!("part{number}: {{ enabled: false, host: '' }}\n")).collect();
    chart(
        &project,
        "web",
        &[("values.yaml", &values), ("templates/all.yaml", &String::from_iter((0..24).map(template)))],
    );
    let (ran, report) = project.report(0, &["gate", "web", "--quick", "--helm", "3"]);
    assert_eq!(report["gate"]["charts"][0]["coverage"]["templates"]["rendered"], 1);
    assert!(!ran.stdout.contains("name a host"), "{}", ran.stdout);
}
