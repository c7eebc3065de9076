//! Programs from conda-forge, by package name through `micromamba`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Mutex;

use super::Offer;
use super::package::{Package, Wanted};
use crate::host::command::Command;
use crate::host::{files, machine};
use crate::model::error::{Context, Result};
use crate::model::event::Events;
use crate::model::object::Json;
use crate::model::version::Version;

const LIMIT: Duration = Duration::from_mins(20);

pub fn program() -> Option<PathBuf> {
    which::which("micromamba").ok()
}

pub struct Conda {
    /// Takes the place of the user's own root prefix, and keeps the channel's index between runs.
    root: PathBuf,
    listed: Mutex<HashMap<Package, BTreeSet<Version>>>,
}

impl Conda {
    pub fn new(root: PathBuf) -> Self {
        Self { root, listed: Mutex::default() }
    }

    pub(super) async fn fetch(&self, wanted: &Wanted, into: &Path, events: &Events) -> Result<Offer> {
        let Some(micromamba) = program() else {
            return Ok(Offer::Lacking("micromamba is not on PATH".to_owned(), BTreeSet::new()));
        };
        if machine::os() != "linux" && [Package::Server, Package::Node].contains(&wanted.package) {
            return Ok(Offer::Lacking(
                "it would give this system's build, and the nodes need Linux's".to_owned(),
                BTreeSet::new(),
            ));
        }
        let versions = match self.versions(&micromamba, wanted.package, events).await {
            Ok(versions) => versions,
            Err(error) => return Ok(Offer::Failed(error.to_string())),
        };
        // Where there is a built-in patch, no other stands for the minor.
        let Some(version) =
            wanted.choose(versions.iter().copied().filter(|v| wanted.conda.is_none_or(|own| own == *v)))
        else {
            return Ok(Offer::Lacking("not in the channel".to_owned(), versions));
        };
        let contents = wanted.package.contents();
        let _task = events.task(format!("fetching {} {version} from conda-forge", contents.name));
        // Packages are unpacked beside the entry, so an interrupted one is thrown away with it.
        let (prefix, packages) = (into.with_file_name("prefix"), into.with_file_name("packages"));
        files::create_folder(&packages)?;
        let create =
            self.command(&micromamba, "create", Some(&packages)).args(["--yes", "--quiet", "--no-deps", "--prefix"]);
        if let Err(error) = create.arg(&prefix).arg(format!("{}=={version}", contents.conda_name)).read(LIMIT).await {
            return Ok(Offer::Failed(error.to_string()));
        }
        for program in contents.programs {
            let moved = prefix
                .join("bin")
                .join(program)
                .canonicalize()
                .and_then(|file| std::fs::rename(file, into.join(program)));
            moved.context(format_args!("take {program} from conda-forge's {}", contents.conda_name))?;
        }
        Ok(Offer::Fetched(version))
    }

    async fn versions(&self, micromamba: &Path, package: Package, events: &Events) -> Result<BTreeSet<Version>> {
        let mut listed = self.listed.lock().await;
        if let Some(versions) = listed.get(&package) {
            return Ok(versions.clone());
        }
        let name = package.contents().conda_name;
        let _task = events.task(format!("looking up {name} on conda-forge"));
        let _lock = files::lock(&self.root).await?;
        let answer = self.command(micromamba, "search", None).args(["--json", name]).read(LIMIT).await?;
        let answer: Value = serde_json::from_str(&answer).context("read micromamba's answer")?;
        let versions = answer.items("/result/pkgs").iter().filter_map(|found| found.text("/version").parse().ok());
        Ok(listed.entry(package).or_insert(versions.collect()).clone())
    }

    fn command(&self, micromamba: &Path, verb: &str, packages: Option<&Path>) -> Command {
        let index = self.root.join("pkgs");
        let folders: Vec<_> = packages.into_iter().chain([index.as_path()]).map(Path::to_string_lossy).collect();
        Command::new(micromamba)
            .args([verb, "--override-channels", "--channel", "conda-forge"])
            .env("MAMBA_ROOT_PREFIX", &self.root)
            .env("CONDA_PKGS_DIRS", folders.join(","))
            // Even a passing prefix is otherwise written into the user's list of environments.
            .env("MAMBA_REGISTER_ENVS", "false")
    }
}
