use super::shared::commands;
use super::shared::prelude::*;
use crate::model::stage::Stage;

pub const RULE: Rule = Rule {
    id: "uninstall-failed",
    severity: Severity::Error,
    meaning: "\
`helm uninstall` fails on a release that installed.",
    advice: "\
Look at the delete hooks first. A post-delete hook runs when the chart's
ordinary objects are gone, so whatever it needs must be a hook as well.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    Vec::from_iter(commands::failed(fact, Stage::Uninstall, RULE))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn only_the_uninstall_counts() {
        let fault = only_fault(check, failed(Stage::Uninstall, "hook-exists.helm3"));
        assert!(fault.message.starts_with("a hook failed") && advises(&fault, "before-hook-creation"));
        assert!(faults(check, failed(Stage::Upgrade, "hook-exists.helm3")).is_empty());
    }
}
