//! Whether the API server can reach a chart's webhooks and APIServices, and whether they let their own pods come back.

use std::time::Duration;

use serde_json::{Value, json};

use crate::api::{Request, segment};
use crate::engine::callers::MUTATING;
use crate::engine::objects;
use crate::engine::{Session, StandIns, barrier};
use crate::gate::facts::{Blocked, Unreachable};
use crate::gate::probes::pods;
use crate::host::wait::Wait;
use crate::model::caller::{Caller, is_ever_called, leads_to, may_be_asked_about};
use crate::model::connection::{self, CallFailure};
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::observation::{Answer, Refusal};
use crate::model::rendered::pod_template;
use crate::model::step::ApplyMode;
use crate::services::stand_in::Presence;

/// Each is called through a webhook of ours with the very same `clientConfig`, since no object of the chart may
/// match the chart's own rules. `patience` is for real pods, whose endpoints take a moment.
pub async fn unreachable(session: &Session<'_>, objects: &[&Value], patience: Duration) -> Result<Vec<Unreachable>> {
    let (mut found, mut calls) = (Vec::new(), Vec::<(String, Unreachable, Value)>::new());
    for object in objects.iter().filter(|object| !Caller::all_in(object).is_empty() && is_ever_called(object)) {
        let Some(stored) = objects::stored(session, object).await? else { continue };
        for caller in Caller::all_in(&stored) {
            let Some((namespace, service)) = caller.service() else { continue };
            let service = ObjectId::named("Service", service).in_namespace(namespace);
            let port = caller.port().into();
            let pods = || objects.iter().filter_map(|object| pod_template(object));
            let own = objects.iter().find(|object| service.names(object));
            let about = Unreachable {
                caller: (*object).clone(),
                pointer: caller.pointer.clone(),
                leads_to_a_workload: own.is_some_and(|own| pods().any(|pod| leads_to(own, Some(port), pod))),
                service,
                message: String::new(),
                failure: CallFailure::Other,
            };
            let mut config = caller.config.clone();
            config.remove("/service", "path");
            if stored["kind"] == "APIService" {
                found.extend(unavailable(session, &stored).await?.map(|message| with_message(about, &message)));
            } else if calls.iter().all(|(_, _, other)| *other != config) {
                calls.push((barrier::marker_name(), about, config));
            }
        }
    }
    let Some((name, ..)) = calls.first() else { return Ok(found) };
    let webhook = |(label, _, config): &(String, Unreachable, Value)| {
        json!({
            "name": format!("{label}.kubecompat.invalid"),
            "clientConfig": config,
            "rules": [barrier::probe_rule()],
            "objectSelector": { "matchLabels": { label: "" } },
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1", "v1beta1"],
        })
    };
    let marker = json!({ "metadata": { "name": name }, "webhooks": calls.iter().map(webhook).collect::<Vec<_>>() });
    let path = format!("{MUTATING}/{name}");
    session.api().require(Request::create(MUTATING, &marker)).await?;
    barrier::admission(session.cluster(), ["MutatingWebhookConfiguration"]).await?;
    let wait = Wait::up_to(patience);
    for (label, about, _) in calls {
        loop {
            let response = session.api().send(barrier::probe(&label)).await?;
            // A real webhook may well dislike the probe. Only a failure to connect counts.
            let cause = connection::failed_webhook(response.message())
                .filter(|(name, why)| name.starts_with(&label) && connection::never_connected(why));
            let Some((_, cause)) = cause else { break };
            if !wait.again().await {
                found.push(with_message(about, cause));
                break;
            }
        }
    }
    session.api().send(Request::delete(path)).await?;
    Ok(found)
}

fn with_message(about: Unreachable, message: &str) -> Unreachable {
    Unreachable { message: message.to_owned(), failure: CallFailure::of(message), ..about }
}

fn failed_to_call(webhook: &Value, message: &str) -> bool {
    connection::failed_webhook(message).is_some_and(|(name, _)| webhook["name"] == name)
}

/// Why the server cannot get an APIService's discovery.
async fn unavailable(session: &Session<'_>, service: &Value) -> Result<Option<String>> {
    let (wait, mut steady) = (Wait::up_to(Duration::from_secs(30)), None);
    let discovery =
        format!("/apis/{}/{}", segment(service.text("/spec/group")), segment(service.text("/spec/version")));
    loop {
        let response = session.api().send(Request::get(&discovery)).await?;
        let stored = objects::stored(session, service).await?.unwrap_or_default();
        if response.is_success() || stored.is_null() {
            return Ok(None);
        }
        let condition = &stored["status"]["conditions"][0];
        let message = if condition["status"] == "True" { response.message() } else { condition.text("/message") };
        let is_telling = CallFailure::of(message).is_about_the_certificate()
            || ["ServiceNotFound", "ServicePortError"].contains(&condition.text("/reason"));
        let is_final = is_telling && steady.get_or_insert_with(|| Wait::up_to(Duration::from_secs(3))).is_over();
        if is_final || !wait.again().await {
            return Ok(Some(message.to_owned()));
        }
    }
}

/// Asks for a pod of each workload behind a fail-closed webhook, while its Service has none.
pub async fn deadlocks(session: &Session<'_>, stand_ins: &StandIns, objects: &[&Value]) -> Result<Vec<Blocked>> {
    let mut found: Vec<Blocked> = Vec::new();
    for (object, caller) in
        objects.iter().flat_map(|object| Caller::all_in(object).into_iter().map(move |caller| (object, caller)))
    {
        let (Some(webhook), Some((namespace, name))) = (caller.webhook, caller.service()) else { continue };
        let may_match = webhook
            .items("/rules")
            .iter()
            .flat_map(|rule| rule.items("/resources"))
            .any(|resource| resource.text("").starts_with("pods") || resource.text("").starts_with('*'));
        let path = format!("/api/v1/namespaces/{}/services/{}", segment(namespace), segment(name));
        let Some(service) = session.api().find(&path).await?.filter(|_| may_match) else { continue };
        for workload in
            objects.iter().filter(|object| pod_template(object).is_some_and(|pod| leads_to(&service, None, pod)))
        {
            let Some(stored) =
                objects::stored(session, workload).await?.filter(|stored| stored.namespace() == namespace)
            else {
                continue;
            };
            stand_ins.set(Presence::Without((namespace.to_owned(), name.to_owned())));
            let tried = pods::try_pod(session, &stored).await;
            stand_ins.set(Presence::WithPods);
            let message = tried?.message().to_owned();
            if failed_to_call(webhook, &message) {
                found.push(Blocked { caller: (*object).clone(), object: Some(ObjectId::of(&stored)), message });
            }
        }
    }
    Ok(found)
}

/// Sends what Helm creates after each webhook again, while the webhook's Service has no pods. That is its state on a
/// real cluster, where a pod takes longer to start than Helm to go on. `in_order` is as Helm creates them.
pub async fn blocked_at_install(
    session: &Session<'_>,
    stand_ins: &StandIns,
    in_order: &[Value],
) -> Result<Vec<Blocked>> {
    let mut found = Vec::new();
    for (at, configuration) in in_order.iter().enumerate() {
        'webhooks: for caller in Caller::all_in(configuration) {
            let (Some(webhook), Some((namespace, name))) = (caller.webhook, caller.service()) else { continue };
            let is_the_charts = in_order.iter().any(|other| other["kind"] == "Service" && other.name() == name);
            if webhook["failurePolicy"] == "Ignore" || !is_the_charts {
                continue;
            }
            for object in in_order[at + 1..].iter().filter(|object| may_be_asked_about(webhook, object)) {
                stand_ins.set(Presence::Without((namespace.to_owned(), name.to_owned())));
                let tried = objects::write(session, object, ApplyMode::Create, false).await;
                stand_ins.set(Presence::WithPods);
                if let Answer::Refused(Refusal { message, .. }) = tried?.answer
                    && failed_to_call(webhook, &message)
                {
                    found.push(Blocked { caller: configuration.clone(), object: Some(ObjectId::of(object)), message });
                    break 'webhooks;
                }
            }
        }
    }
    Ok(found)
}
