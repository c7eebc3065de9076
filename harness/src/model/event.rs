//! What a run tells its reporters as it goes.

use std::sync::{Arc, Mutex};

use super::Locked;
use super::finding::Finding;
use super::outcome::{JobResult, Provenance};

pub enum Event {
    /// A slow piece of work began, such as a download or the start of a cluster. Its name is its identity.
    Began(String),
    Downloaded {
        task: String,
        bytes: u64,
        total: Option<u64>,
    },
    /// A piece of work has come this far in one of its stages.
    Advanced {
        task: String,
        step: Step,
    },
    Ended(String),
    /// A gate job has found an error. The verdict still has to merge it with the other jobs'.
    Found(Box<Finding>),
    /// A second has passed.
    Tick,
    /// Something for the user to know, which is no result.
    Note(String),
    Using(Provenance),
    Planned {
        id: String,
        jobs: usize,
    },
    Terms(super::verdict::GateTerms),
    Finished(Box<JobResult>),
    /// A round of `--watch` is over.
    Paused,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Step {
    /// Such as `rendering`.
    pub stage: &'static str,
    pub done: usize,
    /// 0 where the stage is not counted.
    pub total: usize,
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
        Task { events: self.clone(), name, step: Mutex::default() }
    }
}

pub struct Task {
    events: Events,
    name: String,
    step: Mutex<Step>,
}

impl Task {
    /// Begins a stage of this many parts.
    pub fn stage(&self, stage: &'static str, total: usize) {
        tracing::info!("{}: {stage}", self.name);
        self.change(|step| *step = Step { stage, done: 0, total });
    }

    /// One more part is done. A stage may turn out to have more than was thought.
    pub fn advance(&self) {
        self.change(|step| (step.done, step.total) = (step.done + 1, step.total.max(step.done + 1)));
    }

    fn change(&self, change: impl FnOnce(&mut Step)) {
        let step = &mut *self.step.locked();
        change(step);
        self.events.emit(Event::Advanced { task: self.name.clone(), step: *step });
    }

    pub fn downloaded(&self, bytes: u64, total: Option<u64>) {
        self.events.emit(Event::Downloaded { task: self.name.clone(), bytes, total });
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.events.emit(Event::Ended(std::mem::take(&mut self.name)));
    }
}
