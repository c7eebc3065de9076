//! Waits for CRDs, and supplies those that are missing.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::session::Session;
use super::{objects, settle};
use crate::api::CRDS_PATH;
use crate::host::{fingerprint, random_hex};
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::kinds::ApiKind;
use crate::model::object::{group_of, version_of};
use crate::model::rendered::CRD;
use crate::model::step::ApplyMode;

/// Labels the CRDs that stand in for a third party's.
pub const STAND_IN: &str = "kubecompat/stand-in";

/// Returns once the server acts on these CRDs as they are stored now. Helm waits only for those of `crds/`.
pub async fn await_definitions(session: &Session<'_>) -> Result<()> {
    let Some(resource) = session.api().resource("apiextensions.k8s.io/v1", CRD).await? else { return Ok(()) };
    let made: Vec<String> = session.made.locked().iter().map(|made| made.path.clone()).collect();
    let definitions = if session.cluster().capabilities.reads_cluster_wide {
        session.api().list(CRDS_PATH).await?
    } else {
        try_join_all(made.iter().filter(|path| path.starts_with(CRDS_PATH)).map(|path| session.api().find(path)))
            .await?
            .into_iter()
            .flatten()
            .collect()
    };
    try_join_all(definitions.iter().map(|definition| settle::after_write(session.cluster(), &resource, definition)))
        .await?;
    // Discovery does not show a changed schema. The server learns of CRDs in order, so a later one vouches for it.
    if session.cluster().capabilities.writes_cluster_wide
        && definitions.iter().any(|definition| definition["metadata"]["generation"] != 1)
    {
        stand_in_for_kinds(session, &[("kubecompat.invalid/v1".to_owned(), format!("Marker{}", random_hex(4)))].into())
            .await?;
    }
    Ok(())
}

/// Whether an install only lost a race with its own `crds/`. Helm 4 does not wait for those at all, and Helm 3 until
/// they are established, which is a moment before they are listed. Either fails before it writes anything else.
pub async fn came_to_serve(session: &Session<'_>, unmatched: &BTreeSet<ApiKind>) -> Result<bool> {
    if unmatched.is_empty() {
        return Ok(false);
    }
    await_definitions(session).await?;
    Ok(!served_kinds(session).await?.is_disjoint(unmatched))
}

pub async fn served_kinds(session: &Session<'_>) -> Result<BTreeSet<ApiKind>> {
    Ok(session.api().all_resources().await?.into_iter().map(|resource| (resource.api_version, resource.kind)).collect())
}

/// Adds a CRD that takes anything for each of these kinds.
pub async fn stand_in_for_kinds(session: &Session<'_>, kinds: &BTreeSet<ApiKind>) -> Result<()> {
    let mut definitions: BTreeMap<(&str, &str), Vec<Value>> = BTreeMap::new();
    for (api_version, kind) in kinds {
        let versions = definitions.entry((group_of(api_version), kind)).or_default();
        let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
        versions.push(json!({ "name": version_of(api_version), "served": true, "storage": versions.is_empty(), "schema": schema }));
    }
    let create = definitions.into_iter().map(async |((group, kind), versions)| {
        let plural = format!("standin{}", fingerprint(kind));
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": CRD,
            "metadata": {
                "name": format!("{plural}.{group}"),
                "labels": { STAND_IN: "" },
                "annotations": { "api-approved.kubernetes.io": "unapproved, a stand-in" },
            },
            "spec": { "group": group, "scope": "Namespaced", "names": { "kind": kind, "plural": plural }, "versions": versions },
        });
        objects::write(session, &definition, ApplyMode::Create, true).await
    });
    try_join_all(create).await.map(drop)
}
