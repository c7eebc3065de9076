use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "api-not-served",
    severity: Severity::Error,
    meaning: "\
This Kubernetes version does not serve the object's apiVersion and kind: the
API has been removed, has not arrived yet, or is misspelt. That covers
Kubernetes' own groups and the chart's own CRDs, and hooks and tests too. It is
only a warning when a switch brings a kind that this version lacks altogether,
such as PodSecurityPolicy.",
    advice: "\
Use one of the served versions that the finding lists. To support both sides
of a removal, choose by `.Capabilities.KubeVersion`. Or narrow `kubeVersion`
in Chart.yaml.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::DryRun(DryRun { rendered, answers, is_sample, .. }) = fact else { return Vec::new() };
    let Create::NotServed(unserved) = &answers.create else { return Vec::new() };
    let (api_version, group, kind) = (rendered.api_version(), rendered.group(), rendered.kind());
    let fix = match (&unserved.meant, unserved.alternatives.as_slice()) {
        (Some((meant_version, meant_kind)), _) => {
            format!("correct the spelling: did you mean {meant_version} {meant_kind}?")
        }
        (None, []) => format!(
            "this version has no {kind} at all: render it only where `.Capabilities.APIVersions.Has \"{api_version}\"`, or narrow `kubeVersion`"
        ),
        (None, served) if unserved.is_built_in => {
            format!("use {} here, or choose by `.Capabilities.KubeVersion`", served.join(" or "))
        }
        (None, served) => format!("use {}, or add this version to the CRD", served.join(" or ")),
    };
    let has_misspelt_kind = unserved.meant.as_ref().is_some_and(|(_, meant)| meant != kind);
    // A kind that is gone for good, or has yet to come, has its switch for the sake of other clusters.
    let is_for_other_clusters = unserved.meant.is_none()
        && unserved.alternatives.is_empty()
        && (api_version.contains("beta") || api_version.contains("alpha") || group.contains('.'));
    let fault = Fault::new(RULE, format!("the server does not serve {api_version} {kind}"))
        .on(&rendered.object)
        .field(if has_misspelt_kind { "kind" } else { "apiVersion" })
        .fix(fix)
        .fixable_if(is_for_other_clusters, Fixable::ByLeavingTheSwitchOff)
        // A `ci/` file may well turn a sample's CRD off.
        .fixable_if(*is_sample, Fixable::ByMoreValues);
    vec![Fault { unknown_group: unserved.is_of_an_unknown_group().then(|| group.to_owned()), ..fault }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    fn fault(api_version: &str, kind: &str, served: &[&str]) -> Fault {
        only_fault(check, Fact::DryRun(unserved(object(api_version, kind, json!({})), served)))
    }

    #[test]
    fn a_removed_version_lists_the_served_ones_best_first() {
        let fault = fault("autoscaling/v2beta1", "HorizontalPodAutoscaler", &["autoscaling/v2beta2", "autoscaling/v2"]);
        assert!(advises(&fault, "use autoscaling/v2 or autoscaling/v2beta2 here"));
        assert_eq!(fault.fixable, Fixable::OnlyInTheTemplate);
    }

    #[test]
    fn a_kind_with_no_successor_is_left_to_whoever_turns_it_on() {
        assert_eq!(fault("policy/v1beta1", "PodSecurityPolicy", &[]).fixable, Fixable::ByLeavingTheSwitchOff);
    }

    #[test]
    fn a_near_miss_is_no_third_partys_group() {
        assert_eq!(fault("networking.k8s.oi/v1", "Ingress", &["networking.k8s.io/v1"]).unknown_group, None);
        assert_eq!(fault("cert-manager.io/v1", "Issuer", &[]).unknown_group.as_deref(), Some("cert-manager.io"));
    }
}
