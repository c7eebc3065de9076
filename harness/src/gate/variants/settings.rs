//! Undoes, in a rendered object, what a switch has only passed through to it.

use serde_json::{Map, Value};

use crate::model::values::Switch;

/// The object with each `true` that has a switch's own name set back, if it has any.
pub fn switched_back(object: &Value, switches: &[Switch]) -> Option<Value> {
    let is_a_switch = |name: &str| switches.iter().any(|switch| switch.keys.last().is_some_and(|key| key == name));
    with_each_true(object, &is_a_switch, &|fields, name| fields[name] = false.into())
}

type Edit<'a> = dyn Fn(&mut Map<String, Value>, &str) + 'a;

pub fn with_each_true(object: &Value, is_meant: &dyn Fn(&str) -> bool, edit: &Edit) -> Option<Value> {
    fn walk(value: &mut Value, is_meant: &dyn Fn(&str) -> bool, edit: &Edit) {
        match value {
            Value::Object(fields) => {
                fields.values_mut().for_each(|value| walk(value, is_meant, edit));
                let meant = fields.iter().filter(|(name, value)| **value == true && is_meant(name));
                let names: Vec<String> = meant.map(|(name, _)| name.clone()).collect();
                names.iter().for_each(|name| edit(fields, name));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| walk(item, is_meant, edit)),
            _ => {}
        }
    }
    let mut edited = object.clone();
    walk(&mut edited, is_meant, edit);
    (edited != *object).then_some(edited)
}
