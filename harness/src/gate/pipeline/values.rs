//! Renders every variant, and dry-runs its objects.

use std::collections::{BTreeSet, HashSet};
use std::pin::pin;

use futures_util::TryStreamExt;

use super::companions;
use super::job::{ChartJob, Ending, Job, Variants};
use crate::gate::evidence::{Checked, Evidence};
use crate::gate::explore::solver::Solver;
use crate::gate::facts::{Fact, OtherRender};
use crate::gate::source::target::ReadyChart;
use crate::gate::stages::render::side_by_side;
use crate::gate::variants::{RenderedVariant, Variant, switches};
use crate::helm::failure::RenderCause;
use crate::model::error::{Error, Result};
use crate::model::object_id::ObjectId;
use crate::model::rendered::{CRD, Render};
use crate::model::stage::Stage;
use crate::model::values::{Keys, Switch};
use crate::plan::gate::excluded_by;

/// False where Helm would install the chart nowhere.
pub fn check_metadata(job: &Job, chart: &ReadyChart) -> bool {
    let config = &job.cluster.target().config;
    job.ledger.edit(|record| {
        record.templates = chart.object_templates().count();
        record.values = Switch::all_in(&config.values.over(chart.files.values.clone())).len();
        record.is_narrowed = !config.only_variants.is_empty() || job.scope().is_for_given_values;
    });
    let malformed = chart.files.kube_version.clone().filter(|_| chart.has_malformed_kube_version);
    let unraised = chart.unraised.clone().map(Fact::VersionNotRaised);
    job.ledger.take(
        malformed.map(Fact::MalformedKubeVersion).into_iter().chain(unraised).collect(),
        &Variant::defaults(&config.values),
        &Render::new(),
    );
    !chart.has_malformed_kube_version
}

pub async fn render_base(job: &mut ChartJob<'_>) -> Result<Result<RenderedVariant, Ending>> {
    let base = find_base(job).await?;
    if let Ok(RenderedVariant { variant, render }) = &base {
        job.dry_runs.noise = job.renderer.calibrate(&variant.values, render).await?;
        job.job.ledger.noise.get_or_init(|| job.dry_runs.noise.clone());
        job.job.ledger.edit(|record| record.base = Some(variant.name.clone()));
        let mut evidence = Evidence::default();
        evidence.record(Stage::Render, Checked::ran(()));
        job.job.ledger.take(evidence, variant, render);
    }
    Ok(base)
}

/// The defaults, or where the chart rejects those on purpose, the first listed values that it takes.
async fn find_base(job: &ChartJob<'_>) -> Result<Result<RenderedVariant, Ending>> {
    let (Job { cluster, ledger, .. }, renderer) = (job.job, &job.renderer);
    let defaults = Variant::defaults(&cluster.target().config.values);
    let failure = match renderer.render(&defaults.values).await? {
        Ok(render) => return Ok(Ok(RenderedVariant { variant: defaults, render })),
        Err(failure) => failure,
    };
    let fact = if let Some(provider) = &renderer.helm.provider
        && renderer.render_with(&cluster.helm_at(renderer.helm.wanted, None).await?, &defaults.values).await?.is_ok()
    {
        Fact::ProviderRender(
            provider.clone(),
            OtherRender { result: Err(failure), usual: Vec::new(), missing: Render::new() },
        )
    } else if failure.cause == RenderCause::KubeVersion {
        return Ok(Err(Ending::Excluded(excluded_by(job.chart.files.kube_version.as_deref().unwrap_or_default()))));
    } else if failure.cause == RenderCause::OnPurpose {
        for mut variant in listed(job) {
            if let Ok(render) = renderer.render(&variant.values).await? {
                variant.is_base = true;
                let words =
                    format!("the defaults ask for values, so {} stands in for them: {}", variant.name, failure.message);
                ledger.take(Evidence::from_iter([Fact::gap(words)]), &defaults, &render);
                return Ok(Ok(RenderedVariant { variant, render }));
            }
        }
        // Values that do elsewhere are rejected for this version's sake.
        let offline = renderer.render_offline(renderer.helm, &defaults.values).await?;
        ledger.edit(|record| record.asks_for_values = offline.is_err().then(|| failure.message.clone()));
        Fact::RenderFailed(failure)
    } else {
        Fact::RenderFailed(failure)
    };
    ledger.take(Evidence::from_iter([fact]), &defaults, &Render::new());
    Ok(Err(Ending::Examined))
}

pub fn listed(job: &ChartJob) -> Vec<Variant> {
    Variant::listed(&job.chart.files.ci, &job.job.cluster.target().config, job.job.cluster.minor())
}

/// What has become of the switches.
struct Tally {
    untried: BTreeSet<String>,
    /// Each would spoil the render or an object for any values that are explored with it.
    broken: BTreeSet<Keys>,
}

impl Tally {
    fn note_broken(&mut self, variant: &Variant) {
        if let [switch] = &variant.switches[..] {
            self.broken.insert(switch.keys.clone());
        }
    }
}

pub async fn render_and_dry_run(
    job: &ChartJob<'_>,
    base: RenderedVariant,
    solver: Option<&mut Solver<'_>>,
) -> Result<Variants> {
    let (Job { cluster, ledger, progress, .. }, noise) = (job.job, &job.dry_runs.noise);
    let (config, mut all_switches) =
        (&cluster.target().config, Switch::all_in(&base.variant.values.over(job.chart.files.values.clone())));
    let mut listed = listed(job);
    listed.retain(|variant| variant.name != base.variant.name && config.is_chosen(&variant.name));
    let mut singles = switches::singles(&base.variant, &all_switches, config);
    if job.job.scope().is_for_given_values {
        listed.retain(Variant::is_given);
        singles.clear();
    }
    let mut tally = Tally { untried: all_switches.iter().map(Switch::name).collect(), broken: BTreeSet::new() };

    // A dry run creates namespaces and CRDs, which a later render could see. Where none could, the base's errors need
    // not wait for every switch.
    if !job.chart.may_use("lookup") && !base.render.iter().any(|own| own.kind() == CRD && !own.is_in_crds_folder()) {
        dry_run(job, None, &base).await?;
    }
    progress.stage("rendering", listed.len() + singles.len());
    let listed = render_all(job, listed, None, &mut tally).await?;
    let mut switches =
        render_all(job, singles, solver.as_deref().map(|solver| (solver, &base.variant)), &mut tally).await?;
    switches::keep_distinct(&base, &mut switches, noise);
    switches.extend(render_all(job, switches::pairs(&base, &switches, noise), None, &mut tally).await?);
    switches::keep_distinct(&base, &mut switches, noise);

    ledger.learn_every_object([&base].into_iter().chain(&listed).chain(&switches).flat_map(|own| &own.render));

    progress.stage("dry-running", 1 + listed.len() + switches.len());
    for variant in [&base].into_iter().chain(&listed) {
        dry_run(job, None, variant).await?;
        progress.advance();
    }
    for switch in &mut switches {
        if let Some(solver) = &solver {
            companions::complete(job, solver, &base, switch).await?;
        }
        dry_run(job, solver.as_deref(), switch).await?;
        if job.dry_runs.count_invalid(&switch.render) > job.dry_runs.count_invalid(&base.render) {
            tally.note_broken(&switch.variant);
        }
        progress.advance();
    }
    solver.into_iter().for_each(|solver| solver.broken = std::mem::take(&mut tally.broken));
    for completed in switches.iter().flat_map(|own| &own.variant.switches).filter(|own| !own.companions.is_empty()) {
        all_switches.iter_mut().filter(|own| own.keys == completed.keys).for_each(|own| own.clone_from(completed));
    }

    let in_base: HashSet<ObjectId> = base.render.iter().map(|rendered| rendered.id()).collect();
    let others = listed.iter().chain(&switches).flat_map(|own| &own.render).map(|rendered| rendered.id());
    let optional = others.filter(|id| !in_base.contains(id)).collect::<BTreeSet<_>>().into_iter().collect();
    let variants = Variants { base, listed, switches, optional, all_switches };
    let used: HashSet<&String> = variants.all().flat_map(|own| &own.render).map(|rendered| &rendered.file).collect();
    ledger.edit(|record| {
        (record.values, record.untried_values) = (variants.all_switches.len(), Some(tally.untried));
        record.unrendered = Some(job.chart.object_templates().filter(|file| !used.contains(file)).cloned().collect());
    });
    if !job.renderer.helm.can_look_up() && job.chart.may_use("lookup") {
        let gap = Fact::gap("Helm before 3.13 leaves `lookup` empty in a render, so what that brings had no dry run");
        ledger.take(Evidence::from_iter([gap]), &variants.base.variant, &variants.base.render);
    }
    Ok(variants)
}

/// A check of nothing is no pass. A variant that fails to render has its finding.
pub fn require_an_object(job: &ChartJob, variants: &Variants) -> Result<()> {
    let (ledger, mut is_reached) = (job.job.ledger, variants.all().any(|own| !own.render.is_empty()));
    ledger.edit(|record| is_reached |= record.unrendered.as_ref().is_some_and(|files| files.len() < record.templates));
    // An empty baseline only makes every finding new.
    if is_reached || ledger.has_a_fault() || job.job.scope().baseline.is_some() {
        return Ok(());
    }
    Err(Error::environment("the chart renders no object under any values, so nothing was checked")
        .help("Helm reads templates only from `templates/`; if they need values, give some"))
}

/// Those that do not render are reported, and left out. Each that gives an answer is taken out of the untried. With a
/// solver and the base, a switch that asks for values gets them.
async fn render_all(
    job: &ChartJob<'_>,
    variants: Vec<Variant>,
    completer: Option<(&Solver<'_>, &Variant)>,
    tally: &mut Tally,
) -> Result<Vec<RenderedVariant>> {
    let Job { cluster, ledger, progress, .. } = job.job;
    let render = async |variant: &Variant| {
        tracing::info!("rendering {} with {} on {}", cluster.target().name, variant.name, cluster.minor());
        job.renderer.render(&variant.values).await
    };
    let at_once = job.renderer.at_once(variants.len());
    let (mut renders, mut rendered) = (pin!(side_by_side(variants, at_once, &render)), Vec::new());
    while let Some((variant, render)) = renders.try_next().await? {
        progress.advance();
        let completed = match completer.filter(|_| render.as_ref().is_err_and(|failure| failure.may_only_lack_values()))
        {
            Some((solver, base)) => companions::to_render(job, solver, base, &variant).await?,
            None => None,
        };
        let (variant, render) = completed.map_or((variant, render), |own| (own.variant, Ok(own.render)));
        if !render.as_ref().is_err_and(|failure| failure.may_only_lack_values()) {
            tally.untried.remove(&variant.name);
        }
        if render.as_ref().is_err_and(|failure| failure.cause != RenderCause::OnPurpose) {
            tally.note_broken(&variant);
        }
        match render {
            Ok(render) => rendered.push(RenderedVariant { variant, render }),
            Err(failure) => ledger.take(Evidence::from_iter([Fact::RenderFailed(failure)]), &variant, &Render::new()),
        }
    }
    Ok(rendered)
}

async fn dry_run(job: &ChartJob<'_>, solver: Option<&Solver<'_>>, variant: &RenderedVariant) -> Result<()> {
    let (dry_runs, mut evidence) = (job.dry_runs.run_variant(variant).await?, Evidence::default());
    evidence.record_facts(Stage::DryRun, Checked::ran(dry_runs.into_iter().map(Fact::DryRun).collect()));
    evidence.add(job.dry_runs.pod_security(variant).await?);
    match solver {
        Some(solver) => {
            job.job.ledger.add(companions::judge(job, solver, variant, evidence), &variant.variant, &variant.render)
        }
        None => job.job.ledger.take(evidence, &variant.variant, &variant.render),
    }
    Ok(())
}
