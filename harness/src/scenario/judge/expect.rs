//! Holds a step's record against its `expect`.

use super::transcript::Record;
use crate::model::expectation::{Claim, Expectation, Topic};
use crate::model::step::Step;

/// Why the expectation is not met, if it is not.
pub fn unmet(expectation: &Expectation, record: &Record) -> Option<String> {
    let Some(claim) = expectation.claims.iter().find(|claim| happened(claim, record) != claim.wanted) else {
        let unseen = expectation.claims.iter().find_map(|claim| unseen_by(claim, record))?;
        return Some(format!(
            "{}: `not-called` cannot be shown, since the calls to {unseen} leave no record",
            expectation.place
        ));
    };
    let wish = match (claim.topic, claim.wanted) {
        (Topic::Accepted, true) => "the step to be accepted",
        (Topic::Accepted, false) | (Topic::Rejected, true) => "a rejection",
        (Topic::Rejected, false) => "no rejection",
        (Topic::Warning, true) => "a warning",
        (Topic::Warning, false) => "no warning",
        (Topic::Dropped, true) => "a dropped field",
        (Topic::Dropped, false) => "no dropped field",
        (Topic::Called, true) => "a webhook call",
        (Topic::Called, false) => "no webhook call",
    };
    let text = if claim.text.is_empty() { String::new() } else { format!(" with `{}`", claim.text) };
    Some(format!("{}: expected {wish}{text}", expectation.place))
}

/// What the step demands without saying so, unless an expectation says otherwise.
pub fn unspoken(step: &Step, expectations: &[Expectation], record: &Record) -> Option<&'static str> {
    let has_unexpected = |topic: Topic| {
        let allowing = || expectations.iter().filter(|own| own.allows(topic)).flat_map(|own| &own.claims);
        // One failure of Helm's leaves many objects as they were.
        let covers = |claim: &Claim, text: &str| {
            step.action.runs_helm()
                || (claim.topic == Topic::Accepted && !claim.wanted)
                || (claim.topic == topic && text.contains(&claim.text))
        };
        record.facts.iter().any(|(own, text)| *own == topic && !allowing().any(|claim| covers(claim, text)))
    };
    // With no snapshot to differ from, a rejection would pass unseen.
    if !step.is_recorded && has_unexpected(Topic::Rejected) {
        return Some("was rejected");
    }
    // Servers before 1.25 ignore the request to be strict.
    (step.action.is_strict() && has_unexpected(Topic::Dropped)).then_some("lost a field")
}

fn happened(claim: &Claim, record: &Record) -> bool {
    let any = |topic: Topic, text: &str| record.facts.iter().any(|fact| fact.0 == topic && fact.1.contains(text));
    match claim.topic {
        // With no text to pick an object, all of the step's objects are meant.
        Topic::Accepted if claim.text.is_empty() => !any(Topic::Rejected, ""),
        topic => any(topic, &claim.text),
    }
}

/// A webhook that a `not-called` may be about, and whose calls cannot be seen.
fn unseen_by<'a>(claim: &Claim, record: &'a Record) -> Option<&'a String> {
    // A webhook's name has at least two dots, so text with those names the one that it is about.
    let names_another =
        |name: &str| claim.text.matches('.').count() >= 2 && !claim.text.contains(name) && !name.contains(&claim.text);
    record.unseen_webhooks.iter().find(|name| claim.topic == Topic::Called && !claim.wanted && !names_another(name))
}
