//! The few lines of a template and of its output that a finding shows. Neither shows a Secret's values.

use serde_json::{Value, json};

use crate::model::finding::Excerpt;
use crate::model::object::Json;
use crate::model::pattern;
use crate::model::values::{Assignments, nested};
use crate::redact::{self, SECRET};

/// Lines on either side of the fault.
const AROUND: usize = 2;
const LONGEST_LINE: usize = 160;
const MOST_ITEMS: usize = 6;
const CUT: &str = "…";

/// The lines around one, within its YAML document. `redact` gets the whole text, so that it misses no value that runs
/// over several lines.
pub fn lines_around(text: &str, line: usize, redact: impl Fn(&str) -> String) -> Option<Excerpt> {
    let redacted = redact(text);
    // Such a value has taken lines with it, and the numbers would be wrong.
    let (lines, at) = (
        Vec::from_iter(redacted.lines()),
        line.checked_sub(1).filter(|_| redacted.lines().count() == text.lines().count())?,
    );
    let is_a_separator = |line: &&str| line.starts_with("---");
    let start = lines.get(..=at)?.iter().rposition(is_a_separator).map_or(0, |separator| (separator + 1).min(at));
    let end = lines[at + 1..].iter().position(is_a_separator).map_or(lines.len(), |length| at + 1 + length);
    let is_a_secret =
        lines[start..end].iter().any(|line| line.trim_start().starts_with("kind:") && line.contains("Secret"));
    let shown = |line: &&str| match *line {
        line if line.len() > LONGEST_LINE => {
            format!("{}{CUT}", &line[..line.find(':').map_or(0, |colon| colon + 1).min(line.floor_char_boundary(60))])
        }
        line if is_a_secret && !is_harmless(line) => redact::without_values(line, &(0..0), [0, 0]).0,
        line => line.trim_end().to_owned(),
    };
    let first = start.max(at.saturating_sub(AROUND));
    Some(Excerpt {
        line: first + 1,
        text: lines[first..end.min(at + AROUND + 1)].iter().map(shown).collect::<Vec<_>>().join("\n"),
    })
}

/// A line of a Secret's header, or one that takes its value from elsewhere.
fn is_harmless(line: &str) -> bool {
    ["apiVersion:", "kind:", "type:"].iter().any(|key| line.starts_with(key))
        || (line.contains("{{") && !line.contains(['"', '`']))
}

/// The object with nothing but the way to a field and what is there. Where the field is missing, what stands in its place.
pub fn fragment(object: &Value, field: &str) -> Option<Value> {
    let header = json!({ "apiVersion": object["apiVersion"], "kind": object["kind"] });
    if ["apiVersion", "kind"].contains(&field) {
        return Some(header);
    }
    // A server-side apply picks a list's item as in `[name="app"]`.
    let steps: Vec<&str> =
        field.split(['.', '[']).map(|step| step.trim_end_matches(']')).filter(|step| !step.is_empty()).collect();
    object.get(steps.first()?)?;
    let mut fragment = below(object, &steps);
    if object["kind"] == "Secret" {
        let values = ["data", "stringData"].into_iter().filter_map(|key| Some((key, fragment.get(key)?.clone())));
        for (key, data) in values.collect::<Vec<_>>() {
            fragment[key] = data.entries("").map(|(name, _)| (name.clone(), Value::from(SECRET))).collect();
        }
    }
    Some(fragment)
}

fn below(value: &Value, steps: &[&str]) -> Value {
    let next = |step: &str| match (value, step.split_once('=')) {
        (Value::Array(items), Some((key, wanted))) => items.iter().find(|item| item[key] == wanted.trim_matches('"')),
        (Value::Array(items), None) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    };
    let Some((step, inner)) = steps.first().and_then(|step| Some((*step, next(step)?))) else {
        return shallow(value, if steps.is_empty() { 3 } else { 1 });
    };
    let inner = below(inner, &steps[1..]);
    match value {
        Value::Array(_) => json!([inner]),
        // An item's name says which it is.
        _ if step != "name" && value["name"].is_string() => json!({ "name": value["name"], step: inner }),
        _ => json!({ step: inner }),
    }
}

fn shallow(value: &Value, depth: usize) -> Value {
    match value {
        Value::Object(fields) if depth > 0 => {
            let shown = fields.iter().take(MOST_ITEMS).map(|(key, part)| (key.clone(), shallow(part, depth - 1)));
            shown.chain((fields.len() > MOST_ITEMS).then(|| (CUT.to_owned(), CUT.into()))).collect()
        }
        Value::Array(items) if depth > 0 => {
            let shown = items.iter().take(MOST_ITEMS).map(|item| shallow(item, depth - 1));
            shown.chain((items.len() > MOST_ITEMS).then(|| CUT.into())).collect()
        }
        // A part of a long text could be a part of a credential, which no mask would know.
        Value::String(text) if text.len() > LONGEST_LINE / 2 || text.contains('\n') => CUT.into(),
        Value::Object(_) | Value::Array(_) => CUT.into(),
        scalar => scalar.clone(),
    }
}

/// Each key and value is redacted by itself and in quotes, where even a short one is known again.
pub fn redacted(value: &Value, redact: &impl Fn(&str) -> String) -> Value {
    let text = |text: &str| {
        let shown = redact(&format!("\"{text}\""));
        shown.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(&shown).to_owned()
    };
    match value {
        Value::Object(fields) => fields.iter().map(|(key, part)| (text(key), redacted(part, redact))).collect(),
        Value::Array(items) => items.iter().map(|item| redacted(item, redact)).collect(),
        Value::String(own) => text(own).into(),
        Value::Number(number) if text(&number.to_string()) != number.to_string() => text(&number.to_string()).into(),
        other => other.clone(),
    }
}

pub fn as_yaml(fragment: &Value, redact: &impl Fn(&str) -> String) -> String {
    yaml_serde::to_string(&redacted(fragment, redact)).unwrap_or_default().trim_end().to_owned()
}

/// Helm reads YAML 1.1, in which more words are booleans and numbers than in the YAML that the library writes.
pub fn as_values_file(values: &Assignments) -> String {
    let text = yaml_serde::to_string(&nested(values)).unwrap_or_default();
    let ambiguous = pattern(r"(?mi)(: |- )(y|n|yes|no|on|off|[0-9][0-9_]*_[0-9_]*)$");
    ambiguous.replace_all(text.trim_end(), "$1'$2'").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(object: Value, field: &str) -> Option<String> {
        fragment(&object, field).map(|fragment| as_yaml(&fragment, &|text| text.replace("\"pin\"", "\"[value]\"")))
    }

    #[test]
    fn a_fragment_is_the_way_to_its_field() {
        let pod = json!({ "spec": { "a": 1, "containers": [{ "name": "x" }, { "name": "app", "image": "i", "args": ["pin"] }] } });
        let expected = "spec:\n  containers:\n  - name: app\n    args:\n    - '[value]'";
        assert_eq!(shown(pod.clone(), "spec.containers[1].args").unwrap(), expected);
        assert_eq!(shown(pod.clone(), r#"spec.containers[name="app"].args"#).unwrap(), expected);
        assert_eq!(shown(pod.clone(), "spec.selector").unwrap(), "spec:\n  a: 1\n  containers: …");
        assert_eq!(shown(pod, "status"), None);
    }

    #[test]
    fn a_secrets_values_are_in_neither_a_fragment_nor_an_excerpt() {
        let secret = json!({ "kind": "Secret", "stringData": { "a b": "x", "c": 1 } });
        assert_eq!(shown(secret, "stringData").unwrap(), "stringData:\n  a b: '[secret]'\n  c: '[secret]'");
        let template =
            "kind: Service\n---\nkind: Secret\ndata:\n  a: abc\n  b: {{ .Values.b }}\n  c: {{ b64enc \"xyz\" }}";
        let excerpt = lines_around(template, 5, str::to_owned).unwrap();
        assert_eq!(excerpt.text, "kind: Secret\ndata:\n  a: ***\n  b: {{ .Values.b }}\n  c: {{ ****** \"***\" }}");
    }

    #[test]
    fn an_excerpt_stays_within_its_document_and_its_file() {
        let around = |line| {
            lines_around("a\n---\nb\nc\n---\nd", line, str::to_owned).map(|excerpt| (excerpt.line, excerpt.text))
        };
        assert_eq!(around(3), Some((3, "b\nc".to_owned())));
        assert_eq!([around(0), around(7)], [None, None]);
    }
}
