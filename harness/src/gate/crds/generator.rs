//! Makes up values that a CRD's schema probably takes.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::texts;
use crate::model::object::Json;
use crate::model::path::Segment;
use crate::model::pattern;

/// The fields of an object that no CRD's schema decides.
pub const HEADER: [&str; 3] = ["apiVersion", "kind", "metadata"];
/// The key of a made-up entry in a map.
pub const ENTRY: &str = "sample";
/// An object with more items than this would be too large for the server.
const MOST_ITEMS: u64 = 2000;

/// How many of the optional fields that CEL rules mention are given. Only a server can evaluate those rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Least,
    /// One, as a rule such as "exactly one of" wants.
    Some,
    Most,
}

impl Effort {
    pub const ALL: [Self; 3] = [Self::Least, Self::Some, Self::Most];
}

#[derive(Clone, Copy)]
pub struct Generator {
    pub effort: Effort,
}

/// The schema of a field, an entry or an item. Null where there is none.
pub fn child<'a>(schema: &'a Value, segment: &Segment) -> &'a Value {
    match segment {
        Segment::Index(_) => &schema["items"],
        Segment::Key(key) => schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]),
    }
}

pub fn rules(schema: &Value) -> impl Iterator<Item = &str> {
    schema.items("/x-kubernetes-validations").iter().map(|own| own.text("/rule"))
}

/// The fields that a schema's CEL rules mention, in their order there.
pub fn mentioned(schema: &Value) -> Vec<&str> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bself\.\??_*([A-Za-z][A-Za-z0-9]*)"));
    let mut found = Vec::new();
    for rule in rules(schema) {
        for field in FIELD.captures_iter(rule).filter_map(|own| own.get(1)) {
            if schema["properties"].get(field.as_str()).is_some() && !found.contains(&field.as_str()) {
                found.push(field.as_str());
            }
        }
    }
    found
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema.items("/required").iter().filter_map(Value::as_str)
}

impl Generator {
    /// `nth` tells the items of a list apart.
    pub fn sample(self, schema: &Value, nth: usize) -> Value {
        let choices: Vec<&Value> = schema.items("/enum").iter().filter(|own| !own.is_null()).collect();
        match schema.text("/type") {
            _ if nth == 0 && !schema["default"].is_null() && !schema["default"].is_object() => {
                schema["default"].clone()
            }
            _ if !choices.is_empty() => choices[nth % choices.len()].clone(),
            _ if schema["x-kubernetes-int-or-string"] == true => (1 + nth).into(),
            "string" => {
                let all = texts::fitting(schema);
                all.get(nth % all.len().max(1)).map_or(ENTRY, String::as_str).into()
            }
            "integer" | "number" => number(schema, nth),
            "boolean" => nth.is_multiple_of(2).into(),
            "array" => {
                let most = schema["maxItems"].as_u64().unwrap_or(u64::MAX);
                self.items(schema, schema["minItems"].as_u64().unwrap_or(0).max(1).min(most))
            }
            _ => self.object(schema, None, nth),
        }
    }

    pub fn items(self, schema: &Value, count: u64) -> Value {
        let distinct = |nth: usize| match self.sample(&schema["items"], nth) {
            Value::String(text)
                if nth > 1
                    && texts::matches(&schema["items"], &format!("{text}{nth}"))
                    && schema["items"].get("enum").is_none() =>
            {
                format!("{text}{nth}").into()
            }
            other => other,
        };
        (0..count.min(MOST_ITEMS) as usize).map(distinct).collect()
    }

    pub fn entries(self, schema: &Value, count: u64) -> Value {
        let entry = |nth: u64| (format!("{ENTRY}{nth}"), self.sample(&schema["additionalProperties"], 0));
        (0..count.min(MOST_ITEMS)).map(entry).collect()
    }

    /// With the fields that it must have. `wanted` is one that the caller is going to add.
    fn object(self, schema: &Value, wanted: Option<&str>, nth: usize) -> Value {
        let mut keys: Vec<&str> = required(schema).chain(schema.items("/allOf").iter().flat_map(required)).collect();
        for alternatives in [schema.items("/oneOf"), schema.items("/anyOf")] {
            let with_it = alternatives.iter().find(|own| required(own).any(|key| Some(key) == wanted));
            keys.extend(with_it.or(alternatives.first()).into_iter().flat_map(required));
        }
        let by_rules = mentioned(schema);
        let optional = || by_rules.iter().copied().filter(|key| !required(schema).any(|own| own == *key));
        match self.effort {
            Effort::Some if !optional().any(|key| Some(key) == wanted) => keys.extend(optional().next()),
            Effort::Most => keys.extend(optional()),
            _ => {}
        }
        let least = schema["minProperties"].as_u64().unwrap_or(0);
        for (key, _) in schema.entries("/properties") {
            if ((keys.len() + usize::from(wanted.is_some())) as u64) < least
                && !keys.contains(&key.as_str())
                && Some(key.as_str()) != wanted
            {
                keys.push(key);
            }
        }
        let mut object = self.entries(schema, if schema["additionalProperties"].is_object() { least } else { 0 });
        for key in keys {
            object[key] = self.sample(child(schema, &Segment::Key(key.to_owned())), nth);
        }
        if schema["x-kubernetes-embedded-resource"] == true {
            json_patch::merge(
                &mut object,
                &json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": ENTRY } }),
            );
        }
        object
    }

    /// The least value of a schema that has `leaf` at this path.
    pub fn around(self, schema: &Value, path: &[Segment], leaf: Value) -> Value {
        let Some((segment, rest)) = path.split_first() else { return leaf };
        let inner = self.around(child(schema, segment), rest, leaf);
        match segment {
            Segment::Key(key) => {
                let mut object = self.object(schema, Some(key), 0);
                object[key] = inner;
                object
            }
            Segment::Index(_) => {
                let others = self.items(schema, schema["minItems"].as_u64().unwrap_or(0));
                [inner].into_iter().chain(others.items("").iter().skip(1).cloned()).collect()
            }
        }
    }

    /// Values at the edges of what a schema takes.
    pub fn extremes(self, schema: &Value) -> Vec<Value> {
        let bound = |key: &str, otherwise: i64| schema.get(key).cloned().unwrap_or(otherwise.into());
        match schema.text("/type") {
            _ if schema.get("enum").is_some() => schema.items("/enum").to_vec(),
            _ if schema["x-kubernetes-int-or-string"] == true => {
                vec![0.into(), 1_000_000.into(), "1".into(), "50%".into()]
            }
            "string" => {
                let longest = texts::of_length(schema, schema["maxLength"].as_u64().unwrap_or(300));
                texts::fitting(schema).into_iter().chain([String::new(), longest]).map(Value::from).collect()
            }
            "integer" | "number" => vec![0.into(), bound("minimum", -1), bound("maximum", 1_000_000)],
            "boolean" => vec![true.into(), false.into()],
            "array" => {
                let item = self.sample(&schema["items"], 0);
                vec![json!([]), json!([item, item]), self.items(schema, 2)]
            }
            _ => vec![self.sample(schema, 0)],
        }
    }
}

fn number(schema: &Value, nth: usize) -> Value {
    let step = schema["multipleOf"].as_f64().filter(|own| *own > 0.0).unwrap_or(1.0);
    let margin = |key: &str| if schema[key] == true { step } else { 0.0 };
    let least = schema["minimum"].as_f64().map_or(f64::MIN, |own| own + margin("exclusiveMinimum"));
    let most = schema["maximum"].as_f64().map_or(f64::MAX, |own| own - margin("exclusiveMaximum"));
    as_number((((least.max(1.0) / step).ceil() + nth as f64) * step).min(most))
}

/// A whole number is written without a fraction, which an integer's schema would reject.
pub fn as_number(number: f64) -> Value {
    if number.fract() == 0.0 { (number as i64).into() } else { number.into() }
}
