//! Works out a condition for some values. None means that only Helm can tell.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::Value;

use super::term::{Shape, Term};
use crate::model::object::is_zero;

/// Gives the value under some keys: null where there is none, and None where that is not known.
pub trait Lookup {
    fn get(&self, keys: &[String]) -> Option<Cow<'_, Value>>;
}

pub fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        scalar => !is_zero(scalar),
    }
}

/// Whether a function's result is truthy just when one of its arguments is.
pub fn is_true_if_any_is(function: &str) -> bool {
    ["or", "default", "merge", "concat", "print", "range", "range-keys"].contains(&function)
}

impl Term {
    /// Whether an `if` takes it for true. That is often known where the value itself is not.
    pub fn truth(&self, values: &impl Lookup) -> Option<bool> {
        let any_is = |parts: &[Self], wanted: bool| {
            let mut is_known = true;
            for part in parts {
                match part.truth(values) {
                    Some(truth) if truth == wanted => return Some(true),
                    truth => is_known &= truth.is_some(),
                }
            }
            is_known.then_some(false)
        };
        match self.shape() {
            Shape::Root(_) => Some(true),
            Shape::Dict(entries) => Some(true).filter(|_| !entries.is_empty()),
            Shape::Text(parts) => any_is(parts, true),
            Shape::If { condition, then, otherwise, .. } => match condition.truth(values) {
                Some(holds) => if holds { then } else { otherwise }.truth(values),
                None => then.truth(values).filter(|truth| otherwise.truth(values) == Some(*truth)),
            },
            Shape::Call(name, arguments) => match (name.as_str(), &arguments[..]) {
                ("not" | "empty", [only]) => only.truth(values).map(|truth| !truth),
                ("and", _) => any_is(arguments, false).map(|has_a_false| !has_a_false),
                _ if is_true_if_any_is(name) => any_is(arguments, true),
                ("append", _) => Some(true),
                ("tpl", [text, _]) | ("required", [_, text]) => text.truth(values),
                _ => self.value(values).map(|value| is_truthy(&value)),
            },
            _ => self.value(values).map(|value| is_truthy(&value)),
        }
    }

    pub fn value<'v>(&'v self, values: &'v impl Lookup) -> Option<Cow<'v, Value>> {
        match self.shape() {
            Shape::Unknown | Shape::Root(_) | Shape::Dict(_) => None,
            Shape::Literal(value) => Some(Cow::Borrowed(value)),
            Shape::Value(keys) => values.get(keys),
            Shape::If { condition, then, otherwise, .. } => {
                if condition.truth(values)? { then } else { otherwise }.value(values)
            }
            Shape::Printed(term, _) => Some(Cow::Owned(printed(&*term.value(values)?)?.into())),
            Shape::Text(parts) => {
                let text: Option<String> = parts.iter().map(|part| printed(&*part.value(values)?)).collect();
                Some(Cow::Owned(text?.into()))
            }
            Shape::Call(name, arguments) => match name.as_str() {
                "not" | "empty" => Some(Cow::Owned(self.truth(values).filter(|_| arguments.len() == 1)?.into())),
                "discard" => Some(Cow::Owned("".into())),
                "and" => first(arguments.iter(), false, values),
                "or" => first(arguments.iter(), true, values),
                "default" => first(arguments.iter().rev(), true, values),
                "tpl" => arguments.first()?.value(values).filter(|text| !text.to_string().contains("{{")),
                "required" => arguments.last()?.value(values),
                _ => {
                    let arguments: Option<Vec<_>> = arguments.iter().map(|term| term.value(values)).collect();
                    apply(name, &Vec::from_iter(arguments?.iter().map(AsRef::as_ref))).map(Cow::Owned)
                }
            },
        }
    }
}

/// The first term with this truth, or else the last.
fn first<'v>(
    mut terms: impl DoubleEndedIterator<Item = &'v Term>,
    wanted: bool,
    values: &'v impl Lookup,
) -> Option<Cow<'v, Value>> {
    let last = terms.next_back()?;
    for term in terms {
        if term.truth(values)? == wanted {
            return term.value(values);
        }
    }
    last.value(values)
}

fn printed(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(_) | Value::Object(_) => None,
    }
}

/// The functions of Go and Sprig that conditions are usually made of.
fn apply(name: &str, arguments: &[&Value]) -> Option<Value> {
    let order = |a: &Value, b: &Value| a.as_f64()?.partial_cmp(&b.as_f64()?);
    let is_equal = |a: &Value, b: &Value| a == b || order(a, b) == Some(Ordering::Equal);
    Some(match (name, arguments) {
        ("eq", [first, others @ ..]) => others.iter().any(|other| is_equal(first, other)).into(),
        ("ne", [a, b]) => (!is_equal(a, b)).into(),
        ("lt", [a, b]) => order(a, b)?.is_lt().into(),
        ("le", [a, b]) => order(a, b)?.is_le().into(),
        ("gt", [a, b]) => order(a, b)?.is_gt().into(),
        ("ge", [a, b]) => order(a, b)?.is_ge().into(),
        ("int" | "int64" | "float64" | "atoi", [only]) => printed(only)?.parse::<f64>().unwrap_or_default().into(),
        ("len", [Value::Array(items)]) => items.len().into(),
        ("len", [Value::Object(fields)]) => fields.len().into(),
        ("len", [Value::String(text)]) => text.len().into(),
        ("toString", [only]) if !only.is_null() => printed(only)?.into(),
        ("lower", [Value::String(text)]) => text.to_lowercase().into(),
        ("upper", [Value::String(text)]) => text.to_uppercase().into(),
        ("trim", [Value::String(text)]) => text.trim().into(),
        ("contains", [Value::String(part), Value::String(text)]) => text.contains(part).into(),
        ("has", [item, Value::Array(items)]) => items.contains(item).into(),
        ("kindIs" | "typeIs", [Value::String(kind), value]) => match kind.as_str() {
            "string" => value.is_string(),
            "bool" => value.is_boolean(),
            "float64" => value.is_number(),
            "invalid" | "<nil>" => value.is_null(),
            "slice" | "[]interface {}" => value.is_array(),
            "map" | "map[string]interface {}" => value.is_object(),
            _ => return None,
        }
        .into(),
        ("list", items) => items.iter().copied().cloned().collect(),
        ("append", [Value::Array(items), item]) => items.iter().chain([*item]).cloned().collect(),
        ("without", [Value::Array(items), gone @ ..]) => {
            items.iter().filter(|own| !gone.contains(own)).cloned().collect()
        }
        ("join", [Value::String(glue), Value::Array(items)]) => {
            items.iter().map(printed).collect::<Option<Vec<_>>>()?.join(glue).into()
        }
        _ => return None,
    })
}
