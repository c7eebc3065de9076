//! One life cycle of a release: install, look, upgrade to the next patch, uninstall.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::bench::Bench;
use super::look::Installed;
use super::room::cut_down;
use super::variants::Tried;
use crate::engine::StandIns;
use crate::gate::rules::{Fault, Origin, pods, releases, webhooks};
use crate::helm::{HelmProgram, program};
use crate::host::command::Command;
use crate::model::addresses;
use crate::model::caller::{Caller, asks_for_an_authority, may_write};
use crate::model::error::{Error, Result};
use crate::model::kinds;
use crate::model::object::Json;
use crate::model::observation::HelmRun;
use crate::model::rendered::{Render, Rendered};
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
    /// Those for which an object was left out after all, when Helm failed on it.
    pub refusals: Vec<Fault>,
}

/// How a Helm command ended.
pub enum Ran {
    Well,
    Refused(String),
    /// It was stopped, and the fault is noted.
    HookStuck,
    /// It would have written what it must not on a cluster that the user named.
    OffLimits(String),
}

impl<'a> Cycle<'a> {
    /// Gives a note instead where the release must not be installed on this cluster.
    pub async fn new(bench: &'a Bench<'a>, helm: &'a HelmProgram, tried: &'a Tried) -> Result<Result<Self, Fault>> {
        let objects = bench.accepted(&tried.render, helm);
        for rendered in objects.iter().filter(|rendered| !rendered.is_test()) {
            if let Some(why) = bench.off_limits(rendered).await? {
                return Ok(Err(Fault::not_checked(format!("it was not installed, since {} {why}", rendered.label()))));
            }
        }
        let own = bench.target.chart().map(|chart| chart.current.clone()).unwrap_or_default();
        let chart = if objects.len() == tried.render.len() { own } else { cut_down(helm, &objects)? };
        let is_real = bench.has_real_nodes && (tried.variant.origin <= Origin::Ci);
        Ok(Ok(Self {
            bench,
            helm,
            tried,
            objects,
            chart,
            is_real,
            runs_hooks: is_real || !bench.has_real_nodes,
            stand_ins: None,
            faults: Vec::new(),
            refusals: Vec::new(),
        }))
    }

    pub fn is_cut_down(&self) -> bool {
        self.objects.len() != self.tried.render.len()
    }

    /// Tells whether the hooks ran, and nothing went wrong with the release.
    pub async fn run(&mut self) -> Result<bool> {
        let (bench, values) = (self.bench, &self.tried.variant.values);
        let mut calls = crate::gate::probes::objects::follow_pod_calls(bench.session);
        loop {
            let error = match self.install(&self.chart.clone(), values).await? {
                Ran::Refused(error) => error,
                Ran::OffLimits(why) => {
                    self.faults.push(Fault::not_checked(format!("it was not installed: {why}")));
                    return Ok(false);
                }
                Ran::Well | Ran::HookStuck => break,
            };
            let fault = releases::failed(Rule::Rejected, &error);
            // What its own webhook refused is told by the cause, where there is one.
            let known = self.faults.len();
            if error.contains("failed calling webhook") {
                self.look().await?;
            }
            if self.faults.len() > known {
                return Ok(false);
            }
            let culprits = self.culprits(&error);
            if culprits.is_empty() && self.is_cut_down() {
                // The gate wrote this chart, so if Helm cannot even render it, that says nothing of the user's.
                let render = self.helm.command(["template"]).args(self.helm.values(values)?).arg(&self.chart);
                render.read(Duration::from_mins(5)).await?;
            }
            self.refusals.push(match culprits.first() {
                Some(first) if self.asks_for_another_cluster(first, &fault) => {
                    Fault::not_checked(format!("this cluster lacks what the object needs: {}", fault.finding.message))
                        .on(&first.object)
                }
                Some(first) => fault.on(&first.object),
                None => fault,
            });
            if culprits.is_empty() {
                return Ok(false);
            }
            self.objects.retain(|rendered| {
                !culprits.iter().any(|culprit| Arc::ptr_eq(culprit, rendered) || culprit.defines(rendered))
            });
            self.chart = cut_down(self.helm, &self.objects)?;
        }
        if !self.look().await? {
            return Ok(false);
        }
        self.probe_install_order().await?;
        let fresh = self.fresh_state().await?;
        if self.is_real
            && (self.tried.variant.origin == Origin::Given || self.tried.variant.is_base)
            && !self.is_cut_down()
        {
            self.test().await?;
        }
        for (account, troubled) in crate::gate::probes::objects::pod_calls(bench.session, &mut calls)
            .await?
            .into_iter()
            .filter(|_| self.is_real)
        {
            self.faults.extend(troubled.iter().map(|call| pods::call(&format!("ServiceAccount/{account}"), call)));
        }
        self.upgrade_to_next_patch().await?;
        self.uninstall().await?;
        let has_sound_hooks = self.runs_hooks
            && self.refusals.is_empty()
            && self.faults.iter().all(|fault| fault.finding.severity < Severity::Error);
        self.upgrade_from_previous(&fresh).await.map(|()| has_sound_hooks)
    }

    /// The objects that an install failed on. Helm sends Services side by side, so of two that clash either may be
    /// named, and the later one is taken.
    fn culprits(&self, error: &str) -> Render {
        let (named, all) = (releases::objects_in(error), || self.objects.iter());
        let clashes = |a: &Rendered, b: &Rendered| {
            a.kind() == "Service" && b.kind() == "Service" && addresses::clash(&a.object, &b.object)
        };
        let is_culprit = |(at, own): &(usize, &Arc<Rendered>)| {
            let rivals: Vec<_> =
                all().enumerate().filter(|(_, other)| Arc::ptr_eq(own, other) || clashes(own, other)).collect();
            rivals.iter().any(|(_, rival)| named.contains(&rival.label())) && (rivals.len() == 1 || rivals[0].0 != *at)
        };
        all().enumerate().filter(is_culprit).map(|(_, rendered)| rendered.clone()).collect()
    }

    /// A dry run does not allocate, so only the install shows that an address or a port is not to be had here.
    fn asks_for_another_cluster(&self, service: &Arc<Rendered>, fault: &Fault) -> bool {
        let (field, is_borrowed) = (
            fault.finding.field.as_deref().unwrap_or_default(),
            !self.bench.session.cluster().capabilities.writes_cluster_wide,
        );
        let is_a_rival =
            |other: &Arc<Rendered>| !Arc::ptr_eq(other, service) && addresses::clash(&other.object, &service.object);
        (field.starts_with("spec.clusterIP") || (is_borrowed && field.ends_with("odePort")))
            && addresses::for_any_cluster(&service.object, is_borrowed).is_some()
            && !self.objects.iter().any(is_a_rival)
    }

    async fn probe_install_order(&mut self) -> Result<()> {
        let (session, has_webhooks) =
            (self.bench.session, self.lasting().any(|object| !object.items("/webhooks").is_empty()));
        let Some(stand_ins) = self.stand_ins.as_ref().filter(|_| has_webhooks) else { return Ok(()) };
        let mut in_order = crate::helm::release::release_manifest(session, self.bench.target.release()).await?;
        let hooks =
            || self.objects.iter().filter(|rendered| rendered.annotation("helm.sh/hook").contains("post-install"));
        // A hook that runs something may be there to wait for the webhook.
        if self.runs_hooks && !hooks().any(|hook| ["Job", "Pod"].contains(&hook.kind())) {
            in_order.extend(hooks().map(|hook| hook.object.clone()));
        }
        let blocked = crate::gate::probes::webhooks::blocked_at_install(session, stand_ins, &in_order).await?;
        self.faults.extend(blocked.iter().map(|blocked| {
            webhooks::blocks_install(&blocked.caller, &format!("{}: {}", blocked.object.label(), blocked.message))
        }));
        Ok(())
    }

    /// On a clean cluster. A hook that is stuck is noted, and the install is made again without hooks.
    pub async fn install(&mut self, chart: &Path, values: &Values) -> Result<Ran> {
        let bench = self.bench;
        let (mut kinds, mut has_raced) = (bench.foreign_kinds(&self.objects).await?, false);
        loop {
            if !has_raced {
                self.stand_ins = None;
                bench.make_room(&self.objects, &kinds).await?;
                self.stand_ins = if self.is_real { None } else { bench.stand_ins() };
            }
            let install = self.with_chart(self.helm.applying("install"), chart, values)?;
            match self.helm_does(install).await? {
                Ran::HookStuck => (self.runs_hooks, has_raced) = (false, false),
                Ran::Refused(error) => {
                    let mut more = kinds::unmatched_in(&error);
                    has_raced = !has_raced && crate::engine::crds::came_to_serve(bench.session, &more).await?;
                    if has_raced {
                        continue;
                    }
                    // Seeing one of a third party's kinds, a chart may render further ones.
                    more.retain(|(api_version, kind)| {
                        bench.is_third_partys(api_version)
                            && !self.objects.iter().any(|rendered| rendered.object["spec"]["names"]["kind"] == *kind)
                    });
                    if more.is_subset(&kinds) || !bench.session.cluster().capabilities.writes_cluster_wide {
                        return self.again_if_too_early(error, chart, values).await;
                    }
                    kinds.extend(more);
                }
                ended @ (Ran::Well | Ran::OffLimits(_)) => return Ok(ended),
            }
        }
    }

    /// Whether a release's own webhook is up in time for its other objects is a race, which is worth a warning and must
    /// not decide more.
    pub async fn again_if_too_early(&mut self, error: String, chart: &Path, values: &Values) -> Result<Ran> {
        if !error.contains("failed calling webhook") && !error.contains("conversion webhook") {
            return Ok(Ran::Refused(error));
        }
        crate::gate::probes::pods::podless(self.bench.session, self.lasting()).await?;
        self.settle().await?;
        let ran = self.helm_does(self.with_chart(self.helm.applying("upgrade"), chart, values)?).await?;
        let is_named = |caller: &Caller| match caller.webhook {
            Some(webhook) => error.contains(&format!("failed calling webhook {}", webhook["name"])),
            None => caller
                .service()
                .is_some_and(|(_, service)| error.contains("conversion webhook") && error.contains(service)),
        };
        let caller = self.objects.iter().find(|rendered| Caller::all_in(&rendered.object).iter().any(is_named));
        if let (Ran::Well, Some(caller)) = (&ran, caller) {
            self.faults.push(webhooks::blocks_install(&caller.object, &error));
        }
        Ok(ran)
    }

    pub fn with_chart(&self, command: Command, chart: &Path, values: &Values) -> Result<Command> {
        // The dry runs have had every object validated, and fetching the schema again is much of Helm's time.
        let validation = self.helm.applies_server_side().then_some("--disable-openapi-validation");
        Ok(self.with_release(command.args(validation).args(self.helm.values(values)?)).arg(chart))
    }

    pub fn with_release(&self, command: Command) -> Command {
        self.with_deadline(command.args((!self.runs_hooks).then_some("--no-hooks")))
    }

    fn with_deadline(&self, command: Command) -> Command {
        command
            .arg(format!("--timeout={}ms", self.bench.timeout().as_millis()))
            .args(["--", self.bench.target.release()])
    }

    pub async fn helm_does(&mut self, command: Command) -> Result<Ran> {
        let (session, limit, start) = (self.bench.session, self.bench.timeout(), Instant::now());
        let ended = tokio::select! {
            output = program::run(command, Duration::from_mins(20).max(4 * limit)) => Ok(output?),
            stuck = crate::gate::probes::pods::stuck_hook(session), if self.runs_hooks => Err(stuck?),
        };
        if let Some(why) = self.helm.stopped_write() {
            return Ok(Ran::OffLimits(why));
        }
        match ended.map(|output| HelmRun::from_output(&output.end, output.stderr).error) {
            Ok(None) => Ok(Ran::Well),
            // A slow machine and a hook that never ends look the same.
            Ok(Some(error)) if start.elapsed() >= limit && !releases::names_a_cause(&error) => {
                Err(Error::environment(format!("Helm gave up after {}", humantime::format_duration(limit)))
                    .evidence(error)
                    .help("a hook may never end; if it is only slow, raise --timeout"))
            }
            Ok(Some(error)) => Ok(Ran::Refused(error)),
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
            Some(stand_ins) => stand_ins.settle(self.bench.session.cluster(), self.lasting()).await,
            None => Ok(()),
        }
    }

    /// Whether Helm ran into a CA that no real program would have written: the chart's own key was out of sight, or
    /// these values leave the CA for the user to fill in.
    pub fn is_our_conflict(&self, error: &str) -> bool {
        let objects = || self.objects.iter().map(|rendered| &rendered.object);
        let has_a_writer =
            |caller: &Value| asks_for_an_authority(caller) || objects().any(|grant| may_write(grant, caller));
        let is_the_users_to_fill = self.tried.variant.origin != Origin::Given
            && !objects().filter(|object| !Caller::all_in(object).is_empty()).any(has_a_writer);
        error.contains("conflict")
            && error.contains("caBundle")
            && self
                .stand_ins
                .as_ref()
                .is_some_and(|stand_ins| is_the_users_to_fill || stand_ins.replaced_a_real_authority())
    }

    /// False where the release is in no state to go on.
    async fn look(&mut self) -> Result<bool> {
        let installed = Installed {
            render: &self.objects,
            objects: &self.lasting().collect::<Vec<_>>(),
            variant: &self.tried.variant,
            stand_ins: self.stand_ins.as_ref(),
            is_real: self.is_real,
        };
        let (faults, goes_on) = self.bench.look(installed).await?;
        self.faults.extend(faults);
        if goes_on && (self.tried.variant.origin <= Origin::Ci) {
            self.faults.extend(
                self.bench.use_release(Rule::Rejected, self.tried.variant.is_base && !self.is_cut_down()).await?,
            );
        }
        Ok(goes_on)
    }

    async fn test(&mut self) -> Result<()> {
        let test = self.with_deadline(self.helm.command(["test"]));
        if self.objects.iter().any(|rendered| rendered.is_test()) {
            let fault = match self.helm_does(test).await? {
                Ran::Refused(error) => {
                    Fault::new(Rule::TestFailed, error).fix("rerun with --keep, and read the test pod's log")
                }
                Ran::OffLimits(why) => Fault::not_checked(format!("its tests were not run: {why}")),
                Ran::Well | Ran::HookStuck => return Ok(()),
            };
            self.faults.push(fault);
        }
        Ok(())
    }

    async fn uninstall(&mut self) -> Result<()> {
        self.faults.extend(self.bench.stop_programs().await?);
        self.stand_ins.iter().for_each(StandIns::linger);
        let ran = self.helm_does(self.with_release(self.helm.command(["uninstall"]))).await?;
        self.note_failure(Rule::UninstallFailed, &ran);
        Ok(())
    }

    /// `rule` is that of the command.
    pub fn note_failure(&mut self, rule: Rule, ran: &Ran) {
        self.faults.extend(match ran {
            Ran::Refused(error) => Some(releases::failed(rule, error)),
            Ran::OffLimits(why) => Some(Fault::not_checked(format!("{rule} was not looked for: {why}"))),
            Ran::Well | Ran::HookStuck => None,
        });
    }
}
