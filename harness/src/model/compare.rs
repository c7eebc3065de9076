//! What differs between an object as it was sent and as it was stored, or between two states of it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::object::{Json, is_blank, is_zero};
use super::path::FieldPath;
use super::quantity;

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// In the first object, but for an addition, which is placed in the second.
    pub path: FieldPath,
    pub kind: ChangeKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ChangeKind {
    Removed(Value),
    /// A zero value is gone. Go omits those, so this alone does not show that the field is unknown.
    ZeroOmitted(Value),
    Replaced(Value, Value),
    Added(Value),
    /// A list's items come in another order: their first positions, in that order.
    Reordered(Vec<usize>),
}

/// An object as the server would store it if it kept every field.
pub fn as_storable(sent: &Value) -> Value {
    let mut object = sent.clone();
    if object["kind"] == "Secret" && object["apiVersion"] == "v1" {
        let plain = object.remove("", "stringData").unwrap_or_default();
        for (key, value) in plain.entries("") {
            object.set(&["data", key], BASE64_STANDARD.encode(value.as_str().unwrap_or_default()));
        }
    }
    object
}

/// The changes that lead from `before` to `after`, in the order of their paths.
pub fn changes(before: &Value, after: &Value) -> Vec<Change> {
    let mut found = Vec::new();
    walk(&FieldPath::default(), before, after, &mut found);
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found
}

fn walk(path: &FieldPath, before: &Value, after: &Value, found: &mut Vec<Change>) {
    let kind = match (before, after) {
        _ if before == after || (is_blank(before) && is_blank(after)) => return,
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            for (key, value) in before.entries("") {
                walk(&path.key(key), value, &after[key], found);
            }
            for (key, value) in after.entries("").filter(|(key, _)| before.get(key).is_none()) {
                walk(&path.key(key), &Value::Null, value, found);
            }
            return;
        }
        (Value::Array(before), Value::Array(after)) => return walk_list(path, before, after, found),
        (_, Value::Null) if is_zero(before) => ChangeKind::ZeroOmitted(before.clone()),
        (_, Value::Null) => ChangeKind::Removed(before.clone()),
        (Value::Null, _) => ChangeKind::Added(after.clone()),
        _ if same_number(before, after) || quantity::is_respelled(before, after) => return,
        _ => ChangeKind::Replaced(before.clone(), after.clone()),
    };
    found.push(Change { path: path.clone(), kind });
}

pub fn same_number(a: &Value, b: &Value) -> bool {
    (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64()
}

fn walk_list(path: &FieldPath, before: &[Value], after: &[Value], found: &mut Vec<Change>) {
    let partners = pair(before, after);
    for (index, item) in before.iter().enumerate() {
        match partners.iter().position(|partner| *partner == Some(index)) {
            Some(at) => walk(&path.index(index), item, &after[at], found),
            None => found.push(Change { path: path.index(index), kind: ChangeKind::Removed(item.clone()) }),
        }
    }
    for (at, item) in after.iter().enumerate().filter(|(at, _)| partners[*at].is_none()) {
        found.push(Change { path: path.index(at), kind: ChangeKind::Added(item.clone()) });
    }
    let order: Vec<usize> = partners.into_iter().flatten().collect();
    if !order.is_sorted() {
        found.push(Change { path: path.clone(), kind: ChangeKind::Reordered(order) });
    }
}

/// For each item of `after`, the item of `before` that it came from. Servers and webhooks reorder lists and insert
/// into them, so likeness decides, and position only breaks ties.
pub fn pair(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let mut partners: Vec<Option<usize>> =
        (0..after.len()).map(|at| (before.get(at) == Some(&after[at])).then_some(at)).collect();
    let mut taken: Vec<bool> = (0..before.len()).map(|index| partners.get(index) == Some(&Some(index))).collect();
    let mut candidates = Vec::new();
    for (index, item) in before.iter().enumerate().filter(|(index, _)| !taken[*index]) {
        for (at, other) in after.iter().enumerate().filter(|(at, _)| partners[*at].is_none()) {
            let names = item["name"].as_str().zip(other["name"].as_str());
            let score = match names {
                Some((a, b)) if a != b => continue,
                Some(_) => 1000 + likeness(item, other),
                None => likeness(item, other),
            };
            if score > 0 || index == at {
                candidates.push((std::cmp::Reverse(score), index.abs_diff(at), index, at));
            }
        }
    }
    candidates.sort_unstable();
    for (_, _, index, at) in candidates {
        if !taken[index] && partners[at].is_none() {
            (taken[index], partners[at]) = (true, Some(index));
        }
    }
    partners
}

/// How many values two things have in common.
pub fn likeness(a: &Value, b: &Value) -> usize {
    match (a, b) {
        (Value::Object(fields), Value::Object(_)) => fields.iter().map(|(key, value)| likeness(value, &b[key])).sum(),
        (Value::Array(left), Value::Array(right)) => left.iter().zip(right).map(|(a, b)| likeness(a, b)).sum(),
        _ => usize::from(!a.is_null() && (a == b || quantity::is_respelled(a, b))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(before: Value, after: Value) -> Vec<(String, ChangeKind)> {
        changes(&as_storable(&before), &after).into_iter().map(|c| (c.path.to_string(), c.kind)).collect()
    }

    #[test]
    fn respellings_and_blanks_are_forgiven() {
        let sent = json!({"cpu": 0.5, "memory": "1024Mi", "a": null, "b": {}, "c": [], "d": {"e": null}});
        assert_eq!(found(sent, json!({"cpu": "500m", "memory": "1Gi", "f": {}})), []);
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "b"}});
        assert_eq!(found(secret, json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "Yg=="}})), []);
    }

    #[test]
    fn a_vanished_zero_is_told_from_a_dropped_value() {
        let expected =
            [("a".into(), ChangeKind::ZeroOmitted(json!(false))), ("b.c".into(), ChangeKind::Removed(json!(1)))];
        assert_eq!(found(json!({"a": false, "b": {"c": 1}}), json!({})), expected);
    }

    #[test]
    fn list_items_are_followed_to_their_new_place() {
        let (cpu, memory) = (json!({"type": "R", "of": "cpu"}), json!({"type": "R", "of": "memory"}));
        assert_eq!(
            found(json!({"m": [cpu, memory]}), json!({"m": [memory, cpu]})),
            [("m".into(), ChangeKind::Reordered(vec![1, 0]))]
        );
        let injected =
            found(json!({"c": [{"name": "app", "x": 1}]}), json!({"c": [{"name": "proxy", "x": 1}, {"name": "app"}]}));
        let expected = [
            ("c[0]".into(), ChangeKind::Added(json!({"name": "proxy", "x": 1}))),
            ("c[0].x".into(), ChangeKind::Removed(json!(1))),
        ];
        assert_eq!(injected, expected);
    }
}
