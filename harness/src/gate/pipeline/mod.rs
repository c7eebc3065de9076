//! The order of one job's work. Each step runs a stage, and hands its facts to the ledger.

mod bare_cluster;
mod blame;
mod companions;
mod examiner;
mod exploration;
mod identity;
mod installs;
pub mod job;
mod manifests;
mod portability;
mod remarks;
mod upgrades;
mod values;

use self::job::{ChartJob, Ending, Job};
use super::source::target::{Content, ReadyChart, Target};
use super::stages::life_cycle;
use crate::model::error::Result;
use crate::model::stage::Stage;

pub async fn run(job: &Job<'_>) -> Result<Ending> {
    match &job.cluster.target().content {
        Content::Chart(chart) => check_chart(job, chart).await,
        Content::Manifests { objects, previous } => manifests::check(job, objects, previous.as_ref()).await,
    }
}

async fn check_chart(job: &Job<'_>, chart: &ReadyChart) -> Result<Ending> {
    if !values::check_metadata(job, chart) {
        return Ok(Ending::Examined);
    }
    // First comes all that needs no install. The prerequisites' webhooks are asked about dry runs too.
    let stand_ins = job.stand_ins_for_prerequisites();
    let mut job = ChartJob::new(job, chart).await?;
    let base = match values::render_base(&mut job).await? {
        Ok(base) => base,
        Err(ending) => return Ok(ending),
    };
    let mut solver = exploration::solver(&job, &base).await?;
    let mut variants = values::render_and_dry_run(&job, base, solver.as_mut()).await?;
    let explored = exploration::dry_run(&job, &mut variants, solver.as_ref()).await?;
    values::require_an_object(&job, &variants)?;
    let mixtures = installs::mix(&job, &variants).await?;
    let at_providers = portability::check_other_renders(&job, &variants, &mixtures).await?;
    let wholes: Vec<_> = mixtures.iter().map(|mixture| mixture.whole.clone()).collect();
    let renamed = identity::check(&job, &variants, &wholes).await?;
    drop(stand_ins);

    installs::run(&job, &variants, mixtures, &at_providers).await?;
    exploration::install(&job, &variants, solver.as_ref(), &explored).await?;
    identity::install(&job, &variants, renamed).await?;
    bare_cluster::check(&job, &variants, &wholes).await?;
    upgrades::check_old_values(&job, &variants).await?;
    // This is last, since the cluster is of no use afterwards.
    upgrades::upgrade_cluster(&job, &variants).await?;
    Ok(Ending::Examined)
}

/// The stages that every job of a target must come through. One that it never reaches counts as skipped.
pub fn stages_of(target: &Target) -> Vec<Stage> {
    match target.chart() {
        Some(_) => [&[Stage::Render, Stage::DryRun], life_cycle::stages(target.earlier().is_some())].concat(),
        None => vec![Stage::DryRun],
    }
}
