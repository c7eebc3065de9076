//! What the upgrade from the earlier release changes, in words.

use super::Report;
use crate::model::changes::{ObjectChange, ReleaseSummary};
use crate::model::list;
use crate::model::verdict::ChartSummary;

/// A chart that has an earlier release.
pub struct Upgrade<'a> {
    chart: &'a ChartSummary,
    release: &'a ReleaseSummary,
    pub changes: &'a [ObjectChange],
}

impl Report {
    pub(super) fn upgrades(&self) -> Vec<Upgrade<'_>> {
        let upgrades = self.charts().filter_map(|chart| {
            Some(Upgrade {
                chart,
                release: chart.release.as_ref()?,
                changes: chart.changes.as_deref().unwrap_or_default(),
            })
        });
        upgrades.collect()
    }
}

impl Upgrade<'_> {
    pub fn heading(&self) -> String {
        format!("{}{} {}", self.chart.name, if self.release.from.is_some() { "" } else { ":" }, self.release.summary)
    }

    /// What follows from the release, each with a label, the weightiest first.
    pub fn consequences(&self) -> Vec<(&'static str, String)> {
        let (release, effects) = (self.release, &self.release.effects);
        let together = |text: String| Vec::from_iter(Some(text).filter(|own| !own.is_empty()));
        let all = [
            ("breaking", release.breaking_because.clone()),
            ("exposure", effects.exposure.iter().cloned().collect()),
            ("rights", effects.rights.iter().cloned().collect()),
            ("image", effects.images.iter().cloned().collect()),
            // With no change to list, the heading has told of them.
            ("restarts", if self.changes.is_empty() { Vec::new() } else { together(list(&effects.restarts)) }),
            ("values added", together(list(&release.values_added))),
            ("values removed", together(list(&release.values_removed))),
            ("Kubernetes gained", together(list(&release.k8s_gained))),
            ("Kubernetes lost", together(list(&release.k8s_lost))),
        ];
        all.into_iter().flat_map(|(label, lines)| lines.into_iter().map(move |line| (label, line))).collect()
    }

    /// It names the versions only where the upgrade did otherwise on some.
    pub fn line(&self, change: &ObjectChange) -> String {
        let is_everywhere = self.changes.iter().all(|other| other.k8s.is_subset(&change.k8s));
        let versions = if is_everywhere { String::new() } else { format!(" on {}", list(&change.k8s)) };
        let namespace = change.namespace.as_ref().map(|own| format!(" in {own}")).unwrap_or_default();
        format!("{} {}{namespace}{versions}: {}", change.change, change.object, change.summary)
    }
}
