//! What the gate found, as the JSON report holds it. All that it quotes is masked.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::glob;
use super::range::Range;
use super::rule::{Rule, Severity};
use super::version::{Helm, Minor};

/// One rule and cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub k8s: BTreeSet<Minor>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<String>,
    /// `Kind/name`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// The object's, where that is not the release's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// From the chart's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<String>,
    pub helm: BTreeSet<Helm>,
    pub profiles: BTreeSet<String>,
    pub variants: Vec<String>,
    /// Why it is waived, in the list of those that are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Finding {
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.severity(),
            k8s: BTreeSet::new(),
            chart: None,
            object: None,
            namespace: None,
            file: None,
            line: None,
            field: None,
            message: message.into(),
            fix: None,
            reproduce: None,
            helm: BTreeSet::new(),
            profiles: BTreeSet::new(),
            variants: Vec::new(),
            reason: None,
        }
    }

    /// Equal for two findings that are one. Servers word a fault differently, so their words count only where nothing
    /// else tells one cause from another.
    pub fn cause(&self) -> (Rule, [Option<&str>; 4], &str) {
        let is_placed = self.field.is_some() || (self.object.is_some() && self.rule.severity() == Severity::Error);
        let words = if is_placed { "" } else { &self.message };
        (self.rule, [&self.chart, &self.object, &self.namespace, &self.field].map(Option::as_deref), words)
    }
}

/// A finding as one job saw it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Sighting {
    #[serde(flatten)]
    pub finding: Finding,
    /// The object's group, which this server lacks. Unless it is one of Kubernetes' own, it is a third party's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown_group: Option<String>,
    /// Where the server rejected several fields at once. A waiver for one of them does not cover the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<FieldCause>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldCause {
    pub field: String,
    pub message: String,
}

/// All that one job saw of a chart. Conclusions are drawn from every job's together, so that shards lose nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct GateRecord {
    pub sightings: Vec<Sighting>,
    /// The API groups of the bare server.
    pub groups: BTreeSet<String>,
    /// The templates that gave no object under any values. None where nothing rendered.
    pub unrendered: Option<BTreeSet<String>>,
    /// The chart's own words, where it refused all the values that there are.
    pub asks_for_values: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Waiver {
    pub rule: Rule,
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub k8s: Option<Range>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// A part of the finding's message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// In `matrix.toml`.
    pub line: usize,
    /// It fits a chart or a version that the run left out.
    #[serde(default)]
    pub may_be_used_elsewhere: bool,
}

impl Waiver {
    pub fn covers(&self, finding: &Finding) -> bool {
        self.rule == finding.rule
            && self.is_about(finding)
            && fits(self.field.as_ref(), finding.field.as_ref())
            && self.message.as_ref().is_none_or(|part| finding.message.contains(part))
    }

    /// Whether a finding is for its chart, object, values and versions, whatever the fault.
    pub fn is_about(&self, finding: &Finding) -> bool {
        fits(self.chart.as_ref(), finding.chart.as_ref())
            && fits(self.object.as_ref(), finding.object.as_ref())
            && (self.variant.is_none() || finding.variants.iter().any(|name| fits(self.variant.as_ref(), Some(name))))
            && self.k8s.as_ref().is_none_or(|range| finding.k8s.iter().all(|minor| range.contains(*minor)))
    }
}

fn fits(pattern: Option<&String>, name: Option<&String>) -> bool {
    pattern.is_none_or(|pattern| name.is_some_and(|name| glob(pattern, name)))
}

/// What a verdict on charts needs beside the jobs' records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct GateTerms {
    pub fail_on: Severity,
    /// From the repository's root.
    pub matrix_file: String,
    pub waivers: Vec<Waiver>,
    pub charts: Vec<ChartSummary>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct ChartSummary {
    pub name: String,
    /// The folder that its findings' files lie in, from the repository's root. None for a chart from elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub is_chart: bool,
    /// What its `Chart.yaml` claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_version: Option<String>,
    /// Its `kubeVersion` admits a version of the matrix that this run leaves out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_checked_elsewhere: bool,
    /// The versions on which every job passed.
    pub works_on: Vec<Minor>,
    /// The `kubeVersion` to write, where it claims more than works.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested_kube_version: Option<String>,
}
