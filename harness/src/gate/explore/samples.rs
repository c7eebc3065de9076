//! Finds what an empty value could hold. The shape always comes from evidence, and with none there is no sample.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};

use super::schema::{Schema, entry_mark};
use super::{examples, kubernetes};
use crate::gate::templates::{EACH, How, KEY, Landing, Outline, Position, Use, is_truthy};
use crate::host::fingerprint;
use crate::model::Locked;
use crate::model::chart_tree::ChartTree;
use crate::model::object::Json;
use crate::model::values::{Keys, at, dotted};

/// Every made-up name starts with this.
pub const MARK: &str = "sample-";

/// Gives the server's JSON schema for the field where something lands, or null.
pub type FieldSchemas<'a> = dyn Fn(&Landing) -> Value + Send + Sync + 'a;

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub value: Value,
    /// The chart or Kubernetes vouches for its shape. Otherwise that was only inferred from how it is used.
    pub is_certain: bool,
}

pub struct Sampler<'a> {
    pub tree: &'a ChartTree,
    pub outline: &'a Outline,
    /// What the chart sees before anything is made up.
    pub values: Arc<Value>,
    server: Box<FieldSchemas<'a>>,
    /// Of each chart's `values.yaml`.
    lines: Vec<Vec<&'a str>>,
    known: Mutex<HashMap<Keys, Option<Sample>>>,
}

/// A value, or a part of one, that a sample is wanted for.
struct Wanted<'w> {
    keys: &'w [String],
    default: &'w Value,
    mark: &'w str,
    /// Which entry of a list it is, or lies in.
    nth: u64,
}

/// It depends on the keys alone, so a finding keeps its words when other values come and go. It fits a port's name.
pub fn marker(keys: &[String]) -> String {
    format!("{MARK}{}", &fingerprint(&dotted(keys))[..5])
}

impl<'a> Sampler<'a> {
    pub fn new(tree: &'a ChartTree, outline: &'a Outline, values: Value, server: Box<FieldSchemas<'a>>) -> Self {
        let lines = tree.charts.iter().map(|chart| chart.values_text.lines().collect()).collect();
        Self { tree, outline, values: values.into(), server, lines, known: Mutex::default() }
    }

    pub fn default_of(&self, keys: &[String]) -> &Value {
        at(&self.values, keys).unwrap_or(&Value::Null)
    }

    /// What the schemas of the chart and of its dependencies say of a value.
    pub fn schemas_of<'k>(&self, keys: &'k [String]) -> impl Iterator<Item = Schema<'a>> + use<'a, 'k> {
        self.tree.charts.iter().filter_map(|chart| Some(Schema::of(&chart.schema).at(chart.own_keys(keys)?)))
    }

    pub fn sample(&self, keys: &[String]) -> Option<Sample> {
        if let Some(known) = self.known.locked().get(keys) {
            return known.clone();
        }
        let sample = self.find(&Wanted { keys, default: self.default_of(keys), mark: &marker(keys), nth: 0 });
        self.known.locked().entry(keys.to_vec()).or_insert(sample).clone()
    }

    /// The best evidence comes first.
    fn find(&self, wanted: &Wanted) -> Option<Sample> {
        let uses = self.outline.uses_of(wanted.keys);
        let fits = |value: &Value| match wanted.default {
            Value::Array(_) => value.is_array(),
            Value::Object(_) => value.is_object(),
            Value::String(_) => value.is_string() || value.is_number(),
            _ => true,
        } && is_truthy(value);
        // A landing may have been misread, so it is certain only where the value's type and name agree with it.
        let name = wanted.keys.last().map(|key| key.to_lowercase()).unwrap_or_default();
        let is_named_after =
            |(landing, _): (&Landing, bool)| name.contains(landing.key().to_lowercase().trim_end_matches('s'));
        let is_taken_apart = !self.outline.fields_of(wanted.keys).is_empty();
        let is_agreed = (wanted.default.is_array() || wanted.default.is_object())
            && (landings(&uses).any(is_named_after) || name.ends_with("annotations") || name.ends_with("labels"));
        let sources: [(&dyn Fn() -> Option<Value>, bool); 10] = [
            (&|| self.schemas_of(wanted.keys).flat_map(Schema::choices).find(|own| fits(own)).cloned(), true),
            // What a template reads within a value may ask for more than the place where it lands.
            (&|| self.example(wanted).filter(|_| is_taken_apart && landings(&uses).next().is_some()), true),
            (&|| self.by_landing(wanted, &uses).find(|own| fits(own) && self.suits_the_schema(wanted, own)), is_agreed),
            (&|| self.example(wanted), true),
            (&|| self.commented_out(wanted), false),
            (&|| self.by_entries(wanted, &uses), false),
            (&|| self.by_fields(wanted), false),
            (&|| self.by_schema(wanted, &uses), false),
            (&|| self.by_name(wanted, &uses), false),
            (&|| self.plain_text(wanted, &uses), false),
        ];
        sources.into_iter().find_map(|(source, is_certain)| Some(Sample { value: source().filter(fits)?, is_certain }))
    }

    /// For a value that is passed on to one of Kubernetes' own fields.
    fn by_landing(&self, wanted: &Wanted, uses: &[&Use]) -> impl Iterator<Item = Value> {
        let entry = wanted.keys.last().is_some_and(|key| key == EACH).then_some(wanted.nth as usize);
        let whole =
            landings(uses).filter_map(move |(landing, is_encoded)| kubernetes::for_landing(landing, is_encoded, entry));
        let entries = landings(&self.outline.uses_of(&[wanted.keys, &[EACH.to_owned()]].concat()));
        let known = whole.chain(entries.filter_map(|(landing, _)| kubernetes::for_entries(landing)));
        known.filter_map(|value| self.marked(&value, wanted))
    }

    /// For a value that is passed on whole under Kubernetes' own name, to a place that says nothing.
    fn by_name(&self, wanted: &Wanted, uses: &[&Use]) -> Option<Value> {
        landings(uses).find(|(_, is_encoded)| *is_encoded)?;
        self.marked(&kubernetes::for_name(wanted.keys.last()?)?, wanted)
    }

    /// A chart's schema may ask for a number where Kubernetes has a duration.
    fn suits_the_schema(&self, wanted: &Wanted, sample: &Value) -> bool {
        self.schemas_of(wanted.keys).all(|schema| schema.admits_the_type_of(sample))
    }

    fn marked(&self, value: &Value, wanted: &Wanted) -> Option<Value> {
        // Two values that each give a port must not give the same.
        if let Some(port @ 9000..) = value.as_u64() {
            return Some((port + u64::from_str_radix(&fingerprint(wanted.mark)[..4], 16).ok()? % 900).into());
        }
        let mut text = value.to_string().replace("MARK", wanted.mark);
        if text.contains("VOLUME") {
            text = text.replace("VOLUME", &marker(self.volumes_for(wanted.keys)?));
        }
        serde_json::from_str(&text).ok()
    }

    /// The empty list of volumes that lies nearest to a list of mounts.
    pub fn volumes_for(&self, mounts: &[String]) -> Option<&'a Keys> {
        let lands_in =
            |uses: &[Use], key: &str| landings(&Vec::from_iter(uses)).any(|(landing, _)| landing.key() == key);
        self.outline.uses.get(mounts).filter(|uses| lands_in(uses, "volumeMounts"))?;
        (0..mounts.len()).rev().find_map(|length| {
            let near = self
                .outline
                .uses
                .range(mounts[..length].to_vec()..)
                .take_while(|(keys, _)| keys.starts_with(&mounts[..length]));
            let near = near.filter(|(keys, uses)| {
                keys.len() <= length + 2 && !is_truthy(self.default_of(keys)) && lands_in(uses, "volumes")
            });
            near.map(|(keys, _)| keys).filter(|keys| !keys.iter().any(|key| key == EACH)).min_by_key(|keys| keys.len())
        })
    }

    fn example(&self, wanted: &Wanted) -> Option<Value> {
        let mut example = self.tree.charts.iter().zip(&self.lines).find_map(|(chart, lines)| {
            let line = chart.lines.get(chart.own_keys(wanted.keys)?)?;
            examples::around(lines, line - 1, wanted.keys.last()?, wanted.default)
        })?;
        let is_ranged = self.outline.fields_of(wanted.keys).iter().any(|key| *key == EACH);
        match &mut example {
            Value::Array(items) if items.len() == 1 => items.push(examples::another(&items[0], true)),
            Value::Object(fields) if fields.len() == 1 && is_ranged => {
                fields.extend(
                    fields
                        .clone()
                        .into_iter()
                        .map(|(key, value)| (format!("{key}2"), examples::another(&value, false))),
                );
            }
            _ => {}
        }
        Some(example)
    }

    /// For a key that `values.yaml` has only in a comment.
    fn commented_out(&self, wanted: &Wanted) -> Option<Value> {
        self.tree.charts.iter().zip(&self.lines).find_map(|(chart, lines)| {
            let (key, map) =
                chart.own_keys(wanted.keys).filter(|keys| !chart.lines.contains_key(*keys))?.split_last()?;
            let start = if map.is_empty() { 0 } else { *chart.lines.get(map)? };
            let after = chart.lines.iter().filter(|(keys, line)| **line > start && !keys.starts_with(map));
            let end = after.map(|(_, line)| line - 1).min().unwrap_or(lines.len());
            examples::commented_out(lines.get(start..end).filter(|_| key != EACH)?, key)
        })
    }

    /// For a value that a `range` goes through.
    fn by_entries(&self, wanted: &Wanted, uses: &[&Use]) -> Option<Value> {
        let with_keys =
            uses.iter().find_map(|own| if let How::Ranged { with_keys } = own.how { Some(with_keys) } else { None })?;
        let keys = [wanted.keys, &[EACH.to_owned()]].concat();
        let entry = |nth: u64| {
            let mark = entry_mark(wanted.mark, nth);
            Some((self.find(&Wanted { keys: &keys, default: &Value::Null, mark: &mark, nth })?.value, mark))
        };
        let entries = [entry(0)?, entry(1)?];
        let prints_keys = with_keys && self.outline.fields_of(wanted.keys).iter().any(|key| *key == KEY);
        Some(if wanted.default.is_object() || (wanted.default.is_null() && prints_keys) {
            entries.into_iter().map(|(value, key)| (key, value)).collect()
        } else {
            entries.into_iter().map(|(value, _)| value).collect()
        })
    }

    /// For a map of which the templates read certain keys. Those that they can do without are left out.
    fn by_fields(&self, wanted: &Wanted) -> Option<Value> {
        let (mut needed, mut optional) = (Map::new(), None);
        for key in self.outline.fields_of(wanted.keys).into_iter().filter(|key| ![EACH, KEY].contains(&key.as_str())) {
            let keys = [wanted.keys, std::slice::from_ref(key)].concat();
            let sample = self.find(&Wanted { keys: &keys, default: &Value::Null, ..*wanted }).map(|own| own.value);
            let is_optional = |own: &&Use| matches!(own.how, How::Tested | How::Defaulted(..));
            let uses = self.outline.uses_of(&keys);
            if ["enabled", "enable", "create"].contains(&key.as_str()) {
                needed.insert(key.clone(), true.into());
            } else if uses.iter().any(is_optional)
                && !uses.iter().any(|own| matches!(own.how, How::Ranged { .. }))
                && key != "name"
            {
                optional = optional.or(sample.map(|sample| json!({ key: sample })));
            } else {
                needed.insert(key.clone(), sample?);
            }
        }
        if needed.is_empty() { optional } else { Some(needed.into()) }
    }

    fn by_schema(&self, wanted: &Wanted, uses: &[&Use]) -> Option<Value> {
        let by_the_server = |(landing, is_encoded): (&Landing, bool)| {
            let schema = (self.server)(landing);
            let is_an_item =
                landing.position == Position::Item || (schema["type"] == "array" && wanted.keys.last()? == EACH);
            let sample =
                Schema::of(if is_an_item { &schema["items"] } else { &schema }).sample(wanted.mark, wanted.nth)?;
            (landing.position != Position::Text && (is_encoded || !(sample.is_array() || sample.is_object())))
                .then_some(sample)
        };
        let by_the_chart = self.schemas_of(wanted.keys).filter_map(|schema| schema.sample(wanted.mark, wanted.nth));
        // That a value is a text does not say that any text will do.
        landings(uses).filter_map(by_the_server).chain(by_the_chart).find(|sample| !sample.is_string())
    }

    /// For a value that is printed as it is, where any word will do.
    fn plain_text(&self, wanted: &Wanted, uses: &[&Use]) -> Option<Value> {
        if let Some(choice) = uses.iter().find_map(|own| {
            if let How::Compared(Value::String(text)) = &own.how {
                Some(text).filter(|text| !text.is_empty())
            } else {
                None
            }
        }) {
            return Some(choice.as_str().into());
        }
        let takes_a_word = |(landing, is_encoded): (&Landing, bool)| {
            let is_free = match landing.position {
                Position::Block => false,
                Position::Text => true,
                Position::Value | Position::Item => {
                    let schema = (self.server)(landing);
                    schema.is_null()
                        || (landing.position == Position::Item && schema.text("/items/type") == "string")
                        || schema["type"] == "string"
                }
            };
            is_free && kubernetes::field(landing).is_none_or(is_truthy) && (!is_encoded || wanted.default.is_string())
        };
        let has_a_format =
            uses.iter().any(|own| own.how == How::Parsed) || self.schemas_of(wanted.keys).any(Schema::constrains_text);
        let is_plain = landings(uses).next().is_some()
            && landings(uses).all(takes_a_word)
            && self.outline.fields_of(wanted.keys).is_empty();
        Some(wanted.mark.into()).filter(|word| is_plain && !has_a_format && self.suits_the_schema(wanted, word))
    }
}

pub fn landings<'u>(uses: &[&'u Use]) -> impl Iterator<Item = (&'u Landing, bool)> + use<'u> {
    let landing = |own: &&'u Use| {
        if let How::Printed { landing, is_encoded } = &own.how { Some((landing, *is_encoded)) } else { None }
    };
    Vec::from_iter(uses.iter().filter_map(landing)).into_iter()
}

#[cfg(test)]
mod tests {
    use super::super::testing::with_solver;
    use super::*;
    use crate::model::values::keys;

    fn sample(values: &str, template: &str) -> Option<Value> {
        let found = with_solver(values, template, |solver| solver.sampler.sample(&keys("own")))?;
        serde_json::from_str(&found.value.to_string().replace(&marker(&keys("own")), "m")).ok()
    }

    #[test]
    fn the_field_where_a_value_lands_gives_its_shape() {
        let template = "spec:\n  imagePullSecrets: {{ toYaml .Values.own | nindent 4 }}";
        assert_eq!(sample("own: []", template), Some(json!([{ "name": "m-a" }, { "name": "m-b" }])));
        let by_name = "imagePullSecrets:\n{{- range .Values.own }}\n  - name: {{ . }}\n{{- end }}";
        assert_eq!(sample("own: []", by_name), Some(json!(["m-a", "m-b"])));
    }

    #[test]
    fn a_range_shows_what_its_entries_hold() {
        let template = "args:\n{{- range .Values.own }}\n  - --host={{ .address.name }}{{ with .port }}:{{ . }}{{ end }}\n{{- end }}";
        assert_eq!(
            sample("own: []", template),
            Some(json!([{ "address": { "name": "m-a" } }, { "address": { "name": "m-b" } }]))
        );
        let as_a_map = "env:\n{{- range $name, $value := .Values.own }}\n  - name: {{ $name }}\n    value: {{ $value }}\n{{- end }}";
        assert_eq!(sample("own: {}", as_a_map), Some(json!({ "m-a": "m-a", "m-b": "m-b" })));
    }

    #[test]
    fn a_commented_example_gets_a_second_entry() {
        let sample = sample("own: []\n# - name: a", "config: {{ toYaml .Values.own | nindent 2 }}");
        assert_eq!(sample, Some(json!([{ "name": "a" }, { "name": "a2" }])));
    }

    #[test]
    fn with_no_evidence_there_is_no_sample() {
        for (values, template) in [
            ("own: {}", "config: {{ toYaml .Values.own | nindent 2 }}"),
            ("own: ''", "tolerations: {{ tpl .Values.own . | nindent 2 }}"),
            ("own: ''", "tag: {{ .Values.own }}{{ if semverCompare \">1\" .Values.own }}a{{ end }}"),
        ] {
            assert_eq!(sample(values, template), None, "{template}");
        }
    }
}
