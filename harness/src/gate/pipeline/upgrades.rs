//! The upgrades that are no part of a life cycle: with old values, and of the cluster itself.

use super::job::{ChartJob, Job, Variants};
use crate::engine::crds;
use crate::gate::evidence::Evidence;
use crate::gate::facts::Fact;
use crate::gate::stages::cluster_upgrade::ClusterUpgrade;
use crate::gate::stages::old_values::{self, Outcome};
use crate::gate::stages::release::Release;
use crate::gate::variants::RenderedVariant;
use crate::model::error::Result;
use crate::model::stage::Stage;

pub async fn check_old_values(job: &ChartJob<'_>, variants: &Variants) -> Result<()> {
    let (Job { cluster, ledger, progress, .. }, base) = (job.job, &variants.base);
    let (Some(earlier), Some(helm)) = (cluster.target().earlier(), cluster.helms.last()) else { return Ok(()) };
    let candidates = old_values::candidates(job.chart, earlier, &cluster.target().config.values, &base.variant.values);
    progress.stage("upgrading with old values", candidates.len());
    let plan = job.plan(base, helm.wanted, &variants.optional);
    for old in candidates {
        let (variant, mut evidence) = (base.variant.renamed(&old.name), Evidence::default());
        let outcome = match evidence.record(Stage::OldValues, Release::new(cluster, helm, &plan).await?) {
            Some(release) => evidence.record(Stage::OldValues, old_values::run(release, earlier, &old).await?),
            None => None,
        };
        ledger.take(evidence, &base.variant, &base.render);
        let faults_of = |fact: Fact| ledger.judge(Evidence::from_iter([fact]), &variant, &base.render, &[]).into_iter();
        match outcome {
            Some(Outcome::Failed(failure)) => {
                // An upgrade that fails in the same way with any values says nothing about these.
                let mut with_any_values = faults_of(Fact::failed(Stage::Upgrade, (*failure).clone()));
                if !with_any_values.any(|fault| ledger.knows(&fault.only_under(helm.wanted), &base.variant)) {
                    let faults = faults_of(Fact::failed(Stage::OldValues, *failure));
                    ledger.add(faults.map(|fault| fault.only_under(helm.wanted)), &variant, &base.render);
                }
            }
            Some(Outcome::Untried(why)) => {
                let gap = Fact::gap(format!("the upgrade with {} was not tried: {why}", old.name));
                ledger.add(faults_of(gap), &variant, &base.render);
            }
            Some(Outcome::Succeeded) | None => {}
        }
        progress.advance();
    }
    Ok(())
}

pub async fn upgrade_cluster(job: &ChartJob<'_>, variants: &Variants) -> Result<()> {
    let Job { cluster, ledger, progress, .. } = job.job;
    let (Some(to), Some(helm)) = (cluster.setup.job.successor, cluster.helms.first()) else { return Ok(()) };
    // A chart that cannot tell the versions apart renders the same API on both, which the next one's job reports.
    if !job.chart.asks_the_cluster() {
        return Ok(());
    }
    job.reset().await?;
    let served = crds::served_kinds(cluster.session).await?;
    let upgrade = ClusterUpgrade { dry_runs: &job.dry_runs, served, from: cluster.minor(), to };
    let at_risk = upgrade.at_risk(variants.all());
    let Some(first) = at_risk.first().copied() else { return Ok(()) };
    progress.stage("upgrading the cluster", 0);

    // One release holds them all: the first, with each switch that brings a further one.
    let switches: Vec<_> = at_risk.iter().flat_map(|own| own.variant.switches.clone()).collect();
    let variant =
        if switches.is_empty() { first.variant.clone() } else { first.variant.with(switches, first.variant.origin) };
    let render = job.renderer.render_with(helm, &variant.values).await?;
    let whole = render.map_or_else(|_| first.clone(), |render| RenderedVariant { variant, render });
    job.dry_runs.run(&whole.render).await?;
    let (plan, mut evidence) = (job.plan(&whole, helm.wanted, &variants.optional), Evidence::default());
    let found = match evidence.record(Stage::ClusterUpgrade, Release::new(cluster, helm, &plan).await?) {
        Some(release) => evidence.record(Stage::ClusterUpgrade, upgrade.run(release, job.chart, &job.renderer).await?),
        None => None,
    };
    ledger.take(evidence, &whole.variant, &whole.render);
    for (helm, stranded) in found.into_iter().flatten() {
        let brings_it = |own: &&RenderedVariant| {
            own.render.iter().any(|rendered| rendered.identity() == stranded.stored.identity())
        };
        let variant = &at_risk.iter().copied().find(brings_it).unwrap_or(first).variant;
        let faults = ledger.judge(Evidence::from_iter([Fact::Stranded(stranded)]), variant, &whole.render, &[]);
        ledger.add(faults.into_iter().map(|fault| fault.only_under(helm)), variant, &whole.render);
    }
    Ok(())
}
