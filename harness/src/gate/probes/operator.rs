//! What a release's own programs do: the objects that they create, and the requests that they make.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::cluster::audit::Feed;
use crate::engine::{Session, calls, inventory};
use crate::gate::facts::{Calls, Subject};
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::normalize;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;

/// The objects that these own, once an operator has stopped changing them. It gets longer to act while they are
/// not yet as hoped.
pub async fn made_from(
    session: &Session<'_>,
    owners: &[Value],
    is_as_hoped: impl Fn(&[Value]) -> bool,
) -> Result<Vec<Value>> {
    let timers = || [Duration::from_secs(2), Duration::from_secs(15)].map(Wait::up_to);
    let resources = inventory::removable_resources(session.api()).await?;
    let is_owner = |reference: &Value| {
        owners.iter().any(|owner| owner["kind"] == reference["kind"] && reference["name"] == owner.name())
    };
    let (wait, [mut quiet, mut patience], mut last) = (Wait::up_to(Duration::from_mins(1)), timers(), Vec::new());
    loop {
        let items = inventory::list(session.api(), &resources, "").await?.into_iter().map(|item| item.object);
        let made: Vec<Value> = items
            .filter(|object| object.items("/metadata/ownerReferences").iter().any(is_owner))
            .map(|object| normalize::without_status(&object))
            .collect();
        if made != last {
            ([quiet, patience], last) = (timers(), made);
        }
        if (quiet.is_over() && is_as_hoped(&last)) || patience.is_over() || !wait.again().await {
            return Ok(last);
        }
    }
}

/// The troubled requests in the audit log of each ServiceAccount in the job's namespace.
pub async fn pod_calls(session: &Session<'_>, mut feed: Feed) -> Result<Calls> {
    let prefix = format!("system:serviceaccount:{}:", session.namespace);
    let mut by_account: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for event in feed.next(&prefix)? {
        if let Some(account) = calls::user(&event).strip_prefix(&prefix).map(str::to_owned) {
            by_account.entry(account).or_default().push(event);
        }
    }
    let mut calls = Vec::new();
    for (account, events) in by_account {
        let caller = Subject::Object(ObjectId::named("ServiceAccount", &account));
        calls.extend(calls::troubled(session.api(), &events).await?.into_iter().map(|call| (caller.clone(), call)));
    }
    Ok(Calls { calls, setback: None })
}
