//! The part of an object that two moments of a scenario are compared by.

use serde_json::Value;

use super::mask::PathPattern;
use super::normalize;
use super::object::{Json, is_blank};
use super::path::FieldPath;

/// An object with no status, nothing that the server sets, and none of the ignored fields.
pub fn comparable(object: &Value, ignore: &[PathPattern]) -> Value {
    let mut object = normalize::without_status(object);
    // These name objects that the server made, or made anew.
    object.remove("", "secrets");
    for owner in object.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut).into_iter().flatten() {
        owner.remove("", "uid");
    }
    without(&object, &FieldPath::default(), ignore)
}

fn without(value: &Value, path: &FieldPath, ignore: &[PathPattern]) -> Value {
    match value {
        _ if ignore.iter().any(|pattern| pattern.covers(path)) => Value::Null,
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| without(item, &path.index(index), ignore)).collect()
        }
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), without(value, &path.key(key), ignore)))
            .filter(|(_, value)| !is_blank(value))
            .collect(),
        other => other.clone(),
    }
}
