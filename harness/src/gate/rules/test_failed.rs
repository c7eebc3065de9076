use super::shared::prelude::*;
use crate::model::stage::Stage;

pub const RULE: Rule = Rule {
    id: "test-failed",
    severity: Severity::Error,
    meaning: "\
`helm test` fails. It runs on real nodes only, with the defaults and the
values that you gave.",
    advice: "\
Run again with --keep, and read the log of the test's pod.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::CommandFailed(CommandFailure { stage: Stage::Test, failure, .. }) = fact else { return Vec::new() };
    vec![Fault::new(RULE, &failure.words).fix("rerun with --keep, and read the test pod's log")]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn only_helm_test_counts() {
        assert!(only_fault(check, failed(Stage::Test, "hook-timeout.helm4")).message.contains("not ready"));
        assert!(faults(check, failed(Stage::Install, "hook-timeout.helm4")).is_empty());
    }
}
