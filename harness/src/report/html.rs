//! One self-contained page: each chart's verdict and coverage, and the grid of subjects by version, where a click opens
//! what lies behind a cell. It has no script, so it works wherever a CI system serves it.

use std::collections::BTreeSet;

use askama::Template;

use super::finding::BLOCKS;
use super::groups::{self, Group};
use super::{Exit, Report, Row, terminal};
use crate::model::finding::Finding;
use crate::model::list;
use crate::model::outcome::JobResult;
use crate::model::rule::Severity;
use crate::model::version::Minor;

/// The template escapes every value that it is given.
#[derive(Template)]
#[template(path = "page.html", config = "harness/askama.toml")]
struct Page<'a> {
    report: &'a Report,
    minors: BTreeSet<Minor>,
    rows: Vec<Row<'a>>,
}

pub fn render(report: &Report) -> String {
    let (minors, rows) = report.grid();
    printable(&Page { report, minors, rows }.to_string())
}

impl<'a> Page<'a> {
    fn outcome(&self) -> &'static str {
        if self.report.exit() == Exit::Held { "passed" } else { "failed" }
    }

    /// Notes are listed one by one, since the page is where the whole list is looked for.
    fn groups(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Group<'a>> {
        let (notes, faults): (Vec<_>, Vec<_>) = findings.into_iter().partition(|own| own.severity == Severity::Note);
        groups::by_cause(faults).into_iter().chain(notes.into_iter().map(Group::of)).collect()
    }

    fn lists(&self) -> [(&'static str, Vec<Group<'a>>); 3] {
        let (existing, new): (Vec<_>, Vec<_>) = self.report.findings.iter().partition(|own| own.is_existing());
        let title = if self.report.fixed.is_some() { "New findings" } else { "Findings" };
        [
            (title, Self::groups(new)),
            ("Existing findings", Self::groups(existing)),
            ("Waived", Self::groups(&self.report.waived)),
        ]
    }

    fn findings_of(&self, result: &JobResult) -> Vec<Group<'a>> {
        Self::groups(self.report.findings.iter().chain(&self.report.waived).filter(|finding| finding.concerns(result)))
    }

    fn word(&self, result: &JobResult) -> &'static str {
        terminal::cell(Some(result)).1
    }

    fn class(&self, result: &JobResult) -> String {
        if result.out_of_range { "none".to_owned() } else { format!("{:?}", result.outcome).to_lowercase() }
    }
}

/// A browser would drop or misread most control characters.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| (c.is_control() && c != '\n' && c != '\t') || c == '\u{fffe}' || c == '\u{ffff}', "\u{fffd}")
}

/// For HTML within another format.
pub fn escaped(text: &str) -> String {
    let Ok(escaped) = askama::filters::escape(text, askama::filters::Html);
    printable(&escaped.to_string())
}
