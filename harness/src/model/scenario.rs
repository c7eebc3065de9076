//! A scenario, read and checked, with each case's variables filled in.

use std::path::PathBuf;
use std::sync::Arc;

use super::mask::MaskRule;
use super::matrix::DEFAULT_PROFILE;
use super::range::Range;
use super::step::Step;

#[derive(Debug)]
pub struct Scenario {
    /// The path of its folder below the scenarios, with `/` between the parts.
    pub name: String,
    pub folder: PathBuf,
    /// Its file, from the repository's root.
    pub file: Option<String>,
    /// Whether it may name files outside its folder.
    pub reaches_outside: bool,
    pub about: String,
    pub k8s: Range,
    pub requires_containers: bool,
    /// Local images for the nodes, beyond those that its objects name.
    pub images: Vec<String>,
    pub profiles: Vec<String>,
    pub masks: Vec<MaskRule>,
    /// What must have run on its cluster before it. It has one case, and records nothing.
    pub setup: Option<Arc<Scenario>>,
    /// Where it does not get a new one, on a cluster of our own.
    pub namespace: Option<&'static str>,
    /// Never empty: a scenario without `cases` has one with no name.
    pub cases: Vec<Case>,
}

#[derive(Debug)]
pub struct Case {
    pub name: Option<String>,
    pub k8s: Range,
    pub steps: Vec<Step>,
    /// They gather evidence once one of the steps has failed.
    pub on_failure: Vec<Step>,
}

impl Scenario {
    /// One with only these steps, which is not found among the project's scenarios.
    pub fn of_steps(name: String, folder: PathBuf, namespace: &'static str, steps: Vec<Step>) -> Self {
        Self {
            name,
            folder,
            file: None,
            reaches_outside: true,
            about: String::new(),
            k8s: Range::default(),
            requires_containers: false,
            images: Vec::new(),
            profiles: vec![DEFAULT_PROFILE.to_owned()],
            masks: Vec::new(),
            setup: None,
            namespace: Some(namespace),
            cases: vec![Case { name: None, k8s: Range::default(), steps, on_failure: Vec::new() }],
        }
    }
}
