//! `run`: the scenarios on the matrix.

use clap::builder::FalseyValueParser;

use crate::app::options::{self, Clusters, Execution, Footprint};
use crate::app::rounds::{self, Changes, Edit, Round};
use crate::engine::Pool;
use crate::input::project::Project;
use crate::model::error::Result;
use crate::model::event::{Event, Events};
use crate::model::list;
use crate::model::step::Action;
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
        if let Some(shard) = arguments.execution.shard {
            plan.jobs = shard.cut(plan.jobs, Job::weight).into_iter().map(|(job, _)| job).collect();
        }
        if !changes.is_first() {
            keep_changed(&mut plan, &project, changes, arguments.update);
        }
        events.emit(Event::Planned { id, jobs: plan.jobs.len() });
        arguments.driver(&project, pool).run_plan(&plan, events).await;
        Ok(Round { total, orphans, may_be_empty: !changes.is_first(), notes })
    };
    rounds::run(&arguments.clusters, &arguments.execution, Footprint::OF_SCENARIOS, &watched, Edit::Waits, round)
}

/// A file that is no one scenario's, such as the matrix, a chart or a program, may matter to all that can reach it.
fn keep_changed(plan: &mut Plan, project: &Project, changes: &Changes, writes_snapshots: bool) {
    let real = |path: &std::path::Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut owned: Vec<_> =
        project.scenario_files().unwrap_or_default().iter().map(|(_, file)| real(&file.with_file_name(""))).collect();
    owned.push(real(&project.matrix.snapshots));
    let is_shared = changes.paths().any(|path| !owned.iter().any(|folder| path.starts_with(folder)));
    plan.jobs.retain(|job| {
        let reaches_out = job.scenario.reaches_outside
            || job.has(|action| matches!(action, Action::Run(_)) || action.served_program().is_some());
        changes.touch(&job.scenario.folder)
            || changes.touch(&project.root.join("matrix.toml"))
            || (!writes_snapshots && changes.touch(&project.matrix.snapshots.join(job.subject.to_string())))
            || (reaches_out && is_shared)
            || (job.scenario.reaches_outside && changes.touch(&project.matrix.scenarios))
    });
}
