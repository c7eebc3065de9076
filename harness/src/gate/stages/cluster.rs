//! The cluster that a job has to itself, with its Helms, and the state that each install starts from.

use std::collections::HashMap;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::prerequisites;
use super::third_parties::ThirdParties;
use crate::cluster::Capabilities;
use crate::engine::metrics::Metrics;
use crate::engine::objects;
use crate::engine::pod_starter::{Leave, PodStarter};
use crate::engine::{Session, StandIns, crds, nodes};
use crate::gate::evidence::Evidence;
use crate::gate::facts::{Maker, Makers, ServedResource};
use crate::gate::probes::checkpoint::Checkpoint;
use crate::gate::probes::{survey, tenancy};
use crate::gate::source::crds::RealCrds;
use crate::gate::source::target::Target;
use crate::helm::chart;
use crate::helm::{HelmProgram, Reach};
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::kinds::{self, ApiKind};
use crate::model::object::{Json, is_namespace_name};
use crate::model::object_id::ObjectId;
use crate::model::observation::Answer;
use crate::model::pod::needs::Unmet;
use crate::model::release::Provider;
use crate::model::rendered::{Render, Rendered};
use crate::model::stage::Stage;
use crate::model::step::ApplyMode;
use crate::model::version::{Helm, Minor};
use crate::plan::gate::GateJob;
use crate::redact::Redactor;

/// What is the same on a job's own cluster and on its spares.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub target: &'a Target,
    pub job: &'a GateJob,
    pub allow_cluster_wide: bool,
    pub redactor: &'a Mutex<Redactor>,
    pub crds: &'a RealCrds,
}

pub struct TestCluster<'a> {
    pub session: &'a Session<'a>,
    pub setup: Setup<'a>,
    /// Oldest first. Empty for plain manifests.
    pub helms: Vec<HelmProgram>,
    /// The API groups of the bare server.
    pub groups: BTreeSet<String>,
    pub served: Arc<BTreeSet<ServedResource>>,
    pub checkpoint: Checkpoint,
    pub third_parties: ThirdParties<'a>,
    /// None on real nodes.
    pub pod_starter: Option<PodStarter>,
    /// Is ready, and has no APIService until an HPA is tested. None where the server cannot be led to it.
    pub metrics: Option<Metrics>,
    /// The namespaces that the gate created before any install, and that a chart therefore cannot create.
    pub own_namespaces: BTreeSet<String>,
    pub has_real_nodes: bool,
    /// What dry runs have needed to be created. None until the cluster first departs from the checkpoint.
    supplied: Mutex<Option<HashSet<ObjectId>>>,
    /// The names of the CRDs that the last reset has put in place.
    standing: Mutex<BTreeSet<String>>,
    /// Copies of the chart, by the original and the files that each lacks.
    lean_charts: Mutex<HashMap<(PathBuf, BTreeSet<String>), PathBuf>>,
}

impl<'a> TestCluster<'a> {
    /// With the prerequisites installed.
    pub async fn set_up(session: &'a Session<'a>, setup: Setup<'a>) -> Result<(Self, Evidence)> {
        let mut evidence = Evidence::default();
        let has_real_nodes = session.cluster().runs_containers().await?;
        let pod_starter = (!has_real_nodes).then(|| PodStarter::start(session, Leave::Anything));
        let groups = tenancy::built_in_groups(session).await?;
        let installed = prerequisites::install(session, &setup.target.config.prerequisites).await?;
        let secrets = evidence.record(Stage::Prerequisites, installed);
        let metrics = match session.cluster().plane.router() {
            Some(_) => Some(Metrics::prepare(session.cluster(), &session.lease.new_namespace()).await?),
            None => None,
        };
        let own_namespaces = session.provided_namespaces.locked().clone();
        let mut cluster = Self {
            session,
            setup,
            helms: Vec::new(),
            served: survey::served(session, &groups).await?.into(),
            groups,
            checkpoint: Checkpoint::default(),
            third_parties: ThirdParties::new(session, setup.crds, setup.target),
            pod_starter,
            metrics,
            own_namespaces,
            has_real_nodes,
            supplied: Mutex::default(),
            standing: Mutex::default(),
            lean_charts: Mutex::default(),
        };
        for wanted in setup.job.helms() {
            let helm = cluster.helm_at(wanted, setup.job.provider.clone()).await?;
            cluster.helms.push(helm);
        }
        cluster.learn(secrets.iter().flatten());
        cluster.third_parties.restore().await?;
        cluster.take_checkpoint().await?;
        Ok((cluster, evidence))
    }

    async fn take_checkpoint(&self) -> Result<()> {
        self.third_parties.note_checkpoint();
        self.checkpoint.take(self.session).await
    }

    /// Whether real pods should wait for what they lack. A third party's controller runs only where the user brought it.
    pub fn may_come(&self, makers: &Makers, unmet: &Unmet) -> bool {
        let may_have_controllers =
            self.capabilities().has_other_tenants || !self.target().config.prerequisites.is_empty();
        match makers.of_what_is_lacking(unmet) {
            Some(Maker::Object(_)) if may_have_controllers => true,
            Some(_) => {
                makers.may(&["create", "update", "patch"], ("", &format!("{}s", unmet.need.kind.to_lowercase())), "")
            }
            None => false,
        }
    }

    pub fn target(&self) -> &'a Target {
        self.setup.target
    }

    pub fn minor(&self) -> Minor {
        self.session.cluster().minor()
    }

    pub fn capabilities(&self) -> Capabilities {
        self.session.cluster().capabilities
    }

    pub fn may_leave_the_namespace(&self) -> bool {
        self.capabilities().writes_cluster_wide || self.setup.allow_cluster_wide
    }

    /// A Helm to which the server has this provider's version string.
    pub async fn helm_at(&self, wanted: Helm, provider: Option<Provider>) -> Result<HelmProgram> {
        let reach = if self.setup.allow_cluster_wide { Reach::OwnObjects } else { Reach::Namespace };
        HelmProgram::new(self.session, wanted, provider, reach).await
    }

    /// Has these objects' credentials hidden in all that the job reports.
    pub fn learn<'o>(&self, objects: impl IntoIterator<Item = &'o Value>) {
        let mut redactor = self.setup.redactor.locked();
        objects.into_iter().for_each(|object| redactor.learn(object));
    }

    pub fn is_third_party(&self, group: &str) -> bool {
        !kinds::is_built_in(group) && !self.groups.contains(group)
    }

    /// The third parties' kinds among these objects, less those that they or `crds` define.
    pub fn foreign_kinds(&self, objects: &Render, crds: &Render) -> BTreeSet<ApiKind> {
        let is_defined = |rendered: &Rendered| objects.iter().chain(crds).any(|crd| crd.defines(rendered));
        let foreign = objects.iter().filter(|rendered| self.is_third_party(rendered.group()) && !is_defined(rendered));
        foreign.map(|rendered| rendered.api_kind()).collect()
    }

    /// Why an object must not be written on a cluster that the user named, if it must not.
    pub async fn off_limits(&self, rendered: &Rendered) -> Result<Option<String>> {
        let (session, id) = (self.session, rendered.id());
        Ok(if self.capabilities().writes_cluster_wide || tenancy::stays_inside(session, &rendered.object).await? {
            None
        } else if !self.may_leave_the_namespace() {
            Some(format!("{id} lies beyond the namespace; that needs --allow-cluster-wide"))
        } else {
            // Helm passes over a CRD of `crds/` that is there already.
            let is_taken = !rendered.is_in_crds_folder() && tenancy::is_the_users(session, &rendered.object).await?;
            is_taken.then(|| format!("{id} has a namesake on this cluster, which is left alone"))
        })
    }

    /// For hooks and real pods.
    pub fn timeout(&self) -> Duration {
        self.target().config.timeout.unwrap_or(Duration::from_mins(if self.has_real_nodes { 5 } else { 2 }))
    }

    /// None where the API server cannot be led to them.
    pub fn stand_ins(&self) -> Option<StandIns> {
        StandIns::start(self.session).ok()
    }

    /// Goes back to the checkpoint, and adds these CRDs. One that the last reset added is left in place, since a large
    /// CRD takes the server seconds.
    pub async fn reset(&self, crds: &Render) -> Result<()> {
        let was_used = self.supplied.locked().replace(crds.iter().map(|crd| crd.id()).collect()).is_some();
        let mut spared = std::mem::take(&mut *self.standing.locked());
        spared.retain(|name| crds.iter().any(|crd| crd.object.name() == name));
        if was_used {
            self.checkpoint.restore(self.session, spared.clone()).await?;
            self.third_parties.restore().await?;
        }
        let put_in_place = async |crd: &Arc<Rendered>| {
            let name = crd.object.name().to_owned();
            let create = objects::write(self.session, &crd.object, ApplyMode::Create, true);
            if spared.contains(&name) || matches!(create.await?.answer, Answer::Written(_)) {
                self.standing.locked().insert(name);
            }
            Ok(())
        };
        stream::iter(crds).map(put_in_place).buffer_unordered(4).try_collect().await
    }

    /// A copy of a chart that lacks these files.
    pub fn chart_without(&self, helm: &HelmProgram, chart: &Path, files: BTreeSet<String>) -> Result<PathBuf> {
        let key = (chart.to_owned(), files);
        let known = if key.1.is_empty() { Some(key.0.clone()) } else { self.lean_charts.locked().get(&key).cloned() };
        let copy = known.map_or_else(|| chart::without(helm, chart, &key.1), Ok)?;
        self.lean_charts.locked().insert(key, copy.clone());
        Ok(copy)
    }

    /// Has the next reset sweep.
    pub fn note_change(&self) {
        self.supplied.locked().get_or_insert_default();
    }

    /// False if the object has been created since the last reset.
    pub fn note_supplied(&self, object: ObjectId) -> bool {
        self.supplied.locked().get_or_insert_default().insert(object)
    }

    /// Creates those that some objects name, and their render does not create.
    pub async fn provide_namespaces(&self, objects: &Render, render: &Render) -> Result<()> {
        let is_wanted = |name: &&str| {
            self.capabilities().writes_cluster_wide
                && is_namespace_name(name)
                && *name != self.session.namespace
                && !render.iter().any(|rendered| rendered.kind() == "Namespace" && rendered.object.name() == *name)
        };
        let named: BTreeSet<&str> =
            objects.iter().map(|rendered| rendered.object.namespace()).filter(is_wanted).collect();
        for name in named {
            self.note_supplied(ObjectId::named("Namespace", name));
            self.session.provide_namespace(name).await?;
        }
        Ok(())
    }

    /// Removing a namespace takes seconds, so those that none of these objects creates stay from one install to the next.
    pub async fn keep_namespaces(&self, objects: &Render) -> Result<()> {
        let usual = ["", "default", "kube-system", "kube-public", &self.session.namespace];
        if objects.iter().any(|rendered| !usual.contains(&rendered.object.namespace())) {
            self.reset(&Render::new()).await?;
            self.provide_namespaces(objects, objects).await?;
            self.take_checkpoint().await?;
        }
        Ok(())
    }

    /// Gives an install what a real cluster would: a clean slate, its namespaces, its images, and CRDs for these kinds.
    /// `standing` are the chart's own CRDs that are to be there already.
    pub async fn prepare_for(&self, objects: &Render, kinds: &BTreeSet<ApiKind>, standing: &Render) -> Result<()> {
        let session = self.session;
        session.served.finish(session.api()).await?;
        self.reset(standing).await?;
        self.provide_namespaces(objects, objects).await?;
        self.third_parties.provide(kinds, objects).await?;
        self.third_parties.make_way_for(kinds).await?;
        if !kinds.is_empty() && self.capabilities().writes_cluster_wide {
            crds::stand_in_for_kinds(session, &(kinds - &crds::served_kinds(session).await?)).await?;
        }
        nodes::wait_until_ready(session.cluster()).await?;
        for rendered in objects {
            nodes::load_images_of(session.cluster(), &rendered.object).await?;
        }
        Ok(())
    }
}
