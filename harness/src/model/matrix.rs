//! What `matrix.toml` says: which clusters there are, and how each is set up.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::mask::MaskRule;
use super::outcome::Backend;
use super::range::Range;
use super::release::Provider;
use super::version::{Helm, K8s, Minor};

pub const DEFAULT_PROFILE: &str = "default";

#[derive(Clone, Debug)]
pub struct Matrix {
    /// In rising order. Empty only where there is no file.
    pub k8s: Vec<K8s>,
    pub helm: Vec<Helm>,
    pub scenarios: PathBuf,
    pub snapshots: PathBuf,
    pub masks: Vec<MaskRule>,
    pub versions: BTreeMap<Minor, Settings>,
    pub profiles: BTreeMap<String, Profile>,
    pub gate: super::gate::GateConfig,
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub k8s: Range,
    pub settings: Settings,
}

/// The keys of a `[version."…"]` or a `[profile.…]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    pub feature_gates: BTreeMap<String, bool>,
    /// By name, without dashes in front.
    pub apiserver_flags: BTreeMap<String, String>,
    pub kind_image: Option<String>,
    pub kind_config: Option<PathBuf>,
    pub continue_on_error: Option<bool>,
    pub provider: Option<Provider>,
}

/// All that makes one cluster differ from another. Jobs with equal specs can share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    pub backend: Backend,
    pub k8s: K8s,
    pub settings: Settings,
    /// The kubeconfig's context, for the `existing` backend.
    pub context: Option<String>,
    /// Whether a kind cluster's API server dials through our router. One that no job needs that of stays as kind made it.
    pub routed: bool,
    /// It installs the same charts hundreds of times, so its memory matters more than the speed of its start.
    pub is_for_the_gate: bool,
    /// The name of the shared set-up that has run on it.
    pub setup: Option<String>,
}

impl Settings {
    /// Whether they ask for something that only a cluster of our own can give.
    pub fn shape_the_cluster(&self) -> bool {
        !self.feature_gates.is_empty() || !self.apiserver_flags.is_empty()
    }

    fn under(mut self, upper: Self) -> Self {
        self.feature_gates.extend(upper.feature_gates);
        self.apiserver_flags.extend(upper.apiserver_flags);
        Self {
            kind_image: upper.kind_image.or(self.kind_image),
            kind_config: upper.kind_config.or(self.kind_config),
            continue_on_error: upper.continue_on_error.or(self.continue_on_error),
            provider: upper.provider.or(self.provider),
            ..self
        }
    }
}

/// The versions that a cluster can be upgraded to.
#[derive(Clone, Debug)]
pub struct Successors(pub Vec<K8s>);

impl Successors {
    /// A minor means its entry in the matrix, and no version at all the next entry.
    pub fn after(&self, from: Minor, to: Option<K8s>) -> Result<K8s, String> {
        let entry =
            |to: K8s| self.0.iter().find(|entry| entry.minor == to.minor && to.patch.is_none()).copied().unwrap_or(to);
        match to.map(entry).or_else(|| self.0.iter().find(|entry| entry.minor > from).copied()) {
            Some(to) if to.minor > from => Ok(to),
            Some(to) => Err(format!("a cluster cannot be upgraded from {from} to {to}")),
            None => Err(format!("the matrix has no version after {from} to upgrade to")),
        }
    }
}

impl Matrix {
    /// A profile's settings, laid over those of the version.
    pub fn settings(&self, minor: Minor, profile: &str) -> Settings {
        let version = self.versions.get(&minor).cloned().unwrap_or_default();
        version.under(self.profiles.get(profile).map(|profile| profile.settings.clone()).unwrap_or_default())
    }

    pub fn kind_configs(&self) -> impl Iterator<Item = PathBuf> {
        let all = self.versions.values().chain(self.profiles.values().map(|profile| &profile.settings));
        all.filter_map(|settings| settings.kind_config.clone())
    }

    pub fn profile_names(&self) -> Vec<&str> {
        let named = self.profiles.keys().map(String::as_str).filter(|name| *name != DEFAULT_PROFILE);
        [DEFAULT_PROFILE].into_iter().chain(named).collect()
    }

    pub fn profile_range(&self, profile: &str) -> Range {
        self.profiles.get(profile).map(|profile| profile.k8s.clone()).unwrap_or_default()
    }
}
