//! One life cycle of a release: install, look, upgrade to the next patch, uninstall.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::bench::Bench;
use super::room::cut_down;
use super::variants::Tried;
use crate::engine::StandIns;
use crate::engine::helm::{HelmProgram, program};
use crate::host::command::Command;
use crate::judge::gate::{Fault, Origin, pods, releases};
use crate::model::caller::{Caller, asks_for_an_authority, may_write};
use crate::model::error::Result;
use crate::model::observation::HelmRun;
use crate::model::rendered::Render;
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

    /// Tells whether the hooks ran, and nothing went wrong with the release.
    pub async fn run(&mut self) -> Result<bool> {
        let (bench, values) = (self.bench, &self.tried.variant.values);
        let mut calls = bench.session.follow_pod_calls();
        if let Ran::Refused(error) = self.install(&self.chart.clone(), values).await? {
            let fault = releases::failed(Rule::Rejected, &error);
            // What its own webhook refused is told by the cause, where there is one.
            let known = self.faults.len();
            if error.contains("failed calling webhook") {
                self.look().await?;
            }
            self.faults.extend((self.faults.len() == known).then_some(fault));
            return Ok(false);
        }
        if !self.look().await? {
            return Ok(false);
        }
        let fresh = self.fresh_state().await?;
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
        let has_sound_hooks =
            self.runs_hooks && self.faults.iter().all(|fault| fault.finding.severity < Severity::Error);
        self.upgrade_from_previous(&fresh).await.map(|()| has_sound_hooks)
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
    pub async fn again_if_too_early(&mut self, error: String, chart: &Path, values: &Values) -> Result<Ran> {
        if !error.contains("failed calling webhook") && !error.contains("conversion webhook") {
            return Ok(Ran::Refused(error));
        }
        self.bench.session.podless(self.lasting()).await?;
        self.settle().await?;
        self.helm_does(self.with_chart(self.helm.applying("upgrade"), chart, values)?).await
    }

    pub fn with_chart(&self, command: Command, chart: &Path, values: &Values) -> Result<Command> {
        // The dry runs have had every object validated, and fetching the schema again is much of Helm's time.
        let validation = self.helm.applies_server_side().then_some("--disable-openapi-validation");
        Ok(self.with_release(command.args(validation).args(self.helm.values(values)?)).arg(chart))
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

    async fn uninstall(&mut self) -> Result<()> {
        self.faults.extend(self.bench.stop_programs().await?);
        self.stand_ins.iter().for_each(StandIns::linger);
        if let Ran::Refused(error) = self.helm_does(self.with_release(self.helm.command(["uninstall"]))).await? {
            self.faults.push(releases::failed(Rule::UninstallFailed, &error));
        }
        Ok(())
    }
}
