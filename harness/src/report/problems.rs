//! Findings and failed jobs in one shape, for the formats that list what is wrong and where.

use std::collections::BTreeSet;

use super::Report;
use crate::model::finding::Finding;
use crate::model::list;
use crate::model::matrix::DEFAULT_PROFILE;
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
}

impl Finding {
    /// Its chart and its object.
    pub fn subject(&self) -> String {
        let namespace = self.namespace.as_ref().map(|namespace| format!("in {namespace}"));
        [&self.chart, &self.object, &namespace].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ")
    }

    /// What it is about, and where it strikes.
    pub fn heading(&self) -> String {
        let subject = self.subject();
        let helm = if self.helm.is_empty() { String::new() } else { format!(", Helm {}", list(&self.helm)) };
        if self.k8s.is_empty() { subject } else { format!("{subject} on {}{helm}", list(&self.k8s)) }
    }

    /// All that is known beside its message, each with a label.
    pub fn particulars(&self) -> Vec<(&'static str, String)> {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let is_usual = self.profiles.iter().all(|profile| profile == DEFAULT_PROFILE);
        let all = [
            ("file", self.file.as_ref().map(|file| format!("{file}{line}"))),
            ("field", self.field.clone()),
            ("values", (!self.variants.is_empty()).then(|| list(&self.variants))),
            ("profiles", (!is_usual).then(|| list(&self.profiles))),
            ("fix", self.fix.clone()),
            ("reproduce", self.reproduce.clone()),
            ("waived", self.reason.clone()),
        ];
        all.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    pub fn in_words(&self) -> String {
        self.particulars().iter().fold(self.message.clone(), |text, (label, value)| format!("{text}\n{label}: {value}"))
    }

    pub fn concerns(&self, result: &JobResult) -> bool {
        let profile = result.subject.profile.as_deref().unwrap_or(DEFAULT_PROFILE);
        result.gate.is_some()
            && self.chart.as_ref() == Some(&result.subject.name)
            && self.k8s.contains(&result.k8s)
            && result.subject.helm.is_none_or(|helm| self.helm.contains(&helm))
            && (self.profiles.is_empty() || self.profiles.contains(profile))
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
        self.outcome == Outcome::Error || (self.outcome == Outcome::Failed && self.gate.is_none())
    }
}

impl Report {
    /// Worst first.
    pub fn problems(&self) -> Vec<Problem> {
        let missing = self.missing.iter().map(|what| Problem {
            rule: "report-missing".to_owned(),
            severity: Severity::Error,
            title: "a report is missing".to_owned(),
            text: what.clone(),
            identity: what.clone(),
            file: None,
            line: None,
            waived: None,
        });
        let jobs = super::terminal::group(self.results.iter().filter(|result| result.is_a_problem()), |result| {
            (&result.subject, &result.reason, result.continue_on_error)
        });
        let jobs = jobs.into_iter().map(|results| Problem {
            rule: if results[0].outcome == Outcome::Error { "could-not-run" } else { "scenario-failed" }.to_owned(),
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
        });
        let findings = self.findings.iter().chain(&self.waived).map(|finding| Problem {
            rule: finding.rule.to_string(),
            severity: if self.tolerates(finding) { finding.severity.min(Severity::Warning) } else { finding.severity },
            title: format!("{}: {}", finding.rule, finding.heading()),
            text: finding.in_words(),
            identity: serde_json::json!(finding.cause()).to_string(),
            file: self.path_of(finding.chart.as_ref(), finding.file.as_deref()),
            line: finding.line,
            waived: finding.reason.clone(),
        });
        let mut all: Vec<Problem> = missing.chain(jobs).chain(findings).collect();
        all.sort_by_key(|problem| std::cmp::Reverse(problem.severity));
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
