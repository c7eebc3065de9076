//! JUnit XML: a suite for each version, and a test case for each job.

use std::collections::BTreeSet;
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Exit, Report};
use crate::model::outcome::{JobResult, Outcome};

pub fn render(report: &Report) -> String {
    let mut junit = quick_junit::Report::new("kubecompat");
    for minor in report.results.iter().map(|result| result.k8s).collect::<BTreeSet<_>>() {
        let (results, mut suite) =
            (report.results.iter().filter(|result| result.k8s == minor), TestSuite::new(format!("k8s {minor}")));
        suite.set_time(Duration::from_millis(results.clone().map(|result| result.duration_ms).sum()));
        suite.add_test_cases(results.map(|result| case(report, result)));
        junit.add_test_suite(suite);
    }
    // A missing shard or an unused waiver fails a run with no job to show for it.
    if report.exit() != Exit::Held && junit.failures + junit.errors == 0 {
        let (mut status, mut suite) = (TestCaseStatus::non_success(NonSuccessKind::Error), TestSuite::new("run"));
        status.set_message(report.verdict());
        let mut verdict = TestCase::new("verdict", status);
        verdict.set_classname("run");
        suite.add_test_case(verdict);
        junit.add_test_suite(suite);
    }
    let skipped = format!(" skipped=\"{}\"", junit.skipped);
    // The schema that Jenkins validates by has no such count on the root, which is the first element to have one.
    junit.to_string().expect("XML can be written to memory").replacen(&skipped, "", 1)
}

fn case(report: &Report, result: &JobResult) -> TestCase {
    let findings = report.findings.iter().filter(|finding| finding.concerns(result));
    let findings = findings.map(|finding| {
        format!("\n\n{} {}: {}\n{}", finding.standing(), finding.rule, finding.heading(), finding.in_words())
    });
    let fixed = report.fixed.iter().flatten().filter(|finding| finding.concerns(result));
    let fixed = fixed.map(|finding| format!("\n\nfixed {}", finding.in_one_line()));
    let calls = result.api_calls.iter().map(|call| format!("\n{call}"));
    let text = (result.in_words() + &findings.chain(fixed).chain(calls).collect::<String>()).trim().to_owned();
    let mut status = match result.outcome {
        Outcome::Passed => TestCaseStatus::success(),
        // What is left out of the exit code must not fail a CI system's own count either.
        _ if result.continue_on_error => TestCaseStatus::skipped(),
        Outcome::Skipped => TestCaseStatus::skipped(),
        Outcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_message(result.reason.clone().unwrap_or_default());
    if matches!(status, TestCaseStatus::NonSuccess { .. }) {
        status.set_description(&text);
    }
    let mut case = TestCase::new(result.subject.to_string(), status);
    case.set_classname(format!("k8s {} on {}", result.k8s, result.backend))
        .set_time(Duration::from_millis(result.duration_ms));
    if result.outcome == Outcome::Passed && !text.is_empty() {
        case.set_system_out(text);
    }
    case
}
