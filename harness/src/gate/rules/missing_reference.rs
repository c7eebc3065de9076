use super::not_checked;
use super::shared::prelude::*;
use super::shared::surveys;
use crate::model::list;
use crate::model::pod::needs::{CLAIM, Unmet};
use crate::model::rendered::find;

pub const RULE: Rule = Rule {
    id: "missing-reference",
    severity: Severity::Error,
    meaning: "\
A pod or a hook needs a Secret, a ConfigMap, a key or a PersistentVolumeClaim
that is not there when it starts, so it waits for ever. An optional reference
and a pull secret do not count, nor does a name that stands in the values,
since the user brings that object. It is `not-checked` where a custom resource
or a ServiceAccount of the release could create it at run time. It is only a
warning when a switch or a `ci/` file lacks the values that would render it.",
    advice: "\
Correct the name or the key, create the object, or mark the reference
`optional`. A pre-install hook runs before the chart's ordinary objects exist,
so make what it reads a hook too, with a lower weight. An object that you
create apart from the chart belongs under `prerequisites`.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    if let Fact::HookLacks(HookLack { hook, unmet, is_before_the_install }, _) = fact {
        let objects =
            context.render.iter().map(|own| &own.object).filter(|own| own.is_hook() || !is_before_the_install);
        return Vec::from_iter(judge(hook, unmet, &Makers { objects: objects.collect(), grants: &[] }, context));
    }
    surveys::news(fact, |survey| {
        survey.lacks.iter().filter_map(|(workload, unmet)| judge(workload, unmet, &survey.makers(), context)).collect()
    })
}

fn judge(holder: &ObjectId, unmet: &Unmet, makers: &Makers, context: &Context) -> Option<Fault> {
    let Unmet { need, found } = unmet;
    let needed = ObjectId::named(need.kind, &need.name);
    let rendered = find(context.render, &needed);
    let is_the_clusters = need.name == "kube-root-ca.crt"
        || need.name.starts_with("openshift-")
        || found.as_ref().is_some_and(|secret| secret["type"] == "kubernetes.io/service-account-token")
        || holder
            .namespace
            .as_ref()
            .is_some_and(|namespace| namespace == "kube-system" && rendered.is_none() && context.is_a_chart);
    if is_the_clusters || (rendered.is_none() && context.values_name(need.kind, &need.name)) {
        return None;
    }
    let what = match need.key.as_ref().filter(|_| found.is_some()) {
        Some(key) => format!("the key `{key}` of {needed}"),
        None => needed.to_string(),
    };
    // A program cannot create what Helm is going to.
    if let Some(maker) = makers.of_what_is_lacking(unmet).filter(|_| rendered.is_none() || found.is_some()) {
        let maker = match maker {
            Maker::ServiceAccount => "a ServiceAccount of the release may write it".to_owned(),
            Maker::Object(object) => format!("{} may bring it", object.label()),
        };
        return Some(
            not_checked::note(format!("{what} is not there, and {maker} at run time")).about(Some(holder.clone())),
        );
    }
    let could_come = match (rendered, &need.key) {
        (Some(_), Some(key)) if found.is_some() => context.could_write_key(&needed, key),
        (Some(_), _) => false,
        (None, _) => {
            let key = need.field.keys().next_back().filter(|_| need.key.is_none()).unwrap_or("name");
            let is_the_users = context.could_render_a(need.kind, holder) || context.falls_back_for_a_value(holder, key);
            context.is_optional(&needed) || (is_the_users && !brings_an_unused(need.kind, context))
        }
    };
    let fix = match (found, rendered) {
        (Some(found), _) if found.entries("/data").next().is_some() => {
            format!(
                "add the key, or name one that it has: {}",
                list(found.entries("/data").map(|(key, _)| key).take(8))
            )
        }
        (Some(_), _) => "add the key, or mark the reference `optional`".to_owned(),
        (None, Some(own)) if own.is_hook() => {
            format!("{needed} is a hook, and is gone or yet to come: change its events, weight or delete policy")
        }
        (None, Some(_)) => format!(
            "{needed} is not there while this hook runs: make it a hook of the same events, with a lower weight"
        ),
        (None, None) => {
            let others =
                list(context.render.iter().filter(|own| own.kind() == need.kind).map(|own| own.object.name()).take(5));
            let or = if need.kind == CLAIM { "" } else { ", or mark the reference `optional`" };
            if others.is_empty() {
                format!("create it{or}")
            } else {
                format!("correct the name, or create it; the release has {others}")
            }
        }
    };
    let fault = Fault::new(
        RULE,
        format!("its pods wait for {what}: {}", unmet.words(found.as_ref().map_or("", |own| own.namespace()))),
    );
    Some(fault.about(Some(holder.clone())).field(&need.field).fix(fix).fixable_if(could_come, Fixable::ByMoreValues))
}

/// Whether these values add an object that nothing names, which must be the one that was meant.
fn brings_an_unused(kind: &str, context: &Context) -> bool {
    let is_named = |name: &str| {
        let others = context.render.iter().filter(|own| own.kind() != kind);
        others.into_iter().any(|own| own.object["spec"].to_string().contains(&format!("\"{name}\"")))
    };
    context
        .render
        .iter()
        .any(|own| own.kind() == kind && context.is_optional(&own.id()) && !is_named(own.object.name()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::gate::variants::Origin;
    use crate::model::pod::needs;
    use serde_json::Value;

    fn judged(values: Value, further: &[Value], found: Option<&Value>) -> Vec<Fault> {
        let key = |key: &str| json!({ "valueFrom": { "secretKeyRef": { "name": "db", "key": key } } });
        let workload = deployment_of(json!({ "containers": [{ "env": [key("user"), key("password")] }] }));
        let needs = needs::of(PodTemplate::of(&workload).unwrap());
        let lacks = needs.iter().filter_map(|need| Some((ObjectId::of(&workload), need.unmet_by(found)?))).collect();
        let objects = [&[workload], further].concat();
        faults_with(values, &objects, Origin::Given, check, Fact::Survey(Survey { lacks, ..survey(&objects) }.into()))
    }

    #[test]
    fn an_absent_secret_is_a_fault_unless_the_user_or_a_controller_brings_it() {
        assert_eq!(Vec::from_iter(judged(json!({}), &[], None).iter().map(|fault| fault.rule)), [RULE, RULE]);
        assert!(judged(json!({ "existingSecret": "db" }), &[], None).is_empty());
        let certificate = object("cert-manager.io/v1", "Certificate", json!({ "spec": { "secretName": "db" } }));
        assert_eq!(judged(json!({}), &[certificate], None)[0].rule, not_checked::RULE);
    }

    #[test]
    fn the_charts_own_secret_must_have_the_key_whoever_named_it() {
        let secret = object("v1", "Secret", json!({ "metadata": { "name": "db" }, "data": { "user": "" } }));
        let faults = judged(json!({ "secretName": "db" }), std::slice::from_ref(&secret), Some(&secret));
        assert!(faults.len() == 1 && faults[0].message.contains("`password`") && advises(&faults[0], "it has: user"));
    }
}
