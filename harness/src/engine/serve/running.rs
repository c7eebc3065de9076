//! A served program while it runs, and what it has done.

use std::path::PathBuf;

use futures_util::FutureExt;

use crate::api::Api;
use crate::cluster::audit::Feed;
use crate::engine::calls;
use crate::host::command::Child;
use crate::host::port::Port;
use crate::host::scratch::Scratch;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::observation::{ProgramEnd, ProgramReport};

pub struct Running {
    pub(super) child: Child,
    /// Removes the container, where the program is an image.
    pub(super) _container: Option<Scratch>,
    pub port: Port,
    /// Whether it stands behind a Service.
    pub(super) is_called: bool,
    pub(super) is_awaited: bool,
    pub(super) is_previous: bool,
    /// It has a network of its own.
    pub(super) as_pod: bool,
    /// Until then it has not had the time to fail.
    pub(super) starting: Wait,
    pub(super) label: String,
    pub(super) log: PathBuf,
    pub(super) mounted: Vec<String>,
    /// The ServiceAccount's user, and the audit log from the program's start on.
    pub(super) account: Option<(String, Feed)>,
}

impl Running {
    pub fn end(&self) -> Option<ProgramEnd> {
        self.child.ended().now_or_never()
    }

    pub(super) fn mounted_texts(&self) -> impl Iterator<Item = String> {
        self.mounted.iter().cloned()
    }

    pub fn so_far(&self) -> ProgramReport {
        let output = String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned();
        ProgramReport {
            name: self.label.clone(),
            is_workload: self.account.is_some(),
            must_stay: self.is_called,
            is_awaited: self.is_awaited,
            is_previous: self.is_previous,
            end: self.end(),
            output,
            calls: Default::default(),
        }
    }

    pub async fn stop(self, api: &Api) -> Result<ProgramReport> {
        // One that has listened has started. Of any other, a job that ends at once must not miss the failure.
        while !self.is_called && self.end().is_none() && self.starting.again().await {}
        let mut report = self.so_far();
        let Self { child, _container, account, .. } = self;
        drop((child, _container));
        if let Some((user, mut feed)) = account {
            let mut events = feed.next(&user)?;
            events.retain(|event| calls::user(event) == user);
            report.calls = calls::troubled(api, &events).await?;
        }
        Ok(report)
    }
}
