//! The directories that kind's logs are exported to, which outlive their clusters.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::host::files;
use crate::model::error::{Context, Result};
use crate::model::{Locked, pattern};
use crate::programs::Cache;

/// A report points at the logs long after their cluster has gone, so each stays locked until this process ends.
static IN_USE: Mutex<Vec<File>> = Mutex::new(Vec::new());

pub(super) fn folder_for(cache: &Cache, cluster: &str) -> PathBuf {
    cache.folder().join("logs").join(cluster)
}

pub(super) fn create(folder: &Path) -> Result<()> {
    files::create_private_folder(folder)?;
    let lock = File::open(folder).and_then(|handle| handle.lock().map(|()| handle));
    IN_USE.locked().push(lock.context(format_args!("lock {}", folder.display()))?);
    Ok(())
}

/// Those of runs that are over. The cache may be a directory with logs of the user's, so only a cluster's name counts.
pub fn remove_old(cache: &Cache) -> Result<Vec<PathBuf>> {
    let (parent, name) = (folder_for(cache, ""), pattern("^kubecompat-[0-9a-f]{10}$"));
    let ours = parent
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| name.is_match(&entry.file_name().to_string_lossy()));
    let old: Vec<PathBuf> = ours
        .map(|entry| entry.path())
        .filter(|path| File::open(path).is_ok_and(|folder| folder.try_lock().is_ok()))
        .collect();
    old.iter().try_for_each(|folder| files::remove(folder))?;
    Ok(old)
}
