//! The comment on a pull request: the verdict, what is new, and then what the upgrade changes.

use super::markdown::{self, escape, fitting, paragraph};
use super::{Exit, Report};
use crate::model::changes::ObjectChange;
use crate::model::rule::Severity;

/// GitHub takes 65,536 characters. The rest is for the action's marker, and the lines that say what is left out.
const LONGEST: usize = 60_000;

pub fn render(report: &Report) -> String {
    let outcome = match report.exit() {
        Exit::Held => "✅ kubecompat passed",
        Exit::Failed => "❌ kubecompat failed",
        _ => "⚠️ kubecompat could not finish",
    };
    let mut text = format!("## {outcome}\n{}", paragraph(&report.verdict()));
    // Each part may take a share of what is left, so that many findings leave room for the changes.
    let mut add = |entries: Vec<String>, share: f64| {
        let entries = entries.iter().map(|entry| unlinked(entry)).collect();
        if text.len() < LONGEST {
            text += &fitting(entries, (LONGEST.saturating_sub(text.len()) as f64 * share) as usize);
        }
    };
    let verdicts = report.charts().map(|chart| paragraph(&chart.verdict));
    add(verdicts.chain([format!("\n{}", markdown::table(report))]).collect(), 0.2);

    let mut problems = report.grouped_problems();
    problems.retain(|own| own.severity > Severity::Note && own.waived.is_none());
    let (open, existing): (Vec<_>, Vec<_>) = problems.iter().partition(|own| own.is_open());
    add(open.into_iter().map(markdown::problem).collect(), 0.6);

    let upgrades = report.upgrades();
    for (index, upgrade) in upgrades.iter().enumerate() {
        let share = 0.8 / (upgrades.len() - index) as f64;
        let heading = format!("\n### {}\n", escape(&upgrade.heading()));
        add(vec![heading], 1.0);
        add(markdown::consequences(upgrade).collect(), share / 2.0);
        let entries = |has_diffs: bool| {
            let shown =
                |own: &ObjectChange| ObjectChange { diff: own.diff.clone().filter(|_| has_diffs), ..own.clone() };
            Vec::from_iter(upgrade.changes.iter().map(|own| markdown::change(upgrade, &shown(own))))
        };
        // A line for every object says more than the diffs of a few.
        let has_room = entries(true).concat().len() as f64 <= LONGEST as f64 * share / 3.0;
        add(entries(has_room), share);
    }

    let existing = existing.into_iter().map(|own| format!("\n- existing {}: {}\n", own.severity, escape(&own.title)));
    add(markdown::fixed(report).chain(existing).collect(), 0.95);
    text
}

/// GitHub notifies whoever is named after `@`, even where that is escaped. It leaves code alone.
fn unlinked(entry: &str) -> String {
    let (words, code) = entry.split_at(entry.find("<pre>").or_else(|| entry.find("</summary>")).unwrap_or(entry.len()));
    words.replace('@', "@\u{200b}").replace("\\#", "\\#\u{200b}") + code
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::rejected;
    use crate::model::finding::Finding;

    #[test]
    fn it_fits_github_and_notifies_nobody() {
        let finding = |nth: usize| Finding {
            object: Some(format!("ConfigMap/@everyone-{nth}")),
            ..Finding::new(rejected::RULE, format!("{nth} {}", "<é>".repeat(200)))
        };
        let text = render(&Report { findings: (0..500).map(finding).collect(), ..Report::new() });
        assert!(
            text.len() < LONGEST + 1000 && text.contains("everyone-0") && text.contains("more are in the job's log")
        );
        assert!(!text.contains("@everyone"));
    }
}
