use super::shared::prelude::*;
use crate::model::rendered::Rendered;
use std::sync::Arc;

pub const RULE: Rule = Rule {
    id: "crd-not-upgraded",
    severity: Severity::Warning,
    meaning: "\
A CRD under `crds/` is new, or has changed since --from. Helm reads that
directory only when it installs, so those who upgrade keep what they had.",
    advice: "\
Tell users to apply the CRDs before they upgrade. Or ship them as templates,
or in a chart of their own.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::EarlierCrds(earlier) = fact else { return Vec::new() };
    let fault = |rendered: &Arc<Rendered>| {
        let message = match earlier.iter().find(|old| old.identity() == rendered.identity()) {
            Some(old) if old.object["spec"] == rendered.object["spec"] => return None,
            Some(_) => "it has changed, and Helm never upgrades what is under `crds/`",
            None => "it is new, and Helm installs what is under `crds/` only with a new release",
        };
        let fix = "tell users to apply it before they upgrade, or ship CRDs as templates or in a chart of their own";
        Some(Fault::new(RULE, message).on(&rendered.object).fix(fix))
    };
    context.render.iter().filter(|rendered| rendered.is_in_crds_folder()).filter_map(fault).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::gate::variants::Variant;

    #[test]
    fn only_a_new_or_changed_spec_counts() {
        let crd = |scope: &str| {
            let object =
                object("apiextensions.k8s.io/v1", "CustomResourceDefinition", json!({ "spec": { "scope": scope } }));
            Arc::new(Rendered::new(object, "crds/web.yaml".to_owned()))
        };
        let (variant, render) = (Variant::defaults(&Default::default()), vec![crd("Cluster")]);
        let (templates, k8s) = (&Default::default(), crate::model::version::Minor(34));
        let context = Context {
            variant: &variant,
            render: &render,
            optional: &[],
            every_object: &render,
            templates,
            defaults: &[],
            is_a_chart: true,
            k8s,
        };
        let count = |earlier| check(&Fact::EarlierCrds(earlier), &context).len();
        assert_eq!([count(vec![crd("Cluster")]), count(vec![crd("Namespaced")]), count(Vec::new())], [0, 1, 1]);
    }
}
