//! Single objects: what the server says to them, and what it holds of them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use crate::api::{PatchType, Request};
use crate::cluster::audit::Feed;
use crate::cluster::existing::Made;
use crate::engine::crds;
use crate::engine::objects;
use crate::engine::target::Target;
use crate::engine::{Session, barrier, calls, inventory, nodes};
use crate::gate::probes::pods;
use crate::host::wait::Wait;
use crate::model::caller::may_be_asked_about;
use crate::model::error::Result;
use crate::model::evidence::{Remedy, Trial};
use crate::model::object::{Json, is_namespace_name};
use crate::model::observation::{Answer, ApiCall, Refusal};
use crate::model::step::ApplyMode;
use crate::model::version::Minor;
use crate::model::{Locked, addresses, essence};

/// The audit log from some moment on.
pub struct PodCalls(Option<Feed>);

pub async fn trial(session: &Session<'_>, object: &Value, mode: ApplyMode, really: bool) -> Result<Trial> {
    let applied = try_server_side(session, object).await?;
    let created = objects::write(session, object, mode, really).await?;
    let mut trial = Trial { created, applied, served: BTreeSet::new(), remedy: None, mutators: Vec::new() };
    match &trial.created.answer {
        Answer::NotServed => trial.served = crds::served_kinds(session).await?,
        Answer::Refused(refusal) if refusal.reason != "AlreadyExists" => {
            trial.remedy = remedy(session, object, refusal).await?
        }
        // Only a sample is applied with the user's real webhooks behind their Services.
        Answer::Written(_) if mode == ApplyMode::Client => trial.mutators = mutators_of(session, object).await?,
        _ => {}
    }
    Ok(trial)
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
    let is_decoded = |refusal: &Refusal| refusal.causes.iter().any(|cause| !cause.field.is_empty());
    let filled = without_empty_text(object);
    let was_empty = !is_decoded(refusal) && filled != *object && again(&filled).await?.as_ref().is_none_or(is_decoded);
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

/// All of the cluster's, but Helm's records.
pub async fn secrets(session: &Session<'_>) -> Result<Vec<Value>> {
    session.api().list("/api/v1/secrets?fieldSelector=type!%3Dhelm.sh/release.v1").await
}

/// Whether a cluster that the user named holds such an object, which this job did not create.
pub async fn is_the_users(session: &Session<'_>, object: &Value) -> Result<bool> {
    Ok(session.cluster().capabilities.has_other_tenants
        && objects::stored(session, object).await?.is_some_and(|stored| !Made::holds(&session.made.locked(), &stored)))
}

/// Whether an object would lie in the job's own namespace. One of a kind that is not served lies nowhere.
pub async fn stays_inside(session: &Session<'_>, object: &Value) -> Result<bool> {
    let target = Target::as_written(session, object.clone()).await?;
    Ok(target.is_ok_and(|target| target.resource.namespaced && target.namespace == session.namespace))
}

/// The groups that the API server serves by itself, and not through a CRD or another server.
pub async fn built_in_groups(session: &Session<'_>) -> Result<BTreeSet<String>> {
    let services = session.api().list("/apis/apiregistration.k8s.io/v1/apiservices").await?;
    let own = services
        .iter()
        .filter(|service| service["metadata"]["labels"]["kube-aggregator.kubernetes.io/automanaged"] == "onstart");
    Ok(own.map(|service| service.text("/spec/group")).chain(["apiregistration.k8s.io"]).map(str::to_owned).collect())
}

/// The objects that these own, once an operator has stopped changing them. It gets longer to act while they are
/// not yet as hoped.
pub async fn made_from(
    session: &Session<'_>,
    owners: &[Value],
    is_as_hoped: impl Fn(&[Value]) -> bool,
) -> Result<Vec<Value>> {
    let timers = || [Duration::from_secs(2), Duration::from_secs(15)].map(Wait::up_to);
    let resources = inventory::removable_resources(session.api()).await?;
    let is_owner = |reference: &Value| {
        owners.iter().any(|owner| owner["kind"] == reference["kind"] && reference["name"] == owner.name())
    };
    let (wait, [mut quiet, mut patience], mut last) = (Wait::up_to(Duration::from_mins(1)), timers(), Vec::new());
    loop {
        let items = inventory::list(session.api(), &resources, "").await?.into_iter().map(|item| item.object);
        let made: Vec<Value> = items
            .filter(|object| object.items("/metadata/ownerReferences").iter().any(is_owner))
            .map(|object| essence::of(&object, false))
            .collect();
        if made != last {
            ([quiet, patience], last) = (timers(), made);
        }
        if (quiet.is_over() && is_as_hoped(&last)) || patience.is_over() || !wait.again().await {
            return Ok(last);
        }
    }
}

/// Real nodes are waited for, and get those of the objects' images that the local engine has.
pub async fn prepare_nodes<'o>(session: &Session<'_>, objects: impl IntoIterator<Item = &'o Value>) -> Result<()> {
    nodes::wait_until_ready(session.cluster()).await?;
    for object in objects {
        nodes::load_images_of(session.cluster(), object).await?;
    }
    Ok(())
}

pub fn follow_pod_calls(session: &Session<'_>) -> PodCalls {
    PodCalls(session.cluster().audit_feed())
}

/// The troubled requests of each ServiceAccount in the job's namespace.
pub async fn pod_calls(
    session: &Session<'_>,
    PodCalls(feed): &mut PodCalls,
) -> Result<Vec<(String, BTreeSet<ApiCall>)>> {
    let prefix = format!("system:serviceaccount:{}:", session.namespace);
    let mut by_account: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for event in feed.as_mut().map(|feed| feed.next(&prefix)).transpose()?.unwrap_or_default() {
        if let Some(account) = calls::user(&event).strip_prefix(&prefix).map(str::to_owned) {
            by_account.entry(account).or_default().push(event);
        }
    }
    let mut troubled = Vec::new();
    for (account, events) in by_account {
        troubled.push((account, calls::troubled(session.api(), &events).await?));
    }
    Ok(troubled)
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
