use serde_json::Value;

use super::not_checked;
use super::shared::prelude::*;
use super::shared::surveys;
use crate::model::list;
use crate::model::pod::needs::{CLAIM, Unmet};
use crate::model::rendered::{Rendered, find};
use crate::model::stage::Stage;

pub const RULE: Rule = Rule {
    id: "missing-reference",
    severity: Severity::Error,
    meaning: "\
A pod or a hook needs a Secret, a ConfigMap, a key or a PersistentVolumeClaim
that is not there when it starts, so it waits for ever. An optional reference
and a pull secret do not count, nor does a name that stands in the values, since
the user brings that object. It is `not-checked` where a custom resource or a
ServiceAccount of the release could create it at run time. It is only a warning
when a `ci/` file lacks the values that would render it, or when a
switch takes away an object that the defaults render.",
    advice: "\
Correct the name or the key, create the object, or mark the reference
`optional`. A pre-install hook runs before the chart's ordinary objects exist,
so make what it reads a hook too, with a lower weight. An object that you
create apart from the chart belongs under `prerequisites`.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    if let Fact::HookLacks(HookLack { hook, unmet, is_before_the_install }, stage) = fact {
        let objects =
            context.render.iter().map(|own| &own.object).filter(|own| own.is_hook() || !is_before_the_install);
        let during = match stage {
            Stage::Upgrade | Stage::NextUpgrade => "during the upgrade, ",
            Stage::Rollback => "during the rollback, ",
            Stage::Uninstall => "during the uninstall, ",
            _ => "",
        };
        let fault = judge(hook, unmet, &Makers { objects: objects.collect(), grants: &[] }, context);
        let told = |fault: Fault| {
            if fault.rule == RULE { Fault { message: format!("{during}{}", fault.message), ..fault } } else { fault }
        };
        return Vec::from_iter(fault.map(told));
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
    let fix = fix_for(unmet, rendered.map(|own| &own.object), could_come, context);
    let fault = Fault::new(
        RULE,
        format!("its pods wait for {what}: {}", unmet.words(found.as_ref().map_or("", |own| own.namespace()))),
    );
    // Whoever has a switch take the chart's own object away may well bring one of that name.
    let is_taken_away = rendered.is_none() && find(context.every_object, &needed).is_some();
    let fault = fault.about(Some(holder.clone())).field(&need.field).fix(fix);
    Some(fault.fixable_if(is_taken_away, Fixable::ByLeavingTheSwitchOff).fixable_if(could_come, Fixable::ByMoreValues))
}

fn fix_for(Unmet { need, found }: &Unmet, rendered: Option<&Value>, could_come: bool, context: &Context) -> String {
    let key = need.key.as_deref().unwrap_or_default();
    let fix = match (found, rendered) {
        (Some(found), _) if found["binaryData"].get(key).is_some() => {
            "move the key to `data`: the environment cannot read `binaryData`"
        }
        (Some(_), Some(own)) if need.unmet_by(Some(own)).is_none() => {
            "the hook runs while the earlier release's object is in place: mark the reference `optional`, or read a hook's own copy"
        }
        (Some(found), _) if found.entries("/data").next().is_some() => {
            return format!(
                "add the key, or name one that it has: {}",
                list(found.entries("/data").map(|(key, _)| key).take(8))
            );
        }
        (Some(_), _) => "add the key, or mark the reference `optional`",
        (None, Some(own)) if own.annotation("helm.sh/hook-delete-policy").contains("hook-succeeded") => {
            "`hook-succeeded` deletes it once its own event is over: drop that policy, or give it this pod's event and a lower weight"
        }
        (None, Some(own)) if own.is_hook() => {
            "it is a hook that comes later: give it an earlier event or a lower weight"
        }
        (None, Some(_)) => {
            "Helm's ordinary objects are not there while this hook runs: make it a hook of the same events, with a lower weight"
        }
        (None, None) if could_come => "fail the render with `required` where the values that bring it are missing",
        (None, None) => {
            let made_by = |own: &'_ Rendered| match own.kind() {
                "Certificate" if need.kind == "Secret" => Some(own.object.text("/spec/secretName").to_owned()),
                kind => (kind == need.kind).then(|| own.object.name().to_owned()),
            };
            let others = list(context.render.iter().filter_map(|own| made_by(own)).take(5));
            if !others.is_empty() {
                return format!("correct the name, or create it; the release has {others}");
            }
            if need.kind == CLAIM { "create it" } else { "create it, or mark the reference `optional`" }
        }
    };
    fix.to_owned()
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
