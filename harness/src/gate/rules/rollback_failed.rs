use super::shared::prelude::*;
use super::shared::{admission, commands};
use crate::model::stage::Stage;

pub const RULE: Rule = Rule {
    id: "rollback-failed",
    severity: Severity::Error,
    meaning: "\
The upgrade from --from works, but `helm rollback` then fails, or a sample
that the earlier release accepted is rejected afterwards.",
    advice: "\
Split the change over two releases, so that each can be undone. For a CRD,
add the new version in one release, and make it the storage version in a
later one.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    match fact {
        Fact::SampleReapplied { dry_run, after: After::Rollback, was_rejected_before: false } => {
            admission::of_a_later_sample(RULE, dry_run, context)
        }
        _ => Vec::from_iter(commands::failed(fact, Stage::Rollback, RULE)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn a_stored_version_takes_two_releases() {
        assert!(advises(&only_fault(check, failed(Stage::Rollback, "stored-versions.helm4")), "in a later one"));
    }

    #[test]
    fn a_sample_that_the_earlier_release_never_took_is_no_fault_of_the_rollback() {
        let again = |was_rejected_before| {
            let dry_run = answered(deployment(), Answers::new(Create::Rejected(refusal("no", &[]), None)));
            faults(check, Fact::SampleReapplied { dry_run, after: After::Rollback, was_rejected_before }).len()
        };
        assert_eq!([again(false), again(true)], [1, 0]);
    }
}
