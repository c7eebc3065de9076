use super::shared::prelude::*;
use crate::model::values::dotted;

pub const RULE: Rule = Rule {
    id: "value-ignored",
    severity: Severity::Warning,
    meaning: "\
A key of values.yaml has no effect: no template, `tpl` string or dependency
reads it, under any values. Or a template gives it to `default`, which takes
`false` and 0 for missing, so that a user cannot choose them. `enabled` and
`global` do not count, since a parent chart reads them.",
    advice: "\
Read the value, correct its spelling or its place, or remove it. Where
values.yaml has the default already, drop `default` from the template.",
};

/// The fields in which 0 is a choice, and not a way to say that there is no value.
const ZERO_COUNTS: [&str; 9] = [
    "replicas",
    "revisionHistoryLimit",
    "backoffLimit",
    "successfulJobsHistoryLimit",
    "failedJobsHistoryLimit",
    "ttlSecondsAfterFinished",
    "maxUnavailable",
    "maxSurge",
    "runAsUser",
];

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    Vec::from_iter(match fact {
        Fact::UnreadValue(value) => unread(value),
        Fact::DefaultedValue(value, fallback) => swallowed(value, fallback),
        _ => None,
    })
}

fn unread(DeclaredValue { keys, default, line }: &DeclaredValue) -> Option<Fault> {
    let is_only_enabled = default.as_object().is_some_and(|fields| fields.len() == 1 && fields.contains_key("enabled"));
    let is_for_a_parent =
        keys.last()? == "enabled" || is_only_enabled || ["exports", "tags"].contains(&keys[0].as_str());
    let fault = Fault::new(RULE, "no template reads this value")
        .field(dotted(keys))
        .fix("read it, correct its name or place, or remove it");
    (!is_for_a_parent).then(|| Fault { file: Some("values.yaml".to_owned()), line: Some(*line), ..fault })
}

fn swallowed(DeclaredValue { keys, default, .. }: &DeclaredValue, fallback: &Fallback) -> Option<Fault> {
    let is_a_count =
        fallback.value.as_f64().is_some_and(|own| own != 0.0) && ZERO_COUNTS.contains(&fallback.field.as_str());
    let lost = match () {
        () if fallback.value == true && (default.is_boolean() || default.is_null()) => "false",
        () if is_a_count && default.is_number() => "0",
        () => return None,
    };
    let fault = Fault::new(RULE, format!("`default` turns {lost} into {}, so nobody can choose it", fallback.value))
        .field(dotted(keys))
        .fix("drop `default`, and keep the default in values.yaml");
    // A dependency's template is not this chart's to fix.
    fallback.file.starts_with("templates/").then(|| Fault {
        file: Some(fallback.file.clone()),
        line: Some(fallback.line),
        ..fault
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::gate::rules::shared::testing::*;
    use crate::model::values::keys;

    fn declared(path: &str, default: Value) -> DeclaredValue {
        DeclaredValue { keys: keys(path), default, line: 3 }
    }

    #[test]
    fn a_key_that_a_parent_reads_is_not_ignored() {
        assert_eq!(only_fault(check, Fact::UnreadValue(declared("pod.labels", json!({})))).line, Some(3));
        assert!(faults(check, Fact::UnreadValue(declared("enabled", json!(true)))).is_empty());
    }

    #[test]
    fn default_swallows_false_and_a_zero_that_means_something() {
        let count = |value: Value, field: &str| {
            let fallback = Fallback {
                value: value.clone(),
                field: field.to_owned(),
                file: "templates/a.yaml".to_owned(),
                line: 1,
            };
            faults(check, Fact::DefaultedValue(declared("a", value), fallback)).len()
        };
        assert_eq!(
            [count(json!(true), ""), count(json!(1), "replicas"), count(json!(80), "port"), count(json!(false), "")],
            [1, 1, 0, 0]
        );
    }
}
