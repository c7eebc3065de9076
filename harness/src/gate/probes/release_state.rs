//! Reads a release's objects as the server holds them, before an upgrade and after it.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::survey::{RBAC, namespace_of};
use crate::api::{Request, items_of, segment};
use crate::engine::{Session, objects};
use crate::gate::facts::{Held, ReleaseState, Transition};
use crate::helm::release::Release;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::observation::ReadBack;

/// Of the latest revision, with the hooks that run at an upgrade.
pub async fn of_release(session: &Session<'_>, name: &str) -> Result<ReleaseState> {
    let Some(release) = Release::latest(session, name).await? else { return Ok(ReleaseState::default()) };
    of_objects(session, [release.objects()?, release.upgrade_hooks()?].concat()).await
}

pub async fn of_objects(session: &Session<'_>, sent: Vec<Value>) -> Result<ReleaseState> {
    let roles = roles(session, &sent).await?;
    let read = async |sent: Value| {
        let found = if sent.is_hook() { ReadBack::Absent } else { objects::read_back(session, &sent).await? };
        let stored = if let ReadBack::Found(stored) = found { stored } else { sent.clone() };
        Ok(Held { sent, stored })
    };
    Ok(ReleaseState { objects: stream::iter(sent).map(read).buffered(8).try_collect().await?, roles })
}

/// Asks which of the objects that have left the release are still there.
pub async fn transition(session: &Session<'_>, before: ReleaseState, after: ReleaseState) -> Result<Transition> {
    let mut kept = Vec::new();
    for Held { sent, .. } in before.objects.iter().filter(|own| !own.sent.is_hook()) {
        let id = ObjectId::of(sent);
        if !after.objects.iter().any(|now| id.names_exactly(&now.sent, &session.namespace))
            && matches!(objects::read_back(session, sent).await?, ReadBack::Found(own) if !own.is_terminating())
        {
            kept.push(id);
        }
    }
    Ok(Transition { before, after, kept })
}

/// Every ClusterRole is read, since any may be aggregated into one that is bound. What may not be listed is left out.
async fn roles(session: &Session<'_>, objects: &[Value]) -> Result<Vec<Value>> {
    let collection = |binding: &Value| match binding["roleRef"]["kind"].as_str()? {
        "Role" => Some(format!("{RBAC}/namespaces/{}/roles", segment(namespace_of(session, binding)))),
        _ => Some(format!("{RBAC}/clusterroles")),
    };
    let mut roles = Vec::new();
    for path in objects.iter().filter_map(collection).collect::<BTreeSet<_>>() {
        roles.extend(items_of(session.api().send(Request::get(path)).await?.body));
    }
    Ok(roles)
}
