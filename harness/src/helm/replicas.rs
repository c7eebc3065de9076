//! Tells what Helm did to a replica count from what an autoscaler did meanwhile.
//!
//! Objects are read after Helm ends, and by then an HPA may or may not have acted. The server's history has the count
//! just before and after Helm's own write.

use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use serde_json::Value;

use crate::api::Api;
use crate::engine::target::Target;
use crate::model::normalize;
use crate::model::object::Json;

const COUNT: &str = "/spec/replicas";
const LIMIT: Duration = Duration::from_secs(30);

/// One object, as it was read on either side of a Helm command.
pub struct Passage<'a> {
    pub was: Option<&'a mut Value>,
    pub now: &'a mut Value,
    /// As the release's last revision had it.
    pub earlier_manifest: Option<&'a Value>,
}

/// Puts the counts of Helm's own write into both reads. `since` is a resource version from before the first.
pub async fn undo_scaling(api: &Api, target: &Target, since: &str, passage: Passage<'_>) {
    let Passage { was, now, earlier_manifest } = passage;
    let generation_before = was.as_ref().map_or(1.into(), |was| was["metadata"]["generation"].clone());
    if count(now).is_none() || now["metadata"]["generation"] == generation_before {
        return;
    }
    let Some(mut states) = history(api, target, since, now).await else { return };
    let Some(was) = was else { return set_count(now, &states[0]) };
    states.retain(|state| version(state) > version(was));
    states.insert(0, was.clone());
    // Taking the field out of a manifest resets it.
    let asked_for = count(&target.object).or(earlier_manifest.and_then(count).map(|_| 1));
    let (before, after) = own_write(&states, asked_for).unwrap_or((&states[0], &states[0]));
    set_count(was, before);
    set_count(now, after);
}

/// Scaling changes nothing but the count. Where Helm does just that, it sets the one that the manifest asks for.
fn own_write(states: &[Value], asked_for: Option<u64>) -> Option<(&Value, &Value)> {
    let all_else = |state: &Value| {
        let mut state = normalize::without_status(state);
        state.remove("/spec", "replicas");
        state
    };
    let writes = || states.iter().zip(&states[1..]);
    writes()
        .find(|(before, after)| all_else(before) != all_else(after))
        .or_else(|| writes().find(|(before, after)| count(before) != asked_for && count(after) == asked_for))
}

/// Each state up to and including `now`. The server has none from before a CRD last changed.
async fn history(api: &Api, target: &Target, since: &str, now: &Value) -> Option<Vec<Value>> {
    let read = async {
        let mut changes = pin!(api.changes_since(&target.collection(), now.name(), since).await.ok()?);
        let mut states = Vec::new();
        while states.last().is_none_or(|last| version(last) < version(now)) {
            states.push(changes.next().await?);
        }
        Some(states)
    };
    tokio::time::timeout(LIMIT, read).await.ok()?
}

fn count(object: &Value) -> Option<u64> {
    object.pointer(COUNT)?.as_u64()
}

fn set_count(object: &mut Value, from: &Value) {
    if let Some((own, count)) = object.pointer_mut(COUNT).zip(count(from)) {
        *own = count.into();
    }
}

fn version(object: &Value) -> Option<u64> {
    object.text("/metadata/resourceVersion").parse().ok()
}
