//! Leaves out the charts none of whose inputs has changed.

use std::collections::BTreeSet;
use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};

use super::discovery::Found;
use crate::host::git;
use crate::input;
use crate::input::inputs;
use crate::input::paths::{real, repository_root};
use crate::input::project::Project;
use crate::model::error::Result;
use crate::model::gate::ChartConfig;
use crate::model::list;

/// What counts as changed.
pub struct Selection<'a> {
    pub since: Option<&'a str>,
    /// With no `since`, the target branch in `ct.yaml` takes its place.
    pub follows_ct: bool,
    /// Under `--watch`, the files that have been saved since the last round.
    pub saved: Option<&'a BTreeSet<PathBuf>>,
    /// The files of `--changed`, which count beside those that are not committed.
    pub named: Option<&'a [PathBuf]>,
}

/// Gives the paths that it takes out. What the user should know is added to the notes of `found`.
pub async fn keep(
    project: &Project,
    found: &mut Found,
    selection: Selection<'_>,
    inputs_of: impl Fn(&Path, &ChartConfig) -> Vec<PathBuf>,
) -> Result<Vec<PathBuf>> {
    let mut since = selection.since.map(input::chart::git_reference).transpose()?;
    // A hook is not told of deleted files, and git is.
    if selection.named.is_some() && git::commit(&project.root, "HEAD").await.is_ok() {
        since = Some("HEAD".to_owned());
    }
    let named = selection.named.map(|files| Vec::from_iter(files.iter().map(|file| real(file))));
    if let Some(branch) = found.ct.target_branch.as_ref().filter(|_| since.is_none() && selection.follows_ct) {
        for reference in [format!("{}/{branch}", found.ct.remote), branch.clone()] {
            if since.is_none() && git::commit(&found.paths[0].0, &reference).await.is_ok() {
                since = Some(reference);
            }
        }
        found.notes.extend(
            since
                .is_none()
                .then(|| format!("the target branch `{branch}` is not in this clone, so every chart is checked")),
        );
    }
    let (settings, mut left_out) = (inputs::reached_from(found.settings.clone()), Vec::new());
    let mut by_repository = HashMap::new();
    for (path, config) in std::mem::take(&mut found.paths) {
        let changed: Vec<PathBuf> = match &since {
            _ if let Some(saved) = selection.saved => saved.iter().cloned().collect(),
            Some(since) if path.exists() => {
                // The project's repository knows of its settings, and of a chart in a submodule too.
                let (own, shared) = (repository_root(&real(&path)), repository_root(&real(&project.root)));
                let root = if real(&path).starts_with(&shared) && shared.join(".git").exists() { shared } else { own };
                match by_repository.entry(root) {
                    Entry::Occupied(known) => Vec::clone(known.get()),
                    Entry::Vacant(new) => {
                        let changed = git::changed_since(new.key(), since).await?;
                        new.insert(changed).clone()
                    }
                }
            }
            _ if named.is_some() => Vec::new(),
            _ => {
                found.paths.push((path, config));
                continue;
            }
        };
        let own = [inputs_of(&path, &config), settings.clone()].concat();
        // A submodule changes as a whole, and a served program may be built from any file.
        let is_input = |changed: &PathBuf| {
            !config.serve.is_empty() || own.iter().any(|input| changed.starts_with(input) || input.starts_with(changed))
        };
        if changed.iter().chain(named.iter().flatten()).any(is_input) {
            found.paths.push((path, config))
        } else {
            left_out.push(path)
        }
    }
    if let Some(since) = since.filter(|_| !left_out.is_empty()) {
        let names = list(left_out.iter().map(|path| input::source::shown(path)));
        found.notes.push(if found.paths.is_empty() {
            format!("no chart changed since {since}")
        } else {
            format!("unchanged since {since}: {names}")
        });
    }
    Ok(left_out)
}
