//! Reads the steps that prepare a cluster.

use std::path::Path;

use super::manifest::{self, Naming};
use super::node::{Content, Node};
use super::paths::real;
use super::steps::{self, Scope};
use super::variables::Variables;
use super::{chart, source, yaml};
use crate::model::error::{Place, Result};
use crate::model::matrix::Matrix;
use crate::model::release::{Chart, HelmStep, Verb};
use crate::model::scenario::Scenario;
use crate::model::step::{Action, ApplyMode, Step, Write};

/// A set-up's objects go here unless they name another namespace, so that scenarios know where to find them.
const NAMESPACE: &str = "kubecompat-setup";

/// The file that a scenario's `setup` names. It is the same for all that name it, so it sees none of their variables.
pub(super) fn shared(named: &Node, matrix: &Matrix) -> Result<Scenario> {
    let file = real(&named.existing_path()?);
    let steps = of_file(&file, matrix)?;
    for step in &steps {
        if step.action.upgrades_the_cluster() || step.action.sets_metrics() {
            return Err(step.place.error("a shared set-up cannot do this").help("move the step into the scenarios"));
        }
        // Programs on the host's network take turns, and this one's would never end.
        if step.action.served_program().is_some_and(|program| !program.as_pod && !program.until_exit) {
            let help = "give it a `command` and `as-pod: true`, or `include` this file in each scenario";
            return Err(step.place.error("a program that scenarios share needs a network of its own").help(help));
        }
    }
    Ok(Scenario::of_steps(source::shown(&file), file.with_file_name(""), NAMESPACE, steps))
}

/// What a `--setup` of `exec` names: a chart, a file of steps, or manifests.
pub fn steps_at(path: &Path, matrix: &Matrix, has_real_pods: bool) -> Result<Vec<Step>> {
    let shown = source::shown(path);
    // The path is read as if a file in the working directory had named it.
    let named = Node { place: flag_place("--setup", &shown), content: Content::text(&shown) };
    let step = |verb: &str, action: Action| Step {
        is_recorded: false,
        ..Step::new(format!("{verb} {shown}"), named.place.clone(), action)
    };
    let is_archive = path.extension().is_some_and(|ending| ending == "tgz");
    if is_archive || path.join("Chart.yaml").is_file() || (!path.exists() && shown.contains("://")) {
        let stem = || {
            shown.rsplit('/').next().unwrap_or_default().split(['.', ':', '@']).next().unwrap_or_default().to_owned()
        };
        let install = HelmStep {
            verb: Verb::Install(match chart::named(&named)? {
                Chart::Path(path) => Chart::Path(real(&path)),
                remote => remote,
            }),
            release: chart::name_of(path).unwrap_or_else(stem).to_lowercase(),
            values: Vec::new(),
            provider: None,
            stand_in: !has_real_pods,
        };
        return Ok(vec![step("helm install", Action::Helm(install))]);
    }
    let has_steps = |own: &Node| own.list().is_ok() || (own.get("steps").is_some() && own.get("kind").is_none());
    if named.existing_path()?.is_file() && yaml::documents(&source::read(path)?)?.first().is_some_and(has_steps) {
        return of_file(&real(path), matrix);
    }
    let objects = manifest::of_step(&named, &Variables::default(), Naming::Required)?;
    // An operator's CRDs are often too large for the annotation of a client-side apply.
    Ok(vec![step("apply", Action::Apply(Write { objects, ..Write::default() }, ApplyMode::Server))])
}

/// Stands for a word of the command line, where a step's file and line would.
pub fn flag_place(flag: &str, text: &str) -> Place {
    Place { source: source::from_text(flag, text.to_owned()), span: 0..text.len() }
}

fn of_file(file: &Path, matrix: &Matrix) -> Result<Vec<Step>> {
    let scope = Scope {
        variables: &Variables::default(),
        case: None,
        cases: &[],
        profiles: &matrix.profile_names(),
        versions: &matrix.k8s,
        is_recorded: false,
        included_by: &[],
    };
    let steps = steps::of_file(file, &scope)?;
    steps::check_ids(&steps)?;
    Ok(steps.into_iter().map(|step| Step { is_recorded: false, ..step }).collect())
}
