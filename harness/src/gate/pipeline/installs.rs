//! Decides which life cycles the variants get: in which mixtures, under which Helms, and whether with their hooks.

use std::collections::HashSet;
use std::sync::Mutex;

use super::job::{ChartJob, Job, Variants};
use super::portability::AtProvider;
use crate::gate::facts::Fact;
use crate::gate::fault::{Fault, Fixable};
use crate::gate::rules::{hpa_replicas_conflict, provider_version};
use crate::gate::schedule::spares::{Install, Installs};
use crate::gate::variants::mixtures::{self, Mixer, Mixture};
use crate::gate::variants::{Origin, RenderedVariant};
use crate::gate::verdict::severity;
use crate::helm::HelmProgram;
use crate::model::Locked;
use crate::model::baseline::InstallStep;
use crate::model::error::Result;
use crate::model::object_id::ObjectId;
use crate::model::pod::PodTemplate;
use crate::model::pod::needs::{self, Need};
use crate::model::rendered::find;
use crate::model::rule::Severity;
use crate::model::version::Helm;

fn mixer<'a>(job: &'a ChartJob<'a>, variants: &'a Variants) -> Mixer<'a, ChartJob<'a>> {
    let earlier_values = job.job.cluster.target().earlier().map(|earlier| &earlier.files.values);
    Mixer { server: job, base: &variants.base, noise: &job.dry_runs.noise, earlier_values }
}

/// Reports the errors that only a mixture's dry run shows.
pub async fn mix<'t>(job: &ChartJob<'_>, variants: &'t Variants) -> Result<Vec<Mixture<'t>>> {
    job.job.progress.stage("combining switches", 0);
    let (ledger, mixtures) = (job.job.ledger, mixer(job, variants).mix(&variants.switches).await?);
    for Mixture { members, whole } in mixtures.iter().filter(|mixture| mixture.members.len() > 1) {
        // What a member has rejected by itself says nothing of the mixture.
        let rejected =
            members.iter().flat_map(|member| &member.render).filter(|own| job.dry_runs.is_rejected(own, None));
        let rejected: HashSet<ObjectId> = rejected.map(|own| own.id()).collect();
        let dry_runs = job.dry_runs.run_variant(whole).await?.into_iter();
        let evidence = dry_runs.filter(|own| !rejected.contains(&own.rendered.id())).map(Fact::DryRun).collect();
        let faults = ledger.judge(evidence, &whole.variant, &whole.render, &[]);
        ledger.add(faults.into_iter().filter(|fault| fault.weight == Severity::Error), &whole.variant, &whole.render);
    }
    Ok(mixtures)
}

/// The life cycles of the chart's own values need not wait for the rest of the dry runs, so spares can start on them.
pub fn begin<'a>(job: &ChartJob<'a>, variants: &Variants) -> Installs<'a> {
    let Job { cluster, progress, .. } = job.job;
    let objects = variants.all().flat_map(|own| &own.render).cloned().collect();
    let installs = Installs::new(cluster, job.chart, progress, objects);
    installs.foresee(foresee(job, variants, share(job, variants, &mut Vec::new()).into_iter()), false);
    installs
}

/// Gives the variants of the chart's own that this job installs, and keeps the mixtures that it does.
fn share<'v>(job: &ChartJob, variants: &'v Variants, mixtures: &mut Vec<Mixture>) -> Vec<&'v RenderedVariant> {
    let (scope, mut turns, mut seen) = (job.job.scope(), 0.., HashSet::new());
    let mut is_next_ours = || turns.next().is_some_and(|turn| scope.has_turn(turn));
    let is_wanted = |name: &str| scope.wants(InstallStep::LifeCycles, name);
    let wanted = variants.own().filter(|own| {
        is_wanted(&own.variant.name) || (own.variant.is_base && scope.wants_any(InstallStep::LifeCycles))
    });
    let distinct = wanted.filter(|own| seen.insert(job.dry_runs.noise.digests(&own.render)));
    // Other installs are held against those of the given values, so every part of a job has to know them.
    let own = distinct.filter(|own| (own.variant.is_given() && !scope.is_quick) || is_next_ours()).collect();
    mixtures.retain(|own| is_next_ours() && own.whole.variant.switches.iter().any(|switch| is_wanted(&switch.name())));
    own
}

pub async fn run(
    job: &ChartJob<'_>,
    variants: &Variants,
    installs: &Installs<'_>,
    mut mixtures: Vec<Mixture<'_>>,
    at_providers: &[AtProvider],
) -> Result<()> {
    let (Job { ledger, progress, .. }, own) = (job.job, share(job, variants, &mut mixtures));
    if own.is_empty() {
        return Ok(());
    }
    ledger.begin(InstallStep::LifeCycles);
    let at_providers = if job.job.scope().has_turn(0) { at_providers } else { &[] };
    let foreseen = foresee(job, variants, own.iter().copied().chain(mixtures.iter().map(|mixture| &mixture.whole)));
    progress.stage("installing", foreseen.len() + at_providers.len());
    installs.foresee(foreseen, true);
    installs.keep_namespaces().await?;
    let installer = Installer { job, variants, installs, sound_hooks: Mutex::default() };
    for own in own {
        ledger.add(installer.under_each_helm(own).await?, &own.variant, &own.render);
    }
    for mixture in mixtures {
        installer.narrow_down(mixture).await?;
    }
    for AtProvider { helm, whole } in at_providers {
        let is_new = |fault: &Fault| fault.weight == Severity::Error && !ledger.knows(fault, &whole.variant);
        let faults: Vec<Fault> = installer.life_cycle(helm, whole).await?.into_iter().filter(is_new).collect();
        let retold = |fault| {
            helm.provider.as_ref().map(|provider| provider_version::only_at(provider, Fault { helm: None, ..fault }))
        };
        ledger.add(faults.into_iter().filter_map(retold), &whole.variant, &whole.render);
    }
    Ok(())
}

/// A release's hooks, under one Helm.
type HookSet = (Helm, Vec<u64>);

/// The life cycles of a chart that shows no error.
fn foresee<'t>(job: &ChartJob, variants: &Variants, wholes: impl Iterator<Item = &'t RenderedVariant>) -> Vec<Install> {
    let (mut foreseen, mut sound_hooks) = (Vec::new(), HashSet::new());
    for whole in wholes {
        for helm in job.job.cluster.helms.iter().rev().filter(|helm| is_always_installed(job, helm, whole)) {
            let (install, hooks) = plan(job, variants, helm, whole, &sound_hooks);
            sound_hooks.insert(hooks);
            foreseen.push(install);
        }
    }
    foreseen
}

/// Given values get every Helm. Others get the older ones only where the newest finds an error.
fn is_always_installed(
    job: &ChartJob,
    helm: &HelmProgram,
    RenderedVariant { variant, render }: &RenderedVariant,
) -> bool {
    let (cluster, dry_runs) = (job.job.cluster, &job.dry_runs);
    let newest = cluster.helms.last().map(|newest| newest.wanted);
    newest == Some(helm.wanted)
        || variant.is_given()
        || cluster.target().earlier().is_some()
        || render.iter().any(|rendered| {
            dry_runs.is_rejected(rendered, newest) && !dry_runs.is_rejected(rendered, Some(helm.wanted))
        })
}

/// Hooks are left out where the same have been through a whole life cycle, and leave nothing that the release could need.
fn plan(
    job: &ChartJob,
    variants: &Variants,
    helm: &HelmProgram,
    whole: &RenderedVariant,
    sound: &HashSet<HookSet>,
) -> (Install, HookSet) {
    let mut plan = job.lean_plan(whole, helm.wanted, variants);
    let own: Vec<_> = plan.accepted.iter().filter(|rendered| rendered.is_hook() && !rendered.is_test()).collect();
    // Other values may take away what the same hooks read.
    let needs: Vec<Need> = own.iter().filter_map(|hook| PodTemplate::of(&hook.object)).flat_map(needs::of).collect();
    let is_met = |need: &Need| {
        let found = find(&plan.accepted, &ObjectId::named(need.kind, &need.name));
        u64::from(need.unmet_by(found.map(|found| &found.object)).is_none())
    };
    let hooks = (
        helm.wanted,
        job.dry_runs.noise.digests(own.iter().copied()).into_iter().chain(needs.iter().map(is_met)).collect(),
    );
    let leave_nothing = own.iter().all(|hook| hook.annotation("helm.sh/hook-delete-policy").contains("hook-succeeded"));
    let may_have_any = !own.is_empty() || job.job.cluster.target().earlier().is_some();
    plan.leaves_hooks_out = may_have_any && leave_nothing && sound.contains(&hooks);
    (Install { helm: helm.wanted, provider: helm.provider.clone(), plan }, hooks)
}

struct Installer<'a> {
    job: &'a ChartJob<'a>,
    variants: &'a Variants,
    installs: &'a Installs<'a>,
    sound_hooks: Mutex<HashSet<HookSet>>,
}

impl Installer<'_> {
    /// Whether a fault would be an error of a single switch, and has not been told.
    fn is_new_error(&self, fault: &Fault, whole: &RenderedVariant) -> bool {
        severity::by_values(fault, whole.variant.origin.min(Origin::Switch)) == Severity::Error
            && !self.job.job.ledger.knows(fault, &whole.variant)
    }

    async fn under_each_helm(&self, whole: &RenderedVariant) -> Result<Vec<Fault>> {
        let mut faults = Vec::new();
        for helm in self.job.job.cluster.helms.iter().rev() {
            if is_always_installed(self.job, helm, whole) || faults.iter().any(|fault| self.is_new_error(fault, whole))
            {
                faults.extend(self.life_cycle(helm, whole).await?);
            }
        }
        Ok(faults)
    }

    async fn life_cycle(&self, helm: &HelmProgram, whole: &RenderedVariant) -> Result<Vec<Fault>> {
        let (job, variant) = (self.job.job, &whole.variant);
        let (install, hooks) = plan(self.job, self.variants, helm, whole, &self.sound_hooks.locked());
        let cycle = self.installs.result_of(helm, &install).await?;
        let went_through = cycle.ran_all_hooks && cycle.rejections.is_empty();
        let mut judged = job.judge(cycle, variant, &whole.render, &self.variants.optional);
        if went_through && judged.fresh.iter().all(|fault| fault.weight < Severity::Error) {
            self.sound_hooks.locked().insert(hooks);
        }
        // A `ci/` file that is new may turn on what the earlier release ignores, which is no upgrade but a change.
        let earlier_files = job.cluster.target().earlier().map_or(&[][..], |earlier| &earlier.files.ci);
        if variant.origin == Origin::Ci && earlier_files.iter().all(|(name, _)| *name != variant.name) {
            judged.upgrade.iter_mut().for_each(|fault| fault.fixable = Fixable::ByMoreValues);
        }
        Ok(judged.fresh.into_iter().chain(judged.upgrade).map(|fault| fault.only_under(helm.wanted)).collect())
    }

    /// Installs a mixture, and splits it only where that shows an error.
    async fn narrow_down(&self, Mixture { members, whole }: Mixture<'_>) -> Result<()> {
        let (ledger, faults) = (self.job.job.ledger, self.under_each_helm(&whole).await?);
        let suspect = |fault: &Fault| {
            let by_its_hpa = fault.rule == hpa_replicas_conflict::RULE;
            let bringers = mixtures::suspects(&self.variants.base, &members, fault.object()?, by_its_hpa);
            let writer =
                || mixtures::writer_of(&self.variants.base, &members, &whole, fault.object()?, fault.field.as_deref()?);
            bringers
                .into_iter()
                .min_by_key(|own| own.variant.switches.iter().map(|switch| switch.parents.len()).sum::<usize>())
                .or_else(writer)
        };
        if let Some(error) = faults.iter().find(|fault| members.len() > 1 && self.is_new_error(fault, &whole)) {
            for part in mixtures::split(&members, suspect(error)) {
                self.job.reset().await?;
                if let Some(mixture) = mixer(self.job, self.variants).mixture_of(part).await? {
                    Box::pin(self.narrow_down(mixture)).await?;
                }
            }
        }
        for fault in faults.into_iter().filter(|fault| !ledger.knows(fault, &whole.variant)) {
            // A warning is told with the switch that brings its object, which is worth no further install.
            let is_a_warning = severity::by_values(&fault, Origin::Switch) < Severity::Error;
            let blamed = suspect(&fault).filter(|_| is_a_warning).unwrap_or(&whole);
            ledger.add([fault], &blamed.variant, &whole.render);
        }
        Ok(())
    }
}
