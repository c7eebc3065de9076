//! From the rules of a webhook or a role to the APIs that this version serves.

use serde_json::Value;

use super::warning;
use crate::gate::rules::shared::prelude::*;
use crate::model::kinds;

pub fn check(survey: &Survey, _: &Context) -> Vec<Fault> {
    let of_object = |object: &Value| {
        let webhooks = object.items("/webhooks").iter().enumerate();
        let of_webhooks = webhooks.flat_map(|(at, webhook)| {
            outdated(
                webhook.items("/rules"),
                survey,
                format!("webhooks[{at}].rules"),
                "the webhook is never called for",
            )
        });
        let of_a_role = if object.text("/kind").ends_with("Role") {
            outdated(object.items("/rules"), survey, "rules".to_owned(), "the role grants nothing on")
        } else {
            Vec::new()
        };
        of_webhooks.chain(of_a_role).map(|fault| fault.on(object)).collect::<Vec<_>>()
    };
    survey.objects.iter().filter(|object| object.text("/apiVersion").contains(".k8s.io/")).flat_map(of_object).collect()
}

/// A role's rules have no versions.
fn covers(rule: &Value, (group, version, plural): &ServedResource) -> bool {
    let has = |list: &str, word: &str| {
        rule.items(list).iter().any(|item| [word, "*"].contains(&item.text("").split('/').next().unwrap_or_default()))
    };
    has("/apiGroups", group)
        && has("/resources", plural)
        && (rule["apiVersions"].is_null() || has("/apiVersions", version))
}

/// A resource that has moved is worth a warning unless another rule follows it. One that is gone for good is worth one
/// only where nothing else is named.
fn outdated(rules: &[Value], survey: &Survey, field: String, effect: &str) -> Vec<Fault> {
    let is_old = |rule: &Value| {
        let is_a_prerelease = |version: &Value| version.text("").contains("beta") || version.text("").contains("alpha");
        let groups = rule.items("/apiGroups");
        groups.iter().all(|group| *group != "*" && kinds::is_built_in(group.text("")))
            && (groups.contains(&"extensions".into())
                || rule.items("/apiVersions").iter().any(is_a_prerelease)
                || rule.items("/resources") == ["podsecuritypolicies"])
    };
    let is_dead = |rule: &Value| is_old(rule) && !survey.served.iter().any(|served| covers(rule, served));
    let of_rule = |(at, rule): (usize, &Value)| {
        let successors = |plural: &'_ Value| survey.served.iter().filter(|(.., own)| plural == own).collect::<Vec<_>>();
        let is_lost = |all: &Vec<&ServedResource>| {
            !all.is_empty() && !all.iter().any(|served| rules.iter().any(|rule| covers(rule, served)))
        };
        let fault = match rule.items("/resources").iter().map(successors).find(is_lost).filter(|_| is_old(rule)) {
            Some(successors) => {
                let (group, version, plural) = successors[0];
                let api_version = format!("{group}/{version}");
                warning(format!(
                    "this version does not serve {plural} in the API that the rule names, so {effect} them"
                ))
                .fix(format!("add {}", api_version.trim_start_matches('/')))
            }
            None if at == 0 && rules.iter().all(is_dead) => {
                warning("it names only APIs that this version does not serve".to_owned())
                    .fix("render it only where they are served")
            }
            None => return None,
        };
        Some(fault.field(format!("{field}[{at}]")))
    };
    rules.iter().enumerate().filter_map(of_rule).collect()
}

#[cfg(test)]
mod tests {
    use super::super::check;
    use crate::gate::rules::shared::testing::*;
    use serde_json::Value;

    #[test]
    fn a_removed_group_is_harmless_beside_its_successor() {
        let rule = |group: &str| json!({ "apiGroups": [group], "resources": ["ingresses"] });
        let blamed = |rules: &[Value]| {
            blamed_fields(check, &[object("rbac.authorization.k8s.io/v1", "Role", json!({ "rules": rules }))])
        };
        assert_eq!(blamed(&[rule("extensions")]), ["rules[0]"]);
        assert!(
            blamed(&[rule("extensions"), rule("networking.k8s.io")]).is_empty()
                && blamed(&[rule("example.com")]).is_empty()
        );
    }
}
