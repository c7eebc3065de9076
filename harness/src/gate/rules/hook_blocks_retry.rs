use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "hook-blocks-retry",
    severity: Severity::Warning,
    meaning: "\
A hook Job or Pod with a fixed name has a delete policy with neither
`before-hook-creation` nor `hook-failed`. Once it has failed it stays, and
every further install or upgrade finds it in the way until someone deletes it.",
    advice: "\
Add `before-hook-creation` to `helm.sh/hook-delete-policy`. That is Helm's
default, and naming any other policy turns it off.",
};

const POLICY: &str = "helm.sh/hook-delete-policy";

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::DryRun(DryRun { rendered, is_sample: false, .. }) = fact else { return Vec::new() };
    let (hook, policy) = (&rendered.object, rendered.annotation(POLICY));
    let is_removed = policy.is_empty()
        || policy.contains("before-hook-creation")
        || policy.contains("hook-failed")
        || hook["spec"]["ttlSecondsAfterFinished"].is_number();
    let can_fail = context.is_a_chart && ["Job", "Pod"].contains(&rendered.kind()) && hook.is_hook() && !hook.is_test();
    if !can_fail || is_removed || hook.name().is_empty() || is_named_anew(&rendered.file, context) {
        return Vec::new();
    }
    vec![
        Fault::new(RULE, "it is deleted only when it succeeds, so after one failure every retry finds it in the way")
            .on(hook)
            .field(format!("metadata.annotations.{POLICY}"))
            .fix(format!("write `{POLICY}: before-hook-creation,{policy}`")),
    ]
}

/// Whether its name, or a helper that the name includes, differs from one try to the next.
fn is_named_anew(file: &str, context: &Context) -> bool {
    let varies = |text: &str| {
        [".Release.Revision", "randAlpha", "randNumeric", "uuidv4", "now "].iter().any(|word| text.contains(word))
    };
    let name = context
        .templates
        .get(file)
        .and_then(|text| text.lines().find(|line| line.starts_with("  name:")))
        .unwrap_or_default();
    varies(name)
        || context.helper_of(name).is_some_and(varies)
        || name.contains('$') && context.templates.get(file).is_some_and(|text| varies(text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn only_a_policy_that_leaves_a_failed_job_is_in_the_way() {
        let count = |events: &str, policy: &str| {
            let annotations = json!({ "helm.sh/hook": events, POLICY: policy });
            faults(
                check,
                Fact::DryRun(accepted(object(
                    "batch/v1",
                    "Job",
                    json!({ "metadata": { "annotations": annotations } }),
                ))),
            )
            .len()
        };
        assert_eq!(count("pre-upgrade", "hook-succeeded"), 1);
        assert_eq!(
            [
                count("pre-upgrade", ""),
                count("pre-upgrade", "hook-succeeded, hook-failed"),
                count("test", "hook-succeeded")
            ],
            [0, 0, 0]
        );
    }
}
