//! Upgrades an installed release, and watches what that does to its replica counts and its Secrets.

use std::path::Path;

use serde_json::Value;

use super::cycle::{Cycle, Ran};
use super::room::cut_down;
use crate::gate::rules::{Excuse, Fault, Origin, releases, rendering, scaling, upgrades};
use crate::helm::Renderer;
use crate::model::error::Result;
use crate::model::evidence::HeldCount;
use crate::model::object::Json;
use crate::model::rendered::{HPA, RenderCause, find};
use crate::model::rule::Rule;

impl Cycle<'_> {
    /// Has each HPA's target scaled, as it would be by the time of an upgrade.
    pub async fn hold_counts(&self, objects: &[&Value]) -> Result<Vec<HeldCount>> {
        let mut held = Vec::new();
        let is_sound = |hpa: &Value| {
            !self.faults.iter().any(|fault| {
                fault.finding.field.as_deref() == Some("spec.scaleTargetRef")
                    && fault.finding.object == Some(hpa.label())
            })
        };
        for hpa in objects.iter().filter(|object| {
            object["kind"] == HPA && is_sound(object) && self.bench.session.cluster().capabilities.writes_cluster_wide
        }) {
            // Where the template leaves the count alone, there is nothing to fight over.
            let fixed = objects
                .iter()
                .find(|object| object.label() == scaling::target_of(hpa) && object["spec"]["replicas"].is_number());
            if let Some(target) = fixed {
                held.extend(crate::gate::probes::scaling::hold_count(self.bench.session, hpa, target).await?);
            }
        }
        Ok(held)
    }

    /// An upgrade, with a fight over the replicas told apart from its other failures.
    pub async fn upgrade(&mut self, rule: Rule, chart: &Path, mut held: Vec<HeldCount>) -> Result<Ran> {
        let values = &self.tried.variant.values;
        // An upgrade that takes the HPA away is meant to set the count.
        held.retain(|held| {
            self.objects.iter().any(|hpa| hpa.kind() == HPA && scaling::target_of(&hpa.object) == held.target.label())
        });
        for held in &mut held {
            held.target =
                find(&self.objects, &held.target.label()).map_or(held.target.take(), |now| now.object.clone());
        }
        let mut ran = self.helm_does(self.with_chart(self.helm.applying("upgrade"), chart, values)?).await?;
        if let Ran::Refused(error) = &ran
            && (scaling::is_about_replicas(error) || self.is_our_conflict(error))
        {
            self.faults.extend(
                held.drain(..)
                    .filter(|held| scaling::is_about_replicas(error) && error.contains(held.target.name()))
                    .map(|held| scaling::replicas_conflict(&held, None)),
            );
            ran = self
                .helm_does(self.with_chart(self.helm.applying("upgrade").arg("--force-conflicts"), chart, values)?)
                .await?;
        }
        if let Ran::Refused(error) = ran {
            ran = self.again_if_too_early(error, chart, values).await?;
        }
        self.note_failure(rule, &ran);
        for held in held.iter().filter(|_| matches!(ran, Ran::Well)) {
            let now = crate::engine::objects::stored(self.bench.session, &held.target)
                .await?
                .and_then(|stored| stored["spec"]["replicas"].as_u64());
            self.faults
                .extend(now.filter(|now| *now != held.count).map(|now| scaling::replicas_conflict(held, Some(now))));
        }
        self.runs_hooks &= !matches!(ran, Ran::HookStuck);
        self.settle().await?;
        Ok(ran)
    }

    pub async fn upgrade_to_next_patch(&mut self) -> Result<()> {
        let Some(chart) = self.bench.target.chart() else { return Ok(()) };
        let before = self.secrets().await?;
        // The next version's images do not exist yet, so real hooks could not run.
        let (runs_hooks, is_real) = (self.runs_hooks, self.is_real);
        self.runs_hooks &= !is_real;
        // A chart may refuse, on purpose, versions that it was not written for. Its author will raise that bound too.
        let known = self.faults.len();
        for next in chart.next.iter().chain([&chart.current]) {
            self.faults.truncate(known);
            let held = self.hold_counts(&self.lasting().collect::<Vec<_>>()).await?;
            match self.upgrade_to(next, held).await? {
                Ran::Refused(error) if releases::is_on_purpose(&error) => continue,
                Ran::Well => {}
                _ => break,
            }
            if *next != chart.next[0] {
                let raised =
                    if *next == chart.current { "neither version" } else { "only `version`, and not `appVersion`," };
                self.faults.push(Fault::not_checked(format!(
                    "the chart refuses its next patch version, so {raised} was raised for the upgrade"
                )));
            }
            let upgraded: Vec<&Value> = self.lasting().collect();
            let health = self.bench.health(&self.objects, &upgraded, &self.tried.variant, false).await?;
            let is_new = |fault: &Fault| self.faults.iter().all(|known| known.finding.cause() != fault.finding.cause());
            let health: Vec<Fault> = health.into_iter().filter(|fault| is_new(fault) && !is_real).collect();
            self.faults.extend(health.into_iter().map(|fault| fault.after("the upgrade to the next patch version")));
            // A Secret may hold the version, so only a second upgrade with no change at all shows that it is unstable.
            let after = self.secrets().await?;
            if !upgrades::altered_secrets(&before, &after).is_empty()
                && matches!(self.upgrade_to(next, Vec::new()).await?, Ran::Well)
            {
                self.faults.extend(upgrades::altered_secrets(&after, &self.secrets().await?));
            }
            break;
        }
        if is_real {
            // Back to images that exist, for the hooks of the uninstall.
            self.helm_does(self.with_chart(self.helm.applying("upgrade"), &self.chart, &self.tried.variant.values)?)
                .await?;
            self.runs_hooks = runs_hooks;
        }
        Ok(())
    }

    /// Where objects were left out of the install, they are left out of the upgrade too.
    async fn upgrade_to(&mut self, chart: &Path, held: Vec<HeldCount>) -> Result<Ran> {
        if !self.is_cut_down() {
            return self.upgrade(Rule::NextUpgradeFails, chart, held).await;
        }
        let (release, values) = (self.bench.target.release(), &self.tried.variant.values);
        let mut render = match Renderer::new(self.helm, chart)?.for_upgrade(self.helm, release, values).await? {
            Ok(render) => render,
            Err(failure) => {
                let fault = rendering::failed(&failure, Origin::Given)
                    .under(Rule::NextUpgradeFails, "the upgrade does not render");
                let excuse = if failure.cause == RenderCause::OnPurpose { Excuse::FurtherValues } else { Excuse::None };
                self.faults.push(Fault { excuse, ..fault });
                return Ok(Ran::Refused(failure.message));
            }
        };
        self.bench.ledger.learn(render.iter().map(|rendered| &rendered.object));
        render.retain(|next| self.objects.iter().any(|kept| kept.identity() == next.identity()));
        render.extend(self.objects.iter().filter(|rendered| rendered.is_in_crds_folder()).cloned());
        self.upgrade(Rule::NextUpgradeFails, &cut_down(self.helm, &render)?, held).await
    }

    async fn secrets(&self) -> Result<Vec<Option<Value>>> {
        let secrets = self
            .lasting()
            .filter(|object| object["kind"] == "Secret")
            .map(|secret| crate::engine::objects::stored(self.bench.session, secret));
        let stored = futures_util::future::try_join_all(secrets).await?;
        self.bench.ledger.learn(stored.iter().flatten());
        Ok(stored)
    }
}
