//! `fetch`: fills the cache, so that later runs need no network.

use futures_util::{StreamExt, stream};

use crate::app::attend;
use crate::app::options::{self, Clusters, Crds};
use crate::cluster::kind;
use crate::model::catalog;
use crate::model::counted;
use crate::model::error::{Error, Result};
use crate::model::event::Events;
use crate::model::matrix::DEFAULT_PROFILE;
use crate::model::outcome::Backend;
use crate::programs::crds::CrdFiles;
use crate::programs::{Package, Wanted};
use crate::report::{Exit, style};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    clusters: Clusters,
    #[command(flatten)]
    crds: Crds,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let project = options::project()?;
    let choice = arguments.clusters.choice(&project)?;
    let scenarios = if project.matrix.scenarios.is_dir() { project.scenarios(|_| true)? } else { Vec::new() };
    let mut steps = scenarios.iter().flat_map(|scenario| &scenario.cases).flat_map(|case| &case.steps);
    let uses_helm = !arguments.clusters.helm.is_empty() || steps.any(|step| step.action.runs_helm());
    let kubernetes = choice
        .versions
        .iter()
        .flat_map(|k8s| [Package::Server, Package::Kubectl].map(|part| Wanted::kubernetes(part, *k8s)));
    let wanted: Vec<Wanted> = kubernetes
        .chain([Wanted::etcd()])
        .chain(choice.helm.iter().filter(|_| uses_helm).map(|helm| Wanted::helm(*helm)))
        .collect();
    let mut results = Vec::new();
    let attended = attend(async |events| {
        let programs = arguments.clusters.sources.programs(&events)?;
        results = stream::iter(&wanted)
            .map(|wanted| programs.get(wanted))
            .buffered(options::Footprint::OF_SCENARIOS.default_clusters_at_once())
            .collect()
            .await;
        if choice.backend == Some(Backend::Kind) {
            for k8s in &choice.versions {
                kind::fetch(&choice.spec(&project.matrix, *k8s, DEFAULT_PROFILE, true), &programs, &events).await?;
            }
        }
        fetch_crds(&arguments.crds.files(&programs), &events).await
    })?;
    for installed in results.iter().flatten() {
        style::print(format!("{} in {}\n", installed.provenance, installed.folder.display()));
    }
    let errors: Vec<Error> = results.into_iter().filter_map(Result::err).collect();
    errors.iter().for_each(|error| style::print_to_stderr(error.render(true)));
    Ok(attended.exit(errors.first().map_or(Exit::Held, Exit::from)))
}

/// The gate can do without them, so only a mirror that the user named has to deliver.
async fn fetch_crds(files: &CrdFiles, events: &Events) -> Result<()> {
    let mut fetched = 0;
    for entry in catalog::files() {
        match files.get(entry).await {
            Ok(path) => fetched += usize::from(path.is_some()),
            Err(error) if files.named.is_some() => return Err(error),
            Err(error) => {
                events.note(error.to_string());
                break;
            }
        }
    }
    if fetched > 0 {
        style::print(format!("{} of third parties' CRDs\n", counted(fetched, "file")));
    }
    Ok(())
}
