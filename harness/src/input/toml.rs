//! Reads TOML into the same nodes as YAML, so that both get the same checks and messages.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::node::{Content, Node};
use crate::model::error::{Place, Result, Source};

pub fn document(source: &Arc<Source>) -> Result<Node> {
    let table = DeTable::parse(&source.text).map_err(|error| {
        let place = Place { source: source.clone(), span: error.span().unwrap_or_default() };
        let help = "text and versions are quoted, as in k8s = [\"1.23\"] and [version.\"1.23\"]";
        place.error(format!("invalid TOML: {}", error.message())).help(help)
    })?;
    Ok(convert(source, table.span(), &DeValue::Table(table.into_inner())))
}

fn convert(source: &Arc<Source>, span: Range<usize>, value: &DeValue) -> Node {
    let place = |span: Range<usize>| Place { source: source.clone(), span };
    let scalar = |value: Value| Content::Scalar { value, typed: source.text[span.clone()].to_owned() };
    let content = match value {
        DeValue::String(text) => Content::text(text.as_ref()),
        DeValue::Integer(number) => scalar(i64::from_str_radix(number.as_str(), number.radix()).ok().into()),
        DeValue::Float(number) => scalar(number.as_str().parse::<f64>().ok().into()),
        DeValue::Boolean(truth) => scalar((*truth).into()),
        DeValue::Datetime(time) => Content::text(time.to_string()),
        DeValue::Array(items) => {
            Content::List(items.iter().map(|item| convert(source, item.span(), item.get_ref())).collect())
        }
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, value)| {
                let key = Node { place: place(key.span()), content: Content::text(key.get_ref().as_ref()) };
                (key, convert(source, value.span(), value.get_ref()))
            });
            Content::Map(entries.collect())
        }
    };
    Node { place: place(span), content }
}
