//! Markdown: a compatibility table for a chart's README, and below it what is wrong and what the upgrade changes.

use super::changes::Upgrade;
use super::problems::Problem;
use super::{Report, terminal};
use crate::model::changes::ObjectChange;
use crate::model::outcome::{JobResult, Outcome};
use crate::model::rule::Severity;

pub fn render(report: &Report) -> String {
    up_to(report, usize::MAX)
}

/// Entries are left out from the end until the text fits.
pub fn up_to(report: &Report, length: usize) -> String {
    let mut text = format!("## Kubernetes compatibility\n\n{}", table(report));
    let closing_lines = report.charts().flat_map(|chart| [chart.verdict.clone(), chart.coverage.in_words()]);
    text.extend(closing_lines.chain(report.remarks()).chain([report.verdict()]).map(|line| paragraph(&line)));
    let mut entries: Vec<String> = report.grouped_problems().iter().map(problem).chain(fixed(report)).collect();
    for upgrade in report.upgrades() {
        entries.push(format!("\n### {}\n", escape(&upgrade.heading())));
        entries.extend(consequences(&upgrade).chain(upgrade.changes.iter().map(|own| change(&upgrade, own))));
    }
    let rest = fitting(entries, length.saturating_sub(text.len()));
    text + &rest
}

/// The first entries, within about this many bytes, and how many are left out.
pub fn fitting(entries: Vec<String>, length: usize) -> String {
    let (mut text, count) = (String::new(), entries.len());
    for (index, entry) in entries.into_iter().enumerate() {
        if text.len() + entry.len() > length {
            return text + &format!("\n{} more are in the job's log.\n", count - index);
        }
        text += &entry;
    }
    text
}

pub fn table(report: &Report) -> String {
    let (minors, rows) = report.grid();
    if rows.is_empty() {
        return String::new();
    }
    let heading: String = minors.iter().map(|minor| format!(" {minor} |")).collect();
    let mut text = format!("| |{heading}\n| --- |{}\n", " :-: |".repeat(minors.len()));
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
    text
}

pub fn paragraph(line: &str) -> String {
    format!("\n{}\n", escape(&line.replace('`', "")))
}

pub fn problem(problem: &Problem) -> String {
    let status = problem.status.map(|status| format!("{status} ")).unwrap_or_default();
    let label = if problem.waived.is_some() { "waived".to_owned() } else { format!("{status}{}", problem.severity) };
    match problem.severity {
        Severity::Note => {
            format!(
                "\n- {label}: {}: {}\n",
                escape(&problem.title),
                escape(problem.text.lines().next().unwrap_or_default())
            )
        }
        _ => format!("\n### {label}: {}\n\n{}\n", escape(&problem.title), block(&problem.text)),
    }
}

pub fn fixed(report: &Report) -> impl Iterator<Item = String> {
    report.fixed.iter().flatten().map(|own| format!("\n- fixed: {}\n", escape(&own.in_one_line())))
}

pub fn consequences(upgrade: &Upgrade) -> impl Iterator<Item = String> + use<> {
    upgrade.consequences().into_iter().map(|(label, text)| format!("\n- **{label}:** {}", escape(&text)))
}

/// One line, which opens to show the diff.
pub fn change(upgrade: &Upgrade, change: &ObjectChange) -> String {
    let line = super::html::escaped(&upgrade.line(change)).replace(['\n', '\t'], " ");
    let diff = super::html::printable(change.diff.as_deref().unwrap_or_default());
    // No line of the diff can end a fence that is longer than any run of backticks in it.
    let fence = "`".repeat(diff.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    let body = if diff.is_empty() { String::new() } else { format!("{fence}diff\n{}\n{fence}\n\n", diff.trim_end()) };
    format!("\n\n<details><summary>{line}</summary>\n\n{body}</details>\n")
}

/// One line in which nothing is markup.
pub fn escape(text: &str) -> String {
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
