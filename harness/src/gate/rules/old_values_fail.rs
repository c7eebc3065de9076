use super::shared::commands;
use super::shared::prelude::*;
use crate::model::stage::Stage;

pub const RULE: Rule = Rule {
    id: "old-values-fail",
    severity: Severity::Warning,
    meaning: "\
The upgrade from --from fails with --reuse-values, or with one of the earlier
release's own `ci/` files. Users who keep their values will meet the same.",
    advice: "\
Go on accepting the old keys. --reuse-values ignores the new `values.yaml`, so
let the templates cope with a new key's absence, through `default` or `dig`.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let fix = "go on accepting the old values, and give each new one a default in the template too";
    let fault = commands::failed(fact, Stage::OldValues, RULE);
    Vec::from_iter(fault.map(|fault| fault.retold(RULE, &format!("with {}", context.variant.name)).fix(fix)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn it_is_a_warning_that_names_the_values() {
        let fault = only_fault(check, failed(Stage::OldValues, "nil-pointer.helm4"));
        assert!(fault.message.starts_with("with test: a template is broken") && fault.weight == Severity::Warning);
    }
}
