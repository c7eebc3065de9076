//! Finds the example that `values.yaml` has in the comments around an empty value.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::object::Json;
use crate::model::pattern;

/// `at` is the index of the key's own line.
pub fn around(lines: &[&str], at: usize, key: &str, default: &Value) -> Option<Value> {
    let after: Vec<String> = lines.get(at + 1..)?.iter().map_while(uncommented).collect();
    let mut before: Vec<String> = lines[..at].iter().rev().map_while(uncommented).collect();
    before.reverse();
    with_its_key(&after, key)
        .or_else(|| below(&after, indent(lines[at]), default))
        .or_else(|| with_its_key(&before, key))
}

/// For a key that is commented out as a whole, among these lines of its map. It must be at the top of its comment.
pub fn commented_out(lines: &[&str], key: &str) -> Option<Value> {
    lines.split(|line| uncommented(line).is_none()).find_map(|block| {
        let block: Vec<String> = block.iter().filter_map(uncommented).collect();
        let least = block.iter().filter(|line| !line.trim().is_empty()).map(|line| indent(line)).min()?;
        let start =
            block.iter().position(|line| indent(line) == least && line.trim_start().starts_with(&format!("{key}:")))?;
        with_its_key(&block[start..], key)
    })
}

fn uncommented(line: &&str) -> Option<String> {
    let (margin, comment) = line.split_once('#').filter(|(margin, _)| margin.trim().is_empty())?;
    Some(format!("{margin}{}", comment.trim_start_matches('#')))
}

/// A second entry like this one, which differs in all that could tell two entries apart.
pub fn another(entry: &Value, is_a_name: bool) -> Value {
    let names =
        |key: &str| ["name", "key", "host", "path", "port", "id"].iter().any(|end| key.to_lowercase().ends_with(end));
    match entry {
        Value::Object(fields) => fields.iter().map(|(key, part)| (key.clone(), another(part, names(key)))).collect(),
        Value::Array(items) => items.iter().map(|item| another(item, false)).collect(),
        Value::String(text) if is_a_name && text.ends_with(char::is_alphabetic) => format!("{text}2").into(),
        Value::Number(number) if is_a_name && let Some(number) = number.as_u64() => number.saturating_add(1).into(),
        other => other.clone(),
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// An example that repeats the key.
fn with_its_key(comments: &[String], key: &str) -> Option<Value> {
    let start = comments
        .iter()
        .position(|line| line.trim_start().strip_prefix(key).is_some_and(|rest| rest.starts_with(':')))?;
    let own = indent(&comments[start]);
    let length = comments[start + 1..]
        .iter()
        .take_while(|line| indent(line) > own || (indent(line) == own && is_an_item(line)))
        .count();
    let value = parsed(&comments[start..=start + length])?.get(key)?.clone();
    let is_prose = value.as_str().is_some_and(|text| text.contains(' ')) && !comments[start].contains(['"', '\'', '|']);
    (!is_prose).then_some(value)
}

/// An example that only goes on where the key's line ends. A comment at the key's own depth is about the next key.
fn below(comments: &[String], own: usize, default: &Value) -> Option<Value> {
    let is_within = |line: &&String| indent(line) > own + 1 || (default.is_array() && is_an_item(line));
    let within = &comments[..comments.iter().take_while(is_within).count()];
    // Some sentences may lead up to it.
    (0..within.len()).filter(|start| indent(&within[*start]) <= indent(&within[0])).find_map(|start| {
        let is_prose = |value: &Value| {
            value.entries("").any(|(key, _)| key.contains(' ') || key.starts_with("ref") || key == "Example")
        };
        parsed(&within[start..]).filter(|value| value.is_array() || (value.is_object() && !is_prose(value)))
    })
}

fn is_an_item(line: &str) -> bool {
    line.trim_start().starts_with("- ")
}

/// None where it has a gap for the reader to fill.
fn parsed(lines: &[String]) -> Option<Value> {
    static GAP: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[^<])<[\w -]+>"));
    fn has_a_gap(value: &Value) -> bool {
        match value {
            Value::Null => true,
            Value::String(text) => text.is_empty() || text.contains("...") || GAP.is_match(text),
            _ => value.entries("").map(|(_, part)| part).chain(value.items("")).any(has_a_gap),
        }
    }
    yaml_serde::from_str(&lines.join("\n")).ok().filter(|value| !has_a_gap(value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn example(text: &str, default: Value) -> Option<Value> {
        let lines: Vec<&str> = text.lines().collect();
        around(&lines, lines.iter().position(|line| line.starts_with("own:")).unwrap(), "own", &default)
    }

    #[test]
    fn an_example_is_found_in_each_usual_place() {
        for text in ["own: []\n# - name: a", "own: []\n  # - name: a", "## E.g.\n## own:\n##   - name: a\n##\nown: []"]
        {
            assert_eq!(example(text, json!([])), Some(json!([{ "name": "a" }])), "{text}");
        }
        let led_up_to = "own: {}\n  # We advise to set these, as in\n  # these lines.\n  # limits:\n  #   cpu: 1";
        assert_eq!(example(led_up_to, json!({})), Some(json!({ "limits": { "cpu": 1 } })));
    }

    #[test]
    fn prose_a_gap_and_the_next_keys_comment_are_no_examples() {
        for text in [
            "# own: what it is for\nown: {}",
            "own: {}\n  # name: <yours>",
            "own: {}\n# other: true",
            "own: {}\n# -- Note: more\nnext: 1",
        ] {
            assert_eq!(example(text, json!({})), None, "{text}");
        }
    }
}
