//! `up`: one cluster to poke at, until Ctrl-C.

use crate::app::attend;
use crate::app::options::{self, Clusters};
use crate::cluster::{Cluster, leftovers};
use crate::host::command::quote;
use crate::host::machine;
use crate::model::error::{Error, Result};
use crate::model::matrix::DEFAULT_PROFILE;
use crate::programs::{Package, Wanted};
use crate::report::{Exit, style};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    clusters: Clusters,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    if arguments.clusters.is_borrowed() {
        return Err(Error::input("`up` starts a cluster of its own").help("leave out --context"));
    }
    let project = options::project()?;
    let choice = arguments.clusters.choice(&project)?;
    let is_one = choice.profiles.len() < 2 && (choice.versions.len() == 1 || arguments.clusters.k8s.is_empty());
    let Some(k8s) = choice.versions.last().filter(|_| is_one) else {
        return Err(Error::input("`up` starts one cluster").help("name one version and at most one profile"));
    };
    let spec =
        choice.spec(&project.matrix, *k8s, choice.profiles.first().map_or(DEFAULT_PROFILE, String::as_str), false);
    let attended = attend(async |events| {
        let programs = arguments.clusters.sources.programs(&events)?;
        leftovers::sweep(programs.cache(), false).await?;
        let cluster = Cluster::start(&spec, machine::cores(), &programs, &events).await?;
        let kubectl = programs.get(&Wanted::kubernetes(Package::Kubectl, *k8s)).await;
        events.note(format!("Kubernetes {} is up on the {} backend. Ctrl-C removes it.", cluster.server, spec.backend));
        let mut exports = format!("export KUBECONFIG={}\n", quote(&cluster.kubeconfig_path().to_string_lossy()));
        exports.extend(
            kubectl.map(|kubectl| format!("export PATH={}:\"$PATH\"\n", quote(&kubectl.folder.to_string_lossy()))),
        );
        style::print(exports);
        cluster.watching(std::future::pending()).await
    })?;
    Ok(attended.exit(Exit::Held))
}
