//! Gives a program the host's files, with its volumes laid over them.
//!
//! A mount point may lie where the host has no such directory, and none may be made there. So each directory above one
//! is rebuilt in memory, from bind mounts of the host's entries.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change};

use super::Sandbox;

pub fn enter(Sandbox { root, mounts, kept, .. }: &Sandbox) -> io::Result<()> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    mount("tmpfs", root, "tmpfs", MountFlags::empty(), None)?;
    // The new root lies below one of the directories that are bound into it.
    mount_change(root, MountPropagationFlags::UNBINDABLE)?;

    let mut mounts: Vec<(PathBuf, &Path)> = mounts.iter().map(|(from, to)| (resolved(to), from.as_path())).collect();
    mounts.sort();
    mirror(Path::new("/"), root, &Vec::from_iter(mounts.iter().map(|(to, _)| to.as_path())))?;
    for (to, from) in &mounts {
        bind(from, &below(root, to))?;
    }
    let mut kept: Vec<PathBuf> = kept.iter().map(|path| resolved(path)).collect();
    kept.sort();
    for path in kept.iter().filter(|path| mounts.iter().any(|(to, _)| path.starts_with(to) && *path != to)) {
        bind(path, &below(root, path))?;
    }
    Ok(rustix::process::chroot(root)?)
}

fn mirror(directory: &Path, root: &Path, mount_points: &[&Path]) -> io::Result<()> {
    fs::create_dir_all(below(root, directory))?;
    for path in directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if mount_points.contains(&path.as_path()) {
            continue;
        }
        if mount_points.iter().any(|point| point.starts_with(&path)) {
            mirror(&path, root, mount_points)?;
        } else if let Ok(target) = path.read_link() {
            std::os::unix::fs::symlink(target, below(root, &path))?;
        } else {
            // An entry may have gone by now, or be closed to this user anyway.
            let _ = bind(&path, &below(root, &path));
        }
    }
    Ok(())
}

fn bind(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
    } else if !to.exists() {
        to.parent().map(fs::create_dir_all).transpose()?;
        fs::File::create(to)?;
    }
    Ok(mount_bind_recursive(from, to)?)
}

fn below(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// With the host's links followed as far as the path exists, as `/var/run` leads to `/run`.
fn resolved(path: &Path) -> PathBuf {
    let through =
        |start: &Path| Some(start.canonicalize().ok()?.iter().chain(path.strip_prefix(start).ok()?).collect());
    path.ancestors().find_map(through).unwrap_or_else(|| path.to_owned())
}
