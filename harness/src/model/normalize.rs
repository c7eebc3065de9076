//! An object without what differs from run to run: its identity, its times, and what controllers note on it.

use serde_json::Value;

use crate::model::object::{Json, LAST_APPLIED};

const SERVER_SET: [&str; 7] =
    ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "selfLink", "namespace"];

/// Beginnings of the annotations that the built-in controllers write when they get round to it.
const CONTROLLERS_ANNOTATIONS: [&str; 11] = [
    "autoscaling.alpha.kubernetes.io/conditions",
    "autoscaling.alpha.kubernetes.io/current-metrics",
    "batch.kubernetes.io/job-tracking",
    "control-plane.alpha.kubernetes.io/",
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "endpoints.kubernetes.io/",
    "pv.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/selected-node",
    "volume.kubernetes.io/storage-provisioner",
];

pub fn without_status(stored: &Value) -> Value {
    object(stored, false)
}

pub fn object(object: &Value, with_status: bool) -> Value {
    let mut object = object.clone();
    for key in SERVER_SET {
        object.remove("/metadata", key);
    }
    if !with_status {
        object.remove("", "status");
    }
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        let is_controllers = |key: &str| CONTROLLERS_ANNOTATIONS.iter().any(|start| key.starts_with(start));
        annotations.retain(|key, _| key != LAST_APPLIED && (with_status || !is_controllers(key)));
        if annotations.is_empty() {
            object.remove("/metadata", "annotations");
        }
    }
    drop_nulls(&mut object);
    object
}

/// Servers up to 1.33 write `creationTimestamp: null` into every template.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
