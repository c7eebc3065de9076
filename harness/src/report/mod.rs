//! Folds events into a report, and writes a report in each format. Nothing here knows a cluster.

pub mod progress;
pub mod style;
pub mod terminal;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::error::{Blame, Error};
use crate::model::event::Event;
use crate::model::outcome::{JobResult, Outcome, Provenance};
use crate::model::suggest;

const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Held = 0,
    Failed = 1,
    BadInput = 2,
    CouldNotFindOut = 3,
    Interrupted = 130,
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        match error.blame() {
            Blame::Input => Self::BadInput,
            Blame::Environment | Blame::Unavailable => Self::CouldNotFindOut,
        }
    }
}

/// The JSON report, from which every other is made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Report {
    format: u32,
    /// The version of kubecompat.
    tool: String,
    pub plan: PlanIdentity,
    pub programs: BTreeSet<Provenance>,
    pub results: Vec<JobResult>,
    /// A run of scenarios has none of these two.
    findings: Vec<Value>,
    waived: Vec<Value>,
    /// Snapshot files that no job can give any more, from the snapshots' folder.
    pub orphans: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PlanIdentity {
    pub id: String,
    pub jobs: usize,
}

impl Report {
    pub fn new() -> Self {
        Self { format: FORMAT, tool: env!("CARGO_PKG_VERSION").to_owned(), ..Self::default() }
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Planned { id, jobs } => self.plan = PlanIdentity { id, jobs },
            Event::Using(program) => drop(self.programs.insert(program)),
            Event::Finished(result) => {
                let at =
                    self.results.partition_point(|other| (&other.subject, other.k8s) < (&result.subject, result.k8s));
                self.results.insert(at, *result);
            }
            Event::Began(_) | Event::Downloaded { .. } | Event::Ended(_) | Event::Note(_) => {}
        }
    }

    pub fn nothing_ran(&self) -> bool {
        self.results.iter().all(|result| result.outcome == Outcome::Skipped)
    }

    /// The one place where results become an exit code. Not knowing outweighs a failure, since more may hide behind it.
    pub fn exit(&self) -> Exit {
        let any =
            |outcome: Outcome| self.results.iter().any(|result| result.outcome == outcome && !result.continue_on_error);
        if any(Outcome::Error) || self.nothing_ran() || self.results.len() < self.plan.jobs {
            Exit::CouldNotFindOut
        } else if any(Outcome::Failed) {
            Exit::Failed
        } else {
            Exit::Held
        }
    }

    /// The report for a terminal, with colour codes that the output stream drops when it is piped.
    pub fn to_terminal(&self) -> String {
        terminal::render(self)
    }

    fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only text for keys") + "\n"
    }
}

type Render = fn(&Report) -> String;

const FORMATS: [(&str, Render); 1] = [("json", Report::to_json)];

/// The value of `--report FORMAT=PATH`.
#[derive(Clone, Debug)]
pub struct Destination {
    pub render: Render,
    pub path: PathBuf,
}

impl FromStr for Destination {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (format, path) = text
            .split_once('=')
            .filter(|(_, path)| !path.is_empty())
            .ok_or("write FORMAT=PATH, such as json=report.json")?;
        match FORMATS.iter().find(|(name, _)| *name == format) {
            Some((_, render)) => Ok(Self { render: *render, path: path.into() }),
            None => Err(format!("unknown format `{format}`: {}", suggest(format, &FORMATS.map(|(name, _)| name)))),
        }
    }
}
