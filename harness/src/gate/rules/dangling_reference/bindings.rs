//! From a binding to its role and its ServiceAccounts.

use serde_json::Value;

use super::RULE;
use crate::gate::rules::not_checked;
use crate::gate::rules::shared::prelude::*;
use crate::gate::variants::Origin;
use crate::model::list;

const RBAC: &str = "rbac.authorization.k8s.io";

pub fn check(survey: &Survey, context: &Context) -> Vec<Fault> {
    let bindings = survey.own(RBAC, "RoleBinding").chain(survey.own(RBAC, "ClusterRoleBinding"));
    bindings
        .flat_map(|binding| role(binding, survey, context).into_iter().chain(accounts(binding, survey, context)))
        .collect()
}

/// A hook may be gone, so it counts only for another hook. An empty namespace stands for any.
fn exists(kind: &str, namespace: &str, name: &str, binding: &Value, survey: &Survey) -> bool {
    let own = survey.objects.iter().filter(|own| !own.is_hook() || binding.is_hook() || kind == "ServiceAccount");
    own.chain(&survey.live)
        .any(|own| own["kind"] == kind && own.name() == name && ["", survey.namespace_of(own)].contains(&namespace))
}

fn role(binding: &Value, survey: &Survey, context: &Context) -> Option<Fault> {
    let (kind, name) = (binding.text("/roleRef/kind"), binding.text("/roleRef/name"));
    let namespace = if kind == "Role" { survey.namespace_of(binding) } else { "" };
    let runs_as = |name: &str| {
        survey
            .objects
            .iter()
            .filter_map(PodTemplate::of)
            .any(|pod| pod.spec()["serviceAccountName"].as_str().unwrap_or("default") == name)
    };
    let is_the_releases = |subject: &Value| {
        let name = subject.text("/name");
        subject["kind"] == "ServiceAccount"
            && (runs_as(name) || survey.own("", "ServiceAccount").any(|own| own.name() == name))
    };
    let is_rendered = survey.own(RBAC, kind).any(|own| own.name() == name);
    if exists(kind, namespace, name, binding, survey)
        || name.starts_with("system:")
        || !binding.items("/subjects").iter().any(is_the_releases)
        || (!is_rendered && context.values_name(kind, name))
    {
        return None;
    }
    // Platforms such as OpenShift have roles of their own, which a chart spells out in a branch for them.
    let template = context.template_of(&ObjectId::of(binding));
    let is_in_a_branch = template.is_some_and(|text| {
        text.contains(".Capabilities") || (text.contains("if ") && context.variant.origin != Origin::Given)
    });
    let is_spelt_out =
        template.is_some_and(|text| text.lines().any(|line| line.trim().replace('"', "") == format!("name: {name}")));
    if kind == "ClusterRole" && !is_rendered && is_in_a_branch && is_spelt_out {
        return Some(
            not_checked::note(format!("it grants ClusterRole/{name}, which may be a platform's own")).on(binding),
        );
    }
    let (wanted, roles) =
        (ObjectId::named(kind, name), || survey.own(RBAC, "Role").chain(survey.own(RBAC, "ClusterRole")));
    let fix = match roles().find(|own| own.name() == name) {
        Some(own) if own["kind"] != kind => format!("the release has {}: change `roleRef.kind`", own.label()),
        Some(own) if own.is_hook() => {
            "the role is a hook, and is gone after the install: make it an ordinary object".to_owned()
        }
        Some(_) => "put the Role in the binding's namespace".to_owned(),
        None if roles().next().is_none() => "create the role".to_owned(),
        None => format!("create the role, or name one of the release's: {}", list(roles().map(Json::label).take(5))),
    };
    let fault = Fault::new(RULE, format!("it grants {wanted}, which is not there, so it grants nothing"));
    Some(fault.on(binding).field("roleRef.name").fix(fix).fixable_if(
        !is_rendered && (context.is_optional(&wanted) || context.could_render_a(kind, &ObjectId::of(binding))),
        Fixable::ByMoreValues,
    ))
}

fn accounts(binding: &Value, survey: &Survey, context: &Context) -> Vec<Fault> {
    let subjects = binding.items("/subjects");
    let of_subject = |(at, subject): (usize, &Value)| {
        let name = subject["name"].as_str().filter(|_| subject["kind"] == "ServiceAccount")?;
        let namespace_of = |own: &'_ Value| {
            Some(own.text("/namespace"))
                .filter(|own| !own.is_empty())
                .unwrap_or(survey.namespace_of(binding))
                .to_owned()
        };
        // A manifest that names no namespace is meant for whichever its bindings name.
        let account = survey
            .own("", "ServiceAccount")
            .find(|own| own.name() == name)
            .filter(|own| context.is_a_chart || !own.namespace().is_empty())?;
        let (namespace, home) = (namespace_of(subject), survey.namespace_of(account));
        let is_bound_too = subjects.iter().any(|other| other["name"] == name && namespace_of(other) == home);
        let is_the_users_choice =
            context.texts_in_values().any(|(key, text)| text == namespace && key.to_lowercase().contains("namespace"));
        (!is_bound_too && !is_the_users_choice && !exists("ServiceAccount", &namespace, name, binding, survey)).then(
            || {
                Fault::new(
                    RULE,
                    format!("it binds ServiceAccount/{name} in {namespace}, and the release has that in {home}"),
                )
                .on(binding)
                .field(format!("subjects[{at}].namespace"))
                .fix("give the subject the ServiceAccount's own namespace, usually `{{ .Release.Namespace }}`")
            },
        )
    };
    subjects.iter().enumerate().filter_map(of_subject).collect()
}

#[cfg(test)]
mod tests {
    use super::super::check;
    use crate::gate::rules::shared::testing::*;

    fn blamed(role: &str, account: &str, namespace: &str) -> Vec<String> {
        let subjects = json!([{ "kind": "ServiceAccount", "name": account, "namespace": namespace }]);
        let rbac = |kind: &str, fields| object("rbac.authorization.k8s.io/v1", kind, fields);
        let binding = rbac("RoleBinding", json!({ "roleRef": { "kind": "Role", "name": role }, "subjects": subjects }));
        blamed_fields(check, &[object("v1", "ServiceAccount", json!({})), rbac("Role", json!({})), binding])
    }

    #[test]
    fn only_the_releases_own_account_needs_its_role_and_its_namespace() {
        assert_eq!(
            [blamed("reader", "web", "shop"), blamed("web", "web", "default")],
            [["roleRef.name"], ["subjects[0].namespace"]]
        );
        assert!(
            [blamed("web", "web", ""), blamed("system:x", "web", "shop"), blamed("reader", "prometheus", "other")]
                .concat()
                .is_empty()
        );
    }
}
