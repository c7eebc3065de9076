//! The lines of `-v` belong to no job, so what any running job hides is hidden in all of them.

use std::sync::{Arc, Mutex, Weak};

use super::redactor::Redactor;
use crate::model::Locked;

static OF_RUNNING_JOBS: Mutex<Vec<Weak<Mutex<Redactor>>>> = Mutex::new(Vec::new());

/// Holds for as long as the result is kept, and for all that it learns meanwhile.
pub fn also_in_logs(redactor: Redactor) -> Arc<Mutex<Redactor>> {
    let (shared, mut all) = (Arc::new(Mutex::new(redactor)), OF_RUNNING_JOBS.locked());
    all.retain(|other| other.strong_count() > 0);
    all.push(Arc::downgrade(&shared));
    shared
}

pub fn log_line(line: &str) -> String {
    let all: Vec<_> = OF_RUNNING_JOBS.locked().iter().filter_map(Weak::upgrade).collect();
    all.iter().fold(line.to_owned(), |line, redactor| redactor.locked().text(&line))
}
