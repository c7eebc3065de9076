//! Applies `[[gate.waiver]]` to a finding.

use crate::gate::rules::{api_not_served, field_dropped, rejected};
use crate::model::finding::{FieldCause, Finding, Waiver};

/// Gives the finding a reason if each of its causes is waived, else the field of the first that is not. Returns the
/// lines of the waivers that are in use, or may be.
pub fn waive(finding: &mut Finding, causes: &[FieldCause], waivers: &[Waiver]) -> Vec<usize> {
    let part = |cause: &FieldCause| Finding {
        field: Some(cause.field.clone()),
        message: format!("{}: {}", cause.field, cause.message),
        ..finding.clone()
    };
    let parts = if causes.is_empty() { vec![finding.clone()] } else { causes.iter().map(part).collect() };
    let waiver_of = |part: &Finding| waivers.iter().find(|waiver| waiver.covers(part));
    match parts.iter().find(|part| waiver_of(part).is_none()) {
        Some(open) => finding.field.clone_from(&open.field),
        None => finding.reason = parts.first().and_then(waiver_of).map(|waiver| waiver.reason.clone()),
    }
    // An object that is not accepted cannot show its other faults. Once that is waived for good, it never will.
    let may_hide = |waiver: &Waiver| {
        [rejected::RULE, api_not_served::RULE].contains(&finding.rule)
            && (waiver.rule == field_dropped::RULE || (waiver.rule != finding.rule && finding.reason.is_none()))
            && waiver.object.is_some()
            && waiver.is_about(finding)
    };
    let is_used = |waiver: &&Waiver| may_hide(waiver) || parts.iter().any(|part| waiver.covers(part));
    waivers.iter().filter(is_used).map(|waiver| waiver.line).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::version::Minor;

    fn waiver(mut keys: Value) -> Waiver {
        json_patch::merge(&mut keys, &json!({ "reason": "known", "line": 1 }));
        serde_json::from_value(keys).unwrap()
    }

    fn rejection() -> Finding {
        let [chart, object, field] = ["app", "Service/web", "spec.a"].map(|text| Some(text.to_owned()));
        let (k8s, variants) = ([Minor(34)].into(), vec!["ha".to_owned()]);
        Finding { chart, object, field, k8s, variants, ..Finding::new(rejected::RULE, "a is too long") }
    }

    #[test]
    fn each_key_narrows_a_waiver() {
        for (key, fitting, other) in [
            ("chart", "a*", "db"),
            ("object", "Service/*", "Job/*"),
            ("field", "*.a", "spec.b"),
            ("variant", "ha", "defaults"),
            ("message", "too long", "too short"),
            ("k8s", ">=1.30", "<1.30"),
        ] {
            let covers = |value: &str| waiver(json!({ "rule": "rejected", key: value })).covers(&rejection());
            assert!(covers(fitting) && !covers(other), "{key}");
        }
    }

    #[test]
    fn a_rejection_of_two_fields_needs_both_waived_and_names_the_other() {
        let causes = ["spec.a", "spec.b"].map(|field| FieldCause { field: field.to_owned(), message: String::new() });
        let waivers = causes.each_ref().map(|cause| waiver(json!({ "rule": "rejected", "field": cause.field })));
        let (mut half, mut whole) = (rejection(), rejection());
        waive(&mut half, &causes, &waivers[..1]);
        waive(&mut whole, &causes, &waivers);
        assert_eq!((half.reason, half.field.as_deref()), (None, Some("spec.b")));
        assert_eq!(whole.reason.as_deref(), Some("known"));
    }

    #[test]
    fn a_waiver_for_what_a_rejection_hides_is_in_use() {
        let used = |object: &str| {
            waive(&mut rejection(), &[], &[waiver(json!({ "rule": "field-dropped", "object": object }))])
        };
        assert_eq!([used("Service/web"), used("Service/db")], [vec![1], vec![]]);
    }
}
