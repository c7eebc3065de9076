//! Tells what comes from a chart's values, and is therefore its user's to get right.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::prelude::*;
use crate::model::values::{keys_in, texts_in};
use crate::model::{glob, pattern};

impl Context<'_> {
    fn layers(&self) -> impl Iterator<Item = &Value> {
        self.defaults.iter().chain(self.variant.values.files.iter().map(|file| &file.content))
    }

    /// Each text and number of the values, with its dotted key.
    pub fn texts_in_values(&self) -> impl Iterator<Item = (String, String)> {
        self.defaults.iter().flat_map(|values| texts_in(values, "")).chain(self.variant.values.texts())
    }

    /// As `texts_in_values`, less the names that the chart gives its own objects.
    fn given_names(&self) -> impl Iterator<Item = (String, String)> {
        self.texts_in_values().filter(|(key, _)| !key.to_lowercase().ends_with("nameoverride"))
    }

    /// Whether an object's name stands in the values: as it is, as a template for `tpl`, or as a part under a key
    /// that says what it is for.
    pub fn values_name(&self, kind: &str, name: &str) -> bool {
        static ACTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{.*?\}\}"));
        let word = kind.trim_start_matches("PersistentVolume").trim_start_matches("Cluster").to_lowercase();
        let names_it = |(key, text): (String, String)| {
            let key = key.rsplit('.').next().unwrap_or_default().to_lowercase();
            let is_for_it = key.contains(&word) && (key.ends_with("name") || key.starts_with("existing"));
            let is_it = |line: &str| {
                let line = ACTION.replace_all(line, "*");
                let value = line.rsplit(": ").next().unwrap_or_default().trim_matches([' ', '-', '"', '\'']);
                let is_telling = is_for_it || value.contains(char::is_alphanumeric);
                value == name || (value.contains('*') && text.contains("{{") && is_telling && glob(value, name))
            };
            text.lines().any(is_it) || (is_for_it && text.len() > 2 && name.contains(&text))
        };
        let is_a_key = || name.contains(['-', '.']) && self.layers().any(|values| keys_in(values).contains(&name));
        self.given_names().any(names_it) || is_a_key()
    }

    /// Whether a label of an object's selector comes from the values: its template reads one there, or they hold the
    /// label itself.
    pub fn values_have_label(&self, object: &Value, label: &str, value: &Value) -> bool {
        fn holds(values: &Value, label: &str, text: &str) -> bool {
            let is_it = |(key, own): (&String, &Value)| key == label && own.to_string().trim_matches('"') == text;
            values.entries("").any(is_it) || values.entries("").any(|(_, part)| holds(part, label, text))
        }
        let (text, lines) = (value.text(""), self.lines_for(&ObjectId::of(object), label));
        let is_it = |(key, own): (String, String)| {
            let is_for_it = key.ends_with(&format!(".{label}"))
                || ["label", "selector"].iter().any(|word| key.to_lowercase().contains(word))
                || lines.iter().any(|line| line.contains(&format!(".Values.{}", key.trim_start_matches('.'))));
            let written = own.lines().filter_map(|line| line.trim().strip_prefix(label)?.strip_prefix(": "));
            (own == text && is_for_it) || written.into_iter().any(|own| own.contains(text) || own.contains("{{"))
        };
        self.given_names().any(is_it) || self.layers().any(|values| holds(values, label, text))
    }

    /// Whether a value that a template reads is empty in these values.
    pub fn is_empty_value(&self, dotted: &str) -> bool {
        let values = self.variant.values.over(self.defaults.last().cloned().unwrap_or_default());
        values.pointer(&format!("/{}", dotted.replace('.', "/"))).is_none_or(|own| own.is_null() || *own == "")
    }
}

#[cfg(test)]
mod tests {
    use crate::gate::rules::shared::testing::*;

    fn names_the_secret(values: serde_json::Value) -> bool {
        with_template("", values, |context| context.values_name("Secret", "release-db"))
    }

    #[test]
    fn a_name_may_stand_in_the_values_whole_in_part_or_as_a_template() {
        assert!(names_the_secret(json!({ "extraEnv": [{ "secretKeyRef": { "name": "release-db" } }] })));
        assert!(names_the_secret(json!({ "extraEnv": "- secretRef:\n    name: {{ .Release.Name }}-db" })));
        assert!(names_the_secret(json!({ "existingSecret": "{{ include \"name\" . }}" })));
        assert!(names_the_secret(json!({ "secretName": "release" })));
        assert!(!names_the_secret(
            json!({ "fullnameOverride": "release-db", "host": "{{ .Release.Name }}", "image": "db", "glob": "*" })
        ));
    }
}
