//! Renders the chart when it is told less, or something else, about the cluster.

use std::sync::Arc;

use futures_util::TryStreamExt;

use super::job::{ChartJob, Variants};
use crate::gate::evidence::Evidence;
use crate::gate::facts::{Fact, OtherRender};
use crate::gate::fault::Fault;
use crate::gate::stages::render::side_by_side;
use crate::gate::variants::mixtures::{self, Mixture};
use crate::gate::variants::{Origin, RenderedVariant};
use crate::helm::HelmProgram;
use crate::helm::failure::{RenderCause, RenderFailure};
use crate::host::machine;
use crate::model::error::Result;
use crate::model::release::Provider;
use crate::model::rendered::{Noise, Render, Rendered};
use crate::model::rule::Severity;

/// Given values that render otherwise at a provider, and are accepted. Only an install can decide about them.
pub struct AtProvider {
    pub helm: HelmProgram,
    pub whole: RenderedVariant,
}

pub async fn check_other_renders(
    job: &ChartJob<'_>,
    variants: &Variants,
    mixtures: &[Mixture<'_>],
) -> Result<Vec<AtProvider>> {
    let (chart, installed) =
        (job.chart, Vec::from_iter(variants.own().chain(mixtures.iter().map(|mixture| &mixture.whole))));
    let claims_versions = chart.files.kube_version.is_some();
    if chart.asks_the_cluster() || claims_versions {
        check_offline(job, variants, &installed).await?;
    }
    if job.job.cluster.setup.job.provider.is_none() && (chart.may_use("KubeVersion") || claims_versions) {
        return check_providers(job, variants, &installed).await;
    }
    Ok(Vec::new())
}

async fn check_offline(job: &ChartJob<'_>, variants: &Variants, installed: &[&RenderedVariant]) -> Result<()> {
    let chosen =
        Vec::from_iter(installed.iter().copied().filter(|own| own.variant.origin != Origin::Ci || own.variant.is_base));
    job.job.progress.stage("rendering with no cluster", chosen.len() * job.job.cluster.helms.len());
    for helm in &job.job.cluster.helms {
        let render = async |own: &&RenderedVariant| job.renderer.render_offline(helm, &own.variant.values).await;
        for (usual, render) in side_by_side(chosen.clone(), machine::cores(), &render).try_collect::<Vec<_>>().await? {
            // A chart that insists on a third party's CRD fails on a cluster without it too.
            let needs_a_crd =
                usual.render.iter().any(|own| job.job.cluster.third_parties.groups().contains(own.group()));
            if needs_a_crd && render.as_ref().is_err_and(|failure| failure.cause == RenderCause::OnPurpose) {
                job.job.progress.advance();
                continue;
            }
            let fact = Fact::OfflineRender(dry_run_both(job, usual, &render).await?);
            let faults = judge(job, fact, usual).into_iter().map(|fault| fault.only_under(helm.wanted));
            report(job, variants, faults, usual, render.as_ref().unwrap_or(&usual.render));
            job.job.progress.advance();
        }
    }
    Ok(())
}

async fn check_providers(
    job: &ChartJob<'_>,
    variants: &Variants,
    installed: &[&RenderedVariant],
) -> Result<Vec<AtProvider>> {
    // Every provider's version is a prerelease, so a further one can only matter to a chart that looks for it by name.
    let names = if job.chart.may_use("gke") { &["eks", "gke"][..] } else { &["eks"] };
    job.job.progress.stage("rendering for managed clusters", names.len() * installed.len());
    let (noise, mut to_install) = (&job.dry_runs.noise, Vec::new());
    for (name, provider) in names.iter().map(|name| (*name, Provider::named(name))) {
        let helm = job.job.cluster.helm_at(job.renderer.helm.wanted, Some(provider.clone())).await?;
        let render = async |own: &&RenderedVariant| job.renderer.render_with(&helm, &own.variant.values).await;
        let at_once = job.renderer.at_once(installed.len());
        for (usual, render) in side_by_side(installed.to_vec(), at_once, &render).try_collect::<Vec<_>>().await? {
            let differing =
                render.as_ref().ok().filter(|render| name == "eks" && differs(&usual.render, render, &provider, noise));
            let missing = differing.map(|render| noise.only_in(&usual.render, render)).unwrap_or_default();
            let other = OtherRender { missing, ..dry_run_both(job, usual, &render).await? };
            let faults = judge(job, Fact::ProviderRender(provider.clone(), other), usual);
            let is_accepted = faults.iter().all(|fault| fault.weight < Severity::Error);
            report(
                job,
                variants,
                faults,
                usual,
                render.as_ref().ok().filter(|_| !is_accepted).unwrap_or(&usual.render),
            );
            job.job.progress.advance();
            if render.as_ref().is_err_and(|failure| failure.cause == RenderCause::KubeVersion) {
                return Ok(to_install);
            }
            if let Some(render) = differing.filter(|_| is_accepted && usual.variant.is_given()) {
                to_install.push(AtProvider {
                    helm: helm.clone(),
                    whole: RenderedVariant { variant: usual.variant.clone(), render: render.clone() },
                });
            }
        }
    }
    Ok(to_install)
}

/// A chart that only prints the version, as into an image's tag, has taken no other branch.
fn differs(usual: &Render, render: &Render, Provider(ending): &Provider, noise: &Noise) -> bool {
    let known = noise.digests(usual);
    let is_new = |rendered: &Arc<Rendered>| {
        !rendered.is_test() && !known.contains(&noise.digest(rendered)) && !rendered.object.to_string().contains(ending)
    };
    usual.len() != render.len() || render.iter().any(is_new)
}

async fn dry_run_both(
    job: &ChartJob<'_>,
    usual: &RenderedVariant,
    other: &Result<Render, RenderFailure>,
) -> Result<OtherRender> {
    let result = match other {
        Ok(render) => Ok(job.dry_runs.run(render).await?),
        Err(failure) => Err(failure.clone()),
    };
    Ok(OtherRender { result, usual: job.dry_runs.run(&usual.render).await?, missing: Render::new() })
}

fn judge(job: &ChartJob, fact: Fact, usual: &RenderedVariant) -> Vec<Fault> {
    job.job.ledger.judge(Evidence::from_iter([fact]), &usual.variant, &usual.render, &[])
}

/// A mixture's fault is told with the switch that brings its object.
pub fn report(
    job: &ChartJob,
    variants: &Variants,
    faults: impl IntoIterator<Item = Fault>,
    usual: &RenderedVariant,
    render: &Render,
) {
    for fault in faults {
        let object = fault.object().filter(|_| usual.variant.origin == Origin::Mixture);
        let suspects =
            object.map(|object| mixtures::suspects(&variants.base, &Vec::from_iter(&variants.switches), object, false));
        let mut variant = suspects.unwrap_or_default().first().copied().unwrap_or(usual).variant.clone();
        // What is unserved or dropped is the template's fault under any values.
        variant.origin = variant.origin.min(Origin::Switch);
        job.job.ledger.add([fault], &variant, render);
    }
}
