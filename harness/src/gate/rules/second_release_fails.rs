use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "second-release-fails",
    severity: Severity::Warning,
    meaning: "\
A second release with another name renders an object of the same name as the
first, so Helm refuses to install it. A name that stands in the values does not
count, since the user can change it. Nor does a chart with CRDs, webhooks or
APIServices, which is meant to be installed once. A chart that names nothing
after its release is only held against a release in another namespace.",
    advice: "\
Put the release's name into the object's name, and for a cluster-wide object
the namespace too. If the chart is meant to be installed once, waive this.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::SecondRelease(SecondRelease { twins, .. }) = fact else { return Vec::new() };
    let overrides: Vec<String> = context
        .texts_in_values()
        .filter(|(key, text)| key.to_lowercase().ends_with("fullnameoverride") && !text.is_empty())
        .map(|(_, text)| text)
        .collect();
    let is_the_users_to_avoid = |id: &ObjectId| {
        context.values_name(&id.kind, &id.name)
            || overrides.iter().any(|name| id.name.contains(name))
            || context.template_of(id).is_some_and(|text| text.contains("lookup"))
    };
    // A chart that names nothing after its release is meant to have a namespace to itself.
    let shares_namespaces = context.render.iter().filter(|own| !own.is_hook()).count() > twins.len();
    let told = twins.iter().filter(|(_, is_anywhere)| *is_anywhere || shares_namespaces);
    let faults = told.filter(|(twin, _)| !is_the_users_to_avoid(&twin.id())).map(|(twin, is_anywhere)| {
        let place = if *is_anywhere { "any" } else { "the same" };
        Fault::new(
            RULE,
            format!("a second release in {place} namespace renders it too, and Helm gives an object to only one"),
        )
        .on(&twin.object)
        .field("metadata.name")
        .fix("put `.Release.Name` into the name")
    });
    faults.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;
    use crate::gate::variants::Origin;

    #[test]
    fn a_chart_that_names_nothing_after_its_release_may_have_a_namespace_to_itself() {
        let count = |objects: &[serde_json::Value]| {
            let second = SecondRelease { render: Vec::new(), twins: vec![(rendered(deployment()), false)] };
            faults_among(objects, Origin::Given, check, Fact::SecondRelease(second)).len()
        };
        assert_eq!([count(&[deployment()]), count(&[deployment(), object("v1", "Service", json!({}))])], [0, 1]);
    }

    #[test]
    fn a_name_from_the_values_is_the_users_to_change() {
        let count = |values| {
            let fact =
                Fact::SecondRelease(SecondRelease { render: Vec::new(), twins: vec![(rendered(deployment()), true)] });
            faults_with(values, &[deployment()], Origin::Given, check, fact).len()
        };
        assert_eq!([json!({}), json!({ "name": "web" }), json!({ "fullnameOverride": "web" })].map(count), [1, 0, 0]);
    }
}
