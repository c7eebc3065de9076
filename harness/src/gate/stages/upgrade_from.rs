//! Installs the earlier release, upgrades it to the chart, and rolls it back.

use serde_json::Value;

use super::generated_objects::GeneratedObjects;
use super::programs::{self, EarlierUse};
use super::release::{Ended, Release};
use super::{install, upgrade};
use crate::gate::evidence::{Check, Checked, Evidence};
use crate::gate::facts::Transition;
use crate::gate::facts::{After, Divergence, Fact, Shortfall};
use crate::gate::probes::holdings::Holdings;
use crate::gate::probes::operator;
use crate::gate::probes::release_state;
use crate::gate::source::target::ChartCopy;
use crate::gate::variants::Origin;
use crate::helm::release::{release_manifest, release_objects};
use crate::model::changes::EarlierInstall;
use crate::model::error::{Blame, Result};
use crate::model::kinds;
use crate::model::object::Json;
use crate::model::object::group_of;
use crate::model::object_id::ObjectId;
use crate::model::observation::Stored;
use crate::model::rendered::CRD;
use crate::model::stage::Stage;
use crate::model::values::Values;

/// What the upgraded release is held against.
pub struct FreshInstall<'a> {
    pub state: State,
    pub facts: &'a [Fact],
    pub idle_hpas: &'a [ObjectId],
}

/// A release's objects, and those that an operator has created from the samples.
pub struct State {
    release: Vec<Stored>,
    created: Vec<Value>,
}

impl State {
    /// An operator gets longer to act while its objects are not yet as hoped.
    pub async fn of(release: &Release<'_>, is_as_hoped: impl Fn(&[Value]) -> bool) -> Result<Self> {
        let (cluster, samples) = (release.cluster, &release.cluster.target().config.samples);
        let created = if has_operator(release) {
            operator::made_from(cluster.session, samples, is_as_hoped).await?
        } else {
            Vec::new()
        };
        let release = release_objects(cluster.session, release.name()).await?;
        cluster.learn(release.iter().map(|object| &object.sent).chain(&created));
        Ok(Self { release, created })
    }
}

fn has_operator(release: &Release) -> bool {
    let config = &release.cluster.target().config;
    (release.has_real_pods || !config.serve.is_empty()) && !config.samples.is_empty() && uses_samples(release)
}

fn uses_samples(release: &Release) -> bool {
    release.variant().origin <= Origin::Ci
}

/// The earlier release, once it is installed and its webhooks can answer. Its own faults are not the chart's.
pub struct Earlier<'a> {
    pub release: Release<'a>,
    objects: Vec<Value>,
    unhealthy: Vec<Fact>,
}

/// Why the earlier release cannot be had running.
pub struct NotInstalled {
    pub why: String,
    /// It uses an API of Kubernetes' own that this version lacks.
    lacks_an_api: bool,
}

/// Where it asks for values, each of `fallbacks` is tried beneath them.
pub async fn install_earlier<'a>(
    release: Release<'a>,
    earlier: &ChartCopy,
    values: &Values,
    fallbacks: &[(String, Values)],
) -> Result<Result<Earlier<'a>, NotInstalled>> {
    let mut attempt = install::attempt(release, &earlier.path, values).await?;
    for (_, own) in fallbacks {
        if attempt.ended.failure().is_some_and(|failure| failure.is_on_purpose()) {
            attempt = install::attempt(attempt.release, &earlier.path, &own.under(values)).await?;
        }
    }
    let version = &earlier.files.version;
    if let Some(cause) = attempt.ended.why_not() {
        let mut unserved = attempt.ended.failure().into_iter().flat_map(|failure| &failure.unserved);
        let lacks_an_api = unserved.any(|(api_version, _)| kinds::is_built_in(group_of(api_version)));
        return Ok(Err(NotInstalled {
            why: format!("{version} does not install with these values: {cause}"),
            lacks_an_api,
        }));
    }
    match await_release(&attempt.release, &After::Install, &[]).await {
        Err(error) if error.blame() == Blame::NotPulled => {
            Ok(Err(NotInstalled { why: format!("in {version}, {}", error.message()), lacks_an_api: false }))
        }
        awaited => awaited.map(|(objects, unhealthy)| Ok(Earlier { release: attempt.release, objects, unhealthy })),
    }
}

/// Gives the installed revision's objects, and what is newly wrong with its pods.
async fn await_release(release: &Release<'_>, after: &After, known: &[Fact]) -> Result<(Vec<Value>, Vec<Fact>)> {
    let objects = release_manifest(release.cluster.session, release.name()).await?;
    release.cluster.learn(&objects);
    release.settle(&Vec::from_iter(&objects)).await?;
    let facts = release.installed(Vec::from_iter(&objects)).check_again(after, known).await?;
    Ok((objects, facts))
}

#[derive(Default)]
pub struct Upgrade {
    pub evidence: Evidence,
    /// The earlier release's operator creates objects from the samples, and the chart's creates none.
    pub operator_has_gone_idle: bool,
    pub earlier_install: Option<EarlierInstall>,
    /// Only for the base, and where the upgrade went through.
    pub transition: Option<Transition>,
}

pub async fn run(release: Release<'_>, earlier: &ChartCopy, fresh: FreshInstall<'_>) -> Result<Upgrade> {
    let (cluster, variant, mut upgrade) = (release.cluster, release.variant(), Upgrade::default());
    let evidence = &mut upgrade.evidence;
    let fallbacks = if variant.is_base { &earlier.files.ci[..] } else { &[] };
    let installed = install_earlier(release, earlier, &variant.values, fallbacks).await?;
    upgrade.earlier_install = match &installed {
        Ok(_) => Some(EarlierInstall::Succeeded),
        Err(failure) => failure.lacks_an_api.then_some(EarlierInstall::LacksAnApi),
    };
    let installed = match installed.map_err(|failure| failure.why) {
        Ok(installed) => Checked::ran(installed),
        Err(why) if variant.is_given() => Checked::skipped(why),
        // No user runs the earlier release with values that it does not install with.
        Err(why) => {
            evidence.add([Fact::gap(format!("the upgrade was not tried, since {why}"))]);
            Checked::not_applicable()
        }
    };
    let Some(Earlier { release, objects, unhealthy }) = evidence.record(Stage::Upgrade, installed) else {
        return Ok(upgrade);
    };
    let before =
        if variant.is_base { Some(release_state::of_release(cluster.session, release.name()).await?) } else { None };
    let used = if uses_samples(&release) { Some(EarlierUse::begin(cluster).await?) } else { None };
    let held = upgrade::hold_counts(&release, &Vec::from_iter(&objects), fresh.idle_hpas).await?;
    // This waits for an operator to create its objects, which are data too.
    let was_at_work = !State::of(&release, |created| !created.is_empty()).await?.created.is_empty();
    if has_operator(&release) && fresh.state.created.is_empty() {
        upgrade.operator_has_gone_idle = was_at_work;
        evidence.add([Fact::gap("after a fresh install the operator made no object that a sample owns")]);
    }
    let data = evidence.record(Stage::LostData, data_at_stake(&release, &objects).await?).unwrap_or_default();

    let holdings = Holdings::of(cluster.session, &Vec::from_iter(&objects)).await?;
    // They come after the data has been listed, since they are no user's.
    let upgraded = release.objects.iter().filter(|own| variant.is_base && own.is_in_manifest());
    let upgraded: Vec<&Value> = upgraded.map(|own| &own.object).collect();
    let mut generated = GeneratedObjects::create(cluster, &Vec::from_iter(&objects), &upgraded).await?;
    let (ended, facts) = upgrade::run(&release, &release.chart, held).await?;
    evidence.add(release.take_hook_lacks(Stage::Upgrade));
    let has_succeeded = matches!(ended, Ended::Succeeded);
    evidence.add(facts);
    evidence.record_facts(Stage::Upgrade, ended.into_check(Stage::Upgrade));
    if has_succeeded {
        let after = After::Upgrade { from: Some(earlier.files.version.clone()) };
        evidence.add(await_release(&release, &after, fresh.facts).await?.1);
        if let Some(before) = before {
            let now = release_state::of_release(cluster.session, release.name()).await?;
            cluster.learn(before.objects.iter().chain(&now.objects).map(|own| &own.stored));
            upgrade.transition = Some(release_state::transition(cluster.session, before, now).await?);
        }
        evidence.add(generated.check(cluster, &after).await?);
        let now: Vec<&Value> = release.objects.iter().map(|rendered| &rendered.object).collect();
        let mut changes = holdings.changes(&Holdings::of(cluster.session, &now).await?);
        let has_lost_data = note_lost_data(&release, &data, evidence).await?;
        changes.retain(|change| !is_told_otherwise(change, fresh.facts) && !is_told_otherwise(change, &evidence.facts));
        evidence.add(changes);
        if let Some(used) = used.as_ref().filter(|_| !has_lost_data) {
            evidence.append(used.again(cluster, &after).await?);
        }
        let upgraded =
            State::of(&release, |created| Shortfall::between(&fresh.state.created, created).is_empty()).await?;
        if was_at_work {
            note_lost_data(&release, &data, evidence).await?;
        }
        evidence.add(Divergence::between(&fresh.state.release, upgraded.release).into_iter().map(Fact::Diverged));
        evidence
            .add(Shortfall::between(&fresh.state.created, &upgraded.created).into_iter().map(Fact::OperatorFallsShort));
        roll_back(&release, &unhealthy, used.as_ref(), &mut generated, evidence).await?;
    }
    evidence.add(programs::stop(cluster).await?);
    Ok(upgrade)
}

/// A Secret that every upgrade alters, and a claim that the upgrade deletes, are facts of their own.
fn is_told_otherwise(change: &Fact, known: &[Fact]) -> bool {
    known.iter().any(|fact| match (change, fact) {
        (Fact::StaleInput(stale), Fact::SecretReapplied { before, after }) => {
            stale.input.kind == "Secret" && stale.input.name == before.name() && before["data"] != after["data"]
        }
        (Fact::ClaimAbandoned(claim), Fact::DataDeleted(lost)) => lost.iter().any(|lost| lost.name() == claim.old),
        _ => false,
    })
}

async fn roll_back(
    release: &Release<'_>,
    unhealthy: &[Fact],
    used: Option<&EarlierUse>,
    generated: &mut GeneratedObjects,
    evidence: &mut Evidence,
) -> Result<()> {
    let rollback = release.helm.applying("rollback");
    let mut ended = release.run(release.naming_it(rollback.clone()).arg("1")).await?;
    if ended.failure().is_some_and(|failure| release.may_force(failure)) {
        ended = release.run(release.naming_it(rollback.arg("--force-conflicts")).arg("1")).await?;
    }
    let has_succeeded = matches!(ended, Ended::Succeeded);
    evidence.add(release.take_hook_lacks(Stage::Rollback));
    evidence.record_facts(Stage::Rollback, ended.into_check(Stage::Rollback));
    if has_succeeded {
        evidence.add(await_release(release, &After::Rollback, unhealthy).await?.1);
        evidence.add(generated.check(release.cluster, &After::Rollback).await?);
        if let Some(used) = used {
            evidence.append(used.again(release.cluster, &After::Rollback).await?);
        }
        if has_operator(release) {
            // The earlier operator gets time to meet what the later one has left.
            State::of(release, |_| true).await?;
        }
    }
    Ok(())
}

async fn data_at_stake(release: &Release<'_>, earlier_objects: &[Value]) -> Check<Vec<Value>> {
    let holds_data = |object: &Value| {
        [CRD, "PersistentVolumeClaim", "StatefulSet"].contains(&object.text("/kind"))
            || release.cluster.is_third_party(group_of(object.text("/apiVersion")))
    };
    // Where it can be done at all it is cheap, and finds what hooks and operators have created too.
    if !release.cluster.capabilities().is_disposable && !earlier_objects.iter().any(holds_data) {
        return Ok(Checked::not_applicable());
    }
    release.cluster.checkpoint.data_since(release.cluster.session).await
}

/// Tells whether any is lost.
async fn note_lost_data(release: &Release<'_>, before: &[Value], evidence: &mut Evidence) -> Result<bool> {
    if before.is_empty() {
        return Ok(false);
    }
    let cluster = release.cluster;
    let Some(kept) = evidence.record(Stage::LostData, cluster.checkpoint.data_since(cluster.session).await?) else {
        return Ok(false);
    };
    let is_gone = |object: &&Value| kept.iter().all(|kept| kept["metadata"]["uid"] != object["metadata"]["uid"]);
    // A hook is created anew on purpose, which only matters where something else lives in it.
    let counts = |object: &&Value| {
        object["metadata"]["annotations"].get("helm.sh/hook").is_none()
            || [CRD, "PersistentVolumeClaim"].contains(&object.text("/kind"))
    };
    let lost: Vec<Value> = before.iter().filter(is_gone).filter(counts).cloned().collect();
    let has_lost_any = !lost.is_empty();
    evidence.add(has_lost_any.then_some(Fact::DataDeleted(lost)));
    Ok(has_lost_any)
}
