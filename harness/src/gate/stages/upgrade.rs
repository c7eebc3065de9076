//! One `helm upgrade`, with a fight over replica counts told apart from its other failures.

use std::path::Path;

use serde_json::Value;

use super::install;
use super::release::{Ended, Release};
use crate::engine::objects;
use crate::gate::facts::{Fact, HeldCount};
use crate::gate::probes::scaling;
use crate::model::error::Result;
use crate::model::object_id::ObjectId;
use crate::model::rendered::{HPA, find};

/// Has the target of each HPA among these objects scaled, as it would be by the time of an upgrade.
pub async fn hold_counts(release: &Release<'_>, objects: &[&Value], idle_hpas: &[ObjectId]) -> Result<Vec<HeldCount>> {
    let mut held = Vec::new();
    // This acts in the HPA controller's name. Where it may not, the health check has said that autoscaling is skipped.
    if !release.cluster.capabilities().impersonates {
        return Ok(held);
    }
    for hpa in objects.iter().filter(|object| object["kind"] == HPA && !idle_hpas.iter().any(|idle| idle.names(object)))
    {
        // Where the template leaves the count alone, there is nothing to fight over.
        let is_fixed =
            |object: &&&Value| ObjectId::scale_target(hpa).names(object) && object["spec"]["replicas"].is_number();
        if let Some(target) = objects.iter().find(is_fixed) {
            held.extend(scaling::hold_count(release.cluster.session, hpa, target).await?);
        }
    }
    Ok(held)
}

/// Gives how it ended, and what was seen on the way.
pub async fn run(release: &Release<'_>, chart: &Path, mut held: Vec<HeldCount>) -> Result<(Ended, Vec<Fact>)> {
    let (values, mut facts) = (&release.variant().values, Vec::new());
    // An upgrade that takes the HPA away is meant to set the count.
    held.retain(|held| {
        release.objects.iter().any(|hpa| hpa.kind() == HPA && ObjectId::scale_target(&hpa.object).names(&held.target))
    });
    for held in &mut held {
        held.target =
            find(&release.objects, &ObjectId::of(&held.target)).map_or(held.target.take(), |now| now.object.clone());
    }
    let upgrade = release.helm.applying("upgrade");
    let mut ended = release.run_with(upgrade.clone(), chart, values).await?;
    if let Some(failure) = ended.failure().filter(|failure| release.may_force(failure)) {
        let is_fought_over = |held: &HeldCount| {
            failure.conflict.replicas && failure.objects.iter().any(|named| named.names(&held.target))
        };
        facts.extend(held.drain(..).filter(is_fought_over).map(|held| Fact::ReplicasOverwritten(held, None)));
        ended = release.run_with(upgrade.arg("--force-conflicts"), chart, values).await?;
    }
    let ended = install::again_if_too_early(release, ended, chart, values, &mut facts).await?;
    if matches!(ended, Ended::Succeeded) {
        for held in held {
            let now = objects::stored(release.cluster.session, &held.target)
                .await?
                .and_then(|stored| stored["spec"]["replicas"].as_u64());
            facts.extend(now.filter(|now| *now != held.count).map(|now| Fact::ReplicasOverwritten(held, Some(now))));
        }
    }
    release.settle(&release.lasting()).await?;
    Ok((ended, facts))
}
