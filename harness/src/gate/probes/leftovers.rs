//! What a webhook, an APIService or an admission policy does to other people once its release is gone.

use serde_json::{Value, json};

use crate::engine::{Session, StandIns, objects};
use crate::gate::facts::{LeftCaller, ServedResource};
use crate::model::caller::{Caller, leads_to};
use crate::model::connection;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::observation::Answer;
use crate::model::rendered::{CRD, Render, find, pod_template};
use crate::model::step::ApplyMode;
use crate::services::stand_in::Presence;

/// `left` has all that the uninstall has left, as it is stored.
pub async fn harmful_callers(
    session: &Session<'_>,
    stand_ins: Option<&StandIns>,
    left: &[Value],
    served: &std::collections::BTreeSet<ServedResource>,
) -> Result<Vec<LeftCaller>> {
    let mut found = Vec::new();
    // A converter that is gone harms only the objects of its own kind.
    for object in left.iter().filter(|object| object["kind"] != CRD) {
        for caller in Caller::all_in(object) {
            let Some((namespace, name)) = caller.service() else { continue };
            let mut services = left.iter().filter(|own| own["kind"] == "Service" && own.name() == name);
            if services.any(|service| left.iter().filter_map(pod_template).any(|pod| leads_to(service, None, pod))) {
                continue;
            }
            stand_ins.iter().for_each(|own| own.set(Presence::Without((namespace.to_owned(), name.to_owned()))));
            let harm = match caller.webhook {
                Some(webhook) if webhook["failurePolicy"] == "Ignore" => None,
                Some(webhook) => rejected_by(session, webhook).await?.or_else(|| other_requests(webhook, served)),
                None => Some("discovery fails for every client, and no namespace can be deleted".to_owned()),
            };
            if let Some(harm) = harm {
                found.push(LeftCaller { caller: object.clone(), harm });
                break;
            }
        }
    }
    Ok(found)
}

/// The bindings of admission policies that stay while their parameters have gone with the release.
pub fn policies_without_parameters(left: &[Value], release: &Render) -> Vec<LeftCaller> {
    let harm = |binding: &Value| {
        let policy = left
            .iter()
            .find(|own| own["kind"] == "ValidatingAdmissionPolicy" && binding["spec"]["policyName"] == own.name())?;
        let parameters = ObjectId::named(policy.text("/spec/paramKind/kind"), binding.text("/spec/paramRef/name"));
        let denies = policy["spec"]["failurePolicy"] != "Ignore"
            && binding["spec"]["paramRef"]["parameterNotFoundAction"] == "Deny"
            && binding.items("/spec/validationActions").contains(&"Deny".into());
        let is_gone = find(release, &parameters).is_some() && !left.iter().any(|own| parameters.names(own));
        (denies && is_gone).then(|| format!("the server rejects all that the policy matches, for want of {parameters}"))
    };
    left.iter().filter_map(|binding| Some(LeftCaller { harm: harm(binding)?, caller: binding.clone() })).collect()
}

/// Dry-runs everyday objects, as someone else would send them.
async fn rejected_by(session: &Session<'_>, webhook: &Value) -> Result<Option<String>> {
    let pod = json!({ "containers": [{ "name": "probe", "image": "probe" }] });
    let template = json!({ "metadata": { "labels": { "a": "b" } }, "spec": pod });
    let samples = [
        ("v1", "ConfigMap", Value::Null),
        ("v1", "Secret", Value::Null),
        ("v1", "Namespace", Value::Null),
        ("v1", "Service", json!({ "ports": [{ "port": 80 }] })),
        ("v1", "Pod", pod),
        ("apps/v1", "Deployment", json!({ "selector": { "matchLabels": { "a": "b" } }, "template": template })),
    ];
    for namespace in ["default", &session.namespace] {
        for (api_version, kind, spec) in &samples {
            let metadata = json!({ "name": "kubecompat-probe", "namespace": namespace });
            let sample = json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec });
            if let Answer::Refused(refusal) = objects::write(session, &sample, ApplyMode::Create, false).await?.answer
                && connection::failed_webhook(&refusal.message).is_some_and(|(name, _)| webhook["name"] == name)
            {
                return Ok(Some(format!("the server rejects a new {kind} in the namespace {namespace}")));
            }
        }
    }
    Ok(None)
}

/// For the kinds and operations that have no sample. Only a webhook that asks for no label is sure to meet them.
fn other_requests(webhook: &Value, served: &std::collections::BTreeSet<ServedResource>) -> Option<String> {
    let takes_all =
        |key: &str| webhook.get(key).is_none_or(|selector| crate::model::selector::selects(selector, &json!({})));
    let is_named = |(group, version, plural): &&ServedResource| {
        webhook.items("/rules").iter().any(|rule| {
            let has = |list: &str, word: &str| rule.items(list).iter().any(|item| *item == word || *item == "*");
            has("/apiGroups", group) && has("/apiVersions", version) && has("/resources", plural)
        })
    };
    let is_sure =
        takes_all("namespaceSelector") && takes_all("objectSelector") && webhook.items("/matchConditions").is_empty();
    let (_, _, plural) = served.iter().find(is_named).filter(|_| is_sure)?;
    Some(format!("the server rejects other people's requests about {plural}"))
}
