//! Tells a refusal that the values or this one cluster caused from one that the template did.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Excuse;
use crate::model::object::{Json, is_blank};
use crate::model::observation::{Cause, Refusal};
use crate::model::rendered::Rendered;

/// A chart's templates, by their paths.
pub type Sources = BTreeMap<String, String>;

/// Address families, ranges and namespaces are the cluster's to have.
pub fn blames_the_cluster(message: &str) -> bool {
    let signs = [
        "not configured on this cluster",
        "cluster is not configured",
        "not configured for dual-stack",
        "IP is not in the valid range",
        "does not match the current range",
        "already allocated",
    ];
    signs.iter().any(|sign| message.contains(sign))
        || (message.starts_with("namespaces \"") && message.ends_with("not found"))
}

/// What pods need, and whoever gives the values is to supply.
pub fn names_something_missing(message: &str) -> bool {
    ["error looking up service account", "no PriorityClass with name", "RuntimeClass \""]
        .iter()
        .any(|sign| message.contains(sign))
}

pub fn for_refusal(rendered: &Rendered, refusal: &Refusal, sources: &Sources) -> Excuse {
    let mut causes = refusal.causes.iter().filter(|cause| !cause.field.is_empty()).peekable();
    if names_something_missing(&refusal.message) {
        return Excuse::FurtherValues;
    }
    if causes.peek().is_none() {
        // A value that cannot be decoded is not named, so any empty text may be the one.
        let may_be_empty = ["quantities must match", "\"\"", "empty", "cannot unmarshal string"]
            .iter()
            .any(|sign| refusal.message.contains(sign));
        return if may_be_empty && holds_empty_text(&rendered.object) { Excuse::Switch } else { Excuse::None };
    }
    // One empty value often drags further causes along, such as a mount of the volume that was refused.
    if causes.any(|cause| is_left_empty(rendered, cause, sources)) { Excuse::FurtherValues } else { Excuse::None }
}

fn holds_empty_text(value: &Value) -> bool {
    *value == "" || value.entries("").map(|(_, value)| value).chain(value.items("")).any(holds_empty_text)
}

fn is_empty(value: &Value) -> bool {
    is_blank(value)
        || *value == ""
        || value.as_array().is_some_and(|items| items.iter().any(|item| item.is_null() || *item == ""))
}

fn is_left_empty(rendered: &Rendered, cause: &Cause, sources: &Sources) -> bool {
    let mut value = &rendered.object;
    for key in cause.field.split(['.', '[']).map(|key| key.trim_end_matches(']')).filter(|key| !key.is_empty()) {
        match value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?)) {
            Some(below) => value = below,
            // A field that is not there at all was left out for want of a value only if the template can write it.
            None => return is_empty(value) || has_empty_field(value) || can_write(rendered, key, sources),
        }
    }
    // A name that was put together from an empty value is left with a loose end.
    let has_loose_end = value.as_str().is_some_and(|text| {
        text.starts_with(['-', '.', ':']) || text.ends_with(['-', '.', ':', '/']) || text.contains("<no value>")
    });
    let asks_for_more = ["must be specified", "must specify", "at least one", "Required value"]
        .iter()
        .any(|sign| cause.message.contains(sign));
    is_empty(value) || has_loose_end || has_empty_field(value) || (asks_for_more && !value.is_string())
}

fn has_empty_field(value: &Value) -> bool {
    value.entries("").any(|(_, value)| value.is_null() || *value == "")
}

fn can_write(rendered: &Rendered, key: &str, sources: &Sources) -> bool {
    let is_helper = |file: &str| file.rsplit('/').next().is_some_and(|name| name.starts_with('_'));
    let conditional = |text: &String| text.contains(&format!("{key}:")) || text.contains(&format!(".{key}"));
    !sources.contains_key(&rendered.file)
        || sources
            .iter()
            .filter(|(file, _)| **file == rendered.file || is_helper(file))
            .map(|(_, text)| text)
            .any(conditional)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_empty_value_is_excused_and_a_field_that_the_template_lacks_is_not() {
        let sources = Sources::from([("templates/a.yaml".to_owned(), "host: {{ .Values.host }}".to_owned())]);
        let excuse = |object: Value, field: &str| {
            let causes = vec![Cause { field: field.to_owned(), message: "Required value".to_owned() }];
            let refusal = Refusal { code: 422, reason: String::new(), message: String::new(), causes };
            for_refusal(&Rendered::new(object, "templates/a.yaml".to_owned()), &refusal, &sources)
        };
        assert_eq!(excuse(json!({ "rules": [{ "host": "" }] }), "rules[0].host"), Excuse::FurtherValues);
        assert_eq!(excuse(json!({ "rules": [{ "path": "/" }] }), "rules[0].host"), Excuse::FurtherValues);
        assert_eq!(excuse(json!({ "rules": [{ "path": "/" }] }), "rules[0].pathType"), Excuse::None);
    }
}
