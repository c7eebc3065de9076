//! Sends generated objects through the webhooks that really answer: those that are served, and those of real pods.

use std::time::Duration;

use serde_json::Value;

use super::cluster::TestCluster;
use crate::engine::callers;
use crate::gate::evidence::{Check, Checked};
use crate::gate::facts::Fact;
use crate::gate::probes::{conversion, stripping};
use crate::host::wait::Wait;
use crate::model::caller::{Caller, is_ever_called};
use crate::model::error::Result;

use crate::model::object_id::ObjectId;
use crate::model::rendered::CRD;
use crate::model::step::Action;

/// `objects` are the release's own.
pub async fn run(cluster: &TestCluster<'_>, objects: &[&Value], has_real_pods: bool) -> Check<Vec<Fact>> {
    let (session, config) = (cluster.session, &cluster.target().config);
    if !has_real_pods && config.serve.is_empty() {
        return Ok(Checked::not_applicable());
    }
    // Elsewhere the health check has said that the webhooks are not probed.
    if !cluster.capabilities().writes_cluster_wide {
        return Ok(Checked::not_applicable());
    }
    let (live, mut facts) = once_registered(cluster).await?;
    let answers = |caller: &Caller| {
        caller.service().is_some_and(|(namespace, name)| {
            let service = ObjectId::named("Service", name).in_namespace(namespace);
            session.served.has_a_program_at(namespace, name)
                || (has_real_pods && objects.iter().any(|own| service.names_exactly(own, &session.namespace)))
        })
    };
    let is_mutating = |object: &Value| object["kind"] == "MutatingWebhookConfiguration";
    let known = Vec::from_iter(&config.samples);
    for object in live.iter().filter(|own| is_mutating(own) || (own["kind"] == CRD && is_ever_called(own))) {
        for caller in Caller::all_in(object).into_iter().filter(answers) {
            if session.cluster().plane.router().is_none() {
                return Ok(Checked::skipped_for(
                    [ObjectId::of(object)],
                    "the gate cannot call a webhook on this cluster",
                ));
            }
            facts.extend(if is_mutating(object) {
                stripping::stripped(session, object, caller, &known).await?
            } else {
                conversion::round_trips(session, object, caller, &known, live.iter().any(is_mutating)).await?
            });
        }
    }
    Ok(Checked::ran(facts))
}

/// The objects that call a Service. A program may register its own webhook some time after it has begun to listen.
async fn once_registered(cluster: &TestCluster<'_>) -> Result<(Vec<Value>, Vec<Fact>)> {
    let (session, steps) = (cluster.session, &cluster.target().config.serve);
    let services = steps.iter().filter_map(|step| match &step.action {
        Action::Serve(serve) => Some(session.qualify(serve.service.as_ref()?)),
        _ => None,
    });
    let mut awaited: Vec<(String, String)> = services.collect();
    awaited.retain(|(namespace, name)| session.served.has_a_program_at(namespace, name));
    let wait = Wait::up_to(steps.iter().map(|step| step.timeout).max().unwrap_or(Duration::ZERO));
    loop {
        let live = callers::list(session.api()).await?;
        awaited.retain(|(namespace, name)| {
            !live.iter().flat_map(Caller::all_in).any(|caller| caller.service() == Some((namespace, name)))
        });
        if awaited.is_empty() || !wait.again().await {
            let gap = |(_, name): &(String, String)| {
                Fact::gap_in(ObjectId::named("Service", name), "a program is served behind it, and no webhook calls it")
            };
            return Ok((live, awaited.iter().map(gap).collect()));
        }
    }
}
