//! `doctor`: whether this machine and this project can run, and what to change if not.

use crate::app::attend;
use crate::app::options::{self, Crds, Sources};
use crate::cluster::kind::{node_image, requirements};
use crate::cluster::leftovers;
use crate::host::docker::Engine;
use crate::host::scratch::Scratch;
use crate::host::{files, machine};
use crate::model::catalog::CATALOG;
use crate::model::error::{Context, Result};
use crate::model::releases::RELEASES;
use crate::model::{counted, list};
use crate::programs::crds::CrdFiles;
use crate::programs::{Package, Programs, Source, Wanted};
use crate::report::Exit;
use crate::report::style::{self, BAD, CAUTION, GOOD, PLAIN, paint};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    crds: Crds,
}

enum Health {
    Well(String),
    /// Worth knowing, and no obstacle to a run.
    Limited(String),
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let mut exit = Exit::Held;
    let attended = attend(async |events| {
        let programs = arguments.sources.programs(&events)?;
        let checks = [
            ("machine", Ok(capacity())),
            ("temporary files", private_folders(&programs)),
            ("cache", cache(&programs)),
            ("sources", Ok(sources(&programs))),
            ("CRDs", Ok(crds(&arguments.crds.files(&programs)))),
            ("kind", Ok(containers().await)),
            ("project", project(&programs)),
        ];
        for (name, health) in checks {
            let (style, word, text) = match health {
                Ok(Health::Well(text)) => (GOOD, "ok  ", text),
                Ok(Health::Limited(text)) => (CAUTION, "note", text),
                Err(error) => {
                    exit = Exit::from(&error);
                    (BAD, "FAIL", error.to_string())
                }
            };
            style::print(format!("{} {name}: {}\n", paint(style, word), paint(PLAIN, text.replace('\n', "\n     "))));
        }
        Ok(())
    })?;
    Ok(attended.exit(exit))
}

fn capacity() -> Health {
    let memory = machine::free_memory();
    let free = memory.map_or(String::new(), |bytes| format!(", {} MiB free", bytes >> 20));
    let at_once = counted(options::Footprint::OF_SCENARIOS.default_clusters_at_once(), "cluster");
    let text = format!(
        "{}/{}, {}{free}: {at_once} at once",
        machine::os(),
        machine::arch(),
        counted(machine::cores(), "core")
    );
    match memory {
        _ if machine::os() != "linux" => Health::Limited(format!("{text}\nthe process backend needs Linux")),
        Some(bytes) if bytes < 1 << 30 => Health::Limited(format!("{text}\na cluster can need up to 1024 MiB")),
        _ => Health::Well(text),
    }
}

fn private_folders(programs: &Programs) -> Result<Health> {
    let folder = std::env::temp_dir();
    Scratch::new().map_err(|error| error.help("TMPDIR moves them"))?;
    Ok(match leftovers::find(programs.cache(), true).len() {
        0 => Health::Well(folder.display().to_string()),
        left => {
            Health::Limited(format!("{} of earlier runs; `kubecompat clean` removes them", counted(left, "directory")))
        }
    })
}

fn cache(programs: &Programs) -> Result<Health> {
    let folder = programs.cache().folder();
    let writable = files::create_folder(folder)
        .and_then(|()| tempfile::tempfile_in(folder).context(format_args!("write in {}", folder.display())));
    let held = programs.cache().all().len();
    let text = format!("{} in {}", counted(held, "package"), folder.display());
    match writable {
        Ok(_) => Ok(Health::Well(text)),
        Err(_) if held > 0 => Ok(Health::Limited(format!("{text}, to which nothing can be added"))),
        Err(error) => Err(error.help("KUBECOMPAT_CACHE moves the cache")),
    }
}

fn sources(programs: &Programs) -> Health {
    let sources = programs.sources();
    let text = sources.iter().map(Source::to_string).collect::<Vec<_>>().join(", then ");
    if sources.contains(&Source::Conda) && programs.micromamba().is_none() {
        return Health::Limited(format!("{text}\nconda-forge is passed over, since micromamba is not on PATH"));
    }
    Health::Well(text)
}

fn crds(files: &CrdFiles) -> Health {
    let releases = |are_at_hand: bool| {
        let products = CATALOG.chunk_by(|a, b| a.product == b.product);
        let own = products.filter(|entries| entries.iter().all(|entry| files.at_hand(entry).is_some()) == are_at_hand);
        list(own.map(|entries| entries[0].release()))
    };
    let lines = |lines: [(&str, String); 2]| {
        let told = lines.into_iter().filter(|(_, releases)| !releases.is_empty());
        told.map(|(label, releases)| format!("{label}: {releases}")).collect::<Vec<_>>().join("\n")
    };
    let lack = if files.may_download() { "not fetched yet" } else { "left unchecked, unless --crds names a source" };
    let text = lines([("at hand", releases(true)), (lack, releases(false))]);
    if releases(false).is_empty() { Health::Well(text) } else { Health::Limited(text) }
}

/// The process backend needs none of this, so a lack is no failure.
async fn containers() -> Health {
    let inspect = async {
        let engine = Engine::inspect().await?;
        requirements::check_privileges().await?;
        let built = node_image::built().await?;
        let images =
            if built.is_empty() { String::new() } else { format!(", with node images built for {}", list(built)) };
        let unable = list(
            RELEASES
                .iter()
                .map(|release| release.minor)
                .filter(|minor| requirements::check_cgroups(&engine, *minor).is_err()),
        );
        Result::<String>::Ok(format!(
            "Docker {}{images}\nits cgroup v{} cannot run {unable}",
            engine.version, engine.cgroup
        ))
    };
    match (inspect.await, requirements::inotify_advice()) {
        (Ok(text), None) => Health::Well(text),
        (Ok(text), Some(advice)) => Health::Limited(format!("{text}\n{advice}")),
        (Err(error), _) => Health::Limited(format!("{error}\nscenarios that require containers are skipped")),
    }
}

fn project(programs: &Programs) -> Result<Health> {
    let project = options::project()?;
    if project.matrix.k8s.is_empty() {
        return Ok(Health::Limited("there is no matrix.toml in this directory or above it".to_owned()));
    }
    let scenarios = if project.matrix.scenarios.is_dir() { project.scenarios(|_| true)?.len() } else { 0 };
    let text = format!(
        "{} on {} in {}",
        counted(scenarios, "scenario"),
        counted(project.matrix.k8s.len(), "version"),
        project.root.display()
    );
    let absent = list(
        project.matrix.k8s.iter().filter(|k8s| programs.cached(&Wanted::kubernetes(Package::Server, **k8s)).is_none()),
    );
    Ok(if absent.is_empty() {
        Health::Well(text)
    } else {
        Health::Limited(format!("{text}\nnot fetched yet: {absent}"))
    })
}
