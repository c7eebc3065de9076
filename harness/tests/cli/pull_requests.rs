//! What a pull request newly breaks, and what it changes.

use serde_json::{Value, json};

use crate::charts::{DEPLOYMENT, OLD_BUDGET, WIDGETS, chart, found};
use crate::support::{CONFIG_MAP, Project, assert_has};

const GATE: [&str; 4] = ["gate", "--helm", "4", "--no-explore"];

/// Each as `status rule field`, without the notes.
fn standings(findings: &Value) -> Vec<String> {
    let faults = findings.as_array().unwrap().iter().filter(|own| own["severity"] != "note");
    let line = |own: &Value| ["chart", "status", "rule", "field"].map(|key| own[key].as_str().unwrap_or("-")).join(" ");
    let mut lines: Vec<String> = faults.map(line).collect();
    lines.sort();
    lines
}

fn edit(project: &Project, file: &str, old: &str, new: &str) {
    assert_has(&project.read(file), &[old]);
    project.write(file, project.read(file).replace(old, new));
}

#[test]
fn only_a_new_finding_fails_and_an_old_one_hides_none() {
    let mut project = Project::new();
    let with = |more: &str| DEPLOYMENT.replace("image: web", &format!("image: web, {more}"));
    let lacks_a_secret = with("envFrom: [{ secretRef: { name: absent } }]");
    chart(&project, "charts/installed", &[("templates/web.yaml", &lacks_a_secret), ("templates/old.yaml", OLD_BUDGET)]);
    chart(&project, "charts/typo", &[("templates/web.yaml", &with("comand: [a]"))]);
    chart(&project, "charts/hidden", &[("templates/web.yaml", &with("tty: 1"))]);
    project.write(".gitignore", "*.json\n*.sarif");
    project.commit_all();
    let gate = [&GATE[..], &["--baseline", "main"]].concat();

    // An edit moves the old faults to other lines and other places in their lists, and fixes one.
    std::fs::remove_file(project.path("charts/installed/templates/old.yaml")).unwrap();
    edit(
        &project,
        "charts/typo/templates/web.yaml",
        "containers: [",
        "# More.\n      containers: [{ name: a, image: a }, ",
    );
    let (ran, before) = project.report(0, &gate);
    assert!(standings(&before["findings"]).iter().all(|line| line.contains(" existing ")), "{}", ran.stdout);
    assert_eq!(standings(&before["findings"]).len(), 3, "{}", ran.stdout);
    assert_eq!(standings(&before["fixed"]), ["installed - api-not-served apiVersion"]);
    assert_has(&ran.stdout, &["typo has only existing faults on 1.34", "new: 0 errors", "3 existing, 1 fixed"]);

    // The server stops at the old value of the wrong type, and says nothing of the new one.
    edit(&project, "charts/hidden/templates/web.yaml", "tty: 1", "tty: 1, workingDir: [a]");
    edit(&project, "charts/typo/templates/web.yaml", "comand", "argz: [b], comand");
    chart(&project, "charts/young", &[("templates/old.yaml", OLD_BUDGET)]);
    for shard in ["1", "2"] {
        let (part, report) = (format!("{shard}/2"), format!("json={shard}.json"));
        project.command(&gate).args(["--shard", &part, "--report", &report]).output().unwrap();
    }
    project.set_env("GITHUB_ACTIONS", "true");
    project.set_env("GITHUB_STEP_SUMMARY", "");
    let (ran, after) = project.report(1, &["merge", "1.json", "2.json", "--report", "sarif=all.sarif"]);
    let new: Vec<String> = standings(&after["findings"]).into_iter().filter(|line| line.contains(" new ")).collect();
    let starts = [
        "hidden new rejected",
        "typo new field-dropped spec.template.spec.containers[1].argz",
        "young new api-not-served",
    ];
    assert!(new.len() == 3 && new.iter().zip(starts).all(|(line, start)| line.starts_with(start)), "{}", ran.stdout);
    assert_eq!(ran.stdout.lines().filter(|line| line.starts_with("::")).count(), 3);
    assert_eq!(project.read("all.sarif").matches(r#""baselineState": "new""#).count(), 3);
    let id = |report: &Value| {
        let old = |own: &&Value| own["field"].as_str().is_some_and(|field| field.ends_with("comand"));
        report["findings"].as_array().unwrap().iter().find(old).unwrap()["id"].as_str().unwrap().to_owned()
    };
    assert_eq!(id(&before), id(&after));
}

#[test]
fn a_baseline_that_cannot_be_had_is_an_error() {
    let project = Project::new();
    chart(&project, "app", &[("templates/map.yaml", CONFIG_MAP)]);
    project.commit_all();
    for baseline in ["origin/main", "absent.tgz"] {
        assert_has(&project.run(2, &["gate", "app", "--baseline", baseline]).stderr, &[baseline]);
    }
}

#[test]
fn the_report_says_what_the_upgrade_did() {
    let project = Project::new();
    let labelled =
        DEPLOYMENT.replace("{ labels: { app: web } }", "{ labels: { app: web, at: 'v{{ .Chart.Version }}' } }");
    let rbac = "apiVersion: rbac.authorization.k8s.io/v1\nmetadata: { name: web }\n";
    let role = format!("{rbac}kind: Role\nrules: [{{ apiGroups: [''], resources: [pods], verbs: [get] }}]");
    let binding = format!(
        "{rbac}kind: RoleBinding\nroleRef: {{ kind: Role, name: web }}\nsubjects: [{{ kind: ServiceAccount, name: default }}]"
    );
    let service = "apiVersion: v1\nkind: Service\nmetadata: { name: web }\nspec: { type: ClusterIP, selector: { app: web }, ports: [{ port: 80 }] }";
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: { name: web }\nstringData: { fixed: first-password }";
    let files =
        [("web", labelled.as_str()), ("role", &role), ("binding", &binding), ("service", service), ("secret", secret)];
    for folder in ["charts/bumped", "charts/edited", "charts/forgotten"] {
        chart(&project, folder, &[]);
        files.iter().for_each(|(name, text)| project.write(&format!("{folder}/templates/{name}.yaml"), text));
    }
    project.write("ct.yaml", "chart-dirs: [charts]");
    project.commit_all();
    ["bumped", "edited"].iter().for_each(|name| edit(&project, &format!("charts/{name}/Chart.yaml"), "1.0.0", "1.0.1"));
    edit(&project, "charts/forgotten/templates/role.yaml", "rules:", "# A comment.\nrules:");
    edit(&project, "charts/edited/Chart.yaml", "name:", "kubeVersion: '>=1.18.0-0'\nname:");
    edit(&project, "charts/edited/templates/service.yaml", "ClusterIP", "LoadBalancer");
    edit(&project, "charts/edited/templates/secret.yaml", "first", "second");
    edit(&project, "charts/edited/templates/web.yaml", "image: web", "image: 'web:2'");
    std::fs::remove_file(project.path("charts/edited/templates/binding.yaml")).unwrap();

    let formats = ["--report=comment=comment.md", "--report=html=page.html", "--from", "main"];
    let (ran, report) = project.report(0, &[&GATE[..], &formats].concat());
    let [bumped, edited, _] = &report["gate"]["charts"].as_array().unwrap()[..] else { panic!("{}", ran.stdout) };
    assert_eq!(bumped["changes"], json!([]));
    let one_line = "bumped 1.0.0 → 1.0.1: only the version changes, and new labels restart Deployment/web; no break was found\nedited ";
    assert_has(&ran.stdout, &[one_line]);
    let changes = edited["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|own| format!("{} {}", own["change"], own["object"]).replace('"', ""));
    assert_eq!(
        Vec::from_iter(changes),
        ["removed RoleBinding/web", "changed Deployment/web", "changed Secret/web", "changed Service/web"]
    );
    let effects = json!({
        "restarts": ["Deployment/web"],
        "rights": ["ServiceAccount/default loses get on pods in the release's namespace"],
        "exposure": ["Service/web becomes reachable from outside, by a LoadBalancer to port 80"],
        "images": ["Deployment/web: web → web:2"],
    });
    assert_eq!((&edited["release"]["effects"], &edited["release"]["k8s-lost"]), (&effects, &json!(["1.17"])));
    assert_eq!(standings(&report["findings"]), ["forgotten - version-not-raised version"]);
    for file in ["comment.md", "page.html", "report.json"] {
        let text = project.read(file);
        assert_has(&text, &["+  type: LoadBalancer", "+  fixed:", "it is breaking, and its version does not say so"]);
        assert!(!text.contains("-password") && !text.contains("c2Vjb25k"), "{file}");
    }
}

#[test]
fn a_crd_is_compared_wherever_it_lies() {
    let project = Project::new();
    let switched = format!("{{{{ if .Values.crds }}}}\n{WIDGETS}{{{{ end }}}}");
    let ruled = WIDGETS.replace("{ size: { type: integer } }", "{ size: { type: integer }, most: { type: integer } }");
    let files = [
        ("charts/folder/crds/widgets.yaml", WIDGETS, "size:", "extent:"),
        ("charts/switched/templates/widgets.yaml", &switched, "integer", "string"),
        ("charts/major/crds/widgets.yaml", WIDGETS, "integer", "integer, minimum: 1"),
        ("charts/defaulted/crds/widgets.yaml", WIDGETS, "integer", "integer, default: 1"),
        (
            "charts/ruled/crds/widgets.yaml",
            &ruled,
            "object,",
            "object, x-kubernetes-validations: [{ rule: '!has(self.size) || !has(self.most) || self.size <= self.most' }],",
        ),
        ("plain/widgets.yaml", WIDGETS, "integer", "integer, maximum: 5"),
    ];
    files.iter().for_each(|(file, text, ..)| project.write(file, text));
    for name in ["folder", "switched", "major", "defaulted", "ruled"] {
        chart(
            &project,
            &format!("charts/{name}"),
            &[("values.yaml", "crds: false"), ("templates/map.yaml", CONFIG_MAP)],
        );
    }
    project.commit_all();
    files.iter().for_each(|(file, _, old, new)| edit(&project, file, old, new));
    edit(&project, "charts/major/Chart.yaml", "1.0.0", "2.0.0");

    let (ran, report) = project.report(1, &[&GATE[..], &["charts", "--quick", "--from", "main"]].concat());
    let breaks = report["findings"].as_array().unwrap().iter().filter(|own| own["rule"] == "crd-incompatible");
    let breaks = breaks.map(|own| format!("{} {}", own["severity"], own["chart"]).replace('"', ""));
    assert_eq!(
        Vec::from_iter(breaks),
        ["error folder", "error ruled", "error switched", "warning defaulted", "warning major"],
        "{}",
        ran.stdout
    );
    assert_has(
        &ran.stdout,
        &[r#"v1 kept size of {"size":1}, and now drops it"#, "the default of size was nothing, and is now 1"],
    );

    let (ran, report) = project.report(1, &["gate", "plain", "--from", "main"]);
    assert_eq!(found(&report), ["error crd-incompatible CustomResourceDefinition/widgets.example.com"]);
    assert_has(&ran.stdout, &[r#"v1 took {"size":6}, and now rejects it"#, "plain: 1 object changed; it is breaking"]);
}

#[test]
fn a_value_is_removed_only_where_renders_show_it() {
    let project = Project::new();
    let map = |data: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{ name: web }}\ndata:\n  a: b\n{data}");
    let old = map(
        "  mode: {{ .Values.mode }}\n  name: {{ .Values.name }}\n  {{- if .Values.cache.enabled }}\n  size: '{{ .Values.cache.size }}'\n  {{- end }}\n  \
         {{- if .Values.extra.enabled }}\n  port: '{{ .Values.extra.port }}'\n  {{- end }}",
    );
    let values =
        "mode: fast\nname: web\nnever: 1\ncache: { enabled: false, size: 1 }\nextra: { enabled: false, port: 80 }";
    chart(&project, "old", &[("templates/map.yaml", &old), ("values.yaml", values)]);
    let new = map(
        "  {{- if .Values.mode }}{{ fail \"mode is gone\" }}{{ end }}\n  name: {{ .Values.name | default \"web\" }}\n  \
         {{- if .Values.extra.enabled }}\n  port: '80'\n  {{- end }}",
    );
    chart(&project, "new", &[("templates/map.yaml", &new), ("values.yaml", "extra: { enabled: false }")]);
    let (ran, report) = project.report(0, &["gate", "new", "--helm", "4", "--quick", "--from", "old"]);
    let removed = ["new - value-removed cache", "new - value-removed extra.port", "new - value-removed mode"];
    assert_eq!(standings(&report["findings"]), removed, "{}", ran.stdout);
    assert_has(
        &ran.stdout,
        &["is now rejected", "mode is gone", "values removed: mode, name, never, cache, extra.port"],
    );
}
