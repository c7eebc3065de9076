use super::shared::prelude::*;
use crate::model::finding::SkippedStage;

pub const RULE: Rule = Rule {
    id: "not-checked",
    severity: Severity::Note,
    meaning: "\
The gate could not try something, and says why. Where a whole stage was
skipped, as when this backend lacks it or the earlier release does not install,
the closing line names it, and --fail-on-skip fails on it. The other gaps fail
nothing: a third party's CRD is absent, a template never rendered, a switch
needs more values, a certificate came from a stand-in, or a program could create
a missing Secret at run time.",
    advice: "\
To close the gap, list the real CRDs under `prerequisites` or name a source with
--crds, give the missing values in a `ci/` file or a named variant, or run real
pods with --backend kind.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    vec![match fact {
        Fact::Gap(Gap { words, object }) => note(words).about(object.clone()),
        Fact::Skipped(Skip { stage, reason, object, is_implied }) => Fault {
            skipped: Some(SkippedStage { stage: *stage, reason: reason.clone(), is_implied: *is_implied }),
            ..note(format!("{}: {reason}", stage.left_out())).about(object.clone())
        },
        Fact::DryRun(DryRun { rendered, answers, .. }) if answers.is_taken_namespace => {
            note("it was left out of the install, since the gate has made that namespace already").on(&rendered.object)
        }
        _ => return Vec::new(),
    }]
}

/// For a rule that finds that this cluster cannot tell.
pub(super) fn note(words: impl Into<String>) -> Fault {
    Fault::new(RULE, words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::model::stage::Stage;

    #[test]
    fn only_a_skipped_stage_counts_against_coverage() {
        let skip = Skip {
            stage: Stage::Upgrade,
            reason: "1.0.0 does not install".to_owned(),
            object: None,
            is_implied: false,
        };
        let fault = only_fault(check, Fact::Skipped(skip));
        assert!(fault.message == "the upgrade was not tested: 1.0.0 does not install" && fault.skipped.is_some());
        assert!(only_fault(check, Fact::gap("it calls a URL")).skipped.is_none());
    }
}
