//! For the rules about the requests of pods and served programs.

use super::prelude::*;
use crate::model::observation::{ApiCall, Trouble};

/// A fault for each call with this trouble. It is an error where the program is seen to be unable to do without it.
pub fn faults(fact: &Fact, trouble: Trouble, rule: Rule) -> Vec<Fault> {
    let Fact::Calls(Calls { calls, setback }) = fact else { return Vec::new() };
    let is_a_forbidden_create = |call: &ApiCall| call.trouble == Trouble::Forbidden && call.verb == "create";
    // An operator that got as far as a create can do without the other calls that it was forbidden.
    let may_be_needed =
        |call: &ApiCall| is_a_forbidden_create(call) || !calls.iter().any(|(_, other)| is_a_forbidden_create(other));
    let fault = |(caller, call): &(Subject, ApiCall)| {
        let fix = call
            .missing_rule()
            .unwrap_or_else(|| "move the program to a version that is served, and not deprecated".to_owned());
        let fault = Fault { subject: Some(caller.clone()), ..Fault::new(rule, call.summary()) };
        match setback {
            Some(Setback::NeverListens(words)) if trouble != Trouble::Deprecated => fault
                .weighing(Severity::Error)
                .fixable_if(true, Fixable::ByMoreValues)
                .fix(format!("{words}, which this explains; {fix}")),
            Some(Setback::CreatesNothing) if trouble == Trouble::Forbidden && may_be_needed(call) => fault
                .weighing(Severity::Error)
                .fix(format!("the earlier release makes objects from the samples, and this one makes none; {fix}")),
            _ => fault.fix(fix),
        }
    };
    calls.iter().filter(|(_, call)| call.trouble == trouble).map(fault).collect()
}
