//! Tells from a chart's templates whether other values could bring what is missing.

use std::sync::LazyLock;

use regex::Regex;

use super::prelude::*;
use crate::model::pattern;
use crate::model::rendered::find;

impl Context<'_> {
    /// None for an object of a dependency, or of plain manifests.
    pub fn template_of(&self, object: &ObjectId) -> Option<&String> {
        self.templates.get(&find(self.render, object)?.file)
    }

    /// The lines of an object's template that write this key, and the helpers that they include.
    pub fn lines_for(&self, object: &ObjectId, key: &str) -> Vec<&str> {
        let writes_it = |line: &&str| line.split([' ', '{', ',']).any(|word| word.strip_suffix(':') == Some(key));
        let lines: Vec<&str> =
            self.template_of(object).into_iter().flat_map(|text| text.lines()).filter(writes_it).collect();
        let helpers: Vec<&str> = lines.iter().filter_map(|line| self.helper_of(line)).collect();
        [lines, helpers].concat()
    }

    /// The text of the named template that a line includes.
    pub fn helper_of(&self, line: &str) -> Option<&str> {
        let start = format!("define \"{}\"", line.split('"').nth(1)?);
        self.templates.values().find_map(|text| text.split_once(&start)?.1.split("define \"").next())
    }

    /// Whether a template has an object of this kind that it did not render, and that no other values give another
    /// name. Of a dependency's templates nothing is known, so beside an object of theirs the answer is yes.
    pub fn could_render_a(&self, kind: &str, beside: &ObjectId) -> bool {
        let has_more = |(file, text): (&String, &String)| {
            let written = text.lines().filter(|line| line.trim_end() == format!("kind: {kind}")).count();
            let known = self.every_object.iter().filter(|own| own.file == *file && own.kind() == kind);
            written > known.map(|own| own.object.name()).collect::<std::collections::HashSet<_>>().len()
        };
        (self.is_a_chart && self.template_of(beside).is_none()) || self.templates.iter().any(has_more)
    }

    /// Whether the name in this field is only a fallback for a value that the user is meant to fill, such as
    /// `existingSecret`.
    pub fn falls_back_for_a_value(&self, object: &ObjectId, key: &str) -> bool {
        static VALUE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\.Values\.([\w.]*(?i:existing|secret|configmap|claim)[\w.]*)"));
        let lines = self.lines_for(object, key);
        lines.iter().flat_map(|line| VALUE.captures_iter(line)).any(|found| self.is_empty_value(&found[1]))
    }

    /// Whether the template of a Secret or a ConfigMap can write a key that it did not.
    pub fn could_write_key(&self, object: &ObjectId, key: &str) -> bool {
        let Some(template) = self.template_of(object) else { return true };
        let mut below_data =
            template.lines().skip_while(|line| !line.starts_with("data:") && !line.starts_with("stringData:"));
        let writes_it = |line: &str| {
            let line = line.trim_start();
            line.trim_start_matches('"').strip_prefix(key).is_some_and(|rest| rest.starts_with([':', '"']))
                || (line.starts_with("{{")
                    && (line.contains("}}:")
                        || ["range", "toYaml", "include", "tpl", ".Files"]
                            .iter()
                            .any(|word| line.split("}}").next().is_some_and(|action| action.contains(word)))))
        };
        below_data.any(writes_it)
    }
}

#[cfg(test)]
mod tests {
    use crate::gate::rules::shared::prelude::*;
    use crate::gate::rules::shared::testing::*;

    fn asked(template: &str, question: fn(&Context, &ObjectId) -> bool) -> bool {
        let values = json!({ "tls": { "existingSecret": "", "secretName": "a" }, "activeSlot": "green" });
        with_template(template, values, |context| question(context, &ObjectId::of(&deployment())))
    }

    #[test]
    fn a_key_can_come_only_from_its_own_line_or_from_a_loop_below_data() {
        let could = |template: &str| asked(template, |context, id| context.could_write_key(id, "password"));
        assert!(could("data:\n  {{- if .Values.a }}\n  password: a") && could("data:\n  {{- toYaml .Values.a }}"));
        assert!(!could("  {{ toYaml .Values.labels }}\ndata:\n  db-password: {{ .Values.password }}"));
    }

    #[test]
    fn a_name_is_a_fallback_only_for_a_value_that_is_empty() {
        let falls_back =
            |template: &str| asked(template, |context, id| context.falls_back_for_a_value(id, "secretName"));
        assert!(falls_back("  secretName: {{ .Values.tls.existingSecret | default \"a\" }}"));
        assert!(!falls_back("  secretName: {{ .Values.tls.secretName }}") && !falls_back("  secretName: a"));
    }

    #[test]
    fn a_label_comes_from_the_values_under_any_key_that_its_line_reads() {
        let is_from = |template: &str| {
            asked(template, |context, _| context.values_have_label(&deployment(), "slot", &json!("green")))
        };
        assert!(is_from("  slot: {{ .Values.activeSlot }}") && !is_from("  slot: green"));
    }
}
