//! Uninstalls a release, and tries whether what it leaves is in anybody's way.

use futures_util::future::try_join_all;
use serde_json::Value;

use super::install;
use super::release::{Ended, Release};
use crate::engine::objects;
use crate::gate::evidence::Evidence;
use crate::gate::facts::Fact;
use crate::gate::probes::leftovers;
use crate::host::wait::Wait;
use crate::model::caller::Caller;
use crate::model::error::Result;
use crate::model::object::{Json, group_of};
use crate::model::object_id::ObjectId;
use crate::model::pod::PodTemplate;
use crate::model::pod::needs::{self, CLAIM};
use crate::model::rendered::CRD;
use crate::model::stage::Stage;
use crate::services::stand_in::Presence;

const WEBHOOKS: [&str; 2] = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];

/// `evidence` has what the life cycle has shown so far.
pub async fn run(release: &Release<'_>, evidence: &mut Evidence) -> Result<()> {
    release.stand_ins.iter().for_each(|stand_ins| stand_ins.linger());
    let ended = release.run(release.naming_it(release.helm.command(["uninstall"]))).await?;
    evidence.add(release.take_hook_lacks(Stage::Uninstall));
    evidence.record_facts(Stage::Uninstall, ended.into_check(Stage::Uninstall));
    let has_failed = |fact: &Fact| match fact {
        Fact::Skipped(skip) => skip.stage == Stage::Uninstall,
        other => matches!(other, Fact::CommandFailed(_) | Fact::PodsRejected(..) | Fact::WebhookUnreachable(_)),
    };
    if !release.is_cut_down() && !evidence.facts.iter().any(has_failed) {
        evidence.add(check_leftovers(release).await?);
    }
    Ok(())
}

async fn check_leftovers(release: &Release<'_>) -> Result<Vec<Fact>> {
    let (cluster, mut left) = (release.cluster, left_by(release).await?);
    // Helm deletes such a hook itself before it creates it again, unless it is a CRD. Admission is in force meanwhile.
    let is_harmless = |object: &Value| {
        let policy = object.annotation("helm.sh/hook-delete-policy");
        object.is_hook()
            && ![CRD, "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"].contains(&object.text("/kind"))
            && (policy.is_empty() || policy.contains("before-hook-creation"))
            && Caller::all_in(object).is_empty()
    };
    if left.iter().all(is_harmless) {
        return Ok(Vec::new());
    }
    if let Some(stuck) = await_deletions(release, &left).await? {
        return Ok(vec![Fact::gap_in(stuck, "its deletion does not finish here, so no reinstall was tried")]);
    }
    left = left_by(release).await?;
    if let Some(object) = left.iter().find(|object| !is_harmless(object) && a_hook_may_delete(release, object)) {
        return Ok(vec![Fact::gap_in(
            ObjectId::of(object),
            "only a hook's real pod would show whether the uninstall removes it",
        )]);
    }
    let mut callers =
        leftovers::harmful_callers(cluster.session, release.stand_ins.as_deref(), &left, &cluster.served).await?;
    callers.extend(leftovers::policies_without_parameters(&left, &release.objects));
    if !callers.is_empty() {
        return Ok(callers.into_iter().map(Fact::CallerLeftBehind).collect());
    }
    release.stand_ins.iter().for_each(|stand_ins| stand_ins.set(Presence::WithPods));
    let values = &release.variant().values;
    let ended = release.run_with(release.install_command(), &release.chart, values).await?;
    let ended = install::again_if_too_early(release, ended, &release.chart, values, &mut Vec::new()).await?;
    release.take_hook_lacks(Stage::Install);
    Ok(match ended {
        Ended::Failed(failure) if !release.may_force(&failure) => {
            let own = |stored: &Value| ObjectId { namespace: None, ..ObjectId::of(stored) };
            vec![Fact::ReinstallFailed(*failure, left.iter().filter(|own| !is_harmless(own)).map(own).collect())]
        }
        _ => Vec::new(),
    })
}

/// Hooks, kept objects, and the webhooks that a program has registered for one of the release's Services. A kept CRD is
/// meant to stay, and Helm takes it over again.
async fn left_by(release: &Release<'_>) -> Result<Vec<Value>> {
    let (cluster, all) = (release.cluster, || release.objects.iter().map(|rendered| &rendered.object));
    let may_stay = |object: &&Value| {
        let is_kept = object.annotation("helm.sh/resource-policy") == "keep" && object["kind"] != CRD;
        !object.is_test() && (object.is_hook() || is_kept)
    };
    let stored = try_join_all(all().filter(may_stay).map(|object| objects::stored(cluster.session, object))).await?;
    let mut left: Vec<Value> = stored.into_iter().flatten().collect();
    let has_programs = release.has_real_pods || !cluster.target().config.serve.is_empty();
    for plural in WEBHOOKS.iter().filter(|_| has_programs && cluster.capabilities().is_disposable) {
        let calls_the_release = |caller: &Caller| {
            let service =
                caller.service().map(|(namespace, name)| ObjectId::named("Service", name).in_namespace(namespace));
            service.is_some_and(|service| all().any(|own| service.names_exactly(own, &cluster.session.namespace)))
        };
        let mut stored = cluster.session.api().list(&format!("/apis/admissionregistration.k8s.io/v1/{plural}")).await?;
        // The garbage collector removes one that has an owner.
        stored.retain(|own| {
            Caller::all_in(own).iter().any(calls_the_release)
                && own.items("/metadata/ownerReferences").is_empty()
                && !left.contains(own)
        });
        left.extend(stored);
    }
    left.retain(|object| !object.is_terminating());
    Ok(left)
}

/// Gives an object that does not go. One with a finalizer of the chart's waits for an operator, which is gone, and
/// a claim for the pod of a hook that is `left`.
async fn await_deletions(release: &Release<'_>, left: &[Value]) -> Result<Option<ObjectId>> {
    let (session, wait) = (release.cluster.session, Wait::up_to(release.cluster.timeout()));
    for rendered in release.objects.iter().filter(|rendered| !rendered.is_in_crds_folder()) {
        while objects::stored(session, &rendered.object).await?.is_some_and(|stored| stored.is_terminating()) {
            let finalizers = rendered.object.items("/metadata/finalizers");
            let is_held = |hook: &Value| {
                let needs = PodTemplate::of(hook).map(needs::of).unwrap_or_default();
                needs
                    .iter()
                    .any(|need| need.kind == CLAIM && rendered.kind() == CLAIM && need.name == rendered.object.name())
            };
            if finalizers.iter().any(|name| !name.text("").starts_with("kubernetes.io/"))
                || left.iter().any(is_held)
                || !wait.again().await
            {
                return Ok(Some(rendered.id()));
            }
        }
    }
    // A real pod may take its webhook away as it ends.
    let pods = format!("/api/v1/namespaces/{}/pods", session.namespace);
    while release.has_real_pods
        && session.api().list(&pods).await?.iter().any(Json::is_terminating)
        && wait.again().await
    {}
    Ok(None)
}

/// A simulated pod ends without doing its work.
fn a_hook_may_delete(release: &Release, object: &Value) -> bool {
    let runs_at = |hook: &Value| hook.hook_events().any(|event| event.ends_with("-delete"));
    let plural = format!("{}s", object.text("/kind").to_lowercase());
    !release.has_real_pods
        && release.objects.iter().any(|hook| runs_at(&hook.object) && PodTemplate::of(&hook.object).is_some())
        && release.makers().may(
            &["delete", "deletecollection"],
            (group_of(object.text("/apiVersion")), &plural),
            object.name(),
        )
}
