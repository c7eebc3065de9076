//! The fields that a mutating webhook removes from an object because it does not know them.
//!
//! A webhook that decodes an object into its client library's types and encodes it again patches away all that the
//! library lacks. It then loses a made-up field too, and does not mind a value of the wrong type in the lost one. A
//! webhook that removes a field on purpose fails one of those two tests.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::reviews::Reviewer;
use crate::api::{CRDS_PATH, Request, Resource, segment};
use crate::engine::callers::MUTATING;
use crate::engine::{Session, barrier, objects};
use crate::gate::crds::coverage::{Coverage, Loss};
use crate::gate::crds::schema_of;
use crate::gate::facts::{Fact, StrippedFields};
use crate::input::{source, yaml};
use crate::model::caller::Caller;
use crate::model::error::Result;
use crate::model::kinds;
use crate::model::object::{Json, version_of};
use crate::model::object_id::ObjectId;
use crate::model::observation::{Answer, Cause};
use crate::model::path::{FieldPath, Segment};
use crate::model::step::ApplyMode;

const MADE_UP: &str = "kubecompatUnknownField";

/// `known` are objects that may be of the kinds that it is asked about.
pub async fn stripped(
    session: &Session<'_>,
    configuration: &Value,
    caller: Caller<'_>,
    known: &[&Value],
) -> Result<Vec<Fact>> {
    let Some(webhook) = caller.webhook else { return Ok(Vec::new()) };
    let reviewer = Reviewer::new(session, caller, webhook.items("/admissionReviewVersions"));
    let (mut facts, mut fields, name) = (Vec::new(), Vec::new(), webhook.text("/name"));
    for (resource, operation) in asked_about(webhook, session.api().all_resources().await?) {
        let schema = schema(session, &resource).await?;
        let coverage = Coverage::new(&schema, base(session, webhook, &resource, known));
        let mutate = async |object: &Value| mutate(&reviewer, &resource, operation, object).await;
        let Some(losses) = coverage.losses(mutate).await? else {
            let words = format!(
                "{name} allowed no generated {}, so it may strip fields; give one under `samples`",
                resource.kind
            );
            facts.push(Fact::gap_in(ObjectId::of(configuration), words));
            continue;
        };
        let mut unknown = Vec::new();
        for loss in losses {
            let Some((marked, mark)) = with_a_made_up_field(&loss) else { continue };
            let drops_any =
                mutate(&marked).await?.is_some_and(|returned| coverage.lost(&marked, &returned).contains(&mark));
            if drops_any && mutate(&with_a_wrong_type(&loss)).await?.is_some() {
                unknown.push(loss);
            }
        }
        if kinds::is_built_in(resource.group()) && !unknown.is_empty() {
            let obstacle;
            (unknown, obstacle) = those_in_use(session, &coverage, unknown).await?;
            facts.extend(obstacle.filter(|_| unknown.is_empty()).map(|(path, words)| {
                let kind = &resource.kind;
                let words = format!("{name} removes `{path}`, and no generated {kind} was accepted to show whether the server keeps it: {words}; give one under `samples`");
                Fact::gap_in(ObjectId::of(configuration), words)
            }));
        }
        fields.extend(unknown.into_iter().map(|loss| (resource.kind.clone(), loss.path)));
    }
    facts.extend(reviewer.gap(configuration));
    let (configuration, field) = (ObjectId::of(configuration), FieldPath::from_pointer(&reviewer.caller.pointer));
    let field = field.prefixes().nth(1).unwrap_or_default();
    facts.extend(
        (!fields.is_empty())
            .then(|| Fact::WebhookStrips(StrippedFields { configuration, field, webhook: name.to_owned(), fields })),
    );
    Ok(facts)
}

/// Each in one version, with the operation to send. Of a rule for every resource, only pods and Deployments are tried.
fn asked_about(webhook: &Value, served: Vec<Resource>) -> Vec<(Resource, &'static str)> {
    let mut found: Vec<(Resource, &str)> = Vec::new();
    for resource in served.into_iter().filter(|own| own.can("create") && !own.plural.contains('/')) {
        let has = |rule: &Value, list: &str, word: &str| rule.items(list).iter().any(|own| *own == word || *own == "*");
        let is_typical =
            ["pods", "deployments"].contains(&resource.plural.as_str()) || !kinds::is_built_in(resource.group());
        let names_it = |rule: &&Value| {
            has(rule, "/apiGroups", resource.group())
                && has(rule, "/apiVersions", version_of(&resource.api_version))
                && rule
                    .items("/resources")
                    .iter()
                    .any(|own| *own == resource.plural || (is_typical && (*own == "*" || *own == "*/*")))
        };
        let rules = || webhook.items("/rules").iter().filter(names_it);
        let operation = ["CREATE", "UPDATE"].into_iter().find(|own| rules().any(|rule| has(rule, "/operations", own)));
        if found.iter().all(|(own, _)| (own.group(), &own.plural) != (resource.group(), &resource.plural)) {
            found.extend(operation.map(|operation| (resource, operation)));
        }
    }
    found
}

async fn schema(session: &Session<'_>, resource: &Resource) -> Result<Value> {
    if kinds::is_built_in(resource.group()) {
        return Ok(session.api().schemas().await?.in_full(&resource.api_version, &resource.kind));
    }
    let crd = session.api().find(&format!("{CRDS_PATH}/{}.{}", resource.plural, resource.group())).await?;
    Ok(schema_of(&crd.unwrap_or_default(), version_of(&resource.api_version)).clone())
}

/// A sample has the labels and annotations that a webhook may wait for.
fn base(session: &Session, webhook: &Value, resource: &Resource, known: &[&Value]) -> Value {
    static LEAST: LazyLock<Value> = LazyLock::new(|| {
        let text = source::from_text("least_objects.yaml", include_str!("least_objects.yaml").to_owned());
        yaml::document(&text).expect("a built-in file is YAML").to_json()
    });
    let sample =
        known.iter().copied().find(|own| own["apiVersion"] == resource.api_version && own["kind"] == resource.kind);
    let least = LEAST.get(&resource.kind).filter(|_| kinds::is_built_in(resource.group()));
    let mut base = sample.or(least).cloned().unwrap_or_default();
    base.set(&["apiVersion"], resource.api_version.as_str());
    base.set(&["kind"], resource.kind.as_str());
    base.set(&["metadata", "name"], "generated");
    if resource.namespaced && base.namespace().is_empty() {
        base.set(&["metadata", "namespace"], session.namespace.as_str());
    }
    for (key, value) in webhook.entries("/objectSelector/matchLabels") {
        base.set(&["metadata", "labels", key], value.clone());
    }
    base
}

/// The object with the webhook's patch. None where it does not allow the object.
async fn mutate(
    reviewer: &Reviewer<'_>,
    resource: &Resource,
    operation: &str,
    object: &Value,
) -> Result<Option<Value>> {
    let (group, version) = (resource.group(), version_of(&resource.api_version));
    let kind = json!({ "group": group, "version": version, "kind": resource.kind });
    let plural = json!({ "group": group, "version": version, "resource": resource.plural });
    let request = json!({
        "kind": kind, "requestKind": kind, "resource": plural, "requestResource": plural,
        "name": object.name(), "namespace": object.namespace(), "operation": operation, "dryRun": true,
        "userInfo": { "username": "kubecompat", "groups": ["system:authenticated"] },
        "object": object, "oldObject": (operation == "UPDATE").then_some(object),
    });
    let response = reviewer.ask("admission.k8s.io", "AdmissionReview", request).await?;
    Ok(response.filter(|own| own["allowed"] == true).and_then(|response| {
        let (mut patched, patch) = (object.clone(), BASE64_STANDARD.decode(response.text("/patch")).ok()?);
        let operations =
            if patch.is_empty() { None } else { serde_json::from_slice::<Option<json_patch::Patch>>(&patch).ok()? };
        json_patch::patch(&mut patched, &operations.unwrap_or_default()).ok().map(|()| patched)
    }))
}

/// Beside the lost field, with its path. None for a list's item, which no library lacks.
fn with_a_made_up_field(Loss { path, object }: &Loss) -> Option<(Value, FieldPath)> {
    let Segment::Key(_) = path.segments().last()? else { return None };
    let parent = path.prefixes().take(path.segments().len() - 1).last().unwrap_or_default();
    let mut marked = object.clone();
    marked.pointer_mut(&parent.pointer())?.set(&[MADE_UP], "generated");
    Some((marked, parent.key(MADE_UP)))
}

fn with_a_wrong_type(Loss { path, object }: &Loss) -> Value {
    let mut changed = object.clone();
    if let Some(value) = changed.pointer_mut(&path.pointer()) {
        *value = if value.is_array() { json!({ "a": true }) } else { json!([true]) };
    }
    changed
}

/// The schema also has the fields whose feature gates are off, which the server drops by itself. So it is asked with the
/// mutating webhooks set aside: a field that it keeps or finds fault with is in use. Also gives a field about which a
/// rejection for another cause has left it open, with the server's words.
async fn those_in_use(
    session: &Session<'_>,
    coverage: &Coverage<'_>,
    losses: Vec<Loss>,
) -> Result<(Vec<Loss>, Option<(FieldPath, String)>)> {
    let originals = session.api().list(MUTATING).await?;
    let put = async |form: fn(&Value) -> Value| {
        for mut object in originals.iter().map(form) {
            let path = format!("{MUTATING}/{}", segment(object.name()));
            // Its program may have registered it anew meanwhile.
            let Some(current) =
                session.api().find(&path).await?.filter(|own| own["metadata"]["uid"] == object["metadata"]["uid"])
            else {
                continue;
            };
            object["metadata"]["resourceVersion"] = current["metadata"]["resourceVersion"].clone();
            session.api().require(Request::replace(&path, &object).into_probe()).await?;
        }
        barrier::admission(session.cluster(), ["MutatingWebhookConfiguration"]).await
    };
    put(with_its_webhooks_aside).await?;
    let (mut in_use, mut obstacle) = (Vec::new(), None);
    for loss in losses {
        let is_at_the_field = |cause: &&Cause| {
            loss.path.keys().eq(FieldPath::from_dotted(&cause.field).keys().take(loss.path.keys().count()))
        };
        match objects::write(session, &loss.object, ApplyMode::Create, false).await?.answer {
            Answer::Written(written) if !coverage.lost(&loss.object, &written.stored).contains(&loss.path) => {
                in_use.push(loss)
            }
            Answer::Refused(refusal) => match refusal.causes.iter().find(is_at_the_field) {
                // Some fields are forbidden where their gate is off, and not just dropped.
                Some(cause) => in_use.extend((cause.reason != "FieldValueForbidden").then_some(loss)),
                None => obstacle = obstacle.or(Some((loss.path, refusal.message))),
            },
            _ => {}
        }
    }
    put(Value::clone).await.map(|()| (in_use, obstacle))
}

/// The original goes back with its `managedFields`, so a later apply meets no trace of this.
fn with_its_webhooks_aside(configuration: &Value) -> Value {
    let mut changed = configuration.clone();
    for webhook in changed["webhooks"].as_array_mut().into_iter().flatten() {
        webhook.set(&["objectSelector", "matchLabels", "kubecompat/set-aside"], "");
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_names_each_resource_once_and_a_wildcard_only_the_typical() {
        let resource = |api_version: &str, plural: &str| Resource {
            api_version: api_version.to_owned(),
            kind: String::new(),
            plural: plural.to_owned(),
            namespaced: true,
            verbs: vec!["create".to_owned()],
        };
        let served = [("v1", "pods"), ("v1", "secrets"), ("example.com/v2", "widgets"), ("example.com/v1", "widgets")];
        let asked = |resources: &[&str], operation: &str| -> Vec<String> {
            let rule =
                json!({ "apiGroups": ["*"], "apiVersions": ["*"], "resources": resources, "operations": [operation] });
            let found = asked_about(
                &json!({ "rules": [rule] }),
                served.map(|(version, plural)| resource(version, plural)).into(),
            );
            found.iter().map(|(own, operation)| format!("{operation} {} {}", own.api_version, own.plural)).collect()
        };
        assert_eq!(asked(&["*"], "*"), ["CREATE v1 pods", "CREATE example.com/v2 widgets"]);
        assert_eq!(asked(&["secrets", "pods/status"], "UPDATE"), ["UPDATE v1 secrets"]);
        assert_eq!(asked(&["pods"], "DELETE"), [""; 0]);
    }
}
