//! Markdown: a compatibility table for a chart's README, and below it what is wrong.

use super::{Report, terminal};
use crate::model::outcome::{JobResult, Outcome};
use crate::model::rule::Severity;

pub fn render(report: &Report) -> String {
    up_to(report, usize::MAX)
}

/// Problems are left out from the end until the text fits.
pub fn up_to(report: &Report, length: usize) -> String {
    let (minors, rows) = report.grid();
    let mut text = "## Kubernetes compatibility\n\n".to_owned();
    if !rows.is_empty() {
        text += &format!(
            "| |{}\n| --- |{}\n",
            minors.iter().map(|minor| format!(" {minor} |")).collect::<String>(),
            " :-: |".repeat(minors.len())
        );
    }
    for (name, results) in rows {
        let cell = |result: Option<&JobResult>| match result
            .filter(|result| !result.out_of_range)
            .map(|result| result.outcome)
        {
            Some(Outcome::Passed) => " ✅ |".to_owned(),
            Some(Outcome::Failed) => " ❌ |".to_owned(),
            _ => format!(" {} |", terminal::cell(result).1.to_lowercase()),
        };
        text += &format!("| {} |{}\n", escape(&name), results.into_iter().map(cell).collect::<String>());
    }
    let closing_lines = report.charts().flat_map(|chart| [chart.verdict.clone(), chart.coverage.in_words()]);
    for line in closing_lines.chain(report.remarks()).chain([report.verdict()]) {
        text += &format!("\n{}\n", escape(&line.replace('`', "")));
    }
    let problems = report.grouped_problems();
    for (index, problem) in problems.iter().enumerate() {
        let label = if problem.waived.is_some() { "waived".to_owned() } else { problem.severity.to_string() };
        let entry = match problem.severity {
            Severity::Note => format!(
                "\n- {label}: {}: {}\n",
                escape(&problem.title),
                escape(problem.text.lines().next().unwrap_or_default())
            ),
            _ => format!("\n### {label}: {}\n\n{}\n", escape(&problem.title), block(&problem.text)),
        };
        if text.len() + entry.len() > length {
            return text + &format!("\n{} more are in the job's log.\n", problems.len() - index);
        }
        text += &entry;
    }
    text
}

/// One line in which nothing is markup.
fn escape(text: &str) -> String {
    let character = |c: char| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        _ if c.is_control() => " ".to_owned(),
        _ if "\\`*_[]|#~!$@".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(character).collect::<String>().replace("::", ":\u{200b}:")
}

/// Preformatted text as HTML, which no line of it can end or turn into anything else.
fn block(text: &str) -> String {
    format!("<pre>{}</pre>", super::html::escaped(text).replace('\n', "&#10;").replace('|', "&#124;"))
}
