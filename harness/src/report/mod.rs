//! Folds events into a report, and writes a report in each format. Nothing here knows a cluster.

mod changes;
mod comment;
mod finding;
pub mod github;
mod groups;
mod html;
mod junit;
pub mod log;
mod markdown;
pub mod merge;
mod problems;
pub mod progress;
mod sarif;
pub mod style;
pub mod terminal;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::gate::verdict::conclusion::{Conclusion, conclude};
use crate::model::error::{Blame, Context, Error, Source};
use crate::model::event::Event;
use crate::model::finding::Finding;
use crate::model::outcome::{JobResult, Outcome, Provenance};
use crate::model::suggest;
use crate::model::verdict::{ChartSummary, GateTerms};
use crate::model::version::Minor;
use crate::model::{counted, list};
use crate::plan::shard::Shard;
use crate::redact;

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
            Blame::Environment | Blame::Unavailable | Blame::NotPulled | Blame::NotOffered => Self::CouldNotFindOut,
        }
    }
}

/// What `--report json=PATH` writes. A later version may add keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "JSON report")]
pub struct Report {
    /// Rises only with a change that breaks readers.
    #[schemars(extend("enum" = [FORMAT]))]
    format: u32,
    /// The version of kubecompat.
    tool: String,
    /// What was to run.
    pub plan: PlanIdentity,
    /// Each program used.
    pub programs: BTreeSet<Provenance>,
    /// One for each finished job.
    pub results: Vec<JobResult>,
    /// What the gate found, worst first, one for each rule and cause.
    pub findings: Vec<Finding>,
    /// The findings that a waiver covers, each with its `reason`.
    pub waived: Vec<Finding>,
    /// With a baseline: the findings of its renders and dry runs that are gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed: Option<Vec<Finding>>,
    /// The gate's terms, and its verdict on each chart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<GateTerms>,
    /// Remarks on the whole run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Having no job is no failure, as when no chart has changed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_empty: bool,
    /// The reports that a merge lacked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// Snapshots that no job can give any more.
    pub orphans: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Plan")]
pub struct PlanIdentity {
    /// A hash of the whole plan, the same on any machine. A merge joins several with `+`.
    pub id: String,
    /// How many jobs this report was to hold.
    pub jobs: usize,
    /// How many all the shards hold.
    #[serde(default)]
    pub total: usize,
    /// The slice that ran, as `I/N`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

impl Report {
    pub fn new() -> Self {
        Self { format: FORMAT, tool: env!("CARGO_PKG_VERSION").to_owned(), ..Self::default() }
    }

    /// Gives the report so far, and starts the next with the same programs, since their clusters stay up.
    pub fn end_round(&mut self) -> Self {
        std::mem::replace(self, Self { programs: self.programs.clone(), ..Self::new() })
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Planned { id, jobs } => (self.plan.id, self.plan.jobs) = (id, jobs),
            Event::Terms(terms) => self.gate = Some(terms),
            Event::Using(program) => drop(self.programs.insert(program)),
            Event::Finished(result) => {
                let at = self.results.partition_point(|other| row_and_column(other) < row_and_column(&result));
                self.results.insert(at, *result);
            }
            // The others are only for the progress display.
            _ => {}
        }
    }

    /// Draws the gate's verdict. It may be called again after more results have come.
    pub fn conclude(&mut self) {
        let Some(terms) = &mut self.gate else { return };
        let has_every_job = self.plan.shard.is_none() && self.results.len() >= self.plan.jobs;
        Conclusion { findings: self.findings, waived: self.waived, fixed: self.fixed } =
            conclude(terms, &mut self.results, has_every_job);
    }

    pub fn nothing_ran(&self) -> bool {
        let has_nothing_to_do =
            self.results.iter().all(|result| result.out_of_range) && (self.may_be_empty || self.plan.shard.is_some());
        !has_nothing_to_do && self.results.iter().all(|result| result.outcome == Outcome::Skipped)
    }

    /// Whether some chart was skipped on every version. Another chart's passing says nothing of it.
    fn has_unchecked_chart(&self) -> bool {
        let is_unchecked = |chart: &ChartSummary| {
            let mut own = self.results.iter().filter(|result| result.subject.name == chart.name).peekable();
            !chart.may_be_checked_elsewhere
                && own.peek().is_some()
                && own.all(|result| result.outcome == Outcome::Skipped)
        };
        self.plan.shard.is_none() && self.gate.iter().flat_map(|terms| &terms.charts).any(is_unchecked)
    }

    /// The versions, and for each subject its name and its result on each.
    fn grid(&self) -> (BTreeSet<Minor>, Vec<Row<'_>>) {
        let minors: BTreeSet<Minor> = self.results.iter().map(|result| result.k8s).collect();
        let mut rows = Vec::new();
        for of_subject in self.results.chunk_by(|a, b| a.subject == b.subject && a.file.is_some() == b.file.is_some()) {
            let parts: Vec<&[JobResult]> = of_subject.chunk_by(|a, b| a.backend == b.backend).collect();
            for part in &parts {
                let name = if parts.len() > 1 {
                    format!("{} ({})", part[0].subject, part[0].backend)
                } else {
                    part[0].subject.to_string()
                };
                rows.push((name, minors.iter().map(|minor| part.iter().find(|result| result.k8s == *minor)).collect()));
            }
        }
        (minors, rows)
    }

    /// The charts that have a result.
    fn charts(&self) -> impl Iterator<Item = &ChartSummary> {
        let charts = self.gate.iter().flat_map(|terms| &terms.charts);
        charts.filter(|chart| self.results.iter().any(|result| result.subject.name == chart.name))
    }

    fn missing_in_words(&self) -> impl Iterator<Item = String> {
        self.missing.iter().map(|what| format!("a report is missing: {what}"))
    }

    /// What the reader should know, whatever the verdict.
    fn remarks(&self) -> Vec<String> {
        let about = |result: &JobResult, note: &String| {
            if result.file.is_some() { format!("{}: {note}", result.subject.name) } else { note.clone() }
        };
        let of_jobs: BTreeSet<String> =
            self.results.iter().flat_map(|result| result.notes.iter().map(move |note| about(result, note))).collect();
        let empty = self.plan.shard.filter(|_| self.plan.jobs == 0).map(|shard| format!("shard {shard} is empty"));
        let reused = self.results.iter().filter(|result| result.reused).count();
        let reused = (reused > 0).then(|| {
            format!("reused {} of an earlier run with the same inputs; --no-cache runs all", counted(reused, "result"))
        });
        let split = self.results.iter().any(|result| result.is_a_part);
        let split = split.then(|| "other shards have some of these installs; `merge` gives the verdict".to_owned());
        self.notes
            .iter()
            .cloned()
            .chain(empty)
            .chain(split)
            .chain(reused)
            .chain(of_jobs)
            .chain(self.api_calls())
            .collect()
    }

    /// A line for each resource, with the verbs and the versions.
    fn api_calls(&self) -> impl Iterator<Item = String> {
        let mut all = BTreeMap::<_, (BTreeSet<&str>, BTreeSet<Minor>)>::new();
        for (result, call) in self.results.iter().flat_map(|own| own.api_calls.iter().map(move |call| (own, call))) {
            let (verbs, minors) =
                all.entry((&result.subject.name, &call.api_version, &call.resource, !call.served)).or_default();
            verbs.insert(&call.verb);
            minors.insert(result.k8s);
        }
        all.into_iter().map(|((name, api_version, resource, is_unserved), (verbs, minors))| {
            let state = if is_unserved { "not served" } else { "deprecated" };
            format!("{name} called {api_version} {resource} ({}), which is {state} on {}", list(verbs), list(minors))
        })
    }

    pub fn from_json(file: &Source) -> Result<Self, Error> {
        let broken = |cause: serde_json::Error| {
            Error::input(format!("{} is no report: {cause}", file.shown))
                .help("a job writes one with --report json=PATH")
        };
        let value: Value = serde_json::from_str(&file.text).map_err(broken)?;
        if value["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
            return Err(Error::input(format!("{} is in a later format", file.shown)).help("upgrade kubecompat"));
        }
        serde_json::from_value(value).map_err(broken)
    }

    /// The one place where results become an exit code. Not knowing outweighs a failure, since more may hide behind it.
    pub fn exit(&self) -> Exit {
        let any =
            |outcome: Outcome| self.results.iter().any(|result| result.outcome == outcome && !result.continue_on_error);
        let fails_by_itself = |finding: &Finding| {
            finding.k8s.is_empty() && self.gate.as_ref().is_some_and(|terms| finding.severity >= terms.fail_on)
        };
        if self.results.iter().any(|result| result.bad_input && !result.continue_on_error) {
            Exit::BadInput
        } else if any(Outcome::Error)
            || !self.missing.is_empty()
            || self.nothing_ran()
            || self.has_unchecked_chart()
            || self.results.len() < self.plan.jobs
        {
            Exit::CouldNotFindOut
        } else if any(Outcome::Failed) || self.findings.iter().any(fails_by_itself) {
            Exit::Failed
        } else {
            Exit::Held
        }
    }

    /// The report for a terminal, with colour codes that the output stream drops when it is piped.
    pub fn to_terminal(&self, is_verbose: bool) -> String {
        terminal::render(self, is_verbose)
    }

    /// The report as it may leave the tool.
    pub fn redacted(&self) -> Result<Self, Error> {
        let mut report = serde_json::to_value(self).context("write the report")?;
        redact::outgoing_report(&mut report);
        serde_json::from_value(report).context("write the report")
    }

    fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only text for keys") + "\n"
    }
}

type Row<'a> = (String, Vec<Option<&'a JobResult>>);

fn row_and_column(result: &JobResult) -> impl Ord {
    (&result.subject, result.file.is_some(), result.backend, result.k8s)
}

type Render = fn(&Report) -> String;

const FORMATS: [(&str, Render); 6] = [
    ("json", Report::to_json),
    ("junit", junit::render),
    ("sarif", sarif::render),
    ("markdown", markdown::render),
    ("comment", comment::render),
    ("html", html::render),
];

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
