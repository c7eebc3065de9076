//! Removes what runs that are over have left behind, and nothing of a run that is still going.

use crate::host::{files, scratch};
use crate::model::error::Result;

/// Tells what was removed. Clusters left by `--keep` go only when asked for.
pub async fn sweep(with_kept: bool) -> Result<Vec<String>> {
    let folders = scratch::abandoned(&std::env::temp_dir(), with_kept);
    // A kept control plane ends when its folder is gone.
    folders.iter().map(|folder| files::remove(folder).map(|()| folder.display().to_string())).collect()
}
