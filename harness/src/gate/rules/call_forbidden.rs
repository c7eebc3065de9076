use super::shared::calls;
use super::shared::prelude::*;
use crate::model::observation::Trouble;

pub const RULE: Rule = Rule {
    id: "call-forbidden",
    severity: Severity::Warning,
    meaning: "\
A pod of the release, or a program under `serve`, made a request that its
ServiceAccount is not allowed to make. This is a warning, since many programs
try a call and manage without it. Under `--from` it is an error if the earlier
release makes objects from the samples, and this one makes none. It is also an
error when a served webhook then never listens.",
    advice: "\
Add the verb and the resource to the ServiceAccount's role, or stop the program from
making the call.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    calls::faults(fact, Trouble::Forbidden, RULE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    fn weights(verbs: &[&str], setback: Option<Setback>) -> Vec<Severity> {
        faults(check, calls(Trouble::Forbidden, verbs, setback)).iter().map(|fault| fault.weight).collect()
    }

    #[test]
    fn the_fix_is_the_missing_rbac_rule() {
        let fault = only_fault(check, calls(Trouble::Forbidden, &["list"], None));
        assert!(
            advises(&fault, r#"{ apiGroups: [""], resources: [pods], verbs: [list] }"#)
                && fault.weight == Severity::Warning
        );
    }

    #[test]
    fn an_idle_operator_needs_its_create_or_else_any_call() {
        assert_eq!(weights(&["list", "create"], Some(Setback::CreatesNothing)), [Severity::Warning, Severity::Error]);
        assert_eq!(weights(&["list"], Some(Setback::CreatesNothing)), [Severity::Error]);
    }
}
