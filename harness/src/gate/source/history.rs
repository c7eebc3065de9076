//! How a chart's files differ from those of an earlier state of it.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use walkdir::WalkDir;

use super::target::ChartCopy;
use crate::gate::facts::UnraisedVersion;
use crate::gate::templates::Outline;
use crate::input::{self, paths::relative_name};
use crate::model::changes::is_raised;
use crate::model::chart_tree::ChartTree;
use crate::model::object::Json;

pub const METADATA: &str = "Chart.yaml";

pub struct History {
    /// The earlier release's.
    pub tree: ChartTree,
    /// The earlier release's, where the chart is explored and has changed.
    pub outline: Option<Outline>,
    pub changed_files: Vec<String>,
}

impl History {
    /// `given` are the texts of the user's values, or None where the chart is not explored.
    pub fn since(earlier: &ChartCopy, current: &Path, given: Option<&[String]>) -> Self {
        let (tree, changed_files) = (input::chart_tree::read(&earlier.path), changed_files(&earlier.path, current));
        let given = given.filter(|_| changed_files.iter().any(|name| name != METADATA));
        Self { outline: given.map(|given| Outline::of(&tree, given)), tree, changed_files }
    }
}

pub fn unraised(earlier: &ChartCopy, current: &ChartCopy, is_the_baseline: bool) -> Option<UnraisedVersion> {
    let (from, to) = (earlier.files.version.clone(), current.files.version.clone());
    let files = if is_raised(&from, &to) { Vec::new() } else { changed_files(&earlier.path, &current.path) };
    (!files.is_empty()).then_some(UnraisedVersion { from, to, files, is_the_baseline })
}

/// Both are unpacked packages, so what `.helmignore` leaves out does not count. Nor does the chart's own version.
fn changed_files(earlier: &Path, current: &Path) -> Vec<String> {
    let names_in = |root: &Path| {
        let files = WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        files.map(|entry| relative_name(root, entry.path())).collect::<BTreeSet<_>>()
    };
    // Helm stamps a lock with the time, and writes the metadata anew. A checkout may have changed line ends.
    let content = |root: &Path, name: &str| {
        let mut bytes = std::fs::read(root.join(name)).ok()?;
        bytes.retain(|byte| *byte != b'\r');
        if !Path::new(name).ends_with(METADATA) {
            return Some((bytes, Value::Null));
        }
        let mut metadata: Value = yaml_serde::from_slice(&bytes).ok()?;
        if name == METADATA {
            metadata.remove("", "version");
        }
        Some((Vec::new(), metadata))
    };
    let is_a_lock = |name: &str| ["Chart.lock", "requirements.lock"].iter().any(|lock| Path::new(name).ends_with(lock));
    let names = (&names_in(earlier) | &names_in(current)).into_iter();
    names.filter(|name| !is_a_lock(name) && content(earlier, name) != content(current, name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::files;

    #[test]
    fn only_content_counts() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| files::write(&folder.path().join(name), text).unwrap();
        let changed = || changed_files(&folder.path().join("a"), &folder.path().join("b"));
        write("a/Chart.yaml", "name: web\nversion: 1.0.0\n");
        write("b/Chart.yaml", "version: 1.0.1\nname: web\n");
        write("a/templates/web.yaml", "a\nb\n");
        write("b/templates/web.yaml", "a\r\nb\r\n");
        write("b/Chart.lock", "generated: now");
        assert_eq!(changed(), [""; 0]);
        write("b/Chart.yaml", "version: 1.0.1\nname: web\nappVersion: '2'\n");
        write("a/files/gone", "");
        assert_eq!(changed(), ["Chart.yaml", "files/gone"]);
    }
}
