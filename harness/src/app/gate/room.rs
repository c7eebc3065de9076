//! Makes an install possible: leaves out what the server refuses, and supplies what a real cluster would have.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::bench::Bench;
use crate::gate::rules::Fault;
use crate::helm::{HelmProgram, chart};
use crate::model::error::Result;
use crate::model::kinds::ApiKind;
use crate::model::object::Json;
use crate::model::rendered::{Render, Rendered, pod_template};
use crate::model::rule::Rule;

/// A chart of just these objects, so that the others can be installed beside one that is refused.
pub fn cut_down(helm: &HelmProgram, objects: &Render) -> Result<PathBuf> {
    chart::of_objects(helm, objects.iter().map(AsRef::as_ref))
}

impl Bench<'_> {
    /// Without the refused objects, and without those whose CRD is refused.
    pub fn accepted(&self, render: &Render, helm: &HelmProgram) -> Render {
        let (refused, accepted): (Render, Render) =
            render.iter().cloned().partition(|rendered| self.is_refused(rendered, Some(helm)));
        accepted.into_iter().filter(|rendered| !refused.iter().any(|definition| definition.defines(rendered))).collect()
    }

    /// The third parties' kinds among these objects.
    pub async fn foreign_kinds(&self, objects: &Render) -> Result<BTreeSet<ApiKind>> {
        let is_defined = |rendered: &&Arc<Rendered>| {
            objects.iter().chain(&self.all_crds).any(|definition| definition.defines(rendered))
        };
        let foreign = objects
            .iter()
            .filter(|rendered| self.is_third_partys(rendered.api_version()))
            .filter(|rendered| !is_defined(rendered));
        Ok(foreign.map(|rendered| rendered.api_kind()).collect())
    }

    /// Gives a release what a real cluster would: a clean slate, its namespaces, and CRDs for the kinds that it lacks.
    pub async fn make_room(&self, objects: &Render, kinds: &BTreeSet<ApiKind>) -> Result<()> {
        self.stop_programs().await?;
        self.clean_slate().await?;
        self.provide_namespaces(objects, objects).await?;
        if !kinds.is_empty() && self.session.cluster().capabilities.writes_cluster_wide {
            crate::engine::crds::stand_in_for_kinds(
                self.session,
                &(kinds - &crate::engine::crds::served_kinds(self.session).await?),
            )
            .await?;
        }
        crate::gate::probes::objects::prepare_nodes(self.session, objects.iter().map(|rendered| &rendered.object)).await
    }
}

/// Whether a fault only comes of an object having been left out.
pub fn follows_from(fault: &Fault, missing: &Value) -> bool {
    let is_named = fault.finding.message.contains(missing.name());
    fault.is_on(missing)
        || match fault.rule() {
            Rule::HpaCannotScale => pod_template(missing).is_some() && is_named,
            Rule::NoPods => {
                ["ServiceAccount", "PriorityClass", "RuntimeClass"].contains(&missing.text("/kind")) && is_named
            }
            Rule::WebhookUnreachable => {
                ["Service", "Secret", "Deployment", "StatefulSet", "DaemonSet"].contains(&missing.text("/kind"))
            }
            _ => false,
        }
}
