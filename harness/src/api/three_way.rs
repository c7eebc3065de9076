//! The patch that `kubectl apply` sends for an object that exists: the new object, and the removal of whatever only
//! the last apply had. What others have set stays.

use serde_json::{Value, json};

use super::client::Api;
use super::schema::{Schema, Schemas};
use crate::model::error::Result;
use crate::model::object::Json;

/// `strategic` is false for custom resources, whose lists are replaced whole.
pub async fn client_side_patch(api: &Api, last: &Value, new: &Value, strategic: bool) -> Result<Value> {
    let schemas = if strategic && last != new { api.schemas().await? } else { Default::default() };
    Ok(patch(&schemas, schemas.of_kind(new.text("/apiVersion"), new.text("/kind")), last, new))
}

fn patch(schemas: &Schemas, schema: Option<&Schema>, last: &Value, new: &Value) -> Value {
    let has = |strategy: &str| schema.is_some_and(|schema| schema.has_strategy(strategy));
    match (new, schema.and_then(|schema| schema.merge_key.as_deref())) {
        (Value::Object(fields), _) => {
            let mut result = json!({});
            for (key, _) in last.entries("").filter(|(key, _)| !fields.contains_key(*key)) {
                result[key] = Value::Null;
            }
            for (key, value) in fields {
                let field = schema.and_then(|schema| schemas.field(schema, key));
                // A list that repeats its merge key, as 53/TCP beside 53/UDP does, is spoilt by being merged with itself.
                if last[key] == *value
                    && field.and_then(|field| field.merge_key.as_deref()).is_some_and(|by| repeats(value.items(""), by))
                {
                    continue;
                }
                result[key] = patch(schemas, field, &last[key], value);
                if field.is_some_and(|field| field.has_strategy("merge") && field.merge_key.is_none()) {
                    let gone: Vec<&Value> =
                        last[key].items("").iter().filter(|item| !value.items("").contains(item)).collect();
                    if !gone.is_empty() {
                        result[format!("$deleteFromPrimitiveList/{key}")] = json!(gone);
                    }
                }
            }
            // Choosing another member of a union clears the old one, defaulted or not.
            if has("retainKeys") && last != new && !fields.is_empty() {
                result["$retainKeys"] =
                    fields.iter().filter(|(_, value)| !value.is_null()).map(|(key, _)| key.as_str()).collect();
            }
            result
        }
        (Value::Array(items), Some(key)) if has("merge") => {
            let earlier =
                |item: &Value| last.items("").iter().find(|old| old[key] == item[key]).unwrap_or(&Value::Null);
            let kept = items.iter().map(|item| patch(schemas, schema, earlier(item), item));
            let gone = last.items("").iter().filter(|old| items.iter().all(|item| item[key] != old[key]));
            kept.chain(gone.map(|old| json!({ key: old[key], "$patch": "delete" }))).collect()
        }
        _ => new.clone(),
    }
}

fn repeats(items: &[Value], key: &str) -> bool {
    items.iter().enumerate().any(|(at, item)| items[..at].iter().any(|other| other[key] == item[key]))
}
