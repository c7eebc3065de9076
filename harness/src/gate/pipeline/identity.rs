//! Tries the chart under other names, twice over, below a parent, and as Flux and kubectl bring it to a cluster.

use std::collections::HashSet;

use super::examiner::{self, Depth};
use super::job::{ChartJob, Job, Variants};
use crate::gate::evidence::Evidence;
use crate::gate::facts::Fact;
use crate::gate::fault::Fault;
use crate::gate::rules::render_failed;
use crate::gate::stages::identity::{Identities, LONGEST_NAME, is_only_renamed, name_of_length};
use crate::gate::variants::{RenderedVariant, Variant};
use crate::gate::verdict::severity::lacks_values;
use crate::helm::chart;
use crate::model::error::Result;
use crate::model::object::is_namespace_name;
use crate::model::rendered::Render;

/// As long as the digest that Flux adds.
const DIGEST: &str = "0123456789ab";

/// Gives the release that is named after the chart, after the same under its usual name, where only an install can tell whether it still works.
pub async fn check(
    job: &ChartJob<'_>,
    variants: &Variants,
    mixtures: &[RenderedVariant],
) -> Result<Option<[RenderedVariant; 2]>> {
    let (Job { cluster, ledger, progress, .. }, base) = (job.job, &variants.base);
    if cluster.target().config.skips_exploring {
        return Ok(None);
    }
    progress.stage("trying other releases", 0);
    let identities = Identities { cluster, chart: job.chart, renderer: &job.renderer, dry_runs: &job.dry_runs };
    // One render stands for the base and for most switches.
    let keeps_the_base = |own: &&RenderedVariant| job.dry_runs.noise.only_in(&base.render, &own.render).is_empty();
    let fullest =
        mixtures.iter().filter(keeps_the_base).chain([base]).max_by_key(|own| own.render.len()).unwrap_or(base);

    for RenderedVariant { variant, render } in variants.all() {
        ledger.take(Evidence::from_iter(identities.foreign_namespaces(render)), variant, render);
    }
    let judge = |facts: Vec<Fact>, own: &RenderedVariant| {
        ledger.judge(facts.into_iter().collect(), &own.variant, &own.render, &[])
    };
    report(job, variants, fullest, judge(identities.too_large_to_apply(&fullest.render).await?, fullest));
    if !judge(vec![identities.placement(&fullest.render).await?], fullest).is_empty() {
        for own in [base].into_iter().chain(&variants.switches).chain([fullest]) {
            let faults = judge(vec![identities.placement(&own.render).await?], own);
            if !faults.is_empty() {
                ledger.add(faults, &own.variant, &own.render);
                break;
            }
        }
    }
    ledger.take(
        Evidence::from_iter(identities.as_dependency(&base.variant.values).await?),
        &base.variant,
        &base.render,
    );
    with_a_digest(job, variants, fullest).await?;

    // Whoever names the release has said that no other name matters.
    if cluster.target().config.release_name.is_some() {
        return Ok(None);
    }
    let second = identities.second_release(base, variants.all().flat_map(|own| &own.render)).await?;
    ledger.take(Evidence::from_iter(second), &base.variant, &base.render);
    if !job.chart.may_use("Release") {
        return Ok(None);
    }
    if let Some((longest, render, trouble)) = identities.longest_name(fullest).await? {
        let variant = fullest.variant.with_identity(Some(&name_of_length(longest + 1)), None);
        let faults =
            ledger.judge(Evidence::from_iter([Fact::LongestReleaseName(longest, trouble)]), &variant, &render, &[]);
        report(job, variants, &RenderedVariant { variant, render }, faults);
    }
    let name = &job.chart.files.name;
    if !is_namespace_name(name) || name.len() > LONGEST_NAME || name == cluster.target().release() {
        return Ok(None);
    }
    let variant = fullest.variant.with_identity(Some(name), None);
    let renamed = dry_run(job, variants, fullest, variant, None).await?;
    Ok(renamed.filter(|renamed| !is_only_renamed(&fullest.render, &renamed.render)).map(|own| [fullest.clone(), own]))
}

async fn with_a_digest(job: &ChartJob<'_>, variants: &Variants, usual: &RenderedVariant) -> Result<()> {
    if !job.chart.may_use(".Chart") {
        return Ok(());
    }
    let (mut metadata, own) = (job.chart.files.metadata.clone(), &job.chart.files.version);
    let version = format!("{}+{DIGEST}", own.split('+').next().unwrap_or_default());
    metadata["version"] = version.as_str().into();
    let copy = chart::with_metadata(job.renderer.helm, &job.chart.current, &metadata.to_string())?;
    dry_run(job, variants, usual, usual.variant.with_identity(None, Some(&version)), Some(&copy)).await.map(drop)
}

async fn dry_run(
    job: &ChartJob<'_>,
    variants: &Variants,
    usual: &RenderedVariant,
    variant: Variant,
    copy: Option<&std::path::Path>,
) -> Result<Option<RenderedVariant>> {
    let release = variant.release.as_deref().unwrap_or(job.job.cluster.target().release());
    let (render, faults) = match job.renderer.render_as(release, copy, &variant.values).await? {
        Ok(render) => (render, None),
        Err(failure) => (Render::new(), Some(vec![render_failed::fault(&failure)])),
    };
    let (whole, renders) = (RenderedVariant { variant, render }, faults.is_none());
    let faults = match faults {
        Some(faults) => faults,
        None => examiner::faults_of(job, variants, &whole, Depth::DryRun).await?,
    };
    // A mixture's warnings are not reported, and so not known.
    let anyway = examiner::faults_of(job, variants, usual, Depth::DryRun).await?;
    let anyway = anyway.iter().flat_map(|fault| examiner::sources(job, fault, &usual.render)).map(|(_, source)| source);
    report_news(job, variants, &whole, faults, anyway.collect());
    Ok(renders.then_some(whole))
}

pub async fn install(job: &ChartJob<'_>, variants: &Variants, renamed: Option<[RenderedVariant; 2]>) -> Result<()> {
    let Some([usual, whole]) = renamed else { return Ok(()) };
    job.job.progress.stage("installing under the chart's name", 0);
    let mut known = HashSet::new();
    // Another shard may have made the install under the usual name.
    if job.job.scope().part.is_some() {
        job.reset().await?;
        let faults = examiner::faults_of(job, variants, &usual, Depth::Install).await?;
        known.extend(faults.iter().flat_map(|fault| examiner::sources(job, fault, &usual.render)).map(|(_, own)| own));
    }
    job.reset().await?;
    report_news(job, variants, &whole, examiner::faults_of(job, variants, &whole, Depth::Install).await?, known);
    Ok(())
}

/// Reports the faults that the release does not show under its usual name and version.
fn report_news(
    job: &ChartJob,
    variants: &Variants,
    whole: &RenderedVariant,
    faults: Vec<Fault>,
    mut known: HashSet<String>,
) {
    known.extend(job.job.ledger.sources());
    let is_new = |fault: &Fault| {
        !lacks_values(fault) && examiner::sources(job, fault, &whole.render).iter().any(|(_, own)| !known.contains(own))
    };
    let circumstance = match &whole.variant.chart_version {
        Some(_) => "with a digest on the chart's version, as Flux adds",
        None => "with the release named after the chart",
    };
    let retold = |fault: Fault| Fault { message: format!("{circumstance}: {}", fault.message), ..fault };
    report(job, variants, whole, faults.into_iter().filter(is_new).map(retold).collect());
}

/// Each fault is told with the least variant that renders its template.
fn report(job: &ChartJob, variants: &Variants, whole: &RenderedVariant, faults: Vec<Fault>) {
    let ledger = job.job.ledger;
    for fault in faults {
        let file = fault.subject_in(&whole.render, ledger.namespace()).map(|own| &own.file);
        let brings_it = |own: &&RenderedVariant| own.render.iter().any(|rendered| Some(&rendered.file) == file);
        let least = [&variants.base].into_iter().chain(&variants.switches).find(brings_it).unwrap_or(whole);
        let Variant { release, chart_version, .. } = &whole.variant;
        let variant = match (release, chart_version) {
            (None, None) => least.variant.clone(),
            _ => least.variant.with_identity(release.as_deref(), chart_version.as_deref()),
        };
        ledger.add([fault], &variant, &whole.render);
    }
}
