//! Every file on which a chart's verdict depends, for `--since` and `--watch`.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::{chart, source, yaml};
use crate::model::gate::{ChartConfig, Prerequisite, Previous};
use crate::model::object::Json;
use crate::model::release::Chart;
use crate::model::values::texts_in;

pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// A chart or a set of manifests, with all that its settings name.
pub fn of_target(path: &Path, config: &ChartConfig) -> Vec<PathBuf> {
    let required = config
        .prerequisites
        .iter()
        .filter_map(|own| if let Prerequisite::Chart { chart, .. } = own { Some(chart) } else { None });
    let earlier = config
        .from
        .iter()
        .chain(&config.baseline)
        .filter_map(|from| if let Previous::Chart(chart) = from { Some(chart) } else { None });
    let values =
        config.layers().flat_map(|layer| &layer.files).filter_map(|file| file.path.as_ref().map(PathBuf::from));
    let charts = required
        .chain(earlier)
        .filter_map(|chart| if let Chart::Path(path) = chart { Some(path.clone()) } else { None });
    reached_from([path.to_owned()].into_iter().chain(values).chain(charts).chain(config.files.clone()).collect())
}

pub fn of_path(path: &Path) -> Vec<PathBuf> {
    reached_from(vec![path.to_owned()])
}

/// These paths, and all that their links, `file://` dependencies and kustomizations lead to. A path that does not exist
/// stays in, since its removal is a change.
pub fn reached_from(mut waiting: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut found = BTreeSet::new();
    while let Some(path) = waiting.pop() {
        let path = without_dots(&path);
        if !found.insert(path.clone()) {
            continue;
        }
        waiting.extend(path.canonicalize());
        let walk =
            WalkDir::new(&path).follow_root_links(false).into_iter().filter_entry(|entry| entry.file_name() != ".git");
        for entry in walk.flatten() {
            let (file, folder) = (entry.path(), entry.path().parent().unwrap_or(&path));
            if entry.path_is_symlink() {
                let real_folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
                waiting.extend(file.read_link().map(|target| real_folder.join(target)));
            } else if entry.file_name() == "Chart.yaml" {
                // A broken chart is reported when it is checked, and one in an ignored directory never is.
                let dependencies = chart::dependencies(folder).unwrap_or_default();
                let local =
                    dependencies.iter().filter_map(|dependency| dependency.text("/repository").strip_prefix("file://"));
                waiting.extend(local.map(|relative| folder.join(relative)));
            } else if KUSTOMIZATIONS.iter().any(|name| entry.file_name() == *name) {
                waiting.extend(named_in_kustomization(file).iter().map(|relative| folder.join(relative)));
            }
        }
    }
    found.into_iter().collect()
}

/// Any text in it may be a path, some after `key=`. What is none names no file, and so never changes.
fn named_in_kustomization(file: &Path) -> Vec<String> {
    let documents = source::read(file).and_then(|source| yaml::documents(&source)).unwrap_or_default();
    let texts = documents.iter().flat_map(|document| texts_in(&document.to_json(), "")).map(|(_, text)| text);
    // An absolute one is a patch's JSON pointer.
    texts.filter_map(|text| text.rsplit('=').next().filter(|path| !path.starts_with('/')).map(str::to_owned)).collect()
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        match part {
            Component::ParentDir => {
                plain = plain.canonicalize().unwrap_or(plain).parent().map_or_else(|| "/".into(), Path::to_owned)
            }
            other => plain.push(other),
        }
    }
    plain
}
