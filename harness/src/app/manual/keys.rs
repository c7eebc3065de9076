//! A table of keys for each titled part of a JSON Schema.

use std::collections::HashMap;

use serde_json::Value;

use super::markdown::{code, table};
use crate::model::object::Json;

pub fn sections(schemas: &[Value]) -> Vec<String> {
    // Two files share some tables, which are written once.
    let (mut written, mut blocks) = (HashMap::new(), Vec::new());
    for root in schemas {
        let titled =
            root.entries("/definitions").map(|(_, part)| ("###", part)).filter(|(_, part)| part["title"].is_string());
        for (level, part) in [("##", root)].into_iter().chain(titled) {
            let (title, keys) = (part.text("/title"), Vec::from_iter(shapes(part).iter().flat_map(keys_of)));
            if let Some(known) = written.insert(title, keys.clone()) {
                assert_eq!(known, keys, "two schemas give the title {title} to different keys");
                continue;
            }
            blocks.push(format!("{level} {title}"));
            blocks.extend(part["description"].as_str().map(str::to_owned));
            blocks.push(Schema(root).table_of(part));
        }
    }
    blocks
}

/// A part with several shapes, such as a step, names each by its first required key.
fn shapes(part: &Value) -> &[Value] {
    if part["properties"].is_object() { std::slice::from_ref(part) } else { part.items("/anyOf") }
}

fn keys_of(shape: &Value) -> impl Iterator<Item = &str> {
    shape.entries("/properties").map(|(key, _)| key.as_str())
}

struct Schema<'a>(&'a Value);

impl Schema<'_> {
    fn table_of(&self, part: &Value) -> String {
        let shapes = shapes(part);
        let leaders: Vec<&str> =
            shapes.iter().filter(|_| shapes.len() > 1).map(|shape| shape.text("/required/0")).collect();
        let mut keys = leaders.clone();
        for key in shapes.iter().flat_map(keys_of) {
            keys.extend((!keys.contains(&key)).then_some(key));
        }
        let row = |key: &str| {
            let own = shapes.iter().rev().find_map(|shape| shape["properties"].get(key)).unwrap();
            let name =
                if part.items("/required").contains(&key.into()) { format!("**`{key}`**") } else { format!("`{key}`") };
            let meaning =
                own.get("description").unwrap_or(&self.resolve(own)["description"]).text("").replace('\n', " ");
            let owners = leaders.iter().zip(shapes).filter(|(_, shape)| shape["properties"].get(key).is_some());
            let owners: Vec<&str> = owners.map(|(leader, _)| *leader).collect();
            let beside = match (leaders.contains(&key), owners == leaders) {
                (true, _) => String::new(),
                (false, true) => "any".to_owned(),
                (false, false) => code(owners),
            };
            [name, self.value(own), meaning].into_iter().chain((!leaders.is_empty()).then_some(beside)).collect()
        };
        let heading = ["key", "value", "meaning", "beside"];
        table(&heading[..if leaders.is_empty() { 3 } else { 4 }], keys.into_iter().map(row))
    }

    fn resolve<'s>(&'s self, part: &'s Value) -> &'s Value {
        part["$ref"].as_str().map_or(part, |reference| self.0.pointer(&reference[1..]).unwrap())
    }

    fn value(&self, part: &Value) -> String {
        match self.forms(part).split_last().unwrap() {
            (only, []) => only.clone(),
            (last, others) => format!("{} or {last}", others.join(", ")),
        }
    }

    /// The ways to write a value.
    fn forms(&self, part: &Value) -> Vec<String> {
        if let Some((_, name)) = part.text("/$ref").rsplit_once('/') {
            return self.named(name, self.resolve(part));
        }
        if let Some(words) = part["enum"].as_array() {
            return words.iter().map(|word| code([word.to_string().trim_matches('"')])).collect();
        }
        if let Some(parts) = part["anyOf"].as_array().or(part["allOf"].as_array()) {
            let (lists, singles): (Vec<&Value>, Vec<&Value>) =
                parts.iter().partition(|part| part.get("items").is_some());
            let mut forms: Vec<String> = singles.into_iter().flat_map(|part| self.forms(part)).collect();
            for list in lists {
                let is_of_the_same = forms == self.forms(&list["items"]);
                match forms.last_mut().filter(|_| is_of_the_same) {
                    Some(last) => *last += " …",
                    None => forms.extend(self.forms(list)),
                }
            }
            return forms;
        }
        for (key, container) in [("items", "list"), ("additionalProperties", "map")] {
            if let Some(inner) = part.get(key) {
                return vec![format!("{container} of {}", self.value(inner))];
            }
        }
        let types = part["type"].as_array().map_or(std::slice::from_ref(&part["type"]), Vec::as_slice);
        let word = |name: &Value| match name.text("") {
            "string" => Some("text"),
            "integer" => Some("number"),
            "boolean" => Some("boolean"),
            "object" => Some("map"),
            "array" => Some("list"),
            _ => None,
        };
        types.iter().filter_map(word).map(str::to_owned).collect()
    }

    /// Some definitions read better by name than spelt out.
    fn named(&self, name: &str, definition: &Value) -> Vec<String> {
        vec![match (name, definition["title"].as_str()) {
            (_, Some(title)) => format!("[{title}](#{})", title.to_lowercase().replace(' ', "-")),
            ("variable", _) => return Vec::new(),
            ("range", _) => "[range](matrix.md#ranges)".to_owned(),
            ("objects", _) => "path …, object … or [Object name](#object-name)".to_owned(),
            ("helm-version", _) => "version".to_owned(),
            ("text" | "duration" | "path" | "object" | "version" | "minor" | "quantity" | "rule", _) => name.to_owned(),
            _ => return self.forms(definition),
        }]
    }
}
