//! The upgrade from the previous release, and the way back.

use serde_json::Value;

use super::bench::{Bench, only_under};
use super::cycle::{Cycle, Ran};
use super::target::ReadyChart;
use super::variants::{Tried, Variant};
use crate::gate::rules::{Excuse, Fault, Origin, releases, scaling, upgrades};
use crate::model::error::{Blame, Result};
use crate::model::evidence::Stored;
use crate::model::rendered::Render;
use crate::model::rule::{Rule, Severity};
use crate::model::values::Values;

/// A release's objects, and those that an operator has made from the samples.
pub struct State {
    release: Vec<Stored>,
    operators: Vec<Value>,
}

impl Cycle<'_> {
    /// That of the fresh install, where there is an upgrade to hold it against.
    pub async fn fresh_state(&self) -> Result<State> {
        if !self.bench.target.has_previous() {
            return Ok(State { release: Vec::new(), operators: Vec::new() });
        }
        self.state(|made| !made.is_empty()).await
    }

    async fn state(&self, is_as_hoped: impl Fn(&[Value]) -> bool) -> Result<State> {
        let (session, target) = (self.bench.session, self.bench.target);
        let operators = if self.has_operator() {
            crate::gate::probes::objects::made_from(session, &target.config.samples, is_as_hoped).await?
        } else {
            Vec::new()
        };
        let release = crate::helm::release::release_objects(session, target.release()).await?;
        self.bench.ledger.learn(release.iter().map(|object| &object.sent).chain(&operators));
        Ok(State { release, operators })
    }

    fn has_operator(&self) -> bool {
        let config = &self.bench.target.config;
        (self.is_real || !config.serve.is_empty())
            && !config.samples.is_empty()
            && self.tried.variant.origin <= Origin::Ci
    }

    pub async fn upgrade_from_previous(&mut self, fresh: &State) -> Result<()> {
        let (bench, values) = (self.bench, &self.tried.variant.values);
        let Some(Ok((previous, files))) = bench.target.chart().and_then(|chart| chart.previous.as_ref()) else {
            return Ok(());
        };
        if bench.has_new_switch(&self.tried.variant) {
            return Ok(());
        }
        // The previous release's own faults are not this one's.
        let known = self.faults.len();
        let mut ran = self.install(previous, values).await?;
        for (_, own) in files.ci.iter().filter(|_| self.tried.variant.is_base) {
            if matches!(&ran, Ran::Refused(error) if error.contains("execution error")) {
                ran = self.install(previous, &own.under(values)).await?;
            }
        }
        self.faults.truncate(known);
        if let Some(cause) = not_installed(&ran) {
            let note = format!(
                "the upgrade was not tried, since {} does not install with these values: {cause}",
                files.version
            );
            self.faults.push(Fault::not_checked(note));
            return Ok(());
        }
        let (old, unhealthy_before) = match self.await_release().await {
            Err(error) if error.blame() == Blame::NotPulled => {
                self.faults.push(Fault::not_checked(format!(
                    "the upgrade was not tried: in {}, {}",
                    files.version,
                    error.message()
                )));
                return Ok(());
            }
            awaited => awaited?,
        };
        let uses_samples = self.tried.variant.origin <= Origin::Ci;
        let refused_before = if uses_samples { bench.use_release(Rule::Rejected, false).await? } else { Vec::new() };
        let held = self.hold_counts(&old.iter().collect::<Vec<_>>()).await?;
        // This waits for an operator to make its objects, which are data too.
        let made_before = self.state(|made| !made.is_empty()).await?.operators;
        if self.has_operator() && fresh.operators.is_empty() {
            upgrades::weigh_idle_operator(&mut self.faults, &made_before);
        }
        let data = crate::gate::probes::checkpoint::data_since(bench.session, &bench.checkpoint).await?;

        if let Ran::Well = self.upgrade(Rule::UpgradeFailed, &self.chart.clone(), held).await? {
            let (_, unhealthy) = self.await_release().await?;
            self.note_new(unhealthy, &self.faults.clone(), &format!("the upgrade from {}", files.version));
            let kept = crate::gate::probes::checkpoint::data_since(bench.session, &bench.checkpoint).await?;
            let lost = upgrades::lost_data(&data, &kept);
            let used = if uses_samples && lost.is_empty() {
                bench.use_release(Rule::UpgradeFailed, false).await?
            } else {
                Vec::new()
            };
            // With its CRD left as it was, a sample for the new one cannot do better than before.
            let is_stale = |fault: &Fault| {
                !bench.crds.is_empty()
                    && refused_before.iter().any(|before| before.finding.object == fault.finding.object)
            };
            self.faults.extend(lost.into_iter().chain(
                used.into_iter().map(|fault| if is_stale(&fault) { fault.at_most(Severity::Warning) } else { fault }),
            ));
            let upgraded =
                self.state(|made| upgrades::operators_differences(&fresh.operators, made).is_empty()).await?;
            if !made_before.is_empty() {
                self.faults.extend(upgrades::lost_data(
                    &data,
                    &crate::gate::probes::checkpoint::data_since(bench.session, &bench.checkpoint).await?,
                ));
            }
            self.faults.extend(upgrades::differences(&self.objects, &fresh.release, &upgraded.release));
            self.faults.extend(upgrades::operators_differences(&fresh.operators, &upgraded.operators));
            self.roll_back(uses_samples, &refused_before, &unhealthy_before).await?;
        }
        // A `ci/` file that is new may turn on what the previous release ignores, which is no upgrade but a change.
        if self.tried.variant.origin == Origin::Ci && files.ci.iter().all(|(name, _)| *name != self.tried.variant.name)
        {
            self.faults[known..].iter_mut().for_each(|fault| fault.excuse = Excuse::FurtherValues);
        }
        self.faults.extend(bench.stop_programs().await?);
        Ok(())
    }

    /// Waits until the installed release's webhooks can answer. Gives its objects, and what is wrong with its pods.
    async fn await_release(&self) -> Result<(Vec<Value>, Vec<Fault>)> {
        let objects = crate::helm::release::release_manifest(self.bench.session, self.bench.target.release()).await?;
        self.bench.ledger.learn(&objects);
        if let Some(stand_ins) = &self.stand_ins {
            stand_ins.settle(self.bench.session.cluster(), &objects).await?;
        }
        let faults = self
            .bench
            .health(&self.objects, &objects.iter().collect::<Vec<_>>(), &self.tried.variant, self.is_real)
            .await?;
        Ok((objects, faults))
    }

    /// Notes the faults of the pods that the same release did not have when it was installed afresh.
    fn note_new(&mut self, faults: Vec<Fault>, when_fresh: &[Fault], command: &str) {
        let is_new = |fault: &Fault| when_fresh.iter().all(|known| known.finding.cause() != fault.finding.cause());
        self.faults.extend(faults.into_iter().filter(is_new).map(|fault| fault.after(command)));
    }

    async fn roll_back(
        &mut self,
        uses_samples: bool,
        refused_before: &[Fault],
        unhealthy_before: &[Fault],
    ) -> Result<()> {
        let mut ran = self.helm_does(self.with_release(self.helm.applying("rollback")).arg("1")).await?;
        if matches!(&ran, Ran::Refused(error) if scaling::is_about_replicas(error) || self.is_our_conflict(error)) {
            ran = self
                .helm_does(self.with_release(self.helm.applying("rollback").arg("--force-conflicts")).arg("1"))
                .await?;
        }
        self.note_failure(Rule::RollbackFailed, &ran);
        if let Ran::Well = ran {
            let (_, unhealthy) = self.await_release().await?;
            self.note_new(unhealthy, unhealthy_before, "the rollback");
        }
        if matches!(ran, Ran::Well) && uses_samples {
            let is_new =
                |fault: &Fault| refused_before.iter().all(|before| before.finding.object != fault.finding.object);
            self.faults.extend(self.bench.use_release(Rule::RollbackFailed, false).await?.into_iter().filter(is_new));
            // The earlier operator gets time to meet what the later one has left.
            self.state(|_| true).await?;
        }
        Ok(())
    }
}

/// Why an install did not go through, if it did not.
pub fn not_installed(ran: &Ran) -> Option<String> {
    match ran {
        Ran::Refused(error) => Some(releases::failed(Rule::UpgradeFailed, error).finding.message),
        Ran::OffLimits(why) => Some(why.clone()),
        Ran::Well | Ran::HookStuck => None,
    }
}

impl<'a> Bench<'a> {
    /// The previous release ignores such a switch, so an upgrade would be turning it on.
    pub fn has_new_switch(&self, variant: &Variant) -> bool {
        let Some(Ok((_, files))) = self.target.chart().and_then(|chart| chart.previous.as_ref()) else { return false };
        variant
            .switches
            .iter()
            .any(|switch| switch.keys.iter().try_fold(&files.values, |value, key| value.get(key)).is_none())
    }

    /// `crd-not-upgraded` and `old-values-fail`, or the note that there is nothing to upgrade from.
    pub async fn check_old_values(&'a self, chart: &ReadyChart, base: &'a Tried) -> Result<()> {
        let (previous, files) = match &chart.previous {
            Some(Ok(previous)) => previous,
            Some(Err(cause)) => {
                self.ledger.add(
                    [Fault::not_checked(format!("there is no earlier release to upgrade from: {cause}"))],
                    &base.variant,
                    &Render::new(),
                );
                return Ok(());
            }
            None => return Ok(()),
        };
        if !self.crds.is_empty() {
            let old = self.renderer()?.crds_of(previous)?;
            self.ledger.add(upgrades::stale_definitions(&old, &self.crds), &base.variant, &base.render);
        }
        let Some(helm) = self.helms.last() else { return Ok(()) };
        let is_gone = |(_, old): &&(String, Values)| {
            chart.files.ci.iter().all(|(_, new)| new.files[0].content != old.files[0].content)
        };
        let own =
            files.ci.iter().filter(is_gone).map(|(name, old)| {
                (format!("{name} of {}", files.version), self.target.config.values.under(old), false)
            });
        for (name, values, reuses) in own.chain([("--reuse-values".to_owned(), base.variant.values.clone(), true)]) {
            let variant = base.variant.renamed(&name);
            let skip = |why: &str| {
                self.ledger.add(
                    [Fault::not_checked(format!("the upgrade with {name} was not tried: {why}"))],
                    &variant,
                    &base.render,
                )
            };
            // The note for a release that must not be installed has been given.
            let Ok(mut cycle) = Cycle::new(self, helm, base).await? else { return Ok(()) };
            if cycle.is_cut_down() {
                skip("some of the chart's objects cannot be installed here");
                continue;
            }
            cycle.runs_hooks = false;
            if let Some(cause) = not_installed(&cycle.install(previous, &values).await?) {
                skip(&format!("{} does not install with these values: {cause}", files.version));
                continue;
            }
            match cycle.await_release().await {
                Err(error) if error.blame() == Blame::NotPulled => {
                    skip(error.message());
                    continue;
                }
                awaited => awaited?,
            };
            let (upgrade, given) = if reuses {
                (helm.applying("upgrade").arg("--reuse-values"), Default::default())
            } else {
                (helm.applying("upgrade"), values)
            };
            let error = match cycle.helm_does(cycle.with_chart(upgrade, &chart.current, &given)?).await? {
                Ran::Refused(error) => error,
                Ran::OffLimits(why) => {
                    skip(&why);
                    continue;
                }
                Ran::Well | Ran::HookStuck => continue,
            };
            let fault = only_under(helm, releases::failed(Rule::UpgradeFailed, &error));
            if !self.ledger.knows(&fault, &base.variant)
                && !scaling::is_about_replicas(&error)
                && !cycle.is_our_conflict(&error)
            {
                let fix = "go on accepting the old values, and give each new one a default in the template too";
                self.ledger.add(
                    [fault.under(Rule::OldValuesFail, &format!("with {name}")).fix(fix)],
                    &variant,
                    &base.render,
                );
            }
        }
        Ok(())
    }
}
