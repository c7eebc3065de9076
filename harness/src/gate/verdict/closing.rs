//! The closing line of a chart, which says what is known of it and no more.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::stage::Stage;
use crate::model::verdict::{ChartSummary, Skipped};
use crate::model::version::Minor;
use crate::model::{constraint, counted, list_with_and};

/// How many variants, and how many skipped stages, the line names.
const MOST_NAMED: usize = 3;

/// What is known of a chart on one version, from best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Works,
    /// Nothing failed, and a later stage was skipped.
    Installs,
    PassesDryRun,
    /// All that would fail is in the baseline too.
    HasOldFaults,
    /// The base passes, and these variants fail.
    FailsWith {
        base: String,
        variants: BTreeSet<String>,
    },
    Fails,
    Unknown,
}

impl Standing {
    /// Where nothing failed, and these stages were skipped for the base.
    pub fn short_of(stages: &BTreeSet<Stage>) -> Self {
        match stages.iter().find(|stage| **stage >= Stage::Render) {
            Some(Stage::Render | Stage::DryRun) => Self::Unknown,
            Some(Stage::Install) => Self::PassesDryRun,
            _ => Self::Installs,
        }
    }

    fn has_failed(&self) -> bool {
        matches!(self, Self::Fails | Self::FailsWith { .. })
    }
}

pub fn line(chart: &ChartSummary, standings: &BTreeMap<Minor, Standing>) -> String {
    let mut versions = BTreeMap::<&Standing, Vec<Minor>>::new();
    standings.iter().for_each(|(minor, standing)| versions.entry(standing).or_default().push(*minor));
    let follows_works = versions.len() == 2 && versions.contains_key(&Standing::Works);
    let clause = |(standing, minors): (&&Standing, &Vec<Minor>)| {
        let minors = list_with_and(minors);
        match standing {
            Standing::Works => format!("works on {minors}"),
            Standing::Installs => format!("installs on {minors}"),
            Standing::PassesDryRun => format!("passes a dry run on {minors}"),
            Standing::HasOldFaults => format!("has only existing faults on {minors}"),
            Standing::FailsWith { base, variants } => {
                let is_cut_short = chart
                    .coverage
                    .skipped
                    .iter()
                    .any(|skip| skip.k8s.iter().any(|minor| standings.get(minor) == Some(standing)));
                let base = if base == "defaults" { "its defaults".to_owned() } else { format!("`{base}`") };
                let more =
                    variants.len().checked_sub(MOST_NAMED).filter(|more| *more > 0).map(|more| counted(more, "other"));
                let named = variants.iter().take(MOST_NAMED).map(|name| format!("`{name}`")).chain(more);
                let verb = if is_cut_short { "shows no fault" } else { "works" };
                format!("{verb} on {minors} with {base}, and fails with {}", list_with_and(named))
            }
            Standing::Fails if follows_works => format!("not on {minors}"),
            Standing::Fails => format!("does not work on {minors}"),
            Standing::Unknown => format!("was not checked to the end on {minors}"),
        }
    };
    let is_a_pair =
        versions.len() == 2 && !versions.keys().any(|standing| matches!(standing, Standing::FailsWith { .. }));
    let mut clauses = versions.iter().map(clause).collect::<Vec<_>>().join(if is_a_pair { ", and " } else { "; it " });
    if standings.is_empty() {
        "was not checked to the end on any version".clone_into(&mut clauses);
    }
    let advice = chart
        .suggested_kube_version
        .iter()
        .map(|range| format!("until that is fixed, write in Chart.yaml: kubeVersion: \"{range}\""));
    let parts = [format!("{} {clauses}", chart.name)]
        .into_iter()
        .chain(skips(&chart.coverage.skipped, standings))
        .chain(advice);
    parts.collect::<Vec<_>>().join("; ")
}

/// Where a version fails or has no verdict, what it then skipped is beside the point.
fn skips(skipped: &[Skipped], standings: &BTreeMap<Minor, Standing>) -> Vec<String> {
    let matters = |minor: &&Minor| standings.get(minor).is_some_and(|standing| *standing < Standing::Fails);
    let (mut stages, mut reasons, mut clauses) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for Skipped { stage, k8s, reason } in skipped {
        let minors: Vec<&Minor> = k8s.iter().filter(matters).collect();
        // What follows a colon is Helm's or the server's, and the note has it.
        let reason = reason.split(": ").next().unwrap_or_default();
        if !minors.is_empty() && reasons.insert(reason) && stages.insert(stage) {
            let only_on =
                if minors.len() < standings.len() { format!(" on {}", list_with_and(minors)) } else { String::new() };
            clauses.push(format!("{}{only_on}: {reason}", stage.left_out()));
        }
    }
    let more = clauses.split_off(clauses.len().min(MOST_NAMED)).len();
    clauses.extend((more > 0).then(|| format!("{} skipped", counted(more, "further stage"))));
    clauses
}

/// The `kubeVersion` that leaves out the versions which fail, where some do and some do not.
pub fn suggested_kube_version(chart: &ChartSummary, standings: &BTreeMap<Minor, Standing>) -> Option<String> {
    let (tried, works) = (Vec::from_iter(standings.keys().copied()), |minor: &Minor| !standings[minor].has_failed());
    let is_known = standings.values().all(|standing| !matches!(standing, Standing::Unknown | Standing::HasOldFaults));
    let longest = tried.chunk_by(|a, b| works(a) == works(b)).filter(|run| works(&run[0])).max_by_key(|run| run.len());
    let run = longest.filter(|run| chart.is_chart && is_known && run.len() < tried.len())?;
    let (first, last) = (run[0], run[run.len() - 1]);
    let is_claimed = |minor: &Minor| chart.kube_version.as_ref().is_none_or(|claim| constraint::admits(claim, *minor));
    // A side on which nothing failed keeps the bound that the chart has.
    let lowest = if tried[0] < first {
        Some(first)
    } else {
        (0..=first.0).map(Minor).find(is_claimed).filter(|minor| minor.0 > 0)
    };
    let beyond = if tried[tried.len() - 1] > last {
        Some(Minor(last.0 + 1))
    } else {
        (last.0..100).map(Minor).find(|minor| !is_claimed(minor))
    };
    let bounds =
        lowest.map(|minor| format!(">={minor}.0-0")).into_iter().chain(beyond.map(|minor| format!("<{minor}.0-0")));
    Some(bounds.collect::<Vec<_>>().join(" "))
}
