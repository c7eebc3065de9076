//! The order of one job's work. Each step runs a stage, and hands its facts to the ledger.

mod bare_cluster;
mod blame;
mod companions;
mod earlier_release;
mod examiner;
mod exploration;
mod first_look;
mod identity;
mod installs;
pub mod job;
mod manifests;
mod portability;
mod remarks;
mod removed_values;
mod upgrades;
mod values;

use self::job::{ChartJob, Ending, Job};
use super::source::target::{Content, ReadyChart, Target};
use super::stages::life_cycle;
use super::variants::Variant;
use crate::model::baseline::InstallStep;
use crate::model::error::Result;
use crate::model::stage::Stage;

pub async fn run(job: &Job<'_>) -> Result<Ending> {
    let ending = match &job.cluster.target().content {
        Content::Chart(chart) => check_chart(job, chart).await?,
        Content::Manifests { objects, previous } => manifests::check(job, objects, previous.as_ref()).await?,
    };
    if job.scope().is_quick && job.ledger.has_ended(Stage::DryRun) {
        leave_installs_out(job);
    }
    Ok(ending)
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
    first_look::take(&job, &base).await?;
    if job.job.scope().is_for_given_values {
        let variants = values::render_and_dry_run(&job, base, None).await?;
        drop(stand_ins);
        let installs = installs::begin(&job, &variants);
        let in_order = installs::run(&job, &variants, &installs, Vec::new(), &[]);
        return job.job.spares.help(&installs, in_order).await.map(|()| Ending::Examined);
    }
    let mut solver = exploration::solver(&job, &base).await?;
    let mut variants = values::render_and_dry_run(&job, base, solver.as_mut()).await?;
    job.remember_openers(&variants);
    let installs = installs::begin(&job, &variants);
    let in_order = async {
        let explored = exploration::dry_run(&job, &mut variants, solver.as_ref()).await?;
        values::require_an_object(&job, &variants)?;
        let mixtures = installs::mix(&job, &variants).await?;
        let at_providers = portability::check_other_renders(&job, &variants, &mixtures).await?;
        let wholes: Vec<_> = mixtures.iter().map(|mixture| mixture.whole.clone()).collect();
        let renamed = identity::check(&job, &variants, &wholes).await?;
        earlier_release::check(&job, &variants, solver.as_ref()).await?;
        drop(stand_ins);
        job.renderer.end_residents();

        // Shards that share a chart take turns from here on.
        installs::run(&job, &variants, &installs, mixtures, &at_providers).await.map(|()| (explored, wholes, renamed))
    };
    let (explored, wholes, renamed) = job.job.spares.help(&installs, in_order).await?;
    if job.job.begins(InstallStep::ExploredValues) {
        exploration::install(&job, &variants, solver.as_ref(), &explored).await?;
    }
    if job.job.begins(InstallStep::RenamedRelease) {
        identity::install(&job, &variants, renamed).await?;
    }
    if job.job.begins(InstallStep::BareCluster) {
        bare_cluster::check(&job, &variants, &wholes).await?;
    }
    if job.job.begins(InstallStep::OldValues) {
        upgrades::check_old_values(&job, &variants).await?;
    }
    // This is last, since the cluster is of no use afterwards.
    if job.job.begins(InstallStep::ClusterUpgrade) {
        upgrades::upgrade_cluster(&job, &variants).await?;
    }
    Ok(Ending::Examined)
}

/// Names the stages that `--quick` keeps a job from.
fn leave_installs_out(job: &Job) {
    let (target, setup) = (job.cluster.target(), job.cluster.setup);
    let stages = match &target.content {
        Content::Chart(chart) => {
            let has_earlier_release = target.earlier().is_some();
            let old_values = has_earlier_release.then_some(Stage::OldValues);
            let carried = (setup.job.successor.is_some() && chart.asks_the_cluster()).then_some(Stage::ClusterUpgrade);
            life_cycle::stages(has_earlier_release).iter().copied().chain(old_values).chain(carried).collect()
        }
        Content::Manifests { previous: None, .. } => vec![Stage::Install],
        Content::Manifests { .. } => vec![Stage::Install, Stage::Upgrade, Stage::Rollback],
    };
    job.ledger.leave_out(&stages, "--quick installs nothing", &Variant::defaults(&target.config.values));
}

/// The stages that every job of a target must come through. One that it never reaches counts as skipped.
pub fn stages_of(target: &Target) -> Vec<Stage> {
    match target.chart() {
        Some(_) => [&[Stage::Render, Stage::DryRun], life_cycle::stages(target.earlier().is_some())].concat(),
        None => vec![Stage::DryRun],
    }
}
