//! The part of a server's OpenAPI document that names the fields, and says how lists are merged.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Api;
use super::request::Request;
use crate::model::error::{Context, Result};
use crate::model::kinds::is_built_in;

#[derive(Default, Deserialize)]
pub struct Schemas {
    definitions: HashMap<String, Schema>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Schema {
    #[serde(rename = "$ref")]
    reference: Option<String>,
    properties: HashMap<String, Schema>,
    items: Option<Box<Schema>>,
    #[serde(rename = "type")]
    type_name: Value,
    format: Option<String>,
    required: Vec<String>,
    #[serde(rename = "additionalProperties")]
    entries: Value,
    #[serde(rename = "x-kubernetes-patch-merge-key")]
    pub merge_key: Option<String>,
    #[serde(rename = "x-kubernetes-patch-strategy")]
    strategy: String,
    #[serde(rename = "x-kubernetes-group-version-kind")]
    kinds: Vec<Kind>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    takes_any_field: bool,
}

#[derive(Deserialize)]
struct Kind {
    group: String,
    version: String,
    kind: String,
}

impl Schema {
    pub fn has_strategy(&self, strategy: &str) -> bool {
        self.strategy.split(',').any(|own| own == strategy)
    }
}

impl Schemas {
    pub fn of_kind(&self, api_version: &str, kind: &str) -> Option<&Schema> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let describes =
            |schema: &&Schema| schema.kinds.iter().any(|k| k.group == group && k.version == version && k.kind == kind);
        self.definitions.values().find(describes)
    }

    /// A field of a map, or of the items of a list.
    pub fn field<'a>(&'a self, parent: &'a Schema, key: &str) -> Option<&'a Schema> {
        self.holder(parent).properties.get(key)
    }

    /// The fields of a map, or of the items of a list. Empty where it takes any.
    pub fn keys_of<'a>(&'a self, parent: &'a Schema) -> Vec<&'a str> {
        let holder = self.holder(parent);
        let mut keys: Vec<&str> =
            if holder.takes_any_field { Vec::new() } else { holder.properties.keys().map(String::as_str).collect() };
        keys.sort_unstable();
        keys
    }

    /// The JSON schema of a field of one of Kubernetes' own kinds, with no references and only the required fields. Null
    /// where there is no such field. With no `api_version` that fits, the kind's most stable one is taken.
    pub fn of_field(&self, api_version: &str, kind: &str, keys: &[String]) -> Value {
        let has_it = |schema: &Schema| schema.kinds.iter().any(|own| own.kind == kind && is_built_in(&own.group));
        let is_foreign = api_version.split_once('/').is_some_and(|(group, _)| !is_built_in(group));
        let named = self.definitions.iter().filter(|(_, schema)| !is_foreign && has_it(schema));
        let best = named.min_by_key(|(name, _)| (name.contains("alpha"), name.contains("beta"), Reverse(*name)));
        let field = best.and_then(|(_, root)| keys.iter().try_fold(root, |parent, key| self.field(parent, key)));
        field.map_or(Value::Null, |field| self.written_out(field, 4))
    }

    fn written_out(&self, schema: &Schema, depth: usize) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return Value::Null };
        if let Some(items) = &schema.items {
            return json!({ "type": "array", "items": self.written_out(items, depth) });
        }
        let own = self.holder(schema);
        let required = own
            .required
            .iter()
            .filter_map(|key| Some((key.clone(), self.written_out(own.properties.get(key)?, depth))));
        let mut written = json!({
            "type": own.type_name, "required": own.required, "properties": required.collect::<Value>(), "additionalProperties": own.entries,
        });
        own.format.iter().for_each(|format| written["format"] = format.as_str().into());
        written
    }

    /// The whole JSON schema of one of Kubernetes' own kinds, written as a CRD would have it.
    pub fn in_full(&self, api_version: &str, kind: &str) -> Value {
        self.of_kind(api_version, kind).map_or(Value::Null, |root| self.with_every_field(root, &[]))
    }

    /// `above` are the definitions that it lies within, since some hold themselves.
    fn with_every_field(&self, schema: &Schema, above: &[&str]) -> Value {
        if let Some(items) = &schema.items {
            return json!({ "type": "array", "items": self.with_every_field(items, above) });
        }
        let (name, own) = (schema.reference.as_deref().unwrap_or_default(), self.holder(schema));
        if name.ends_with(".Quantity") {
            return json!({ "type": "string", "enum": ["1"] });
        }
        if !name.is_empty() && above.contains(&name) {
            return json!({ "type": "object" });
        }
        let (above, mut written) =
            (&[above, &[name]].concat(), json!({ "type": own.type_name, "required": own.required }));
        match own.format.as_deref() {
            Some("int-or-string") => written["x-kubernetes-int-or-string"] = true.into(),
            Some(_) if name.ends_with(".MicroTime") => written["enum"] = json!(["2024-01-02T03:04:05.000000Z"]),
            format => written["format"] = format.into(),
        }
        for key in self.keys_of(own) {
            written["properties"][key] = self.with_every_field(&own.properties[key], above);
        }
        if let Ok(entries) = Schema::deserialize(&own.entries) {
            written["additionalProperties"] = self.with_every_field(&entries, above);
        }
        written
    }

    fn holder<'a>(&'a self, parent: &'a Schema) -> &'a Schema {
        let holder = parent.items.as_deref().unwrap_or(parent);
        holder
            .reference
            .as_deref()
            .and_then(|reference| self.definitions.get(reference.rsplit('/').next()?))
            .unwrap_or(holder)
    }
}

impl Api {
    /// The document is several megabytes, so it is fetched only when a step needs it.
    pub async fn schemas(&self) -> Result<Arc<Schemas>> {
        let mut known = self.schemas.lock().await;
        if let Some(schemas) = &*known {
            return Ok(schemas.clone());
        }
        let (_, bytes) = self.send_raw(&Request::get("/openapi/v2")).await?;
        Ok(known.insert(serde_json::from_slice(&bytes).context("read the server's OpenAPI document")?).clone())
    }
}
