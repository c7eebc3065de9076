//! Decides which life cycles a variant gets: under which Helms, and whether with its hooks.

use std::sync::Arc;

use super::bench::{Bench, only_under};
use super::cycle::Cycle;
use super::room::follows_from;
use super::variants::Tried;
use crate::gate::rules::{Fault, Origin};
use crate::helm::HelmProgram;
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::rendered::{Render, Rendered};
use crate::model::rule::Severity;
use crate::model::values::Switch;
use crate::model::version::Helm;

/// One life cycle that is to be run.
pub struct Install<'t> {
    pub tried: &'t Tried,
    pub hooks: HookSet,
    /// The same hooks have been through a whole life cycle, and leave nothing behind that the release could need.
    pub spares_hooks: bool,
}

/// A release's hooks, under one Helm.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct HookSet {
    pub helm: Helm,
    digests: Vec<u64>,
}

/// Two installs of a job with equal keys do the same.
#[derive(PartialEq, Eq, Hash)]
pub struct InstallKey {
    helm: Helm,
    variant: String,
    switches: Vec<Switch>,
    spares_hooks: bool,
}

pub struct Outcome {
    faults: Vec<Fault>,
    has_sound_hooks: bool,
}

impl Install<'_> {
    pub fn key(&self) -> InstallKey {
        let variant = &self.tried.variant;
        InstallKey {
            helm: self.hooks.helm,
            variant: variant.name.clone(),
            switches: variant.switches.clone(),
            spares_hooks: self.spares_hooks,
        }
    }
}

impl Bench<'_> {
    /// Under every Helm for the given values. For others, under the older ones only where the newest finds an error.
    pub async fn life_cycles(&self, tried: &Tried) -> Result<Vec<Fault>> {
        let (mut faults, variant) = (Vec::<Fault>::new(), &tried.variant);
        let is_new_error = |fault: &Fault| {
            fault.severity(variant.origin.min(Origin::Switch)) == Severity::Error && !self.ledger.knows(fault, variant)
        };
        for helm in self.helms.iter().rev() {
            if self.is_always_installed(helm, tried) || faults.iter().any(is_new_error) {
                faults.extend(self.life_cycle(helm, tried).await?.into_iter().map(|fault| only_under(helm, fault)));
            }
        }
        Ok(faults)
    }

    pub fn is_always_installed(&self, helm: &HelmProgram, Tried { variant, render }: &Tried) -> bool {
        let newest = self.helms.last();
        newest.is_some_and(|newest| newest.wanted == helm.wanted)
            || variant.is_base
            || variant.origin == Origin::Given
            || self.target.has_previous()
            || render.iter().any(|rendered| self.is_refused(rendered, newest) && !self.is_refused(rendered, Some(helm)))
    }

    pub async fn life_cycle(&self, helm: &HelmProgram, tried: &Tried) -> Result<Vec<Fault>> {
        let install = self.plan_install(helm, tried, |hooks| self.memory.locked().sound_hooks.contains(hooks));
        let done = helm.provider.eq(&self.job.provider).then(|| self.memory.locked().done_ahead.remove(&install.key()));
        let outcome = match done.flatten() {
            Some(outcome) => outcome?,
            None => self.go_through(helm, &install).await?,
        };
        self.memory.locked().sound_hooks.extend(outcome.has_sound_hooks.then_some(install.hooks));
        Ok(outcome.faults)
    }

    pub fn plan_install<'t>(
        &self,
        helm: &HelmProgram,
        tried: &'t Tried,
        are_sound: impl Fn(&HookSet) -> bool,
    ) -> Install<'t> {
        let mut own = self.accepted(&tried.render, helm);
        own.retain(|rendered| rendered.is_hook() && !rendered.is_test());
        let hooks = HookSet { helm: helm.wanted, digests: self.noise().digests(&own) };
        let leave_nothing =
            own.iter().all(|hook| hook.annotation("helm.sh/hook-delete-policy").contains("hook-succeeded"));
        let may_have_any = !own.is_empty() || self.target.has_previous();
        Install { tried, spares_hooks: may_have_any && leave_nothing && are_sound(&hooks), hooks }
    }

    pub async fn go_through(&self, helm: &HelmProgram, install: &Install<'_>) -> Result<Outcome> {
        let mut cycle = match Cycle::new(self, helm, install.tried).await? {
            Ok(cycle) => cycle,
            Err(note) => return Ok(Outcome { faults: vec![note], has_sound_hooks: false }),
        };
        cycle.runs_hooks &= cycle.is_real || !install.spares_hooks;
        let has_sound_hooks = cycle.run().await?;
        let is_left_out = |rendered: &&Arc<Rendered>| !cycle.objects.iter().any(|kept| Arc::ptr_eq(kept, rendered));
        let left_out: Render = install.tried.render.iter().filter(is_left_out).cloned().collect();
        cycle.faults.retain(|fault| !left_out.iter().any(|missing| follows_from(fault, &missing.object)));
        Ok(Outcome { faults: [cycle.refusals, cycle.faults].concat(), has_sound_hooks })
    }
}
