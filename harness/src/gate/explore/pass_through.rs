//! Tells whether a field of an object holds a made-up value that the template has only passed through.

use serde_json::Value;

use super::samples::{MARK, marker};
use crate::gate::templates::is_truthy;
use crate::model::object::Json;
use crate::model::values::{Assignments, Keys};

/// What stands on the way to a field, from the object down, as far as the field is there.
pub struct Way<'a> {
    parts: Vec<&'a Value>,
    is_whole: bool,
}

impl<'a> Way<'a> {
    /// A server-side apply picks a list's item as in `[name="app"]`, and a key may itself hold dots.
    pub fn to(object: &'a Value, field: &str) -> Self {
        let (mut parts, mut rest) = (vec![object], field);
        while let Some((next, after)) = parts.last().and_then(|last| step(last, rest)) {
            parts.push(next);
            rest = after;
        }
        Self { parts, is_whole: rest.is_empty() }
    }

    /// Whether the field lies within a sample that reached the object unharmed.
    pub fn enters_a_sample(&self, values: &Assignments) -> bool {
        let above = &self.parts[1..self.parts.len().saturating_sub(usize::from(self.is_whole)).max(1)];
        above.iter().any(|part| values.values().any(|sample| holds_whole(part, sample)))
    }

    /// Whether the template has only passed a made-up value on to the field. Whoever objects then objects to the value.
    pub fn ends_at_a_value(&self, values: &Assignments) -> bool {
        let Some(end) = self.parts.last().filter(|_| self.is_whole && self.parts.len() > 1) else { return false };
        let is_marked = |part: &Value| part.as_str().is_some_and(is_one_marked_word);
        is_marked(end)
            || end.items("").iter().any(|item| is_marked(item) || is_marked(&item["name"]))
            || values.iter().any(|(keys, value)| {
                is_in(end, value)
                    || holds_whole(end, value)
                    || keys.last().is_some_and(|key| end.get(key) == Some(value))
            })
    }

    /// A text with the marker of each value that stands in the field, or that the server's words quote.
    pub fn markers(&self, words: &str, values: &Assignments) -> String {
        let (end, quoted) = (self.parts[1..].last().copied().unwrap_or(&Value::Null), quoted(words).map(Value::from));
        let is_there = |(keys, value): &(&Keys, &Value)| {
            self.parts.iter().any(|part| holds_whole(part, value))
                || self
                    .parts
                    .iter()
                    .rev()
                    .take(2)
                    .any(|part| self.is_whole && keys.last().is_some_and(|key| part.get(key) == Some(value)))
                || quoted.as_ref().is_some_and(|word| is_in(word, value))
        };
        let own = values.iter().filter(is_there).map(|(keys, _)| marker(keys));
        own.chain((self.is_whole && self.parts.len() > 2).then(|| end.to_string())).collect()
    }
}

/// Whether the value that the server quotes was made up. It may name another field than the one that was sent, or none.
pub fn quotes_a_sample(words: &str, values: &Assignments) -> bool {
    quoted(words)
        .is_some_and(|word| is_one_marked_word(word) || values.values().any(|value| is_in(&word.into(), value)))
}

/// A very short word could be anything's.
fn quoted(words: &str) -> Option<&str> {
    words.split('"').nth(1).filter(|word| word.len() > 3)
}

/// Two entries that have been run together are the template's doing.
fn is_one_marked_word(text: &str) -> bool {
    text.contains(MARK) && !text.contains([' ', '['])
}

fn step<'v, 'f>(value: &'v Value, field: &'f str) -> Option<(&'v Value, &'f str)> {
    if let Some((inner, after)) = field.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        let by_key = || {
            let (key, wanted) = inner.split(',').next()?.split_once('=')?;
            value.items("").iter().find(|item| item[key].to_string().as_str() == wanted)
        };
        let found = inner.parse::<usize>().ok().and_then(|at| value.get(at)).or(value.get(inner)).or_else(by_key)?;
        return Some((found, after));
    }
    let field = field.strip_prefix('.').unwrap_or(field);
    let fitting = value.entries("").filter_map(|(key, part)| {
        // The server spells a few fields as Go does, with a capital.
        field
            .split_at_checked(key.len())
            .filter(|(start, _)| start.eq_ignore_ascii_case(key))
            .map(|(_, after)| (part, after))
    });
    fitting.filter(|(_, after)| after.is_empty() || after.starts_with(['.', '['])).min_by_key(|(_, after)| after.len())
}

fn holds_whole(part: &Value, sample: &Value) -> bool {
    match sample {
        _ if !is_truthy(sample) => false,
        Value::Object(fields) => fields.iter().all(|(key, value)| part.get(key) == Some(value)),
        Value::Array(items) => items.iter().all(|item| part.items("").contains(item)),
        _ => false,
    }
}

/// Whether a plain value is, or is a part of, a made-up one.
fn is_in(plain: &Value, value: &Value) -> bool {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    text(plain) == text(value)
        || value.get(text(plain)).is_some()
        || value.entries("").map(|(_, part)| part).chain(value.items("")).any(|part| is_in(plain, part))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::values::keys;

    #[test]
    fn only_what_was_passed_on_is_the_values_fault() {
        let values: Assignments =
            [(keys("service.type"), json!("NodePort")), (keys("pulls"), json!([{ "nam": "a" }]))].into();
        let object = json!({ "spec": { "type": "NodePort", "clusterIP": "None", "containers": [{ "name": "app", "pulls": [{ "nam": "a" }] }] } });
        let way = |field| Way::to(&object, field);
        assert!(way("spec.type").ends_at_a_value(&values));
        assert!(!way("spec.clusterIP").ends_at_a_value(&values) && !way("spec.clusterIPs[0]").ends_at_a_value(&values));
        assert!(way("spec.containers[name=\"app\"].pulls[0].nam").enters_a_sample(&values));
        assert!(way("spec.containers[0].pulls[0].name").enters_a_sample(&values));
        assert!(!way("spec.containers[0].pulls").enters_a_sample(&values));
    }
}
