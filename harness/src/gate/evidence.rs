//! How a stage ends. It ran, did not apply, was skipped, or failed to find out, and its caller cannot ignore which.

use std::collections::BTreeSet;

use super::facts::{Fact, Skip};
use crate::model::error::Result;
use crate::model::object_id::ObjectId;
use crate::model::stage::Stage;

/// Why a stage was not reached.
pub const STOPPED: &str = "another fault is in the way";

/// The end of a stage or a probe. An error is a failure to find out.
pub type Check<T> = Result<Checked<T>>;

/// What a stage gave can be had only through [`Evidence::record`], which notes a skip on the way.
#[must_use = "pass it to `Evidence::record`, so that a skip is reported"]
pub struct Checked<T>(Ending<T>);

enum Ending<T> {
    Ran(T),
    NotApplicable,
    Skipped { reason: String, objects: Vec<ObjectId>, is_implied: bool },
}

impl<T> Checked<T> {
    pub fn ran(outcome: T) -> Self {
        Self(Ending::Ran(outcome))
    }

    /// The chart has nothing for the stage to look at.
    pub fn not_applicable() -> Self {
        Self(Ending::NotApplicable)
    }

    /// The stage applies, and cannot run here.
    pub fn skipped(reason: impl Into<String>) -> Self {
        Self::skipped_for([], reason)
    }

    pub fn skipped_for(objects: impl IntoIterator<Item = ObjectId>, reason: impl Into<String>) -> Self {
        Self(Ending::Skipped { reason: reason.into(), objects: objects.into_iter().collect(), is_implied: false })
    }

    /// The stage cannot run because of a fault that is reported by itself. That shows only once the fault is waived.
    pub fn stopped() -> Self {
        Self(Ending::Skipped { reason: STOPPED.to_owned(), objects: Vec::new(), is_implied: true })
    }
}

/// The facts of some stages, and which of those stages came to an end.
#[derive(Default)]
#[must_use = "hand it to the ledger, so that its facts are judged"]
pub struct Evidence {
    pub facts: Vec<Fact>,
    ended: BTreeSet<Stage>,
}

impl Evidence {
    pub fn add(&mut self, facts: impl IntoIterator<Item = Fact>) {
        self.facts.extend(facts);
    }

    pub fn append(&mut self, other: Self) {
        self.facts.extend(other.facts);
        self.ended.extend(other.ended);
    }

    /// Gives what the stage found, if it ran.
    pub fn record<T>(&mut self, stage: Stage, Checked(ending): Checked<T>) -> Option<T> {
        self.ended.insert(stage);
        match ending {
            Ending::Ran(outcome) => return Some(outcome),
            Ending::NotApplicable => {}
            Ending::Skipped { reason, objects, is_implied } => {
                let objects = if objects.is_empty() { vec![None] } else { objects.into_iter().map(Some).collect() };
                let skip = |object| Fact::Skipped(Skip { stage, reason: reason.clone(), object, is_implied });
                self.add(objects.into_iter().map(skip));
            }
        }
        None
    }

    /// For a stage that gives nothing but facts.
    pub fn record_facts(&mut self, stage: Stage, checked: Checked<Vec<Fact>>) {
        let facts = self.record(stage, checked);
        self.add(facts.into_iter().flatten());
    }

    /// Counts each of these stages as skipped unless it has ended, so that none can pass by never being reached. One
    /// that follows a skipped stage takes over its reason.
    pub fn skip_unreached(&mut self, stages: &[Stage], otherwise: &str) {
        let mut reason = otherwise.to_owned();
        for stage in stages.iter().copied() {
            let own = self.facts.iter().find_map(|fact| match fact {
                Fact::Skipped(skip) if skip.stage == stage => Some(skip.reason.clone()),
                _ => None,
            });
            reason = own.unwrap_or(reason);
            if self.ended.insert(stage) {
                self.add([Fact::Skipped(Skip { stage, reason: reason.clone(), object: None, is_implied: true })]);
            }
        }
    }

    pub fn ended(&self) -> impl Iterator<Item = Stage> {
        self.ended.iter().copied()
    }
}

impl FromIterator<Fact> for Evidence {
    fn from_iter<T: IntoIterator<Item = Fact>>(facts: T) -> Self {
        Self { facts: facts.into_iter().collect(), ended: BTreeSet::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn skips(evidence: &Evidence) -> Vec<String> {
        let words = |fact: &Fact| match fact {
            Fact::Skipped(skip) => format!("{}: {}", skip.stage, skip.reason),
            _ => unreachable!(),
        };
        evidence.facts.iter().map(words).collect()
    }

    #[test]
    fn only_a_stage_that_ran_gives_anything_and_only_a_skip_is_reported() {
        let mut evidence = Evidence::default();
        assert_eq!(evidence.record(Stage::Install, Checked::ran(1)), Some(1));
        assert_eq!(evidence.record::<u8>(Stage::Webhooks, Checked::not_applicable()), None);
        assert_eq!(evidence.record::<u8>(Stage::Autoscaling, Checked::skipped("no metrics")), None);
        assert_eq!(skips(&evidence), ["autoscaling: no metrics"]);
    }

    #[test]
    fn a_stage_that_was_never_reached_is_skipped_for_the_reason_of_the_one_before() {
        let mut evidence = Evidence::default();
        evidence.record(Stage::Install, Checked::ran(()));
        evidence.record::<()>(Stage::Upgrade, Checked::skipped("1.0.0 does not install"));
        evidence.skip_unreached(&[Stage::Install, Stage::Uninstall, Stage::Upgrade, Stage::Rollback], "it stopped");
        assert_eq!(
            skips(&evidence),
            ["upgrade: 1.0.0 does not install", "uninstall: it stopped", "rollback: 1.0.0 does not install"]
        );
    }
}
