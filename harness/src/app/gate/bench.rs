//! One job's place of work: a cluster that it has alone, the Helms, and what it has learnt so far.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use super::installs::{HookSet, InstallKey, Outcome};
use super::ledger::Ledger;
use super::target::Target;
use super::trials::Verdict;
use crate::engine::helm::{HelmProgram, Renderer};
use crate::engine::probes::Checkpoint;
use crate::engine::{Session, StandIns};
use crate::judge::gate::Fault;
use crate::model::Locked;
use crate::model::error::{Error, Result};
use crate::model::object::group_of;
use crate::model::rendered::{Noise, Render, RenderFailure, Rendered};
use crate::model::values::Values;
use crate::model::version::Minor;
use crate::plan::gate::GateJob;

pub struct Bench<'a> {
    pub session: &'a Session<'a>,
    pub job: &'a GateJob,
    pub target: &'a Target,
    pub ledger: &'a Ledger<'a>,
    /// Oldest first. Empty for plain manifests.
    pub helms: Vec<HelmProgram>,
    pub renderer: Option<Renderer>,
    /// The API groups of the bare server.
    pub groups: BTreeSet<String>,
    pub checkpoint: Checkpoint,
    /// False on another's cluster, unless the user allows more.
    pub may_reach_beyond: bool,
    pub has_real_nodes: bool,
    pub noise: OnceLock<Noise>,
    /// Those of `crds/`, which Helm installs before it renders.
    pub crds: Render,
    /// With those of the dependencies that are off.
    pub all_crds: Render,
    pub memory: Mutex<Memory>,
}

/// What spares doing work twice.
#[derive(Default)]
pub struct Memory {
    /// By the object's digest.
    pub verdicts: HashMap<u64, Arc<Verdict>>,
    /// The objects that were really created since the cluster was last clean.
    pub supplied: HashSet<String>,
    pub is_dirty: bool,
    /// The sets of hooks that have been through a whole life cycle.
    pub sound_hooks: HashSet<HookSet>,
    pub done_ahead: HashMap<InstallKey, Result<Outcome>>,
    /// The objects that the base does not render, and other values do.
    pub optional: HashSet<String>,
}

impl Bench<'_> {
    /// Takes over what another bench of the same job has found out about the chart.
    pub fn learn_from(&mut self, other: &Bench) {
        (self.noise, self.crds, self.all_crds) = (other.noise.clone(), other.crds.clone(), other.all_crds.clone());
        let (own, others) = (&mut *self.memory.locked(), other.memory.locked());
        (own.verdicts, own.optional) = (others.verdicts.clone(), others.optional.clone());
    }

    pub fn minor(&self) -> Minor {
        self.session.cluster().minor()
    }

    pub fn noise(&self) -> &Noise {
        self.noise.get_or_init(Noise::default)
    }

    /// The majors render alike, so one renders for all.
    pub fn renderer_helm(&self) -> &HelmProgram {
        &self.helms[0]
    }

    pub fn renderer(&self) -> Result<&Renderer> {
        self.renderer.as_ref().ok_or_else(|| Error::environment("plain manifests are not rendered"))
    }

    pub async fn render(&self, helm: &HelmProgram, values: &Values) -> Result<Result<Render, RenderFailure>> {
        let render = self.renderer()?.live(helm, self.target.release(), values).await?;
        render.iter().for_each(|render| self.ledger.learn(render.iter().map(|rendered| &rendered.object)));
        Ok(render.map(|render| [&self.crds[..], &render].concat()))
    }

    pub fn is_third_partys(&self, api_version: &str) -> bool {
        group_of(api_version).contains('.') && !self.groups.contains(group_of(api_version))
    }

    pub fn is_optional(&self, label: &str) -> bool {
        self.memory.locked().optional.contains(label)
    }

    pub async fn may_create(&self, rendered: &Rendered) -> Result<bool> {
        Ok(self.may_reach_beyond || self.session.stays_inside(&rendered.object).await?)
    }

    /// None where the API server cannot be led to them.
    pub fn stand_ins(&self) -> Option<StandIns> {
        StandIns::start(self.session).ok()
    }

    /// Gives an install the cluster as it was at the checkpoint.
    pub async fn clean_slate(&self) -> Result<()> {
        let was_dirty = std::mem::replace(&mut self.memory.locked().is_dirty, true);
        if was_dirty {
            self.session.restore(&self.checkpoint).await?;
        }
        self.memory.locked().supplied.clear();
        Ok(())
    }

    /// For renders and dry runs that come after an install, and must not see what that has left.
    pub async fn as_before_any_install(&self) -> Result<()> {
        self.clean_slate().await?;
        self.supply(&self.crds, &self.crds).await
    }
}

pub fn only_under(helm: &HelmProgram, mut fault: Fault) -> Fault {
    fault.finding.helm = [helm.wanted].into();
    fault
}

/// The note for an object that [`Bench::may_create`] turns down.
pub fn left_unapplied(rendered: &Rendered) -> Fault {
    Fault::not_checked("it was not applied, since it lies beyond the namespace; that needs --allow-cluster-wide")
        .about(rendered.label())
}
