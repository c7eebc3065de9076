//! One Helm release on the job's cluster: what it is made of, and how a Helm command on it ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::cluster::TestCluster;
use super::health::Installed;
use super::sparing::Spared;
use crate::engine::StandIns;
use crate::engine::pod_starter::{PodStarter, WaitingHook};
use crate::gate::evidence::{Check, Checked};
use crate::gate::facts::{After, Fact, HookLack, Makers};
use crate::gate::probes::hooks;
use crate::gate::variants::{Origin, RenderedVariant, Variant};
use crate::helm::failure::HelmFailure;
use crate::helm::{HelmProgram, chart, program};
use crate::host::command::Command;
use crate::model::caller::{Caller, asks_for_an_authority, may_write};
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::pod::{PodTemplate, needs};
use crate::model::rendered::{Render, Rendered, find};
use crate::model::stage::Stage;
use crate::model::values::Values;
use crate::model::version::Minor;

/// What is to be installed. It holds nothing of a cluster, so a spare can take it.
#[derive(Clone)]
pub struct InstallPlan {
    pub whole: RenderedVariant,
    /// Without what the server is known to reject.
    pub accepted: Render,
    /// Those under `crds/`, of disabled dependencies too.
    pub crds: Render,
    /// The objects that only other values render.
    pub optional: Arc<[ObjectId]>,
    pub leaves_hooks_out: bool,
    pub spared: Spared,
}

#[derive(Clone)]
pub struct Release<'a> {
    pub cluster: &'a TestCluster<'a>,
    pub helm: &'a HelmProgram,
    pub plan: &'a InstallPlan,
    pub objects: Render,
    /// The user's own, unless objects had to be left out.
    pub chart: PathBuf,
    /// Real pods answer and are waited for. The gate's own values would not get them running.
    pub has_real_pods: bool,
    pub runs_hooks: bool,
    /// There from the install on. The next install can start only once every copy is dropped.
    pub stand_ins: Option<Arc<StandIns>>,
}

/// How a Helm command ended.
pub enum Ended {
    Succeeded,
    Failed(Box<HelmFailure>),
    /// It was stopped, since a hook can never end, for these causes.
    HookStuck(Vec<Fact>),
    /// It would have written what it must not on a cluster that the user named.
    OffLimits(String),
}

impl Ended {
    pub fn failure(&self) -> Option<&HelmFailure> {
        if let Self::Failed(failure) = self { Some(failure) } else { None }
    }

    /// Why an install did not go through, if it did not.
    pub fn why_not(&self) -> Option<String> {
        match self {
            Self::Failed(failure) => Some(failure.summary()),
            Self::OffLimits(why) => Some(why.clone()),
            Self::Succeeded | Self::HookStuck(_) => None,
        }
    }

    /// As the end of this stage.
    pub fn into_check(self, stage: Stage) -> Checked<Vec<Fact>> {
        match self {
            Self::Succeeded => Checked::ran(Vec::new()),
            Self::Failed(failure) => Checked::ran(vec![Fact::failed(stage, *failure)]),
            Self::HookStuck(facts) => Checked::ran(facts),
            Self::OffLimits(why) => Checked::skipped(why),
        }
    }
}

impl<'a> Release<'a> {
    /// Is skipped where the release must not be installed on this cluster.
    pub async fn new(cluster: &'a TestCluster<'a>, helm: &'a HelmProgram, plan: &'a InstallPlan) -> Check<Self> {
        for rendered in plan.accepted.iter().filter(|rendered| !rendered.is_test()) {
            if let Some(why) = cluster.off_limits(rendered).await? {
                return Ok(Checked::skipped(why));
            }
        }
        let has_real_pods = cluster.has_real_nodes && plan.whole.variant.origin <= Origin::Ci;
        let release = Self {
            cluster,
            helm,
            plan,
            objects: plan.accepted.clone(),
            chart: cluster.target().chart().map(|chart| chart.current.clone()).unwrap_or_default(),
            has_real_pods,
            runs_hooks: has_real_pods || !(cluster.has_real_nodes || plan.leaves_hooks_out),
            stand_ins: None,
        };
        Ok(Checked::ran(if release.is_cut_down() {
            release.of_only(plan.accepted.clone())?
        } else {
            Self { chart: release.lean(&release.chart)?, ..release }
        }))
    }

    /// A version of the chart, without the files that this install is spared.
    pub fn lean(&self, chart: &Path) -> Result<PathBuf> {
        self.cluster.chart_without(self.helm, chart, self.plan.spared.files.clone())
    }

    pub fn install_command(&self) -> Command {
        self.helm.applying("install").args((!self.plan.spared.standing.is_empty()).then_some("--skip-crds"))
    }

    /// With a chart of just these objects, so that they can be installed beside one that is rejected.
    pub fn of_only(self, objects: Render) -> Result<Self> {
        Ok(Self { chart: chart::of_objects(self.helm, objects.iter().map(AsRef::as_ref))?, objects, ..self })
    }

    pub fn without_hooks(self) -> Self {
        Self { runs_hooks: false, ..self }
    }

    pub fn variant(&self) -> &'a Variant {
        &self.plan.whole.variant
    }

    pub fn name(&self) -> &'a str {
        self.variant().release.as_deref().unwrap_or(self.cluster.target().release())
    }

    pub fn is_cut_down(&self) -> bool {
        self.objects.len() != self.plan.whole.render.len()
    }

    /// The objects that stay after the install.
    pub fn lasting(&self) -> Vec<&Value> {
        let stays = self
            .objects
            .iter()
            .filter(|rendered| !rendered.is_hook() || !(rendered.is_test() || rendered.kind() == "Job"));
        stays.map(|rendered| &rendered.object).collect()
    }

    /// For a look at these of its objects.
    pub(super) fn installed<'s>(&'s self, objects: Vec<&'s Value>) -> Installed<'s> {
        let (variant, stand_ins) = (self.variant(), self.stand_ins.as_deref());
        let hooks = self.objects.iter().map(|rendered| &rendered.object).filter(|object| object.is_hook()).collect();
        let Self { cluster, has_real_pods, runs_hooks: ran_hooks, .. } = *self;
        Installed { cluster, objects, hooks, ran_hooks, variant, stand_ins, has_real_pods }
    }

    pub fn makers(&self) -> Makers<'_> {
        Makers { objects: self.objects.iter().map(|rendered| &rendered.object).collect(), grants: &[] }
    }

    /// What the hooks of the commands since the last call have lacked on a simulated node.
    pub fn take_hook_lacks(&self, stage: Stage) -> Vec<Fact> {
        let waiting = self.cluster.pod_starter.iter().flat_map(PodStarter::take_hooks);
        waiting.flat_map(|waiting| self.lacks_of(waiting, stage)).collect()
    }

    fn lacks_of(&self, WaitingHook { hook, unmet }: WaitingHook, stage: Stage) -> Vec<Fact> {
        // A hook's name may be random, and its needs then tell which of the rendered ones it is.
        let needs = |object: &Value| PodTemplate::of(object).map(needs::of).unwrap_or_default();
        let is_alike =
            |own: &&Arc<Rendered>| own.is_hook() && unmet.iter().all(|unmet| needs(&own.object).contains(&unmet.need));
        let own = find(&self.objects, &ObjectId::of(&hook)).or_else(|| self.objects.iter().find(is_alike));
        let is_before_the_install = stage == Stage::Install && hook.hook_events().any(|event| event == "pre-install");
        let hook = own.map_or_else(|| ObjectId::of(&hook), |own| own.id());
        let lack = |unmet| Fact::HookLacks(HookLack { hook: hook.clone(), unmet, is_before_the_install }, stage);
        unmet.into_iter().map(lack).collect()
    }

    /// Ends only if the kubelet will never start a hook's pod.
    async fn refused_hook(&self) -> Result<Vec<Fact>> {
        let makers = self.makers();
        let waiting = hooks::refused(self.cluster.session, |unmet| self.cluster.may_come(&makers, unmet)).await?;
        let gap =
            Fact::gap(format!("the hooks were left out, since the pod of {} cannot start here", waiting.hook.label()));
        let is_first = waiting.hook.hook_events().any(|event| event.ends_with("-install"));
        let lacks = self.lacks_of(waiting, if is_first { Stage::Install } else { Stage::NextUpgrade });
        Ok(lacks.into_iter().chain([gap]).collect())
    }

    /// Returns once these objects' webhooks have their certificates.
    pub async fn settle(&self, objects: &[&Value]) -> Result<()> {
        match &self.stand_ins {
            Some(stand_ins) => stand_ins.settle(self.cluster.session.cluster(), objects.iter().copied()).await,
            None => Ok(()),
        }
    }

    /// Whether only `--force-conflicts` is lacking: an HPA holds the replica count, or Helm ran into a CA that no real
    /// program would have written.
    pub fn may_force(&self, failure: &HelmFailure) -> bool {
        let objects = || self.objects.iter().map(|rendered| &rendered.object);
        let has_a_writer =
            |caller: &Value| asks_for_an_authority(caller) || objects().any(|grant| may_write(grant, caller));
        let is_the_users_to_fill = self.variant().origin != Origin::Given
            && !objects().filter(|object| !Caller::all_in(object).is_empty()).any(has_a_writer);
        // The chart's own key may have been out of the stand-ins' sight.
        let is_ours = |stand_ins: &Arc<StandIns>| is_the_users_to_fill || stand_ins.replaced_a_real_authority();
        failure.conflict.replicas || (failure.conflict.ca_bundle && self.stand_ins.as_ref().is_some_and(is_ours))
    }

    /// Runs an install or an upgrade.
    pub async fn run_with(&self, command: Command, chart: &Path, values: &Values) -> Result<Ended> {
        // The dry runs have had every object validated, and fetching the schema again is much of Helm's time.
        // From 1.27 the server validates fields itself, and Helm fetches the schema only to learn that.
        let checks_nothing = self.helm.applies_server_side() || self.cluster.minor() >= Minor(27);
        let validation = checks_nothing.then_some("--disable-openapi-validation");
        self.run(self.naming_it(command.args(validation).args(self.helm.values(values)?)).arg(chart)).await
    }

    /// Ends a command with the release's name.
    pub fn naming_it(&self, command: Command) -> Command {
        let timeout = format!("--timeout={}ms", self.cluster.timeout().as_millis());
        command.args((!self.runs_hooks).then_some("--no-hooks")).args([&timeout, "--", self.name()])
    }

    pub async fn run(&self, command: Command) -> Result<Ended> {
        let (limit, start) = (self.cluster.timeout(), Instant::now());
        let ended = tokio::select! {
            output = program::run(command, Duration::from_mins(20).max(4 * limit)) => {
                HelmFailure::of(&output?).map_or(Ended::Succeeded, |failure| Ended::Failed(failure.into()))
            }
            // A hook fails in the same way whichever command runs it.
            podless = hooks::podless(self.cluster.session), if self.runs_hooks => {
                Ended::HookStuck(vec![Fact::PodsRejected(podless?, After::Install)])
            }
            facts = self.refused_hook(), if self.runs_hooks && self.cluster.has_real_nodes => Ended::HookStuck(facts?),
        };
        match (self.helm.stopped_write(), ended) {
            (Some(why), _) => Ok(Ended::OffLimits(why)),
            // A slow machine and a hook that never ends look the same.
            (None, Ended::Failed(failure)) if start.elapsed() >= limit && failure.may_be_a_timeout => {
                Err(Error::environment(format!("Helm gave up after {}", humantime::format_duration(limit)))
                    .evidence(failure.words)
                    .help("a hook may never end; if it is only slow, raise --timeout"))
            }
            (None, ended) => Ok(ended),
        }
    }
}
