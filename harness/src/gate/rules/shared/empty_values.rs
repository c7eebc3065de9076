//! Tells a refusal that the values caused from one that the template did. It goes by the object, by the structure of
//! the refusal and by further dry runs, since servers reword their messages.

use serde_json::Value;

use super::context::Templates;
use crate::gate::facts::Remedy;
use crate::gate::fault::Fixable;
use crate::model::object::{Json, is_blank};
use crate::model::observation::{Cause, Refusal};
use crate::model::rendered::Rendered;

const REQUIRED: &str = "FieldValueRequired";

pub fn what_would_fix(
    rendered: &Rendered,
    refusal: &Refusal,
    remedy: Option<Remedy>,
    templates: &Templates,
) -> Fixable {
    // One empty value often drags further causes along, such as a mount of the volume that was refused.
    let mut causes = refusal.causes.iter().filter(|cause| !cause.field.is_empty());
    match remedy {
        Some(Remedy::MissingObject) => Fixable::ByMoreValues,
        Some(Remedy::FilledText) => Fixable::ByLeavingTheSwitchOff,
        _ if causes.any(|cause| is_left_empty(rendered, cause, templates)) => Fixable::ByMoreValues,
        _ => Fixable::OnlyInTheTemplate,
    }
}

/// For the refusal of a pod, whose fields lie below its workload's template.
pub fn is_left_empty_in(template: &Value, cause: &Cause) -> bool {
    cause.reason == REQUIRED || keys(cause).try_fold(template, below).is_some_and(|value| *value == "")
}

fn keys(cause: &Cause) -> impl Iterator<Item = &str> {
    cause.field.split(['.', '[']).map(|key| key.trim_end_matches(']')).filter(|key| !key.is_empty())
}

fn below<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?))
}

fn is_empty(value: &Value) -> bool {
    is_blank(value)
        || *value == ""
        || value.as_array().is_some_and(|items| items.iter().any(|item| item.is_null() || *item == ""))
}

fn is_left_empty(rendered: &Rendered, cause: &Cause, templates: &Templates) -> bool {
    let mut value = &rendered.object;
    for key in keys(cause) {
        match below(value, key) {
            Some(below) => value = below,
            // A field that is not there at all was left out for want of a value only if the template can write it.
            None => return is_empty(value) || has_empty_field(value) || can_write(rendered, key, templates),
        }
    }
    // A name that was put together from an empty value is left with a loose end.
    let has_loose_end = value.as_str().is_some_and(|text| {
        text.starts_with(['-', '.', ':']) || text.ends_with(['-', '.', ':', '/']) || text.contains("<no value>")
    });
    let asks_for_more =
        (cause.reason == REQUIRED && !value.is_string()) || lacks_all_that_is_named(rendered, value, cause, templates);
    is_empty(value) || has_loose_end || has_empty_field(value) || asks_for_more
}

/// For a complaint about a whole map, such as that one of two fields must be there. It holds where the template can
/// write a field that the complaint names, and the map has none of those.
fn lacks_all_that_is_named(rendered: &Rendered, map: &Value, cause: &Cause, templates: &Templates) -> bool {
    let is_of_fields = map.is_object() && !keys(cause).any(|key| ["labels", "annotations", "selector"].contains(&key));
    // The complaint follows a dump of the value.
    let complaint = cause.message.rsplit(": ").next().unwrap_or_default();
    let mut words = complaint.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3);
    let is_written = |word: &str| templates.get(&rendered.file).is_none_or(|text| text.contains(&format!("{word}:")));
    is_of_fields && words.clone().all(|word| map.get(word).is_none()) && words.any(is_written)
}

fn has_empty_field(value: &Value) -> bool {
    value.entries("").any(|(_, value)| value.is_null() || *value == "")
}

fn can_write(rendered: &Rendered, key: &str, templates: &Templates) -> bool {
    let is_helper = |file: &str| file.rsplit('/').next().is_some_and(|name| name.starts_with('_'));
    let conditional = |text: &String| text.contains(&format!("{key}:")) || text.contains(&format!(".{key}"));
    !templates.contains_key(&rendered.file)
        || templates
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
    fn an_empty_value_needs_more_values_and_a_field_that_the_template_lacks_is_not() {
        let templates = Templates::from([("templates/a.yaml".to_owned(), "host: {{ .Values.host }}".to_owned())]);
        let fixable = |object: Value, field: &str| {
            let causes = vec![Cause { field: field.to_owned(), reason: REQUIRED.to_owned(), message: String::new() }];
            let refusal = Refusal { code: 422, reason: String::new(), message: String::new(), causes };
            what_would_fix(&Rendered::new(object, "templates/a.yaml".to_owned()), &refusal, None, &templates)
        };
        assert_eq!(fixable(json!({ "rules": [{ "host": "" }] }), "rules[0].host"), Fixable::ByMoreValues);
        assert_eq!(fixable(json!({ "rules": [{ "path": "/" }] }), "rules[0].host"), Fixable::ByMoreValues);
        assert_eq!(fixable(json!({ "rules": [{ "path": "/" }] }), "rules[0].pathType"), Fixable::OnlyInTheTemplate);
    }
}
