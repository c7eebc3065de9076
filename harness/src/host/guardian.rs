//! The process that stands between the tool and each program that it starts.
//!
//! The guardian is this same executable, started again. It has a session of its own, so neither Ctrl-C nor a kill of
//! the tool's process group reaches it, and it holds one end of a socket whose other end closes when the tool ends in
//! any way. Then it kills the program and every descendant, those that called `setsid` too.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use serde::{Deserialize, Serialize};

use crate::model::observation::ProgramEnd;

/// Tells a copy of this executable which helper to be.
pub const ROLE_VARIABLE: &str = "KUBECOMPAT_INTERNAL_ROLE";
pub const ROLE: &str = "guardian";

/// Sent on the socket to let a program outlive the tool, or to call off a deferred one.
pub(super) const RELEASE: &[u8] = b"!";

/// The first line on the socket.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Order {
    pub argv: Vec<OsString>,
    pub folder: Option<OsString>,
    pub clear_env: bool,
    pub env: Vec<(OsString, Option<OsString>)>,
    /// Run when the socket closes, not until it does.
    pub deferred: bool,
    /// The program reads from the socket that it writes to.
    pub converses: bool,
    /// In bytes. Only Linux holds a program to it.
    pub memory_limit: Option<u64>,
}

/// On Linux, this name goes on working when a rebuild replaces the file.
pub fn own_path() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok(PathBuf::from("/proc/self/exe")) } else { std::env::current_exe() }
}

/// This executable, to be started in a helper's role.
pub fn own_executable(role: &str) -> io::Result<Command> {
    let mut command = Command::new(own_path()?);
    command.arg0(format!("kubecompat-{role}")).env(ROLE_VARIABLE, role);
    Ok(command)
}

/// The whole life of a guardian.
pub fn serve() -> io::Result<()> {
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    {
        rustix::thread::set_name(c"guardian")?;
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    }
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut from_tool = BufReader::new(socket.try_clone()?);
    let mut line = String::new();
    from_tool.read_line(&mut line)?;
    let order: Order = serde_json::from_str(&line)?;
    if order.deferred && is_released(&mut from_tool) {
        return Ok(());
    }
    let end = guard(order, from_tool).unwrap_or_else(|error| ProgramEnd::NotStarted(error.to_string()));
    writeln!(socket, "{}", serde_json::to_string(&end)?)
}

/// Blocks until the tool lets go, and tells whether it did so on purpose.
fn is_released(from_tool: &mut impl Read) -> bool {
    from_tool.read_exact(&mut [0]).is_ok()
}

fn guard(order: Order, mut from_tool: BufReader<UnixStream>) -> io::Result<ProgramEnd> {
    const DEFERRED_LIMIT: Duration = Duration::from_secs(120);
    let mut child = command(&order)?.spawn()?;
    let pid = Pid::from_child(&child);
    let (stop, stopped) = mpsc::channel();
    let exited = stop.clone();
    std::thread::spawn(move || {
        // The child stays unreaped, so its number cannot pass to a stranger before the kill below.
        let _ = rustix::io::retry_on_intr(|| {
            rustix::process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
        });
        exited.send(())
    });
    std::thread::spawn(move || {
        if order.deferred {
            std::thread::sleep(DEFERRED_LIMIT);
        } else if is_released(&mut from_tool) {
            // A kept program lives until its folder's removal begins, so `clean` needs no process numbers. The folder
            // itself is no sign, since a program may make it again.
            while order
                .folder
                .as_ref()
                .is_some_and(|folder| std::path::Path::new(folder).join(super::scratch::OWNED).exists())
            {
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        stop.send(())
    });
    let _ = stopped.recv();
    let _ = rustix::process::kill_process_group(pid, Signal::KILL);
    let _ = child.kill();
    let status = child.wait()?;
    kill_orphans();
    Ok(status.code().map_or_else(|| ProgramEnd::Signalled(status.signal().unwrap_or_default()), ProgramEnd::Exited))
}

fn command(order: &Order) -> io::Result<Command> {
    let (program, arguments) = order.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).process_group(0).env_remove(ROLE_VARIABLE);
    if order.converses {
        command.stdin(io::stdout().as_fd().try_clone_to_owned()?);
    }
    if order.clear_env {
        command.env_clear();
    }
    for (name, value) in &order.env {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    if let Some(folder) = &order.folder {
        command.current_dir(folder);
    }
    // Covers the guardian itself being killed.
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code)]
    // SAFETY: the closure only makes system calls, and neither allocates nor takes a lock.
    unsafe {
        use rustix::process::{Resource, Rlimit, getrlimit, set_parent_process_death_signal, setrlimit};
        let inherited = getrlimit(Resource::Data);
        let limit = Rlimit { current: inherited.current.into_iter().chain(order.memory_limit).min(), ..inherited };
        command.pre_exec(move || {
            Ok(setrlimit(Resource::Data, limit).and(set_parent_process_death_signal(Some(Signal::KILL)))?)
        });
    }
    Ok(command)
}

/// Descendants whose parents are gone are now our children. Killing those hands us the next generation.
fn kill_orphans() {
    while let Ok(reaped) = rustix::process::wait(WaitOptions::NOHANG) {
        if reaped.is_none() {
            for pid in own_children() {
                let _ = rustix::process::kill_process(pid, Signal::KILL);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn own_children() -> impl Iterator<Item = Pid> {
    let me = std::process::id().to_string();
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        (stat.rsplit_once(") ")?.1.split(' ').nth(1)? == me).then_some(pid)
    })
}
