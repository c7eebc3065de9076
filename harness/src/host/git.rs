//! The user's git repository, which is only ever read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::command::Command;
use super::{files, random_hex};
use crate::model::error::{Error, Result};

const LIMIT: Duration = Duration::from_mins(10);
const FETCH_MORE: &str = "a shallow clone may lack it: fetch the whole history, as with `fetch-depth: 0`";

fn git<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Command {
    Command::new("git")
        .arg("-C")
        .arg(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })
        .args(arguments)
}

async fn root(folder: &Path) -> Result<PathBuf> {
    Ok(git(folder, ["rev-parse", "--show-toplevel"])
        .read(LIMIT)
        .await
        .map_err(Error::of_input)?
        .trim_end_matches('\n')
        .into())
}

/// The commit that a ref names.
pub async fn commit(folder: &Path, reference: &str) -> Result<String> {
    let found = git(folder, ["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")])
        .output(LIMIT)
        .await?;
    if !found.end.is_success() {
        let cause = format!("`{reference}` is no git ref of the repository around {}", folder.display());
        return Err(Error::input(cause).evidence(&found.stderr).help(FETCH_MORE));
    }
    Ok(found.stdout.trim().to_owned())
}

/// All that has changed since the work branched from a ref, committed or not. A submodule counts as one path.
pub async fn changed_since(folder: &Path, reference: &str) -> Result<Vec<PathBuf>> {
    let (since, root) = (commit(folder, reference).await?, root(folder).await?);
    let base = git(&root, ["merge-base", &since, "HEAD"]).output(LIMIT).await?.stdout;
    let base = if base.trim().is_empty() { &since } else { base.trim() };
    let diff = ["diff", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", "-z", base, "--"];
    let names = git(&root, diff).read(LIMIT).await?
        + &git(&root, ["ls-files", "--others", "--exclude-standard", "-z"]).read(LIMIT).await?;
    Ok(names.split_terminator('\0').map(|name| root.join(name)).collect())
}

/// Each file that has been renamed since a commit, by its paths from the root, then and now.
pub async fn renames(folder: &Path, commit: &str) -> Result<Vec<(PathBuf, PathBuf)>> {
    let diff = ["diff", "--name-status", "--find-renames", "--diff-filter=R", "--no-relative", "-z", commit, "--"];
    let listed = git(folder, diff).read(LIMIT).await?;
    let words: Vec<&str> = listed.split_terminator('\0').collect();
    Ok(words.as_chunks().0.iter().map(|[_, then, now]| (then.into(), now.into())).collect())
}

/// A whole repository as it was at some commit.
pub struct Export {
    pub tree: PathBuf,
    /// The submodules whose commit this clone lacks.
    missing: Vec<PathBuf>,
}

impl Export {
    /// Fails if any of these paths lies in or holds a missing submodule.
    pub fn require(&self, paths: &[PathBuf]) -> Result<()> {
        // A chart at a repository's root has all of its submodules below it, and Helm reads few of them.
        let is_read = |path: &Path, submodule: &Path| {
            !path.join("Chart.yaml").is_file()
                || ["charts", "templates", "crds", "files"].iter().any(|part| submodule.starts_with(path.join(part)))
        };
        let is_needed = |submodule: &&PathBuf| {
            paths
                .iter()
                .any(|path| path.starts_with(submodule) || (submodule.starts_with(path) && is_read(path, submodule)))
        };
        let Some(submodule) = self.missing.iter().find(is_needed) else { return Ok(()) };
        let name = submodule.strip_prefix(&self.tree).unwrap_or(submodule).display();
        Err(Error::input(format!("this clone lacks the earlier commit of the submodule {name}")).help(
            "fetch the submodules with their whole history, as with `submodules: recursive` and `fetch-depth: 0`",
        ))
    }
}

/// Checks a commit out below `work`. `git archive` would leave out submodules and what is marked `export-ignore`.
pub async fn export(folder: &Path, reference: &str, work: &Path) -> Result<Export> {
    let (commit, root) = (commit(folder, reference).await?, root(folder).await?);
    files::create_folder(work)?;
    let tree = work.canonicalize().unwrap_or_else(|_| work.to_owned()).join("tree");
    let own = git(&root, ["rev-parse", "--absolute-git-dir"]).read(LIMIT).await?;
    let (mut waiting, mut missing) = (vec![(vec![PathBuf::from(own.trim_end())], commit, PathBuf::new())], Vec::new());
    while let Some((stores, commit, place)) = waiting.pop() {
        let (target, index) = (tree.join(&place), work.join(random_hex(4)));
        files::create_folder(&target)?;
        let within =
            |store: &Path| git(&target, ["--work-tree=.", "--git-dir"]).arg(store).env("GIT_INDEX_FILE", &index);
        let mut found = None;
        for store in stores.iter().filter(|store| store.exists()) {
            if found.is_none() && within(store).args(["read-tree", &commit]).output(LIMIT).await?.end.is_success() {
                found = Some(store);
            }
        }
        let Some(store) = found else {
            missing.push(target);
            continue;
        };
        within(store).args(["checkout-index", "--all"]).read(LIMIT).await?;
        let modules = stores_below(&store.join("modules"));
        for entry in within(store).args(["ls-files", "--stage", "-z"]).read(LIMIT).await?.split_terminator('\0') {
            if let Some((commit, path)) = entry.strip_prefix("160000 ").and_then(|rest| rest.split_once(" 0\t")) {
                // A submodule that has since moved or gone is still among the repository's modules, under some name.
                let stores = [root.join(&place).join(path).join(".git")].into_iter().chain(modules.clone());
                waiting.push((stores.collect(), commit.to_owned(), place.join(path)));
            }
        }
    }
    Ok(Export { tree, missing })
}

fn stores_below(folder: &Path) -> Vec<PathBuf> {
    if folder.join("HEAD").is_file() {
        return vec![folder.to_owned()];
    }
    folder.read_dir().into_iter().flatten().flatten().flat_map(|entry| stores_below(&entry.path())).collect()
}
