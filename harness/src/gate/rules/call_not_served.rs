use super::shared::calls;
use super::shared::prelude::*;
use crate::model::observation::Trouble;

pub const RULE: Rule = Rule {
    id: "call-not-served",
    severity: Severity::Warning,
    meaning: "\
A pod of the release, or a program under `serve`, called an API that this
Kubernetes version does not serve. This is a warning, since a program may be
probing for it. It is an error when a served webhook then never listens.",
    advice: "\
Move the program to a served version, or have it ask discovery first. If it
needs a third party's CRD, list that under `prerequisites`.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    calls::faults(fact, Trouble::Unserved, RULE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn it_is_an_error_only_where_the_program_never_listens() {
        let fault = |setback| only_fault(check, calls(Trouble::Unserved, &["list"], setback));
        assert_eq!((fault(None).weight, fault(None).message.as_str()), (Severity::Warning, "not served: list v1 pods"));
        let stuck = fault(Some(Setback::NeverListens("it did not listen".to_owned())));
        assert!(stuck.weight == Severity::Error && advises(&stuck, "it did not listen, which this explains"));
        assert!(faults(check, calls(Trouble::Forbidden, &["list"], None)).is_empty());
    }
}
