use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::gate::templates::Outline;
use crate::host::files;
use crate::input;
use crate::model::event::Events;
use crate::model::gate::NamedVariant;
use crate::model::release::Provider;
use crate::model::version::{Helm, Minor, Version};
use crate::plan::{self, Choice};
use crate::programs::{Cache, Programs};

/// All that goes into a key.
struct Inputs {
    folder: TempDir,
    tool: &'static [u8],
    crds: CrdSource,
    target: Target,
    job: GateJob,
    programs: Vec<Provenance>,
}

fn target_in(folder: &Path, name: &str) -> Target {
    let copy = |name: &str| {
        let path = folder.join(name);
        ChartCopy { files: input::chart::read(&path, Path::new("")).unwrap(), path }
    };
    let ChartCopy { path: current, files } = copy(name);
    let chart = ReadyChart {
        files,
        current,
        next: Vec::new(),
        text: Default::default(),
        tree: Default::default(),
        outline: Outline::of(&Default::default(), &[]),
        has_malformed_kube_version: false,
        previous: Some(Ok(copy("earlier"))),
        history: None,
        unraised: None,
    };
    Target {
        name: "web".to_owned(),
        argument: "web".to_owned(),
        folder: None,
        config: Default::default(),
        flags: Vec::new(),
        content: Content::Chart(Box::new(chart)),
        baseline: None,
    }
}

impl Inputs {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        for name in ["web", "earlier", "needed", "baseline"] {
            files::write(&folder.path().join(name).join("Chart.yaml"), "{ name: web, version: 1.0.0 }").unwrap();
            files::write(&folder.path().join(name).join("templates/a.yaml"), "a").unwrap();
        }
        files::write(&folder.path().join("crds").join(CATALOG[0].path), "a").unwrap();
        let mut target = target_in(folder.path(), "web");
        let chart = Chart::Path(folder.path().join("needed"));
        target.config.prerequisites.push(Prerequisite::Chart { chart, namespace: None, values: Default::default() });
        let choice = Choice::everything_on([Minor(34).into()]);
        let job = plan::gate::jobs(&input::matrix::default_in(folder.path()), &[target.candidate()], &choice).remove(0);
        let program =
            |name: &str| Provenance { name: name.into(), version: Some(Version(1, 0, 0)), source: "a".into() };
        let (crds, programs) =
            (CrdSource::Folder(folder.path().join("crds")), ["kubernetes", "helm"].map(program).into());
        Self { folder, tool: b"tool", crds, target, job, programs }
    }

    fn write(&self, name: &str, text: &str) {
        files::write(&self.folder.path().join(name), text).unwrap();
    }

    fn baseline(&mut self, template: &str) {
        self.write("baseline/templates/a.yaml", template);
        self.target.baseline = Some(Ok(target_in(self.folder.path(), "baseline").into()));
    }

    fn chart(&mut self) -> &mut ReadyChart {
        let Content::Chart(chart) = &mut self.target.content else { panic!("it is a chart") };
        chart
    }

    fn manifests(&mut self, name: &str, line: usize, has_previous: bool) {
        let rendered = Rendered { line: Some(line), ..Rendered::new(json!({ "kind": name }), "a.yaml".to_owned()) };
        self.target.content =
            Content::Manifests { objects: vec![Arc::new(rendered)], previous: has_previous.then(Vec::new) };
    }

    fn key(&self) -> Option<String> {
        let programs = Programs::new(Cache::locate().unwrap(), Vec::new(), Events::ignored());
        let key = Key::of_bytes(self.tool).with_crds(&CrdFiles::new(&programs, Some(self.crds.clone())))?;
        Some(key.with_target(&self.target)?.with_job(&self.job, &self.programs)?.finish())
    }
}

type Change = fn(&mut Inputs);

fn key_after(change: Change) -> Option<String> {
    let mut inputs = Inputs::new();
    change(&mut inputs);
    inputs.key()
}

#[test]
fn each_input_alters_the_key() {
    let changes: &[(&str, Change)] = &[
        ("nothing", |_| {}),
        ("the tool", |own| own.tool = b"another"),
        ("a template", |own| own.write("web/templates/a.yaml", "b")),
        ("a new empty file", |own| own.write("web/files/empty", "")),
        ("another new empty file", |own| own.write("web/files/other", "")),
        ("a dependency", |own| own.write("web/charts/db/values.yaml", "a: 1")),
        ("a ci file", |own| own.chart().files.ci.push(("ci/a-values.yaml".to_owned(), json!({ "a": 1 }).into()))),
        ("the earlier release", |own| own.write("earlier/templates/a.yaml", "b")),
        ("no earlier release", |own| own.chart().previous = None),
        ("a lack of one", |own| own.chart().previous = Some(Err("it is new".to_owned()))),
        ("a baseline", |own| own.baseline("a")),
        ("its template", |own| own.baseline("b")),
        ("a baseline that lacks the chart", |own| own.target.baseline = Some(Err("it is new".to_owned()))),
        ("a job for a baseline", |own| own.job.scope.baseline = Some(Default::default())),
        ("a prerequisite", |own| own.write("needed/templates/a.yaml", "b")),
        ("a required object", |own| own.target.config.prerequisites.push(Prerequisite::Objects(vec![json!({})]))),
        ("a values file", |own| own.target.config.values = json!({ "a": 1 }).into()),
        ("its content", |own| own.target.config.values = json!({ "a": 2 }).into()),
        ("--set", |own| own.target.config.values.assignments.push("a=1".to_owned())),
        ("a named variant", |own| {
            let variant = NamedVariant { name: "a".to_owned(), values: Default::default(), k8s: Default::default() };
            own.target.config.variants.push(variant);
        }),
        ("a sample", |own| own.target.config.samples.push(json!({}))),
        ("the namespace", |own| own.target.config.namespace = Some("a".to_owned())),
        ("the release", |own| own.target.config.release_name = Some("a".to_owned())),
        ("skip-switches", |own| own.target.config.skip_switches.push("a".to_owned())),
        ("--variant", |own| own.target.config.only_variants.push("a".to_owned())),
        ("--no-explore", |own| own.target.config.skips_exploring = true),
        ("--timeout", |own| own.target.config.timeout = Some(Duration::from_secs(1))),
        ("the path in commands", |own| own.target.argument.push('/')),
        ("the flags in commands", |own| own.target.flags.push("--crds".to_owned())),
        ("--quick", |own| own.job.scope.is_quick = true),
        ("a part", |own| {
            let jobs = vec![GateJob { cost: 100, ..own.job.clone() }];
            own.job.scope.part = plan::shard::Shard { index: 1, count: 2 }.cut(jobs, GateJob::weight).remove(0).1;
        }),
        ("the version", |own| own.job.spec.k8s = Minor(33).into()),
        ("the next version", |own| own.job.successor = Some(Minor(35).into())),
        ("a feature gate", |own| _ = own.job.spec.settings.feature_gates.insert("A".to_owned(), true)),
        ("a server's flag", |own| _ = own.job.spec.settings.apiserver_flags.insert("v".into(), "2".into())),
        ("the provider", |own| own.job.provider = Some(Provider::named("eks"))),
        ("the Helms", |own| own.job.subjects[0].helm = Some(Helm::Major(4))),
        ("the server's patch", |own| own.programs[0].version = Some(Version(1, 0, 1))),
        ("Helm's patch", |own| own.programs[1].version = Some(Version(1, 0, 1))),
        ("a program's source", |own| own.programs[0].source.push('b')),
        ("a CRD", |own| own.write(&format!("crds/{}", CATALOG[0].path), "b")),
        ("no CRDs", |own| own.crds = CrdSource::Off),
        ("the pinned CRDs", |own| own.crds = "http://127.0.0.1:1".parse().unwrap()),
        ("manifests", |own| own.manifests("A", 1, false)),
        ("their content", |own| own.manifests("B", 1, false)),
        ("their lines", |own| own.manifests("A", 2, false)),
        ("their earlier state", |own| own.manifests("A", 1, true)),
    ];
    let mut seen = HashMap::new();
    for (name, change) in changes {
        assert_eq!(seen.insert(key_after(*change).unwrap(), name), None, "{name}");
    }
}

#[test]
fn private_directories_and_a_charts_place_in_the_run_do_not() {
    assert_eq!(key_after(|_| {}), key_after(|own| own.job.chart = 7));
}

#[test]
fn what_lies_out_of_sight_leaves_no_key() {
    assert_eq!(key_after(|own| own.write("web/values.schema.json", r#"{ "$ref": "file:///schema.json" }"#)), None);
    let with_a_file: Change = |own| {
        let file = own.folder.path().join("web/Chart.yaml").display().to_string();
        own.job.spec.settings.apiserver_flags.insert("admission-control-config-file".to_owned(), file);
    };
    assert_eq!(key_after(with_a_file), None);
}
