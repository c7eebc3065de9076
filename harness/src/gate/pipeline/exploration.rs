//! Tries the values that the gate makes up: all in renders and dry runs, and some in a few installs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::examiner::{Depth, ValuesExaminer};
use super::job::{ChartJob, Job, Variants};
use super::remarks;
use crate::gate::explore::packing::pack;
use crate::gate::explore::samples::Sampler;
use crate::gate::explore::search::Search;
use crate::gate::explore::solver::Solver;
use crate::gate::explore::trials::{self, Trial};
use crate::gate::stages::reading;
use crate::gate::templates::{How, Landing, is_truthy};
use crate::gate::variants::RenderedVariant;
use crate::model::baseline::InstallStep;
use crate::model::error::Result;
use crate::model::finding::Excerpt;
use crate::model::gate::ChartConfig;
use crate::model::values::{Switch, at, dotted};

/// Beside one for each batch, so that a chart with many faults still ends. What is left counts as untried.
const RENDERS_TO_NARROW_DOWN: usize = 150;
const INSTALLS: usize = 3;
const INSTALLS_TO_NARROW_DOWN: usize = 12;

/// None where the chart is not explored.
pub async fn solver<'a>(job: &ChartJob<'a>, base: &RenderedVariant) -> Result<Option<Solver<'a>>> {
    let (chart, config) = (job.chart, &job.job.cluster.target().config);
    if config.skips_exploring {
        return Ok(None);
    }
    let defaults = chart.tree.defaults();
    let values = base.variant.values.over(defaults.clone());
    let mut empty = chart
        .outline
        .uses
        .iter()
        .filter(|(keys, _)| at(&values, keys).is_none_or(|own| !is_truthy(own) && !own.is_boolean()));
    let needs_schemas = empty.any(|(_, uses)| uses.iter().any(|own| matches!(own.how, How::Printed { .. })));
    let schemas = if needs_schemas { job.job.cluster.session.api().schemas().await? } else { Default::default() };
    let by_the_server = move |landing: &Landing| schemas.of_field(&landing.api_version, &landing.kind, &landing.keys);
    let sampler = Sampler::new(&chart.tree, &chart.outline, values, Box::new(by_the_server));
    // An empty value that a copy of `values.yaml` repeats says nothing of what its user wants.
    let given = base.variant.values.over(json!({}));
    let is_fixed = move |keys: &[String]| {
        at(&given, keys).is_some_and(|own| is_truthy(own) || at(&defaults, keys) != Some(own))
            || (1..=keys.len()).any(|length| config.skips(&keys[..length]))
    };
    Ok(Some(Solver::new(sampler, Box::new(is_fixed))))
}

/// Gives the trials that are worth an install, and adds the objects that they bring to the optional ones.
pub async fn dry_run(job: &ChartJob<'_>, variants: &mut Variants, solver: Option<&Solver<'_>>) -> Result<Vec<Trial>> {
    let Job { cluster, ledger, progress, .. } = job.job;
    let mut names: Vec<String> = variants.all_switches.iter().map(Switch::name).collect();
    let Some(solver) = solver else { return remarks::on_flags(job, variants, &names).map(|()| Vec::new()) };
    let (mut plan, config) = (trials::plan(solver, &variants.all_switches), &cluster.target().config);
    let set = plan.trials.iter().flat_map(|trial| trial.set.keys());
    names.extend(plan.values.iter().chain(set).collect::<BTreeSet<_>>().into_iter().map(|keys| dotted(keys)));
    remarks::on_flags(job, variants, &names)?;
    let facts = job.chart.tree.charts.first().into_iter().flat_map(|own| reading::facts(own, &job.chart.outline));
    ledger.take(facts.collect(), &variants.base.variant, &variants.base.render);

    plan.trials.retain(|trial| is_chosen(trial, config, &variants.all_switches));
    let (mut batches, mut search) = (pack(solver, &plan.trials), Search::default());
    let examiner = ValuesExaminer::new(job, variants, solver, Depth::DryRun, batches.len() + RENDERS_TO_NARROW_DOWN);
    while !batches.is_empty() {
        progress.stage("exploring values", batches.len());
        let mut put_off = Vec::new();
        for batch in batches {
            put_off.extend(search.run(&examiner, batch).await?);
            progress.advance();
        }
        batches = pack(solver, put_off);
    }

    let tried: BTreeSet<_> = search.tried.iter().flat_map(|trial| trial.set.keys()).collect();
    tracing::info!("explored {} values of {} in {} renders", tried.len(), cluster.target().name, examiner.runs());
    ledger.edit(|record| {
        record.values += plan.values.len();
        let untried = record.untried_values.get_or_insert_default();
        untried.extend(plan.values.iter().map(|keys| dotted(keys)));
        tried.iter().for_each(|keys| _ = untried.remove(&dotted(keys)));
        record.closed_by = closed_by(job, solver, record.unrendered.iter().flatten());
    });
    let mut optional = examiner.objects();
    variants.base.render.iter().for_each(|rendered| _ = optional.remove(&rendered.id()));
    optional.extend(variants.optional.iter().cloned());
    variants.optional = optional.into_iter().collect();
    Ok(search.sound.into_iter().filter(|trial| trial.is_worth_an_install).cloned().collect())
}

/// `--variant` names the value that a trial is about, or some that it sets together. A switch's name means it alone.
fn is_chosen(trial: &Trial, config: &ChartConfig, switches: &[Switch]) -> bool {
    let is_set = |name: &String| trial.set.keys().any(|keys| dotted(keys) == *name);
    match (&trial.subject, &config.only_variants[..]) {
        (Some(keys), _) => config.is_chosen(&dotted(keys)),
        (None, [only]) if switches.iter().any(|switch| switch.name() == *only) => false,
        (None, names) => names.iter().all(is_set),
    }
}

fn closed_by<'f>(
    job: &ChartJob,
    solver: &Solver,
    files: impl Iterator<Item = &'f String>,
) -> BTreeMap<String, Excerpt> {
    let condition = |file: &String| {
        let line = trials::what_closes(solver, file).filter(|guard| *guard.site.file == **file)?.site.line;
        let text = job.chart.files.templates.get(file)?.lines().nth(line.checked_sub(1)?)?;
        Some((file.clone(), Excerpt { line, text: text.trim().chars().take(160).collect() }))
    };
    files.filter_map(condition).collect()
}

pub async fn install(
    job: &ChartJob<'_>,
    variants: &Variants,
    solver: Option<&Solver<'_>>,
    trials: &[Trial],
) -> Result<()> {
    let is_wanted = |keys: &Vec<String>| job.job.scope().wants(InstallStep::ExploredValues, &dotted(keys));
    let trials: Vec<&Trial> = trials.iter().filter(|trial| trial.subject.as_ref().is_none_or(is_wanted)).collect();
    let Some(solver) = solver.filter(|_| !trials.is_empty()) else { return Ok(()) };
    let (mut batches, mut search) = (pack(solver, trials), Search::default());
    batches.sort_by_key(|batch| std::cmp::Reverse(batch.len()));
    batches.truncate(INSTALLS);
    job.job.progress.stage("installing explored values", batches.len());
    let examiner = ValuesExaminer::new(job, variants, solver, Depth::Install, batches.len() + INSTALLS_TO_NARROW_DOWN);
    for batch in batches {
        search.run(&examiner, batch).await?;
        job.job.progress.advance();
    }
    Ok(())
}
