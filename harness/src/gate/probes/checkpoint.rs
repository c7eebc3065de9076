//! A state of the cluster to come back to between installs.

use serde_json::Value;

use crate::api::CRDS_PATH;
use crate::engine::Session;
use crate::engine::inventory::{self, Inventory};
use crate::engine::metrics::Metrics;
use crate::engine::sweep::sweep;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::rendered::CRD;

pub struct Checkpoint {
    /// None on a cluster that is not ours to sweep.
    inventory: Option<Inventory>,
    /// Is ready, and has no APIService until an HPA is tested.
    pub metrics: Option<Metrics>,
}

pub async fn checkpoint(session: &Session<'_>) -> Result<Checkpoint> {
    let metrics = match session.cluster().plane.router() {
        Some(_) => Some(Metrics::prepare(session.cluster(), &session.lease.new_namespace()).await?),
        None => None,
    };
    let mut checkpoint = Checkpoint { inventory: None, metrics };
    move_checkpoint(session, &mut checkpoint).await.map(|()| checkpoint)
}

/// Makes it the present state.
pub async fn move_checkpoint(session: &Session<'_>, checkpoint: &mut Checkpoint) -> Result<()> {
    if session.cluster().capabilities.is_disposable {
        checkpoint
            .inventory
            .insert(Inventory::baseline(session.cluster(), &Default::default()).await?)
            .forget_contents();
    }
    Ok(())
}

pub async fn restore(session: &Session<'_>, checkpoint: &Checkpoint) -> Result<()> {
    match &checkpoint.inventory {
        Some(inventory) => sweep(session.cluster(), inventory, &session.lease.job_namespaces()).await,
        None => session.remove_what_was_made().await,
    }
}

/// What holds users' data and came after the checkpoint: CRDs, their objects, and claims.
pub async fn data_since(session: &Session<'_>, checkpoint: &Checkpoint) -> Result<Vec<Value>> {
    let Some(inventory) = &checkpoint.inventory else { return Ok(Vec::new()) };
    let definitions = session.api().list(CRDS_PATH).await?;
    let is_real = |definition: &&Value| definition["metadata"]["labels"].get(crate::engine::crds::STAND_IN).is_none();
    let names: Vec<&str> = definitions.iter().filter(is_real).map(Json::name).collect();
    let mut resources = inventory::removable_resources(session.api()).await?;
    resources.retain(|resource| {
        [CRD, "PersistentVolumeClaim"].contains(&resource.kind.as_str())
            || names.contains(&format!("{}.{}", resource.plural, resource.group()).as_str())
    });
    let items = inventory::list(session.api(), &resources, "").await?.into_iter().filter(|item| !inventory.holds(item));
    Ok(items.map(|item| item.object).filter(|object| !object.is_terminating()).collect())
}
