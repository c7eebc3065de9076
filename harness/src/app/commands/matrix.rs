//! `matrix`: the jobs for a CI system, each of which is one shard of a plan.

use serde_json::{Value, json};

use crate::app::options;
use crate::model::error::{Error, Result};
use crate::model::list;
use crate::plan::versions;
use crate::report::{Exit, style};

/// GitHub rejects a larger matrix.
const MOST_JOBS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// One line for `strategy.matrix`
    Github,
    /// A list of jobs
    Json,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// For which CI system
    #[arg(long, value_enum, default_value = "github")]
    format: Format,
    /// Versions, written as for a run [default: those of matrix.toml]
    #[arg(long, value_name = "VERSIONS")]
    k8s: Vec<String>,
    /// The backends to give jobs for
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "auto", value_parser = ["auto", "process", "kind"])]
    backend: Vec<String>,
    /// How many jobs share each version
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..))]
    shards: u16,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let versions = versions::select(&options::project()?.matrix, &arguments.k8s)?;
    if arguments.backend.len() > 1 && !["process,kind", "kind,process"].contains(&arguments.backend.join(",").as_str())
    {
        return Err(Error::input("these backends would run some jobs twice, which `merge` rejects")
            .help("name one, or `process,kind`"));
    }
    let (each, mut jobs) = (usize::from(arguments.shards), Vec::new());
    let chosen =
        if arguments.k8s.is_empty() { String::new() } else { format!(" --k8s {}", list(&versions).replace(' ', "")) };
    for backend in &arguments.backend {
        // Shards that divide evenly among the versions have one version each.
        for index in 0..versions.len() * each {
            let (k8s, shard) = (versions[index / each].to_string(), format!("{}/{}", index + 1, versions.len() * each));
            let name =
                if each == 1 { format!("{backend}-{k8s}") } else { format!("{backend}-{k8s}-{}", index % each + 1) };
            jobs.push(json!({ "name": name, "k8s": k8s, "backend": backend, "shard": shard, "args": format!("--backend {backend}{chosen} --shard {shard}") }));
        }
    }
    if arguments.format == Format::Github && jobs.len() > MOST_JOBS {
        return Err(Error::input(format!("{} jobs are more than the {MOST_JOBS} that GitHub takes", jobs.len()))
            .help("ask for fewer shards"));
    }
    style::print(if arguments.format == Format::Github {
        format!("{}\n", json!({ "include": jobs }))
    } else {
        format!("{:#}\n", Value::from(jobs))
    });
    Ok(Exit::Held)
}
