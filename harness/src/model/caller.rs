//! The places in an object that make the API server call a Service, and what answers there.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::object::{Json, group_of};

/// A webhook, a CRD's converter or an APIService.
pub struct Caller<'a> {
    /// Leads to the map with `service` and `caBundle`.
    pub pointer: String,
    pub config: &'a Value,
    /// The admission webhook, where it is one.
    pub webhook: Option<&'a Value>,
}

impl<'a> Caller<'a> {
    pub fn all_in(object: &'a Value) -> Vec<Self> {
        let at = |pointer: String, webhook: Option<&'a Value>| {
            let config =
                object.pointer(&pointer).filter(|config| config["service"].is_object() || config["url"].is_string())?;
            Some(Self { pointer, config, webhook })
        };
        let webhooks = object.items("/webhooks").iter().enumerate();
        match object.text("/kind") {
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => webhooks
                .filter_map(|(index, webhook)| at(format!("/webhooks/{index}/clientConfig"), Some(webhook)))
                .collect(),
            "CustomResourceDefinition" => ["webhook/clientConfig", "webhookClientConfig"]
                .iter()
                .filter_map(|key| at(format!("/spec/conversion/{key}"), None))
                .collect(),
            "APIService" => at("/spec".to_owned(), None).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Its namespace and name. None for a URL.
    pub fn service(&self) -> Option<(&'a str, &'a str)> {
        self.config
            .get("service")
            .filter(|service| service.is_object())
            .map(|service| (service.text("/namespace"), service.text("/name")))
    }

    pub fn port(&self) -> u16 {
        self.config["service"]["port"].as_u64().and_then(|port| port.try_into().ok()).unwrap_or(443)
    }

    /// False for none, and for a placeholder.
    pub fn has_authority(&self) -> bool {
        let bundle = BASE64_STANDARD.decode(self.config.text("/caBundle")).unwrap_or_default();
        String::from_utf8_lossy(&bundle).contains("BEGIN CERTIFICATE")
    }
}

/// Whether one of an admission webhook's rules names the object's group and, by its usual plural, its kind.
pub fn may_be_asked_about(webhook: &Value, object: &Value) -> bool {
    let stem = object.text("/kind").to_lowercase();
    let stem = stem.trim_end_matches('y');
    webhook.items("/rules").iter().any(|rule| {
        rule.items("/apiGroups").iter().any(|group| *group == "*" || *group == group_of(object.text("/apiVersion")))
            && rule
                .items("/resources")
                .iter()
                .any(|name| name.text("").starts_with('*') || name.text("").starts_with(stem))
    })
}

/// Whether the API server has any cause to call. It converts nothing for a CRD with one version.
pub fn is_ever_called(caller: &Value) -> bool {
    caller["kind"] != "CustomResourceDefinition" || caller.items("/spec/versions").len() > 1
}

/// Whether an annotation has cert-manager, or its like, write the CA. Charts switch one off by a word such as `none`.
pub fn asks_for_an_authority(object: &Value) -> bool {
    object.entries("/metadata/annotations").any(|(key, value)| {
        key.contains("/inject-") && key.contains("ca") && (value.text("").contains('/') || *value == "true")
    })
}

/// Whether a ClusterRole, or a binding to the administrator's, lets a program write a caller's CA.
pub fn may_write(grant: &Value, caller: &Value) -> bool {
    let plural = format!("{}s", caller.text("/kind").to_lowercase());
    let allows = |rule: &Value| {
        let has = |list: &str, word: &str| rule.items(list).iter().any(|item| *item == word || *item == "*");
        has("/apiGroups", group_of(caller.text("/apiVersion")))
            && has("/resources", &plural)
            && (has("/verbs", "update") || has("/verbs", "patch"))
    };
    match grant.text("/kind") {
        "ClusterRole" => grant.items("/rules").iter().any(allows),
        "ClusterRoleBinding" => grant["roleRef"]["name"] == "cluster-admin",
        _ => false,
    }
}

/// Whether a Service sends what comes to `port` to a pod, or to the pods of a template.
pub fn leads_to(service: &Value, port: Option<u64>, pod: &Value) -> bool {
    let mut selector = service.entries("/spec/selector").peekable();
    let declared = || {
        pod.items("/spec/containers")
            .iter()
            .chain(pod.items("/spec/initContainers"))
            .flat_map(|container| container.items("/ports"))
    };
    let reaches = |own: &Value| {
        port.is_none_or(|port| own["port"] == port)
            && (!own["targetPort"].is_string() || declared().any(|declared| declared["name"] == own["targetPort"]))
    };
    selector.peek().is_some()
        && selector.all(|(key, value)| pod["metadata"]["labels"][key] == *value)
        && service.items("/spec/ports").iter().any(reaches)
}
