//! Reads the steps that prepare a cluster.

use std::path::Path;

use super::node::Node;
use super::paths::real;
use super::source;
use super::steps::{self, Scope};
use super::variables::Variables;
use crate::model::error::Result;
use crate::model::matrix::Matrix;
use crate::model::scenario::Scenario;
use crate::model::step::Step;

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
