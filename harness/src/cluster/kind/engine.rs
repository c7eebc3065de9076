//! The Docker engine, and whether this host can run kind's nodes.

use std::time::Duration;

use serde_json::Value;

use crate::host::command::Command;
use crate::host::files;
use crate::host::scratch::Scratch;
use crate::model::error::{Error, Result};
use crate::model::last_lines;
use crate::model::object::Json;
use crate::model::version::Minor;

pub const QUICK: Duration = Duration::from_mins(1);
/// An image with nothing in it, for asking the engine what it allows without pulling anything.
pub const EMPTY_IMAGE: &str = "kubecompat/empty";

pub fn docker<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Command {
    Command::new("docker").args(arguments)
}

pub async fn has_image(reference: &str) -> Result<bool> {
    Ok(docker(["image", "inspect", "--format={{.Id}}", "--", reference]).output(QUICK).await?.end.is_success())
}

pub struct Engine {
    pub version: String,
    pub cgroup: u8,
}

impl Engine {
    pub async fn inspect() -> Result<Self> {
        let help = "install or start Docker, or use --backend process";
        if which::which("docker").is_err() {
            return Err(Error::environment("there is no Docker engine: `docker` is not on PATH").help(help));
        }
        let output = docker(["info", "--format={{json .}}"]).output(QUICK).await?;
        let info: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        match info.text("/ServerVersion") {
            "" => {
                let said = info.pointer("/ServerErrors/0").and_then(Value::as_str).unwrap_or(&output.stderr);
                Err(Error::environment("there is no Docker engine: it does not answer")
                    .evidence(last_lines(said))
                    .help(help))
            }
            version => {
                Ok(Self { version: version.to_owned(), cgroup: if info["CgroupVersion"] == "2" { 2 } else { 1 } })
            }
        }
    }

    pub fn check_cgroups(&self, minor: Minor) -> Result<()> {
        let needed = match minor {
            Minor(..=18) => 1,
            Minor(35..) => 2,
            _ => self.cgroup,
        };
        if needed == self.cgroup {
            return Ok(());
        }
        let cause = format!("the kubelet of {minor} needs cgroup v{needed}, and this Docker host has v{}", self.cgroup);
        Err(Error::environment(cause).help("run this version with --backend process, or on another host"))
    }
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
        let runs = |cgroup, minor| Engine { version: String::new(), cgroup }.check_cgroups(Minor(minor)).is_ok();
        assert_eq!(
            [18, 19, 34, 35].map(|minor| (runs(1, minor), runs(2, minor))),
            [(true, false), (true, true), (true, true), (false, true)]
        );
    }
}
