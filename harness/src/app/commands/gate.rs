//! `gate`: the release gate for charts, manifests and kustomizations.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::builder::FalseyValueParser;

use crate::app::options::{self, Clusters, Crds, Execution, Footprint};
use crate::app::rounds::{self, Changes, Edit, Round};
use crate::engine::Pool;
use crate::gate::edits::Edits;
use crate::gate::remembered::Remembered;
use crate::gate::schedule::jobs::Gate;
use crate::gate::source::changed::{self, Selection};
use crate::gate::source::crds::RealCrds;
use crate::gate::source::discovery::{self, Found, STANDARD_INPUT};
use crate::gate::source::prepare::prepare;
use crate::gate::source::target::Target;
use crate::gate::source::tools::Tools;
use crate::gate::verdict::terms;
use crate::helm::{HelmProgram, chart};
use crate::host::fingerprint;
use crate::host::scratch::Scratch;
use crate::input;
use crate::input::inputs;
use crate::input::project::Project;
use crate::model::error::{Error, Result};
use crate::model::event::{Event, Events};
use crate::model::gate::ChartConfig;
use crate::model::list;
use crate::model::object::is_namespace_name;
use crate::model::rule::Severity;
use crate::model::serve::Program;
use crate::model::values::{self, Values};
use crate::plan::Choice;
use crate::plan::gate::{self as plan, Candidate, GateJob, Scope};
use crate::redact;
use crate::report::Exit;

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Error,
    Warning,
}

impl From<FailOn> for Severity {
    fn from(least: FailOn) -> Self {
        match least {
            FailOn::Error => Self::Error,
            FailOn::Warning => Self::Warning,
        }
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Charts, manifests, kustomizations, directories of charts, or - for standard input [default: the configured charts]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The release to upgrade from: a directory, a .tgz, a git ref, a repository or an OCI reference
    #[arg(long, value_name = "PREVIOUS")]
    from: Option<String>,
    /// Fail only on the findings that this earlier state lacks, such as origin/main. It is written as for --from
    #[arg(long, value_name = "PREVIOUS")]
    baseline: Option<String>,
    /// A values file that lies beneath every variant. Repeatable
    #[arg(short = 'f', long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// A value that lies beneath every variant, written as for Helm. Repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The namespace to install into [default: a new one]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// The release's name [default: release]
    #[arg(long, value_name = "NAME")]
    release_name: Option<String>,
    /// Your own objects, applied after the install and after each upgrade and rollback. Repeatable
    #[arg(long, value_name = "PATH")]
    samples: Vec<PathBuf>,
    /// Switches and explored values to leave as they are, with * for any characters. Repeatable
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    skip_switches: Vec<String>,
    /// Make up no values, release names or second releases
    #[arg(long)]
    no_explore: bool,
    /// Beside the defaults, try only this `ci/` file, named variant, switch or value. Repeatable
    #[arg(long, value_name = "NAME")]
    variant: Vec<String>,
    /// How long hooks, real pods and served programs may take [default: 2m for hooks, 5m on real nodes, 30s for programs]
    #[arg(long, value_name = "DURATION", value_parser = options::duration)]
    timeout: Option<Duration>,
    /// Only render and dry-run. The report names the stages that are left out
    #[arg(long)]
    quick: bool,
    /// Stop within this time, with the given values of every chart first. What is left counts as skipped
    #[arg(long, value_name = "DURATION", value_parser = options::duration)]
    time_limit: Option<Duration>,
    /// Reuse no result of an earlier run
    #[arg(long, env = "KUBECOMPAT_NO_CACHE", value_parser = FalseyValueParser::new())]
    no_cache: bool,
    /// The least that fails the gate [default: error]
    #[arg(long, value_enum, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// Only the charts that have changed since this git ref [default: the target branch in ct.yaml]
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Only the charts that these files or uncommitted changes affect, as for a pre-commit hook
    #[arg(long, value_name = "FILE", num_args = 0.., conflicts_with_all = ["since", "all"])]
    changed: Option<Vec<PathBuf>>,
    /// Every chart, whatever the target branch in ct.yaml
    #[arg(long, conflicts_with = "since")]
    all: bool,
    #[command(flatten)]
    clusters: Clusters,
    #[command(flatten)]
    crds: Crds,
    #[command(flatten)]
    execution: Execution,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    if arguments.execution.watch && arguments.paths.iter().any(|path| path == STANDARD_INPUT) {
        return Err(Error::input("standard input cannot be watched").help("name a file, or leave out --watch"));
    }
    let project = options::project()?;
    let choice = arguments.clusters.choice_or_none(&project)?;
    let found = discovery::find(&project, &arguments.paths)?;
    let mut watched = inputs::reached_from(found.settings.clone());
    for (path, config) in &found.paths {
        watched.extend(arguments.inputs_of(path, config));
        let words = config.serve.iter().filter_map(|step| step.action.served_program()).flat_map(Program::words);
        watched.extend(words.map(|word| project.root.join(word)).filter(|file| file.is_file()));
    }
    let edits = Edits::default();
    let round = async |pool: &Pool, changes: &Changes, events: &Events| {
        let project = options::project()?;
        let choice = if changes.is_first() || arguments.clusters.is_borrowed() {
            choice.clone()
        } else {
            arguments.clusters.choice_or_none(&project)?
        };
        edits.begin_round(changes.latest.clone());
        arguments.round(&project, &choice, pool, changes, &edits, events).await
    };
    // A job that is dropped on a cluster that the user named would leave its objects in the next one's way.
    let edit = if arguments.clusters.is_borrowed() { Edit::Waits } else { Edit::EndsTheRound };
    rounds::run(&arguments.clusters, &arguments.execution, Footprint::OF_THE_GATE, &watched, edit, round)
}

impl Arguments {
    async fn round(
        &self,
        project: &Project,
        choice: &Choice,
        pool: &Pool,
        changes: &Changes,
        edits: &Edits,
        events: &Events,
    ) -> Result<Round> {
        // Ending the clusters and writing the reports take time too.
        let reserve = |limit: Duration| (limit / 20).clamp(Duration::from_millis(500), Duration::from_secs(15));
        let deadline = self.time_limit.map(|limit| Instant::now() + limit - reserve(limit));
        let (mut found, mut round) = (discovery::find(project, &self.paths)?, Round::default());
        let follows_ct = !self.all && self.paths.is_empty() && self.changed.is_none();
        let selection = Selection {
            since: self.since.as_deref(),
            follows_ct,
            saved: changes.unanswered.as_ref(),
            named: self.changed.as_deref(),
        };
        let left_out =
            changed::keep(project, &mut found, selection, |path, config| self.inputs_of(path, config)).await?;
        round.notes.clone_from(&found.notes);
        let scratch = Scratch::new()?;
        let prepared = self.targets(&found, choice, pool, &scratch, &mut round.notes, events);
        let targets = match deadline {
            None => prepared.await?,
            Some(deadline) => tokio::time::timeout_at(deadline.into(), prepared).await.map_err(|_| {
                Error::environment("the time limit ran out while the charts were prepared").help("raise --time-limit")
            })??,
        };
        let candidates: Vec<Candidate> = targets.iter().map(Target::candidate).collect();
        let mut jobs = plan::jobs(&project.matrix, &candidates, choice);
        jobs.iter_mut().for_each(|job| job.scope.is_quick = self.quick);
        if jobs.is_empty() && !targets.is_empty() {
            return Err(Error::input(format!("no chart has the profile {}", list(&choice.profiles)))
                .help("list it under `profiles` in [gate]"));
        }
        round.may_be_empty = targets.is_empty() && !left_out.is_empty();
        let names = jobs.iter().flat_map(|job| {
            job.subjects
                .iter()
                .map(|subject| format!("gate {} {} {subject} {}\n", job.spec.backend, job.spec.k8s, list(subject.helm)))
        });
        let id = fingerprint(&names.chain(self.quick.then(|| "quick".to_owned())).collect::<String>());
        let count = |jobs: &[GateJob]| jobs.iter().map(|job| job.subjects.len()).sum();
        round.total = count(&jobs);
        if let Some(shard) = self.execution.shard {
            let with_part = |(job, part): (GateJob, _)| GateJob { scope: Scope { part, ..job.scope }, ..job };
            jobs = shard.cut(jobs, GateJob::weight).into_iter().map(with_part).collect();
        }

        events.emit(Event::Planned { id, jobs: count(&jobs) });
        let (policy, mut terms) =
            (self.execution.policy(), terms::of_run(project, choice, &targets, &left_out, self.quick));
        terms.fail_on = self.fail_on.map_or(terms.fail_on, Severity::from);
        terms.fail_on_skip = policy.fail_on_skip;
        terms.checks_version_increment = found.ct.checks_version_increment;
        events.emit(Event::Terms(terms.clone()));
        let crds = &RealCrds::new(self.crds.files(&pool.programs), events);
        // Whoever keeps a failed job's cluster wants the job run.
        let remembered = &Remembered::new(&pool.programs, crds, &targets, !self.no_cache && !policy.keep);
        let (root, targets, terms) = (&project.root, &targets, &terms);
        Gate { pool, policy, root, targets, terms, crds, remembered, edits, deadline, events }.run(&jobs).await;
        Ok(round)
    }

    async fn targets(
        &self,
        found: &Found,
        choice: &Choice,
        pool: &Pool,
        scratch: &Scratch,
        notes: &mut Vec<String>,
        events: &Events,
    ) -> Result<Vec<Target>> {
        let mut targets: Vec<Target> = Vec::new();
        if found.paths.is_empty() {
            return Ok(targets);
        }
        let helm = HelmProgram::offline(&pool.programs, choice.helm[0], scratch.join("helm")).await?;
        let errors = chart::add_named_repositories(&helm, &found.ct.repositories).await;
        errors.iter().for_each(|error| events.note(error.to_string()));
        let versions = if choice.versions.is_empty() { plan::own_versions(None) } else { choice.versions.clone() };
        let tools = Tools { helm: &helm, programs: &pool.programs, versions: &versions };
        for (path, config) in &found.paths {
            match prepare(&tools, path, self.over(config.clone(), &helm).await?).await? {
                Some(target) if targets.iter().any(|other| other.name == target.name) => {
                    targets.push(Target { flags: self.flags(), ..target.named_by_its_path() })
                }
                Some(target) => targets.push(Target { flags: self.flags(), ..target }),
                None => {
                    notes.push(format!("{} is a library chart, which installs nothing", input::source::shown(path)))
                }
            }
        }
        Ok(targets)
    }

    /// The flags, laid over a chart's settings.
    async fn over(&self, mut config: ChartConfig, helm: &HelmProgram) -> Result<ChartConfig> {
        for file in &self.values {
            config.values = config.values.under(&input::chart::values_file(file)?.into());
        }
        let set = Values {
            files: Vec::new(),
            assignments: self.set.iter().flat_map(|text| values::assignments(text)).collect(),
        };
        config.values = config.values.under(&set);
        let previous = |flag: &Option<String>| flag.as_deref().map(|text| input::chart::previous(text, Path::new(".")));
        config.from = previous(&self.from).transpose()?.or(config.from);
        config.baseline = previous(&self.baseline).transpose()?.or(config.baseline);
        config.namespace = self.namespace.clone().or(config.namespace);
        config.release_name = self.release_name.clone().or(config.release_name);
        config.skip_switches.extend(self.skip_switches.iter().cloned());
        config.skips_exploring |= self.no_explore;
        (config.only_variants, config.timeout) = (self.variant.clone(), self.timeout.or(config.timeout));
        config.serve.iter_mut().for_each(|step| step.timeout = config.timeout.unwrap_or(step.timeout));
        if !self.samples.is_empty() {
            let read = self.samples.iter().map(|path| input::rendered::samples_at(path)).collect::<Result<Vec<_>>>()?;
            config.samples = read.concat();
        }
        if let Some(name) = config.namespace.as_deref().filter(|name| !is_namespace_name(name)) {
            return Err(Error::input(format!("`{name}` cannot name a namespace"))
                .help("use up to 63 small letters, digits and `-`"));
        }
        if !set.assignments.is_empty() || config.release_name.is_some() {
            chart::check_arguments(helm, config.release_name.as_deref().unwrap_or("release"), &set).await?;
        }
        Ok(config)
    }

    /// All that a chart's verdict depends on, less the settings that every chart shares.
    fn inputs_of(&self, path: &Path, config: &ChartConfig) -> Vec<PathBuf> {
        let earlier = self.from.iter().chain(&self.baseline).map(PathBuf::from).filter(|path| path.exists());
        let named = self.values.iter().chain(&self.samples).cloned().chain(earlier);
        [inputs::of_target(path, config), inputs::reached_from(named.collect())].concat()
    }

    fn flags(&self) -> Vec<String> {
        let paths = |flag: &'static str, paths: &[PathBuf]| {
            paths.iter().map(|path| (flag, Some(path.display().to_string()))).collect::<Vec<_>>()
        };
        let single = [
            ("--from", self.from.clone()),
            ("--baseline", self.baseline.clone()),
            ("--crds", self.crds.flag()),
            ("--namespace", self.namespace.clone()),
            ("--release-name", self.release_name.clone()),
            ("--timeout", self.timeout.map(|limit| humantime::format_duration(limit).to_string())),
        ];
        let all = single.into_iter().chain(paths("--values", &self.values)).chain(paths("--samples", &self.samples));
        let assignments = self.set.iter().flat_map(|text| values::assignments(text));
        let all = all.chain(assignments.map(|assignment| ("--set", Some(redact::assignment(&assignment)))));
        let all = all.filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
        all.chain(self.no_explore.then(|| "--no-explore".to_owned())).collect()
    }
}
