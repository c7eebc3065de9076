//! Findings and failed jobs in one shape, for the formats that list what is wrong and where.

use std::collections::BTreeSet;

use super::Report;
use super::groups::{self, Group};
use crate::model::baseline::Status;
use crate::model::finding::Finding;
use crate::model::list;
use crate::model::outcome::{JobResult, Outcome};
use crate::model::rule::Severity;

pub struct Problem {
    pub rule: String,
    pub severity: Severity,
    pub title: String,
    pub text: String,
    /// From the repository's root.
    pub file: Option<String>,
    pub line: Option<usize>,
    /// The same for the same cause on every run, whatever the line and the versions.
    pub identity: String,
    /// The reason of its waiver.
    pub waived: Option<String>,
    /// None with no baseline, and for what is no finding.
    pub status: Option<Status>,
}

impl Problem {
    /// Whether it is neither waived nor in the baseline.
    pub fn is_open(&self) -> bool {
        self.waived.is_none() && self.status != Some(Status::Existing)
    }
}

impl JobResult {
    /// Its reason, diff and details, as plain text.
    pub fn in_words(&self) -> String {
        [&self.reason, &self.diff, &self.details]
            .into_iter()
            .flatten()
            .map(|text| text.trim_end())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Whether it went wrong in a way that no finding tells.
    pub fn is_a_problem(&self) -> bool {
        self.outcome == Outcome::Error
            || (self.outcome == Outcome::Failed && self.gate.as_ref().is_none_or(|gate| gate.fails_by_a_skip))
    }
}

impl Report {
    /// The open ones come first, and of those the worst. There is one for each finding.
    pub fn problems(&self) -> Vec<Problem> {
        self.problems_of(self.findings.iter().chain(&self.waived).map(Group::of))
    }

    /// As `problems`, with one for each cause.
    pub fn grouped_problems(&self) -> Vec<Problem> {
        // A note is one line, which has no room for the others of its group.
        let (notes, faults): (Vec<_>, Vec<_>) =
            self.findings.iter().chain(&self.waived).partition(|own| own.severity == Severity::Note);
        self.problems_of(groups::by_cause(faults).into_iter().chain(notes.into_iter().map(Group::of)))
    }

    fn problems_of<'a>(&self, groups: impl Iterator<Item = Group<'a>>) -> Vec<Problem> {
        let missing = self.missing.iter().map(|what| Problem {
            rule: "report-missing".to_owned(),
            severity: Severity::Error,
            title: "a report is missing".to_owned(),
            text: what.clone(),
            identity: what.clone(),
            file: None,
            line: None,
            waived: None,
            status: None,
        });
        let jobs = super::terminal::group(self.results.iter().filter(|result| result.is_a_problem()), |result| {
            (&result.subject, &result.reason, result.continue_on_error)
        });
        let jobs = jobs.into_iter().map(|results| Problem {
            rule: if results[0].outcome == Outcome::Error || results[0].gate.is_some() {
                "could-not-run"
            } else {
                "scenario-failed"
            }
            .to_owned(),
            severity: if results[0].continue_on_error { Severity::Warning } else { Severity::Error },
            title: format!(
                "{} on {}",
                results[0].subject,
                list(results.iter().map(|result| result.k8s).collect::<BTreeSet<_>>())
            ),
            text: results[0].in_words(),
            identity: format!("{} {:?}", results[0].subject, results[0].reason),
            file: results[0].file.clone().or_else(|| self.path_of(Some(&results[0].subject.name), None)),
            line: None,
            waived: None,
            status: None,
        });
        let findings = groups.map(|group @ Group { first: finding, .. }| Problem {
            rule: finding.rule.to_string(),
            severity: if self.tolerates(finding) { finding.severity.min(Severity::Warning) } else { finding.severity },
            title: format!("{}: {}", finding.rule, finding.heading()),
            text: group.in_words(),
            identity: identity_of(finding),
            file: self.path_of(finding.chart.as_ref(), finding.file.as_deref()),
            line: finding.line,
            waived: finding.reason.clone(),
            status: finding.status,
        });
        let mut all: Vec<Problem> = missing.chain(jobs).chain(findings).collect();
        all.sort_by_key(|problem| (!problem.is_open(), std::cmp::Reverse(problem.severity)));
        all
    }

    fn tolerates(&self, finding: &Finding) -> bool {
        let mut struck = self.results.iter().filter(|result| finding.concerns(result)).peekable();
        struck.peek().is_some() && struck.all(|result| result.continue_on_error)
    }

    /// What lies in no file of the chart's own, such as a dependency's template, is shown at its `Chart.yaml`.
    fn path_of(&self, chart: Option<&String>, file: Option<&str>) -> Option<String> {
        let Some(name) = chart else { return file.map(str::to_owned) };
        let chart = self.gate.as_ref()?.charts.iter().find(|chart| chart.name == *name)?;
        let file = file
            .filter(|file| !(chart.is_chart && file.starts_with("charts/")))
            .or(chart.is_chart.then_some("Chart.yaml"))?;
        Some(std::path::Path::new(chart.folder.as_deref().unwrap_or_default()).join(file).display().to_string())
    }
}

/// Code scanning follows an alert by this, so it must stay as it is from one release to the next.
fn identity_of(finding: &Finding) -> String {
    let (rule, [chart, object, namespace, field, _group], words) = finding.cause();
    serde_json::json!([rule, [chart, object, namespace, field], words]).to_string()
}
