use super::shared::prelude::*;
use super::shared::{admission, commands};
use crate::model::stage::Stage;

pub const RULE: Rule = Rule {
    id: "upgrade-failed",
    severity: Severity::Error,
    meaning: "\
The release named by --from installs, and cannot be upgraded to this chart, or a
sample is rejected afterwards. The usual cause is a change to an immutable field.
It is only a warning when a `ci/` file lacks a value that the upgrade asks for,
or when a sample needs a newer CRD from `crds/`.",
    advice: "\
Keep selectors, claim templates and other immutable fields as they were
released. To change one, give the object a new name, and see to its data.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::SampleReapplied { dry_run, after: After::Upgrade { .. }, was_rejected_before } = fact else {
        return Vec::from_iter(commands::failed(fact, Stage::Upgrade, RULE));
    };
    // Helm leaves a CRD under `crds/` as it was, so a sample for the new one cannot do better than before.
    let is_stale = *was_rejected_before && context.render.iter().any(|rendered| rendered.is_in_crds_folder());
    let weight = if is_stale { Severity::Warning } else { Severity::Error };
    admission::of_a_later_sample(RULE, dry_run, context).into_iter().map(|fault| fault.weighing(weight)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn an_immutable_field_is_named_with_its_object_under_both_helms() {
        for recording in ["immutable-selector.helm3", "immutable-selector.helm4"] {
            let fault = only_fault(check, failed(Stage::Upgrade, recording));
            assert_eq!(fault.object().unwrap().to_string(), "Deployment/web");
            assert!(fault.field.as_deref() == Some("spec.selector") && advises(&fault, "rename the object"));
        }
    }

    #[test]
    fn a_sample_must_still_apply() {
        let again = |dry_run| Fact::SampleReapplied {
            dry_run,
            after: After::Upgrade { from: None },
            was_rejected_before: false,
        };
        let rejected = answered(deployment(), Answers::new(Create::Rejected(refusal("no", &[]), None)));
        assert_eq!(only_fault(check, again(rejected)).message, "afterwards a sample no longer applies: no");
        assert!(faults(check, again(accepted(deployment()))).is_empty());
    }
}
