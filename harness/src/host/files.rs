//! Files that are never seen half written, files that only we can read, and locks.

use std::fs::{File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::wait::Wait;
use crate::model::error::{Context, Result};

/// Replaces a file whole or not at all, and makes its folder.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), 0o666)
}

/// As `write`, for a file that holds a credential.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), 0o600)
}

/// As `write`, for a path of the user's choice, which may be a link, a pipe or `/dev/stdout` and must stay one.
pub fn write_output(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if !found.is_file() => {
            std::fs::write(path, content).context(format_args!("write {}", path.display()))
        }
        _ => write(path, content),
    }
}

pub fn write_program(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), 0o777)
}

fn replace(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        file.write_all(content)?;
        file.persist(path)?;
        Ok(())
    };
    attempt().context(format_args!("write {}", path.display()))
}

pub fn create_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).context(format_args!("make the directory {}", path.display()))
}

/// For a folder within a private one, which a container writes to as whichever user it runs as.
pub fn create_open_folder(path: &Path) -> Result<()> {
    create_folder(path)?;
    std::fs::set_permissions(path, Permissions::from_mode(0o777)).context(format_args!("open up {}", path.display()))
}

pub fn create_private_folder(path: &Path) -> Result<()> {
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.context(format_args!("make the directory {}", path.display()))
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) };
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.context(format_args!("remove {}", path.display())),
    }
}

/// Locks a folder against other tasks and processes until the result is dropped. The system frees a dead holder's lock.
pub async fn lock(folder: &Path) -> Result<File> {
    create_folder(folder)?;
    let handle = File::open(folder).context(format_args!("open {}", folder.display()))?;
    let wait = Wait::up_to(Duration::from_hours(1));
    loop {
        match handle.try_lock() {
            Err(TryLockError::WouldBlock) => {
                wait.again_for(format!("another run to unlock {}", folder.display())).await?
            }
            other => return other.map(|()| handle).context(format_args!("lock {}", folder.display())),
        }
    }
}

/// Binds or connects a socket in a folder of any depth, though a socket's path may have only 107 bytes.
pub fn with_socket_path<T>(folder: &Path, name: &str, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let handle = File::open(folder)?;
    let short = cfg!(target_os = "linux").then(|| PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd())));
    open(short.as_deref().unwrap_or(folder).join(name))
}
