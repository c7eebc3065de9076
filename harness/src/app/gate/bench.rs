//! One job's place of work: a cluster that it has alone, the Helms, and what it has learnt so far.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::installs::{HookSet, InstallKey, Outcome};
use super::ledger::Ledger;
use super::target::Target;
use super::trials::Verdict;
use crate::engine::{Session, StandIns};
use crate::gate::probes::Checkpoint;
use crate::gate::rules::Fault;
use crate::helm::{HelmProgram, Renderer};
use crate::model::Locked;
use crate::model::error::{Error, Result};
use crate::model::kinds::{self, ApiKind};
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
    /// What all the chart's CRDs that have been seen so far define.
    pub defined: Mutex<BTreeSet<ApiKind>>,
    /// The namespaces that the gate made before any install, and that a chart therefore cannot make.
    pub own_namespaces: BTreeSet<String>,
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

    /// The majors render alike, so one renders for all. Before 3.13, `lookup` finds nothing outside an install.
    pub fn renderer_helm(&self) -> &HelmProgram {
        self.helms.iter().find(|helm| helm.can_look_up()).unwrap_or(&self.helms[0])
    }

    pub fn renderer(&self) -> Result<&Renderer> {
        self.renderer.as_ref().ok_or_else(|| Error::environment("plain manifests are not rendered"))
    }

    pub async fn render(&self, helm: &HelmProgram, values: &Values) -> Result<Result<Render, RenderFailure>> {
        let render = self.renderer()?.live(helm, self.target.release(), values).await?;
        render.iter().for_each(|render| self.ledger.learn(render.iter().map(|rendered| &rendered.object)));
        let defines = |name: &str| self.target.chart().is_some_and(|chart| chart.defines(name));
        Ok(render.map(|render| [&self.crds[..], &render].concat()).map_err(|failure| failure.diagnosed(defines)))
    }

    pub fn is_third_partys(&self, api_version: &str) -> bool {
        !kinds::is_built_in(group_of(api_version)) && !self.groups.contains(group_of(api_version))
    }

    pub fn is_optional(&self, label: &str) -> bool {
        self.memory.locked().optional.contains(label)
    }

    /// Why an object must not be written on a cluster that the user named, if it must not.
    pub async fn off_limits(&self, rendered: &Rendered) -> Result<Option<&'static str>> {
        Ok(
            if self.session.cluster().capabilities.writes_cluster_wide
                || crate::gate::probes::objects::stays_inside(self.session, &rendered.object).await?
            {
                None
            } else if !self.may_reach_beyond {
                Some("lies beyond the namespace; that needs --allow-cluster-wide")
            } else {
                // Helm passes over a CRD of `crds/` that is there already.
                let is_taken = !rendered.is_in_crds_folder()
                    && crate::gate::probes::objects::is_the_users(self.session, &rendered.object).await?;
                is_taken.then_some("has a namesake on this cluster, which is left alone")
            },
        )
    }

    /// For hooks and real pods.
    pub fn timeout(&self) -> Duration {
        self.target.config.timeout.unwrap_or(Duration::from_mins(if self.has_real_nodes { 5 } else { 2 }))
    }

    /// None where the API server cannot be led to them.
    pub fn stand_ins(&self) -> Option<StandIns> {
        StandIns::start(self.session).ok()
    }

    /// Gives an install the cluster as it was at the checkpoint.
    pub async fn clean_slate(&self) -> Result<()> {
        let was_dirty = std::mem::replace(&mut self.memory.locked().is_dirty, true);
        if was_dirty {
            crate::gate::probes::checkpoint::restore(self.session, &self.checkpoint).await?;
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

/// The note for an object that is [off limits](Bench::off_limits).
pub fn left_unapplied(rendered: &Rendered, why: &str) -> Fault {
    Fault::not_checked(format!("it was not applied, since it {why}")).on(&rendered.object)
}
