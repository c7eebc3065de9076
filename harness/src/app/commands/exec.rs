//! `exec`: a suite that the user has already, on a fresh cluster of each version.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::app::options::{self, Clusters, Execution, Footprint};
use crate::app::rounds::{self, Changes, Edit, Round};
use crate::engine::Pool;
use crate::input::project::Project;
use crate::input::setup;
use crate::model::error::{Context, Error, Result};
use crate::model::event::{Event, Events};
use crate::model::outcome::Backend;
use crate::model::scenario::Scenario;
use crate::model::step::{Action, Exec, Step};
use crate::plan::Plan;
use crate::report::Exit;
use crate::scenario::driver::Driver;
use crate::scenario::snapshots::Snapshots;

#[derive(clap::Args)]
pub struct Arguments {
    /// The command and its arguments, after --
    #[arg(value_name = "COMMAND", last = true, required = true)]
    command: Vec<String>,
    /// What to install first: manifests, a chart, or a file of scenario steps. Repeatable
    #[arg(long, value_name = "PATH")]
    setup: Vec<PathBuf>,
    /// A local image to load into kind's nodes. Repeatable
    #[arg(long, value_name = "NAME")]
    image: Vec<String>,
    /// The suite's name in reports [default: the command's first word]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// Keep each version's whole output in this directory
    #[arg(long, value_name = "DIR")]
    logs: Option<PathBuf>,
    /// How long the command may take on one version
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = options::duration)]
    timeout: Duration,
    #[command(flatten)]
    clusters: Clusters,
    #[command(flatten)]
    execution: Execution,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    if arguments.execution.watch {
        return Err(Error::input("`exec` gives each run a fresh cluster, so it cannot watch")
            .help("start one with `kubecompat up`, and run your own watcher against it"));
    }
    let program = &arguments.command[0];
    if program != "kubectl" && which::which(program).is_err() {
        return Err(Error::input(format!("there is no command `{program}`"))
            .help("the words after -- go to no shell; for a shell line, write -- sh -c 'LINE'"));
    }
    let project = options::project()?;
    let plan = std::cell::Cell::new(Some(arguments.plan(&project)?));
    // Suites write to their working directory and listen on fixed ports, and kuttl even keeps its kubeconfig there.
    let execution = arguments.execution.clone().one_at_a_time_by_default();
    let round = async |pool: &Pool, _: &Changes, events: &Events| {
        let mut plan = plan.take().map_or_else(|| arguments.plan(&project), Ok)?;
        let (id, total) = (plan.identity(), plan.jobs.len());
        plan.keep_shard(execution.shard);
        events.emit(Event::Planned { id, jobs: plan.jobs.len() });
        let (policy, snapshots, masks) = (execution.policy(), Snapshots::of(&project), project.matrix.masks.clone());
        Driver { pool, policy, snapshots, masks, update: false }.run_plan(&plan, events).await;
        Ok(Round { total, ..Round::default() })
    };
    rounds::run(&arguments.clusters, &execution, Footprint::OF_SCENARIOS, &[], Edit::Waits, round)
}

impl Arguments {
    /// The suite is one scenario, whose last step is the command.
    fn plan(&self, project: &Project) -> Result<Plan> {
        let mut choice = self.clusters.choice(project)?;
        choice.helm.drain(..choice.helm.len() - 1);
        let has_real_pods = choice.backend(false) != Backend::Process;
        let steps = self.setup.iter().map(|path| setup::steps_at(path, &project.matrix, has_real_pods));
        let mut steps = steps.collect::<Result<Vec<_>>>()?.concat();

        let program = Path::new(&self.command[0]).file_name().unwrap_or_default().to_string_lossy();
        let name = self.name.clone().unwrap_or_else(|| program.into_owned());
        let exec = Exec { argv: self.command.clone(), logs: self.logs.clone(), follows_a_setup: !steps.is_empty() };
        let command = Step::new(format!("exec {name}"), setup::flag_place("exec", &name), Action::Exec(exec));
        steps.push(Step { timeout: self.timeout, is_recorded: false, ..command });

        let folder = std::env::current_dir().context("find the working directory")?;
        let mut scenario = Scenario::of_steps(name, folder, "default", steps);
        scenario.images.clone_from(&self.image);
        if !choice.profiles.is_empty() {
            scenario.profiles.clone_from(&choice.profiles);
        }
        Ok(Plan::new(&project.matrix, &[Arc::new(scenario)], &choice))
    }
}
