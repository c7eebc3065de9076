//! Runs a program in user, mount and network namespaces of its own, which takes no privilege.
//!
//! It keeps programs out of each other's way, and is no defence against a hostile one: the host's files stay in sight.
//! The work is done by this same executable, started again, since only a process with one thread can make a user
//! namespace.

#[cfg(target_os = "linux")]
mod filesystem;
#[cfg(target_os = "linux")]
mod helper;
#[cfg(target_os = "linux")]
mod network;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

#[cfg(target_os = "linux")]
pub use self::helper::serve;
use super::command::Command;
use super::guardian;
use super::scratch::Scratch;
use crate::model::error::{Context, Result};

pub const ROLE: &str = "sandbox";

#[derive(Default, Serialize, Deserialize)]
pub struct Sandbox {
    /// An empty directory, on which the program's root is put together.
    pub root: PathBuf,
    /// Each directory or file of the host, with the path at which the program finds it.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    /// Paths that stay as they are on the host, even below a mount. So do the program and its working directory.
    pub kept: Vec<PathBuf>,
    /// A port on the host's loopback, with the program's port that it leads to.
    pub inbound: Option<(u16, u16)>,
    /// The one port on the host's loopback that the program can reach, under the same number.
    pub outbound: Option<u16>,
}

impl Sandbox {
    pub fn command(&self, argv: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Command> {
        let helper = Command::new(guardian::own_path().context("find this executable")?);
        let plan = serde_json::to_string(self).context("describe the program's namespaces")?;
        Ok(helper.env(guardian::ROLE_VARIABLE, ROLE).arg(plan).args(argv))
    }
}

/// Why this host cannot make the namespaces, if it cannot.
pub async fn refusal() -> Result<Option<String>> {
    static ANSWER: OnceCell<Option<String>> = OnceCell::const_new();
    ANSWER.get_or_try_init(try_namespaces).await.cloned()
}

async fn try_namespaces() -> Result<Option<String>> {
    if !cfg!(target_os = "linux") {
        return Ok(Some("only Linux has them".to_owned()));
    }
    let scratch = Scratch::new()?;
    let empty = Sandbox { root: scratch.path().to_owned(), ..Sandbox::default() };
    let output = empty.command(["/bin/sh", "-c", ":"])?.output(Duration::from_secs(30)).await?;
    Ok((!output.end.is_success()).then(|| output.stderr.trim().to_owned()))
}
