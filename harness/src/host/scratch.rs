//! Private folders that go away with the run, and the sweeping of those that did not.

use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::command::{Child, Command};
use super::files;
use crate::model::error::{Context, Result};

const PREFIX: &str = "kubecompat-run-";
/// Written once the owner holds the folder's lock, so that a folder still being made is never swept.
pub(super) const OWNED: &str = ".owned";
const KEPT: &str = ".kept";
const CLEAN_UP: &str = ".clean-up";

/// A folder that only this user can enter. It is removed when dropped, and when the tool is killed.
pub struct Scratch {
    path: PathBuf,
    removal: Child,
    _lock: File,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    pub fn within(parent: &Path) -> Result<Self> {
        files::create_folder(parent)?;
        let parent = &std::path::absolute(parent).context("find the temporary directory")?;
        let make = || {
            let folder = tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(parent)?;
            let lock = File::open(folder.path())?;
            lock.lock()?;
            File::create(folder.path().join(OWNED))?;
            std::io::Result::Ok((folder, lock))
        };
        let (folder, _lock) = make().context(format_args!("make a private directory in {}", parent.display()))?;
        let removal = removal(folder.path()).defer()?;
        Ok(Self { path: folder.keep(), removal, _lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    /// Sets a shell script that runs in the folder before it is removed, by whichever run that is. While the script
    /// fails the folder stays, so that a later run tries again.
    pub fn clean_up_with(&self, script: &str) -> Result<()> {
        files::write_private(&self.join(CLEAN_UP), script)
    }

    /// Leaves the folder in place until `clean` is run.
    pub fn keep(self) -> Result<PathBuf> {
        files::write(&self.path.join(KEPT), "")?;
        self.removal.release();
        Ok(self.path)
    }
}

/// Kept programs are first given time to notice and end. Others that are still dying can add a file during a first try.
pub fn removal(folder: &Path) -> Command {
    let script = format!(
        r#"[ ! -f "$0/{CLEAN_UP}" ] || (cd "$0" && /bin/sh {CLEAN_UP}) || exit
        if [ -f "$0/{KEPT}" ]; then command -p rm -f -- "$0/{OWNED}"; command -p sleep 1; fi
        command -p rm -rf -- "$0" || {{ command -p sleep 1; command -p rm -rf -- "$0"; }}"#
    );
    Command::from_argv(["/bin/sh", "-c", &script]).arg(folder)
}

/// This user's folders in `parent` whose run is over. Those kept on purpose count only when asked for.
pub fn abandoned(parent: &Path, with_kept: bool) -> Vec<PathBuf> {
    let is_abandoned = |entry: &std::fs::DirEntry| {
        let path = entry.path();
        entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == rustix::process::geteuid().as_raw())
            && path.join(OWNED).exists()
            && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok())
            && (with_kept || !path.join(KEPT).exists())
    };
    parent.read_dir().into_iter().flatten().flatten().filter(is_abandoned).map(|entry| entry.path()).collect()
}
