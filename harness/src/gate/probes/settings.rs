//! Tells whether an object is rejected only because a `false` in the values was no switch, but one of its settings.

use serde_json::Value;

use crate::engine::{Session, objects};
use crate::gate::variants::settings::{switched_back, with_each_true};
use crate::model::error::Result;
use crate::model::observation::{Answer, Refusal};
use crate::model::step::ApplyMode;
use crate::model::values::Switch;

const STRAY: &str = "kubecompat-stray";

/// `switches` are those that the gate turned on.
pub async fn explain_rejection(
    session: &Session<'_>,
    object: &Value,
    refusal: &Refusal,
    switches: &[Switch],
) -> Result<bool> {
    let dry_run = async |edited: &Value| Ok(objects::write(session, edited, ApplyMode::Create, false).await?.answer);
    if let Some(plain) = switched_back(object, switches)
        && matches!(dry_run(&plain).await?, Answer::Written(_))
    {
        return Ok(true);
    }
    if switches.is_empty() || refusal.names_a_field() {
        return Ok(false);
    }
    // Charts also write `false` for a text or a number that is not set. A map such as `labels` keeps a stray key, and
    // there a bare `true` is the template's fault, for want of `quote`.
    let unset =
        with_each_true(object, &|name| switches.iter().any(|switch| is_named_after(name, switch)), &|fields, name| {
            fields.remove(name);
            fields.insert(STRAY.to_owned(), "true".into());
        });
    if let Some(unset) = unset
        && matches!(dry_run(&unset).await?, Answer::Written(written) if !written.stored.to_string().contains(STRAY))
    {
        return Ok(true);
    }
    // No template means `true` as a number, so whatever the field is called, a value was passed through to it.
    for name in names_of_trues(object) {
        let counted = with_each_true(object, &|own| own == name, &|fields, name| fields[name] = 1.into());
        match dry_run(&counted.unwrap_or_default()).await? {
            Answer::Written(_) => return Ok(true),
            Answer::Refused(again)
                if again.names_a_field() && again.causes.iter().all(|cause| cause.field.ends_with(name)) =>
            {
                return Ok(true);
            }
            _ => {}
        }
    }
    Ok(false)
}

/// As `ingressClassName` is after `className`, or `externalName` after `dbExternalName`.
fn is_named_after(field: &str, switch: &Switch) -> bool {
    let (field, key) = (field.to_lowercase(), switch.keys.last().map_or(String::new(), |key| key.to_lowercase()));
    // An environment variable's `value` takes any text, and is part of too many names.
    field == key || (field.len().min(key.len()) > "value".len() && (field.contains(&key) || key.contains(&field)))
}

fn names_of_trues(value: &Value) -> std::collections::BTreeSet<&str> {
    match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, value)| {
                names_of_trues(value).into_iter().chain((*value == true).then_some(name.as_str()))
            })
            .collect(),
        Value::Array(items) => items.iter().flat_map(names_of_trues).collect(),
        _ => Default::default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_named_after_a_switch_that_shares_a_long_part_of_its_name() {
        let is = |field, key: &str| is_named_after(field, &Switch { keys: vec![key.to_owned()], ..Switch::default() });
        assert!(is("ingressClassName", "className") && is("nodePort", "httpNodePort") && is("host", "host"));
        assert!(!is("value", "debug") && !is("value", "defaultValue") && !is("name", "useHostname"));
    }
}
