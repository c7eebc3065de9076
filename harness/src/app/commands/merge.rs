//! `merge`: joins the JSON reports of separate jobs into one verdict.

use std::path::{Path, PathBuf};

use crate::app::{options, output, runtime};
use crate::input::source;
use crate::model::error::{Error, Result};
use crate::model::outcome::{Outcome, SnapshotState};
use crate::model::snapshot::Snapshot;
use crate::report::{self, Destination, Exit, Report};
use crate::scenario::snapshots::Snapshots;

#[derive(clap::Args)]
pub struct Arguments {
    /// JSON reports, or directories that hold them
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,
    /// Record the snapshots that the jobs left pending
    #[arg(long)]
    update: bool,
    /// Fail unless there are this many reports. A missing shard is found without it, but not a whole missing plan
    #[arg(long, value_name = "N")]
    expect: Option<usize>,
    /// Also write a report: json, junit, sarif, markdown, comment or html. Repeatable
    #[arg(long, value_name = "FORMAT=PATH")]
    report: Vec<Destination>,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    output::check(&arguments.report)?;
    let mut reports = Vec::new();
    for file in arguments.reports.iter().filter(|path| path.exists()).flat_map(|path| files(path)) {
        let text = source::read_stored(&file)?;
        reports.push((text.shown.clone(), Report::from_json(&text)?));
    }
    let count = reports.len();
    let mut merged = report::merge::merge(reports)?;
    merged.missing.extend(arguments.reports.iter().filter(|path| !path.exists()).map(|path| source::shown(path)));
    if let Some(expected) = arguments.expect.or((count == 0).then_some(1)).filter(|expected| *expected != count) {
        merged.may_be_empty = false;
        merged.missing.push(format!("{expected} were expected, and there are {count}"));
    }
    if arguments.update && merged.missing.is_empty() {
        record(&mut merged)?;
    }
    output::publish(&merged, &arguments.report)?;
    Ok(merged.exit())
}

fn files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let entries =
        walkdir::WalkDir::new(path).sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path);
    entries.filter(|file| file.is_file() && file.extension().is_some_and(|ending| ending == "json")).collect()
}

fn record(report: &mut Report) -> Result<()> {
    let project = options::project()?;
    let (snapshots, runtime, scenarios) = (Snapshots::of(&project), runtime()?, project.scenario_files()?);
    let pending = || report.results.iter().filter(|result| result.pending.is_some());
    for result in pending() {
        // A report may come from anywhere, and its names become paths.
        let is_plain = result.subject.to_string().split('/').all(|part| !["", ".", ".."].contains(&part));
        if !is_plain || scenarios.iter().all(|(name, _)| *name != result.subject.name) {
            return Err(Error::input(format!("this project has no scenario `{}`", result.subject))
                .help("merge in a checkout of the commit that the jobs ran on"));
        }
        if report.results.iter().any(|other| {
            other.subject == result.subject
                && other.k8s == result.k8s
                && other.snapshot.is_some()
                && other.pending != result.pending
        }) {
            return Err(Error::input(format!("the backends disagree about {} on {}", result.subject, result.k8s))
                .help("merge the reports of one backend"));
        }
    }
    for result in &mut report.results {
        let Some(body) = result.pending.take() else { continue };
        let subject = result.subject.to_string();
        runtime.block_on(snapshots.record(&subject, &Snapshot { versions: vec![result.k8s], body }))?;
        snapshots.set_pending(&subject, result.k8s, None)?;
        (result.outcome, result.snapshot, result.reason, result.diff) =
            (Outcome::Passed, Some(SnapshotState::Updated), None, None);
    }
    Ok(())
}
