//! Dry-runs each distinct object once and alone, so that one rejected object hides no fault of another.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::cluster::TestCluster;
use crate::engine::objects;
use crate::gate::facts::{Answers, Create, DryRun, Fact, HelmRejection, Remedy};
use crate::gate::probes::admission::{self, Question};
use crate::gate::probes::pod_security::PodSecurity;
use crate::gate::probes::{hidden_causes, settings};
use crate::gate::variants::RenderedVariant;
use crate::helm::failure::HelmFailure;
use crate::helm::{HelmProgram, chart, program};
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::kinds::{self, ApiKind};
use crate::model::object::Json;
use crate::model::rendered::{CRD, Noise, Render, Rendered};
use crate::model::step::ApplyMode;
use crate::model::version::Helm;

/// What other objects need before the server takes them, in the order in which it is created.
const SUPPORTS: [&str; 6] = ["Namespace", CRD, "PriorityClass", "RuntimeClass", "ServiceAccount", "IngressClass"];

pub struct DryRunner<'a> {
    cluster: &'a TestCluster<'a>,
    /// Objects that differ only by this count as one.
    pub noise: Noise,
    /// What all the chart's CRDs that have been seen so far define.
    defined: Mutex<BTreeSet<ApiKind>>,
    /// The first form of each, by its name.
    crds: Mutex<HashMap<String, Arc<Rendered>>>,
    /// By the object's digest.
    answers: Mutex<HashMap<u64, Arc<Answers>>>,
    pod_security: tokio::sync::Mutex<PodSecurity>,
}

impl<'a> DryRunner<'a> {
    pub fn new(cluster: &'a TestCluster<'a>, crds: &Render) -> Self {
        let defined = Mutex::new(crds.iter().flat_map(|crd| kinds::defined_by(&crd.object)).collect());
        Self {
            cluster,
            noise: Noise::default(),
            defined,
            crds: Mutex::default(),
            answers: Mutex::default(),
            pod_security: Default::default(),
        }
    }

    pub fn answers(&self, rendered: &Rendered) -> Option<Arc<Answers>> {
        let digest = self.noise.digest(rendered);
        self.answers.locked().get(&digest).cloned()
    }

    /// Whether an install with this Helm, or with None with some Helm, must go on without the object.
    pub fn is_rejected(&self, rendered: &Rendered, helm: Option<Helm>) -> bool {
        let Some(answers) = self.answers(rendered).filter(|_| !rendered.is_test()) else { return false };
        let by_the_server = match &answers.create {
            Create::Rejected(..) => true,
            // An object of a third party's kind gets a stand-in CRD instead.
            Create::NotServed(unserved) => {
                !(answers.lacks_its_crd() && self.cluster.capabilities().writes_cluster_wide)
                    || unserved.metadata_rejection.is_some()
            }
            Create::Stored(_) | Create::AlreadyExists => false,
        };
        by_the_server
            || answers.is_taken_namespace
            || answers.rejected_by.keys().any(|own| helm.is_none_or(|helm| helm == *own))
    }

    /// How many of the objects the server finds invalid. Those of an API that it does not serve are not among them.
    pub fn count_invalid(&self, render: &Render) -> usize {
        render
            .iter()
            .filter(|own| self.answers(own).is_some_and(|answers| matches!(answers.create, Create::Rejected(..))))
            .count()
    }

    /// Without the rejected objects, and without those whose CRD is rejected.
    pub fn accepted(&self, render: &Render, helm: Helm) -> Render {
        let (rejected, accepted): (Render, Render) =
            render.iter().cloned().partition(|rendered| self.is_rejected(rendered, Some(helm)));
        accepted.into_iter().filter(|rendered| !rejected.iter().any(|crd| crd.defines(rendered))).collect()
    }

    /// A CRD takes long to dry-run, and a made-up label or name would change each. So one that differs from a known one
    /// only in what its labels and annotations say is replaced by that.
    pub fn with_known_crds(&self, render: &Render) -> Render {
        let fields = |own: &'_ Rendered| {
            ["", "/metadata"].map(|at| {
                own.object.entries(at).filter(|(key, _)| !["labels", "annotations"].contains(&key.as_str())).count()
            })
        };
        let crds = self.crds.locked();
        let known = |own: &Arc<Rendered>| {
            crds.get(own.object.name()).filter(|crd| {
                own.kind() == CRD && fields(crd) == fields(own) && crd.object["spec"] == own.object["spec"]
            })
        };
        render.iter().map(|own| known(own).unwrap_or(own).clone()).collect()
    }

    /// The objects for whose dry run nothing has to be created that a later render could see. The CRDs of `crds/` are
    /// there already, and those of templates take long.
    pub fn needing_nothing(&self, render: &Render) -> Render {
        let needs_nothing = |own: &&Arc<Rendered>| {
            let is_served = !self.cluster.is_third_party(own.group())
                || render.iter().any(|crd| crd.is_in_crds_folder() && crd.defines(own));
            let is_at_home = ["", &self.cluster.session.namespace].contains(&own.object.namespace());
            own.is_in_crds_folder() || (is_served && is_at_home && !["Namespace", "Pod", CRD].contains(&own.kind()))
        };
        render.iter().filter(needs_nothing).cloned().collect()
    }

    pub async fn run(&self, render: &Render) -> Result<Vec<DryRun>> {
        let crds = render.iter().filter(|rendered| rendered.kind() == CRD && !self.is_rejected(rendered, None));
        let defined: BTreeSet<ApiKind> = crds.flat_map(|crd| kinds::defined_by(&crd.object)).collect();
        if self.cluster.may_leave_the_namespace() {
            // Other values may have rendered the same object without its CRD.
            for rendered in render.iter().filter(|rendered| defined.contains(&rendered.api_kind())) {
                if self.answers(rendered).is_some_and(|answers| answers.lacks_its_crd()) {
                    self.answers.locked().remove(&self.noise.digest(rendered));
                }
            }
        }
        self.defined.locked().extend(defined);
        for crd in render.iter().filter(|rendered| rendered.kind() == CRD) {
            self.crds.locked().entry(crd.object.name().to_owned()).or_insert_with(|| crd.clone());
        }
        let mut digests = HashSet::new();
        let is_new =
            |rendered: &&Arc<Rendered>| self.answers(rendered).is_none() && digests.insert(self.noise.digest(rendered));
        let mut new: Render = render.iter().filter(is_new).cloned().collect();
        if !new.is_empty() {
            self.supply(render, &new).await?;
            new.retain(|rendered| self.answers(rendered).is_none());
            stream::iter(&new)
                .map(|rendered| self.ask(rendered, false))
                .buffer_unordered(6)
                .try_collect::<()>()
                .await?;
        }
        Ok(render.iter().filter_map(|rendered| Some(DryRun::new(rendered.clone(), self.answers(rendered)?))).collect())
    }

    /// As `run`, and finds out which rejections are only the doing of the variant's switches.
    pub async fn run_variant(&self, RenderedVariant { variant, render }: &RenderedVariant) -> Result<Vec<DryRun>> {
        let mut dry_runs = self.run(render).await?;
        for dry_run in dry_runs.iter_mut().filter(|_| !variant.switches.is_empty()) {
            if let Create::Rejected(refusal, remedy) = &dry_run.answers.create
                && *remedy != Some(Remedy::AnotherCluster)
            {
                dry_run.is_spoilt_by_a_setting = settings::explain_rejection(
                    self.cluster.session,
                    &dry_run.rendered.object,
                    refusal,
                    &variant.switches,
                )
                .await?;
            }
        }
        Ok(dry_runs)
    }

    /// Only for before the first install.
    pub async fn pod_security(&self, variant: &RenderedVariant) -> Result<Vec<Fact>> {
        let cluster = self.cluster;
        if !PodSecurity::applies_to(&variant.render, cluster.minor()) {
            return Ok(Vec::new());
        }
        if !cluster.capabilities().is_disposable {
            return Ok(vec![Fact::gap("the hooks' Pod Security level is tried only on the gate's own clusters")]);
        }
        cluster.note_change();
        self.pod_security.lock().await.hooks_that_fall_short(cluster.session, variant).await
    }

    /// Really creates what the same render supplies to the objects that are to be tried.
    pub async fn supply(&self, render: &Render, tried: &Render) -> Result<()> {
        let foreign = self.cluster.foreign_kinds(tried, render);
        if self.cluster.third_parties.provide(&foreign, render).await? {
            self.cluster.note_change();
        }
        let has_pod = tried.iter().any(|rendered| rendered.kind() == "Pod");
        for kind in SUPPORTS {
            let is_needed = |support: &Rendered| match kind {
                "Namespace" => true,
                CRD => tried.iter().any(|rendered| {
                    support.defines(rendered) || (support.is_in_crds_folder() && rendered.digest == support.digest)
                }),
                _ => has_pod,
            };
            let supports = render.iter().filter(|rendered| rendered.kind() == kind && is_needed(rendered));
            let create = async |support: &Arc<Rendered>| {
                if self.cluster.off_limits(support).await?.is_some() || !self.cluster.note_supplied(support.id()) {
                    return Ok(());
                }
                self.ask(support, true).await
            };
            stream::iter(supports).map(create).buffer_unordered(4).try_collect::<()>().await?;
            if kind == "Namespace" {
                self.cluster.provide_namespaces(tried, render).await?;
            }
        }
        Ok(())
    }

    async fn ask(&self, rendered: &Rendered, is_for_good: bool) -> Result<()> {
        let (cluster, defined) = (self.cluster, self.defined.locked().clone());
        // A converter has no pods yet, so its CRD is created without it, and what would need it is left to the install.
        let has_converter = rendered.object.pointer("/spec/conversion/webhook").is_some();
        let question = Question {
            mode: ApplyMode::Create,
            is_for_good: is_for_good && !has_converter,
            defined: &defined,
            is_own_group: !cluster.is_third_party(rendered.group()),
            pinned_groups: &cluster.third_parties.groups(),
        };
        let mut answers = admission::ask(cluster.session, rendered, question).await?;
        if is_for_good && has_converter {
            let mut object = rendered.object.clone();
            object.remove("/spec", "conversion");
            objects::write(cluster.session, &object, ApplyMode::Create, true).await?;
        }
        if self.answers(rendered).is_some() {
            return Ok(());
        }
        let is_compared = cluster.target().baseline.is_some() || cluster.setup.job.scope.baseline.is_some();
        if is_compared && matches!(answers.create, Create::Rejected(..)) {
            answers.all_causes = hidden_causes::all(cluster.session, rendered, &answers).await?;
        }
        answers.crd_release = cluster.third_parties.release_of(rendered.group(), rendered.kind());
        answers.is_taken_namespace = rendered.kind() == "Namespace"
            && cluster.own_namespaces.contains(rendered.object.name())
            && !cluster.helms.is_empty();
        for helm in &cluster.helms {
            let rejection = rejection_by(helm, rendered, &answers).await?;
            answers.rejected_by.extend(rejection.map(|rejection| (helm.wanted, rejection)));
        }
        self.answers.locked().insert(self.noise.digest(rendered), Arc::new(answers));
        Ok(())
    }
}

/// Why a Helm would fail on an object that the server creates.
async fn rejection_by(helm: &HelmProgram, rendered: &Rendered, answers: &Answers) -> Result<Option<HelmRejection>> {
    if !matches!(answers.create, Create::Stored(_)) || answers.apply.is_none() {
        return Ok(None);
    }
    if helm.applies_server_side() {
        return Ok(Some(HelmRejection::ServerSideApply));
    }
    if !answers.has_undeclared_field() || rendered.is_in_crds_folder() {
        return Ok(None);
    }
    // Whether Helm takes a field that the schema lacks depends on the server, so Helm is asked.
    let mut object = rendered.object.clone();
    object.remove("/metadata/annotations", "helm.sh/hook");
    let alone = chart::of_objects(helm, [&Rendered::new(object, "templates/object.yaml".to_owned())])?;
    let output = program::run(helm.command(["template", "--validate"]).arg(alone), Duration::from_mins(2)).await?;
    Ok(HelmFailure::of(&output)
        .and_then(|failure| Some(HelmRejection::OwnValidation(failure.schema_violation()?.to_owned()))))
}
