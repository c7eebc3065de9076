//! `assert` and `absent`: wait until the right number of objects match each pattern.

use std::time::Duration;

use serde_json::Value;

use crate::api::{Request, items_of};
use crate::engine::Session;
use crate::engine::target::Target;
use crate::host::wait::Wait;
use crate::model::compare::{as_storable, likeness};
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::{Miss, Observation, Search};
use crate::model::step::Assert;
use crate::model::subset;

const MAX_EVENTS: usize = 12;

/// All of a step's patterns must hold in the same look.
/// `named` are the objects that earlier steps wrote or deleted.
pub async fn perform(
    session: &Session<'_>,
    assert: &Assert,
    named: &[Value],
    timeout: Duration,
) -> Result<Observation> {
    let wait = Wait::up_to(timeout);
    let mut holding: Option<Wait> = None;
    loop {
        let mut searches = Vec::new();
        for pattern in &assert.patterns {
            searches.push(look(session, assert, pattern, named).await?);
        }
        let holds = searches.iter().all(|search| search.miss.is_none());
        let look_again = if holds {
            holding.get_or_insert_with(|| Wait::up_to(assert.hold).closely()).again().await
        } else {
            holding.is_none() && wait.again().await
        };
        if look_again {
            continue;
        }
        for search in &mut searches {
            let Some(miss) = &mut search.miss else { continue };
            miss.did_not_last = holding.is_some();
            let namespace = search.target.namespace.as_deref().unwrap_or(&session.namespace);
            miss.events = events(session, namespace, search.target.name.as_deref(), miss).await?;
        }
        return Ok(Observation { searches, ..Observation::default() });
    }
}

async fn look(session: &Session<'_>, assert: &Assert, written: &Value, named: &[Value]) -> Result<Search> {
    let mut pattern = as_storable(&session.fill(written));
    pattern.remove("/metadata", "namespace");
    let (target, candidates, unreadable) = match Target::locate(session, written).await? {
        Ok(target) => {
            let response = session.api().send(Request::get(target.collection())).await?;
            let unreadable = (!response.is_success() && response.code != 404).then(|| response.refusal());
            (target.reference, Some(items_of(response.body)), unreadable)
        }
        Err(reference) => (reference, None, None),
    };
    let served = candidates.is_some();
    // A manifest that was applied or deleted stands for its object, which is not gone just because it has changed.
    let means_the_object = assert.count == Some(0) && named.contains(written);
    let is_stuck = |object: &Value| means_the_object && object.name() == pattern.name() && object.is_terminating();
    let (matching, others): (Vec<Value>, Vec<Value>) = candidates
        .into_iter()
        .flatten()
        .partition(|object| is_stuck(object) || subset::matches(&pattern, object, assert.exact));
    let holds = unreadable.is_none() && assert.count.map_or(!matching.is_empty(), |count| matching.len() == count);
    let nearness = |object: &Value| (object.name() == pattern.name(), likeness(&pattern, object));
    let miss = (!holds).then(|| Miss {
        did_not_last: false,
        unreadable,
        matching,
        closest: others.into_iter().rev().max_by_key(nearness),
        events: Vec::new(),
    });
    Ok(Search { target, pattern, exact: assert.exact, count: assert.count, served, miss })
}

/// The latest warnings of the namespace, and all that is said of the objects in question or of what they made.
async fn events(session: &Session<'_>, namespace: &str, name: Option<&str>, miss: &Miss) -> Result<Vec<Value>> {
    let names: Vec<&str> = miss.matching.iter().chain(&miss.closest).map(Json::name).chain(name).collect();
    let Some(resource) = session.api().resource("v1", "Event").await? else { return Ok(Vec::new()) };
    let mut events = session.api().list(&resource.collection(namespace)).await?;
    events.retain(|event| {
        event["type"] == "Warning" || names.iter().any(|name| event.text("/involvedObject/name").starts_with(name))
    });
    events.sort_by_key(|event| event.text("/metadata/resourceVersion").parse::<u64>().ok());
    Ok(events.split_off(events.len().saturating_sub(MAX_EVENTS)))
}
