//! Paths as reports and CI systems name them.

use std::path::{Path, PathBuf};

/// The way from `base` to `path`, with `/` between the parts on every system.
pub fn relative_name(base: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(base).unwrap_or(path).iter().map(|part| part.to_string_lossy());
    parts.collect::<Vec<_>>().join("/")
}

/// The folder that CI systems count paths from. Outside git, that is the working folder.
pub fn repository_root(within: &Path) -> PathBuf {
    let found = within.ancestors().find(|folder| folder.join(".git").exists());
    found.map_or_else(|| std::env::current_dir().unwrap_or_default(), Path::to_owned)
}

/// With its links followed, where it exists.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
