//! How a chart's templates use its values: where each lands, and under which conditions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::cursor::Landing;
use super::reader::Reader;
use super::reads::Reads;
use super::term::{EACH, Shape, Site, Term};
use super::walk::Walk;
use crate::model::chart_tree::{ChartNode, ChartTree};
use crate::model::values::{Keys, at, texts_in};

#[derive(Default)]
pub struct Outline {
    pub uses: BTreeMap<Keys, Vec<Use>>,
    /// Each branch that prints something and depends on values.
    pub branches: Vec<Guards>,
    /// For each template, the conditions of each object in it.
    pub objects: BTreeMap<String, Vec<Guards>>,
    /// The templates that print nothing under any values, such as one that only checks them.
    pub silent: BTreeSet<String>,
    /// The conditions under which `fail` or `required` ends the render.
    pub refusals: Vec<Guards>,
    /// The values that choose an object's `apiVersion`.
    pub api_choices: BTreeSet<Keys>,
    pub reads: Reads,
}

pub struct Use {
    pub how: How,
    pub guards: Guards,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq)]
pub enum How {
    /// In a condition.
    Tested,
    Compared(Value),
    Ranged {
        with_keys: bool,
    },
    /// Given to a function that expects some format, such as `semverCompare`.
    Parsed,
    /// `default` puts this in its place, under this key if it is printed.
    Defaulted(Value, String),
    Printed {
        landing: Landing,
        /// Through `toYaml` or `toJson`, so it may be a list or a map.
        is_encoded: bool,
    },
}

/// The conditions around a place in a template.
#[derive(Clone, Default)]
pub struct Guards(Option<Arc<(Guard, Guards)>>);

pub struct Guard {
    pub condition: Term,
    /// False in an `else`.
    pub holds: bool,
    pub site: Site,
}

impl Guards {
    pub fn and(&self, condition: &Term, holds: bool, site: &Site) -> Self {
        Self(Some(Arc::new((Guard { condition: condition.clone(), holds, site: site.clone() }, self.clone()))))
    }

    /// The outermost comes first.
    pub fn all(&self) -> Vec<&Guard> {
        let links = std::iter::successors(self.0.as_deref(), |(_, outer)| outer.0.as_deref());
        let mut all: Vec<&Guard> = links.map(|(guard, _)| guard).collect();
        all.reverse();
        all
    }

    /// All of them as one condition.
    pub fn as_term(&self) -> Term {
        let term = |guard: &Guard| {
            if guard.holds { guard.condition.clone() } else { Term::call("not", vec![guard.condition.clone()]) }
        };
        Term::call("and", self.all().into_iter().map(term).collect())
    }
}

impl Outline {
    /// `given` are the texts of the user's values, which a chart may pass to `tpl`.
    pub fn of(tree: &ChartTree, given: &[String]) -> Self {
        let (mut reader, mut outline, mut parsed) = (Reader::default(), Self::default(), Vec::new());
        // A parent's named template wins over its dependency's.
        for chart in tree.charts.iter().rev() {
            let texts = texts_in(&chart.values, "").into_iter().map(|(_, text)| text).chain(given.iter().cloned());
            let texts: Vec<String> = texts.filter(|text| text.contains("{{")).collect();
            for (name, text) in
                chart.files.iter().map(|(name, text)| (name.as_str(), text)).chain(texts.iter().map(|text| ("", text)))
            {
                let template = reader.parse(&format!("{}{name}", chart.directory), text);
                reader.reads.is_incomplete |= template.is_none() && text.contains("Values");
                parsed.extend(template.map(|template| (chart, name, template)));
            }
        }
        let (defaults, root) = (tree.defaults(), |chart: &ChartNode| Term::from(Shape::Root(chart.scope.clone())));
        for (chart, name, template) in parsed.iter().rev() {
            let term = reader.read(template, root(chart));
            if name.starts_with("templates/") && !name.contains("/_") {
                outline.silent.extend(term.is_silent().then(|| template.file.to_string()));
                Walk::new(&mut outline, &template.file).follow(&term, &guards_of(chart, &defaults));
            } else if !name.starts_with("templates/") {
                // A parent's values may hold a template for its dependency.
                tree.charts.iter().for_each(|chart| drop(reader.read(template, root(chart))));
            }
        }
        for template in reader.never_included() {
            tree.charts.iter().for_each(|chart| drop(reader.read(&template, root(chart))));
        }
        tree.charts.iter().flat_map(|chart| &chart.read_by_helm).for_each(|keys| reader.reads.take_whole(keys));
        reader.reads.is_incomplete |= tree.has_an_archive;
        Self { reads: reader.reads, ..outline }
    }

    /// Those of a value, also where a `range` over a map above it leads there.
    pub fn uses_of(&self, keys: &[String]) -> Vec<&Use> {
        let through_a_range = (0..keys.len()).map(|at| [&keys[..at], &[EACH.to_owned()], &keys[at + 1..]].concat());
        let spellings = through_a_range.filter(|own| own != keys);
        [keys.to_vec()].into_iter().chain(spellings).filter_map(|keys| self.uses.get(&keys)).flatten().collect()
    }

    /// The keys that the templates use within a value.
    pub fn fields_of(&self, keys: &[String]) -> BTreeSet<&String> {
        let below = self.uses.range(keys.to_vec()..).map_while(|(own, _)| own.strip_prefix(keys));
        below.filter_map(<[String]>::first).collect()
    }
}

/// Helm leaves a dependency out by the first of its conditions that the values have.
fn guards_of(chart: &ChartNode, defaults: &Value) -> Guards {
    let site = Site { file: "Chart.yaml".into(), line: 0 };
    let is_set = |keys: &&Keys| at(defaults, keys).is_some_and(Value::is_boolean);
    let switches = chart.conditions.iter().filter_map(|alternatives| alternatives.iter().find(is_set));
    switches.fold(Guards::default(), |guards, keys| guards.and(&Shape::Value(keys.clone()).into(), true, &site))
}

#[cfg(test)]
mod tests {
    use super::super::cursor::Position;
    use super::super::testing::chart;
    use super::*;
    use crate::model::values::keys;

    fn landings(template: &str, path: &str) -> Vec<(String, Position)> {
        let outline = Outline::of(&chart("", template), &[]);
        let landing = |own: &Use| match &own.how {
            How::Printed { landing, .. } => Some((landing.keys.join("."), landing.position)),
            _ => None,
        };
        outline.uses_of(&keys(path)).into_iter().filter_map(landing).collect()
    }

    fn reads(template: &str, path: &str) -> bool {
        Outline::of(&chart("", template), &[]).reads.includes(&keys(path))
    }

    #[test]
    fn a_value_is_followed_through_variables_and_helpers() {
        let template = r#"{{ define "render" }}{{ $own := .value }}{{ toYaml $own }}{{ end }}
spec:
  {{- with .Values.web }}
  tolerations: {{- include "render" (dict "value" (index . "extra-taints")) | nindent 4 }}
  {{- end }}"#;
        assert_eq!(landings(template, "web.extra-taints"), [("spec.tolerations".to_owned(), Position::Block)]);
    }

    #[test]
    fn a_helpers_keys_lie_below_those_of_its_caller() {
        let template =
            "{{ define \"pod\" }}priority: {{ .Values.rank }}{{ end }}\nspec:\n  {{- include \"pod\" . | nindent 2 }}";
        assert_eq!(landings(template, "rank"), [("spec.priority".to_owned(), Position::Value)]);
    }

    #[test]
    fn a_value_counts_as_read_wherever_it_may_be() {
        assert!(!reads("{{ if .Values.a }}{{ .Values.a.b }}{{ end }}", "a.c"));
        for template in [
            "{{ toYaml .Values.a }}",
            "{{ index .Values.a .Release.Name }}",
            "{{ range .Values.a }}{{ . }}{{ end }}",
            "{{ (fromYaml (include \"other\" .)).c }}",
            "{{ $all := merge (dict) .Values.z .Values.a }}{{ $all.c }}",
            "{{ $all := dict }}{{ $_ := merge $all .Values.a }}{{ toYaml $all }}",
            "{{ range list \"a\" }}{{ (get $.Values .).c }}{{ end }}",
            "{{ define \"spare\" }}{{ .Values.a.c }}{{ end }}",
            "{{ unset .Values.a \"b\" | toYaml }}",
            "{{ tpl (.Files.Get \"file\") .Values.a }}",
            "{{ .Values.broken",
        ] {
            assert!(reads(template, "a.c"), "{template}");
        }
    }

    #[test]
    fn a_value_that_chooses_an_api_is_known() {
        let template = "{{ if .Values.on }}\n{{ if .Values.beta }}\napiVersion: v1beta1\n{{ else }}\napiVersion: {{ .Values.api }}\n{{ end }}\nkind: A\n{{ end }}";
        assert_eq!(Outline::of(&chart("", template), &[]).api_choices, [keys("api"), keys("beta")].into());
    }

    #[test]
    fn a_helper_that_includes_itself_twice_ends() {
        let template =
            r#"{{ define "a" }}{{ include "a" . }}{{ include "a" . }}{{ .Values.x }}{{ end }}{{ include "a" . }}"#;
        assert!(reads(template, "x") && !reads(template, "y"));
    }
}
