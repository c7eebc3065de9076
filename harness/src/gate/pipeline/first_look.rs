//! Tells at once of the errors that the base shows, and under `--watch` the values that render what was edited.
//!
//! It creates nothing and records nothing, so the job's findings are the same as without it.

use super::job::ChartJob;
use super::values;
use crate::gate::evidence::Evidence;
use crate::gate::facts::Fact;
use crate::gate::variants::RenderedVariant;
use crate::model::error::Result;
use crate::model::rendered::Render;

pub async fn take(job: &ChartJob<'_>, base: &RenderedVariant) -> Result<()> {
    let (ledger, target) = (job.job.ledger, job.job.cluster.target());
    job.job.progress.stage("dry-running the defaults", 0);
    dry_run(job, base).await?;
    for variant in job.job.edits.variants_for(target, &base.variant, &values::listed(job)) {
        match job.renderer.render(&variant.values).await? {
            Ok(render) => dry_run(job, &RenderedVariant { variant, render }).await?,
            Err(failure) => {
                let (evidence, nothing) = (Evidence::from_iter([Fact::RenderFailed(failure)]), Render::new());
                ledger.foretell(ledger.judge(evidence, &variant, &nothing, &[]), &variant, &nothing);
            }
        }
    }
    Ok(())
}

async fn dry_run(job: &ChartJob<'_>, RenderedVariant { variant, render }: &RenderedVariant) -> Result<()> {
    let ledger = job.job.ledger;
    let part = RenderedVariant { variant: variant.clone(), render: job.dry_runs.needing_nothing(render) };
    let evidence = job.dry_runs.run_variant(&part).await?.into_iter().map(Fact::DryRun).collect();
    ledger.foretell(ledger.judge(evidence, variant, render, &[]), variant, render);
    Ok(())
}
