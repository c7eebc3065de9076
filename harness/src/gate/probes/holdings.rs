//! What a release's pods hold on to, before an upgrade and after it: their configuration and their volumes.

use serde_json::Value;

use super::survey::namespace_of;
use crate::cluster::Sources;
use crate::engine::{Session, objects};
use crate::gate::facts::{AbandonedClaim, Fact, StaleInput};
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::pod::PodTemplate;
use crate::model::pod::needs::{self, CLAIM, Need, Via};
use crate::model::rollout;

pub struct Holdings(Vec<Holder>);

struct Holder {
    id: ObjectId,
    stored: Value,
    /// What it reads only at its start, each with its content.
    inputs: Vec<(Need, Value)>,
    claims: Vec<Claim>,
    asks_for_reloads: bool,
}

struct Claim {
    name: String,
    /// It is filled from a snapshot or another claim, or names its volume.
    has_a_source: bool,
    exists: bool,
}

impl Holdings {
    pub async fn of(session: &Session<'_>, objects: &[&Value]) -> Result<Self> {
        let (mut sources, mut holders) = (Sources::default(), Vec::new());
        for workload in objects.iter().filter(|object| PodTemplate::of(object).is_some()) {
            // A hook may be gone, and still have moved the data.
            let stored = objects::stored(session, workload).await?.unwrap_or_else(|| (*workload).clone());
            let Some(pod) = PodTemplate::of(&stored) else { continue };
            let (mut inputs, mut claims, mut asks_for_reloads) =
                (Vec::new(), Vec::new(), mentions_reloads(&stored) || mentions_reloads(pod.value));
            let own_claims = stored.items("/spec/volumeClaimTemplates").iter().map(|template| Need {
                kind: CLAIM,
                name: format!(
                    "{}-{}-{}",
                    template.name(),
                    stored.name(),
                    stored["spec"]["ordinals"]["start"].as_u64().unwrap_or(0)
                ),
                key: None,
                is_optional: false,
                via: Via::Volume(template.name().to_owned()),
                field: Default::default(),
            });
            for need in needs::of(pod).into_iter().chain(own_claims) {
                let keys = keys_read_once(pod, &need);
                if need.kind != CLAIM && keys.is_empty() {
                    continue;
                }
                let found = sources.find(session.api(), namespace_of(session, workload), &need).await?;
                if need.kind == CLAIM {
                    let has_a_source = found.is_some_and(|claim| claim["spec"]["dataSource"].is_object())
                        || objects.iter().any(|own| own.name() == need.name && own["spec"]["volumeName"].is_string());
                    claims.push(Claim {
                        has_a_source,
                        exists: found.is_some_and(|claim| !claim.is_terminating()),
                        name: need.name,
                    });
                } else if let Some(found) = found {
                    asks_for_reloads |= mentions_reloads(found);
                    let content = keys.iter().map(|key| key.map_or(&found["data"], |key| &found["data"][key]).clone());
                    inputs.push((need.clone(), content.collect()));
                }
            }
            holders.push(Holder {
                id: ObjectId::of(workload),
                stored: stored.clone(),
                inputs,
                claims,
                asks_for_reloads,
            });
        }
        Ok(Self(holders))
    }

    /// What the upgrade from this state to a later one has done to the pods.
    pub fn changes(&self, later: &Self) -> Vec<Fact> {
        let stale = later.0.iter().flat_map(|now| self.stale_inputs(now)).map(Fact::StaleInput);
        stale
            .chain(later.0.iter().filter_map(|now| self.abandoned_claim(now, later)).map(Fact::ClaimAbandoned))
            .collect()
    }

    fn stale_inputs(&self, now: &Holder) -> Vec<StaleInput> {
        let is_untouched = |before: &&Holder| {
            rollout::rolls_out(&now.stored)
                && now.stored["spec"]["replicas"] != 0
                && before.stored["metadata"]["uid"] == now.stored["metadata"]["uid"]
                && before.stored["spec"]["template"] == now.stored["spec"]["template"]
        };
        let Some(before) = self.0.iter().find(is_untouched) else { return Vec::new() };
        let changed = before.inputs.iter().filter(|input| !now.inputs.contains(input));
        let stale = |(need, _): &(Need, Value)| StaleInput {
            workload: now.id.clone(),
            input: need.clone(),
            is_watched: now.asks_for_reloads,
        };
        changed.map(stale).collect()
    }

    fn abandoned_claim(&self, now: &Holder, later: &Self) -> Option<AbandonedClaim> {
        let new = now.claims.iter().find(|claim| !claim.has_a_source && !self.uses(claim))?;
        // A renamed workload is known by its containers.
        let was_it = |before: &&Holder| {
            let is_gone = later.0.iter().all(|other| other.id != before.id);
            before.id.name == now.id.name
                || (is_gone && containers(&before.stored).any(|own| containers(&now.stored).any(|other| other == own)))
        };
        let mut had = self.0.iter().filter(was_it).flat_map(|before| &before.claims);
        let old = had.find(|claim| claim.exists && !later.uses(claim))?;
        Some(AbandonedClaim { workload: now.id.clone(), old: old.name.clone(), new: new.name.clone() })
    }

    fn uses(&self, claim: &Claim) -> bool {
        self.0.iter().flat_map(|holder| &holder.claims).any(|own| own.name == claim.name)
    }
}

/// None stands for every key. The kubelet keeps a whole volume up to date, and never a file that is mounted by `subPath`.
fn keys_read_once<'a>(pod: PodTemplate<'a>, need: &'a Need) -> Vec<Option<&'a str>> {
    let Via::Volume(volume) = &need.via else { return vec![need.key.as_deref()] };
    let mounts = pod.containers().flat_map(|container| container.value.items("/volumeMounts"));
    let files = mounts.filter(|mount| mount["name"] == *volume).filter_map(|mount| mount["subPath"].as_str());
    let volumes = pod.spec().items("/volumes").iter().filter(|own| own["name"] == *volume);
    let items: Vec<&Value> =
        volumes.flat_map(|own| own.items("/configMap/items").iter().chain(own.items("/secret/items"))).collect();
    let key = |file: &'a str| items.iter().find(|item| item["path"] == file).map_or(file, |item| item.text("/key"));
    files.filter(|file| !file.is_empty() && need.key.is_none()).map(|file| Some(key(file))).collect()
}

fn mentions_reloads(object: &Value) -> bool {
    object
        .entries("/metadata/annotations")
        .any(|(key, _)| key.contains("reload") || key.contains("update-on-config-change"))
}

/// Their names, and their images without tags.
fn containers(workload: &Value) -> impl Iterator<Item = &str> {
    let own = PodTemplate::of(workload).into_iter().flat_map(|pod| pod.spec().items("/containers").first());
    own.flat_map(|container| {
        let image = container.text("/image").rsplit('/').next().unwrap_or_default();
        [container.text("/name"), image.split([':', '@']).next().unwrap_or_default()]
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn holder(name: &str, container: &str, claim: &str) -> Holder {
        let spec = json!({ "template": { "spec": { "containers": [{ "name": container, "image": container }] } } });
        let stored =
            json!({ "apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": { "name": name }, "spec": spec });
        let claims = vec![Claim { name: claim.to_owned(), has_a_source: false, exists: true }];
        Holder { id: ObjectId::of(&stored), stored, inputs: Vec::new(), claims, asks_for_reloads: false }
    }

    #[test]
    fn a_claim_is_abandoned_only_by_the_workload_that_had_it_under_any_name() {
        let changes =
            |later: Vec<Holder>| Holdings(vec![holder("db", "postgres", "old")]).changes(&Holdings(later)).len();
        assert_eq!(
            [changes(vec![holder("db", "other", "new")]), changes(vec![holder("pg", "postgres", "new")])],
            [1, 1]
        );
        assert_eq!(changes(vec![holder("cache", "redis", "new")]), 0);
        assert_eq!(changes(vec![holder("db", "postgres", "new"), holder("migrate", "copy", "old")]), 0);
    }
}
