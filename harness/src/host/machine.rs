//! What this machine is, and what it has to spare.

use std::path::Path;

/// The system, as Go names it.
pub fn os() -> &'static str {
    match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    }
}

/// The processor, as Go names it.
pub fn arch() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64le",
        other => other,
    }
}

/// Within a container's limit.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// In bytes, within a container's limit. None where the system does not say.
pub fn free_memory() -> Option<u64> {
    let available = std::fs::read_to_string("/proc/meminfo").ok()?;
    let kibibytes: u64 = available.split_once("MemAvailable:")?.1.split_whitespace().next()?.parse().ok()?;
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    cgroup_limit(Path::new("/sys/fs/cgroup"), &groups).into_iter().chain([kibibytes * 1024]).min()
}

/// The least limit of this process's cgroup and of those above it. `groups` is the text of `/proc/self/cgroup`.
fn cgroup_limit(mount: &Path, groups: &str) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| std::fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(path.trim_start_matches('/')).ancestors().filter_map(read).min()
    };
    groups.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::files;

    #[test]
    fn the_tightest_limit_counts_at_any_depth_under_either_version_of_cgroups() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("memory.max", "900"),
            ("ci/memory.max", "200"),
            ("ci/job/memory.max", "max"),
            ("memory/job/memory.limit_in_bytes", "300"),
        ] {
            files::write(&mount.path().join(file), limit).unwrap();
        }
        assert_eq!(cgroup_limit(mount.path(), "0::/ci/job"), Some(200));
        assert_eq!(cgroup_limit(mount.path(), "5:cpu:/ci\n4:memory:/job"), Some(300));
        assert_eq!(cgroup_limit(mount.path(), "0::/seen/from/the/host"), Some(900));
    }
}
