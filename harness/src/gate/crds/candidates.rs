//! Compares two schemas, and makes objects for each place in which the later one could take less.

use serde_json::{Value, json};

use super::generator::{ENTRY, Generator, HEADER, as_number, child, mentioned};
use super::texts;
use crate::model::object::Json;
use crate::model::path::FieldPath;

const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
/// A change to one of these can only be probed, and not worked out.
const OPAQUE: [&str; 5] = ["x-kubernetes-validations", "oneOf", "anyOf", "allOf", "not"];
const MOST_VALUES: usize = 60;

pub struct Candidate {
    /// In an object.
    pub path: FieldPath,
    /// The last is an ordinary one, which the earlier CRD should take.
    pub contents: Vec<Value>,
}

pub fn between(old: &Value, new: &Value, generator: Generator) -> Vec<Candidate> {
    let mut walk = Walk { root: old, generator, found: Vec::new() };
    // A CRD with no schema says nothing of what its users wrote.
    if old.is_object() && new.is_object() {
        walk.compare(&FieldPath::default(), old, new);
    }
    walk.found
}

struct Walk<'a> {
    root: &'a Value,
    generator: Generator,
    found: Vec<Candidate>,
}

impl Walk<'_> {
    fn compare(&mut self, path: &FieldPath, old: &Value, new: &Value) {
        if old == new {
            return;
        }
        let is_retyped = ["type", "x-kubernetes-int-or-string"].iter().any(|key| old[key] != new[key]);
        if is_retyped {
            let fraction = (old["type"] == "number").then(|| json!(1.5));
            return self.note(path, old, self.generator.extremes(old).into_iter().chain(fraction).collect());
        }
        let mut values = self.beyond_the_bounds(old, new);
        if OPAQUE.iter().any(|key| {
            new[key].items("").iter().any(|own| !old[key].items("").contains(own))
                || (new[key].is_object() && old[key] != new[key])
        }) {
            values.extend(self.variations(old, new));
        }
        let needs_more = new.items("/required").iter().any(|key| !old.items("/required").contains(key));
        let is_redefaulted = |(key, own): (&String, &Value)| {
            new["properties"].get(key).is_some_and(|now| now["default"] != own["default"])
        };
        if !values.is_empty() || needs_more || old.entries("/properties").any(is_redefaulted) {
            self.note(path, old, values);
        }
        let is_roots = |key: &str| path.segments().is_empty() && HEADER.contains(&key);
        let fields = old.entries("/properties").map(|(key, _)| key.as_str()).filter(|key| !is_roots(key));
        let entry = old["additionalProperties"].is_object().then_some(ENTRY);
        let inner = fields.chain(entry).map(|key| path.key(key)).chain(old["items"].is_object().then(|| path.index(0)));
        for path in inner {
            let Some(last) = path.segments().last() else { continue };
            match (child(old, last), child(new, last)) {
                (own, now @ Value::Object(_)) => self.compare(&path, own, now),
                (own, _) if new[KEEPS_UNKNOWN] != true => self.note(&path, own, Vec::new()),
                _ => {}
            }
        }
    }

    fn note(&mut self, path: &FieldPath, schema: &Value, mut values: Vec<Value>) {
        values.truncate(MOST_VALUES);
        values.push(self.generator.sample(schema, 0));
        let contents = values.into_iter().map(|leaf| self.generator.around(self.root, path.segments(), leaf)).collect();
        self.found.push(Candidate { path: path.clone(), contents });
    }

    /// Values just outside each bound that is new or has moved.
    fn beyond_the_bounds(&self, old: &Value, new: &Value) -> Vec<Value> {
        let (generator, mut values) = (self.generator, Vec::new());
        let changed = |key: &str| new.get(key).filter(|own| old[key] != **own);
        let lowered = |key: &str| changed(key)?.as_u64().filter(|own| old[key].as_u64().is_none_or(|was| was > *own));
        let raised = |key: &str| changed(key)?.as_u64().filter(|own| old[key].as_u64().unwrap_or(0) < *own);
        if changed("enum").is_some() {
            let all = generator.extremes(old).into_iter().chain([generator.sample(old, 0)]);
            let mut gone: Vec<Value> = all.filter(|own| !new.items("/enum").contains(own)).collect();
            gone.truncate(if old.get("enum").is_some() { MOST_VALUES } else { 2 });
            values.extend(gone);
        }
        for (key, exclusive, outward) in [("maximum", "exclusiveMaximum", 1.0), ("minimum", "exclusiveMinimum", -1.0)] {
            if let Some(bound) = new[key].as_f64().filter(|_| changed(key).or(changed(exclusive)).is_some()) {
                values.extend([bound, bound + outward].into_iter().chain(old[key].as_f64()).map(as_number));
            }
        }
        if changed("multipleOf").is_some() {
            values.extend((1..3).map(|nth| generator.sample(old, nth)));
        }
        if ["pattern", "format"].into_iter().any(|key| changed(key).is_some())
            && (old["type"] == "string" || old["x-kubernetes-int-or-string"] == true)
        {
            let all = texts::fitting(old).into_iter().chain([String::new()]);
            values.extend(all.filter(|own| changed("format").is_some() || !texts::matches(new, own)).map(Value::from));
        }
        let lengths = lowered("maxLength").map(|own| own + 1).into_iter().chain(raised("minLength").map(|own| own - 1));
        values.extend(lengths.map(|length| texts::of_length(old, length).into()));
        let counts = lowered("maxItems").map(|own| own + 1).into_iter().chain(raised("minItems").map(|own| own - 1));
        values.extend(counts.map(|count| generator.items(old, count)));
        if old["additionalProperties"].is_object() {
            values.extend(lowered("maxProperties").map(|own| generator.entries(old, own + 1)));
        } else if lowered("maxProperties").is_some() {
            values.push(old.entries("/properties").map(|(key, own)| (key.clone(), generator.sample(own, 0))).collect());
        }
        values.extend(raised("minProperties").map(|_| generator.sample(old, 0)));
        if ["x-kubernetes-list-type", "x-kubernetes-list-map-keys"]
            .into_iter()
            .any(|key| changed(key).is_some_and(|own| own != "atomic"))
        {
            values.extend(generator.extremes(old));
        }
        if old[KEEPS_UNKNOWN] == true && new[KEEPS_UNKNOWN] != true {
            values.push(generator.around(old, FieldPath::default().key("anyField").segments(), ENTRY.into()));
        }
        values
    }

    /// The fields that the new rules mention, each alone and all together, with values at their edges.
    fn variations(&self, old: &Value, new: &Value) -> Vec<Value> {
        let (generator, mut keys) = (self.generator, mentioned(new));
        let alternatives = OPAQUE.iter().flat_map(|key| new[key].items("").iter().chain([&new[key]]));
        keys.extend(alternatives.flat_map(|own| own.items("/required")).filter_map(Value::as_str));
        let mut together = generator.sample(old, 0);
        keys.retain(|key| together.is_object() && old["properties"].get(key).is_some());
        keys.iter().for_each(|key| together[key] = generator.sample(&old["properties"][key], 0));
        let mut values = generator.extremes(old);
        values.push(together.clone());
        for key in keys {
            for value in generator.extremes(&old["properties"][key]).into_iter().take(4) {
                values.push(generator.around(old, FieldPath::default().key(key).segments(), value.clone()));
                let mut all = together.clone();
                all[key] = value;
                values.push(all);
            }
        }
        values
    }
}
