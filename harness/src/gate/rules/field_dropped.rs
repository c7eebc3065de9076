use super::shared::prelude::*;
use crate::model::list;
use crate::model::path::FieldPath;

pub const RULE: Rule = Rule {
    id: "field-dropped",
    severity: Severity::Error,
    meaning: "\
The server accepts the object, and stores it without a field that was sent, so
the setting has no effect. The field is misspelt, in the wrong place, newer
than this version, behind a feature gate that is off, or removed by a webhook.
Where the schema lacks the field, Helm 4 rejects the object for the same cause.",
    advice: "\
Check the field's name and indentation. If only some versions keep it, render
it for those alone, or waive the finding for the others. If your clusters have
the feature gate on, turn it on in a profile.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::DryRun(DryRun { rendered, answers, .. }) = fact else { return Vec::new() };
    let Create::Stored(stored) = &answers.create else { return Vec::new() };
    stored.dropped.iter().map(|field| dropped(field, stored, answers).on(&rendered.object)).collect()
}

fn dropped(field: &FieldPath, stored: &Stored, answers: &Answers) -> Fault {
    // From 1.25 the server names each field that its schema lacks. Before, it only tells whether there is one.
    let unknown: Vec<&String> = answers
        .warnings
        .iter()
        .filter_map(|warning| if let Warning::UnknownField(path) = warning { Some(path) } else { None })
        .collect();
    let name = field.keys().next_back().unwrap_or_default();
    let is_in_the_schema = if unknown.is_empty() {
        !answers.has_undeclared_field()
    } else {
        !unknown.iter().any(|path| path.ends_with(name))
    };
    let fix = match stored.mutators.as_slice() {
        _ if !is_in_the_schema => "check its name and place; if only later versions have it, render it for those alone".to_owned(),
        [] => "the field is spelt right, and its feature gate is off on this version: render it only where it is kept, or turn the gate on in a profile".to_owned(),
        webhooks => format!(
            "the field is spelt right: either the webhook {} removes it, as one built with an older client library does, or its feature gate is off",
            list(webhooks)
        ),
    };
    let strictly = if is_in_the_schema { "" } else { "; a server-side apply, as by Helm 4, rejects the object" };
    Fault::new(RULE, format!("the object is accepted, but `{field}` is not stored{strictly}")).field(field).fix(fix)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    fn pod(spec: serde_json::Value) -> serde_json::Value {
        object("v1", "Pod", json!({ "spec": spec }))
    }

    #[test]
    fn the_topmost_field_that_is_gone_is_named_once() {
        let sent = pod(json!({ "a": 1, "resourceClaims": { "b": 1, "c": 2 } }));
        let fault = only_fault(check, Fact::DryRun(stored_as(sent, pod(json!({ "a": 1 })))));
        assert_eq!(fault.field.as_deref(), Some("spec.resourceClaims"));
        assert!(advises(&fault, "feature gate is off"));
    }

    #[test]
    fn an_empty_value_that_the_server_omits_is_not_dropped() {
        let sent = pod(json!({ "a": 1, "hostNetwork": false, "affinity": {}, "tolerations": [] }));
        assert!(faults(check, Fact::DryRun(stored_as(sent, pod(json!({ "a": 1 }))))).is_empty());
    }
}
