//! Reads a `scenario.yaml`.

use std::path::Path;
use std::sync::Arc;

use super::fields::Fields;
use super::node::Node;
use super::paths::{relative_name, repository_root};
use super::steps::{self, Scope};
use super::variables::Variables;
use super::{mask, setup, source, yaml};
use crate::model::error::Result;
use crate::model::matrix::{DEFAULT_PROFILE, Matrix};
use crate::model::range::Range;
use crate::model::scenario::{Case, Scenario};

const KEYS: [&str; 12] = [
    "about",
    "steps",
    "k8s",
    "requires",
    "images",
    "profiles",
    "mask",
    "vars",
    "cases",
    "setup",
    "on-failure",
    "snapshot",
];

pub fn read(name: String, file: &Path, matrix: &Matrix) -> Result<Scenario> {
    let document = yaml::document(&source::read(file)?)?;
    let fields = Fields::new(&document, &KEYS)?;
    let mut profiles = fields.each("profiles", |name| name.one_of("profile", &matrix.profile_names()))?;
    profiles.sort_by_key(|profile| (profile != DEFAULT_PROFILE, profile.clone()));
    profiles.dedup();
    if profiles.is_empty() {
        profiles.push(DEFAULT_PROFILE.to_owned());
    }
    let cases = cases(&fields, &profiles, matrix)?;
    let steps = cases.iter().flat_map(|case| case.steps.iter().chain(&case.on_failure));
    let reaches_outside =
        steps.map(|step| &step.place).chain([&document.place]).any(|own| own.source.text.contains("../"));
    Ok(Scenario {
        name,
        folder: file.parent().unwrap_or(file).to_owned(),
        file: Some(relative_name(&repository_root(file), file)),
        reaches_outside,
        about: fields.or_default("about", Node::string)?.trim().to_owned(),
        k8s: fields.or_default("k8s", Node::range)?,
        requires_containers: !fields.each("requires", |need| need.one_of("requirement", &["containers"]))?.is_empty(),
        images: fields.each("images", Node::string)?,
        masks: fields.each("mask", mask::read)?,
        setup: fields.optional("setup", |file| setup::shared(file, matrix).map(Arc::new))?,
        namespace: None,
        cases,
        profiles,
    })
}

fn cases(fields: &Fields, profiles: &[String], matrix: &Matrix) -> Result<Vec<Case>> {
    let steps = fields.require("steps", "steps: [{ apply: manifest.yaml }]")?;
    let shared = Variables::default().with(fields.get("vars"))?;
    let declared = fields.or_default("cases", Node::entries)?;
    let names = declared.iter().map(|(name, _)| name.text()).collect::<Result<Vec<_>>>()?;
    let profiles: Vec<&str> = profiles.iter().map(String::as_str).collect();
    let case = |name: Option<String>, k8s: Range, variables: Variables| {
        let scope = Scope {
            variables: &variables,
            case: name.as_deref(),
            cases: &names,
            profiles: &profiles,
            versions: &matrix.k8s,
            is_recorded: fields.optional("snapshot", Node::boolean)?.unwrap_or(true),
            included_by: &[],
        };
        let on_failure = fields.or_default("on-failure", |node| steps::expand(node, &scope))?;
        Ok(Case { steps: steps::read(steps, &scope)?, on_failure, name, k8s })
    };
    if declared.is_empty() {
        return Ok(vec![case(None, Range::default(), shared)?]);
    }
    let read = |(name, body): &(Node, Node)| {
        let fields = Fields::new(body, &["vars", "k8s"])?;
        case(Some(case_name(name)?), fields.or_default("k8s", Node::range)?, shared.clone().with(fields.get("vars"))?)
    };
    declared.iter().map(read).collect()
}

fn case_name(node: &Node) -> Result<String> {
    let name = node.text()?;
    if name.starts_with('@') || name.strip_prefix("helm").is_some_and(|rest| rest.parse::<u32>().is_ok()) {
        let help =
            "directories named `@…` hold a profile's snapshots, and `helm<N>` a Helm major's; choose another name";
        return Err(node.error(format!("a case cannot be named `{name}`")).help(help));
    }
    node.folder_name()
}
