//! One life cycle of a release: install, probe, upgrade to the next patch version and uninstall. Then, where there is an
//! earlier release, the upgrade from that and the rollback.

use super::cluster::TestCluster;
use super::install::{self, Installation};
use super::programs::{self, Serving};
use super::release::{InstallPlan, Release};
use super::upgrade_from::{self, FreshInstall, State};
use super::{live_webhooks, next_upgrade, uninstall};
use crate::cluster::audit::Feed;
use crate::gate::evidence::{Check, Checked, Evidence, STOPPED};
use crate::gate::facts::Transition;
use crate::gate::facts::{Calls, Fact, Setback};
use crate::gate::probes::{operator, webhooks};
use crate::gate::source::target::ReadyChart;
use crate::gate::variants::Origin;
use crate::helm::HelmProgram;
use crate::helm::release::release_manifest;
use crate::model::changes::EarlierInstall;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::rendered::Render;
use crate::model::stage::Stage;

#[derive(Default)]
pub struct LifeCycle {
    /// The failures for which objects were left out after all.
    pub rejections: Vec<Fact>,
    pub fresh: Evidence,
    /// Of the upgrade from the earlier release, and the rollback.
    pub upgrade: Evidence,
    pub installed: Render,
    /// Its hooks have run at the install, at an upgrade and at the uninstall.
    pub ran_all_hooks: bool,
    pub earlier_install: Option<EarlierInstall>,
    pub transition: Option<Transition>,
}

/// The stages that a life cycle of this chart goes through unless something stops it.
pub fn stages(has_earlier_release: bool) -> &'static [Stage] {
    let all = &[Stage::Install, Stage::NextUpgrade, Stage::Uninstall, Stage::Upgrade, Stage::Rollback];
    if has_earlier_release { all } else { &all[..3] }
}

pub async fn run(
    cluster: &TestCluster<'_>,
    chart: &ReadyChart,
    helm: &HelmProgram,
    plan: &InstallPlan,
) -> Result<LifeCycle> {
    let variant = &plan.whole.variant;
    tracing::info!(
        "installing {} with {} on {}, under Helm {}",
        cluster.target().name,
        variant.name,
        cluster.minor(),
        helm.wanted
    );
    let mut cycle = LifeCycle { installed: plan.accepted.clone(), ..LifeCycle::default() };
    if let Some(release) = cycle.fresh.record(Stage::Install, Release::new(cluster, helm, plan).await?) {
        go_through(release, chart, &mut cycle).await?;
    }
    // The rules ask what the release defines, whether or not it had to be sent.
    cycle.installed.extend(plan.spared.left_out.iter().cloned());
    let has_earlier_release = cluster.target().earlier().is_some();
    if cycle.upgrade.ended().next().is_some() {
        cycle.upgrade.skip_unreached(&[Stage::Upgrade, Stage::Rollback], STOPPED);
    } else {
        cycle.fresh.skip_unreached(stages(has_earlier_release), STOPPED);
    }
    Ok(cycle)
}

async fn go_through(release: Release<'_>, chart: &ReadyChart, cycle: &mut LifeCycle) -> Result<()> {
    let (cluster, variant, evidence) = (release.cluster, release.variant(), &mut cycle.fresh);
    let audit_log = cluster.session.cluster().audit_feed();
    let Installation { mut release, is_installed, rejections, evidence: on_the_way } =
        install::around_rejections(release).await?;
    (cycle.rejections, cycle.installed) = (rejections, release.objects.clone());
    evidence.append(on_the_way);
    if !is_installed {
        return Ok(());
    }
    let health = release.installed(release.lasting()).check().await?;
    evidence.append(health.evidence);
    // Made-up values and names are installed to see whether the objects still find each other, and no further.
    if !health.can_go_on || variant.origin == Origin::Explored {
        return Ok(());
    }
    if variant.origin <= Origin::Ci {
        let is_as_written = variant.is_base && !release.is_cut_down();
        let serving =
            if is_as_written { Serving::AsWritten { optional: &release.plan.optional } } else { Serving::Current };
        let (served, samples) = programs::start(cluster, serving).await?;
        evidence.append(served);
        evidence.add(samples.into_iter().map(Fact::DryRun));
        let answer = release.has_real_pods && health.awaited_all_pods;
        evidence.record_facts(Stage::Webhooks, live_webhooks::run(cluster, &release.lasting(), answer).await?);
    }
    evidence.record_facts(Stage::Webhooks, install_order(&release).await?);
    // The earlier release ignores a switch that it lacks, so an upgrade would be turning it on.
    let earlier = cluster.target().earlier().filter(|earlier| !variant.has_switch_beyond(&earlier.files.values));
    let state = if earlier.is_some() { Some(State::of(&release, |created| !created.is_empty()).await?) } else { None };
    evidence.record_facts(Stage::Test, test(&release, health.awaited_all_pods).await?);
    evidence.record_facts(Stage::ApiCalls, pod_calls(&release, audit_log).await?);

    if next_upgrade::run(&release, chart, &health.idle_hpas, evidence).await? {
        release = release.without_hooks();
    }
    evidence.add(programs::stop(cluster).await?);
    uninstall::run(&release, evidence).await?;
    cycle.ran_all_hooks = release.runs_hooks;

    let Some((earlier, state)) = earlier.zip(state) else { return Ok(()) };
    let fresh = FreshInstall { state, facts: &evidence.facts, idle_hpas: &health.idle_hpas };
    let upgrade = upgrade_from::run(release, earlier, fresh).await?;
    if upgrade.operator_has_gone_idle {
        note_idle_operator(evidence);
    }
    cycle.upgrade = upgrade.evidence;
    (cycle.earlier_install, cycle.transition) = (upgrade.earlier_install, upgrade.transition);
    Ok(())
}

/// Without stand-ins, the health check has already said that this is skipped.
async fn install_order(release: &Release<'_>) -> Check<Vec<Fact>> {
    let has_webhooks = release.lasting().iter().any(|object| !object.items("/webhooks").is_empty());
    let Some(stand_ins) = release.stand_ins.as_ref().filter(|_| has_webhooks) else {
        return Ok(Checked::not_applicable());
    };
    let session = release.cluster.session;
    let mut in_order = release_manifest(session, release.name()).await?;
    let hooks =
        || release.objects.iter().filter(|rendered| rendered.annotation("helm.sh/hook").contains("post-install"));
    // A hook that runs something may be there to wait for the webhook.
    if release.runs_hooks && !hooks().any(|hook| ["Job", "Pod"].contains(&hook.kind())) {
        in_order.extend(hooks().map(|hook| hook.object.clone()));
    }
    let blocked = webhooks::blocked_at_install(session, stand_ins, &in_order).await?;
    Ok(Checked::ran(blocked.into_iter().map(Fact::WebhookRejectsLaterObject).collect()))
}

/// Where no image runs, a test would pass whatever the chart does. The report says so once, for the whole run.
async fn test(release: &Release<'_>, has_its_pods: bool) -> Check<Vec<Fact>> {
    let has_tests = release.objects.iter().any(|rendered| rendered.is_test());
    Ok(if !has_tests || !release.has_real_pods || !release.variant().is_given() {
        Checked::not_applicable()
    } else if release.is_cut_down() || !release.runs_hooks || !has_its_pods {
        Checked::stopped()
    } else {
        release.run(release.naming_it(release.helm.command(["test"]))).await?.into_check(Stage::Test)
    })
}

async fn pod_calls(release: &Release<'_>, audit_log: Option<Feed>) -> Check<Vec<Fact>> {
    let is_meant_to_call = release.objects.iter().any(|rendered| rendered.kind().ends_with("RoleBinding"));
    Ok(match audit_log {
        Some(feed) if release.has_real_pods => {
            Checked::ran(vec![Fact::Calls(operator::pod_calls(release.cluster.session, feed).await?)])
        }
        None if release.has_real_pods && is_meant_to_call => {
            Checked::skipped("the gate cannot read this cluster's audit log")
        }
        _ => Checked::not_applicable(),
    })
}

/// Puts together the calls of the fresh install, since one of them has kept the operator from its work.
fn note_idle_operator(evidence: &mut Evidence) {
    let mut all = Vec::new();
    for fact in &mut evidence.facts {
        if let Fact::Calls(Calls { calls, setback: None }) = fact {
            all.append(calls);
        }
    }
    evidence.add([Fact::Calls(Calls { calls: all, setback: Some(Setback::CreatesNothing) })]);
}
