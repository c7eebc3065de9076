//! Finds what the gate is to check: the paths that were named, else the configured charts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::input;
use crate::input::paths::{real, repository_root};
use crate::input::project::{MATRIX_FILE, Project};
use crate::input::source::shown;
use crate::model::error::{Error, Result};
use crate::model::gate::{ChartConfig, CtConfig};
use crate::model::list;

pub const STANDARD_INPUT: &str = "-";

const NOT_NAMED: &str = "not checked, unless you name them: ";

pub struct Found {
    pub paths: Vec<(PathBuf, ChartConfig)>,
    pub ct: CtConfig,
    /// The files that choose the versions and settings of every chart.
    pub settings: Vec<PathBuf>,
    pub notes: Vec<String>,
}

pub fn find(project: &Project, named: &[PathBuf]) -> Result<Found> {
    let (gate, root) = (&project.matrix.gate, repository_root(&project.root));
    let usual = [&project.root, &root, &project.root.join(".ct"), &root.join(".ct"), &root.join(".github")]
        .map(|folder| ["ct.yaml", "ct.yml", ".ct.yaml"].map(|name| folder.join(name)));
    let file = gate.ct_config.clone().or_else(|| usual.into_iter().flatten().find(|file| file.is_file()));
    let ct = file.as_deref().map(input::gate::ct_config).transpose()?;
    let (mut paths, mut notes) = (Vec::new(), Vec::new());
    for path in named {
        let inside = if is_chart(path) { Vec::new() } else { charts_in(path) };
        if !inside.is_empty() {
            notes.extend(passed_over(path));
        }
        let is_itself_checked = inside.is_empty() || !loose_manifests(path).is_empty();
        paths.extend(inside.into_iter().chain(is_itself_checked.then(|| path.clone())));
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
                let all = ct.chart_dirs.iter().flat_map(|folder| charts_in(&at(folder)));
                all.filter(|path| !ct.excluded.iter().any(|name| path.ends_with(name))).collect()
            } else {
                ct.charts.iter().map(at).collect()
            };
            paths.extend(
                listed.into_iter().filter(|path| !(ct.excludes_deprecated && input::chart::is_deprecated(path))),
            );
        } else if paths.is_empty() {
            paths = usual_charts(&project.root);
        }
    }
    if paths.is_empty() {
        return Err(Error::input(format!("there is no chart in {} or its `charts` directory", shown(&project.root)))
            .help("name one, as in `kubecompat gate ./chart`, or list it under [[gate.chart]] in matrix.toml"));
    }
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| seen.insert(real(path)));
    let ct = ct.unwrap_or_default();
    notes.extend(
        ct.ignored_flags
            .iter()
            .map(|flag| format!("`{flag}` in helm-extra-set-args is not passed on; give those values in matrix.toml")),
    );
    if named.is_empty() && gate.charts.is_empty() {
        let folders: BTreeSet<&Path> =
            paths.iter().filter(|path| **path != project.root).filter_map(|path| path.parent()).collect();
        let loose: Vec<String> = folders.into_iter().flat_map(loose_manifests).map(|file| shown(&file)).collect();
        notes.extend((!loose.is_empty()).then(|| format!("{NOT_NAMED}{}", list(loose))));
    }
    let config = |path: &PathBuf| {
        let own =
            gate.charts.iter().find(|(own, _)| real(own) == real(path)).map_or(&gate.defaults, |(_, config)| config);
        ChartConfig { values: ct.values.under(&own.values), ..own.clone() }
    };
    let settings =
        [project.root.join(MATRIX_FILE)].into_iter().chain(file).chain(project.matrix.kind_configs()).collect();
    Ok(Found { paths: paths.iter().map(|path| (path.clone(), config(path))).collect(), ct, settings, notes })
}

/// The manifests that lie beside the charts in a directory. A kustomization's files mean nothing by themselves.
pub fn loose_manifests(folder: &Path) -> Vec<PathBuf> {
    if kustomization_in(folder).is_some() { Vec::new() } else { input::rendered::loose_files(folder) }
}

pub fn kustomization_in(path: &Path) -> Option<&'static str> {
    input::inputs::KUSTOMIZATIONS.into_iter().find(|name| path.join(name).is_file() || path.ends_with(name))
}

/// What else in a directory of charts could be checked. It may be examples or tests, so the user has to name it.
fn passed_over(folder: &Path) -> Option<String> {
    let is_plain = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || (entry.file_type().is_dir() && !name.starts_with('.') && name != "node_modules")
    };
    let (mut walk, mut found) =
        (walkdir::WalkDir::new(folder).max_depth(3).sort_by_file_name().into_iter().filter_entry(is_plain), Vec::new());
    while let Some(Ok(entry)) = walk.next() {
        let (path, depth) = (entry.path(), entry.depth());
        let holds_any =
            is_chart(path) || kustomization_in(path).is_some() || (depth > 0 && !loose_manifests(path).is_empty());
        found.extend(
            (holds_any && !(depth == 1 && is_chart(path)))
                .then(|| shown(&kustomization_in(path).map_or(path.to_owned(), |name| path.join(name)))),
        );
        if holds_any && depth > 0 {
            walk.skip_current_dir();
        }
    }
    (!found.is_empty()).then(|| format!("{NOT_NAMED}{}", list(found)))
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

pub fn charts_in(folder: &Path) -> Vec<PathBuf> {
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
