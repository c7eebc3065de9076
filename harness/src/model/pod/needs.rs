//! The Secrets, ConfigMaps and PersistentVolumeClaims that a pod uses.

use serde_json::Value;

use super::PodTemplate;
use crate::model::object::Json;
use crate::model::path::FieldPath;

pub const CLAIM: &str = "PersistentVolumeClaim";

#[derive(Clone, PartialEq, Eq)]
pub struct Need {
    pub kind: &'static str,
    pub name: String,
    /// None where the whole object is meant.
    pub key: Option<String>,
    pub is_optional: bool,
    pub via: Via,
    /// Where the name stands, or the key if there is one.
    pub field: FieldPath,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Via {
    /// The environment of this container.
    Environment(String),
    Volume(String),
}

/// A need that keeps a pod from starting.
#[derive(Clone)]
pub struct Unmet {
    pub need: Need,
    /// The object, where only the key is missing.
    pub found: Option<Value>,
}

/// A volume that no container mounts is left out, since the kubelet never sets it up. The scheduler wants every claim.
pub fn of(pod: PodTemplate) -> Vec<Need> {
    let mut needs = Vec::new();
    for (at, volume) in pod.spec().items("/volumes").iter().enumerate() {
        let (field, via) = (pod.field("volumes").index(at), Via::Volume(volume.text("/name").to_owned()));
        needs.extend(whole(CLAIM, volume, ("persistentVolumeClaim", "claimName"), &field, &via));
        let mut mounts = pod.containers().flat_map(|container| container.value.items("/volumeMounts"));
        if !mounts.any(|mount| mount["name"] == volume["name"]) {
            continue;
        }
        let projected = volume.items("/projected/sources").iter().enumerate();
        let projected = projected.map(|(at, source)| (source, field.key("projected").key("sources").index(at), "name"));
        for (source, field, secrets_name) in [(volume, field.clone(), "secretName")].into_iter().chain(projected) {
            for (kind, keys) in [("Secret", ("secret", secrets_name)), ("ConfigMap", ("configMap", "name"))] {
                let Some(need) = whole(kind, source, keys, &field, &via) else { continue };
                let items = source[keys.0].items("/items").iter().enumerate();
                let keyed: Vec<Need> =
                    items.map(|(at, item)| need.of_key(item, &field.key(keys.0).key("items").index(at))).collect();
                needs.extend([need].into_iter().chain(keyed));
            }
        }
    }
    for container in pod.containers() {
        let via = Via::Environment(container.name().to_owned());
        for (at, source) in container.value.items("/envFrom").iter().enumerate() {
            let field = container.field.key("envFrom").index(at);
            let sources = [("Secret", "secretRef"), ("ConfigMap", "configMapRef")];
            needs
                .extend(sources.into_iter().filter_map(|(kind, key)| whole(kind, source, (key, "name"), &field, &via)));
        }
        for (at, variable) in container.value.items("/env").iter().enumerate() {
            let (source, field) = (&variable["valueFrom"], container.field.key("env").index(at).key("valueFrom"));
            for (kind, key) in [("Secret", "secretKeyRef"), ("ConfigMap", "configMapKeyRef")] {
                let need = whole(kind, source, (key, "name"), &field, &via);
                needs.extend(need.map(|need| need.of_key(&source[key], &field.key(key))));
            }
        }
    }
    needs
}

fn whole(kind: &'static str, parent: &Value, (key, name): (&str, &str), field: &FieldPath, via: &Via) -> Option<Need> {
    Some(Need {
        kind,
        name: parent[key][name].as_str().filter(|name| !name.is_empty())?.to_owned(),
        key: None,
        is_optional: parent[key]["optional"] == true,
        via: via.clone(),
        field: field.key(key).key(name),
    })
}

impl Need {
    fn of_key(&self, selector: &Value, field: &FieldPath) -> Self {
        Self { key: Some(selector.text("/key").to_owned()), field: field.key("key"), ..self.clone() }
    }

    /// `found` is the object of its kind and name, as it is stored or rendered.
    pub fn unmet_by(&self, found: Option<&Value>) -> Option<Unmet> {
        let has = |object: &Value, key: &str| {
            let maps = ["data", "stringData", if matches!(self.via, Via::Volume(_)) { "binaryData" } else { "data" }];
            maps.iter().any(|map| object[map].get(key).is_some())
        };
        let is_met = found.is_some_and(|object| self.key.as_ref().is_none_or(|key| has(object, key)));
        (!is_met && !self.is_optional).then(|| Unmet { need: self.clone(), found: found.cloned() })
    }
}

impl Unmet {
    /// The kubelet's.
    pub fn words(&self, namespace: &str) -> String {
        let Need { kind, name, key, via, .. } = &self.need;
        let cause = match (key.as_ref().filter(|_| self.found.is_some()), via) {
            (None, _) => format!("{} \"{name}\" not found", kind.to_lowercase()),
            (Some(key), Via::Environment(_)) => format!("couldn't find key {key} in {kind} {namespace}/{name}"),
            (Some(key), _) if *kind == "Secret" => format!("references non-existent secret key: {key}"),
            (Some(key), _) => format!("configmap references non-existent config key: {key}"),
        };
        match via {
            Via::Volume(volume) if *kind != CLAIM => {
                format!("MountVolume.SetUp failed for volume \"{volume}\" : {cause}")
            }
            _ => cause,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn needs(spec: Value) -> Vec<Need> {
        of(PodTemplate::of(&json!({ "apiVersion": "v1", "kind": "Pod", "spec": spec })).unwrap())
    }

    #[test]
    fn only_a_mounted_volume_is_needed_and_every_claim() {
        let volumes = json!([
            { "name": "a", "projected": { "sources": [{ "secret": { "name": "s", "items": [{ "key": "k" }] } }] } },
            { "name": "b", "configMap": { "name": "unused" } },
            { "name": "c", "persistentVolumeClaim": { "claimName": "data" } },
        ]);
        let found = needs(json!({ "volumes": volumes, "containers": [{ "volumeMounts": [{ "name": "a" }] }] }));
        assert_eq!(
            Vec::from_iter(found.iter().map(|need| need.field.to_string())),
            [
                "spec.volumes[0].projected.sources[0].secret.name",
                "spec.volumes[0].projected.sources[0].secret.items[0].key",
                "spec.volumes[2].persistentVolumeClaim.claimName",
            ]
        );
    }

    #[test]
    fn binary_data_serves_a_volume_and_not_the_environment() {
        let found = needs(json!({
            "volumes": [{ "name": "a", "configMap": { "name": "c", "items": [{ "key": "k" }] } }],
            "containers": [{
                "volumeMounts": [{ "name": "a" }],
                "env": [
                    { "valueFrom": { "configMapKeyRef": { "name": "c", "key": "k" } } },
                    { "valueFrom": { "configMapKeyRef": { "name": "c", "key": "k", "optional": true } } },
                ],
            }],
        }));
        let object = json!({ "binaryData": { "k": "" } });
        let unmet = found.iter().filter_map(|need| Some(need.unmet_by(Some(&object))?.words("shop")));
        assert_eq!(Vec::from_iter(unmet), ["couldn't find key k in ConfigMap shop/c"]);
    }
}
