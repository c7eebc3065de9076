//! What a fault is known by from one commit to the next.
//!
//! An edit elsewhere moves lines and the items of lists, and a release changes versions and checksums. None of that
//! makes an old fault new, so none is part of a fault's mark.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::gate::facts::{FAILS_TOO, NOT_STORED};
use crate::gate::fault::Fault;
use crate::gate::rules::{dangling_reference, field_dropped, next_upgrade_fails, upgrade_failed};
use crate::host::fingerprint;
use crate::model::baseline::TracedCause;
use crate::model::finding::{FieldCause, Finding};
use crate::model::object::Json;
use crate::model::path::FieldPath;
use crate::model::pattern;
use crate::model::rule::Rule;

pub struct Tracer<'a> {
    pub fault: &'a Fault,
    /// Not masked yet.
    pub finding: &'a Finding,
    /// The fault's object as it was rendered, or null.
    pub object: &'a Value,
    pub has_random_name: bool,
    /// The chart's versions differ from the earlier release's.
    pub is_bumped: bool,
    /// Hides credentials, and what differs from run to run.
    pub mask: &'a dyn Fn(&str) -> String,
}

impl Tracer<'_> {
    pub fn id(&self) -> String {
        let words = self.steady(self.finding.cause().2);
        fingerprint(&format!("{} {} {} {words}", self.fault.rule, self.subject(), self.field(self.own_field())))
    }

    pub fn causes(&self) -> Vec<TracedCause> {
        let whole = [FieldCause { field: self.own_field().to_owned(), message: self.fault.message.clone() }];
        let parts = if self.fault.parts.is_empty() { &whole[..] } else { &self.fault.parts };
        let traced = |part: &FieldCause| {
            let rule = if part.message == NOT_STORED { field_dropped::RULE } else { self.fault.rule };
            // A selector that holds the version fails each upgrade, and the baseline has shown that already.
            let other = (rule == upgrade_failed::RULE && self.is_bumped).then_some(next_upgrade_fails::RULE);
            // Where Helm fails on several objects, it is not known on which field of each.
            let among_others = self.finding.object.clone().filter(|_| self.fault.parts.is_empty());
            let among_others = among_others.map(|field| FieldCause { field, message: FAILS_TOO.to_owned() });
            let mut foretold_by = Vec::from_iter(other.map(|rule| self.mark(rule, part)));
            for rule in [rule].into_iter().chain(other) {
                foretold_by.extend(among_others.iter().map(|part| self.mark(rule, part)));
            }
            let name = self.finding.object.as_deref().filter(|_| !self.has_random_name).unwrap_or_default();
            let line = self.finding.line.filter(|_| part.field.is_empty()).unwrap_or_default();
            let words = format!("{}: {}", part.field, part.message);
            TracedCause {
                mark: self.mark(rule, part),
                foretold_by,
                place: (self.mask)(&format!("{name} {} {line}", part.field)),
                words: if parts.len() > 1 { (self.mask)(words.trim_start_matches(": ")) } else { String::new() },
            }
        };
        parts.iter().map(traced).collect()
    }

    fn own_field(&self) -> &str {
        self.fault.field.as_deref().unwrap_or_default()
    }

    fn mark(&self, rule: Rule, part: &FieldCause) -> String {
        if part.message == FAILS_TOO {
            return fingerprint(&format!("{rule} {}", self.steady(&part.field)));
        }
        // For these the field says it all, and the words quote values that are no part of the fault.
        let is_said_by_the_field = (!part.field.is_empty()
            && [field_dropped::RULE, upgrade_failed::RULE, next_upgrade_fails::RULE].contains(&rule))
            || (rule == dangling_reference::RULE && part.field == "spec.selector");
        let words = if is_said_by_the_field { String::new() } else { self.steady(&part.message) };
        // Helm has the same words for most broken YAML, so the key at which it stops tells one place from another.
        let broken_line = self.fault.output.as_ref().and_then(|(text, line)| text.lines().nth(line.checked_sub(1)?));
        let key = broken_line.and_then(|line| line.split(':').next()).unwrap_or_default().trim();
        fingerprint(&format!("{rule} {} {} {words} {}", self.subject(), self.field(&part.field), self.steady(key)))
    }

    fn subject(&self) -> String {
        let Finding { object, namespace, group, file, .. } = self.finding;
        let parts = [object, namespace, group].into_iter().chain(self.has_random_name.then_some(file));
        self.steady(&parts.flatten().cloned().collect::<Vec<_>>().join(" "))
    }

    fn field(&self, field: &str) -> String {
        self.steady(&FieldPath::from_dotted(field).by_names(self.object))
    }

    fn steady(&self, text: &str) -> String {
        static UNSTEADY: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"\d+[._-]\d+[._-]\d+|\[\d+\]|\bline \d+|(\.(?:ya?ml|tpl|txt|json)):\d+(?::\d+)?|\b[0-9a-f]{8,}\b|^without the CRDs of [^:]*",
            )
        });
        let text = if self.has_random_name { text.replace(self.object.name(), "") } else { text.to_owned() };
        UNSTEADY.replace_all(&(self.mask)(&text), "$1#").into_owned()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::gate::rules::{rejected, render_failed};

    fn mark(fault: Fault, object: Value) -> String {
        let finding = &Finding { field: fault.field.clone(), ..Finding::new(fault.rule, &fault.message) };
        let tracer = Tracer {
            fault: &fault,
            finding,
            object: &object,
            has_random_name: false,
            is_bumped: true,
            mask: &str::to_owned,
        };
        tracer.causes().remove(0).mark
    }

    #[test]
    fn lines_and_versions_are_no_part_of_a_cause() {
        let of = |message: &str| mark(Fault::new(render_failed::RULE, message), Value::Null);
        let first = of("app-1.2.3/templates/a.yaml:12:4: at <.Values.a.b>: nil pointer");
        assert_eq!(first, of("app-1.10.0/templates/a.yaml:15:8: at <.Values.a.b>: nil pointer"));
        assert_ne!(first, of("app-1.2.3/templates/a.yaml:12:4: at <.Values.a.c>: nil pointer"));
    }

    #[test]
    fn an_item_is_known_by_its_name_and_another_value_is_another_cause() {
        let of = |names: &[&str], at: usize, message: &str| {
            let object = json!({ "containers": Value::from_iter(names.iter().map(|name| json!({ "name": name }))) });
            mark(Fault::new(rejected::RULE, message).field(format!("containers[{at}].port")), object)
        };
        assert_eq!(of(&["app"], 0, "0 is invalid"), of(&["proxy", "app"], 1, "0 is invalid"));
        assert_ne!(of(&["app"], 0, "0 is invalid"), of(&["proxy", "app"], 0, "0 is invalid"));
        assert_ne!(of(&["app"], 0, "0 is invalid"), of(&["app"], 0, "99999 is invalid"));
    }
}
