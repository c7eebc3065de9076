//! The gate's jobs: each chart on each of its profiles and versions.

use std::collections::BTreeSet;

use super::shard::{Part, Weight};
use super::{Choice, Skip, unmet_settings};
use crate::model::baseline::{InstallStep, WantedInstalls};
use crate::model::constraint;
use crate::model::matrix::{DEFAULT_PROFILE, Matrix, Spec};
use crate::model::outcome::{Backend, Subject};
use crate::model::release::Provider;
use crate::model::releases::{RELEASES, REMOVALS};
use crate::model::version::{Helm, K8s, Minor};

/// What planning needs to know of a chart.
pub struct Candidate<'a> {
    pub name: &'a str,
    pub is_chart: bool,
    pub kube_version: Option<&'a str>,
    pub profiles: &'a [String],
    /// Of one job, in life cycles of a small chart.
    pub cost: usize,
}

/// Every Helm is tried in the one job, since most of the work serves them all.
#[derive(Clone, Debug)]
pub struct GateJob {
    /// An index into the candidates.
    pub chart: usize,
    /// One for each Helm.
    pub subjects: Vec<Subject>,
    pub spec: Spec,
    pub provider: Option<Provider>,
    /// The run's next version, to which this one's releases will be carried.
    pub successor: Option<K8s>,
    pub skip: Option<Skip>,
    /// Why the chart's `kubeVersion` leaves this version out.
    pub exclusion: Option<String>,
    /// The gate chose the version, so it is skipped where it cannot be had.
    pub is_optional: bool,
    /// In life cycles of a small chart.
    pub cost: usize,
    pub scope: Scope,
}

/// What a job leaves out of a chart's whole work.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// `--quick`: nothing is installed.
    pub is_quick: bool,
    /// Only the values that the user gave, which come first under `--time-limit`.
    pub is_for_given_values: bool,
    /// Where shards share the installs. Each makes every render and dry run, and installs the given values.
    pub part: Option<Part>,
    /// The job checks the chart's baseline, and of the installs makes only these.
    pub baseline: Option<WantedInstalls>,
}

impl Scope {
    /// Whether a variant, a switch or an explored value of this name is worth an install in this step.
    pub fn wants(&self, step: InstallStep, name: &str) -> bool {
        self.baseline.as_ref().is_none_or(|wanted| wanted.get(&step).is_some_and(|names| names.contains(name)))
    }

    pub fn wants_any(&self, step: InstallStep) -> bool {
        self.baseline.as_ref().is_none_or(|wanted| wanted.contains_key(&step))
    }

    /// Whether the install with this number is this job's to make.
    pub fn has_turn(&self, turn: usize) -> bool {
        !self.is_quick && self.part.as_ref().is_none_or(|part| part.has_turn(turn))
    }
}

/// A part repeats the renders and dry runs, so a smaller one than this saves too little.
const LEAST_PART: usize = 12;

impl GateJob {
    pub fn runs(&self) -> bool {
        self.skip.is_none() && self.exclusion.is_none()
    }

    pub fn weight(&self) -> Weight {
        let cost = if self.runs() { self.cost } else { 0 };
        Weight { k8s: self.spec.k8s, cost, most_parts: if self.scope.is_quick { 1 } else { cost / LEAST_PART } }
    }

    pub fn helms(&self) -> impl DoubleEndedIterator<Item = Helm> {
        self.subjects.iter().filter_map(|subject| subject.helm)
    }
}

/// By version. With no versions in the choice, each chart gets its own.
pub fn jobs(matrix: &Matrix, candidates: &[Candidate], choice: &Choice) -> Vec<GateJob> {
    let (mut jobs, default) = (Vec::new(), [DEFAULT_PROFILE.to_owned()]);
    for (chart, candidate) in candidates.iter().enumerate() {
        let versions =
            if choice.versions.is_empty() { own_versions(candidate.kube_version) } else { choice.versions.clone() };
        let listed = if candidate.profiles.is_empty() { &default[..] } else { candidate.profiles };
        // A chart that lists no profiles can be tried on any that a flag names.
        let asked = choice.profiles.iter().filter(|name| candidate.profiles.is_empty() || listed.contains(name));
        let profiles: BTreeSet<&String> =
            if choice.profiles.is_empty() { listed.iter().collect() } else { asked.collect() };
        for profile in profiles {
            let range = matrix.profile_range(profile);
            let exclusion = |minor: Minor| {
                candidate.kube_version.filter(|claim| !constraint::admits(claim, minor)).map(excluded_by)
            };
            let is_wanted = |k8s: &K8s| range.contains(k8s.minor) && exclusion(k8s.minor).is_none();
            let subject = |helm: Option<Helm>| Subject {
                name: candidate.name.to_owned(),
                case: None,
                profile: (profile != DEFAULT_PROFILE).then(|| profile.clone()),
                helm,
            };
            for (at, k8s) in versions.iter().enumerate() {
                let mut spec = choice.spec(matrix, *k8s, profile, false);
                spec.is_for_the_gate = true;
                spec.routed = spec.backend == Backend::Kind && cfg!(target_os = "linux") && k8s.minor >= Minor(18);
                jobs.push(GateJob {
                    chart,
                    subjects: if candidate.is_chart {
                        choice.helm.iter().copied().map(Some).map(subject).collect()
                    } else {
                        vec![subject(None)]
                    },
                    provider: spec.settings.provider.take(),
                    skip: if range.contains(k8s.minor) {
                        unmet_settings(&spec, profile).map(Skip::Unsupported)
                    } else {
                        Some(Skip::OutOfRange(format!("the profile is for k8s {range}")))
                    },
                    spec,
                    successor: versions.get(at + 1).copied().filter(is_wanted),
                    exclusion: exclusion(k8s.minor),
                    is_optional: choice.versions.is_empty(),
                    cost: candidate.cost,
                    scope: Scope::default(),
                });
            }
        }
    }
    jobs.sort_by_key(|job| job.spec.k8s);
    jobs
}

pub fn excluded_by(kube_version: &str) -> String {
    format!("its kubeVersion is {kube_version}")
}

/// The newest four, and where the chart claims a range, its lowest and both sides of each removal within it.
pub fn own_versions(kube_version: Option<&str>) -> Vec<K8s> {
    let built_in = || RELEASES.iter().map(|release| release.minor);
    let mut minors: BTreeSet<Minor> = built_in().rev().take(4).collect();
    if let Some(claim) = kube_version {
        let is_admitted = |minor: &Minor| constraint::admits(claim, *minor);
        minors.extend(built_in().find(is_admitted));
        let sides = REMOVALS.iter().map(|removal| [Minor(removal.0 - 1), *removal]);
        minors.extend(sides.filter(|sides| sides.iter().all(is_admitted)).flatten());
    }
    minors.into_iter().map(K8s::from).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_claimed_range_adds_its_lowest_version_and_the_removals_within_it() {
        let minors = |claim| super::own_versions(claim).iter().map(|k8s| k8s.minor.0).collect::<Vec<_>>();
        assert_eq!(minors(None), [34, 35, 36, 37]);
        assert_eq!(minors(Some(">=1.23.0-0 <1.26.0-0")), [23, 24, 25, 34, 35, 36, 37]);
    }
}
