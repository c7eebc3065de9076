//! What it takes to tell a new finding from one that the baseline has too, as the JSON report holds it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finding::Sighting;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    New,
    Existing,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The steps of a job that install something, in their order. Shards that share a chart take turns at them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum InstallStep {
    LifeCycles,
    ExploredValues,
    RenamedRelease,
    BareCluster,
    OldValues,
    ClusterUpgrade,
}

/// The steps that gave findings, each with the names of their variants, switches and explored values.
pub type WantedInstalls = BTreeMap<InstallStep, BTreeSet<String>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", default)]
#[schemars(title = "Trace")]
pub struct Trace {
    /// Each of its causes.
    pub causes: Vec<TracedCause>,
    /// Where the user stands for its values: the named variant, or an empty text for the base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given: Option<String>,
    /// The step that found it, unless a render or a dry run did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<InstallStep>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", default)]
#[schemars(title = "Traced cause")]
pub struct TracedCause {
    /// A hash of the cause, less versions, lines and places in lists.
    pub mark: String,
    /// The marks under which a baseline could show the same trouble.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub foretold_by: Vec<String>,
    /// What tells it from others with the same mark.
    pub place: String,
    /// The cause in words, where its finding has several.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub words: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", default)]
#[schemars(title = "Baseline")]
pub struct BaselineRecord {
    /// What the same job found in the baseline.
    pub sightings: Vec<Sighting>,
    /// The baseline's templates that gave no object.
    pub unrendered: BTreeSet<String>,
    /// Why the baseline was not checked to the end, if it was not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
}

impl BaselineRecord {
    pub fn unfinished(reason: impl Into<String>) -> Self {
        Self { unfinished: Some(reason.into()), ..Self::default() }
    }

    /// Takes in what another part of the same job saw.
    pub fn join(&mut self, other: Self) {
        self.sightings.extend(other.sightings);
        self.unrendered.extend(other.unrendered);
        self.unfinished = self.unfinished.take().or(other.unfinished);
    }
}
