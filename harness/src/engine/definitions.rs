//! Makes the controllers learn of new CRDs at once.
//!
//! The HPA controller and the garbage collector look for new kinds only every thirty seconds. Until then a right
//! `scaleTargetRef` fails like a wrong one, and what a deleted custom resource owned stays. A restart cures both, and
//! takes a second or two, so it is done only where one of them can matter.

use std::collections::BTreeSet;

use serde_json::Value;

use super::barrier;
use crate::api::CRDS_PATH;
use crate::cluster::Cluster;
use crate::model::error::Result;
use crate::model::object::Json;

#[derive(Default)]
pub struct Definitions {
    /// Those that were there at the last restart, each by uid and generation.
    known: BTreeSet<String>,
    pub anything_deleted: bool,
}

impl Definitions {
    pub async fn teach_controllers(&mut self, cluster: &Cluster, namespace: &str) -> Result<()> {
        let mut new = cluster.api.list(CRDS_PATH).await?;
        let identity = |definition: &Value| {
            format!("{}/{}", definition.text("/metadata/uid"), definition["metadata"]["generation"])
        };
        new.retain(|definition| definition.has_condition("Established") && !self.known.contains(&identity(definition)));
        let scales = |definition: &Value| {
            definition.items("/spec/versions").iter().any(|version| version["subresources"]["scale"].is_object())
        };
        if new.iter().any(|definition| self.anything_deleted || scales(definition)) {
            cluster.plane.restart_controllers(&cluster.api).await?;
            barrier::controllers(cluster, namespace).await?;
            self.known.extend(new.iter().map(identity));
        }
        Ok(())
    }
}
