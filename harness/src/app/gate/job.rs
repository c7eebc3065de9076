//! The order of one job's work: first all that needs no install, then the life cycles.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use super::bench::Bench;
use super::ledger::Ledger;
use super::target::{Content, ReadyChart};
use super::variants::{Tried, Variant};
use super::{Ending, Gate};
use crate::engine::{Session, StandIns};
use crate::gate::rules::{Fault, Origin, rendering};
use crate::helm::{HelmProgram, Renderer};
use crate::model::Locked;
use crate::model::error::{Error, Result};
use crate::model::gate::Prerequisite;
use crate::model::object::Json;
use crate::model::observation::Answer;
use crate::model::release::Chart;
use crate::model::rendered::{Noise, Render, RenderCause};
use crate::model::rule::Severity;
use crate::model::step::ApplyMode;
use crate::model::version::Helm;
use crate::plan::gate::{GateJob, excluded_by};

pub(super) async fn examine<'a>(
    gate: &Gate<'a>,
    session: &'a Session<'a>,
    job: &'a GateJob,
    ledger: &'a Ledger<'a>,
) -> Result<Ending> {
    let target = &gate.targets[job.chart];
    ledger.set_namespace(&session.namespace);
    let mut bench = Bench::set_up(gate, session, job, ledger).await?;
    ledger.edit(|record| record.groups = bench.groups.iter().filter(|group| group.contains('.')).cloned().collect());
    if !session.cluster().capabilities.writes_cluster_wide {
        let left_out = "on an existing cluster there are no prerequisites, HPA checks, webhook probes, search for lost data or cluster upgrade";
        ledger.add([Fault::not_checked(left_out)], &Variant::defaults(&target.config.values), &Render::new());
    }
    match &target.content {
        Content::Chart(chart) => bench.examine_chart(gate, chart).await,
        Content::Manifests { objects, previous } => {
            bench.examine_manifests(objects, previous.as_ref()).await.map(|()| Ending::Examined)
        }
    }
}

impl<'a> Bench<'a> {
    /// With the prerequisites installed.
    pub async fn set_up(
        gate: &Gate<'a>,
        session: &'a Session<'a>,
        job: &'a GateJob,
        ledger: &'a Ledger<'a>,
    ) -> Result<Self> {
        let (target, cluster) = (&gate.targets[job.chart], session.cluster());
        let mut helms = Vec::new();
        for helm in job.helms() {
            helms.push(
                HelmProgram::new(
                    session,
                    helm,
                    job.provider.clone(),
                    if gate.execution.allow_cluster_wide {
                        crate::helm::Reach::OwnObjects
                    } else {
                        crate::helm::Reach::Namespace
                    },
                )
                .await?,
            );
        }
        let groups = crate::gate::probes::objects::built_in_groups(session).await?;
        if cluster.capabilities.writes_cluster_wide && !target.config.prerequisites.is_empty() {
            install_prerequisites(session, &target.config.prerequisites).await?;
            ledger.learn(&crate::gate::probes::objects::secrets(session).await?);
        }
        let own_namespaces = session.provided_namespaces.locked().clone();
        let renderer = target.chart().zip(helms.first()).map(|(chart, helm)| Renderer::new(helm, &chart.current));
        Ok(Self {
            renderer: renderer.transpose()?,
            checkpoint: crate::gate::probes::checkpoint::checkpoint(session).await?,
            defined: Default::default(),
            own_namespaces,
            has_real_nodes: cluster.runs_containers().await?,
            may_reach_beyond: cluster.capabilities.writes_cluster_wide || gate.execution.allow_cluster_wide,
            session,
            job,
            target,
            ledger,
            helms,
            groups,
            noise: Default::default(),
            crds: Render::new(),
            all_crds: Render::new(),
            memory: Default::default(),
        })
    }
}

async fn install_prerequisites(session: &Session<'_>, prerequisites: &[Prerequisite]) -> Result<()> {
    let stand_ins = StandIns::start(session).ok();
    for (index, prerequisite) in prerequisites.iter().enumerate() {
        match prerequisite {
            Prerequisite::Objects(objects) => {
                for object in objects {
                    session
                        .provide_namespace(
                            Some(object.namespace())
                                .filter(|name| !name.is_empty() && object["kind"] != "Namespace")
                                .unwrap_or("default"),
                        )
                        .await?;
                    let cause =
                        match crate::engine::objects::write(session, object, ApplyMode::Server, true).await?.answer {
                            Answer::Refused(refusal) => refusal.message,
                            Answer::NotServed => format!("{} is not served", object.text("/apiVersion")),
                            _ => continue,
                        };
                    return Err(Error::environment(format!(
                        "cannot install the prerequisite {}: {cause}",
                        object.label()
                    )));
                }
            }
            Prerequisite::Chart { chart: Chart::Path(chart), namespace, values } => {
                let namespace = namespace.as_deref().unwrap_or(&session.namespace);
                session.provide_namespace(namespace).await?;
                let helm = HelmProgram::new(session, Helm::Major(3), None, crate::helm::Reach::Anything)
                    .await?
                    .in_namespace(namespace);
                let install =
                    helm.command(["install", &format!("prerequisite-{}", index + 1)]).args(helm.values(values)?);
                install.arg(chart).read(Duration::from_mins(10)).await?;
            }
            Prerequisite::Chart { .. } => return Err(Error::environment("a prerequisite was not fetched")),
        }
    }
    drop(stand_ins);
    crate::engine::crds::await_definitions(session).await
}

impl Bench<'_> {
    async fn examine_chart(&mut self, gate: &Gate<'_>, chart: &ReadyChart) -> Result<Ending> {
        if let Some(constraint) = chart.files.kube_version.as_ref().filter(|_| chart.has_malformed_kube_version) {
            self.ledger.add(
                [rendering::malformed_kube_version(constraint)],
                &Variant::defaults(&Default::default()),
                &Render::new(),
            );
            return Ok(Ending::Examined);
        }
        let renders_offline = self.find_crds(chart).await?;
        // The prerequisites' webhooks are asked about dry runs too.
        let stand_ins = if self.target.config.prerequisites.is_empty() { None } else { self.stand_ins() };
        self.supply(&self.crds, &self.crds).await?;
        let base = match self.find_base(chart, renders_offline).await? {
            Ok(base) => base,
            Err(ending) => return Ok(ending),
        };
        let again = self.render(self.renderer_helm(), &base.variant.values).await?;
        self.noise = Noise::between(&base.render, again.as_ref().unwrap_or(&base.render)).into();
        let listed = self
            .try_all(
                self.listed_variants()
                    .into_iter()
                    .filter(|variant| variant.name != base.variant.name && self.is_chosen(&variant.name))
                    .collect(),
            )
            .await?;
        let switches = self.try_switches(&base).await?;
        let all: Vec<&Tried> = [&base].into_iter().chain(&listed).chain(&switches).collect();
        for tried in &all {
            self.ledger.add(self.vet_variant(tried).await?, &tried.variant, &tried.render);
        }
        // A variant that fails to render has its finding.
        if all.iter().all(|tried| tried.render.is_empty()) && self.ledger.worst() != Some(Severity::Error) {
            return Err(Error::environment("the chart renders no object under any values, so nothing was checked")
                .help("Helm reads templates only from `templates/`; if they need values, give some"));
        }
        if !self.renderer_helm().can_look_up() && chart.may_use("lookup") {
            let note = Fault::not_checked(
                "Helm before 3.13 leaves `lookup` empty in a render, so what that brings had no dry run",
            );
            self.ledger.add([note], &base.variant, &base.render);
        }
        self.take_stock(chart, &base, &all);
        self.remark_on_flags(chart, &base, &all)?;
        let mixtures = self.mix(&base, &switches).await?;
        let whole: Vec<&Tried> =
            [&base].into_iter().chain(&listed).chain(mixtures.iter().map(|mixture| &mixture.tried)).collect();
        let at_providers = self.check_portability(chart, &whole, &switches).await?;
        drop(stand_ins);
        self.keep_namespaces(&all).await?;

        let mut seen = HashSet::new();
        let own: Vec<&Tried> = [&base]
            .into_iter()
            .chain(&listed)
            .filter(|tried| seen.insert(self.noise().digests(&tried.render)))
            .collect();
        let installs: Vec<&Tried> = own.iter().copied().chain(mixtures.iter().map(|mixture| &mixture.tried)).collect();
        self.work_ahead(gate, &installs, &all).await;
        for tried in own {
            let faults = self.life_cycles(tried).await?;
            self.ledger.add(faults, &tried.variant, &tried.render);
        }
        self.check_old_values(chart, &base).await?;
        for mixture in mixtures {
            self.explore(&base, mixture).await?;
        }
        self.install_at_providers(at_providers).await?;
        self.check_stranding(chart, &all).await?;
        Ok(Ending::Examined)
    }

    /// Tells whether the defaults render with no cluster, which shows those of `crds/` that they install.
    async fn find_crds(&mut self, chart: &ReadyChart) -> Result<bool> {
        let (renderer, helm) = (self.renderer()?, self.renderer_helm());
        let offline = renderer.offline(helm, self.target.release(), &self.target.config.values).await?.ok();
        let renders_offline = offline.is_some();
        let installed = offline
            .map(|render| render.into_iter().filter(|rendered| rendered.is_in_crds_folder()).collect::<Render>());
        let all =
            if chart.has_dependencies() || !renders_offline { Some(renderer.crds_of(&chart.current)?) } else { None };
        self.crds = installed.or_else(|| all.clone()).unwrap_or_default();
        self.all_crds = all.unwrap_or_else(|| self.crds.clone());
        Ok(renders_offline)
    }

    /// The defaults, or where the chart refuses those on purpose, the first listed values that it takes.
    async fn find_base(&self, chart: &ReadyChart, renders_offline: bool) -> Result<Result<Tried, Ending>> {
        let (defaults, helm) = (Variant::defaults(&self.target.config.values), self.renderer_helm());
        let failure = match self.render(helm, &defaults.values).await? {
            Ok(render) => return Ok(Ok(Tried { variant: defaults, render })),
            Err(failure) => failure,
        };
        let mut fault = rendering::failed(&failure, Origin::Given);
        if helm.provider.is_some()
            && self
                .render(
                    &HelmProgram::new(self.session, helm.wanted, None, crate::helm::Reach::Namespace).await?,
                    &defaults.values,
                )
                .await?
                .is_ok()
        {
            fault = super::portability::at_provider(helm, fault);
        } else if failure.cause == RenderCause::KubeVersion {
            return Ok(Err(Ending::Excluded(excluded_by(chart.files.kube_version.as_deref().unwrap_or_default()))));
        } else if failure.cause == RenderCause::OnPurpose {
            for mut variant in self.listed_variants() {
                if let Ok(render) = self.render(helm, &variant.values).await? {
                    variant.is_base = true;
                    let note = Fault::not_checked(format!(
                        "the defaults ask for values, so {} stands in for them: {}",
                        variant.name, failure.message
                    ));
                    self.ledger.add([note], &defaults, &render);
                    return Ok(Ok(Tried { variant, render }));
                }
            }
            // Values that do elsewhere are refused for this version's sake.
            self.ledger.edit(|record| record.asks_for_values = (!renders_offline).then(|| failure.message.clone()));
        }

        self.ledger.add([fault], &defaults, &Render::new());
        Ok(Err(Ending::Examined))
    }

    /// Notes which objects only some values give, and which templates none did.
    fn take_stock(&self, chart: &ReadyChart, base: &Tried, all: &[&Tried]) {
        let objects = || all.iter().flat_map(|tried| &tried.render);
        let in_base: HashSet<String> = base.render.iter().map(|rendered| rendered.label()).collect();
        self.memory.locked().optional =
            objects().map(|rendered| rendered.label()).filter(|label| !in_base.contains(label)).collect();
        let used: HashSet<&str> = objects().map(|rendered| rendered.file.as_str()).collect();
        let gives_objects = |file: &&String| {
            file.starts_with("templates/")
                && self.target.config.only_variants.is_empty()
                && file.rsplit('/').next().is_some_and(|name| !name.starts_with(['_', '.']) && name != "NOTES.txt")
        };
        let unused: BTreeSet<String> = chart
            .files
            .templates
            .keys()
            .filter(gives_objects)
            .filter(|file| !used.contains(file.as_str()))
            .cloned()
            .collect();
        self.ledger.edit(|record| record.unrendered = Some(unused));
    }

    /// Removing a namespace takes seconds, so those that no values make are kept from one install to the next.
    pub async fn keep_namespaces(&mut self, all: &[&Tried]) -> Result<()> {
        let objects: Render = all.iter().flat_map(|tried| &tried.render).cloned().collect();
        let usual = ["", "default", "kube-system", "kube-public", &self.session.namespace];
        if objects.iter().any(|rendered| !usual.contains(&rendered.object.namespace())) {
            self.clean_slate().await?;
            self.provide_namespaces(&objects, &objects).await?;
            crate::gate::probes::checkpoint::move_checkpoint(self.session, &mut self.checkpoint).await?;
        }
        Ok(())
    }
}
