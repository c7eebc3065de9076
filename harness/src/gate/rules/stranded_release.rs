use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "stranded-release",
    severity: Severity::Error,
    meaning: "\
A release installed on one Kubernetes version cannot be upgraded by Helm once
the cluster has moved to the next, because its stored manifest holds an API
that is gone. The older cluster already served the replacement, so the chart
could have avoided this. The finding names the later version.",
    advice: "\
Render the new API on every version that serves it, and not only from the one
that removes the old. Releases that are already stuck can be repaired with the
helm-mapkubeapis plugin.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::Stranded(Stranded { stored, replacement, from, to }) = fact else { return Vec::new() };
    let message = format!(
        "a release installed on {from} stores {}, and on {to} Helm cannot upgrade it: unable to build kubernetes objects from current release manifest",
        stored.api_version()
    );
    let fix = format!(
        "render {replacement} on {from} already, which serves it, so that releases move before their cluster does"
    );
    vec![Fault { k8s: Some(*to), ..Fault::new(RULE, message).on(&stored.object).field("apiVersion").fix(fix) }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::model::version::Minor;

    #[test]
    fn it_strikes_on_the_later_version_and_is_fixed_on_the_earlier() {
        let stored = rendered(object("batch/v1beta1", "CronJob", json!({})));
        let stranded = Stranded { stored, replacement: "batch/v1".to_owned(), from: Minor(24), to: Minor(25) };
        let fault = only_fault(check, Fact::Stranded(stranded));
        assert!(fault.k8s == Some(Minor(25)) && advises(&fault, "render batch/v1 on 1.24 already"));
    }
}
