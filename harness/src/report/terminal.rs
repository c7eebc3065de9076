//! The report for a person: what went wrong, a table of subjects by version, and the verdict.

use std::collections::BTreeSet;

use anstyle::Style;

use super::Report;
use super::changes::Upgrade;
use super::groups::{self, Group};
use super::style::{self, BAD, CAUTION, FAINT, GOOD, PLAIN, STRONG, paint};
use crate::model::changes::ObjectChange;
use crate::model::finding::Finding;
use crate::model::outcome::{JobResult, Outcome, SnapshotState};
use crate::model::rule::Severity;
use crate::model::{counted, list};

pub fn render(report: &Report, is_verbose: bool) -> String {
    let sections = [
        changes(report, is_verbose),
        findings(report, is_verbose),
        problems(report),
        table(report),
        skips(report),
        notes(report),
        summary(report),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Groups results that are alike in the given way, in the order of each group's first.
pub(super) fn group<'a, K: PartialEq>(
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
    let failures = group(with_outcome(report, Outcome::Failed).filter(|result| result.is_a_problem()), |r| {
        (&r.subject, &r.reason, changed_lines(r), r.continue_on_error)
    });
    let errors = group(with_outcome(report, Outcome::Error), |r| {
        (if r.bad_input { Err(&r.subject.name) } else { Ok(r.k8s) }, &r.reason)
    });
    let problem = |results: &Vec<&JobResult>| {
        let first = results[0];
        let (word, what) = match first.outcome {
            Outcome::Error
                if results.iter().all(|result| result.subject.name == first.subject.name) && results.len() > 1 =>
            {
                ("ERROR", first.subject.name.clone())
            }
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
    [style::indented(reason), style::diff(diff, 2), style::indented(details)].concat()
}

pub(super) fn cell(result: Option<&JobResult>) -> (Style, &'static str) {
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
    let (minors, rows) = report.grid();
    let Some(width) = rows.iter().map(|(name, _)| name.chars().count()).max() else { return String::new() };
    let heading: String = minors.iter().map(|minor| format!(" {minor:>5}")).collect();
    let mut text = paint(STRONG, format!("{:width$} {heading}", "")) + "\n";
    for (name, results) in rows {
        text += &paint(PLAIN, format!("{name:width$} "));
        text.extend(results.into_iter().map(cell).map(|(style, word)| paint(style, format!(" {word:>5}"))));
        text.push('\n');
    }
    text
}

/// The diffs, and what is beyond the first lines of a long list, come only with `-v`.
fn changes(report: &Report, is_verbose: bool) -> String {
    const MOST_LINES: usize = 20;
    let shortened = |mut lines: Vec<String>| {
        let more = if is_verbose { 0 } else { lines.split_off(lines.len().min(MOST_LINES)).len() };
        lines.extend((more > 0).then(|| paint(FAINT, format!("  and {more} more; -v lists them")) + "\n"));
        lines.concat()
    };
    let of_chart = |upgrade: &Upgrade| {
        let change = |change: &ObjectChange| {
            let diff = change.diff.as_deref().filter(|_| is_verbose).unwrap_or_default();
            style::indented(&upgrade.line(change)) + &style::diff(diff, 0)
        };
        let consequences =
            upgrade.consequences().into_iter().map(|(label, text)| style::indented(&format!("{label}: {text}")));
        let (changes, consequences) =
            (shortened(upgrade.changes.iter().map(change).collect()), shortened(consequences.collect()));
        format!("{}\n{changes}{consequences}", paint(STRONG, upgrade.heading()))
    };
    report.upgrades().iter().map(of_chart).collect()
}

/// The errors come last, where a terminal leaves them in sight. The notes of one cause take one line.
fn findings(report: &Report, is_verbose: bool) -> String {
    let brief = |label: &str, Group { first, others }: &Group, words: &str| {
        let values = first.variants.iter().filter(|_| first.object.is_none()).map(|name| format!(" ({name})"));
        let more = if others.is_empty() {
            String::new()
        } else {
            format!(" (and {} more like it; -v lists them)", others.len())
        };
        let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
        paint(FAINT, format!("{label}: {}{}: {words}{more}", first.subject(), values.collect::<String>())) + "\n"
    };
    let of = |severity: Severity| report.findings.iter().filter(move |finding| finding.severity == severity);
    let waived = report
        .waived
        .iter()
        .map(|own| brief(&format!("waived {}", own.rule), &Group::of(own), own.reason.as_deref().unwrap_or_default()));
    let notes =
        if is_verbose { of(Severity::Note).map(Group::of).collect() } else { groups::by_cause(of(Severity::Note)) };
    let notes = notes.iter().map(|group| brief(group.first.rule.id, group, &group.first.message));
    let (existing, faults): (Vec<_>, Vec<_>) =
        of(Severity::Warning).chain(of(Severity::Error)).partition(|own| own.is_existing() && !is_verbose);
    let existing = groups::by_cause(existing);
    let existing = existing
        .iter()
        .map(|group| brief(&format!("{}[{}]", group.first.standing(), group.first.rule), group, &group.first.message));
    let fixed = report.fixed.iter().flatten().map(|own| paint(GOOD, format!("fixed {}", own.in_one_line())) + "\n");
    let faults = groups::by_cause(faults).into_iter().map(|group| {
        let Finding { rule, severity, .. } = group.first;
        let label = paint(
            if *severity == Severity::Error { BAD } else { CAUTION },
            format!("{}[{rule}]", group.first.standing()),
        );
        format!("\n{label} {}\n{}", paint(STRONG, group.first.heading()), style::indented(&group.in_words()))
    });
    waived
        .chain(notes)
        .chain(existing)
        .chain(fixed)
        .chain(faults)
        .collect::<String>()
        .trim_start_matches('\n')
        .to_owned()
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
    text.extend(report.remarks().iter().map(|note| paint(CAUTION, format!("note: {note}")) + "\n"));
    text.extend(report.missing_in_words().map(|words| paint(BAD, format!("error: {words}")) + "\n"));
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
    text.extend(report.charts().map(|chart| {
        format!("{}\n{}\n", paint(STRONG, &chart.verdict), paint(FAINT, format!("  {}", chart.coverage.in_words())))
    }));
    text + &paint(if report.exit() == super::Exit::Held { GOOD } else { BAD }, report.verdict()) + "\n"
}

impl Report {
    /// The whole run in one line.
    pub(super) fn verdict(&self) -> String {
        let count = |outcome: Outcome| with_outcome(self, outcome).count();
        let is_bad = |result: &&JobResult| matches!(result.outcome, Outcome::Failed | Outcome::Error);
        let further = [
            (count(Outcome::Skipped), "skipped"),
            (count(Outcome::Error), "could not run"),
            (self.plan.jobs.saturating_sub(self.results.len()), "not run"),
            (self.results.iter().filter(|result| result.snapshot == Some(SnapshotState::Updated)).count(), "recorded"),
            (
                self.results.iter().filter(is_bad).filter(|result| result.continue_on_error).count(),
                "left out by continue-on-error",
            ),
        ];
        let mut verdict = format!("{} passed, {} failed", count(Outcome::Passed), count(Outcome::Failed));
        verdict
            .extend(further.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!(", {count} {words}")));
        if self.nothing_ran() {
            verdict += ": nothing ran";
        }
        if let Some(terms) = &self.gate {
            // Where a baseline was not checked to the end, a finding is neither new nor existing.
            let is_undecided = |own: &&Finding| {
                own.status.is_none()
                    && terms.charts.iter().any(|chart| chart.has_baseline && own.chart.as_ref() == Some(&chart.name))
            };
            let (undecided, decided): (Vec<_>, Vec<_>) = self.findings.iter().partition(is_undecided);
            let found = |severity: Severity| {
                counted(
                    decided.iter().filter(|own| own.severity == severity && !own.is_existing()).count(),
                    &severity.to_string(),
                )
            };
            let found = list([Severity::Error, Severity::Warning, Severity::Note].map(found));
            let existing =
                self.findings.iter().filter(|own| own.is_existing() && own.severity > Severity::Note).count();
            verdict += &match &self.fixed {
                Some(fixed) => format!("; new: {found}; {existing} existing, {} fixed", fixed.len()),
                None => format!("; {found}"),
            };
            if !undecided.is_empty() {
                verdict += &format!(", {} not compared", undecided.len());
            }
        }
        verdict
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::rejected;
    use crate::model::verdict::{ChartSummary, GateTerms};

    #[test]
    fn a_finding_that_was_not_compared_is_not_counted_as_new() {
        let charts = vec![ChartSummary { name: "web".to_owned(), has_baseline: true, ..ChartSummary::default() }];
        let findings = vec![Finding { chart: Some("web".to_owned()), ..Finding::new(rejected::RULE, "") }];
        let gate = Some(GateTerms { charts, ..GateTerms::default() });
        let verdict = Report { findings, gate, fixed: Some(Vec::new()), ..Report::new() }.verdict();
        assert!(
            verdict.ends_with("new: 0 errors, 0 warnings, 0 notes; 0 existing, 0 fixed, 1 not compared"),
            "{verdict}"
        );
    }
}
