//! What the steps of a job work with.

use std::sync::{Arc, OnceLock};

use crate::engine::StandIns;
use crate::gate::edits::Edits;
use crate::gate::evidence::Evidence;
use crate::gate::fault::Fault;
use crate::gate::schedule::spares::Spares;
use crate::gate::source::target::ReadyChart;
use crate::gate::stages::cluster::TestCluster;
use crate::gate::stages::dry_run::DryRunner;
use crate::gate::stages::life_cycle::LifeCycle;
use crate::gate::stages::release::InstallPlan;
use crate::gate::stages::render::ChartRenderer;
use crate::gate::stages::sparing::{self, Spared, Sparer};
use crate::gate::variants::mixtures::Server;
use crate::gate::variants::{Origin, RenderedVariant, Variant};
use crate::gate::verdict::consequences::follows_from;
use crate::gate::verdict::ledger::Ledger;
use crate::model::baseline::InstallStep;
use crate::model::error::Result;
use crate::model::event::Task;
use crate::model::object_id::ObjectId;
use crate::model::rendered::{Render, Rendered};
use crate::model::values::Switch;
use crate::model::version::Helm;
use crate::plan::gate::Scope;

/// One target on one version.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub cluster: &'a TestCluster<'a>,
    pub ledger: &'a Ledger<'a>,
    pub progress: &'a Task,
    pub spares: &'a Spares<'a>,
    pub edits: &'a Edits,
}

/// How a job ended that met no error.
pub enum Ending {
    Examined,
    /// The chart's `kubeVersion` leaves this version out, in these words.
    Excluded(String),
}

/// The faults of a life cycle.
pub struct Judged {
    pub fresh: Vec<Fault>,
    pub upgrade: Vec<Fault>,
}

impl<'a> Job<'a> {
    pub fn scope(&self) -> &'a Scope {
        &self.cluster.setup.job.scope
    }

    /// Whether the job is to take this step now. That on a bare cluster also dry-runs, which `--quick` keeps.
    pub fn begins(&self, step: InstallStep) -> bool {
        let scope = self.scope();
        self.ledger.begin(step);
        let is_ours = scope.has_turn(step as usize) || (scope.is_quick && step == InstallStep::BareCluster);
        is_ours && scope.wants_any(step)
    }

    pub fn stand_ins_for_prerequisites(&self) -> Option<StandIns> {
        if self.cluster.target().config.prerequisites.is_empty() { None } else { self.cluster.stand_ins() }
    }

    /// Less the faults that only come of an object of `render` having been left out.
    pub fn judge(&self, cycle: LifeCycle, variant: &Variant, render: &Render, optional: &[ObjectId]) -> Judged {
        let LifeCycle { rejections, fresh, upgrade, installed, earlier_install, transition, .. } = cycle;
        if variant.is_base {
            self.ledger.edit(|record| record.earlier_install = record.earlier_install.or(earlier_install));
            transition.iter().for_each(|transition| self.ledger.note_upgrade(transition, render));
        }
        let judge = |evidence| self.ledger.judge(evidence, variant, &installed, optional);
        let left_out: Vec<_> =
            render.iter().filter(|own| !installed.iter().any(|kept| Arc::ptr_eq(kept, own))).collect();
        let stands_alone = |fault: &Fault| {
            fault.skipped.is_some()
                || !left_out.iter().any(|missing| follows_from(fault, missing, self.ledger.namespace()))
        };
        Judged {
            fresh: judge(Evidence::from_iter(rejections))
                .into_iter()
                .chain(judge(fresh).into_iter().filter(stands_alone))
                .collect(),
            upgrade: judge(upgrade).into_iter().filter(stands_alone).collect(),
        }
    }
}

/// A job whose target is a chart.
pub struct ChartJob<'a> {
    pub job: Job<'a>,
    pub chart: &'a ReadyChart,
    pub renderer: ChartRenderer<'a>,
    pub dry_runs: DryRunner<'a>,
    sparer: OnceLock<Sparer>,
}

impl<'a> ChartJob<'a> {
    pub async fn new(job: &Job<'a>, chart: &'a ReadyChart) -> Result<Self> {
        job.progress.stage("rendering the defaults", 0);
        let renderer = ChartRenderer::new(job.cluster, chart).await?;
        let dry_runs = DryRunner::new(job.cluster, &renderer.all_crds);
        dry_runs.supply(&renderer.crds, &renderer.crds).await?;
        Ok(Self { job: *job, chart, renderer, dry_runs, sparer: OnceLock::new() })
    }

    /// For renders and dry runs that come after an install, and must not see what that has left.
    pub async fn reset(&self) -> Result<()> {
        let cluster = self.job.cluster;
        cluster.reset(&sparing::standing(cluster, Origin::Switch, &self.renderer.crds)).await?;
        self.dry_runs.supply(&self.renderer.crds, &self.renderer.crds).await
    }

    /// For the next round of `--watch`.
    pub fn remember_openers(&self, variants: &Variants) {
        self.job.edits.remember(self.job.cluster.target(), variants.all());
    }

    pub fn plan(&self, whole: &RenderedVariant, helm: Helm, optional: &Arc<[ObjectId]>) -> InstallPlan {
        InstallPlan {
            whole: whole.clone(),
            accepted: self.dry_runs.accepted(&whole.render, helm),
            crds: self.renderer.all_crds.clone(),
            optional: optional.clone(),
            leaves_hooks_out: false,
            spared: Spared::default(),
        }
    }

    /// As `plan`, without sending what another life cycle tries.
    pub fn lean_plan(&self, whole: &RenderedVariant, helm: Helm, variants: &Variants) -> InstallPlan {
        let mut plan = self.plan(whole, helm, &variants.optional);
        let sparer =
            self.sparer.get_or_init(|| Sparer::new(self.chart, &variants.base.variant.name, &variants.base.render));
        let has_the_usual_crds = self.renderer.has_the_usual_crds(&whole.variant.values);
        plan.spared = sparer.of(self.job.cluster, &whole.variant, &plan.accepted, has_the_usual_crds);
        for objects in [&mut plan.accepted, &mut plan.whole.render] {
            objects.retain(|own| !plan.spared.left_out.iter().any(|crd| Arc::ptr_eq(crd, own)));
        }
        plan
    }
}

impl Server for ChartJob<'_> {
    async fn render(&self, variant: &Variant) -> Result<Option<Render>> {
        Ok(self.renderer.render(&variant.values).await?.ok())
    }

    async fn dry_run(&self, render: &Render) -> Result<()> {
        self.dry_runs.run(render).await.map(drop)
    }

    fn rejects(&self, rendered: &Rendered) -> bool {
        self.dry_runs.is_rejected(rendered, None)
    }
}

/// Every set of values that renders.
pub struct Variants {
    pub base: RenderedVariant,
    /// The `ci/` files and the named variants.
    pub listed: Vec<RenderedVariant>,
    /// Those that change the render, alone and in the pairs that are worth trying.
    pub switches: Vec<RenderedVariant>,
    /// The objects that the base does not render, and other values do.
    pub optional: Arc<[ObjectId]>,
    /// Every switch, with the companions that it has needed.
    pub all_switches: Vec<Switch>,
}

impl Variants {
    pub fn all(&self) -> impl Iterator<Item = &RenderedVariant> {
        self.own().chain(&self.switches)
    }

    /// Those that the user or the chart's author wrote.
    pub fn own(&self) -> impl Iterator<Item = &RenderedVariant> {
        [&self.base].into_iter().chain(&self.listed)
    }
}
