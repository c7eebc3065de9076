//! Reads the steps of another file.

use std::path::Path;

use super::written::Scope;
use crate::input::fields::Fields;
use crate::input::node::Node;
use crate::input::paths::real;
use crate::input::{source, yaml};
use crate::model::error::Result;
use crate::model::step::Step;

pub const KEY: &str = "include";
pub const OPTIONS: [&str; 4] = ["vars", "k8s", "case", "snapshot"];

/// The steps that an `include` stands for.
pub fn read(node: &Node, scope: &Scope) -> Result<Vec<Step>> {
    let fields = Fields::new(node, &[&[KEY][..], &OPTIONS].concat())?;
    if !scope.includes(&fields)? {
        return Ok(Vec::new());
    }
    let named = fields.require(KEY, "include: steps.yaml")?;
    let file = named.existing_path()?;
    if scope.included_by.contains(&real(&file)) {
        return Err(named.error(format!("{} includes itself", source::shown(&file))));
    }
    let variables = &scope.variables.clone().with(fields.get("vars"))?;
    let is_recorded = fields.optional("snapshot", Node::boolean)?.unwrap_or(scope.is_recorded);
    let steps = of_file(&file, &Scope { variables, is_recorded, ..*scope })
        .map_err(|error| error.evidence(format!("included at {}", node.place)))?;
    let range = fields.or_default("k8s", Node::range)?;
    Ok(steps.into_iter().map(|step| Step { k8s: step.k8s.within(&range), ..step }).collect())
}

/// A list of steps, or a map with `steps` and the defaults of their `vars`.
pub fn of_file(file: &Path, scope: &Scope) -> Result<Vec<Step>> {
    let document = yaml::document(&source::read(file)?)?;
    let fields = document.is_map().then(|| Fields::new(&document, &["about", "vars", "steps"])).transpose()?;
    let steps =
        fields.as_ref().map_or(Ok(&document), |own| own.require("steps", "steps: [{ apply: manifest.yaml }]"))?;
    let variables = &scope.variables.over(document.get("vars"))?;
    let included_by = &[scope.included_by, &[real(file)]].concat();
    super::expand(steps, &Scope { variables, included_by, ..*scope })
}
