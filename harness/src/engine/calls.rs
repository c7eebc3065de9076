//! Finds out which webhook calls a step caused, and what a served program asked of the server.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::barrier::{ADMISSION_GROUP, MARKER_PREFIX};
use crate::api::{Api, PROBE_MANAGER, Request};
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::{ApiCall, AuditedCall, Call, Trouble};
use crate::services::webhook::Seen;

/// The user of a step's own requests, on every backend that we start.
pub const ADMINISTRATOR: &str = "kubernetes-admin";

/// A review names no webhook, so the name comes from the configurations that lead to its Service and path.
pub async fn name(api: &Api, seen: Vec<Seen>) -> Result<Vec<Call>> {
    let mut webhooks: Vec<(bool, Value)> = Vec::new();
    for kind in ["mutating", "validating"].into_iter().filter(|_| !seen.is_empty()) {
        for configuration in api.list(&format!("/apis/{ADMISSION_GROUP}/v1/{kind}webhookconfigurations")).await? {
            webhooks
                .extend(configuration.items("/webhooks").iter().map(|webhook| (kind == "mutating", webhook.clone())));
        }
    }
    let named = seen.into_iter().filter(|seen| !is_a_probe(&seen.review["request"])).map(|seen| {
        let candidates: Vec<&(bool, Value)> = webhooks.iter().filter(|(_, webhook)| leads_to(webhook, &seen)).collect();
        let names: BTreeSet<&str> = candidates.iter().map(|(_, webhook)| webhook.text("/name")).collect();
        let webhook =
            if names.is_empty() { format!("Service/{}", seen.service) } else { Vec::from_iter(names).join(" or ") };
        Call {
            webhook,
            may_mutate: candidates.iter().any(|(mutating, _)| *mutating),
            review: seen.review,
            reply: seen.reply,
        }
    });
    Ok(named.collect())
}

/// The runner's own dry runs and markers, which are no part of the scenario.
fn is_a_probe(request: &Value) -> bool {
    request["options"]["fieldManager"] == PROBE_MANAGER || request.text("/name").starts_with(MARKER_PREFIX)
}

fn leads_to(webhook: &Value, seen: &Seen) -> bool {
    let (service, request) = (&webhook["clientConfig"]["service"], &seen.review["request"]);
    let allows = |rule: &Value, list: &str, value: &Value| {
        rule.items(list).iter().any(|item| item == value || item.text("").starts_with('*'))
    };
    let resource: Value =
        [request.text("/resource/resource"), request.text("/subResource")].join("/").trim_end_matches('/').into();
    let fits = |rule: &Value| {
        allows(rule, "/operations", &request["operation"])
            && allows(rule, "/apiGroups", &request["resource"]["group"])
            && (allows(rule, "/resources", &resource)
                || allows(rule, "/resources", &format!("{}/*", request.text("/resource/resource")).into()))
    };
    service["namespace"] == seen.namespace
        && service["name"] == seen.service
        && service.text("/path").trim_matches('/') == seen.path.trim_matches('/')
        && webhook.items("/rules").iter().any(fits)
}

/// The mutating webhooks that audit events name. That is all there is to know of those that run as real pods.
pub fn from_audit(events: &[Value]) -> Vec<AuditedCall> {
    let of_event = |event: &Value| -> Vec<AuditedCall> {
        let annotations = &event["annotations"];
        let parsed = |key: String| serde_json::from_str::<Value>(annotations[key].text("")).unwrap_or_default();
        let turns =
            event.entries("/annotations").filter_map(|(key, _)| key.strip_prefix("mutation.webhook.admission.k8s.io/"));
        let answered =
            turns.filter(|turn| annotations[format!("failed-open.mutation.webhook.admission.k8s.io/{turn}")].is_null());
        let call = |turn: &str| AuditedCall {
            webhook: parsed(format!("mutation.webhook.admission.k8s.io/{turn}")).text("/webhook").to_owned(),
            verb: event.text("/verb").to_owned(),
            resource: event.text("/objectRef/resource").to_owned(),
            object: event["requestObject"].clone(),
            name: event.text("/objectRef/name").to_owned(),
            patch: parsed(format!("patch.webhook.admission.k8s.io/{turn}")).items("/patch").to_vec(),
        };
        let failed = |call: &AuditedCall| {
            event.text("/responseStatus/message").contains(&format!("failed calling webhook \"{}\"", call.webhook))
        };
        answered.map(call).filter(|call| !failed(call) && !call.webhook.starts_with(MARKER_PREFIX)).collect()
    };
    events.iter().filter(|event| !event.text("/requestURI").contains(PROBE_MANAGER)).flat_map(of_event).collect()
}

/// Who a request was judged as.
pub fn user(event: &Value) -> &str {
    event.pointer("/impersonatedUser/username").and_then(Value::as_str).unwrap_or(event.text("/user/username"))
}

/// The requests among these that were forbidden, deprecated or to something that is not served.
pub async fn troubled(api: &Api, events: &[Value]) -> Result<BTreeSet<ApiCall>> {
    let (mut calls, mut asked) = (BTreeSet::new(), BTreeMap::new());
    for event in events.iter().filter(|event| event["objectRef"].is_object()) {
        let [group, version, resource, subresource] =
            ["apiGroup", "apiVersion", "resource", "subresource"].map(|key| event["objectRef"][key].text(""));
        let api_version = format!("{group}/{version}").trim_start_matches('/').to_owned();
        let is_forbidden = event["annotations"]["authorization.k8s.io/decision"] == "forbid";
        // An unserved version is a 404 like any other, or a 403 where the account lacks the resource.
        let is_unserved = (is_forbidden || event["responseStatus"]["code"] == 404)
            && !api.resources(&api_version).await?.iter().any(|served| served.plural == resource);
        // A watch is marked as deprecated only once it has ended, so the server is asked about the same resource.
        let is_open = event["stage"] == "ResponseStarted" && !is_unserved && !is_forbidden;
        let is_deprecated = event["annotations"]["k8s.io/deprecated"] == "true"
            || (is_open && subresource.is_empty() && is_deprecated(api, &api_version, resource, &mut asked).await?);
        let trouble = match () {
            () if is_unserved => Trouble::Unserved,
            () if is_forbidden => Trouble::Forbidden,
            () if is_deprecated => Trouble::Deprecated,
            () => continue,
        };
        let namespace = Some(event.text("/objectRef/namespace").to_owned())
            .filter(|namespace| !namespace.is_empty() && trouble == Trouble::Forbidden);
        let resource = format!("{resource}/{subresource}").trim_end_matches('/').to_owned();
        calls.insert(ApiCall { trouble, api_version, resource, verb: event.text("/verb").to_owned(), namespace });
    }
    Ok(calls)
}

/// `asked` holds the answers so far, by the collection's path.
async fn is_deprecated(api: &Api, api_version: &str, plural: &str, asked: &mut BTreeMap<String, bool>) -> Result<bool> {
    let resources = api.resources(api_version).await?;
    let Some(path) = resources.iter().find(|served| served.plural == plural).map(|served| served.collection("")) else {
        return Ok(false);
    };
    if !asked.contains_key(&path) {
        // A list has no other cause for a warning.
        let response = api.send(Request::get(&path).query("limit", "1")).await?;
        asked.insert(path.clone(), !response.warnings.is_empty());
    }
    Ok(asked[&path])
}
