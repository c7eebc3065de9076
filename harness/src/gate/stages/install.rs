//! Installs a release on a clean cluster, and gets as much of it installed as can be.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::existing_objects;
use super::release::{Ended, Release};
use crate::engine::crds;
use crate::gate::evidence::{Checked, Evidence};
use crate::gate::facts::{After, Blocked, CommandFailure, Fact};
use crate::helm::failure::{FailedCall, HelmFailure};
use crate::model::addresses;
use crate::model::caller::Caller;
use crate::model::error::{Error, Result};
use crate::model::object::group_of;
use crate::model::rendered::{Render, Rendered};
use crate::model::stage::Stage;
use crate::model::values::Values;

pub struct Attempt<'a> {
    pub release: Release<'a>,
    /// Never `HookStuck`: the install is then made again without hooks.
    pub ended: Ended,
    /// What went wrong on the way.
    pub facts: Vec<Fact>,
}

/// `chart` is the release's own, or the earlier one.
pub async fn attempt<'a>(mut release: Release<'a>, chart: &Path, values: &Values) -> Result<Attempt<'a>> {
    let (cluster, mut facts) = (release.cluster, Vec::new());
    let (mut kinds, mut has_raced) = (cluster.foreign_kinds(&release.objects, &release.plan.crds), false);
    loop {
        if !has_raced {
            release.stand_ins = None;
            cluster.prepare_for(&release.objects, &kinds, &release.plan.spared.standing).await?;
            existing_objects::create(&release).await?;
            release.stand_ins = if release.has_real_pods { None } else { cluster.stand_ins().map(Arc::new) };
        }
        // What an earlier attempt's hooks lacked says nothing of this one.
        release.take_hook_lacks(Stage::Install);
        let mut ended = release.run_with(release.install_command(), chart, values).await?;
        if let Some(failure) = ended.failure() {
            has_raced = !has_raced && crds::came_to_serve(cluster.session, &failure.unserved).await?;
            if has_raced {
                continue;
            }
            // Seeing one of a third party's kinds, a chart may render further ones.
            let mut more = failure.unserved.clone();
            more.retain(|(api_version, kind)| {
                cluster.is_third_party(group_of(api_version))
                    && !release.objects.iter().any(|rendered| rendered.object["spec"]["names"]["kind"] == *kind)
            });
            if !more.is_subset(&kinds) && cluster.capabilities().writes_cluster_wide {
                kinds.extend(more);
                continue;
            }
            ended = again_if_too_early(&release, ended, chart, values, &mut facts).await?;
        }
        facts.extend(release.take_hook_lacks(Stage::Install));
        let Ended::HookStuck(causes) = ended else { return Ok(Attempt { release, ended, facts }) };
        facts.extend(causes);
        (release, has_raced) = (release.without_hooks(), false);
    }
}

/// Whether a release's own webhook is up in time for its other objects is a race, which is worth a warning and must not
/// decide more.
pub async fn again_if_too_early(
    release: &Release<'_>,
    ended: Ended,
    chart: &Path,
    values: &Values,
    facts: &mut Vec<Fact>,
) -> Result<Ended> {
    let Some(failure) = ended.failure().filter(|failure| failure.webhook.is_some()) else { return Ok(ended) };
    // This is for its wait. What is wrong with the pods is looked at later.
    release.installed(release.lasting()).check_again(&After::Install, &[]).await?;
    release.settle(&release.lasting()).await?;
    let again = release.run_with(release.helm.applying("upgrade"), chart, values).await?;
    if let (Ended::Succeeded, Some(caller)) = (&again, caller_of(release, failure)) {
        let blocked = Blocked { caller: caller.object.clone(), object: None, message: failure.words.clone() };
        facts.push(Fact::WebhookRejectsLaterObject(blocked));
    }
    Ok(again)
}

/// The release's object that configures the webhook which could not be called.
fn caller_of<'r>(release: &'r Release, failure: &HelmFailure) -> Option<&'r Arc<Rendered>> {
    let is_named = |caller: &Caller| match (&failure.webhook, caller.webhook) {
        (Some(FailedCall::Admission { name }), Some(webhook)) => webhook["name"] == *name,
        (Some(FailedCall::Conversion { service }), None) => {
            caller.service().is_some_and(|(_, own)| service.as_deref() == Some(own))
        }
        _ => false,
    };
    release.objects.iter().find(|rendered| Caller::all_in(&rendered.object).iter().any(is_named))
}

pub struct Installation<'a> {
    /// With the objects that Helm took.
    pub release: Release<'a>,
    pub is_installed: bool,
    /// The failures for which objects were left out after all.
    pub rejections: Vec<Fact>,
    pub evidence: Evidence,
}

/// One rejected object would end the install and hide every later fault, so it is left out and the install repeated.
pub async fn around_rejections(mut release: Release<'_>) -> Result<Installation<'_>> {
    let (mut rejections, mut evidence, values) = (Vec::new(), Evidence::default(), &release.variant().values);
    let checked = loop {
        let chart = release.chart.clone();
        let attempt = attempt(release, &chart, values).await?;
        release = attempt.release;
        evidence.add(attempt.facts);
        let failure = match attempt.ended {
            Ended::Failed(failure) => *failure,
            Ended::OffLimits(why) => break Checked::skipped(why),
            Ended::Succeeded | Ended::HookStuck(_) => break Checked::ran(()),
        };
        if let Some(checked) = explain_by_webhook(&release, &failure, &mut evidence).await? {
            break checked;
        }
        let culprits = culprits(&release.objects, &failure);
        if culprits.is_empty() && release.is_cut_down() {
            // The gate wrote this chart, so if Helm cannot even render it, that says nothing of the user's.
            let render = release.helm.command(["template"]).args(release.helm.values(values)?).arg(&chart);
            render.read(Duration::from_mins(5)).await?;
        }
        rejections.push(match culprits.first() {
            Some(first) if asks_for_another_cluster(&release, first, &failure) => {
                Fact::gap_in(first.id(), format!("this cluster lacks what the object needs: {}", failure.summary()))
            }
            first => Fact::CommandFailed(CommandFailure {
                stage: Stage::Install,
                failure: match first {
                    Some(later) if !failure.objects.iter().any(|named| named.names(&later.object)) => {
                        failure.as_if_about(&later.id())
                    }
                    _ => failure,
                },
                object: first.map(|first| first.id()),
            }),
        });
        if culprits.is_empty() {
            break Checked::stopped();
        }
        let mut rest = release.objects.clone();
        rest.retain(|rendered| {
            !culprits.iter().any(|culprit| Arc::ptr_eq(culprit, rendered) || culprit.defines(rendered))
        });
        release = release.of_only(rest)?;
    };
    let is_installed = evidence.record(Stage::Install, checked).is_some();
    Ok(Installation { release, is_installed, rejections, evidence })
}

/// What a release's own webhook rejected is told by the cause. None where the probes find none.
async fn explain_by_webhook(
    release: &Release<'_>,
    failure: &HelmFailure,
    evidence: &mut Evidence,
) -> Result<Option<Checked<()>>> {
    if !matches!(failure.webhook, Some(FailedCall::Admission { .. })) {
        return Ok(None);
    }
    let found = release.installed(release.lasting()).check().await?.evidence;
    let is_a_cause = |fact: &Fact| match fact {
        Fact::WebhookUnreachable(unreachable) => !unreachable.only_lacks_a_pod(),
        other => matches!(other, Fact::WebhookRejectsOwnPods(_) | Fact::PodsRejected(..) | Fact::PodsNotReady(..)),
    };
    let is_explained = found.facts.iter().any(is_a_cause);
    let has_a_url = caller_of(release, failure)
        .is_some_and(|own| Caller::all_in(&own.object).iter().any(|caller| caller.service().is_none()));
    let cannot_answer_here = has_a_url || found.facts.iter().any(|fact| matches!(fact, Fact::WebhookUnreachable(_)));
    evidence.append(found);
    const UNANSWERED: &str = "the install needs a webhook that cannot answer on this cluster";
    match (is_explained, cannot_answer_here) {
        (true, _) => Ok(Some(Checked::stopped())),
        (false, true) if release.variant().is_given() => Err(Error::environment(UNANSWERED)
            .evidence(failure.summary())
            .help("give values that turn the webhook off, or with which its workload runs here")),
        (false, true) => Ok(Some(Checked::skipped(UNANSWERED))),
        (false, false) => Ok(None),
    }
}

/// The objects that an install failed on. Helm sends Services side by side, so of two that clash either may be named,
/// and the later one is taken.
fn culprits(objects: &Render, failure: &HelmFailure) -> Render {
    let is_named = |rendered: &Rendered| failure.objects.iter().any(|named| named.names(&rendered.object));
    let is_culprit = |(at, own): &(usize, &Arc<Rendered>)| {
        let rivals: Vec<_> =
            objects.iter().enumerate().filter(|(_, other)| Arc::ptr_eq(own, other) || clash(own, other)).collect();
        rivals.iter().any(|(_, rival)| is_named(rival)) && (rivals.len() == 1 || rivals[0].0 != *at)
    };
    objects.iter().enumerate().filter(is_culprit).map(|(_, rendered)| rendered.clone()).collect()
}

fn clash(a: &Rendered, b: &Rendered) -> bool {
    a.kind() == "Service" && b.kind() == "Service" && addresses::clash(&a.object, &b.object)
}

/// A dry run does not allocate, so only the install shows that an address or a port is not to be had here.
fn asks_for_another_cluster(release: &Release, service: &Arc<Rendered>, failure: &HelmFailure) -> bool {
    let (field, is_shared) =
        (failure.field.as_deref().unwrap_or_default(), release.cluster.capabilities().has_other_tenants);
    (field.starts_with("spec.clusterIP") || (is_shared && field.ends_with("odePort")))
        && addresses::for_any_cluster(&service.object, is_shared).is_some()
        && !release.objects.iter().any(|other| !Arc::ptr_eq(other, service) && clash(other, service))
}
