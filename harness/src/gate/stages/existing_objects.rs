//! Creates the Secrets, ConfigMaps, PersistentVolumeClaims and ServiceAccounts whose names the gate has made up.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::release::Release;
use crate::engine::objects;
use crate::gate::explore::samples::MARK;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::pod::PodTemplate;
use crate::model::pod::needs::{self, CLAIM};
use crate::model::rendered::{Render, find};
use crate::model::step::ApplyMode;
use crate::model::values::{Assignments, at, texts_in};

pub async fn create(release: &Release<'_>) -> Result<()> {
    let (variant, Some(chart)) = (release.variant(), release.cluster.target().chart()) else { return Ok(()) };
    if variant.chosen.is_empty() {
        return Ok(());
    }
    // Beside a `create` that is on, the name is that of an object which the chart makes.
    let (values, mut brought) = (variant.values.over(chart.tree.defaults()), variant.chosen.clone());
    brought.retain(|keys, _| {
        keys.last().is_some_and(|key| key != "name")
            || at(&values, &keys[..keys.len() - 1]).is_none_or(|map| map["create"] != true)
    });
    for object in named_by(&brought, &release.objects) {
        objects::write(release.cluster.session, &object, ApplyMode::Create, true).await?;
    }
    Ok(())
}

/// Each has the keys that the pods read of it.
fn named_by(chosen: &Assignments, render: &Render) -> Vec<Value> {
    let given = chosen.iter().filter(|(keys, _)| !keys.concat().to_lowercase().ends_with("nameoverride"));
    let names: HashSet<String> = given.flat_map(|(_, value)| texts_in(value, "")).map(|(_, text)| text).collect();
    let mut objects = BTreeMap::new();
    for pod in render.iter().filter_map(|rendered| PodTemplate::of(&rendered.object)) {
        let account = ("ServiceAccount", pod.spec().text("/serviceAccountName").to_owned(), None);
        for (kind, name, key) in
            needs::of(pod).into_iter().map(|need| (need.kind, need.name, need.key)).chain([account])
        {
            if !name.starts_with(MARK)
                || !names.contains(&name)
                || find(render, &ObjectId::named(kind, &name)).is_some()
            {
                continue;
            }
            let empty = json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name } });
            let object = objects.entry((kind, name)).or_insert(empty);
            key.iter().for_each(|key| object.set(&["data", key], "c2FtcGxl"));
            if kind == CLAIM {
                object["spec"] =
                    json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } });
            }
        }
    }
    objects.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::rendered::Rendered;
    use crate::model::values::keys;

    #[test]
    fn only_a_name_that_a_user_would_bring_gets_its_object() {
        let from =
            |name: &str| json!({ "name": "A", "valueFrom": { "secretKeyRef": { "name": name, "key": "password" } } });
        let pod = json!({ "kind": "Pod", "apiVersion": "v1", "spec": { "containers": [{ "env": [from("sample-1"), from("sample-2")] }] } });
        let chosen =
            [(keys("existingSecret"), json!("sample-1")), (keys("fullnameOverride"), json!("sample-2"))].into();
        let made = named_by(&chosen, &vec![Rendered::new(pod, String::new()).into()]);
        assert_eq!(
            Vec::from_iter(made.iter().map(|own| (own.name(), own["data"].get("password").is_some()))),
            [("sample-1", true)]
        );
    }
}
