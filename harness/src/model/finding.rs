//! What the gate found, as the JSON report holds it. All that it quotes is masked.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::baseline::{Status, Trace};
use super::glob;
use super::range::Range;
use super::rule::{Rule, Severity};
use super::stage::Stage;
use super::version::{Helm, Minor};

/// One rule and cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "Finding")]
pub struct Finding {
    /// The same for the same cause, from one commit and one release to the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// With a baseline: whether that has the same cause on these versions. Only a new one fails the gate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// Where the baseline has some of its causes: the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub new_causes: Vec<String>,
    /// The rule's id, such as `field-dropped`.
    pub rule: Rule,
    /// How much it weighs.
    pub severity: Severity,
    /// The minors that it strikes.
    pub k8s: BTreeSet<Minor>,
    /// The chart's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<String>,
    /// `Kind/name`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// The object's API group, unless that is one of Kubernetes' own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The object's namespace, unless it is the release's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The template or manifest, from the chart's directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line in that file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The path of the field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// What happened.
    pub message: String,
    /// What to try.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// A command that shows it again. `SECRET` stands for a value that `--set` gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<String>,
    /// A command that shows it with Helm alone, on a cluster of that version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub helm_command: Option<String>,
    /// The template's lines around the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Excerpt>,
    /// The part of the rendered object that holds the field, as YAML.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rendered: Option<String>,
    /// The Helm versions that it was seen with.
    pub helm: BTreeSet<Helm>,
    /// The profiles that it was seen under.
    pub profiles: BTreeSet<String>,
    /// The sets of values that it was seen with. Each explored value is named by its dotted path.
    pub variants: Vec<String>,
    /// The fewest values that show it, where the gate chose them, as YAML for a file under `ci/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<String>,
    /// Why it is waived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Finding {
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            id: None,
            status: None,
            new_causes: Vec::new(),
            rule,
            severity: rule.severity,
            k8s: BTreeSet::new(),
            chart: None,
            object: None,
            group: None,
            namespace: None,
            file: None,
            line: None,
            field: None,
            message: message.into(),
            fix: None,
            reproduce: None,
            helm_command: None,
            source: None,
            rendered: None,
            helm: BTreeSet::new(),
            profiles: BTreeSet::new(),
            variants: Vec::new(),
            values: None,
            reason: None,
        }
    }

    pub fn is_existing(&self) -> bool {
        self.status == Some(Status::Existing)
    }

    /// Equal for two findings that are one. Servers word a fault differently, so their words count only where nothing
    /// else tells one cause from another.
    pub fn cause(&self) -> (&str, [Option<&str>; 5], &str) {
        let is_placed = self.field.is_some() || (self.object.is_some() && self.rule.severity == Severity::Error);
        let words = if is_placed { "" } else { &self.message };
        (
            self.rule.id,
            [&self.chart, &self.object, &self.namespace, &self.field, &self.group].map(Option::as_deref),
            words,
        )
    }
}

/// Some lines of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Excerpt")]
pub struct Excerpt {
    /// The number of the first.
    pub line: usize,
    /// The lines.
    pub text: String,
}

/// A finding as one job saw it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "Sighting")]
pub struct Sighting {
    #[serde(flatten)]
    pub finding: Finding,
    /// The object's group, which this server lacks. Unless it is one of Kubernetes' own, it is a third party's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown_group: Option<String>,
    /// Where the server rejected several fields at once. A waiver for one of them does not cover the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<FieldCause>,
    /// The stage that it says was skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<SkippedStage>,
    /// With a baseline: what it is known by there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "Sighted skip")]
pub struct SkippedStage {
    /// The stage.
    pub stage: Stage,
    /// Why it did not run.
    pub reason: String,
    /// It was never reached, because of something that is reported by itself.
    pub is_implied: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Cause")]
pub struct FieldCause {
    /// The path of the field.
    pub field: String,
    /// What the server said of it.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "Reported waiver")]
pub struct Waiver {
    /// The rule that it waives.
    pub rule: Rule,
    /// Why.
    pub reason: String,
    /// Its pattern for charts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<String>,
    /// Its pattern for objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// Its range of versions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub k8s: Option<Range>,
    /// Its pattern for fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Its pattern for variants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// The text that a message must contain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Its line in `matrix.toml`.
    pub line: usize,
    /// It may fit a chart, a version or a variant that the run left out.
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
