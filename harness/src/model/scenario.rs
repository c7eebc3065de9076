//! A scenario, read and checked, with each case's variables filled in.

use std::path::PathBuf;

use super::mask::MaskRule;
use super::range::Range;
use super::step::Step;

#[derive(Debug)]
pub struct Scenario {
    /// The path of its folder below the scenarios, with `/` between the parts.
    pub name: String,
    pub folder: PathBuf,
    /// Its file, from the repository's root.
    pub file: String,
    /// Whether it may name files outside its folder.
    pub reaches_outside: bool,
    pub about: String,
    pub k8s: Range,
    pub requires_containers: bool,
    /// Local images for the nodes, beyond those that its objects name.
    pub images: Vec<String>,
    pub profiles: Vec<String>,
    pub masks: Vec<MaskRule>,
    /// Never empty: a scenario without `cases` has one with no name.
    pub cases: Vec<Case>,
}

#[derive(Debug)]
pub struct Case {
    pub name: Option<String>,
    pub k8s: Range,
    pub steps: Vec<Step>,
}
