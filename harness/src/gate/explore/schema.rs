//! Reads a JSON schema: the chart's for a value, or the server's for a field.

use serde_json::{Value, json};

use crate::model::object::Json;

const DEEPEST: usize = 8;

#[derive(Clone, Copy)]
pub struct Schema<'a> {
    root: &'a Value,
    own: &'a Value,
}

impl<'a> Schema<'a> {
    pub fn of(root: &'a Value) -> Self {
        Self { root, own: root }.part(root)
    }

    fn part(self, own: &'a Value) -> Self {
        let referred = |own: &&'a Value| self.root.pointer(own["$ref"].as_str()?.strip_prefix('#')?);
        Self { own: std::iter::successors(Some(own), referred).take(DEEPEST).last().unwrap_or(own), ..self }
    }

    pub fn at(self, keys: &[String]) -> Self {
        keys.iter().fold(self, |schema, key| schema.part(&schema.own["properties"][key]))
    }

    pub fn choices(self) -> &'a [Value] {
        self.own.items("/enum")
    }

    /// Whether it says what a text must look like.
    pub fn constrains_text(self) -> bool {
        ["pattern", "format", "enum"].iter().any(|key| self.own.get(key).is_some())
    }

    fn types(self) -> impl Iterator<Item = &'a str> {
        let alternatives = self.own.items("/anyOf").iter().chain(self.own.items("/oneOf")).chain([self.own]);
        alternatives.flat_map(|own| own.items("/type").iter().chain([&own["type"]])).filter_map(Value::as_str)
    }

    pub fn admits_the_type_of(self, value: &Value) -> bool {
        let names: &[&str] = match value {
            Value::Null => &["null"],
            Value::Bool(_) => &["boolean"],
            Value::Number(_) => &["integer", "number"],
            Value::String(_) => &["string"],
            Value::Array(_) => &["array"],
            Value::Object(_) => &["object"],
        };
        self.types().next().is_none() || self.types().any(|name| names.contains(&name))
    }

    /// None where it says too little. `nth` tells the entries of a list apart.
    pub fn sample(self, mark: &str, nth: u64) -> Option<Value> {
        self.sample_within(mark, nth, DEEPEST)
    }

    fn sample_within(self, mark: &str, nth: u64, depth: usize) -> Option<Value> {
        let (own, depth) = (self.own, depth.checked_sub(1)?);
        if let Some(given) =
            own.items("/examples").iter().chain(self.choices()).find(|own| !own.is_null() && **own != "")
        {
            return Some(given.clone());
        }
        let entry = |schema: &'a Value, nth: u64| self.part(schema).sample_within(&entry_mark(mark, nth), nth, depth);
        self.types().find_map(|name| match name {
            "string" if own["format"] == "int-or-string" => Some((2 + nth).into()),
            "string" => (!self.constrains_text()).then(|| mark.into()),
            "integer" | "number" => Some((own["minimum"].as_u64().unwrap_or(0).max(2).saturating_add(nth)).into()),
            "boolean" => Some(true.into()),
            "array" => Some(json!([entry(&own["items"], 0)?, entry(&own["items"], 1)?])),
            "object" if !own.items("/required").is_empty() => {
                let field = |key: &Value| {
                    let schema = self.part(&own["properties"][key.as_str()?]);
                    Some((key.text("").to_owned(), schema.sample_within(mark, nth, depth)?))
                };
                own.items("/required").iter().map(field).collect()
            }
            "object" => {
                (0..2).map(|nth| Some((entry_mark(mark, nth), entry(&own["additionalProperties"], nth)?))).collect()
            }
            _ => None,
        })
    }
}

/// The marker of a list's first or second entry.
pub fn entry_mark(mark: &str, nth: u64) -> String {
    format!("{mark}-{}", if nth == 0 { 'a' } else { 'b' })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gets_two_entries_with_their_required_fields() {
        let schema = json!({
            "properties": { "users": { "type": "array", "items": { "$ref": "#/$defs/user" } } },
            "$defs": { "user": { "type": "object", "required": ["name", "id"],
                "properties": { "name": { "type": "string" }, "id": { "type": "integer", "minimum": 9 } } } },
        });
        assert_eq!(
            Schema::of(&schema).at(&["users".to_owned()]).sample("m", 0),
            Some(json!([{ "name": "m-a", "id": 9 }, { "name": "m-b", "id": 10 }]))
        );
    }

    #[test]
    fn nothing_is_guessed_and_a_circle_ends() {
        for schema in [
            json!({ "type": "array" }),
            json!({ "type": "string", "pattern": "^a" }),
            json!({ "type": "array", "items": { "$ref": "#" } }),
        ] {
            assert_eq!(Schema::of(&schema).sample("m", 0), None, "{schema}");
        }
    }
}
