use super::render_failed;
use super::shared::commands;
use super::shared::prelude::*;
use crate::helm::failure::RenderCause;
use crate::model::stage::Stage;

pub const RULE: Rule = Rule {
    id: "next-upgrade-fails",
    severity: Severity::Error,
    meaning: "\
The chart cannot be upgraded to a copy of itself with the patch numbers of
`version` and `appVersion` raised, so its next release would fail for everyone.
It is only a warning when a `ci/` file lacks a value that the upgrade asks for.",
    advice: "\
Keep version labels out of selectors and claim templates. Make a Job that
changes with each release a hook. If the message tells of a conflict, leave
out the field that another program writes, such as `caBundle`.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::NextVersionDoesNotRender(failure) = fact else {
        return Vec::from_iter(commands::failed(fact, Stage::NextUpgrade, RULE));
    };
    let fixable =
        if failure.cause == RenderCause::OnPurpose { Fixable::ByMoreValues } else { Fixable::OnlyInTheTemplate };
    vec![Fault { fixable, ..render_failed::fault(failure).retold(RULE, "the upgrade does not render") }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn a_jobs_pod_template_is_no_template_of_the_chart() {
        for recording in ["immutable-job.helm3", "immutable-job.helm4"] {
            let fault = only_fault(check, failed(Stage::NextUpgrade, recording));
            assert!(
                fault.message.starts_with("the server refused an object: Job.batch")
                    && advises(&fault, "make the Job a hook")
            );
        }
    }

    #[test]
    fn a_chart_may_ask_for_its_passwords_on_an_upgrade() {
        let fault = only_fault(check, Fact::NextVersionDoesNotRender(recorded("required-value.helm3").render));
        assert_eq!((fault.rule, fault.fixable), (RULE, Fixable::ByMoreValues));
    }
}
