//! A state of the cluster to come back to between installs.

use std::collections::BTreeSet;

use serde_json::Value;
use tokio::sync::Mutex;

use crate::api::CRDS_PATH;
use crate::engine::inventory::{self, Inventory};
use crate::engine::sweep::sweep;
use crate::engine::{Session, crds};
use crate::gate::evidence::{Check, Checked};
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::rendered::CRD;

/// It stays empty on a cluster that may not be swept.
#[derive(Default)]
pub struct Checkpoint(Mutex<Option<Inventory>>);

impl Checkpoint {
    /// Makes it the present state.
    pub async fn take(&self, session: &Session<'_>) -> Result<()> {
        if session.cluster().capabilities.is_disposable {
            let inventory = Inventory::baseline(session.cluster(), &Default::default()).await?;
            self.0.lock().await.insert(inventory).forget_contents();
        }
        Ok(())
    }

    /// The CRDs with the `spared` names stay.
    pub async fn restore(&self, session: &Session<'_>, spared: BTreeSet<String>) -> Result<()> {
        match &mut *self.0.lock().await {
            Some(inventory) => {
                inventory.spare(spared);
                sweep(session.cluster(), inventory, &session.lease.job_namespaces()).await
            }
            None => session.remove_what_was_made().await,
        }
    }

    /// What holds users' data and came after the checkpoint: CRDs, their objects, and PersistentVolumeClaims.
    pub async fn data_since(&self, session: &Session<'_>) -> Check<Vec<Value>> {
        let Some(inventory) = &*self.0.lock().await else {
            return Ok(Checked::skipped(
                "on an existing cluster, the release's data cannot be told from other people's",
            ));
        };
        let definitions = session.api().list(CRDS_PATH).await?;
        let is_real = |definition: &&Value| definition["metadata"]["labels"].get(crds::STAND_IN).is_none();
        let names: Vec<&str> = definitions.iter().filter(is_real).map(Json::name).collect();
        let mut resources = inventory::removable_resources(session.api()).await?;
        resources.retain(|resource| {
            [CRD, "PersistentVolumeClaim"].contains(&resource.kind.as_str())
                || names.contains(&format!("{}.{}", resource.plural, resource.group()).as_str())
        });
        let items =
            inventory::list(session.api(), &resources, "").await?.into_iter().filter(|item| !inventory.holds(item));
        Ok(Checked::ran(items.map(|item| item.object).filter(|object| !object.is_terminating()).collect()))
    }
}
