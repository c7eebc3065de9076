use super::shared::calls;
use super::shared::prelude::*;
use crate::model::observation::Trouble;

pub const RULE: Rule = Rule {
    id: "api-deprecated",
    severity: Severity::Warning,
    meaning: "\
The server still serves an API that an object uses or a running program calls,
and warns that it will be removed.",
    advice: "\
Move to the API that the warning names, on every version that serves it. Doing
so early also prevents stranded-release.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::DryRun(DryRun { rendered, answers, .. }) = fact else {
        return calls::faults(fact, Trouble::Deprecated, RULE);
    };
    let fault = |warning: &Warning| {
        let Warning::Deprecated { words, successor, .. } = warning else { return None };
        let fix = match successor {
            Some(successor) => format!("use {successor} wherever it is served"),
            None => "stop rendering it before it is removed".to_owned(),
        };
        Some(Fault::new(RULE, words).on(&rendered.object).field("apiVersion").fix(fix))
    };
    answers.warnings.iter().filter_map(fault).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn the_servers_successor_is_the_fix() {
        let words = "batch/v1beta1 CronJob is deprecated in v1.21+, unavailable in v1.25+; use batch/v1 CronJob";
        let dry_run = warned(object("batch/v1beta1", "CronJob", json!({})), words);
        assert_eq!(dry_run.answers.removed_in(), Some(crate::model::version::Minor(25)));
        assert!(advises(&only_fault(check, Fact::DryRun(dry_run)), "use batch/v1 CronJob"));
    }

    #[test]
    fn a_deprecated_call_never_explains_a_setback() {
        let setback = Some(Setback::NeverListens(String::new()));
        assert_eq!(only_fault(check, calls(Trouble::Deprecated, &["list"], setback)).weight, Severity::Warning);
    }
}
