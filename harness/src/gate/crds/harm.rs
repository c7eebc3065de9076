//! Reads what a new CRD has done to an object that the earlier one took.

use serde_json::Value;

use super::generator::{HEADER, child};
use super::{VersionChange, schema_of};
use crate::gate::facts::{After, CrdBreak, Harm};
use crate::model::compare::same_number;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::observation::Refusal;
use crate::model::path::FieldPath;

/// One for each field that the server objects to.
pub fn of_refusal(refusal: &Refusal) -> Vec<Harm> {
    let harms: Vec<Harm> = refusal
        .real_causes()
        .map(|own| Harm::Rejected(FieldPath::from_dotted(&own.path()), own.message.clone()))
        .collect();
    if harms.is_empty() { vec![Harm::Rejected(FieldPath::default(), refusal.message.clone())] } else { harms }
}

/// `stored` is the object under the earlier CRD, and under the new one.
pub fn of_storage(change: &VersionChange, sent: &Value, stored: [&Value; 2]) -> Vec<Harm> {
    let mut found = Vec::new();
    walk(&FieldPath::default(), sent, stored, &mut found);
    // A field that either CRD lacks has no default that could change. Its removal is for another object to show.
    let is_declared = |path: &FieldPath| {
        let declares = |crd: &Value| path.segments().iter().fold(schema_of(crd, &change.version), child).is_object();
        declares(&change.earlier) && declares(&change.current)
    };
    found.retain(|harm| !matches!(harm, Harm::Defaulted(path, ..) if !is_declared(path)));
    found
}

fn walk(path: &FieldPath, sent: &Value, [was, now]: [&Value; 2], found: &mut Vec<Harm>) {
    match (was, now) {
        _ if was == now || same_number(was, now) => {}
        (Value::Object(_), Value::Object(_)) => {
            let added = now.entries("").filter(|(key, _)| was.get(key).is_none());
            for (key, _) in was
                .entries("")
                .chain(added)
                .filter(|(key, _)| !path.segments().is_empty() || !HEADER.contains(&key.as_str()))
            {
                walk(&path.key(key), &sent[key], [&was[key], &now[key]], found);
            }
        }
        (Value::Array(items), Value::Array(_)) if sent.is_array() => {
            for at in 0..items.len() {
                walk(&path.index(at), &sent[at], [&was[at], &now[at]], found);
            }
        }
        (_, Value::Null) if !sent.is_null() => found.push(Harm::Dropped(path.clone())),
        _ if sent.is_null() => found.push(Harm::Defaulted(path.clone(), was.clone(), now.clone())),
        _ => {}
    }
}

impl Harm {
    pub fn path(&self) -> Option<&FieldPath> {
        match self {
            Self::NotServed => None,
            Self::Rejected(path, _) | Self::Dropped(path) | Self::Defaulted(path, ..) => Some(path),
        }
    }
}

/// `object` is the one that met the harm.
pub fn as_break(
    change: &VersionChange,
    object: &Value,
    harm: Harm,
    after: Option<After>,
    is_announced: bool,
) -> CrdBreak {
    let content = object.entries("").filter(|(key, _)| !HEADER.contains(&key.as_str()));
    CrdBreak {
        crd: ObjectId::of(&change.current),
        version: change.version.clone(),
        field: change.place_of(harm.path()),
        content: content.map(|(key, value)| (key.clone(), value.clone())).collect(),
        is_in_the_status: change.has_status_subresource()
            && harm.path().and_then(|own| own.keys().next()) == Some("status"),
        harm,
        after,
        is_announced,
    }
}
