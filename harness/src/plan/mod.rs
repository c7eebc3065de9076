//! Fixes the jobs of a run from the files and the flags alone. It knows no live cluster and no clock.

pub mod gate;
pub mod policy;
pub mod shard;
pub mod versions;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use self::shard::{Shard, Weight};
use crate::host::fingerprint;
use crate::model::list;
use crate::model::matrix::{DEFAULT_PROFILE, Matrix, Spec, Successors};
use crate::model::outcome::{Backend, Subject};
use crate::model::range::Range;
use crate::model::release::Provider;
use crate::model::scenario::{Case, Scenario};
use crate::model::step::{Action, Step};
use crate::model::version::{Helm, K8s, Minor};

/// What the user chose, beyond the scenarios.
#[derive(Clone)]
pub struct Choice {
    pub versions: Vec<K8s>,
    /// Empty for every profile.
    pub profiles: Vec<String>,
    /// None for `auto`.
    pub backend: Option<Backend>,
    pub context: Option<String>,
    pub helm: Vec<Helm>,
}

impl Choice {
    pub fn everything_on(versions: impl IntoIterator<Item = K8s>) -> Self {
        Self {
            versions: versions.into_iter().collect(),
            profiles: Vec::new(),
            backend: None,
            context: None,
            helm: vec![Helm::Major(3), Helm::Major(4)],
        }
    }

    pub fn backend(&self, needs_containers: bool) -> Backend {
        let auto = if needs_containers || !cfg!(target_os = "linux") { Backend::Kind } else { Backend::Process };
        self.backend.unwrap_or(auto)
    }

    pub fn spec(&self, matrix: &Matrix, k8s: K8s, profile: &str, needs_containers: bool) -> Spec {
        Spec {
            backend: self.backend(needs_containers),
            k8s,
            settings: matrix.settings(k8s.minor, profile),
            context: self.context.clone(),
            routed: false,
            is_for_the_gate: false,
            setup: None,
        }
    }
}

pub struct Plan {
    /// By version, and within one by subject.
    pub jobs: Vec<Job>,
}

/// One subject on one version.
pub struct Job {
    pub subject: Subject,
    pub scenario: Arc<Scenario>,
    case: usize,
    pub spec: Spec,
    /// Only Helm sees it, so it is no part of the spec, and such jobs share the cluster of the others.
    pub provider: Option<Provider>,
    pub successors: Successors,
    pub skip: Option<Skip>,
    /// It needs Docker, which the user did not ask for, so it is skipped where there is none.
    pub is_optional: bool,
    /// The scenario's shared set-up, on the same cluster.
    pub setup: Option<Box<Job>>,
}

#[derive(Clone, Debug)]
pub enum Skip {
    /// The job's own files leave this version out.
    OutOfRange(String),
    /// The job needs what the backend lacks.
    Unsupported(String),
}

/// Why the cluster cannot be as the settings ask.
fn unmet_settings(spec: &Spec, profile: &str) -> Option<String> {
    let asked = match spec.backend {
        Backend::Existing if profile != DEFAULT_PROFILE => "a profile",
        Backend::Existing if spec.settings.shape_the_cluster() => "this version's feature gates or flags",
        _ => return None,
    };
    Some(format!("an existing cluster cannot be given {asked}"))
}

impl Plan {
    pub fn new(matrix: &Matrix, scenarios: &[Arc<Scenario>], choice: &Choice) -> Self {
        let mut jobs = Vec::new();
        for k8s in &choice.versions {
            for scenario in scenarios {
                let profiles = scenario
                    .profiles
                    .iter()
                    .filter(|name| choice.profiles.is_empty() || choice.profiles.contains(name));
                for (case, profile) in
                    (0..scenario.cases.len()).flat_map(|case| profiles.clone().map(move |name| (case, name)))
                {
                    let mut spec = choice.spec(matrix, *k8s, profile, scenario.requires_containers);
                    spec.setup = scenario.setup.as_ref().map(|setup| setup.name.clone());
                    let Case { steps, on_failure, .. } = &scenario.cases[case];
                    let uses_helm = steps.iter().chain(on_failure).any(|step| step.action.runs_helm());
                    for helm in if uses_helm { choice.helm.iter().copied().map(Some).collect() } else { vec![None] } {
                        let mut job = Job::new(matrix, scenario, case, profile, spec.clone());
                        job.subject.helm = helm;
                        job.setup.iter_mut().for_each(|setup| setup.subject.helm = choice.helm.last().copied());
                        job.is_optional = (scenario.requires_containers && choice.backend.is_none())
                            || (job.spec.backend == Backend::Process && job.has(Action::serves_an_image));
                        jobs.push(job);
                    }
                }
            }
        }
        let needs_router = |job: &&Job| job.spec.backend == Backend::Kind && job.skip.is_none() && job.is_routed();
        let routed: HashSet<Spec> = jobs.iter().filter(needs_router).map(|job| job.spec.clone()).collect();
        jobs.iter_mut().for_each(|job| job.spec.routed = routed.contains(&job.spec));
        Self { jobs }
    }

    /// A remark on each `expect` that holds for no version of the matrix or of this run, and so is never checked.
    pub fn idle_expectations(&self, matrix: &Matrix) -> Vec<String> {
        let minors: HashSet<Minor> =
            self.jobs.iter().map(Job::minor).chain(matrix.k8s.iter().map(|k8s| k8s.minor)).collect();
        let mut is_checked = BTreeMap::<String, bool>::new();
        for job in self.jobs.iter().filter(|job| minors.iter().any(|minor| job.scenario.k8s.contains(*minor))) {
            for (step, expectation) in
                job.case().steps.iter().flat_map(|step| step.expect.iter().map(move |entry| (step, entry)))
            {
                let ranges = [&job.scenario.k8s, &job.case().k8s, &step.k8s, &expectation.k8s];
                let remark = format!(
                    "{}: no version of the matrix reaches this `expect`, which is for {}",
                    expectation.place, expectation.k8s
                );
                *is_checked.entry(remark).or_default() |= expectation.k8s == Range::default()
                    || minors.iter().any(|minor| ranges.iter().all(|range| range.contains(*minor)));
            }
        }
        is_checked.into_iter().filter(|(_, is_checked)| !is_checked).map(|(remark, _)| remark).collect()
    }

    /// The same for the same jobs, on any machine.
    pub fn identity(&self) -> String {
        fingerprint(
            &self
                .jobs
                .iter()
                .map(|job| {
                    format!("{} {} {} {}\n", job.spec.backend, job.spec.k8s, job.subject, list(job.subject.helm))
                })
                .collect::<String>(),
        )
    }

    /// With no shard, every job stays.
    pub fn keep_shard(&mut self, shard: Option<Shard>) {
        if let Some(shard) = shard {
            self.jobs =
                shard.cut(std::mem::take(&mut self.jobs), Job::weight).into_iter().map(|(job, _)| job).collect();
        }
    }
}

impl Job {
    fn new(matrix: &Matrix, scenario: &Arc<Scenario>, case: usize, profile: &str, mut spec: Spec) -> Self {
        let subject = Subject {
            name: scenario.name.clone(),
            case: scenario.cases[case].name.clone(),
            profile: (profile != DEFAULT_PROFILE).then(|| profile.to_owned()),
            helm: None,
        };
        let setup = scenario.setup.as_ref().map(|setup| Self::new(matrix, setup, 0, profile, spec.clone()).into());
        let (provider, successors) = (spec.settings.provider.take(), Successors(matrix.k8s.clone()));
        let mut job = Self {
            provider,
            successors,
            subject,
            scenario: scenario.clone(),
            case,
            spec,
            skip: None,
            is_optional: false,
            setup,
        };
        job.skip = job.out_of_range(matrix).map(Skip::OutOfRange).or_else(|| job.unsupported().map(Skip::Unsupported));
        job
    }

    fn out_of_range(&self, matrix: &Matrix) -> Option<String> {
        let ranges = [
            ("scenario", &self.scenario.k8s),
            ("case", &self.case().k8s),
            ("profile", &matrix.profile_range(self.profile())),
        ];
        let excluding = ranges.into_iter().find(|(_, range)| !range.contains(self.minor()));
        let reason = excluding.map(|(owner, range)| format!("the {owner} is for k8s {range}"));
        let upgrade = |from: Minor, step: &&Step| match step.action {
            Action::UpgradeCluster(to) => self.successors.after(from, to).map(|to| to.minor),
            _ => Ok(from),
        };
        let reason = reason.or_else(|| self.steps().iter().try_fold(self.minor(), upgrade).err());
        reason.or_else(|| self.steps().is_empty().then(|| "no step is for this version".to_owned()))
    }

    fn unsupported(&self) -> Option<String> {
        let reason = match self.spec.backend {
            Backend::Process if self.scenario.requires_containers => {
                "it requires containers, which the process backend does not run"
            }
            Backend::Process if self.has(Action::runs_helm_test) => {
                "`helm test` needs real pods; add `requires: [containers]`"
            }
            Backend::Existing if self.setup.is_some() => "an existing cluster takes no shared set-up",
            Backend::Existing if self.has(Action::upgrades_the_cluster) => "an existing cluster is not ours to upgrade",
            Backend::Existing if self.has(Action::needs_router) => {
                "an existing cluster cannot reach what `serve` and `metrics` put up"
            }
            Backend::Kind if self.has(Action::needs_router) && !cfg!(target_os = "linux") => {
                "on kind, `serve` and `metrics` need a Linux host"
            }
            Backend::Kind if self.has(Action::needs_router) && self.minor() < Minor(18) => {
                "on kind, `serve` and `metrics` need 1.18 or later"
            }
            _ => {
                return self
                    .setup
                    .iter()
                    .find_map(|own| own.unsupported())
                    .or_else(|| unmet_settings(&self.spec, self.profile()));
            }
        };
        Some(reason.to_owned())
    }

    /// A webhook with nothing behind it goes through the router too, which refuses it in the same way on every backend.
    fn is_routed(&self) -> bool {
        let adds_a_webhook = |action: &Action| action.written().iter().any(|object| object["webhooks"].is_array());
        let can_route = cfg!(target_os = "linux") && self.minor() >= Minor(18);
        self.setup.iter().any(|setup| setup.is_routed())
            || self.has(Action::needs_router)
            || (can_route && !self.scenario.requires_containers && self.has(adds_a_webhook))
    }

    /// In plain steps. A job that is skipped costs next to nothing.
    pub fn weight(&self) -> Weight {
        let cost_of = |step: &&Step| match step.action {
            Action::UpgradeCluster(_) => 40,
            Action::Helm(_) | Action::Serve(_) | Action::Metrics(_) => 5,
            _ => 1,
        };
        let steps = if self.skip.is_some() { 0 } else { 2 + self.steps().iter().map(cost_of).sum::<usize>() };
        let cost = if self.spec.backend == Backend::Kind { 5 * steps } else { steps };
        Weight { k8s: self.spec.k8s, cost, most_parts: 1 }
    }

    pub fn has(&self, is_meant: impl Fn(&Action) -> bool) -> bool {
        self.every_step().iter().any(|step| is_meant(&step.action))
    }

    /// False for a scenario that only asserts, and so has no snapshot.
    pub fn is_recorded(&self) -> bool {
        self.steps().iter().any(|step| step.is_recorded)
    }

    pub fn minor(&self) -> Minor {
        self.spec.k8s.minor
    }

    pub fn profile(&self) -> &str {
        self.subject.profile.as_deref().unwrap_or(DEFAULT_PROFILE)
    }

    fn case(&self) -> &Case {
        &self.scenario.cases[self.case]
    }

    /// The steps that are for this version.
    pub fn steps(&self) -> Vec<&Step> {
        self.case().steps.iter().filter(|step| step.k8s.contains(self.minor())).collect()
    }

    pub fn on_failure(&self) -> Vec<&Step> {
        self.case().on_failure.iter().filter(|step| step.k8s.contains(self.minor())).collect()
    }

    /// All that it may do.
    pub fn every_step(&self) -> Vec<&Step> {
        [self.steps(), self.on_failure()].concat()
    }
}
