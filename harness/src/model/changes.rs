//! What the upgrade from the earlier release changes, as the JSON report holds it. All that it quotes is masked.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pattern;
use super::version::Minor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Added,
    Removed,
    Changed,
}

impl Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "Change")]
pub struct ObjectChange {
    /// What became of the object.
    pub change: Fate,
    /// `Kind/name`.
    pub object: String,
    /// The object's namespace, unless it is the release's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// One line on what is different, and what follows from it.
    pub summary: String,
    /// Unified hunks of its YAML, less version labels and random values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The minors on which it was seen.
    #[serde(default)]
    pub k8s: BTreeSet<Minor>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", default)]
#[schemars(title = "Effects")]
pub struct Effects {
    /// The workloads whose pods are replaced.
    pub restarts: BTreeSet<String>,
    /// What a ServiceAccount, user or group gains or loses.
    pub rights: BTreeSet<String>,
    /// What becomes reachable from outside the cluster, or stops being so.
    pub exposure: BTreeSet<String>,
    /// The images that come, go and change.
    pub images: BTreeSet<String>,
}

impl Effects {
    pub fn join(&mut self, other: Self) {
        self.restarts.extend(other.restarts);
        self.rights.extend(other.rights);
        self.exposure.extend(other.exposure);
        self.images.extend(other.images);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", default)]
#[schemars(title = "Recorded upgrade")]
pub struct UpgradeRecord {
    /// What the upgrade with the base's values did to each object.
    pub changes: Vec<ObjectChange>,
    /// What follows from that.
    pub effects: Effects,
    /// The objects that were left out of the upgrade, since they cannot be installed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub left_out: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EarlierInstall {
    Succeeded,
    LacksAnApi,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", default)]
#[schemars(title = "Release")]
pub struct ReleaseSummary {
    /// The earlier chart's version. Manifests have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The chart's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// The release in one line.
    pub summary: String,
    /// Whether it breaks something for the earlier release's users. Absent where that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breaking: Option<bool>,
    /// What makes it breaking.
    pub breaking_because: Vec<String>,
    /// It raises the major version, or below 1.0 the minor.
    pub version_says_breaking: bool,
    /// What follows from its `changes`.
    pub effects: Effects,
    /// The topmost keys that `values.yaml` has gained.
    pub values_added: Vec<String>,
    /// Those that it has lost.
    pub values_removed: Vec<String>,
    /// The minors that only this release supports, by `kubeVersion` or by the APIs that it uses.
    pub k8s_gained: BTreeSet<Minor>,
    /// Those that only the earlier one does.
    pub k8s_lost: BTreeSet<Minor>,

    /// The packaged files that differ. The chart's own `version` does not count.
    pub changed_files: Vec<String>,
}

/// The numbers of a chart's version, and its pre-release. Helm also takes a `v`, and fewer than three numbers.
fn parsed(version: &str) -> Option<semver::Version> {
    let parts = pattern(r"^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-([^+]+))?").captures(version)?;
    let number = |at: usize| parts.get(at).map_or(Some(0), |own| own.as_str().parse().ok());
    let pre = parts.get(4).and_then(|own| own.as_str().parse().ok()).unwrap_or_default();
    Some(semver::Version { pre, ..semver::Version::new(number(1)?, number(2)?, number(3)?) })
}

pub fn is_raised(from: &str, to: &str) -> bool {
    parsed(from).zip(parsed(to)).map_or(from != to, |(from, to)| to > from)
}

/// Whether the step from one version to another tells users to expect a break.
pub fn says_breaking(from: &str, to: &str) -> bool {
    let line = |own: semver::Version| (own.major, if own.major == 0 { own.minor } else { 0 });
    parsed(from).zip(parsed(to)).is_some_and(|(from, to)| line(to) > line(from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_major_says_breaking_and_below_one_a_minor() {
        for (from, to, says) in [
            ("1.4.2", "2.0.0", true),
            ("v1.4.2", "2.0.0-rc.1", true),
            ("0.4.2", "0.5", true),
            ("0.9.0", "1.0.0", true),
            ("1.4.2", "1.5.0", false),
            ("0.4.2", "0.4.3", false),
            ("2.0.0", "1.0.0", false),
        ] {
            assert_eq!(says_breaking(from, to), says, "{from} to {to}");
        }
    }

    #[test]
    fn versions_are_ordered_as_helm_orders_them() {
        assert!(is_raised("1.9.0", "1.10.0") && is_raised("1.0.0-rc.9", "1.0.0-rc.10") && is_raised("1.0.0-rc", "1.0"));
        assert!(!is_raised("1.0.0", "v1.0.0") && !is_raised("1.0.1", "1.0.0") && !is_raised("1.0.0+a", "1.0.0+b"));
    }
}
