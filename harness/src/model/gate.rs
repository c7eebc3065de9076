//! What the gate is told: `[gate]` in `matrix.toml`, and the flags that override it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::finding::Waiver;
use super::glob;
use super::range::Range;
use super::release::Chart;
use super::rule::{Level, Severity};
use super::step::Step;
use super::values::{Values, dotted};

#[derive(Clone, Debug, Default)]
pub struct GateConfig {
    pub fail_on: Severity,
    pub ct_config: Option<PathBuf>,
    /// For a chart with no table of its own.
    pub defaults: ChartConfig,
    pub charts: Vec<(PathBuf, ChartConfig)>,
    pub waivers: Vec<Waiver>,
    /// `[gate.rules]`, by id.
    pub rules: BTreeMap<String, Level>,
}

#[derive(Clone, Debug, Default)]
pub struct ChartConfig {
    pub from: Option<Previous>,
    /// Only the findings that this lacks fail the gate.
    pub baseline: Option<Previous>,
    /// Beneath every variant.
    pub values: Values,
    pub namespace: Option<String>,
    pub release_name: Option<String>,
    pub samples: Vec<Value>,
    pub prerequisites: Vec<Prerequisite>,
    pub skip_switches: Vec<String>,
    /// `explore = false`: the gate makes up no values, release names or second releases.
    pub skips_exploring: bool,
    pub variants: Vec<NamedVariant>,
    /// The variants and switches to try beside the defaults. Empty for all.
    pub only_variants: Vec<String>,
    pub serve: Vec<Step>,
    /// False where `serve` is the default for every chart.
    pub has_own_serve: bool,
    /// For Helm's hooks, real pods and served programs.
    pub timeout: Option<Duration>,
    /// The files and directories that the samples and prerequisites were read from.
    pub files: Vec<PathBuf>,
    /// Empty for the default alone.
    pub profiles: Vec<String>,
}

impl ChartConfig {
    /// Whether `--variant` leaves a variant or a switch in.
    pub fn is_chosen(&self, name: &str) -> bool {
        self.only_variants.is_empty() || self.only_variants.iter().any(|own| own == name)
    }

    /// Whether `skip-switches` names a value.
    pub fn skips(&self, keys: &[String]) -> bool {
        self.skip_switches.iter().any(|pattern| glob(pattern, &dotted(keys)))
    }

    /// Every set of values that it gives, to the chart or to a prerequisite.
    pub fn layers(&self) -> impl Iterator<Item = &Values> {
        let required = self
            .prerequisites
            .iter()
            .filter_map(|own| if let Prerequisite::Chart { values, .. } = own { Some(values) } else { None });
        [&self.values].into_iter().chain(self.variants.iter().map(|variant| &variant.values)).chain(required)
    }
}

/// An earlier state of a chart: the release to upgrade from, or the baseline.
#[derive(Clone, Debug, PartialEq)]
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
    pub excludes_deprecated: bool,
    /// From `helm-extra-set-args`.
    pub values: Values,
    /// The flags among those that the gate cannot pass on.
    pub ignored_flags: Vec<String>,
    /// Each name with its URL.
    pub repositories: Vec<(String, String)>,
    pub remote: String,
    /// None where all charts are meant.
    pub target_branch: Option<String>,
    pub checks_version_increment: bool,
}
