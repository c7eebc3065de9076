//! Whether an object holds all that a pattern asks for, as `assert` and `absent` mean it.

use serde_json::{Map, Value};

use super::compare::{likeness, same_number};
use super::object::{Json, is_blank};
use super::quantity;

/// Maps and lists of the user's own text, which the server never respells as a quantity.
const FREE_TEXT: [&str; 8] = ["labels", "annotations", "matchLabels", "selector", "data", "env", "args", "command"];

/// With `exact`, each top-level field that the pattern names, and each field of `metadata`, must be whole.
pub fn matches(pattern: &Value, object: &Value, exact: bool) -> bool {
    let rules = Rules { exact, free_text: false };
    pattern.entries("").all(|(key, wanted)| match key.as_str() {
        "metadata" => wanted.entries("").all(|(field, wanted)| rules.below(field).hold(wanted, &object[key][field])),
        _ => rules.below(key).hold(wanted, &object[key]),
    })
}

#[derive(Clone, Copy)]
struct Rules {
    exact: bool,
    free_text: bool,
}

impl Rules {
    fn below(self, key: &str) -> Self {
        Self { free_text: self.free_text || FREE_TEXT.contains(&key), ..self }
    }

    fn hold(self, wanted: &Value, actual: &Value) -> bool {
        match (wanted, actual) {
            // `emptyDir: {}` asks for that field, and `[]` for no items. Containment would let both match anything.
            (Value::Object(fields), Value::Null) if fields.is_empty() && !self.exact => false,
            (Value::Array(items), _) if items.is_empty() => is_blank(actual),
            (Value::Null, _) | (_, Value::Null) => is_blank(wanted) && is_blank(actual),
            (Value::Object(fields), Value::Object(present)) => {
                fields.iter().all(|(key, value)| self.below(key).hold(value, &actual[key]))
                    && (!self.exact || present.iter().all(|(key, value)| fields.contains_key(key) || is_blank(value)))
            }
            (Value::Array(wanted), Value::Array(actual)) if self.exact => {
                wanted.len() == actual.len() && wanted.iter().zip(actual).all(|(a, b)| self.hold(a, b))
            }
            (Value::Array(wanted), Value::Array(actual)) => {
                self.assign(wanted, actual).iter().flatten().count() == wanted.len()
            }
            _ => {
                wanted == actual
                    || same_number(wanted, actual)
                    || (!self.free_text && quantity::is_respelled(wanted, actual))
            }
        }
    }

    /// For each actual item, the wanted one that it satisfies. No item serves twice, so an earlier choice gives way
    /// when a later wish needs it.
    fn assign(self, wanted: &[Value], actual: &[Value]) -> Vec<Option<usize>> {
        fn place(wish: usize, fits: &[Vec<usize>], owners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
            fits[wish].iter().any(|&at| {
                let free = !std::mem::replace(&mut tried[at], true)
                    && owners[at].is_none_or(|owner| place(owner, fits, owners, tried));
                if free {
                    owners[at] = Some(wish);
                }
                free
            })
        }
        let fitting = |wish: &Value| (0..actual.len()).filter(|at| self.hold(wish, &actual[*at])).collect();
        let fits: Vec<Vec<usize>> = wanted.iter().map(fitting).collect();
        let mut owners = vec![None; actual.len()];
        for wish in 0..wanted.len() {
            place(wish, &fits, &mut owners, &mut vec![false; actual.len()]);
        }
        owners
    }
}

/// The object cut down to the pattern's shape, so that a diff of the two shows only what does not match.
pub fn project(pattern: &Value, object: &Value, exact: bool) -> Value {
    let rules = Rules { exact, free_text: false };
    let field = |(key, wanted): (&String, &Value)| {
        let rules = Rules { exact: exact && key != "metadata", ..rules.below(key) };
        (key.clone(), cut(wanted, &object[key], rules))
    };
    let mut cut_down: Value = pattern.entries("").map(field).filter(|(_, value)| !value.is_null()).collect();
    for (key, _) in pattern.entries("/metadata").filter(|_| exact) {
        cut_down.set(&["metadata", key], object["metadata"][key].clone());
    }
    cut_down
}

fn cut(wanted: &Value, actual: &Value, rules: Rules) -> Value {
    match (wanted, actual) {
        _ if rules.hold(wanted, actual) => wanted.clone(),
        _ if rules.exact => actual.clone(),
        (Value::Object(fields), Value::Object(_)) => {
            let kept = fields.iter().filter(|(key, value)| actual.get(key).is_some() || is_blank(value));
            Value::Object(
                kept.map(|(key, value)| (key.clone(), cut(value, &actual[key], rules.below(key))))
                    .collect::<Map<_, _>>(),
            )
        }
        (Value::Array(wanted), Value::Array(actual)) => {
            let mut owners = rules.assign(wanted, actual);
            let mut items = Vec::new();
            for (index, wish) in wanted.iter().enumerate() {
                let spare = (0..actual.len()).filter(|at| owners[*at].is_none());
                if owners.contains(&Some(index)) {
                    items.push(wish.clone());
                } else if let Some(at) = spare.rev().max_by_key(|at| likeness(wish, &actual[*at])) {
                    owners[at] = Some(index);
                    items.push(cut(wish, &actual[at], rules));
                }
            }
            Value::Array(items)
        }
        _ => actual.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lists_match_by_containment_and_no_item_serves_twice() {
        let object = json!({"l": [{"a": 1, "b": 2}, {"a": 1}]});
        assert!(matches(&json!({"l": [{"a": 1}, {"b": 2}]}), &object, false));
        assert!(!matches(&json!({"l": [{"b": 2}, {"b": 2}]}), &object, false));
    }

    #[test]
    fn exact_wants_whole_fields() {
        let object = json!({"metadata": {"name": "a", "uid": "1"}, "data": {"a": "1", "b": "2"}});
        assert!(!matches(&json!({"data": {"a": "1"}}), &object, true));
        assert!(matches(&json!({"metadata": {"name": "a"}, "data": {"a": "1", "b": "2"}}), &object, true));
    }

    #[test]
    fn a_missing_field_matches_null_but_not_false() {
        assert!(matches(&json!({"spec": {"hostUsers": null}}), &json!({"spec": {"a": 1}}), false));
        assert!(!matches(&json!({"spec": {"hostUsers": false}}), &json!({"spec": {"a": 1}}), false));
    }

    #[test]
    fn quantities_match_by_amount_but_text_by_spelling() {
        assert!(matches(&json!({"cpu": 0.5}), &json!({"cpu": "500m"}), false));
        assert!(!matches(&json!({"data": {"v": "1.0"}}), &json!({"data": {"v": "1"}}), false));
    }

    #[test]
    fn a_projection_differs_only_where_the_match_fails() {
        let object = json!({"a": 1, "x": 0, "l": [{"n": "p", "v": 1}, {"n": "q", "v": 2, "x": 0}]});
        assert_eq!(
            project(&json!({"a": 1, "l": [{"n": "q", "v": 3}]}), &object, false),
            json!({"a": 1, "l": [{"n": "q", "v": 2}]})
        );
    }
}
