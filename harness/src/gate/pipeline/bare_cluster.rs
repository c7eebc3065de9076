//! Tries a chart that asks `.Capabilities` about third parties' groups once more, without their CRDs.

use super::job::{ChartJob, Job, Variants};
use super::portability::report;
use crate::gate::facts::Fact;
use crate::gate::fault::Fault;
use crate::gate::stages::life_cycle;
use crate::gate::variants::RenderedVariant;
use crate::helm::failure::RenderCause;
use crate::model::error::Result;
use crate::model::list;
use crate::model::rule::Severity;

/// `mixtures` hold every switch between them.
pub async fn check(job: &ChartJob<'_>, variants: &Variants, mixtures: &[RenderedVariant]) -> Result<()> {
    let Job { cluster, ledger, progress, .. } = job.job;
    let groups = cluster.third_parties.groups();
    if groups.is_empty() || !job.chart.may_use("APIVersions") {
        return Ok(());
    }
    progress.stage("going without third parties' CRDs", 0);
    cluster.third_parties.go_without(true);
    job.reset().await?;
    // A dry run would bring CRDs back, so every render comes first.
    let mut renders = Vec::new();
    for usual in variants.own().chain(mixtures) {
        renders.push((usual, job.renderer.render(&usual.variant.values).await?));
    }
    let retold = |faults: Vec<Fault>| {
        let told = faults.into_iter().filter(|fault| fault.weight > Severity::Note);
        told.map(|fault| Fault {
            message: format!("without the CRDs of {}: {}", list(&groups), fault.message),
            ..fault
        })
    };
    let mut to_install = Vec::new();
    for (usual @ RenderedVariant { variant, .. }, render) in renders {
        let (facts, render) = match render {
            Ok(render) if job.dry_runs.noise.digests(&render) == job.dry_runs.noise.digests(&usual.render) => continue,
            // A chart may well insist on them.
            Err(failure) if failure.cause == RenderCause::OnPurpose => continue,
            Err(failure) => (vec![Fact::RenderFailed(failure)], usual.render.clone()),
            Ok(render) => {
                let bare = RenderedVariant { variant: variant.clone(), render: render.clone() };
                let dry_runs = job.dry_runs.run_variant(&bare).await?;
                to_install.extend((variant.is_given() && !job.job.scope().is_quick).then_some(bare));
                (dry_runs.into_iter().map(Fact::DryRun).collect(), render)
            }
        };
        ledger.note_rendered(&render);
        let mut faults = ledger.judge(facts.into_iter().collect(), variant, &render, &[]);
        faults.retain(|fault| !ledger.knows(fault, variant));
        report(job, variants, retold(faults), usual, &render);
    }
    for (bare, helm) in to_install.iter().flat_map(|bare| cluster.helms.iter().rev().map(move |helm| (bare, helm))) {
        let cycle = life_cycle::run(cluster, job.chart, helm, &job.plan(bare, helm.wanted, &variants.optional)).await?;
        let judged = job.job.judge(cycle, &bare.variant, &bare.render, &variants.optional);
        let mut faults: Vec<Fault> =
            judged.fresh.into_iter().chain(judged.upgrade).map(|own| own.only_under(helm.wanted)).collect();
        faults.retain(|fault| !ledger.knows(fault, &bare.variant));
        ledger.add(retold(faults), &bare.variant, &bare.render);
    }
    cluster.third_parties.go_without(false);
    Ok(())
}
