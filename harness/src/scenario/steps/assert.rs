//! `assert` and `absent`: wait until the right number of objects match each pattern.

use std::time::Duration;

use serde_json::Value;

use crate::api::{Request, items_of};
use crate::engine::target::Target;
use crate::engine::{Session, barrier};
use crate::host::wait::Wait;
use crate::model::cel::{self, Unevaluated, Unmet};
use crate::model::compare::{as_storable, likeness};
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::{Miss, Observation, Obstacle, Search};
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
            match look(session, assert, pattern, named).await? {
                Ok(search) => searches.push(search),
                Err(cause) => {
                    return Ok(Observation { obstacle: Some(Obstacle::Untestable(cause)), ..Observation::default() });
                }
            }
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
        // A program may have just registered its webhook, and the next step counts on the server knowing of it.
        if holds && session.lease.is_exclusive() && session.cluster().capabilities.is_disposable {
            barrier::admission(session.cluster(), searches.iter().map(|search| search.target.kind.as_str())).await?;
        }
        return Ok(Observation { searches, ..Observation::default() });
    }
}

/// Gives the cause where a condition can never be evaluated.
async fn look(
    session: &Session<'_>,
    assert: &Assert,
    written: &Value,
    named: &[Value],
) -> Result<Result<Search, String>> {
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
    let Sifted { kept: matching, objections, is_in_doubt } = match sift(session, assert, matching) {
        Ok(sifted) => sifted,
        Err(cause) => return Ok(Err(cause)),
    };
    // An object that could not be judged may be one too many.
    let is_enough = assert.count.map_or(!matching.is_empty(), |count| matching.len() == count && !is_in_doubt);
    let (miss, found) = if unreadable.is_none() && is_enough {
        (None, matching)
    } else {
        let nearness = |object: &Value| (object.name() == pattern.name(), likeness(&pattern, object));
        let closest = others.into_iter().rev().max_by_key(nearness).filter(|_| objections.is_empty());
        (Some(Miss { did_not_last: false, unreadable, matching, closest, objections, events: Vec::new() }), Vec::new())
    };
    Ok(Ok(Search { target, pattern, exact: assert.exact, count: assert.count, served, miss, found }))
}

#[derive(Default)]
struct Sifted {
    kept: Vec<Value>,
    objections: Vec<String>,
    /// A condition could not be evaluated for one of them.
    is_in_doubt: bool,
}

/// Holds the objects that fit the pattern against the step's conditions.
fn sift(session: &Session, assert: &Assert, fitting: Vec<Value>) -> Result<Sifted, String> {
    if assert.conditions.is_empty() {
        return Ok(Sifted { kept: fitting, ..Sifted::default() });
    }
    let (mut sifted, mut bindings) = (Sifted::default(), session.bindings());
    bindings.insert("objects".to_owned(), fitting.clone().into());
    for object in fitting {
        match cel::first_unmet(&assert.conditions, &bindings, &object) {
            None => sifted.kept.push(object),
            Some(unmet @ Unmet { cause: Some(Unevaluated::Undeclared(_)), .. }) => return Err(unmet.to_string()),
            Some(unmet) => {
                sifted.is_in_doubt |= unmet.cause.is_some();
                sifted.objections.push(format!("for {}, {unmet}", object.label()));
            }
        }
    }
    Ok(sifted)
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
