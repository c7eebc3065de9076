//! Valid values for Kubernetes' own fields, from `kubernetes.yaml`. They still hold its placeholders.

use std::sync::LazyLock;

use serde_json::Value;

use crate::gate::templates::{Landing, Position};

static KNOWN: LazyLock<Value> =
    LazyLock::new(|| yaml_serde::from_str(include_str!("kubernetes.yaml")).unwrap_or_default());

/// The names that mean the same in any chart.
const UNMISTAKABLE: [&str; 9] = [
    "annotations",
    "labels",
    "nodeSelector",
    "tolerations",
    "affinity",
    "topologySpreadConstraints",
    "imagePullSecrets",
    "hostAliases",
    "resources",
];

pub fn field(landing: &Landing) -> Option<&'static Value> {
    let key = landing.key();
    let parents = [landing.keys.iter().nth_back(1).map_or("", String::as_str), &landing.kind];
    // Roles and claims have a `resources` of their own.
    if key == "resources" && (parents[0] == "rules" || parents[1] == "PersistentVolumeClaim") {
        return None;
    }
    parents.iter().find_map(|parent| KNOWN.get(format!("{parent}.{key}"))).or(KNOWN.get(key))
}

/// For a value that is printed here. If it is an entry of a list, `entry` says which.
pub fn for_landing(landing: &Landing, is_encoded: bool, entry: Option<usize>) -> Option<Value> {
    let is_an_object = landing.keys.is_empty() && landing.kind.is_empty();
    let known = if is_an_object { &KNOWN["objects"] } else { field(landing)? };
    let value = match (landing.position, entry) {
        (Position::Block, Some(nth)) if known.is_array() => known.get(nth)?,
        (Position::Item, nth) => known.get(nth.unwrap_or(0))?,
        (Position::Block | Position::Value, _) if !is_an_object => known,
        _ => return None,
    };
    let is_printed_as_it_is = !value.is_array() && !value.is_object() && landing.position != Position::Block;
    match is_encoded || is_printed_as_it_is {
        true => Some(value.clone()),
        false if is_an_object => yaml_serde::to_string(value).ok().map(Value::from),
        false => None,
    }
}

/// For a map whose entries a `range` prints here, each under its own key.
pub fn for_entries(landing: &Landing) -> Option<Value> {
    match &landing.keys[..] {
        [.., map, key] if key.is_empty() && map != "data" => KNOWN.get(map).cloned(),
        _ => None,
    }
}

/// For a value that has one of Kubernetes' names, as `podAnnotations` does.
pub fn for_name(key: &str) -> Option<Value> {
    let is_meant = |name: &&&str| key == **name || (**name != "resources" && key.to_lowercase().ends_with(**name));
    UNMISTAKABLE.iter().find(is_meant).map(|name| KNOWN[name].clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_or_a_kind_tells_namesakes_apart() {
        let known = |kind: &str, keys: [&str; 2]| {
            let keys = keys.map(str::to_owned).into();
            field(&Landing { api_version: String::new(), kind: kind.to_owned(), keys, position: Position::Block })
        };
        assert!(known("Pod", ["containers", "ports"]).is_some_and(|ports| ports[0].get("containerPort").is_some()));
        assert!(known("Service", ["spec", "ports"]).is_some_and(|ports| ports[0].get("port").is_some()));
        assert!(known("Role", ["rules", "resources"]).is_none());
        assert!(UNMISTAKABLE.iter().all(|name| for_name(name).is_some_and(|value| !value.is_null())));
    }
}
