//! `stranded-release`: a release is installed here, the cluster moves on to the run's next version, and Helm is asked
//! to upgrade it. This comes last in a job, since the cluster is of no use afterwards.

use std::collections::HashSet;
use std::sync::Arc;

use super::bench::{Bench, only_under};
use super::cycle::{Cycle, Ran};
use super::from::not_installed;
use super::target::ReadyChart;
use super::variants::Tried;
use crate::gate::rules::{Fault, releases};
use crate::model::error::{Blame, Result};
use crate::model::releases::REMOVALS;
use crate::model::rendered::Rendered;
use crate::model::rule::Rule;
use crate::model::version::Minor;

impl<'a> Bench<'a> {
    pub async fn check_stranding(&'a self, chart: &ReadyChart, all: &[&Tried]) -> Result<()> {
        let (Some(next), Some(helm)) = (
            self.job.successor.filter(|_| self.session.cluster().capabilities.writes_cluster_wide),
            self.helms.first(),
        ) else {
            return Ok(());
        };
        // A chart that cannot tell the versions apart renders the same API on both, which the next one's job reports.
        if !chart.may_use("Capabilities") && !chart.may_use("lookup") {
            return Ok(());
        }
        self.as_before_any_install().await?;
        let (served, from) = (crate::engine::crds::served_kinds(self.session).await?, self.minor());
        let may_be_doomed = |rendered: &Rendered| {
            // Before 1.19 the server announces nothing.
            let unannounced = (from < Minor(19) && rendered.api_version().contains("beta")).then_some(REMOVALS[0]);
            let removed_in = self.verdict(rendered).and_then(|verdict| verdict.removed_in).or(unannounced);
            let has_another_version = served
                .iter()
                .any(|(api_version, kind)| kind == rendered.kind() && api_version != rendered.api_version());
            !rendered.is_hook()
                && !rendered.is_in_crds_folder()
                && has_another_version
                && removed_in.is_some_and(|minor| minor <= next.minor)
        };
        // One release holds them all: the base, with each switch that brings a further one.
        let mut seen = HashSet::new();
        let bringing: Vec<&Tried> = all
            .iter()
            .copied()
            .filter(|tried| {
                tried.render.iter().filter(|rendered| may_be_doomed(rendered) && seen.insert(rendered.label())).count()
                    > 0
            })
            .collect();
        let Some(first) = bringing.first().copied() else { return Ok(()) };
        let switches: Vec<_> = bringing.iter().flat_map(|tried| tried.variant.switches.clone()).collect();
        let variant = if switches.is_empty() {
            first.variant.clone()
        } else {
            first.variant.with(switches, first.variant.origin)
        };
        let tried = self
            .render(helm, &variant.values)
            .await?
            .map_or_else(|_| first.clone(), |render| Tried { variant, render });
        self.vet(&tried.render).await?;
        let skip = |why: &str| {
            let note = format!("stranded-release was not looked for on the way to {}: {why}", next.minor);
            self.ledger.add([Fault::not_checked(note)], &tried.variant, &tried.render);
            Ok(())
        };
        let Ok(mut cycle) = Cycle::new(self, helm, &tried).await? else {
            return skip("the release cannot be installed here");
        };
        (cycle.runs_hooks, cycle.is_real) = (false, false);
        if let Some(cause) = not_installed(&cycle.install(&cycle.chart.clone(), &tried.variant.values).await?) {
            return skip(&format!("the release does not install: {cause}"));
        }
        match self.session.upgrade_cluster(next).await {
            Err(error) if self.job.is_optional && error.blame() == Blame::NotOffered => return skip(error.message()),
            upgraded => upgraded?,
        }
        let later = match self.render(helm, &tried.variant.values).await? {
            Ok(later) => later,
            Err(failure) => return skip(&format!("the chart does not render there: {}", failure.message)),
        };
        let served_now = crate::engine::crds::served_kinds(self.session).await?;
        let pair = Rendered::api_kind;
        for helm in &self.helms {
            let upgrade = cycle.with_chart(helm.command(["upgrade"]), &chart.current, &tried.variant.values)?;
            if !matches!(cycle.helm_does(upgrade).await?, Ran::Refused(error) if releases::is_stranded(&error)) {
                continue;
            }
            for old in cycle.objects.iter().filter(|old| may_be_doomed(old) && !served_now.contains(&pair(old))) {
                // Where the older server lacked the replacement, no chart could have done better.
                let is_avoidable = |new: &&Arc<Rendered>| {
                    new.identity() == old.identity() && served.contains(&pair(new)) && served_now.contains(&pair(new))
                };
                let Some(new) = later.iter().find(is_avoidable) else { continue };
                let message = format!(
                    "a release installed on {from} stores {}, and on {} Helm cannot upgrade it: unable to build kubernetes objects from current release manifest",
                    old.api_version(),
                    next.minor
                );
                let fix = format!(
                    "render {} on {from} already, which serves it, so that releases move before their cluster does",
                    new.api_version()
                );
                let mut fault = only_under(
                    helm,
                    Fault::new(Rule::StrandedRelease, message).on(&old.object).field("apiVersion").fix(fix),
                );
                fault.finding.k8s = [next.minor].into();
                let cause = bringing
                    .iter()
                    .find(|tried| tried.render.iter().any(|rendered| rendered.identity() == old.identity()))
                    .unwrap_or(&first);
                self.ledger.add([fault], &cause.variant, &tried.render);
            }
        }
        Ok(())
    }
}
