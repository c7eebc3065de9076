//! Brings a chart onto the disk, with its dependencies. The user's own folder is only ever read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use walkdir::WalkDir;

use super::program::HelmProgram;
use crate::engine::session::Session;
use crate::host::command::Command;
use crate::host::{files, fingerprint, random_hex};
use crate::input;
use crate::model::error::{Context, Error, Result};
use crate::model::object::Json;
use crate::model::release::Chart;

const LIMIT: Duration = Duration::from_mins(10);

pub async fn prepare(session: &Session<'_>, helm: &HelmProgram, chart: &Chart) -> Result<PathBuf> {
    let work = session.private_folder().join("charts").join(random_hex(4));
    files::create_folder(&work)?;
    let pull = helm.command(["pull", "--destination"]).arg(&work);
    let (pull, version) = match chart {
        Chart::Path(path) if path.is_file() => return Ok(path.clone()),
        Chart::Path(folder) => return with_dependencies(helm, folder, &work).await,
        Chart::Git { within, reference, path } => {
            return with_dependencies(helm, &export(within, reference, &work).await?.join(path), &work).await;
        }
        // Like Docker, this takes a registry on loopback to speak plain HTTP.
        Chart::Oci { reference, version } => {
            (pull.args(is_on_loopback(reference).then_some("--plain-http")).arg(reference), version)
        }
        Chart::Repository { url, name, version } if name.ends_with(".tgz") => {
            (pull.arg(format!("{url}/{name}")), version)
        }
        Chart::Repository { url, name, version } => {
            (pull.arg(format!("{}/{name}", add_repository(helm, url).await?)), version)
        }
    };
    pull.args(version.iter().map(|version| format!("--version={version}"))).read(LIMIT).await?;
    let pulled = work.read_dir().into_iter().flatten().flatten().next();
    pulled.map(|file| file.path()).ok_or_else(|| Error::environment("Helm pulled nothing"))
}

fn is_on_loopback(reference: &str) -> bool {
    ["oci://localhost:", "oci://127.0.0.1:"].iter().any(|start| reference.starts_with(start))
}

/// Gives the repository's name. One that the user has added keeps its login.
async fn add_repository(helm: &HelmProgram, url: &str) -> Result<String> {
    let known: Value =
        serde_json::from_str(&helm.command(["repo", "list", "--output=json"]).output(LIMIT).await?.stdout)
            .unwrap_or_default();
    let is_meant = |repository: &&Value| {
        repository.text("/url").trim_end_matches('/') == url.trim_end_matches('/')
            || url.strip_prefix('@').or(url.strip_prefix("alias:")) == Some(repository.text("/name"))
    };
    match known.items("").iter().find(is_meant).map(|repository| repository.text("/name")) {
        Some(name) => helm.command(["repo", "update", "--", name]).read(LIMIT).await.map(|_| name.to_owned()),
        None => helm.command(["repo", "add", "--", &fingerprint(url), url]).read(LIMIT).await.map(|_| fingerprint(url)),
    }
}

/// The whole tree, since a chart may depend on its neighbours.
async fn export(within: &Path, reference: &str, work: &Path) -> Result<PathBuf> {
    let root = Command::from_argv(["git", "rev-parse", "--show-toplevel"]).folder(within).read(LIMIT).await?;
    let (archive, tree) = (work.join("tree.tar"), work.join("tree"));
    let export = Command::from_argv(["git", "archive", "--output"])
        .arg(&archive)
        .arg(reference)
        .folder(Path::new(root.trim_end()));
    export
        .read(LIMIT)
        .await
        .map_err(|error| error.help("a shallow clone may lack the ref; fetch it, or the whole history"))?;
    std::fs::File::open(&archive)
        .and_then(|file| tar::Archive::new(file).unpack(&tree))
        .context(format_args!("unpack {reference}"))?;
    Ok(tree)
}

/// The chart itself where it has all that it needs, else a copy in which its dependencies are built.
async fn with_dependencies(helm: &HelmProgram, folder: &Path, work: &Path) -> Result<PathBuf> {
    let dependencies = input::chart_dependencies(folder)?;
    if dependencies.is_empty() {
        return Ok(folder.to_owned());
    }
    let listed = helm.command(["dependency", "list"]).arg(folder).read(LIMIT).await?;
    let is_local = |dependency: &Value| dependency.text("/repository").starts_with("file://");
    // A packed copy of a neighbouring chart may be stale, so those are always packed anew.
    if !["missing", "wrong version"].iter().any(|state| listed.contains(state)) && !dependencies.iter().any(is_local) {
        return Ok(folder.to_owned());
    }
    let copy = copy_with_neighbours(folder, &work.join("copy"))?;
    build(helm, &copy, 0).await.map(|()| copy)
}

/// Each folder keeps its whole path below `root`, so that `file://../common` still leads to the right place.
fn copy_with_neighbours(folder: &Path, root: &Path) -> Result<PathBuf> {
    let folder = folder.canonicalize().context(format_args!("find the chart {}", folder.display()))?;
    let place = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    if place(&folder).join("Chart.yaml").exists() {
        return Ok(place(&folder));
    }
    for entry in WalkDir::new(&folder).follow_links(true).into_iter().filter_entry(|entry| entry.file_name() != ".git")
    {
        let entry = entry.context("copy the chart")?;
        if entry.file_type().is_file() {
            files::write(
                &place(entry.path()),
                std::fs::read(entry.path()).context(format_args!("read {}", entry.path().display()))?,
            )?;
        }
    }
    for neighbour in neighbours(&folder)? {
        copy_with_neighbours(&neighbour, root)?;
    }
    Ok(place(&folder))
}

fn neighbours(folder: &Path) -> Result<Vec<PathBuf>> {
    let dependencies = input::chart_dependencies(folder)?;
    let relative = dependencies
        .iter()
        .filter_map(|dependency| dependency.text("/repository").strip_prefix("file://"))
        .filter(|path| !path.starts_with('/'));
    Ok(relative.map(|path| folder.join(path)).collect())
}

/// Helm packs a neighbour as it finds it, so the neighbour's own dependencies come first.
async fn build(helm: &HelmProgram, folder: &Path, depth: usize) -> Result<()> {
    if depth > 20 {
        return Err(Error::input("the chart's dependencies go round in a circle"));
    }
    for neighbour in neighbours(folder)? {
        Box::pin(build(helm, &neighbour, depth + 1)).await?;
    }
    let dependencies = input::chart_dependencies(folder)?;
    let repositories = || dependencies.iter().map(|dependency| dependency.text("/repository"));
    for url in repositories().filter(|url| ["http", "@", "alias:"].iter().any(|start| url.starts_with(start))) {
        add_repository(helm, url).await?;
    }
    if !dependencies.is_empty() {
        let build = helm
            .command(["dependency", "build", "--skip-refresh"])
            .args(repositories().any(is_on_loopback).then_some("--plain-http"));
        build.arg(folder).read(LIMIT).await?;
    }
    Ok(())
}
