//! Upgrades a release to a copy of its chart with the patch versions raised, as its next release would.

use std::path::Path;

use futures_util::future::try_join_all;
use serde_json::Value;

use super::release::{Ended, Release};
use super::upgrade;
use crate::engine::objects;
use crate::gate::evidence::{Checked, Evidence};
use crate::gate::facts::{After, Fact, HeldCount};
use crate::gate::source::target::ReadyChart;
use crate::helm::failure::{RenderCause, RenderFailure};
use crate::helm::release::release_manifest;
use crate::helm::{Renderer, chart};
use crate::model::error::Result;
use crate::model::object_id::ObjectId;
use crate::model::stage::Stage;

/// `evidence` has what the install showed. Tells whether a hook got stuck, which would hold up every later command too.
pub async fn run(
    installed: &Release<'_>,
    chart: &ReadyChart,
    idle_hpas: &[ObjectId],
    evidence: &mut Evidence,
) -> Result<bool> {
    // The next version's images do not exist yet, so real hooks could not run, nor real pods get ready.
    let runs_hooks = installed.runs_hooks && !installed.has_real_pods;
    let release = &Release { runs_hooks, has_real_pods: false, ..installed.clone() };
    let before = secrets(release).await?;
    let mut candidates = chart.next.iter().chain([&chart.current]).peekable();
    let mut is_stuck = false;
    while let Some(next) = candidates.next() {
        let held = upgrade::hold_counts(release, &release.lasting(), idle_hpas).await?;
        let upgraded = upgrade_to(release, next, held).await?;
        let is_on_purpose = match &upgraded {
            Ok((ended, _)) => ended.failure().is_some_and(|failure| failure.is_on_purpose()),
            Err(failure) => failure.cause == RenderCause::OnPurpose,
        };
        // A chart may reject, on purpose, versions that it was not written for. Its author will raise that bound too.
        if is_on_purpose && candidates.peek().is_some() {
            continue;
        }
        let has_succeeded = matches!(upgraded, Ok((Ended::Succeeded, _)));
        is_stuck = matches!(upgraded, Ok((Ended::HookStuck(_), _)));
        note(upgraded, evidence);
        evidence.add(release.take_hook_lacks(Stage::NextUpgrade));
        if has_succeeded {
            if *next != chart.next[0] {
                let raised =
                    if *next == chart.current { "neither version" } else { "only `version`, and not `appVersion`," };
                evidence.add([Fact::gap(format!(
                    "the chart rejects its next patch version, so {raised} was raised for the upgrade"
                ))]);
            }
            if !installed.has_real_pods {
                // The next version may give its objects other names.
                let objects = release_manifest(release.cluster.session, release.name()).await?;
                release.cluster.learn(&objects);
                let upgraded = release.installed(objects.iter().collect());
                evidence.add(upgraded.check_again(&After::NextUpgrade, &evidence.facts).await?);
            }
            is_stuck = repeat_for_secrets(release, next, &before, evidence).await?;
        }
        break;
    }
    evidence.add(release.take_hook_lacks(Stage::NextUpgrade));
    if installed.has_real_pods {
        // Back to images that exist, for the hooks of the uninstall.
        release.run_with(release.helm.applying("upgrade"), &release.chart, &release.variant().values).await?;
    }
    Ok(is_stuck)
}

type Upgraded = Result<(Ended, Vec<Fact>), RenderFailure>;

fn note(upgraded: Upgraded, evidence: &mut Evidence) {
    let checked = match upgraded {
        Ok((ended, facts)) => {
            evidence.add(facts);
            ended.into_check(Stage::NextUpgrade)
        }
        Err(failure) => Checked::ran(vec![Fact::NextVersionDoesNotRender(failure)]),
    };
    evidence.record_facts(Stage::NextUpgrade, checked);
}

/// A Secret may hold the version, so only a second upgrade with no change at all shows that it is unstable.
async fn repeat_for_secrets(
    release: &Release<'_>,
    chart: &Path,
    at_first: &[Option<Value>],
    evidence: &mut Evidence,
) -> Result<bool> {
    let before = secrets(release).await?;
    let is_altered = |(first, now): (&Option<Value>, &Option<Value>)| {
        first.as_ref().zip(now.as_ref()).is_some_and(|(a, b)| a["data"] != b["data"])
    };
    if !at_first.iter().zip(&before).any(is_altered) {
        return Ok(false);
    }
    let upgraded = upgrade_to(release, chart, Vec::new()).await?;
    if matches!(upgraded, Ok((Ended::Succeeded, _))) {
        let pairs = before.into_iter().zip(secrets(release).await?).filter_map(|(before, after)| before.zip(after));
        evidence.add(pairs.map(|(before, after)| Fact::SecretReapplied { before, after }));
    }
    let is_stuck = matches!(upgraded, Ok((Ended::HookStuck(_), _)));
    note(upgraded, evidence);
    Ok(is_stuck)
}

/// Where objects were left out of the install, they are left out of the upgrade too.
async fn upgrade_to(release: &Release<'_>, next: &Path, held: Vec<HeldCount>) -> Result<Upgraded> {
    if !release.is_cut_down() {
        return upgrade::run(release, &release.lean(next)?, held).await.map(Ok);
    }
    let helm = release.helm;
    let mut render =
        match Renderer::new(helm, next)?.for_upgrade(helm, release.name(), &release.variant().values).await? {
            Ok(render) => render,
            Err(failure) => return Ok(Err(failure)),
        };
    release.cluster.learn(render.iter().map(|rendered| &rendered.object));
    render.retain(|next| release.objects.iter().any(|kept| kept.identity() == next.identity()));
    render.extend(release.objects.iter().filter(|rendered| rendered.is_in_crds_folder()).cloned());
    upgrade::run(release, &chart::of_objects(helm, render.iter().map(AsRef::as_ref))?, held).await.map(Ok)
}

async fn secrets(release: &Release<'_>) -> Result<Vec<Option<Value>>> {
    let secrets = release.lasting().into_iter().filter(|object| object["kind"] == "Secret");
    let stored = try_join_all(secrets.map(|secret| objects::stored(release.cluster.session, secret))).await?;
    release.cluster.learn(stored.iter().flatten());
    Ok(stored)
}
