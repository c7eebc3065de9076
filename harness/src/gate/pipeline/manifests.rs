//! Plain manifests and kustomizations, under the rules that need no Helm.

use super::job::{Ending, Job};
use crate::gate::evidence::{Checked, Evidence};
use crate::gate::facts::Fact;
use crate::gate::stages::crd_upgrade;
use crate::gate::stages::dry_run::DryRunner;
use crate::gate::stages::manifests::Manifests;
use crate::gate::variants::Variant;
use crate::model::baseline::InstallStep;
use crate::model::error::Result;
use crate::model::rendered::Render;
use crate::model::stage::Stage;

pub async fn check(job: &Job<'_>, render: &Render, previous: Option<&Render>) -> Result<Ending> {
    let (cluster, variant, mut evidence) = (job.cluster, Variant::defaults(&Default::default()), Evidence::default());
    cluster.learn(render.iter().chain(previous.into_iter().flatten()).map(|rendered| &rendered.object));
    let (stand_ins, dry_runs) = (cluster.stand_ins(), DryRunner::new(cluster, &Render::new()));
    job.progress.stage("dry-running", 0);
    evidence
        .record_facts(Stage::DryRun, Checked::ran(dry_runs.run(render).await?.into_iter().map(Fact::DryRun).collect()));
    if let Some(previous) = previous {
        evidence.record_facts(Stage::CrdUpgrade, crd_upgrade::run(cluster, previous, render).await?);
    }
    job.ledger.take(evidence, &variant, render);
    if job.scope().is_quick {
        return Ok(Ending::Examined);
    }

    job.progress.stage("applying", 0);
    job.ledger.begin(InstallStep::LifeCycles);
    let accepted: Render =
        render.iter().filter(|own| !dry_runs.is_rejected(own, None) && !own.is_test()).cloned().collect();
    let manifests = Manifests { cluster, variant: &variant, stand_ins: stand_ins.as_ref() };
    let judged =
        job.judge(manifests.run(&accepted, accepted.len() == render.len(), previous).await?, &variant, render, &[]);
    job.ledger.add(judged.fresh.into_iter().chain(judged.upgrade), &variant, render);
    Ok(Ending::Examined)
}
