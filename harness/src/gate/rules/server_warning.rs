use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "server-warning",
    severity: Severity::Warning,
    meaning: "\
The server accepts an object, and sends a warning with its answer, such as for
a deprecated field or annotation. Users see it on every install.",
    advice: "\
Change the object as the warning says, or waive the finding.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::DryRun(DryRun { rendered, answers, .. }) = fact else { return Vec::new() };
    let fault = |warning: &Warning| {
        let Warning::Other(words) = warning else { return None };
        let fault =
            Fault::new(RULE, words).on(&rendered.object).fix("change the object as the warning says, or waive it");
        // What a Secret holds, such as a certificate, is the user's to give.
        Some(fault.fixable_if(rendered.kind() == "Secret", Fixable::ByMoreValues))
    };
    answers.warnings.iter().filter_map(fault).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn a_warning_that_another_rule_tells_is_left_out() {
        let count = |words| faults(check, Fact::DryRun(warned(deployment(), words))).len();
        assert_eq!(count("spec.template.spec.nodeSelector[beta.kubernetes.io/os]: deprecated since v1.14"), 1);
        assert_eq!([count("unknown field \"spec.replica\""), count("apps/v1 Deployment is deprecated in v9")], [0, 0]);
    }
}
