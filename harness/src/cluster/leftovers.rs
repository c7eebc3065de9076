//! Removes what runs that are over have left behind, and nothing of a run that is still going.

use std::path::PathBuf;
use std::time::Duration;

use super::kind;
use crate::host::scratch;
use crate::model::error::{Error, Result};
use crate::model::last_lines;
use crate::programs::Cache;

/// Clusters left by `--keep` count only when asked for.
pub fn find(cache: &Cache, with_kept: bool) -> Vec<PathBuf> {
    [std::env::temp_dir(), kind::clusters_folder(cache)]
        .iter()
        .flat_map(|parent| scratch::abandoned(parent, with_kept))
        .collect()
}

/// Each folder knows how to remove its own cluster, so nobody else's is ever touched. Tells what was removed.
pub async fn sweep(cache: &Cache, with_kept: bool) -> Result<Vec<PathBuf>> {
    let folders = find(cache, with_kept);
    let removals = folders.iter().map(async |folder| {
        let removed = scratch::removal(folder).output(Duration::from_mins(3)).await?;
        // Another run may be sweeping too, and have got there first.
        if folder.exists() {
            Err(Error::environment(format!("cannot remove the cluster in {}", folder.display()))
                .evidence(last_lines(&removed.stderr))
                .help("if that cluster is gone for good, delete the directory"))
        } else {
            Ok(())
        }
    });
    futures_util::future::join_all(removals).await.into_iter().collect::<Result<()>>().map(|()| folders)
}
