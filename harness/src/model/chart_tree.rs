//! A chart and its dependencies, as far as they say how values are used.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::object::Json;
use super::values::Keys;

pub const GLOBAL: &str = "global";

#[derive(Default)]
pub struct ChartTree {
    /// The chart comes first, and each dependency after the chart that has it.
    pub charts: Vec<ChartNode>,
    /// A dependency is still an archive, so nothing is known of what it reads.
    pub has_an_archive: bool,
}

#[derive(Default)]
pub struct ChartNode {
    /// The keys under which the top chart's values hold this one's.
    pub scope: Keys,
    /// As Helm names it in a render: empty for the top chart, else such as `charts/db/`.
    pub directory: String,
    /// The `condition` of this dependency and of those above it, each as its alternatives.
    pub conditions: Vec<Vec<Keys>>,
    /// What Helm itself reads of the values for this dependency: its conditions, tags and imports.
    pub read_by_helm: Vec<Keys>,
    pub values: Value,
    /// `values.yaml` with its comments, and the line of each key in it.
    pub values_text: String,
    pub lines: BTreeMap<Keys, usize>,
    /// Null where it has none.
    pub schema: Value,
    /// The templates, and the other files that `tpl` could render, by their paths in this chart.
    pub files: BTreeMap<String, String>,
}

impl ChartNode {
    /// Where one of its own values lies in the top chart's.
    pub fn keys_of(&self, own: &[String]) -> Keys {
        if own.first().is_some_and(|key| key == GLOBAL) { own.to_vec() } else { [&self.scope, own].concat() }
    }

    /// The reverse of `keys_of`.
    pub fn own_keys<'k>(&self, keys: &'k [String]) -> Option<&'k [String]> {
        if keys.first().is_some_and(|key| key == GLOBAL) { Some(keys) } else { keys.strip_prefix(&self.scope[..]) }
    }
}

impl ChartTree {
    /// Every chart's defaults in one tree, with a parent's over its dependency's.
    pub fn defaults(&self) -> Value {
        let mut all = json!({});
        for chart in self.charts.iter().rev() {
            for (key, value) in chart.values.entries("") {
                let keys = chart.keys_of(std::slice::from_ref(key));
                coalesce(&mut all, &keys.iter().rev().fold(value.clone(), |inner, key| json!({ key: inner })));
            }
        }
        all
    }
}

/// Whether a values schema takes any part from another document.
pub fn refers_outside(schema: &Value) -> bool {
    let is_foreign = |key: &str, value: &Value| key == "$ref" && value.as_str().is_some_and(|to| !to.starts_with('#'));
    schema.entries("").any(|(key, value)| is_foreign(key, value) || refers_outside(value))
        || schema.items("").iter().any(refers_outside)
}

/// Lays one set of values over another. A null stays, since it still shows that the chart offers the key.
pub fn coalesce(lower: &mut Value, upper: &Value) {
    match (lower, upper) {
        (Value::Object(lower), Value::Object(upper)) => {
            upper.iter().for_each(|(key, value)| coalesce(lower.entry(key).or_insert(Value::Null), value));
        }
        (lower, _) => upper.clone_into(lower),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependencys_defaults_lie_beneath_its_parents_and_share_the_globals() {
        let parent = ChartNode { values: json!({ "db": { "size": 2 }, "class": null }), ..ChartNode::default() };
        let values = json!({ "size": 1, "labels": {}, "global": { "registry": "" } });
        let child = ChartNode { scope: vec!["db".to_owned()], values, ..ChartNode::default() };
        assert_eq!(
            ChartTree { charts: vec![parent, child], has_an_archive: false }.defaults(),
            json!({ "db": { "size": 2, "labels": {} }, "global": { "registry": "" }, "class": null })
        );
    }
}
