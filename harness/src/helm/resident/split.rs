//! Splits values into those that Helm has to be started with, and changes that a running Helm can lay over them.
//!
//! A value is a change only where laying it over the finished values gives just what Helm's own merging would.

use serde_json::{Value, json};

use crate::input::{source, yaml};
use crate::model::chart_tree::{ChartNode, ChartTree, GLOBAL, refers_outside};
use crate::model::object::Json;
use crate::model::values::{Assignments, Keys, Values, ValuesFile, at, keys, nested};

pub struct Split {
    pub at_start: Values,
    /// No value is a map with entries.
    pub changes: Assignments,
    /// The text that they come from, and our reading of it, which Helm has to confirm.
    pub reading: Option<(String, Value)>,
}

/// `takes_numbers` is false for a Helm whose templates read a number otherwise than it does itself.
pub fn split(values: &Values, tree: &ChartTree, takes_numbers: bool) -> Split {
    let whole = || Split { at_start: values.clone(), changes: Assignments::new(), reading: None };
    // A template can read only one document of a file.
    let is_one_document = |file: &ValuesFile| !file.text.trim_start().contains("\n---");
    let Some((top, lower)) = values.files.split_last().filter(|(top, _)| is_one_document(top)) else { return whole() };
    let mut at_start = Values { files: lower.to_vec(), assignments: values.assignments.clone() };
    let mut leaves = Assignments::new();
    // A file's own `content` has lost its nulls.
    let documents = yaml::documents(&source::from_text("values", top.text.clone())).unwrap_or_default();
    let content = documents.first().map_or_else(|| json!({}), |document| document.to_json());
    collect(&content, &[], &mut leaves);
    let is_read_by_helm = |own: &Keys| {
        tree.charts
            .iter()
            .flat_map(|chart| &chart.read_by_helm)
            .any(|read| read.starts_with(own) || own.starts_with(read))
    };
    let (for_helm, changes): (Assignments, Assignments) = leaves.into_iter().partition(|(own, _)| is_read_by_helm(own));
    let is_plain = |(own, value): (&Keys, &Value)| {
        merges_plainly(own, value, &at_start, tree)
            && tree.charts.iter().all(|chart| needs_no_validation(own, value, chart, &at_start, tree))
            && (takes_numbers || !value.to_string().contains(|c: char| c.is_ascii_digit()))
    };
    if !changes.iter().all(is_plain) {
        return whole();
    }
    if !for_helm.is_empty() {
        at_start.files.extend(Values::from(nested(&for_helm)).files);
    }
    Split { at_start, changes, reading: Some((top.text.clone(), content)) }
}

fn collect(map: &Value, above: &[String], leaves: &mut Assignments) {
    for (key, value) in map.entries("") {
        let own = [above, std::slice::from_ref(key)].concat();
        match value.entries("").next() {
            Some(_) => collect(value, &own, leaves),
            None => drop(leaves.insert(own, value.clone())),
        }
    }
}

/// What each chart's defaults and each given file have at a place. A global lies in every chart's scope.
fn beneath<'v>(place: &[String], given: &'v Values, tree: &'v ChartTree) -> Vec<&'v Value> {
    let is_global = place.first().is_some_and(|key| key == GLOBAL);
    let scopes = tree.charts.iter().filter(|chart| is_global || chart.scope.is_empty());
    let defaults = tree.charts.iter().map(|chart| (&chart.scope[..], &chart.values));
    let layers: Vec<_> = defaults.chain(given.files.iter().map(|file| (&[][..], &file.content))).collect();
    let in_layers = |place: Keys| {
        Vec::from_iter(layers.iter().filter_map(|(scope, values)| at(values, place.strip_prefix(*scope)?)))
    };
    scopes.flat_map(|chart| in_layers([&chart.scope, place].concat())).collect()
}

/// Helm deletes by a null, keeps or drops a map that meets no map, and lets `--set` and a parent's globals win.
fn merges_plainly(own: &Keys, value: &Value, given: &Values, tree: &ChartTree) -> bool {
    let agrees_at = |length: usize| {
        let found = beneath(&own[..length], given, tree);
        let has_a_map = found.iter().any(|found| found.is_object());
        if length < own.len() || value.is_object() {
            found.iter().all(|found| found.is_object() || (found.is_null() && !has_a_map))
        } else {
            !has_a_map || value.is_null()
        }
    };
    let meets = |assignment: &String| {
        let assigned = keys(assignment.split(['=', '[']).next().unwrap_or_default());
        assigned.starts_with(own) || own.starts_with(&assigned) || (own[0] == GLOBAL && assignment.contains(GLOBAL))
    };
    let is_a_scope = tree.charts.iter().any(|chart| chart.scope == *own);
    (!value.is_null() || deletes_plainly(own, given, tree))
        && !is_a_scope
        && *own != [GLOBAL]
        && !own[1..].iter().any(|key| key == GLOBAL)
        && !given.assignments.iter().any(meets)
        && (1..=own.len()).all(agrees_at)
}

/// A null deletes a default of the top chart. What else it does differs between charts, and between Helms.
fn deletes_plainly(own: &Keys, given: &Values, tree: &ChartTree) -> bool {
    let default = tree.charts.first().and_then(|top| at(&top.values, own));
    own[0] != GLOBAL
        && tree.charts.iter().all(|chart| chart.scope.first() != own.first())
        && default.is_some_and(|default| !default.is_null())
        && beneath(own, given, tree).len() == 1
}

/// A schema that has taken one boolean takes the other, unless it spells one out.
fn needs_no_validation(own: &Keys, value: &Value, chart: &ChartNode, given: &Values, tree: &ChartTree) -> bool {
    fn names_a_boolean(schema: &Value) -> bool {
        let is_one = |value: &Value| ["true", "false"].iter().any(|word| value.to_string().contains(word));
        let lists_one = |key: &str, value: &Value| ["const", "enum"].contains(&key) && is_one(value);
        schema.entries("").any(|(key, value)| lists_one(key, value) || names_a_boolean(value))
            || schema.items("").iter().any(names_a_boolean)
    }
    let is_a_flip = || {
        let found = beneath(own, given, tree);
        value.is_boolean() && !found.is_empty() && found.iter().all(|found| found.is_boolean())
    };
    chart.schema.is_null()
        || chart.own_keys(own).is_none()
        || (is_a_flip() && !names_a_boolean(&chart.schema) && !refers_outside(&chart.schema))
}

/// As the driver takes them. `scopes` are those of the charts that are on, each of which has its copy of the globals.
pub fn for_the_driver(changes: &Assignments, scopes: &[Keys]) -> Vec<Value> {
    let mut all = Vec::new();
    for (own, value) in changes {
        for scope in scopes.iter().filter(|scope| scope.is_empty() || own[0] == GLOBAL) {
            let mut within = [&scope[..], own].concat();
            let entries =
                if value.is_object() { json!({}) } else { json!({ within.pop().unwrap_or_default(): value }) };
            all.push(json!({ "within": within, "entries": entries.to_string() }));
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::values::dotted;

    fn tree(schema: Value) -> ChartTree {
        let values =
            json!({ "on": false, "map": { "a": 1 }, "none": null, "db": { "gone": null }, "global": { "x": "" } });
        let db = ChartNode {
            scope: keys("db"),
            read_by_helm: vec![keys("db.enabled")],
            values: json!({ "gone": { "a": 1 }, "tls": false, "global": { "y": { "a": 1 } } }),
            ..ChartNode::default()
        };
        ChartTree { charts: vec![ChartNode { values, schema, ..ChartNode::default() }, db], has_an_archive: false }
    }

    fn changed(lower: Values, top: Value, schema: Value) -> Vec<String> {
        split(&lower.under(&top.into()), &tree(schema), true).changes.keys().map(|own| dotted(own)).collect()
    }

    #[test]
    fn a_condition_goes_to_helm_and_the_rest_is_changed() {
        let own = split(&json!({ "db": { "enabled": true, "tls": true } }).into(), &tree(Value::Null), true);
        assert_eq!(own.at_start.files[0].content, json!({ "db": { "enabled": true } }));
        assert_eq!(own.changes, [(keys("db.tls"), json!(true))].into());
        let plain = json!({ "on": null, "map": { "b": [1] }, "none": { "a": "b" }, "global": { "x": "y" } });
        assert_eq!(changed(Values::default(), plain, Value::Null), ["global.x", "map.b", "none.a", "on"]);
    }

    #[test]
    fn what_helm_merges_its_own_way_is_left_to_it() {
        for top in [
            json!({ "on": true, "map": { "b": null } }),
            json!({ "db": { "tls": null } }),
            json!({ "map": "text" }),
            json!({ "on": { "a": 1 } }),
            json!({ "db": { "gone": { "b": 1 } } }),
            json!({ "db": { "global": { "x": "y" } } }),
            json!({ "global": { "y": "text" } }),
        ] {
            assert!(changed(Values::default(), top.clone(), Value::Null).is_empty(), "{top}");
        }
        let top = json!({ "map": { "b": 1 } });
        assert!(changed(json!({ "map": null }).into(), top, Value::Null).is_empty());
    }

    #[test]
    fn only_a_flip_gets_past_a_schema_and_only_one_that_names_no_boolean() {
        let (flip, of) = (json!({ "on": true }), |own: Value| json!({ "properties": { "on": own } }));
        assert_eq!(changed(Values::default(), flip.clone(), of(json!({ "type": "boolean" }))), ["on"]);
        assert!(changed(Values::default(), json!({ "map": { "a": 2 } }), of(json!({}))).is_empty());
        for own in [json!({ "const": false }), json!({ "enum": [false] }), json!({ "$ref": "other.json" })] {
            assert!(changed(Values::default(), flip.clone(), of(own)).is_empty());
        }
    }
}
