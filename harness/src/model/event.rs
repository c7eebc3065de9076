//! What a run tells its reporters as it goes.

use std::sync::Arc;

use super::outcome::{JobResult, Provenance};

pub enum Event {
    /// A slow piece of work began, such as a download or the start of a cluster. Its name is its identity.
    Began(String),
    Downloaded {
        task: String,
        bytes: u64,
        total: Option<u64>,
    },
    Ended(String),
    /// Something for the user to know, which is no result.
    Note(String),
    Using(Provenance),
    Planned {
        id: String,
        jobs: usize,
    },
    Terms(super::finding::GateTerms),
    Finished(Box<JobResult>),
    /// A round of `--watch` is over.
    Paused,
}

/// Where events go.
#[derive(Clone)]
pub struct Events(Arc<dyn Fn(Event) + Send + Sync>);

impl Events {
    pub fn to(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    pub fn ignored() -> Self {
        Self::to(drop)
    }

    pub fn emit(&self, event: Event) {
        (self.0)(event);
    }

    pub fn note(&self, text: impl Into<String>) {
        self.emit(Event::Note(text.into()));
    }

    /// Shows the work as under way until the guard is dropped.
    pub fn task(&self, name: String) -> Task {
        self.emit(Event::Began(name.clone()));
        Task { events: self.clone(), name }
    }
}

pub struct Task {
    events: Events,
    name: String,
}

impl Task {
    pub fn downloaded(&self, bytes: u64, total: Option<u64>) {
        self.events.emit(Event::Downloaded { task: self.name.clone(), bytes, total });
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.events.emit(Event::Ended(std::mem::take(&mut self.name)));
    }
}
