//! Finds what the gate is to check: the paths that were named, else the configured charts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::host::command::Command;
use crate::input;
use crate::input::project::{Project, real, repository_root};
use crate::input::source::shown;
use crate::model::error::{Error, Result};
use crate::model::gate::{ChartConfig, CtConfig};

pub const STANDARD_INPUT: &str = "-";
const LIMIT: Duration = Duration::from_mins(2);

pub struct Found {
    pub paths: Vec<(PathBuf, ChartConfig)>,
    pub ct: CtConfig,
}

pub fn find(project: &Project, named: &[PathBuf]) -> Result<Found> {
    let (gate, root) = (&project.matrix.gate, repository_root(&project.root));
    let usual = [&project.root, &root, &root.join(".github")]
        .map(|folder| ["ct.yaml", "ct.yml", ".ct.yaml"].map(|name| folder.join(name)));
    let file = gate.ct_config.clone().or_else(|| usual.into_iter().flatten().find(|file| file.is_file()));
    let ct = file.as_deref().map(input::gate::ct_config).transpose()?;
    let mut paths = Vec::new();
    for path in named {
        let inside = if is_chart(path) { Vec::new() } else { charts_in(path) };
        paths.extend(if inside.is_empty() { vec![path.clone()] } else { inside });
    }
    if named.is_empty() {
        paths.extend(gate.charts.iter().map(|(path, _)| path.clone()));
        if let Some(ct) = &ct {
            // chart-testing is run from where its file's paths start.
            let at = |path: &String| {
                [&project.root, &root]
                    .iter()
                    .map(|start| start.join(path))
                    .find(|path| path.exists())
                    .unwrap_or_else(|| path.into())
            };
            let listed: Vec<PathBuf> = if ct.charts.is_empty() {
                ct.chart_dirs.iter().flat_map(|folder| charts_in(&at(folder))).collect()
            } else {
                ct.charts.iter().map(at).collect()
            };
            let is_excluded = |path: &PathBuf| ct.excluded.iter().any(|name| path.ends_with(name));
            paths.extend(listed.into_iter().filter(|path| !is_excluded(path)));
        } else if paths.is_empty() {
            paths = usual_charts(&project.root);
        }
    }
    if paths.is_empty() {
        return Err(Error::input(format!("there is no chart in {} or its `charts` folder", shown(&project.root)))
            .help("name one, as in `kubecompat gate ./chart`, or list it under [[gate.chart]] in matrix.toml"));
    }
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| seen.insert(real(path)));
    let config = |path: &PathBuf| {
        gate.charts.iter().find(|(own, _)| real(own) == real(path)).map_or(&gate.defaults, |(_, config)| config).clone()
    };
    Ok(Found { paths: paths.iter().map(|path| (path.clone(), config(path))).collect(), ct: ct.unwrap_or_default() })
}

pub fn is_chart(folder: &Path) -> bool {
    folder.join("Chart.yaml").is_file()
}

/// Where repositories usually keep theirs.
pub fn usual_charts(root: &Path) -> Vec<PathBuf> {
    if is_chart(root) {
        return vec![root.to_owned()];
    }
    let folders = ["", "charts", "chart", "helm", "helm-charts", "deploy", "deploy/charts", "deploy/helm", "dist"];
    folders.iter().flat_map(|folder| charts_in(&root.join(folder))).collect()
}

fn charts_in(folder: &Path) -> Vec<PathBuf> {
    let mut charts: Vec<PathBuf> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| is_chart(path))
        .collect();
    charts.sort();
    charts
}

pub fn git<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Command {
    Command::new("git")
        .arg("-C")
        .arg(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })
        .args(arguments)
}

/// The commit that a ref names.
pub async fn commit(folder: &Path, reference: &str) -> Result<String> {
    let found = git(folder, ["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")])
        .output(LIMIT)
        .await?;
    if !found.end.is_success() {
        return Err(Error::input(format!("`{reference}` is no git ref of the repository around {}", shown(folder)))
            .evidence(&found.stderr)
            .help("a shallow clone may lack it: fetch the whole history, as with `fetch-depth: 0`"));
    }
    Ok(found.stdout.trim().to_owned())
}

/// Whether a path, or a chart beside it that it depends on, has changed since the work left a ref. Changes that are
/// not committed count.
pub async fn has_changed(path: &Path, since: &str) -> Result<bool> {
    let path = real(path);
    let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
    let since = commit(folder, since).await?;
    let base = git(folder, ["merge-base", &since, "HEAD"]).output(LIMIT).await?.stdout;
    let base = if base.trim().is_empty() { &since } else { base.trim() };
    let watched = if is_chart(&path) { input::chart::with_neighbours(&path)? } else { vec![path.clone()] };
    for arguments in [&["diff", "--name-only", base][..], &["ls-files", "--others", "--exclude-standard"]] {
        if !git(folder, arguments.iter().copied()).arg("--").args(&watched).read(LIMIT).await?.trim().is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}
