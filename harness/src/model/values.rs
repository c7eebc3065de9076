//! A chart's values: the layers that Helm is given, and the switches among them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::chart_tree::coalesce;
use super::object::Json;

/// The way to one value.
pub type Keys = Vec<String>;

/// Values that the gate has chosen.
pub type Assignments = BTreeMap<Keys, Value>;

#[derive(Debug)]
pub struct ValuesFile {
    /// None for values that no file of the user's holds.
    pub path: Option<String>,
    /// Helm gets this, so that it reads the file its own way.
    pub text: String,
    pub content: Value,
}

#[derive(Clone, Debug, Default)]
pub struct Values {
    /// Each lies over those before it.
    pub files: Vec<Arc<ValuesFile>>,
    /// `key=value`, for `--set`.
    pub assignments: Vec<String>,
}

impl From<ValuesFile> for Values {
    fn from(file: ValuesFile) -> Self {
        Self { files: vec![Arc::new(file)], assignments: Vec::new() }
    }
}

impl From<Value> for Values {
    fn from(content: Value) -> Self {
        ValuesFile { path: None, text: content.to_string(), content }.into()
    }
}

impl Values {
    /// Helm lets `--set` win over every file, so an assignment that an upper file overrides is left out.
    pub fn under(&self, upper: &Self) -> Self {
        let is_overridden = |assignment: &&String| {
            let path = keys(assignment.split(['=', '[']).next().unwrap_or_default());
            upper.files.iter().any(|file| at(&file.content, &path).is_some())
        };
        let kept = self.assignments.iter().filter(|assignment| !is_overridden(assignment));
        Self {
            files: [&self.files[..], &upper.files].concat(),
            assignments: kept.chain(&upper.assignments).cloned().collect(),
        }
    }

    /// Each text and number, with its dotted key.
    pub fn texts(&self) -> Vec<(String, String)> {
        let assigned = self.assignments.iter().flat_map(|assignment| {
            // What follows a comma in a value is taken for a further assignment, which has no `=`.
            let (key, value) = assignment.split_once('=').unwrap_or(("", assignment));
            let items = value.strip_prefix('{').and_then(|list| list.strip_suffix('}')).map(assignments);
            let spellings = items.into_iter().flatten().chain([value.to_owned()]);
            spellings.flat_map(|text| [text.clone(), unescaped(&text)]).map(move |text| (key.to_owned(), text))
        });
        self.files.iter().flat_map(|file| texts_in(&file.content, "")).chain(assigned).collect()
    }

    /// Laid over a chart's own. Of an assignment into a list, only that the list is not empty is kept.
    pub fn over(&self, mut defaults: Value) -> Value {
        self.files.iter().for_each(|file| coalesce(&mut defaults, &file.content));
        for (key, text) in self.assignments.iter().filter_map(|assignment| assignment.split_once('=')) {
            let value = match key.split_once('[') {
                None if !text.starts_with('{') => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
                _ => json!([text]),
            };
            set(&mut defaults, &keys(key.split('[').next().unwrap_or_default()), value);
        }
        defaults
    }
}

pub fn at<'a>(values: &'a Value, keys: &[String]) -> Option<&'a Value> {
    keys.iter().try_fold(values, |value, key| value.get(key))
}

/// As a values file would hold them.
pub fn nested(assignments: &Assignments) -> Value {
    let mut values = json!({});
    assignments.iter().for_each(|(keys, value)| set(&mut values, keys, value.clone()));
    values
}

pub fn texts_in(value: &Value, path: &str) -> Vec<(String, String)> {
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, part)| texts_in(part, &format!("{path}.{key}"))).collect()
        }
        Value::Array(items) => items.iter().flat_map(|item| texts_in(item, path)).collect(),
        Value::String(text) => vec![(path.to_owned(), text.clone())],
        Value::Number(number) => vec![(path.to_owned(), number.to_string())],
        Value::Bool(_) | Value::Null => Vec::new(),
    }
}

/// How a template writes a whole number of a values file from a million on, since Helm reads it as a float.
pub fn as_a_float(number: &str) -> Option<String> {
    let spelling = format!("{:e}", number.parse::<u64>().ok().filter(|number| *number >= 1_000_000)? as f64);
    spelling.split_once('e').map(|(digits, exponent)| format!("{digits}e+{exponent:0>2}"))
}

/// Every key, at any depth.
pub fn keys_in(value: &Value) -> Vec<&str> {
    value.entries("").flat_map(|(key, part)| keys_in(part).into_iter().chain([key.as_str()])).collect()
}

fn unescaped(text: &str) -> String {
    text.replace("\\\\", "\0").replace('\\', "").replace('\0', "\\")
}

/// The assignments in one `--set`, which parts them by commas outside braces.
pub fn assignments(text: &str) -> Vec<String> {
    let (mut parts, mut in_list, mut escaped) = (vec![String::new()], false, false);
    for character in text.chars() {
        match (character, parts.last_mut()) {
            (',', _) if !in_list && !escaped => parts.push(String::new()),
            (_, Some(part)) => {
                in_list = (in_list && character != '}') || (character == '{' && part.ends_with('='));
                part.push(character);
            }
            _ => {}
        }
        escaped = character == '\\' && !escaped;
    }
    parts
}

/// A dotted path, with `\.` for a dot within a name.
pub fn keys(path: &str) -> Vec<String> {
    path.replace("\\.", "\0").split('.').map(|part| part.replace('\0', ".")).collect()
}

pub fn set(values: &mut Value, keys: &[String], value: Value) {
    values.set(&keys.iter().map(String::as_str).collect::<Vec<_>>(), value);
}

/// A `false` in the values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Switch {
    pub keys: Vec<String>,
    /// The switches above it that are off, and without which it does nothing.
    pub parents: Vec<Vec<String>>,
    /// The empty values that the gate has filled, since the switch is no use without them.
    pub companions: Assignments,
    /// Neither the chart nor Kubernetes vouches for one of them.
    pub has_doubtful_companions: bool,
}

impl Switch {
    pub fn all_in(values: &Value) -> Vec<Self> {
        let mut found = Vec::new();
        collect(values, &[], &[], &mut found);
        found
    }

    pub fn name(&self) -> String {
        dotted(&self.keys)
    }

    pub fn with_parents(&self) -> impl Iterator<Item = &Vec<String>> {
        self.parents.iter().chain([&self.keys])
    }

    /// All that is set to turn it on.
    pub fn assignments(&self) -> impl Iterator<Item = (Keys, Value)> {
        self.companions.clone().into_iter().chain(self.with_parents().map(|keys| (keys.clone(), true.into())))
    }
}

pub fn dotted(keys: &[String]) -> String {
    keys.iter().map(|key| key.replace('.', "\\.")).collect::<Vec<_>>().join(".")
}

/// As `dotted`, for `--set`, to which more characters mean something.
pub fn for_helm(keys: &[String]) -> String {
    let escaped = |key: &String| -> String {
        key.chars().flat_map(|c| ".,=[\\".contains(c).then_some('\\').into_iter().chain([c])).collect()
    };
    keys.iter().map(escaped).collect::<Vec<_>>().join(".")
}

fn collect(map: &Value, path: &[String], above: &[Vec<String>], found: &mut Vec<Switch>) {
    let below = |key: &str| [path, &[key.to_owned()]].concat();
    let own = ["enabled", "enable", "create", "install"].into_iter().find(|key| map[key].is_boolean());
    let parents: Vec<Vec<String>> =
        above.iter().cloned().chain(own.filter(|key| map[key] == false).map(below)).collect();
    for (key, value) in map.entries("") {
        if *value == false {
            let keys = below(key);
            let parents = parents.iter().filter(|parent| **parent != keys).cloned().collect();
            found.push(Switch { keys, parents, ..Switch::default() });
        }
        collect(value, &below(key), &parents, found);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_comes_with_the_parents_that_are_off() {
        let values = json!({ "a": { "enabled": false, "b": { "enabled": true, "c.d": false } }, "list": [false] });
        let found = Switch::all_in(&values);
        assert_eq!(found.iter().map(Switch::name).collect::<Vec<_>>(), ["a.enabled", "a.b.c\\.d"]);
        assert_eq!(
            nested(&found[1].assignments().collect()),
            json!({ "a": { "enabled": true, "b": { "c.d": true } } })
        );
    }

    #[test]
    fn assignments_lie_beneath_a_file_that_has_their_key() {
        let lower = Values { files: Vec::new(), assignments: assignments(r"a.b=1,c={x,y},d=p\,q") };
        assert_eq!(lower.under(&json!({ "a": { "b": 2 } }).into()).assignments, ["c={x,y}", r"d=p\,q"]);
    }
}
