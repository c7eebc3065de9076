//! `same-as`: waits until what the scenario has made is as it was after an earlier step.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde_json::Value;

use crate::api::Resource;
use crate::engine::Session;
use crate::engine::inventory::{self, Item};
use crate::host::wait::Wait;
use crate::model::error::{Error, Result};
use crate::model::mask::PathPattern;
use crate::model::object::{Json, ObjectRef};
use crate::model::observation::{Comparison, Observation};
use crate::model::state;

/// The scenario's objects at one moment, and the versions through which they were read.
pub struct Moment {
    objects: BTreeMap<ObjectRef, Value>,
    resources: Vec<Resource>,
}

impl Moment {
    pub async fn now(session: &Session<'_>) -> Result<Self> {
        Self::through(session, inventory::removable_resources(session.api()).await?).await
    }

    async fn through(session: &Session<'_>, resources: Vec<Resource>) -> Result<Self> {
        let baseline = session.lease.baseline();
        let items =
            inventory::list(session.api(), &resources, if baseline.is_some() { "" } else { &session.namespace })
                .await?;
        let is_the_scenarios = |item: &Item| match baseline {
            Some(baseline) => !baseline.holds(item) && !session.lease.is_the_runners(&item.object, &session.namespace),
            None => item.resource.namespaced,
        };
        let named = |Item { object, .. }: Item| {
            let mut name = ObjectRef::of(&object);
            name.namespace.take_if(|namespace| *namespace == session.namespace);
            (name, object)
        };
        let objects =
            items.into_iter().filter(|item| is_the_scenarios(item) && !is_derived(&item.object)).map(named).collect();
        Ok(Self { objects, resources })
    }
}

/// Helm's records, and what the built-in controllers make from other objects.
fn is_derived(object: &Value) -> bool {
    let is_built_in = |owner: &Value| {
        owner["controller"] == true
            && ["v1", "apps/v1", "batch/v1", "batch/v1beta1"].contains(&owner.text("/apiVersion"))
    };
    let labels = &object["metadata"]["labels"];
    object.items("/metadata/ownerReferences").iter().any(is_built_in)
        || ["Endpoints", "EndpointSlice", "IPAddress", "Lease"].contains(&object.text("/kind"))
        || ["helm.sh/release.v1", "kubernetes.io/service-account-token"].contains(&object.text("/type"))
        || labels.get("kube-aggregator.kubernetes.io/automanaged").is_some()
}

pub async fn perform(
    session: &Session<'_>,
    moments: &HashMap<String, Moment>,
    id: &str,
    ignore: &[PathPattern],
    timeout: Duration,
) -> Result<Observation> {
    let earlier =
        moments.get(id).ok_or_else(|| Error::input(format!("no step with the id `{id}` has run on this version")))?;
    let wait = Wait::up_to(timeout);
    loop {
        // A version that was used then is used now, if it is still served, so that no conversion looks like a change.
        let served = session.api().all_resources().await?;
        let mut resources = inventory::removable_resources(session.api()).await?;
        for resource in &mut resources {
            let then = earlier.resources.iter().find(|then| {
                then.group() == resource.group() && then.plural == resource.plural && served.contains(then)
            });
            *resource = then.unwrap_or(resource).clone();
        }
        let now = Moment::through(session, resources).await?;
        let mut pairs: BTreeMap<ObjectRef, (Option<Value>, Option<Value>)> = BTreeMap::new();
        let any_version = |name: &ObjectRef| ObjectRef {
            api_version: name.api_version.rsplit_once('/').map_or("", |(group, _)| group).to_owned(),
            ..name.clone()
        };
        earlier.objects.iter().for_each(|(name, object)| {
            pairs.entry(any_version(name)).or_default().0 = Some(state::comparable(object, ignore))
        });
        now.objects.iter().for_each(|(name, object)| {
            pairs.entry(any_version(name)).or_default().1 = Some(state::comparable(object, ignore))
        });
        let differing: Vec<_> = pairs
            .into_iter()
            .filter(|(_, (then, now))| then != now)
            .map(|(name, (then, now))| (name, then, now))
            .collect();
        if differing.is_empty() || !wait.again().await {
            let related = earlier.objects.values().cloned().chain(now.objects.into_values()).collect();
            return Ok(Observation { comparison: Some(Comparison { differing }), related, ..Observation::default() });
        }
    }
}
