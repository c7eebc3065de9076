//! Sends every field of a schema through something that ought to keep it, and finds those that do not come back.

use std::collections::VecDeque;

use serde_json::Value;

use super::generator::{ENTRY, Effort, Generator, HEADER, child};
use crate::model::error::Result;
use crate::model::object::{Json, is_blank, is_zero};
use crate::model::path::{FieldPath, Segment};

/// For one schema. An object that is taken whole needs one.
const MOST_TRIES: usize = 200;
/// Each loss is tried once more, by itself.
const MOST_LOSSES: usize = 40;
const GENERATOR: Generator = Generator { effort: Effort::Some };

pub struct Coverage<'a> {
    pub schema: &'a Value,
    /// A whole object that is likely to be taken, to which the fields are added.
    pub base: Value,
}

pub struct Loss {
    pub path: FieldPath,
    /// The smallest object that was seen to lose it.
    pub object: Value,
}

impl<'a> Coverage<'a> {
    /// `known` is an object of the kind, to which the schema's required fields are added.
    pub fn new(schema: &'a Value, known: Value) -> Self {
        Self { schema, base: overlaid(GENERATOR.sample(schema, 0), &known) }
    }

    /// `send` gives what has become of an object, or None where it was not taken. The fields of such an object are then
    /// tried in smaller groups. None where no object at all was taken.
    pub async fn losses(&self, send: impl AsyncFn(&Value) -> Result<Option<Value>>) -> Result<Option<Vec<Loss>>> {
        let (mut waiting, mut losses, mut was_any_taken) =
            (VecDeque::from([FieldPath::default()]), Vec::<Loss>::new(), false);
        for _ in 0..MOST_TRIES {
            let Some(path) = waiting.pop_front() else { break };
            let schema = self.schema_at(&path);
            let object = self.with(&path, filled(schema, path.segments().is_empty(), 0));
            let Some(returned) = send(&object).await? else {
                waiting.extend(parts(schema, &path));
                continue;
            };
            was_any_taken = true;
            for path in self.lost(&object, &returned) {
                if losses.len() == MOST_LOSSES || losses.iter().any(|known| known.path.keys().eq(path.keys())) {
                    continue;
                }
                let alone = self.with_only(&path, &object);
                let object = match send(&alone).await? {
                    // It only gives way to another field.
                    Some(returned) if !self.lost(&alone, &returned).contains(&path) => continue,
                    Some(_) => alone,
                    None => object.clone(),
                };
                if !self.is_kept_in_a_union(&path, &object, &send).await? {
                    losses.push(Loss { path, object });
                }
            }
        }
        Ok(was_any_taken.then_some(losses))
    }

    /// Whether the field stays once a choice beside it or above it, such as `type`, has another value.
    async fn is_kept_in_a_union(
        &self,
        path: &FieldPath,
        object: &Value,
        send: &impl AsyncFn(&Value) -> Result<Option<Value>>,
    ) -> Result<bool> {
        let mut choices = Vec::new();
        for (parent, member) in path.prefixes().zip(&path.segments()[1..]) {
            let Segment::Key(member) = member else { continue };
            let mut titled = member.clone();
            titled.get_mut(..1).map(str::make_ascii_uppercase);
            for (key, schema) in self.schema_at(&parent).entries("/properties").filter(|(key, _)| *key != member) {
                // A schema need not list a discriminator's values, which by convention are the members' names.
                let by_name = [member, &titled, &member.to_uppercase()].map(|name| Value::from(name.as_str()));
                let is_unlisted = schema["type"] == "string" && ["type", "kind", "provider"].contains(&key.as_str());
                let values =
                    schema["enum"].as_array().map_or(if is_unlisted { &by_name[..] } else { &[] }, Vec::as_slice);
                choices.extend(values.iter().map(|value| (parent.pointer(), key, value.clone())));
            }
        }
        for (parent, key, value) in choices.into_iter().rev().take(MOST_LOSSES) {
            let mut chosen = object.clone();
            chosen.pointer_mut(&parent).into_iter().for_each(|fields| fields.set(&[key], value.clone()));
            if send(&chosen).await?.is_some_and(|returned| {
                !self.lost(&chosen, &returned).iter().any(|lost| path.prefixes().any(|own| own == *lost))
            }) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The topmost fields of `sent` that `returned` lacks.
    pub fn lost(&self, sent: &Value, returned: &Value) -> Vec<FieldPath> {
        let mut found = Vec::new();
        for (key, value) in sent.entries("").filter(|(key, _)| is_content(key, true)) {
            let path = FieldPath::default().key(key);
            walk(self.schema_at(&path), path, value, &returned[key], &mut found);
        }
        found
    }

    fn schema_at(&self, path: &FieldPath) -> &'a Value {
        path.segments().iter().fold(self.schema, child)
    }

    /// The base with this value at a path. What the base has there stays, since it is known to be sound.
    fn with(&self, path: &FieldPath, leaf: Value) -> Value {
        overlaid(GENERATOR.around(self.schema, path.segments(), leaf), &self.base)
    }

    /// The base with one field of `object`. A later item of a list keeps its place only with the whole list.
    fn with_only(&self, path: &FieldPath, object: &Value) -> Value {
        let is_first = |own: &FieldPath| !matches!(own.segments().last(), Some(Segment::Index(1..)));
        let path = path.prefixes().take_while(is_first).last().unwrap_or_default();
        self.with(&path, object.pointer(&path.pointer()).cloned().unwrap_or_default())
    }
}

/// The server has its own rules for metadata, and a client cannot write a status along with the rest.
fn is_content(key: &str, is_at_the_top: bool) -> bool {
    key != "metadata" && !(is_at_the_top && (HEADER.contains(&key) || key == "status"))
}

fn parts(schema: &Value, path: &FieldPath) -> Vec<FieldPath> {
    if schema["items"].is_object() {
        return parts(&schema["items"], &path.index(0));
    }
    let keys = schema.entries("/properties").map(|(key, _)| key);
    keys.filter(|key| is_content(key, path.segments().is_empty())).map(|key| path.key(key)).collect()
}

/// A value with every field that the schema has. Lists get two items, and no field its default, since a loss could hide
/// behind either.
fn filled(schema: &Value, is_at_the_top: bool, nth: usize) -> Value {
    if schema["items"].is_object() {
        let count = schema["minItems"].as_u64().unwrap_or(0).max(2).min(schema["maxItems"].as_u64().unwrap_or(64));
        let mut items: Vec<Value> = (0..count as usize).map(|at| filled(&schema["items"], false, at)).collect();
        items.dedup();
        return items.into();
    }
    if schema["additionalProperties"].is_object() {
        return Value::from_iter([(ENTRY, filled(&schema["additionalProperties"], false, nth))]);
    }
    if schema["properties"].is_object() {
        let fields = schema.entries("/properties").filter(|(key, _)| is_content(key, is_at_the_top));
        let fields = fields.map(|(key, own)| (key.clone(), filled(own, false, nth)));
        return overlaid(GENERATOR.sample(schema, nth), &fields.filter(|(_, value)| !is_blank(value)).collect());
    }
    let samples = || (nth..nth + 3).map(|nth| GENERATOR.sample(schema, nth));
    let telling = || samples().filter(|own| *own != schema["default"]);
    telling().find(|own| !is_zero(own)).or_else(|| telling().next()).or_else(|| samples().next()).unwrap_or_default()
}

/// As a merge patch, but the items of two lists are merged by their places.
fn overlaid(lower: Value, upper: &Value) -> Value {
    match (lower, upper) {
        (mut lower @ Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(key, value)| lower[key] = overlaid(lower[key].take(), value));
            lower
        }
        (Value::Array(mut lower), Value::Array(items)) => {
            lower.resize(lower.len().max(items.len()), Value::Null);
            lower.iter_mut().zip(items).for_each(|(own, item)| *own = overlaid(own.take(), item));
            lower.into()
        }
        (lower, Value::Null) => lower,
        (_, upper) => upper.clone(),
    }
}

/// A value that has only changed is no loss, since it may be another spelling of the same.
fn walk(schema: &Value, path: FieldPath, sent: &Value, now: &Value, found: &mut Vec<FieldPath>) {
    let default = &schema["default"];
    match (sent, now) {
        _ if sent == now || is_blank(sent) => {}
        (Value::Object(fields), Value::Object(_)) => {
            for (key, value) in fields.iter().filter(|(key, _)| is_content(key, false)) {
                walk(child(schema, &Segment::Key(key.clone())), path.key(key), value, &now[key], found);
            }
        }
        (Value::Array(items), Value::Array(kept)) => {
            // Items may come back in another order, and beside new ones.
            let partners = crate::model::compare::pair(items, kept);
            for (at, item) in items.iter().enumerate() {
                match partners.iter().position(|partner| *partner == Some(at)) {
                    Some(place) => walk(&schema["items"], path.index(at), item, &kept[place], found),
                    None if kept.len() < items.len() => found.push(path.index(at)),
                    None => {}
                }
            }
        }
        // Go leaves a zero value out, which only matters where a default then takes its place.
        (_, Value::Null) if is_zero(sent) && default.is_null() => {}
        (_, Value::Null) if sent == default => {}
        _ if now.is_null() || now == default => found.push(path),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use serde_json::json;

    use super::*;

    fn losses(send: impl Fn(Value) -> Option<Value>) -> Option<Vec<String>> {
        let text = json!({ "type": "string" });
        let fields = json!({
            "colours": { "type": "array", "items": text },
            "fast": { "type": "boolean", "default": true },
            "owner": { "type": "object", "properties": { "name": text, "mail": text } },
            "size": { "type": "integer" },
        "type": { "type": "string", "enum": ["Small", "Owned"] },
        });
        let spec = json!({ "type": "object", "properties": fields });
        let schema = json!({ "type": "object", "properties": { "spec": spec, "status": spec } });
        let coverage = Coverage::new(&schema, json!({ "kind": "Widget" }));
        let found = coverage.losses(async |object| Ok(send(object.clone()))).now_or_never().unwrap().unwrap();
        found.map(|losses| losses.iter().map(|loss| loss.path.to_string()).collect())
    }

    fn without(parent: &'static str, key: &'static str) -> impl Fn(Value) -> Option<Value> {
        move |mut object| {
            object.remove(parent, key);
            Some(object)
        }
    }

    #[test]
    fn a_field_an_item_and_a_default_that_returns_are_losses() {
        assert_eq!(losses(Some).unwrap(), [""; 0]);
        assert_eq!(losses(without("/spec/owner", "mail")).unwrap(), ["spec.owner.mail"]);
        assert_eq!(losses(without("/spec", "owner")).unwrap(), ["spec.owner"]);
        assert_eq!(losses(without("/spec", "fast")).unwrap(), ["spec.fast"]);
        let first_only = |mut object: Value| {
            object
                .pointer_mut("/spec/colours")
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|own| own.truncate(1));
            Some(object)
        };
        assert_eq!(losses(first_only).unwrap(), ["spec.colours[1]"]);
    }

    #[test]
    fn another_order_another_spelling_and_a_union_are_none() {
        let rewritten = |mut object: Value| {
            object.pointer_mut("/spec/colours").and_then(Value::as_array_mut).into_iter().for_each(|own| own.reverse());
            object.pointer_mut("/spec/owner/name").into_iter().for_each(|own| *own = "Sample".into());
            if object["spec"]["owner"].is_object() {
                object.remove("/spec", "size");
            }
            Some(object)
        };
        assert_eq!(losses(rewritten).unwrap(), [""; 0]);
        let by_type = |object: Value| {
            if object["spec"]["type"] == "Owned" { Some(object) } else { without("/spec", "owner")(object) }
        };
        assert_eq!(losses(by_type).unwrap(), [""; 0]);
    }

    #[test]
    fn a_field_that_is_rejected_hides_no_other() {
        let choosy = |object: Value| {
            Some(object).filter(|own| own["spec"]["size"].is_null()).and_then(without("/spec/owner", "name"))
        };
        assert_eq!(losses(choosy).unwrap(), ["spec.owner.name"]);
        assert!(losses(|_| None).is_none());
    }
}
