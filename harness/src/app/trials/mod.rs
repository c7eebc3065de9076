//! Scenarios as trials of `cargo test` and `cargo nextest`.

mod broker;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use clap::Parser;
use libtest_mimic::{Completion, Failed, Trial};
use tokio::runtime::Runtime;

use super::cli::Cli;
use super::commands::run;
use super::options::Footprint;
use crate::engine::Pool;
use crate::input::project::Project;
use crate::model::error::{Context, Error, Result};
use crate::model::event::Events;
use crate::model::outcome::{JobResult, Outcome};
use crate::plan::{Job, Plan, Skip};
use crate::redact::outgoing;
use crate::report::{Exit, style, terminal};

/// A project's scenarios as test trials: one for each case on each version, named like `1.23::hpa/v2beta1`.
///
/// Give the crate a test target without the standard harness:
///
/// ```toml
/// [[test]]
/// name = "scenarios"
/// harness = false
/// ```
///
/// and write `tests/scenarios.rs`:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     kubecompat::Suite::new(env!("CARGO_MANIFEST_DIR")).run()
/// }
/// ```
///
/// Trials share clusters, under nextest too, and listing them starts nothing. The command's environment variables
/// apply: `KUBECOMPAT_K8S`, `KUBECOMPAT_BACKEND`, `KUBECOMPAT_UPDATE`, `KUBECOMPAT_FAIL_ON_SKIP`, `KUBECOMPAT_SOURCE`
/// and `KUBECOMPAT_CACHE`.
#[derive(Clone, Debug)]
#[must_use = "a suite does nothing until it is run"]
pub struct Suite {
    folder: PathBuf,
    k8s: Option<String>,
}

impl Suite {
    /// The project whose `matrix.toml` is in this directory, or in the nearest one above it.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), k8s: None }
    }

    /// Runs on these versions, written as for `--k8s`, and not on the whole matrix. `KUBECOMPAT_K8S` overrides it.
    pub fn k8s(mut self, versions: impl Into<String>) -> Self {
        self.k8s = Some(versions.into());
        self
    }

    /// Lists or runs the trials that the test binary's arguments ask for, and gives the code to exit with.
    ///
    /// Call it first in `main`: the test binary is started again to watch over each child process, and whatever comes
    /// before this call runs there too.
    pub fn run(self) -> ExitCode {
        super::enter(|| {
            let runner = Arc::new(self.load()?);
            if super::role().as_deref() == Some(broker::ROLE) {
                return runner.runtime.block_on(broker::serve(&runner)).map(|()| Exit::Held);
            }
            let in_range =
                runner.plan.jobs.iter().enumerate().filter(|(_, job)| !matches!(job.skip, Some(Skip::OutOfRange(_))));
            let trial = |(index, job): (usize, &Job)| {
                let runner = runner.clone();
                // nextest shows a skip only if it is known when the trials are listed.
                let is_skipped = job.skip.is_some() && !runner.arguments.execution.fail_on_skip;
                Trial::ignorable_test(trial_name(job), move || runner.trial(index)).with_ignored_flag(is_skipped)
            };
            let trials: Vec<Trial> = in_range.map(trial).collect();
            if trials.is_empty() {
                return Err(Error::environment("no scenario is for the chosen versions, so nothing would run"));
            }
            let arguments = libtest_mimic::Arguments::from_args();
            if !arguments.list {
                let remarks = runner.plan.idle_expectations(&runner.project.matrix);
                remarks.iter().for_each(|remark| style::print_to_stderr(format!("note: {remark}")));
            }
            let conclusion = libtest_mimic::run(&arguments, trials);
            // nextest runs each trial by itself, where one skip is not all.
            if conclusion.num_ignored > 0
                && !runner.has_run_any.load(Ordering::Relaxed)
                && broker::meeting_place().is_none()
                && !conclusion.has_failed()
            {
                return Err(Error::environment("every trial was skipped, so nothing ran"));
            }
            Ok(if conclusion.has_failed() { Exit::Failed } else { Exit::Held })
        })
    }

    fn load(self) -> Result<Runner> {
        // With no words of its own, the command line takes its defaults and the environment.
        let mut arguments = Cli::try_parse_from(["kubecompat"]).map_err(|error| Error::input(error.to_string()))?.run;
        if arguments.clusters.k8s.is_empty() {
            arguments.clusters.k8s.extend(self.k8s);
        }
        let project = Project::find(&std::path::absolute(&self.folder).context("find the project")?)?;
        let plan = arguments.clusters.plan(&project, &[])?;
        Ok(Runner {
            pool: OnceLock::new(),
            runtime: super::runtime()?,
            arguments,
            project,
            plan,
            has_run_any: false.into(),
        })
    }
}

/// The version comes first, so that runners, which go by name, finish with one cluster before the next.
fn trial_name(job: &Job) -> String {
    format!("{}::{}", job.minor(), job.subject)
}

struct Runner {
    /// Made by the first trial that runs in this process.
    pool: OnceLock<Result<Pool>>,
    runtime: Runtime,
    arguments: run::Arguments,
    project: Project,
    plan: Plan,
    has_run_any: AtomicBool,
}

impl Runner {
    fn trial(&self, index: usize) -> Result<Completion, Failed> {
        let job = &self.plan.jobs[index];
        let result = match broker::meeting_place() {
            Some(place) => self.runtime.block_on(broker::ask(&place, &trial_name(job))),
            None => self.run_here(job),
        }?;
        self.has_run_any.fetch_or(result.outcome != Outcome::Skipped, Ordering::Relaxed);
        let evidence = outgoing(&anstream::adapter::strip_str(&terminal::evidence(&result)).to_string());
        match result.outcome {
            Outcome::Passed => Ok(Completion::Completed),
            Outcome::Skipped => Ok(Completion::ignored_with(evidence.trim())),
            _ if result.continue_on_error => {
                Ok(Completion::ignored_with(format!("continue-on-error: {}", evidence.trim())))
            }
            Outcome::Failed | Outcome::Error => Err(evidence.into()),
        }
    }

    fn run_here(&self, job: &Job) -> Result<JobResult> {
        let pool = self.pool.get_or_init(|| self.runtime.block_on(self.new_pool())).as_ref().map_err(Error::clone)?;
        Ok(self.runtime.block_on(self.arguments.driver(&self.project, pool).run_job(job)))
    }

    async fn new_pool(&self) -> Result<Pool> {
        super::rounds::new_pool(
            &self.arguments.clusters,
            &self.arguments.execution,
            Footprint::OF_SCENARIOS,
            &Events::ignored(),
        )
        .await
    }
}
