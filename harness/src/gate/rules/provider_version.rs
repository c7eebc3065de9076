use super::shared::admission;
use super::shared::prelude::*;
use crate::model::release::Provider;

pub const RULE: Rule = Rule {
    id: "provider-version",
    severity: Severity::Error,
    meaning: "\
The chart works on a plain server, and fails when the version reads like
v1.29.4-eks-036c24b or v1.29.4-gke.1043002. To Helm those are pre-releases,
which a constraint such as >=1.25.0 never admits. It is only a warning when
the sole effect is that an object is left out.",
    advice: "\
End each bound in `kubeVersion` and `semverCompare` with -0, as in
\">=1.25.0-0\".",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::ProviderRender(provider, other) = fact else { return Vec::new() };
    let errors = admission::new_errors(other, context);
    if !errors.is_empty() {
        return errors.into_iter().map(|fault| only_at(provider, fault)).collect();
    }
    let left_out = other.missing.iter().map(|missing| Fault::new(RULE, "it is not rendered").on(&missing.object));
    left_out.map(|fault| only_at(provider, fault).weighing(Severity::Warning)).collect()
}

/// For another rule's fault that a plain server does not show.
pub fn only_at(Provider(ending): &Provider, fault: Fault) -> Fault {
    // Plain Helm cannot show it on a plain server.
    Fault { stage: None, ..fault }
        .retold(RULE, &format!("when the server's version ends in {ending}"))
        .fix("such a version counts as a prerelease: end each bound in `kubeVersion` and `semverCompare` with `-0`, as in \">=1.25.0-0\"")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    fn on_eks(other: OtherRender) -> Fault {
        only_fault(check, Fact::ProviderRender(Provider::named("eks"), other))
    }

    #[test]
    fn a_kube_version_that_excludes_the_provider_is_an_error_in_chart_yaml() {
        let result = Err(recorded("kube-version.helm3").render);
        let fault = on_eks(OtherRender { result, usual: Vec::new(), missing: Vec::new() });
        assert_eq!((fault.weight, fault.file.as_deref()), (Severity::Error, Some("Chart.yaml")));
    }

    #[test]
    fn an_object_that_is_only_left_out_is_a_warning() {
        let other = OtherRender { result: Ok(Vec::new()), usual: Vec::new(), missing: vec![rendered(deployment())] };
        assert_eq!(on_eks(other).weight, Severity::Warning);
    }
}
