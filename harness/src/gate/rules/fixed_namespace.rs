use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "fixed-namespace",
    severity: Severity::Warning,
    meaning: "\
A template sends an object to a namespace that is not the release's, that the
values do not name, and that neither the chart nor a bare cluster has. The
install fails wherever that namespace is absent.",
    advice: "\
Write `{{ .Release.Namespace }}`, or take the namespace from a value.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::ForeignNamespace(rendered) = fact else { return Vec::new() };
    let namespace = rendered.object.namespace();
    let lines = context.lines_for(&rendered.id(), "namespace");
    let is_written_out = |line: &&str| line.contains(namespace) && !line.contains(".Values");
    if !lines.iter().any(is_written_out) {
        return Vec::new();
    }
    let fault =
        Fault::new(RULE, format!("it goes to the namespace `{namespace}`, so the install fails where that is absent"));
    vec![
        fault
            .on(&rendered.object)
            .field("metadata.namespace")
            .fix("write `{{ .Release.Namespace }}`, or take it from a value"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn only_a_namespace_that_the_template_spells_out_is_fixed() {
        let count = |template: &str| {
            let fact = Fact::ForeignNamespace(rendered(object(
                "apps/v1",
                "Deployment",
                json!({ "metadata": { "namespace": "shop" } }),
            )));
            with_template(template, json!({}), |context| check(&fact, context).len())
        };
        assert_eq!(
            ["  namespace: shop", "  namespace: {{ .Values.a | default \"shop\" }}", "  namespace: {{ .name }}"]
                .map(count),
            [1, 0, 0]
        );
    }
}
