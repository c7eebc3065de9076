//! Annotations and the job summary of GitHub Actions.

use super::{Report, markdown};
use crate::model::rule::Severity;

/// The runner drops a summary of more than a mebibyte.
const LONGEST_SUMMARY: usize = 900_000;

/// Errors come first, since only so many are shown.
pub fn annotations(report: &Report) -> String {
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
            .replace("##[", "##\u{200b}[")
            .replace(char::is_control, " ")
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let problems =
        report.problems().into_iter().filter(|problem| problem.is_open() && problem.severity > Severity::Note);
    let annotation = problems.map(|problem| {
        let place = problem.file.map(|file| format!("file={},line={},", property(&file), problem.line.unwrap_or(1)));
        format!(
            "::{} {}title={}::{}\n",
            problem.severity,
            place.unwrap_or_default(),
            property(&problem.title),
            data(&problem.text)
        )
    });
    annotation.collect()
}

pub fn summary(report: &Report) -> String {
    markdown::up_to(report, LONGEST_SUMMARY)
}
