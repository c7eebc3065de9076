//! The flags that several commands share.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use clap::builder::FalseyValueParser;
use clap::{Args, ValueEnum};

use crate::cluster::existing;
use crate::host::machine;
use crate::input::project::Project;
use crate::input::source::shown;
use crate::model::error::{Context, Error, Result};
use crate::model::event::Events;
use crate::model::outcome::Backend;
use crate::model::scenario::Scenario;
use crate::model::version::{Helm, K8s};
use crate::model::{list, suggest};
use crate::plan::policy::Policy;
use crate::plan::shard::Shard;
use crate::plan::{Choice, Plan, versions};
use crate::programs::crds::{CrdFiles, CrdSource};
use crate::programs::{Cache, Programs, Source};
use crate::report::Destination;

#[derive(Args, Clone)]
pub struct Sources {
    /// Where the binaries come from. Repeat it to try several in order [default: conda, then official]
    #[arg(long, value_name = "conda|official|DIR|URL", env = "KUBECOMPAT_SOURCE", hide_env_values = true)]
    source: Vec<Source>,
}

impl Sources {
    pub fn programs(&self, events: &Events) -> Result<Programs> {
        Ok(Programs::new(Cache::locate()?, self.source.clone(), events.clone()))
    }
}

#[derive(Args, Clone)]
pub struct Crds {
    /// Where third parties' CRDs come from [default: the cache, then a download if the sources allow official ones]
    #[arg(long, value_name = "DIR|URL|off", env = "KUBECOMPAT_CRDS", hide_env_values = true)]
    crds: Option<CrdSource>,
}

impl Crds {
    pub fn files(&self, programs: &Programs) -> CrdFiles {
        CrdFiles::new(programs, self.crds.clone())
    }

    /// What a command must repeat, since the environment does not say it.
    pub fn flag(&self) -> Option<String> {
        let inherited = std::env::var("KUBECOMPAT_CRDS").ok().and_then(|text| text.parse().ok());
        self.crds.as_ref().filter(|_| self.crds != inherited).map(ToString::to_string)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum BackendChoice {
    Auto,
    Process,
    Kind,
    Existing,
}

/// Which clusters to use.
#[derive(Args, Clone)]
pub struct Clusters {
    /// Versions: 1.23, 1.23,1.25, 1.22..1.25, v1.23.6, latest or all [default: those of matrix.toml]
    #[arg(long, value_name = "VERSIONS", env = "KUBECOMPAT_K8S")]
    pub k8s: Vec<String>,
    /// What runs the clusters
    #[arg(long, value_enum, default_value = "auto", env = "KUBECOMPAT_BACKEND")]
    backend: BackendChoice,
    /// Use this context of your kubeconfig: the `existing` backend
    #[arg(long, value_name = "NAME", env = "KUBECOMPAT_CONTEXT")]
    context: Option<String>,
    /// The Helm majors or exact versions to try, such as 3,4 [default: those of matrix.toml]
    #[arg(long, value_name = "VERSIONS", value_delimiter = ',', env = "KUBECOMPAT_HELM")]
    pub helm: Vec<Helm>,
    /// Only these profiles
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    profile: Vec<String>,
    #[command(flatten)]
    pub sources: Sources,
}

impl Clusters {
    pub fn choice(&self, project: &Project) -> Result<Choice> {
        let choice = self.choice_or_none(project)?;
        if choice.versions.is_empty() {
            versions::select(&project.matrix, &[])?;
        }
        Ok(choice)
    }

    /// With no versions where neither a flag nor a matrix names any.
    pub fn choice_or_none(&self, project: &Project) -> Result<Choice> {
        let known = project.matrix.profile_names();
        if let Some(unknown) = self.profile.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(Error::input(format!("unknown profile `{unknown}`")).help(suggest(unknown, &known)));
        }
        let backend = match (self.backend, &self.context) {
            (BackendChoice::Auto | BackendChoice::Existing, Some(_)) => Some(Backend::Existing),
            (_, Some(_)) => {
                return Err(Error::input("--context is for the existing backend").help("leave out --backend"));
            }
            (BackendChoice::Existing, None) => {
                let help = "the current context is never used unasked";
                return Err(Error::input("the existing backend needs --context NAME").help(help));
            }
            (BackendChoice::Auto, None) => None,
            (BackendChoice::Process, None) => Some(Backend::Process),
            (BackendChoice::Kind, None) => Some(Backend::Kind),
        };
        let helm =
            Helm::one_for_each_major(if self.helm.is_empty() { &project.matrix.helm } else { &self.helm }.clone())
                .map_err(Error::input)?;
        let versions = match &self.context {
            Some(context) => vec![self.version_of(context, project)?],
            None if self.k8s.is_empty() && project.matrix.k8s.is_empty() => Vec::new(),
            None => versions::select(&project.matrix, &self.k8s)?,
        };
        Ok(Choice { versions, profiles: self.profile.clone(), backend, context: self.context.clone(), helm })
    }

    pub fn is_borrowed(&self) -> bool {
        self.context.is_some()
    }

    /// An existing cluster has the version that it has. `--k8s` can only insist on it.
    fn version_of(&self, context: &str, project: &Project) -> Result<K8s> {
        let asked = if self.k8s.is_empty() { Vec::new() } else { versions::select(&project.matrix, &self.k8s)? };
        let minor = super::runtime()?.block_on(existing::minor(context))?;
        if let Some(other) = asked.iter().find(|k8s| k8s.minor != minor) {
            return Err(
                Error::input(format!("the context `{context}` runs {minor}, not {other}")).help("leave out --k8s")
            );
        }
        Ok(minor.into())
    }

    /// Reads and checks all that the chosen scenarios need, so that no cluster starts for bad input.
    pub fn plan(&self, project: &Project, filters: &[String]) -> Result<Plan> {
        let scenarios = scenarios(project, filters)?;
        let plan = Plan::new(&project.matrix, &scenarios, &self.choice(project)?);
        if plan.jobs.is_empty() {
            let help = "a scenario runs on a profile once it lists it under `profiles`";
            return Err(Error::input(format!("no chosen scenario has the profile {}", list(&self.profile))).help(help));
        }
        Ok(plan)
    }
}

/// How jobs are run and reported.
#[derive(Args, Clone)]
pub struct Execution {
    /// Also write a report: json, junit, sarif, markdown, comment or html. Repeatable
    #[arg(long, value_name = "FORMAT=PATH")]
    pub report: Vec<Destination>,
    /// Fail on a skipped stage of the gate, and on a job that is skipped for any reason but its own range of versions
    #[arg(long, env = "KUBECOMPAT_FAIL_ON_SKIP", value_parser = FalseyValueParser::new())]
    pub fail_on_skip: bool,
    /// How many clusters run at once [default: by the cores and the free memory, and 1 for exec]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Run one slice of the plan, for `merge` to join with the others
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Leave a cluster up if a job failed on it, until `clean`
    #[arg(long)]
    pub keep: bool,
    /// Keep the clusters warm, and run again what each change touches
    #[arg(long, conflicts_with = "keep")]
    pub watch: bool,
    /// With --context: also run what can change more than its own namespace
    #[arg(long, env = "KUBECOMPAT_ALLOW_CLUSTER_WIDE", value_parser = FalseyValueParser::new())]
    pub allow_cluster_wide: bool,
}

impl Execution {
    /// Warm clusters wait for no start, so only memory limits how many work together.
    pub fn clusters_at_once(&self, footprint: Footprint) -> usize {
        let default = if self.watch { footprint.fitting() } else { footprint.default_clusters_at_once() };
        self.jobs.map_or(default, usize::from)
    }

    /// None where this run does not make way for others: the user chose its size, or waits for its warm clusters.
    pub fn clusters_of_all_runs(&self, footprint: Footprint) -> Option<usize> {
        (self.jobs.is_none() && !self.watch).then(|| footprint.default_clusters_at_once())
    }

    pub fn one_at_a_time_by_default(self) -> Self {
        Self { jobs: self.jobs.or(Some(1)), ..self }
    }

    pub fn policy(&self) -> Policy {
        let Self { fail_on_skip, keep, watch, allow_cluster_wide, .. } = *self;
        Policy { fail_on_skip, keep, watch, allow_cluster_wide }
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let within = |limit: &Duration| (Duration::from_secs(1)..=Duration::from_hours(24)).contains(limit);
    humantime::parse_duration(text)
        .ok()
        .filter(within)
        .ok_or("write a duration from a second to a day, such as 30s or 10m")
}

pub fn project() -> Result<Project> {
    Project::find(&std::env::current_dir().context("find the working directory")?)
}

pub fn is_selected(filters: &[String], name: &str) -> bool {
    filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
}

/// The scenarios whose names contain a filter. Each filter must find one, so that a slip cannot shrink a run unseen.
pub fn scenarios(project: &Project, filters: &[String]) -> Result<Vec<Arc<Scenario>>> {
    let files = project.scenario_files()?;
    let names: Vec<&str> = files.iter().map(|(name, _)| name.as_str()).collect();
    if names.is_empty() {
        let folder = shown(&project.matrix.scenarios);
        return Err(Error::input(format!("there is no scenario in {folder}"))
            .help("a scenario is a file NAME/scenario.yaml in it"));
    }
    if let Some(filter) = filters.iter().find(|filter| !names.iter().any(|name| name.contains(*filter))) {
        let help = Some(suggest(filter, &names)).filter(|help| help.starts_with("did"));
        let help = help
            .unwrap_or_else(|| "`kubecompat list` shows the names, and `kubecompat --help` the commands".to_owned());
        return Err(Error::input(format!("no scenario's name contains `{filter}`")).help(help));
    }
    project.scenarios(|name| is_selected(filters, name))
}

/// The most memory that one cluster at work needs, with the Helms that work on it.
#[derive(Clone, Copy)]
pub struct Footprint(u64);

impl Footprint {
    pub const OF_SCENARIOS: Self = Self(1024 << 20);
    pub const OF_THE_GATE: Self = Self(2048 << 20);

    /// A cluster spends about a third of its time waiting for its controllers.
    pub fn default_clusters_at_once(self) -> usize {
        (machine::cores() * 3).div_ceil(2).min(self.fitting()).min(8)
    }

    /// Memory is read once, before the run's own clusters take any.
    fn fitting(self) -> usize {
        static FREE: LazyLock<Option<u64>> = LazyLock::new(machine::free_memory);
        FREE.map_or(4, |bytes| (bytes / self.0) as usize).clamp(1, 16)
    }
}
