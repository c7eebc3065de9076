//! Installs a release, moves the cluster on to the run's next version, and asks Helm to upgrade the release there.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::dry_run::DryRunner;
use super::install;
use super::release::Release;
use super::render::ChartRenderer;
use crate::engine::crds;
use crate::gate::evidence::{Check, Checked};
use crate::gate::facts::Stranded;
use crate::gate::source::target::ReadyChart;
use crate::gate::variants::RenderedVariant;
use crate::helm::failure::Cause;
use crate::model::error::Blame;
use crate::model::kinds::ApiKind;
use crate::model::releases::REMOVALS;
use crate::model::rendered::Rendered;
use crate::model::version::{Helm, K8s, Minor};

pub struct ClusterUpgrade<'a> {
    pub dry_runs: &'a DryRunner<'a>,
    /// What the cluster serves before it.
    pub served: BTreeSet<ApiKind>,
    pub from: Minor,
    pub to: K8s,
}

impl ClusterUpgrade<'_> {
    /// Whether a release would store the object in an API that may be gone afterwards, and has another version.
    fn may_strand(&self, rendered: &Rendered) -> bool {
        // Before 1.19 the server announces nothing.
        let unannounced = (self.from < Minor(19) && rendered.api_version().contains("beta")).then_some(REMOVALS[0]);
        let removed_in = self.dry_runs.answers(rendered).and_then(|answers| answers.removed_in()).or(unannounced);
        let is_another_version =
            |(api_version, kind): &ApiKind| kind == rendered.kind() && api_version != rendered.api_version();
        rendered.is_in_manifest()
            && self.served.iter().any(is_another_version)
            && removed_in.is_some_and(|minor| minor <= self.to.minor)
    }

    /// Those that bring a further object which may strand a release.
    pub fn at_risk<'t>(&self, variants: impl Iterator<Item = &'t RenderedVariant>) -> Vec<&'t RenderedVariant> {
        let mut seen = HashSet::new();
        let mut brings_any = |own: &RenderedVariant| {
            own.render.iter().filter(|rendered| self.may_strand(rendered) && seen.insert(rendered.id())).count() > 0
        };
        variants.filter(|own| brings_any(own)).collect()
    }

    /// Gives each object that strands the release, with the Helm under which it does. The cluster is spent afterwards.
    pub async fn run(
        &self,
        release: Release<'_>,
        chart: &ReadyChart,
        renderer: &ChartRenderer<'_>,
    ) -> Check<Vec<(Helm, Stranded)>> {
        let (cluster, values, own) = (release.cluster, &release.variant().values, release.chart.clone());
        let attempt =
            install::attempt(Release { has_real_pods: false, ..release.without_hooks() }, &own, values).await?;
        let skipped = |why: &str| Ok(Checked::skipped(format!("on the way to {}, {why}", self.to.minor)));
        if let Some(cause) = attempt.ended.why_not() {
            return skipped(&format!("the release does not install: {cause}"));
        }
        match cluster.session.upgrade_cluster(self.to).await {
            Err(error) if cluster.setup.job.is_optional && error.blame() == Blame::NotOffered => {
                return skipped(error.message());
            }
            upgraded => upgraded?,
        }
        let later = match renderer.render_with(attempt.release.helm, values).await? {
            Ok(later) => later,
            Err(failure) => return skipped(&format!("the chart stops rendering: {}", failure.message)),
        };
        let (served_now, mut found) = (crds::served_kinds(cluster.session).await?, Vec::new());
        let stranded = |stored: &Arc<Rendered>| {
            // Where the older server lacked the replacement, no chart could have done better.
            let is_avoidable = |new: &&Arc<Rendered>| {
                new.identity() == stored.identity()
                    && self.served.contains(&new.api_kind())
                    && served_now.contains(&new.api_kind())
            };
            let replacement = later.iter().find(is_avoidable)?.api_version().to_owned();
            let is_gone = self.may_strand(stored) && !served_now.contains(&stored.api_kind());
            is_gone.then(|| Stranded { stored: stored.clone(), replacement, from: self.from, to: self.to.minor })
        };
        for helm in &cluster.helms {
            let release = Release { helm, ..attempt.release.clone() };
            let ended = release.run_with(helm.command(["upgrade"]), &chart.current, values).await?;
            if ended.failure().is_some_and(|failure| failure.cause == Cause::StoredApiNotServed) {
                found.extend(release.objects.iter().filter_map(stranded).map(|stranded| (helm.wanted, stranded)));
            }
        }
        Ok(Checked::ran(found))
    }
}
