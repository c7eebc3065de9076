//! Finds a project: its root, its matrix and its scenarios.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::manifest::SCENARIO_FILES;
use super::paths::relative_name;
use super::source::shown;
use super::{matrix, scenario};
use crate::model::error::{Error, Result};
use crate::model::matrix::Matrix;
use crate::model::scenario::Scenario;

pub const MATRIX_FILE: &str = "matrix.toml";

#[derive(Debug)]
pub struct Project {
    pub root: PathBuf,
    pub matrix: Matrix,
}

impl Project {
    /// The project of the nearest folder upward with a `matrix.toml`, else a bare one in `start`.
    pub fn find(start: &Path) -> Result<Self> {
        match start.ancestors().find(|folder| folder.join(MATRIX_FILE).is_file()) {
            Some(root) => Ok(Self { root: root.to_owned(), matrix: matrix::read(root, &root.join(MATRIX_FILE))? }),
            None => Ok(Self { root: start.to_owned(), matrix: matrix::default_in(start) }),
        }
    }

    /// The name and the file of every scenario, by name. None is read.
    pub fn scenario_files(&self) -> Result<Vec<(String, PathBuf)>> {
        let folder = &self.matrix.scenarios;
        if !folder.is_dir() {
            let help = "a scenario is a file such as scenarios/NAME/scenario.yaml, beside matrix.toml";
            return Err(Error::input(format!("there is no directory {}", shown(folder))).help(help));
        }
        let mut found: Vec<(String, PathBuf)> = Vec::new();
        let walk = WalkDir::new(folder).follow_links(true).min_depth(1).into_iter();
        for entry in walk.filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.')) {
            let entry = entry.map_err(|error| Error::input(format!("cannot read the scenarios: {error}")))?;
            if SCENARIO_FILES.iter().any(|name| entry.file_name() == *name) {
                found.push((relative_name(folder, entry.path().parent().unwrap_or(folder)), entry.into_path()));
            }
        }
        found.sort_by(|a, b| a.0.split('/').cmp(b.0.split('/')));
        if let Some((_, file)) = found.first().filter(|(name, _)| name.is_empty()) {
            let help = "a scenario takes its name from a directory of its own, such as scenarios/NAME/scenario.yaml";
            return Err(Error::input(format!("{} has no name", shown(file))).help(help));
        }
        if let Some([outer, inner]) = found.array_windows().find(|[a, b]| Path::new(&b.0).starts_with(&a.0)) {
            let cause = format!("{} lies inside the scenario {}", shown(&inner.1), shown(&outer.1));
            return Err(Error::input(cause).help("scenarios do not nest: give each a directory of its own"));
        }
        Ok(found)
    }

    /// Reads the scenarios whose names are wanted.
    pub fn scenarios(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<Arc<Scenario>>> {
        let files = self.scenario_files()?.into_iter().filter(|(name, _)| wanted(name));
        files.map(|(name, file)| scenario::read(name, &file, &self.matrix).map(Arc::new)).collect()
    }
}
