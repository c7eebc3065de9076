//! The process that makes the namespaces, and stays beside the program to carry its connections.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

use rustix::thread::UnshareFlags;

use super::{Sandbox, filesystem, network};
use crate::host::guardian;

/// The whole life of the helper. Its arguments are the sandbox, and then the program's own.
pub fn serve() -> ExitCode {
    match run(&Vec::from_iter(std::env::args_os().skip(1))) {
        // A container runtime reports a signal in the same way.
        Ok(status) => ExitCode::from(status.code().unwrap_or(128 + status.signal().unwrap_or_default()) as u8),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(126)
        }
    }
}

fn run(arguments: &[OsString]) -> io::Result<ExitStatus> {
    let [plan, program, arguments @ ..] = arguments else { return Err(io::ErrorKind::InvalidInput.into()) };
    let mut sandbox: Sandbox = serde_json::from_slice(plan.as_encoded_bytes())?;
    let failed = |to: String| move |error: io::Error| io::Error::other(format!("cannot {to}: {error}"));
    let directory = std::env::current_dir()?;
    sandbox.kept.extend(which::which(program).into_iter().chain([directory.clone()]));

    become_root().map_err(failed("make a user namespace".to_owned()))?;
    filesystem::enter(&sandbox).map_err(failed("mount the volumes".to_owned()))?;
    std::env::set_current_dir(directory)?;
    network::enter(&sandbox).map_err(failed("make a network namespace".to_owned()))?;
    let status = Command::new(program).args(arguments).env_remove(guardian::ROLE_VARIABLE).status();
    status.map_err(failed(format!("start {}", program.display())))
}

/// It is root only over its own namespaces, and towards the host's files the same user as before.
fn become_root() -> io::Result<()> {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("0 {user} 1"))?;
    std::fs::write("/proc/self/gid_map", format!("0 {group} 1"))
}

#[expect(unsafe_code)]
pub(super) fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: only `FILES` could cut other threads off from their descriptors, and no caller passes it.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
}
