//! The running programs of one control plane, and the news when one of them dies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::sync::SetOnce;
use tokio_util::task::AbortOnDropHandle;

use crate::host::command::{Child, Command};
use crate::model::error::{Error, Result};
use crate::model::{Locked, last_lines};

pub const ETCD: &str = "etcd";
pub const API_SERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub const SCHEDULER: &str = "kube-scheduler";

pub struct Components {
    folder: PathBuf,
    running: Mutex<BTreeMap<&'static str, Component>>,
    death: Arc<SetOnce<Error>>,
}

/// The watch is dropped first, so an end that we ask for is no death.
struct Component {
    _watch: AbortOnDropHandle<()>,
    child: Child,
}

impl Components {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), running: Mutex::default(), death: Default::default() }
    }

    /// Starts a program, in place of any that runs under its name.
    pub fn start(&self, name: &'static str, command: &Command) -> Result<()> {
        self.stop(name);
        let log = self.log(name);
        let child = command.spawn(&log)?;
        let (ended, death) = (child.ended(), self.death.clone());
        let watch = tokio::spawn(async move {
            let error = Error::environment(format!("{name} {}", ended.await));
            let _ = death.set(error.evidence(format!("the end of its log:\n{}", last_words(&log))));
        });
        self.running.locked().insert(name, Component { _watch: AbortOnDropHandle::new(watch), child });
        Ok(())
    }

    pub fn stop(&self, name: &str) {
        let stopped = self.running.locked().remove(name);
        drop(stopped);
    }

    pub fn died(&self) -> impl Future<Output = Error> + use<> {
        let death = self.death.clone();
        async move { death.wait().await.clone() }
    }

    pub fn release(&self) {
        std::mem::take(&mut *self.running.locked()).into_values().for_each(|component| component.child.release());
    }

    pub fn log_tail(&self, name: &str) -> String {
        last_words(&self.log(name))
    }

    fn log(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.log"))
    }
}

/// The end of a log. Before 1.22 or so, a program that refuses a flag says why and then prints its whole help.
fn last_words(log: &Path) -> String {
    let text = std::fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let cause = text.split_once("\nUsage:").map(|(before, _)| before).filter(|before| before.contains("Error: "));
    last_lines(cause.unwrap_or(&text))
}
