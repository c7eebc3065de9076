//! The report for a person: what went wrong, a table of subjects by version, and the verdict.

use std::collections::BTreeSet;

use anstyle::Style;

use super::Report;
use super::style::{self, BAD, CAUTION, FAINT, GOOD, PLAIN, STRONG, paint};
use crate::model::outcome::{JobResult, Outcome, SnapshotState};
use crate::model::version::Minor;
use crate::model::{counted, list};

pub fn render(report: &Report) -> String {
    let sections = [problems(report), table(report), skips(report), notes(report), summary(report)];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Groups results that are alike in the given way, in the order of each group's first.
fn group<'a, K: PartialEq>(
    results: impl Iterator<Item = &'a JobResult>,
    key: impl Fn(&'a JobResult) -> K,
) -> Vec<Vec<&'a JobResult>> {
    let mut groups: Vec<Vec<&JobResult>> = Vec::new();
    for result in results {
        match groups.iter_mut().find(|group| key(group[0]) == key(result)) {
            Some(group) => group.push(result),
            None => groups.push(vec![result]),
        }
    }
    groups
}

fn versions<'a>(results: impl IntoIterator<Item = &'a &'a JobResult>) -> String {
    list(results.into_iter().map(|result| result.k8s).collect::<BTreeSet<_>>())
}

fn with_outcome(report: &Report, outcome: Outcome) -> impl Iterator<Item = &JobResult> {
    report.results.iter().filter(move |result| result.outcome == outcome)
}

/// One cause is told once, however many versions or scenarios it struck.
fn problems(report: &Report) -> String {
    let changed_lines = |result: &'_ JobResult| {
        result.diff.as_ref().map(|diff| diff.lines().skip(2).filter(|l| l.starts_with(['+', '-'])).collect::<String>())
    };
    let failures = group(with_outcome(report, Outcome::Failed), |r| {
        (&r.subject, &r.reason, changed_lines(r), r.continue_on_error)
    });
    let errors = group(with_outcome(report, Outcome::Error), |r| (r.k8s, &r.reason));
    let problem = |results: &Vec<&JobResult>| {
        let first = results[0];
        let (word, what) = match first.outcome {
            Outcome::Error if results.len() > 1 => ("ERROR", counted(results.len(), "job")),
            Outcome::Error => ("ERROR", first.subject.to_string()),
            _ => ("FAILED", first.subject.to_string()),
        };
        let tolerated = if first.continue_on_error { " (continue-on-error)" } else { "" };
        format!(
            "{} {}\n{}",
            paint(BAD, word),
            paint(STRONG, format!("{what} on {}{tolerated}", versions(results))),
            evidence(first)
        )
    };
    failures.iter().chain(&errors).map(problem).collect::<Vec<_>>().join("\n")
}

/// A result's reason, diff and details.
pub fn evidence(result: &JobResult) -> String {
    let [reason, diff, details] =
        [&result.reason, &result.diff, &result.details].map(|text| text.as_deref().unwrap_or_default());
    [style::indented(reason), style::diff(diff), style::indented(details)].concat()
}

fn cell(result: Option<&JobResult>) -> (Style, &'static str) {
    match result.filter(|result| !result.out_of_range).map(|result| (result.outcome, result.snapshot)) {
        None => (FAINT, "-"),
        Some((Outcome::Passed, Some(SnapshotState::Updated))) => (CAUTION, "saved"),
        Some((Outcome::Passed, _)) => (GOOD, "ok"),
        Some((Outcome::Failed, Some(SnapshotState::Missing))) => (BAD, "NEW"),
        Some((Outcome::Failed, _)) => (BAD, "FAIL"),
        Some((Outcome::Skipped, _)) => (CAUTION, "skip"),
        Some((Outcome::Error, _)) => (BAD, "ERROR"),
    }
}

fn table(report: &Report) -> String {
    let minors: BTreeSet<Minor> = report.results.iter().map(|result| result.k8s).collect();
    let rows: Vec<&[JobResult]> = report.results.chunk_by(|a, b| a.subject == b.subject).collect();
    let Some(width) = rows.iter().map(|row| row[0].subject.to_string().chars().count()).max() else {
        return String::new();
    };
    let heading: String = minors.iter().map(|minor| format!(" {minor:>5}")).collect();
    let mut text = paint(STRONG, format!("{:width$} {heading}", "")) + "\n";
    for row in rows {
        text += &paint(PLAIN, format!("{:width$} ", row[0].subject.to_string()));
        for minor in &minors {
            let (style, word) = cell(row.iter().find(|result| result.k8s == *minor));
            text += &paint(style, format!(" {word:>5}"));
        }
        text.push('\n');
    }
    text
}

fn skips(report: &Report) -> String {
    let line = |results: Vec<&JobResult>| {
        let (first, reason) = (results[0], results[0].reason.as_deref().unwrap_or_default());
        paint(
            if first.out_of_range { FAINT } else { CAUTION },
            format!("skipped {} on {}: {reason}", first.subject, versions(&results)),
        ) + "\n"
    };
    group(with_outcome(report, Outcome::Skipped), |r| (&r.subject, &r.reason)).into_iter().map(line).collect()
}

fn notes(report: &Report) -> String {
    let mut text = String::new();
    let told: BTreeSet<String> = report
        .results
        .iter()
        .flat_map(|result| result.notes.iter().map(|note| format!("note: {}: {note}\n", result.subject.name)))
        .collect();
    text.extend(told.iter().map(|note| paint(CAUTION, note)));
    if !report.orphans.is_empty() {
        let count = counted(report.orphans.len(), "orphaned snapshot");
        text += &format!(
            "{}\n",
            paint(
                CAUTION,
                format!("{count}, which no scenario gives any more; `kubecompat clean --orphans` removes them:")
            )
        );
        text += &style::indented(&report.orphans.join("\n"));
    }
    let pending = report.results.iter().filter(|result| result.pending.is_some()).count();
    if pending > 0 {
        let count = counted(pending, "snapshot");
        text += &paint(
            CAUTION,
            format!("{count} pending: go through them with `kubecompat review`, or take them with `kubecompat accept`"),
        );
        text.push('\n');
    }
    text
}

fn summary(report: &Report) -> String {
    let mut text = String::new();
    let sources: BTreeSet<&str> = report.programs.iter().map(|program| program.source.as_str()).collect();
    for source in sources {
        let programs: Vec<_> = report.programs.iter().filter(|program| program.source == source).collect();
        let named = programs.chunk_by(|a, b| a.name == b.name).map(|same| {
            // An image's name holds its version.
            let versions = same.iter().filter_map(|program| program.version.filter(|_| !program.name.contains(':')));
            format!("{} {}", same[0].name, list(versions)).trim_end().to_owned()
        });
        text += &format!("{}\n", paint(FAINT, format!("from {source}: {}", named.collect::<Vec<_>>().join("; "))));
    }
    let count = |outcome: Outcome| with_outcome(report, outcome).count();
    let is_bad = |result: &&JobResult| matches!(result.outcome, Outcome::Failed | Outcome::Error);
    let further = [
        (count(Outcome::Skipped), "skipped"),
        (count(Outcome::Error), "could not run"),
        (report.plan.jobs.saturating_sub(report.results.len()), "not run"),
        (report.results.iter().filter(|result| result.snapshot == Some(SnapshotState::Updated)).count(), "recorded"),
        (
            report.results.iter().filter(is_bad).filter(|result| result.continue_on_error).count(),
            "left out by continue-on-error",
        ),
    ];
    let mut verdict = format!("{} passed, {} failed", count(Outcome::Passed), count(Outcome::Failed));
    verdict.extend(further.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!(", {count} {words}")));
    if report.nothing_ran() {
        verdict += ": nothing ran";
    }
    text + &paint(if report.exit() == super::Exit::Held { GOOD } else { BAD }, verdict) + "\n"
}
