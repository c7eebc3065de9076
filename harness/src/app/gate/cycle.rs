//! One life cycle of a release: install, look, upgrade to the next patch, uninstall.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::bench::{Bench, only_under};
use super::variants::Tried;
use crate::engine::StandIns;
use crate::engine::helm::{HelmProgram, chart, program};
use crate::host::command::Command;
use crate::judge::gate::{Fault, Origin, pods, releases, scaling, upgrades};
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::evidence::HeldCount;
use crate::model::object::Json;
use crate::model::observation::HelmRun;
use crate::model::rendered::{HPA, Render, find};
use crate::model::rule::{Rule, Severity};
use crate::model::values::Values;

pub struct Cycle<'a> {
    pub bench: &'a Bench<'a>,
    pub helm: &'a HelmProgram,
    pub tried: &'a Tried,
    /// Without what the server is known to refuse.
    pub objects: Render,
    pub chart: PathBuf,
    /// Real pods answer and are waited for. The gate's own values would not get them running.
    pub is_real: bool,
    pub runs_hooks: bool,
    pub stand_ins: Option<StandIns>,
    pub faults: Vec<Fault>,
}

/// How a Helm command ended.
pub enum Ran {
    Well,
    Refused(String),
    /// It was stopped, and the fault is noted.
    HookStuck,
}

impl<'a> Bench<'a> {
    /// Under every Helm for the given values. For others, under the older ones only where the newest finds an error.
    pub async fn life_cycles(&'a self, tried: &'a Tried) -> Result<Vec<Fault>> {
        let (mut faults, variant) = (Vec::<Fault>::new(), &tried.variant);
        let is_new_error = |fault: &Fault| {
            fault.severity(variant.origin.min(Origin::Switch)) == Severity::Error && !self.ledger.knows(fault, variant)
        };
        for (index, helm) in self.helms.iter().rev().enumerate() {
            let has_previous = self.target.chart().is_some_and(|chart| matches!(chart.previous, Some(Ok(_))));
            let was_cut_down = tried
                .render
                .iter()
                .any(|rendered| self.is_refused(rendered, self.helms.last()) && !self.is_refused(rendered, Some(helm)));
            if index == 0
                || variant.is_base
                || variant.origin == Origin::Given
                || has_previous
                || was_cut_down
                || faults.iter().any(is_new_error)
            {
                faults.extend(self.life_cycle(helm, tried).await?.into_iter().map(|fault| only_under(helm, fault)));
            }
        }
        Ok(faults)
    }

    pub async fn life_cycle(&'a self, helm: &'a HelmProgram, tried: &'a Tried) -> Result<Vec<Fault>> {
        let Some(mut cycle) = Cycle::new(self, helm, tried).await? else {
            return Ok(vec![Fault::not_checked(
                "it was not installed, since it reaches beyond its namespace; that needs --allow-cluster-wide",
            )]);
        };
        cycle.run().await?;
        let left_out: Render =
            tried.render.iter().filter(|rendered| self.is_refused(rendered, Some(helm))).cloned().collect();
        cycle.faults.retain(|fault| !left_out.iter().any(|missing| follows_from(fault, &missing.object)));
        Ok(cycle.faults)
    }
}

/// Whether a fault only comes of an object having been left out.
pub fn follows_from(fault: &Fault, missing: &Value) -> bool {
    let is_named = fault.finding.message.contains(missing.name());
    fault.finding.object == Some(missing.label())
        || match fault.rule() {
            Rule::HpaCannotScale => crate::model::rendered::pod_template(missing).is_some() && is_named,
            Rule::NoPods => {
                ["ServiceAccount", "PriorityClass", "RuntimeClass"].contains(&missing.text("/kind")) && is_named
            }
            Rule::WebhookUnreachable => {
                ["Service", "Secret", "Deployment", "StatefulSet", "DaemonSet"].contains(&missing.text("/kind"))
            }
            _ => false,
        }
}

impl<'a> Cycle<'a> {
    /// None where the cluster is another's, and the release would reach beyond its namespace.
    pub async fn new(bench: &'a Bench<'a>, helm: &'a HelmProgram, tried: &'a Tried) -> Result<Option<Self>> {
        let objects = bench.accepted(&tried.render, helm);
        for rendered in objects.iter().filter(|_| !bench.may_reach_beyond) {
            if !bench.may_create(rendered).await? {
                return Ok(None);
            }
        }
        let own = bench.target.chart().map(|chart| chart.current.clone()).unwrap_or_default();
        let chart = if objects.len() == tried.render.len() { own } else { cut_down(helm, &objects)? };
        let is_real = bench.has_real_nodes && (tried.variant.origin <= Origin::Ci);
        Ok(Some(Self {
            bench,
            helm,
            tried,
            objects,
            chart,
            is_real,
            runs_hooks: is_real || !bench.has_real_nodes,
            stand_ins: None,
            faults: Vec::new(),
        }))
    }

    pub fn is_cut_down(&self) -> bool {
        self.objects.len() != self.tried.render.len()
    }

    async fn run(&mut self) -> Result<()> {
        let (bench, values) = (self.bench, &self.tried.variant.values);
        let hooks = || self.objects.iter().filter(|rendered| rendered.is_hook() && !rendered.is_test());
        let hooks_key = (self.helm.wanted, bench.noise().digests(hooks()));
        let leave_nothing =
            hooks().all(|hook| hook.annotation("helm.sh/hook-delete-policy").contains("hook-succeeded"));
        self.runs_hooks &= self.is_real || !(leave_nothing && bench.memory.locked().sound_hooks.contains(&hooks_key));
        let ran_hooks = self.runs_hooks;
        let mut calls = bench.session.follow_pod_calls();
        if let Ran::Refused(error) = self.install(&self.chart.clone(), values).await? {
            let fault = releases::failed(Rule::Rejected, &error);
            // What its own webhook refused is told by the cause, where there is one.
            let known = self.faults.len();
            if error.contains("failed calling webhook") {
                self.look().await?;
            }
            self.faults.extend((self.faults.len() == known).then_some(fault));
            return Ok(());
        }
        if !self.look().await? {
            return Ok(());
        }
        let fresh = self.state().await?;
        if self.is_real
            && (self.tried.variant.origin == Origin::Given || self.tried.variant.is_base)
            && !self.is_cut_down()
        {
            self.test().await?;
        }
        for (account, troubled) in bench.session.pod_calls(&mut calls).await?.into_iter().filter(|_| self.is_real) {
            self.faults.extend(troubled.iter().map(|call| pods::call(&format!("ServiceAccount/{account}"), call)));
        }
        self.upgrade_to_next_patch().await?;
        self.uninstall().await?;
        if ran_hooks && self.runs_hooks && self.faults.iter().all(|fault| fault.finding.severity < Severity::Error) {
            bench.memory.locked().sound_hooks.insert(hooks_key);
        }
        self.upgrade_from_previous(&fresh).await
    }

    /// On a clean cluster. A hook that is stuck is noted, and the install is made again without hooks.
    pub async fn install(&mut self, chart: &Path, values: &Values) -> Result<Ran> {
        let bench = self.bench;
        let mut kinds = bench.foreign_kinds(&self.objects).await?;
        loop {
            self.stand_ins = None;
            bench.make_room(&self.objects, &kinds).await?;
            self.stand_ins = if self.is_real { None } else { bench.stand_ins() };
            let install = self.with_chart(self.helm.applying("install"), chart, values)?;
            match self.helm_does(install).await? {
                Ran::HookStuck => self.runs_hooks = false,
                Ran::Refused(error) => {
                    // Seeing one of a third party's kinds, a chart may render further ones.
                    let mut more = releases::unknown_kinds(&error);
                    more.retain(|(api_version, kind)| {
                        bench.is_third_partys(api_version)
                            && !self.objects.iter().any(|rendered| {
                                !rendered.is_in_crds_folder() && rendered.object["spec"]["names"]["kind"] == *kind
                            })
                    });
                    if more.is_subset(&kinds) || !bench.session.cluster().is_ours() {
                        return self.again_if_too_early(error, chart, values).await;
                    }
                    kinds.extend(more);
                }
                Ran::Well => return Ok(Ran::Well),
            }
        }
    }

    /// Whether a release's own webhook is up in time for its other objects is a race, which must not decide a result.
    async fn again_if_too_early(&mut self, error: String, chart: &Path, values: &Values) -> Result<Ran> {
        if !error.contains("failed calling webhook") && !error.contains("conversion webhook") {
            return Ok(Ran::Refused(error));
        }
        self.bench.session.podless(self.lasting()).await?;
        self.settle().await?;
        self.helm_does(self.with_chart(self.helm.applying("upgrade"), chart, values)?).await
    }

    pub fn with_chart(&self, command: Command, chart: &Path, values: &Values) -> Result<Command> {
        Ok(self.with_release(command.args(self.helm.values(values)?)).arg(chart))
    }

    pub fn with_release(&self, command: Command) -> Command {
        let limit = if self.bench.has_real_nodes { "--timeout=5m" } else { "--timeout=2m" };
        command.args((!self.runs_hooks).then_some("--no-hooks")).args([limit, "--", self.bench.target.release()])
    }

    pub async fn helm_does(&mut self, command: Command) -> Result<Ran> {
        let session = self.bench.session;
        let ended = tokio::select! {
            output = program::run(command, Duration::from_mins(20)) => Ok(output?),
            stuck = session.stuck_hook(), if self.runs_hooks => Err(stuck?),
        };
        session.note_release(self.bench.target.release()).await?;
        match ended {
            Ok(output) => Ok(HelmRun::from_output(&output.end, output.stderr).error.map_or(Ran::Well, Ran::Refused)),
            Err(stuck) => {
                self.faults.extend(Some(pods::podless(&stuck, &self.objects)));
                Ok(Ran::HookStuck)
            }
        }
    }

    /// The objects that stay after the install.
    pub fn lasting(&self) -> impl Iterator<Item = &Value> {
        self.objects
            .iter()
            .filter(|rendered| !rendered.is_hook() || !(rendered.is_test() || rendered.kind() == "Job"))
            .map(|rendered| &rendered.object)
    }

    pub async fn settle(&self) -> Result<()> {
        match &self.stand_ins {
            Some(stand_ins) => stand_ins.settle(self.lasting()).await,
            None => Ok(()),
        }
    }

    /// Whether Helm ran into a CA that was replaced only because the chart's own key is out of sight.
    pub fn is_our_conflict(&self, error: &str) -> bool {
        error.contains("conflict")
            && error.contains("caBundle")
            && self.stand_ins.as_ref().is_some_and(StandIns::replaced_a_real_authority)
    }

    /// False where the release is in no state to go on.
    async fn look(&mut self) -> Result<bool> {
        let (faults, goes_on) = self
            .bench
            .look(&self.objects, &self.lasting().collect::<Vec<_>>(), self.stand_ins.as_ref(), self.is_real)
            .await?;
        self.faults.extend(faults);
        if goes_on && (self.tried.variant.origin <= Origin::Ci) {
            self.faults.extend(self.bench.use_release(Rule::Rejected).await?);
        }
        Ok(goes_on)
    }

    async fn test(&mut self) -> Result<()> {
        let test = self.helm.command(["test", "--timeout=5m", "--", self.bench.target.release()]);
        if self.objects.iter().any(|rendered| rendered.is_test())
            && let Ran::Refused(error) = self.helm_does(test).await?
        {
            self.faults.push(Fault::new(Rule::TestFailed, error).fix("rerun with --keep, and read the test pod's log"));
        }
        Ok(())
    }

    /// Has each HPA's target scaled, as it would be by the time of an upgrade.
    pub async fn hold_counts(&self, objects: &[&Value]) -> Result<Vec<HeldCount>> {
        let mut held = Vec::new();
        let is_sound = |hpa: &Value| {
            !self.faults.iter().any(|fault| {
                fault.finding.field.as_deref() == Some("spec.scaleTargetRef")
                    && fault.finding.object == Some(hpa.label())
            })
        };
        for hpa in objects
            .iter()
            .filter(|object| object["kind"] == HPA && is_sound(object) && self.bench.session.cluster().is_ours())
        {
            // Where the template leaves the count alone, there is nothing to fight over.
            let fixed = objects
                .iter()
                .find(|object| object.label() == scaling::target_of(hpa) && object["spec"]["replicas"].is_number());
            if let Some(target) = fixed {
                held.extend(self.bench.session.hold_count(hpa, target).await?);
            }
        }
        Ok(held)
    }

    /// An upgrade, with a fight over the replicas told apart from its other failures. False where it did not go through.
    pub async fn upgrade(&mut self, rule: Rule, chart: &Path, mut held: Vec<HeldCount>) -> Result<bool> {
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
        if let Ran::Refused(error) = &ran {
            self.faults.push(releases::failed(rule, error));
        }
        for held in held.iter().filter(|_| matches!(ran, Ran::Well)) {
            let now =
                self.bench.session.stored(&held.target).await?.and_then(|stored| stored["spec"]["replicas"].as_u64());
            self.faults
                .extend(now.filter(|now| *now != held.count).map(|now| scaling::replicas_conflict(held, Some(now))));
        }
        self.runs_hooks &= !matches!(ran, Ran::HookStuck);
        self.settle().await?;
        Ok(matches!(ran, Ran::Well))
    }

    async fn upgrade_to_next_patch(&mut self) -> Result<()> {
        let Some(next) = self.next_patch().await? else { return Ok(()) };
        let held = self.hold_counts(&self.lasting().collect::<Vec<_>>()).await?;
        let before = self.secrets().await?;
        // The next version's images do not exist yet, so real hooks could not run.
        let (runs_hooks, is_real) = (self.runs_hooks, self.is_real);
        self.runs_hooks &= !is_real;
        if self.upgrade(Rule::NextUpgradeFails, &next, held).await? && !self.is_cut_down() {
            // A Secret may hold the version, so only a second upgrade with no change at all shows that it is unstable.
            let after = self.secrets().await?;
            if !upgrades::altered_secrets(&before, &after).is_empty()
                && self.upgrade(Rule::NextUpgradeFails, &next, Vec::new()).await?
            {
                self.faults.extend(upgrades::altered_secrets(&after, &self.secrets().await?));
            }
        }
        if is_real {
            // Back to images that exist, for the hooks of the uninstall.
            self.helm_does(self.with_chart(self.helm.applying("upgrade"), &self.chart, &self.tried.variant.values)?)
                .await?;
            self.runs_hooks = runs_hooks;
        }
        Ok(())
    }

    async fn next_patch(&self) -> Result<Option<PathBuf>> {
        let Some(chart) = self.bench.target.chart() else { return Ok(None) };
        if !self.is_cut_down() {
            return Ok(Some(chart.next.clone()));
        }
        let renderer = crate::engine::helm::Renderer::new(self.helm, &chart.next)?;
        let Ok(mut render) =
            renderer.live(self.bench.renderer_helm(), self.bench.target.release(), &self.tried.variant.values).await?
        else {
            return Ok(None);
        };
        render.retain(|next| self.objects.iter().any(|kept| kept.identity() == next.identity()));
        render.extend(self.objects.iter().filter(|rendered| rendered.is_in_crds_folder()).cloned());
        cut_down(self.helm, &render).map(Some)
    }

    async fn secrets(&self) -> Result<Vec<Option<Value>>> {
        let secrets =
            self.lasting().filter(|object| object["kind"] == "Secret").map(|secret| self.bench.session.stored(secret));
        let stored = futures_util::future::try_join_all(secrets).await?;
        self.bench.ledger.learn(stored.iter().flatten());
        Ok(stored)
    }

    async fn uninstall(&mut self) -> Result<()> {
        self.faults.extend(self.bench.stop_programs().await?);
        self.stand_ins.iter().for_each(StandIns::linger);
        if let Ran::Refused(error) = self.helm_does(self.with_release(self.helm.command(["uninstall"]))).await? {
            self.faults.push(releases::failed(Rule::UninstallFailed, &error));
        }
        Ok(())
    }
}

/// A chart of just these objects, so that the others can be installed beside one that is refused.
fn cut_down(helm: &HelmProgram, objects: &Render) -> Result<PathBuf> {
    let (crds, templates): (Vec<_>, Vec<_>) = objects.iter().partition(|rendered| rendered.is_in_crds_folder());
    let folder = chart::of_objects(helm, templates.iter().map(|rendered| &rendered.object))?;
    for (index, rendered) in crds.iter().enumerate() {
        crate::host::files::write(&folder.join(format!("crds/{index}.json")), rendered.object.to_string())?;
    }
    Ok(folder)
}

impl Bench<'_> {
    /// Without the refused objects, and without those whose CRD is refused.
    fn accepted(&self, render: &Render, helm: &HelmProgram) -> Render {
        let (refused, accepted): (Render, Render) =
            render.iter().cloned().partition(|rendered| self.is_refused(rendered, Some(helm)));
        accepted.into_iter().filter(|rendered| !refused.iter().any(|definition| definition.defines(rendered))).collect()
    }

    /// The third parties' kinds among these objects, each as its `apiVersion` and `kind`.
    pub async fn foreign_kinds(&self, objects: &Render) -> Result<BTreeSet<(String, String)>> {
        let is_defined = |rendered: &&std::sync::Arc<crate::model::rendered::Rendered>| {
            objects.iter().chain(&self.all_crds).any(|definition| definition.defines(rendered))
        };
        let foreign = objects
            .iter()
            .filter(|rendered| self.is_third_partys(rendered.api_version()))
            .filter(|rendered| !is_defined(rendered));
        Ok(foreign.map(|rendered| (rendered.api_version().to_owned(), rendered.kind().to_owned())).collect())
    }

    /// Gives a release what a real cluster would: a clean slate, its namespaces, and CRDs for the kinds that it lacks.
    pub async fn make_room(&self, objects: &Render, kinds: &BTreeSet<(String, String)>) -> Result<()> {
        self.stop_programs().await?;
        self.clean_slate().await?;
        self.provide_namespaces(objects, objects).await?;
        if !kinds.is_empty() && self.session.cluster().is_ours() {
            self.session.stand_in_for_kinds(&(kinds - &self.session.served_kinds().await?)).await?;
        }
        self.session.prepare_nodes(objects.iter().map(|rendered| &rendered.object)).await
    }
}
