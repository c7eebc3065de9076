//! Holds the chart against its earlier release, as far as that needs no install.

use std::collections::HashSet;

use super::job::{ChartJob, Variants};
use super::removed_values;
use crate::gate::evidence::Evidence;
use crate::gate::explore::solver::Solver;
use crate::gate::facts::{Create, Fact};
use crate::gate::source::history::METADATA;
use crate::gate::source::target::ChartCopy;
use crate::gate::stages::crd_upgrade;
use crate::gate::stages::render::Rendering;
use crate::gate::variants::RenderedVariant;
use crate::helm::Renderer;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::rendered::{CRD, Render, find};
use crate::model::stage::Stage;
use crate::model::values::{Assignments, Switch, Values, nested};

/// Renders the earlier release for the job's cluster.
pub struct EarlierRenderer<'a> {
    job: &'a ChartJob<'a>,
    pub chart: &'a ChartCopy,
    renderer: Renderer,
}

impl EarlierRenderer<'_> {
    pub async fn render(&self, values: &Values) -> Rendering {
        let cluster = self.job.job.cluster;
        let render = self.renderer.live(self.job.renderer.helm, cluster.target().release(), values).await?;
        Ok(render.inspect(|render| cluster.learn(render.iter().map(|own| &own.object))))
    }
}

pub async fn check(job: &ChartJob<'_>, variants: &Variants, solver: Option<&Solver<'_>>) -> Result<()> {
    let (ledger, base) = (job.job.ledger, &variants.base);
    let tell = |fact: Fact| ledger.take(Evidence::from_iter([fact]), &base.variant, &base.render);
    let (chart, history) = match (&job.chart.previous, &job.chart.history) {
        (Some(Ok(chart)), Some(history)) => (chart, history),
        (Some(Err(why)), _) => {
            tell(Fact::gap(format!("there is no earlier release to upgrade from: {why}")));
            return Ok(());
        }
        _ => return Ok(()),
    };
    let mut answers = base.render.iter().filter(|own| !own.is_hook()).filter_map(|own| job.dry_runs.answers(own));
    let lacks_an_api = answers.any(|own| matches!(&own.create, Create::NotServed(unserved) if unserved.is_built_in));
    ledger.edit(|record| record.lacks_an_api = lacks_an_api);
    let in_its_folder = job.renderer.crds_of(&chart.path)?;
    tell(Fact::EarlierCrds(in_its_folder.clone()));
    if history.changed_files.iter().all(|name| name == METADATA) {
        return Ok(());
    }
    job.job.progress.stage("comparing with the earlier release", 0);
    let earlier = EarlierRenderer { job, chart, renderer: Renderer::new(job.renderer.helm, &chart.path)? };
    if let Some(solver) = solver {
        removed_values::check(job, &earlier, history, solver, base).await?.into_iter().for_each(tell);
    }
    // This is last, since a render could see the CRDs that it installs.
    compare_crds(job, variants, &earlier, &in_its_folder).await
}

/// Each CRD is compared under the first values that render it.
async fn compare_crds(
    job: &ChartJob<'_>,
    variants: &Variants,
    earlier: &EarlierRenderer<'_>,
    in_its_folder: &Render,
) -> Result<()> {
    let (mut seen, mut comparisons) = (HashSet::new(), Vec::new());
    for RenderedVariant { variant, render } in variants.all() {
        let mut current: Render = render.iter().chain(&job.renderer.all_crds).cloned().collect();
        current.retain(|own| own.kind() == CRD && seen.insert(own.object.name().to_owned()));
        if current.is_empty() {
            continue;
        }
        let mut previous = earlier.render(&variant.values).await?;
        for (_, beneath) in &earlier.chart.files.ci {
            if previous.is_err() {
                previous = earlier.render(&beneath.under(&variant.values)).await?;
            }
        }
        // The switch that brings the CRDs may have had another name, or have been off.
        if previous
            .as_ref()
            .is_ok_and(|own| current.iter().any(|crd| find(own, &crd.id()).is_none() && !crd.is_in_crds_folder()))
        {
            let switches = Switch::all_in(&earlier.chart.files.values)
                .into_iter()
                .filter(|own| own.name().to_lowercase().contains("crd"));
            let chosen: Assignments = switches.flat_map(|own| Vec::from_iter(own.assignments())).collect();
            if !chosen.is_empty()
                && let Ok(more) = earlier.render(&variant.values.under(&nested(&chosen).into())).await?
            {
                previous = previous.map(|own| [job.dry_runs.noise.only_in(&more, &own), own].concat());
            }
        }
        comparisons.push((variant, previous, current));
    }
    for (variant, previous, current) in comparisons {
        let mut evidence = Evidence::default();
        if let Err(failure) = &previous
            && current.iter().any(|own| !own.is_in_crds_folder())
        {
            let version = &earlier.chart.files.version;
            evidence.add([Fact::gap(format!(
                "the CRDs were not compared, since {version} does not render: {}",
                failure.message
            ))]);
        }
        let has_rendered = previous.is_ok();
        let previous = [previous.unwrap_or_default(), in_its_folder.clone()].concat();
        for crd in current.iter().filter(|crd| has_rendered && find(&previous, &crd.id()).is_none()) {
            let name = format!("name: {}", crd.object.name());
            if earlier.chart.files.templates.values().any(|text| text.lines().any(|line| line.trim() == name)) {
                evidence.add([Fact::gap_in(
                    crd.id(),
                    "it was not compared, since the earlier release renders it under other values",
                )]);
            }
        }
        evidence.record_facts(Stage::CrdUpgrade, crd_upgrade::run(job.job.cluster, &previous, &current).await?);
        job.job.ledger.take(evidence, variant, &current);
    }
    Ok(())
}
