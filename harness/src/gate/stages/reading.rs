//! Holds the keys of `values.yaml` against what the templates read.

use serde_json::Value;

use crate::gate::facts::{DeclaredValue, Fact, Fallback};
use crate::gate::templates::{How, Outline, Use};
use crate::model::chart_tree::ChartNode;
use crate::model::object::Json;
use crate::model::values::Keys;

pub fn facts(chart: &ChartNode, outline: &Outline) -> Vec<Fact> {
    let mut reading = Reading { chart, outline, lines: chart.values_text.lines().collect(), facts: Vec::new() };
    reading.go_through(&chart.values, &[]);
    reading.facts
}

struct Reading<'a> {
    chart: &'a ChartNode,
    outline: &'a Outline,
    lines: Vec<&'a str>,
    facts: Vec<Fact>,
}

impl Reading<'_> {
    fn go_through(&mut self, map: &Value, above: &[String]) {
        for (key, default) in map.entries("") {
            let keys: Keys = [above, std::slice::from_ref(key)].concat();
            let Some(line) = self.chart.lines.get(&keys).copied() else { continue };
            let declared = || DeclaredValue { keys: keys.clone(), default: default.clone(), line };
            if self.outline.reads.includes(&keys) {
                self.facts.extend(self.fallback(&keys).map(|fallback| Fact::DefaultedValue(declared(), fallback)));
                self.go_through(default, &keys);
            } else if !self.is_shared_by_yaml(&keys) {
                self.facts.push(Fact::UnreadValue(declared()));
            }
        }
    }

    /// An anchor is read where it is used, and what an alias brings along was never meant to be read in full.
    fn is_shared_by_yaml(&self, keys: &Keys) -> bool {
        let text = |line: &usize| self.lines.get(line - 1).copied().unwrap_or_default();
        let within =
            self.chart.lines.range(keys.clone()..).take_while(|(own, _)| own.starts_with(keys)).map(|(_, line)| line);
        let above = (1..keys.len()).filter_map(|length| self.chart.lines.get(&keys[..length]));
        let is_out_of_place = above.clone().any(|line| *line > self.chart.lines[keys]);
        is_out_of_place || within.chain(above).any(|line| text(line).contains(": &"))
    }

    /// None where the template looks at the value before it takes the fallback.
    fn fallback(&self, keys: &Keys) -> Option<Fallback> {
        let unguarded = |own: &&Use| !own.guards.as_term().values().contains(&keys);
        self.outline.uses.get(keys)?.iter().filter(unguarded).find_map(|own| match &own.how {
            How::Defaulted(value, field) => Some(Fallback {
                value: value.clone(),
                field: field.clone(),
                file: own.site.file.to_string(),
                line: own.site.line,
            }),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::templates::testing::chart;
    use crate::model::values::dotted;

    #[test]
    fn the_topmost_key_that_nothing_reads_is_named() {
        let values =
            "a:\n  read: '{{ .Values.inner }}'\n  spare: 1\nb:\n  c: 1\ninner: 1\nshared: &shared 1\nflag: true";
        let tree = chart(values, "{{ tpl .Values.a.read . }}{{ .Values.flag | default true }}");
        let named = facts(&tree.charts[0], &Outline::of(&tree, &[])).into_iter().map(|fact| match fact {
            Fact::UnreadValue(own) => format!("{}:{}", dotted(&own.keys), own.line),
            Fact::DefaultedValue(own, fallback) => format!("{} or {}", dotted(&own.keys), fallback.value),
            _ => unreachable!(),
        });
        assert_eq!(Vec::from_iter(named), ["a.spare:3", "b:4", "flag or true"]);
    }
}
