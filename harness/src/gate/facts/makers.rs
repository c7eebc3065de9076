//! What could create an object at run time, which a cluster that runs no image never shows.

use serde_json::Value;

use crate::model::catalog;
use crate::model::kinds;
use crate::model::object::{Json, group_of};
use crate::model::pod::needs::Unmet;
use crate::model::values::texts_in;

const WORKLOADS: [(&str, &str); 6] = [
    ("", "pods"),
    ("apps", "deployments"),
    ("apps", "statefulsets"),
    ("apps", "daemonsets"),
    ("apps", "replicasets"),
    ("batch", "jobs"),
];

pub struct Makers<'a> {
    /// The release's, with its hooks. Their ServiceAccounts may be gone, so their roles are read here.
    pub objects: Vec<&'a Value>,
    /// Further rules, from the server.
    pub grants: &'a [Value],
}

pub enum Maker<'a> {
    ServiceAccount,
    /// A custom resource or an annotation, for a controller that the cluster may have.
    Object(&'a Value),
}

impl<'a> Makers<'a> {
    /// Whether a ServiceAccount of the release may do one of these. An empty name stands for any.
    pub fn may(&self, verbs: &[&str], (group, plural): (&str, &str), name: &str) -> bool {
        let allows = |rule: &Value| {
            let has = |list: &str, word: &str| rule.items(list).iter().any(|item| *item == word || *item == "*");
            has("/apiGroups", group)
                && has("/resources", plural)
                && verbs.iter().any(|verb| has("/verbs", verb))
                && (name.is_empty() || rule.items("/resourceNames").is_empty() || has("/resourceNames", name))
        };
        let binds_an_account =
            |binding: &&&Value| binding.items("/subjects").iter().any(|subject| subject["kind"] == "ServiceAccount");
        let grants = |binding: &&Value| {
            let (kind, name) = (&binding["roleRef"]["kind"], binding.text("/roleRef/name"));
            match self.objects.iter().find(|role| role["kind"] == *kind && role.name() == name) {
                Some(role) => role.items("/rules").iter().any(allows),
                None => name == "cluster-admin" || (["admin", "edit"].contains(&name) && !group.ends_with(".k8s.io")),
            }
        };
        self.grants.iter().any(allows) || self.objects.iter().filter(binds_an_account).any(grants)
    }

    /// Whether a program of the release could create pods, or label them.
    pub fn may_bring_pods(&self) -> bool {
        WORKLOADS.into_iter().any(|resource| self.may(&["create", "update", "patch"], resource, ""))
    }

    /// For an object of the core group.
    pub fn of(&self, kind: &str, name: &str) -> Option<Maker<'a>> {
        let is_named_in = |value: &Value| texts_in(value, "").iter().any(|(_, text)| text == name);
        // Operators name what they create after the custom resource. One that stands for a Secret creates only that.
        let orders_it = |object: &&Value| match object.text("/kind").ends_with("Secret") {
            true => kind == "Secret" && is_named_in(object),
            false => is_named_in(object) || name.starts_with(&format!("{}-", object.name())),
        };
        let asks_for_it = |object: &&Value| {
            let annotations = || object.entries("/metadata/annotations");
            let is_for_a_certificate = object["kind"] == "Certificate"
                || annotations().any(|(key, _)| key.contains("cert-manager.io/") || key.ends_with("/tls-acme"));
            let is_secrets_name = |(path, text): &(String, String)| path.ends_with(".secretName") && text == name;
            let is_a_workload = object["spec"]["template"].is_object();
            (kind == "Secret"
                && is_for_a_certificate
                && !is_a_workload
                && texts_in(object, "").iter().any(is_secrets_name))
                || annotations()
                    .any(|(key, value)| *value == name && is_for_a_controller(key) && !key.contains("reload"))
        };
        let object = self.open_ended().find(orders_it).or_else(|| self.objects.iter().copied().find(asks_for_it));
        let is_allowed = || self.may(&["create"], ("", &format!("{}s", kind.to_lowercase())), "");
        object.map(Maker::Object).or_else(|| is_allowed().then_some(Maker::ServiceAccount))
    }

    pub fn of_what_is_lacking<'u>(&self, Unmet { need, found }: &'u Unmet) -> Option<Maker<'u>>
    where
        'a: 'u,
    {
        let Some(found) = found else { return self.of(need.kind, &need.name) };
        let marks = found.entries("/metadata/annotations").chain(found.entries("/metadata/labels"));
        let is_filled_in = |key: &str| {
            is_for_a_controller(key)
                && ["inject", "replicat", "reflect", "generat"].iter().any(|word| key.contains(word))
        };
        if marks.into_iter().any(|(key, _)| is_filled_in(key)) {
            return Some(Maker::Object(found));
        }
        let ordered = self.of(need.kind, &need.name).filter(|maker| matches!(maker, Maker::Object(_)));
        let plural = format!("{}s", need.kind.to_lowercase());
        ordered.or_else(|| self.may(&["update", "patch"], ("", &plural), &need.name).then_some(Maker::ServiceAccount))
    }

    /// The custom resources whose controllers could create anything. Of the catalog's, only a Gateway brings pods.
    pub fn open_ended(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.objects.clone().into_iter().filter(|object| {
            let group = group_of(object.text("/apiVersion"));
            !kinds::is_built_in(group)
                && ((group, object.text("/kind")) == ("gateway.networking.k8s.io", "Gateway")
                    || catalog::entry_for(group, object.text("/kind")).is_none())
        })
    }
}

fn is_for_a_controller(key: &str) -> bool {
    key.split_once('/').is_some_and(|(domain, _)| domain.contains('.') && !domain.ends_with("helm.sh"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn could_make_a_secret(objects: &[Value]) -> bool {
        Makers { objects: objects.iter().collect(), grants: &[] }.of("Secret", "web-tls").is_some()
    }

    #[test]
    fn a_role_counts_only_once_it_is_bound_and_may_create() {
        let role = |verb: &str| json!({ "kind": "Role", "metadata": { "name": "r" }, "rules": [{ "apiGroups": [""], "resources": ["secrets"], "verbs": [verb] }] });
        let binding = json!({ "roleRef": { "kind": "Role", "name": "r" }, "subjects": [{ "kind": "ServiceAccount" }] });
        assert!(could_make_a_secret(&[role("create"), binding.clone()]));
        assert!(!could_make_a_secret(&[role("create")]) && !could_make_a_secret(&[role("get"), binding]));
    }

    #[test]
    fn an_unknown_custom_resource_may_create_what_is_named_after_it_and_a_monitor_creates_nothing() {
        let custom = |api_version: &str, kind: &str, secret: &str| json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "web" }, "spec": { "secretName": secret } });
        assert!(could_make_a_secret(&[custom("db.example.com/v1", "Cluster", "")]));
        assert!(could_make_a_secret(&[custom("cert-manager.io/v1", "Certificate", "web-tls")]));
        assert!(!could_make_a_secret(&[custom("cert-manager.io/v1", "Certificate", "other")]));
        assert!(!could_make_a_secret(&[custom("monitoring.coreos.com/v1", "ServiceMonitor", "web-tls")]));
    }
}
