//! `run`: the scenarios on the matrix.

use clap::builder::FalseyValueParser;

use crate::app::options::{self, Clusters, Execution, Footprint};
use crate::app::rounds::{self, Changes, Edit, Round};
use crate::engine::Pool;
use crate::input::paths::real;
use crate::input::project::Project;
use crate::model::error::Result;
use crate::model::event::{Event, Events};
use crate::model::list;
use crate::model::step::{Action, Step};
use crate::plan::{Job, Plan};
use crate::report::Exit;
use crate::scenario::driver::Driver;
use crate::scenario::snapshots::Snapshots;

#[derive(clap::Args, Clone)]
pub struct Arguments {
    /// Only the scenarios whose names contain one of these
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    #[command(flatten)]
    pub clusters: Clusters,
    /// Record snapshots for the versions run, and no others
    #[arg(long, env = "KUBECOMPAT_UPDATE", value_parser = FalseyValueParser::new())]
    update: bool,
    #[command(flatten)]
    pub execution: Execution,
}

impl Arguments {
    pub fn driver<'a>(&'a self, project: &Project, pool: &'a Pool) -> Driver<'a> {
        Driver {
            pool,
            policy: self.execution.policy(),
            snapshots: Snapshots::of(project),
            masks: project.matrix.masks.clone(),
            update: self.update,
        }
    }

    /// Reads every file that the run will need, the snapshots too, so that a damaged one is found now.
    fn load(&self) -> Result<(Project, Plan, Vec<String>)> {
        let project = options::project()?;
        let plan = self.clusters.plan(&project, &self.filters)?;
        let orphans = Snapshots::of(&project).orphans(&project, |name| options::is_selected(&self.filters, name))?;
        Ok((project, plan, orphans.iter().map(|(subject, minors)| format!("{subject}: {}", list(minors))).collect()))
    }
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let first = arguments.load()?;
    let watched = [first.0.root.clone(), first.0.matrix.scenarios.clone(), first.0.matrix.snapshots.clone()];
    let first = std::cell::Cell::new(Some(first));
    let round = async |pool: &Pool, changes: &Changes, events: &Events| {
        let (project, mut plan, orphans) =
            first.take().map_or_else(|| tokio::task::block_in_place(|| arguments.load()), Ok)?;
        let (id, total, notes) = (plan.identity(), plan.jobs.len(), plan.idle_expectations(&project.matrix));
        plan.keep_shard(arguments.execution.shard);
        if !changes.is_first() {
            keep_changed(&mut plan, &project, changes, arguments.update);
            // A warm cluster holds the set-up as it was, with its charts and programs.
            for job in plan.jobs.iter().filter(|job| setup_has_changed(job, &project, changes)) {
                pool.retire(&job.spec).await;
            }
        }
        events.emit(Event::Planned { id, jobs: plan.jobs.len() });
        arguments.driver(&project, pool).run_plan(&plan, events).await;
        Ok(Round { total, orphans, may_be_empty: !changes.is_first(), notes })
    };
    rounds::run(&arguments.clusters, &arguments.execution, Footprint::OF_SCENARIOS, &watched, Edit::Waits, round)
}

/// Whether a file has changed that is no one scenario's, such as the matrix, a chart or a program.
fn shared_file_has_changed(project: &Project, changes: &Changes) -> bool {
    let mut owned: Vec<_> =
        project.scenario_files().unwrap_or_default().iter().map(|(_, file)| real(&file.with_file_name(""))).collect();
    owned.push(real(&project.matrix.snapshots));
    changes.paths().any(|path| !owned.iter().any(|folder| path.starts_with(folder)))
}

fn setup_has_changed(job: &Job, project: &Project, changes: &Changes) -> bool {
    job.setup.as_ref().is_some_and(|setup| {
        let is_in_a_step = |step: &&Step| changes.touch(&step.place.source.path.with_file_name(""));
        setup.steps().iter().any(is_in_a_step) || shared_file_has_changed(project, changes)
    })
}

/// A shared file may matter to all that can reach it.
fn keep_changed(plan: &mut Plan, project: &Project, changes: &Changes, writes_snapshots: bool) {
    let is_shared = shared_file_has_changed(project, changes);
    plan.jobs.retain(|job| {
        let reaches_out = job.scenario.reaches_outside
            || job.has(|action| matches!(action, Action::Run(_)) || action.served_program().is_some());
        changes.touch(&job.scenario.folder)
            || changes.touch(&project.root.join("matrix.toml"))
            || (!writes_snapshots && changes.touch(&project.matrix.snapshots.join(job.subject.to_string())))
            || (reaches_out && is_shared)
            || setup_has_changed(job, project, changes)
            || (job.scenario.reaches_outside && changes.touch(&project.matrix.scenarios))
    });
}
