//! JUnit XML: a suite for each version, and a test case for each job.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::Report;
use super::html::escape;
use crate::model::outcome::{JobResult, Outcome};

pub fn render(report: &Report) -> String {
    let mut suites = String::new();
    for minor in report.results.iter().map(|result| result.k8s).collect::<BTreeSet<_>>() {
        let results: Vec<&JobResult> = report.results.iter().filter(|result| result.k8s == minor).collect();
        let count = |outcome: Outcome| results.iter().filter(|result| shown_as(result) == outcome).count();
        let cases: String = results.iter().map(|result| case(report, result)).collect();
        let (failures, errors, skipped) = (count(Outcome::Failed), count(Outcome::Error), count(Outcome::Skipped));
        let _ = write!(
            suites,
            "  <testsuite name=\"k8s {minor}\" tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\" time=\"{}\">\n{cases}  </testsuite>\n",
            results.len(),
            seconds(results.iter().map(|result| result.duration_ms).sum())
        );
    }
    // A missing shard or an unused waiver fails a run with no job to show for it.
    if report.exit() != super::Exit::Held && !suites.contains("<failure") && !suites.contains("<error") {
        let error = format!("<error message=\"{}\"/>", escape(&report.verdict()));
        let _ = writeln!(
            suites,
            "  <testsuite name=\"run\" tests=\"1\" failures=\"0\" errors=\"1\"><testcase name=\"verdict\" classname=\"run\">{error}</testcase></testsuite>"
        );
    }
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"kubecompat\">\n{suites}</testsuites>\n")
}

/// What is left out of the exit code must not fail a CI system's own count either.
fn shown_as(result: &JobResult) -> Outcome {
    if result.continue_on_error && result.outcome != Outcome::Passed { Outcome::Skipped } else { result.outcome }
}

fn case(report: &Report, result: &JobResult) -> String {
    let findings = report.findings.iter().filter(|finding| finding.concerns(result));
    let findings = findings.map(|finding| {
        format!("\n\n{} {}: {}\n{}", finding.severity, finding.rule, finding.heading(), finding.in_words())
    });
    let text = escape((result.in_words() + &findings.collect::<String>()).trim());
    let message = escape(result.reason.as_deref().unwrap_or_default());
    let body = match shown_as(result) {
        Outcome::Passed if text.is_empty() => String::new(),
        Outcome::Passed => format!("<system-out>{text}</system-out>"),
        Outcome::Skipped => format!("<skipped message=\"{message}\"/>"),
        Outcome::Failed => format!("<failure message=\"{message}\">{text}</failure>"),
        Outcome::Error => format!("<error message=\"{message}\">{text}</error>"),
    };
    let (name, time) = (escape(&result.subject.to_string()), seconds(result.duration_ms));
    format!(
        "    <testcase name=\"{name}\" classname=\"k8s {} on {}\" time=\"{time}\">{body}</testcase>\n",
        result.k8s, result.backend
    )
}

fn seconds(milliseconds: u64) -> String {
    format!("{}.{:03}", milliseconds / 1000, milliseconds % 1000)
}
