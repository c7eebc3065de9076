//! What the gate is told: `[gate]` in `matrix.toml`, and the flags that override it.

use std::path::PathBuf;

use serde_json::Value;

use super::finding::Waiver;
use super::range::Range;
use super::release::Chart;
use super::rule::Severity;
use super::step::Step;
use super::values::Values;

#[derive(Clone, Debug, Default)]
pub struct GateConfig {
    pub fail_on: Severity,
    pub ct_config: Option<PathBuf>,
    /// For a chart with no table of its own.
    pub defaults: ChartConfig,
    pub charts: Vec<(PathBuf, ChartConfig)>,
    pub waivers: Vec<Waiver>,
}

#[derive(Clone, Debug, Default)]
pub struct ChartConfig {
    pub from: Option<Previous>,
    /// Beneath every variant.
    pub values: Values,
    pub namespace: Option<String>,
    pub release_name: Option<String>,
    pub samples: Vec<Value>,
    pub prerequisites: Vec<Prerequisite>,
    pub skip_switches: Vec<String>,
    pub variants: Vec<NamedVariant>,
    pub serve: Vec<Step>,
    /// Empty for the default alone.
    pub profiles: Vec<String>,
}

/// The release to upgrade from.
#[derive(Clone, Debug)]
pub enum Previous {
    Chart(Chart),
    /// The chart's own folder, as it was at this git ref.
    Ref(String),
}

#[derive(Clone, Debug)]
pub enum Prerequisite {
    Objects(Vec<Value>),
    Chart { chart: Chart, namespace: Option<String>, values: Values },
}

#[derive(Clone, Debug)]
pub struct NamedVariant {
    pub name: String,
    pub values: Values,
    pub k8s: Range,
}

/// What the gate takes from chart-testing's configuration. Paths are from the repository's root.
#[derive(Clone, Debug, Default)]
pub struct CtConfig {
    pub chart_dirs: Vec<String>,
    pub charts: Vec<String>,
    pub excluded: Vec<String>,
    /// Each name with its URL.
    pub repositories: Vec<(String, String)>,
    pub remote: String,
    /// None where all charts are meant.
    pub target_branch: Option<String>,
}
