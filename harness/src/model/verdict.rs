//! What the gate's verdict is drawn from, and what it comes to for each chart, as the JSON report holds both.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::baseline::BaselineRecord;
use super::changes::{EarlierInstall, ObjectChange, ReleaseSummary, UpgradeRecord};
use super::finding::{Excerpt, Sighting, Waiver};
use super::rule::{Level, Severity};
use super::stage::Stage;
use super::version::Minor;

/// All that one job saw of a chart. Conclusions are drawn from every job's together, so that shards lose nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", default)]
#[schemars(title = "Record")]
pub struct GateRecord {
    /// Findings as this job saw them, before merging and waivers.
    pub sightings: Vec<Sighting>,
    /// The API groups of the bare server.
    pub groups: BTreeSet<String>,
    /// Templates that gave no object under any values. Null where nothing rendered.
    pub unrendered: Option<BTreeSet<String>>,
    /// For such a template, the line whose condition keeps it closed.
    pub closed_by: BTreeMap<String, Excerpt>,
    /// The chart's own words, where it rejected all the values that there are.
    pub asks_for_values: Option<String>,
    /// The variant that the others build on: `defaults`, or the one that takes their place.
    pub base: Option<String>,
    /// How many of the chart's templates could give objects.
    pub templates: usize,
    /// How many of its values are switches, or of a kind that is explored.
    pub values: usize,
    /// Those that were left out, have no sample, or need further values. Null where the job never came to them.
    pub untried_values: Option<BTreeSet<String>>,
    /// `--variant` or `--time-limit` left other values out.
    pub is_narrowed: bool,
    /// The job fails only by `--fail-on-skip`.
    pub fails_by_a_skip: bool,
    /// What the job saw of the baseline, if the chart has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineRecord>,
    /// How the install of the earlier release went with the base's values, where that says something of this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_install: Option<EarlierInstall>,
    /// With the base's values, an object that is no hook needs an API of Kubernetes' own that this version lacks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_an_api: bool,
    /// What the upgrade from the earlier release did, if it went through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<UpgradeRecord>,
}

impl GateRecord {
    /// Takes in what another part of the same job saw.
    pub fn join(&mut self, other: Self) {
        let left_by_both = |own: &mut Option<BTreeSet<String>>, other: Option<BTreeSet<String>>| {
            *own = own.take().into_iter().chain(other).reduce(|a, b| &a & &b);
        };
        // A job's count of values grows as it goes, and only the list that goes with the larger count is whole.
        if other.values == self.values {
            left_by_both(&mut self.untried_values, other.untried_values);
        } else if other.values > self.values {
            (self.values, self.untried_values) = (other.values, other.untried_values);
        }
        left_by_both(&mut self.unrendered, other.unrendered);
        self.sightings.extend(other.sightings);
        self.groups.extend(other.groups);
        self.closed_by.extend(other.closed_by);
        self.asks_for_values = self.asks_for_values.take().or(other.asks_for_values);
        self.base = self.base.take().or(other.base);
        self.templates = self.templates.max(other.templates);
        self.is_narrowed |= other.is_narrowed;
        self.lacks_an_api |= other.lacks_an_api;
        self.earlier_install = self.earlier_install.or(other.earlier_install);
        self.upgrade = self.upgrade.take().or(other.upgrade);
        other.baseline.into_iter().for_each(|other| self.baseline.get_or_insert_default().join(other));
    }
}

/// What a verdict on charts needs beside the jobs' records.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", default)]
#[schemars(title = "Terms")]
pub struct GateTerms {
    /// The least that fails the gate.
    pub fail_on: Severity,
    /// A skipped stage fails its job.
    pub fail_on_skip: bool,
    /// `[gate.rules]` of `matrix.toml`.
    pub rules: BTreeMap<String, Level>,
    /// chart-testing's file leaves `check-version-increment` on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub checks_version_increment: bool,
    /// Where `matrix.toml` is, from the repository's root.
    pub matrix_file: String,
    /// Those of `matrix.toml`.
    pub waivers: Vec<Waiver>,
    /// The verdict on each chart.
    pub charts: Vec<ChartSummary>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", default)]
#[schemars(title = "Summary")]
pub struct ChartSummary {
    /// The chart's name.
    pub name: String,
    /// Where its findings' files lie, from the repository's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// False for manifests and kustomizations.
    pub is_chart: bool,
    /// What its `Chart.yaml` claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_version: Option<String>,
    /// Its `kubeVersion` admits a version of the matrix that the run left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_checked_elsewhere: bool,
    /// Its findings are held against a baseline.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_baseline: bool,
    /// The minors on which every job passed, and no existing finding would have failed one.
    pub works_on: Vec<Minor>,
    /// The `kubeVersion` to write, where it claims more than works.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested_kube_version: Option<String>,
    /// The closing line.
    pub verdict: String,
    /// How much of the chart was checked.
    pub coverage: Coverage,
    /// What the upgrade from the earlier release did with the base's values. Absent where none went through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<ObjectChange>>,
    /// How it stands to the earlier release, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<ReleaseSummary>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Coverage")]
pub struct Coverage {
    /// The chart's own templates, less `NOTES.txt`, helpers, and those that only check values.
    pub templates: TemplateCount,
    /// Its switches, and its values of the kinds that are explored.
    pub values: ValueCount,
    /// The stages that apply, and did not run.
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Template count")]
pub struct TemplateCount {
    /// Those that gave an object under some values, on some version.
    pub rendered: usize,
    /// All of them.
    pub total: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Value count")]
pub struct ValueCount {
    /// Those that were changed, on some version, and rendered or gave a finding.
    pub tried: usize,
    /// All of them.
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Skipped stage")]
pub struct Skipped {
    /// The stage.
    pub stage: Stage,
    /// The minors on which it was skipped.
    pub k8s: BTreeSet<Minor>,
    /// Why. It starts with the variant, unless that is the base.
    pub reason: String,
}
