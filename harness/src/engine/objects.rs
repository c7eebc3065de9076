//! Writes and reads single objects as they are written, with no variable filled in.

use serde_json::{Value, json};

use super::apply::apply;
use super::session::Session;
use super::target::{Target, not_served};
use super::write::Writer;
use crate::api::{Request, segment};
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::model::observation::Exchange;
use crate::model::observation::ReadBack;
use crate::model::step::ApplyMode;

/// Sends an object as a dry run, or with `really` for good.
pub async fn write(session: &Session<'_>, object: &Value, mode: ApplyMode, really: bool) -> Result<Exchange> {
    let target = match Target::as_written(session, object.clone()).await? {
        Ok(target) => target,
        Err(reference) => return Ok(not_served(reference)),
    };
    let writer = Writer::as_administrator(session).dry(!really);
    let exchange = apply(&writer, &target, mode).await?;
    writer.settle(&target, &exchange.answer).await.map(|()| exchange)
}

pub async fn read_back(session: &Session<'_>, object: &Value) -> Result<ReadBack> {
    let name = json!({ "apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"] });
    match Target::as_written(session, name).await? {
        Ok(target) if !object.name().is_empty() => {
            target.read_back(session.api().send(Request::get(target.path(None))).await?)
        }
        _ => Ok(ReadBack::Absent),
    }
}

/// None only where the server says that there is no such object.
pub async fn stored(session: &Session<'_>, object: &Value) -> Result<Option<Value>> {
    match read_back(session, object).await? {
        ReadBack::Found(stored) => Ok(Some(stored)),
        ReadBack::Absent => Ok(None),
        ReadBack::Unreadable(refusal) => {
            Err(Error::environment(format!("cannot read {}", object.label())).evidence(refusal.message))
        }
    }
}

/// What a workload's controller says, where it has failed to make a pod.
pub async fn complaint(session: &Session<'_>, stored: &Value) -> Result<Option<String>> {
    let conditions = stored.items("/status/conditions").iter();
    let mut said: Vec<Value> = conditions
        .filter(|condition| ["FailedCreate", "ReplicaSetCreateError"].contains(&condition.text("/reason")))
        .cloned()
        .collect();
    said.extend(events_of(session, stored).await?.into_iter().filter(|event| event["reason"] == "FailedCreate"));
    Ok(said.last().map(|said| said.text("/message").to_owned()))
}

pub async fn events_of(session: &Session<'_>, stored: &Value) -> Result<Vec<Value>> {
    let uid = stored.text("/metadata/uid");
    session
        .api()
        .list(&format!(
            "/api/v1/namespaces/{}/events?fieldSelector=involvedObject.uid%3D{uid}",
            segment(stored.namespace())
        ))
        .await
}
