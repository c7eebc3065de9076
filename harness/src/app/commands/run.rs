//! `run`: the scenarios on the matrix.

use std::collections::BTreeSet;

use clap::builder::FalseyValueParser;

use crate::app::driver::Driver;
use crate::app::options::{self, Clusters};
use crate::app::snapshots::Snapshots;
use crate::cluster::leftovers;
use crate::engine::Pool;
use crate::host::files;
use crate::input::project::Project;
use crate::model::error::{Error, Result};
use crate::model::event::Events;
use crate::model::list;
use crate::programs::Cache;
use crate::report::{Destination, Exit, style};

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
    /// Also write a report, such as json=report.json. Repeatable
    #[arg(long, value_name = "FORMAT=PATH")]
    report: Vec<Destination>,
    /// Fail a job that is skipped for any reason but its own range of versions
    #[arg(long, env = "KUBECOMPAT_FAIL_ON_SKIP", value_parser = FalseyValueParser::new())]
    pub fail_on_skip: bool,
    /// How many clusters run at once [default: by the cores and the free memory]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Leave a cluster up if a scenario failed on it, until `clean`
    #[arg(long)]
    keep: bool,
    /// With --context: also run the scenarios that can change more than their own namespace
    #[arg(long, env = "KUBECOMPAT_ALLOW_CLUSTER_WIDE", value_parser = FalseyValueParser::new())]
    allow_cluster_wide: bool,
}

impl Arguments {
    fn clusters_at_once(&self) -> usize {
        self.jobs.map_or_else(options::default_clusters_at_once, usize::from)
    }

    pub async fn driver(&self, project: &Project, events: &Events) -> Result<Driver> {
        let programs = self.clusters.sources.programs(events)?;
        if let Err(error) = leftovers::sweep(programs.cache(), false).await {
            events.note(format!("what an earlier run left is still there: {error}"));
        }
        Ok(Driver {
            pool: Pool::new(programs, self.clusters_at_once(), events.clone()),
            snapshots: Snapshots::of(project),
            masks: project.matrix.masks.clone(),
            update: self.update,
            keep: self.keep,
            allow_cluster_wide: self.allow_cluster_wide,
            fail_on_skip: self.fail_on_skip,
        })
    }
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let project = options::project()?;
    let plan = arguments.clusters.plan(&project, &arguments.filters)?;
    // This reads every snapshot that the run will need, so a damaged one is found now.
    let orphans = Snapshots::of(&project).orphans(&project, |name| options::is_selected(&arguments.filters, name))?;
    check_destinations(&arguments.report)?;
    let mut attended = crate::app::attend(async |events| {
        arguments.driver(&project, &events).await?.run_plan(&plan, arguments.clusters_at_once(), &events).await;
        Ok(())
    })?;
    if arguments.clusters.is_borrowed() && !arguments.keep && !leftovers::find(&Cache::locate()?, false).is_empty() {
        style::print_to_stderr("not all that was made could be removed; `kubecompat clean` tries again and says why");
    }
    attended.report.orphans = orphans.iter().map(|(subject, minors)| format!("{subject}: {}", list(minors))).collect();
    style::print(attended.report.to_terminal());
    for Destination { render, path } in &arguments.report {
        files::write_output(path, render(&attended.report))?;
    }
    Ok(attended.exit(attended.report.exit()))
}

/// Finds a report that could not be written before the run, and not after it.
fn check_destinations(destinations: &[Destination]) -> Result<()> {
    let mut seen = BTreeSet::new();
    for Destination { path, .. } in destinations {
        let cause = match path.ancestors().skip(1).find(|above| above.exists()) {
            _ if path.is_dir() => "it is a folder",
            _ if !seen.insert(path) => "it is named twice",
            Some(above) if !above.is_dir() => "it lies below a file",
            _ => continue,
        };
        return Err(Error::input(format!("cannot write a report to {}: {cause}", path.display())));
    }
    Ok(())
}
