//! Sends one object, and asks again until it is clear what the server objects to.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::pods;
use crate::api::{PatchType, Request};
use crate::engine::target::Target;
use crate::engine::{Session, barrier, crds, objects};
use crate::gate::facts::{Answers, Create, Remedy, Stored, Unserved, Warning};
use crate::model::addresses;
use crate::model::caller::may_be_asked_about;
use crate::model::error::Result;
use crate::model::kinds::ApiKind;
use crate::model::object::{Json, group_of, is_namespace_name};
use crate::model::observation::{Answer, Refusal};
use crate::model::rendered::Rendered;
use crate::model::step::ApplyMode;
use crate::model::version::Minor;

/// How an object is sent, and what is known of its API beforehand.
pub struct Question<'a> {
    pub mode: ApplyMode,
    /// False for a dry run.
    pub is_for_good: bool,
    /// What the chart's CRDs define.
    pub defined: &'a BTreeSet<ApiKind>,
    /// Its group is no third party's.
    pub is_own_group: bool,
    /// Their CRDs are the gate's, and other releases of those have other kinds and versions.
    pub pinned_groups: &'a BTreeSet<&'static str>,
}

pub async fn ask(session: &Session<'_>, rendered: &Rendered, question: Question<'_>) -> Result<Answers> {
    let object = &rendered.object;
    let apply = try_server_side(session, object).await?.map(Into::into);
    let exchange = objects::write(session, object, question.mode, question.is_for_good).await?;
    let create = match exchange.answer {
        Answer::NotServed => {
            let mut served = crds::served_kinds(session).await?;
            served.retain(|(api_version, _)| !question.pinned_groups.contains(group_of(api_version)));
            let mut unserved = Unserved::new(rendered, &served, question.defined, question.is_own_group);
            if unserved.is_of_an_unknown_group() && session.cluster().capabilities.writes_cluster_wide {
                unserved.metadata_rejection = try_metadata(session, object).await?;
            }
            Create::NotServed(unserved)
        }
        Answer::Refused(refusal) if refusal.reason != "AlreadyExists" => {
            let refusal = behind_the_clusters_lack(session, object, &refusal).await?.unwrap_or(refusal);
            let remedy = remedy(session, object, &refusal).await?;
            Create::Rejected(refusal, remedy)
        }
        // Only a sample is applied with the user's real webhooks behind their Services.
        Answer::Written(written) if question.mode == ApplyMode::Client => {
            Create::Stored(Stored { mutators: mutators_of(session, object).await?, ..Stored::of(&written) })
        }
        Answer::Written(written) => Create::Stored(Stored::of(&written)),
        _ => Create::AlreadyExists,
    };
    let warnings = exchange.warnings.iter().map(|words| Warning::read(words, rendered)).collect();
    Ok(Answers { apply, warnings, ..Answers::new(create) })
}

async fn try_metadata(session: &Session<'_>, object: &Value) -> Result<Option<Refusal>> {
    let mut carrier = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": object["metadata"] });
    // Only the core kinds insist on a domain in a finalizer's name.
    carrier.remove("/metadata", "finalizers");
    Ok(match objects::write(session, &carrier, ApplyMode::Create, false).await?.answer {
        Answer::Refused(refusal) if refusal.causes.iter().any(|cause| cause.field.starts_with("metadata")) => {
            Some(refusal)
        }
        _ => None,
    })
}

/// The refusal of a server-side dry run.
async fn try_server_side(session: &Session<'_>, object: &Value) -> Result<Option<Refusal>> {
    let Ok(target) = Target::as_written(session, object.clone()).await? else { return Ok(None) };
    if object.name().is_empty() {
        return Ok(None);
    }
    match session
        .api()
        .send(Request::patch(target.path(None), PatchType::Apply, &target.body()).query("force", "true").dry_run(true))
        .await
    {
        Ok(response) => Ok((!response.is_success()).then(|| response.refusal())),
        // 1.18 panics on such a request for an APIService. No Helm applies server-side before 1.21.
        Err(_) if session.cluster().minor() < Minor(21) && session.api().is_ready().await => Ok(None),
        Err(error) => Err(error),
    }
}

/// The server allocates a Service's addresses before it validates, so what this cluster lacks can hide another rejection.
async fn behind_the_clusters_lack(session: &Session<'_>, object: &Value, refusal: &Refusal) -> Result<Option<Refusal>> {
    let Some(plain) = addresses::for_any_cluster(object, session.cluster().capabilities.has_other_tenants) else {
        return Ok(None);
    };
    let Answer::Refused(other) = objects::write(session, &plain, ApplyMode::Create, false).await?.answer else {
        return Ok(None);
    };
    let is_another = other.names_a_field()
        && other.causes.iter().all(|own| refusal.causes.iter().all(|first| first.field != own.field));
    Ok(is_another.then_some(other))
}

/// Asks the server again without what it may have objected to, so that no wording has to be recognised.
async fn remedy(session: &Session<'_>, object: &Value, refusal: &Refusal) -> Result<Option<Remedy>> {
    let again = async |changed: &Value| match objects::write(session, changed, ApplyMode::Create, false).await?.answer {
        Answer::Refused(refusal) if refusal.reason != "AlreadyExists" => Ok(Some(refusal)),
        _ => Ok(None),
    };
    let lacks_its_namespace = refusal.code == 404
        && is_namespace_name(object.namespace())
        && session.api().send(Request::get(format!("/api/v1/namespaces/{}", object.namespace()))).await?.code != 200;
    if lacks_its_namespace {
        return Ok(Some(Remedy::AnotherCluster));
    }
    if let Some(plain) = addresses::for_any_cluster(object, session.cluster().capabilities.has_other_tenants)
        && again(&plain).await?.is_none()
    {
        return Ok(Some(Remedy::AnotherCluster));
    }
    if object["kind"] == "Pod"
        && refusal.code == 403
        && !pods::missing_for(session, object, object.namespace()).await?.is_empty()
    {
        return Ok(Some(Remedy::MissingObject));
    }
    // A value that cannot be decoded is not named, so any empty text may be the one.
    let filled = without_empty_text(object);
    let was_empty = !refusal.names_a_field()
        && filled != *object
        && again(&filled).await?.as_ref().is_none_or(Refusal::names_a_field);
    Ok(was_empty.then_some(Remedy::FilledText))
}

async fn mutators_of(session: &Session<'_>, object: &Value) -> Result<Vec<String>> {
    let listed = session
        .api()
        .send(Request::get(format!("/apis/{}/v1/mutatingwebhookconfigurations", barrier::ADMISSION_GROUP)))
        .await?;
    let webhooks = listed.body.items("/items").iter().flat_map(|configuration| configuration.items("/webhooks"));
    Ok(webhooks
        .filter(|webhook| may_be_asked_about(webhook, object))
        .map(|webhook| webhook.text("/name").to_owned())
        .collect())
}

fn without_empty_text(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, value)| *value != "")
            .map(|(key, value)| (key.clone(), without_empty_text(value)))
            .collect(),
        Value::Array(items) => items.iter().filter(|item| *item != "").map(without_empty_text).collect(),
        other => other.clone(),
    }
}
