//! Whether this host can run kind's nodes.

use crate::host::docker::{Engine, QUICK, docker, has_image};
use crate::host::files;
use crate::host::scratch::Scratch;
use crate::model::error::{Error, Result};
use crate::model::version::Minor;

/// An image with nothing in it, for asking the engine what it allows without pulling anything.
pub const EMPTY_IMAGE: &str = "kubecompat/empty";

pub fn check_cgroups(engine: &Engine, minor: Minor) -> Result<()> {
    let needed = match minor {
        Minor(..=18) => 1,
        Minor(35..) => 2,
        _ => engine.cgroup,
    };
    if needed == engine.cgroup {
        return Ok(());
    }
    let cause = format!("the kubelet of {minor} needs cgroup v{needed}, and this Docker host has v{}", engine.cgroup);
    Err(Error::environment(cause).help("run this version with --backend process, or on another host"))
}

/// kind's nodes are privileged containers. Asking first spares a host that refuses them the pull of a node image.
pub async fn check_privileges() -> Result<()> {
    if !has_image(EMPTY_IMAGE).await? {
        let scratch = Scratch::new()?;
        files::write(&scratch.join("empty.tar"), [0; 1024])?;
        docker(["import"]).arg(scratch.join("empty.tar")).arg(EMPTY_IMAGE).read(QUICK).await?;
    }
    let probe =
        docker(["run", "--rm", "--privileged", "--pull=never", "--network=none", EMPTY_IMAGE, "/no-such-program"]);
    let said = probe.output(QUICK).await?.stderr;
    // Only a container that was set up gets as far as looking for its program.
    if said.contains("/no-such-program") {
        return Ok(());
    }
    Err(Error::environment("there is no Docker engine that allows the privileged containers which kind's nodes are")
        .evidence(said.lines().next().unwrap_or_default())
        .help("use --backend process, or a host that allows `docker run --privileged`"))
}

/// Each node's systemd, kubelet and containerd hold watches, and a node that finds none left fails in obscure ways.
pub fn inotify_advice() -> Option<String> {
    let is_low = |(name, wanted): &(&str, u64)| {
        let limit = std::fs::read_to_string(format!("/proc/sys/fs/inotify/{name}")).ok();
        limit.and_then(|text| text.trim().parse::<u64>().ok()).is_some_and(|limit| limit < *wanted)
    };
    let low = [("max_user_instances", 512), ("max_user_watches", 524_288)].into_iter().filter(is_low);
    let settings: String = low.map(|(name, wanted)| format!(" fs.inotify.{name}={wanted}")).collect();
    (!settings.is_empty()).then(|| format!("this host's inotify limits are low for several nodes; if pods fail with \"too many open files\", run: sudo sysctl{settings}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_host_runs_every_version() {
        let runs = |cgroup, minor| check_cgroups(&Engine { version: String::new(), cgroup }, Minor(minor)).is_ok();
        assert_eq!(
            [18, 19, 34, 35].map(|minor| (runs(1, minor), runs(2, minor))),
            [(true, false), (true, true), (true, true), (false, true)]
        );
    }
}
