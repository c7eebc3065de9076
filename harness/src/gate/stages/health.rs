//! Looks at objects that have just been installed, upgraded or rolled back, by Helm or as plain manifests.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::cluster::TestCluster;
use crate::engine::StandIns;
use crate::gate::evidence::{Check, Checked, Evidence};
use crate::gate::facts::{After, Fact, Makers, Podless, ScalingProblem, Survey, Unreachable, Unready};
use crate::gate::probes::{budgets, pods, readiness, scaling, survey, webhooks};
use crate::gate::variants::{Variant, settings};
use crate::model::caller::Caller;
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::pod::{PodTemplate, flaws};
use crate::model::rendered::{CRD, HPA};
use crate::model::stage::Stage;

pub struct Installed<'a> {
    pub cluster: &'a TestCluster<'a>,
    /// Those that stay, without the hooks that have run.
    pub objects: Vec<&'a Value>,
    pub hooks: Vec<&'a Value>,
    pub ran_hooks: bool,
    pub variant: &'a Variant,
    pub stand_ins: Option<&'a StandIns>,
    pub has_real_pods: bool,
}

pub struct Health {
    pub evidence: Evidence,
    /// False where a webhook keeps pods from being created, so that any further command would fail for the same cause.
    pub can_go_on: bool,
    /// False where real pods were not waited for, since they cannot start.
    pub awaited_all_pods: bool,
    /// The HPAs that have no target of their own.
    pub idle_hpas: Vec<ObjectId>,
}

impl Installed<'_> {
    /// Only the first cause is told: pods that a dead webhook rejects are the webhook's fault, and an HPA or a webhook
    /// without pods is the pods'.
    pub async fn check(&self) -> Result<Health> {
        let (cluster, mut evidence) = (self.cluster, Evidence::default());
        evidence.record_facts(Stage::Webhooks, self.deadlocks().await?);
        if evidence.facts.iter().any(|fact| matches!(fact, Fact::WebhookRejectsOwnPods(_))) {
            return Ok(Health { evidence, can_go_on: false, awaited_all_pods: false, idle_hpas: Vec::new() });
        }
        let podless = pods::podless(cluster.session, self.objects.iter().copied()).await?;
        let hopeless = self.hopeless().await?;
        let unready = self.unready(&podless, &hopeless).await?;
        let workloads = podless.iter().map(|own| &own.workload).chain(unready.iter().map(|own| &own.workload));
        let lacking_pods: Vec<ObjectId> = workloads.map(ObjectId::of).chain(hopeless.clone()).collect();
        let awaited_all_pods = hopeless.is_empty();
        evidence.add(hopeless.into_iter().map(|workload| {
            Fact::gap_in(workload, "its pods cannot start here, so they were not awaited; what you would bring belongs under `prerequisites`")
        }));
        let (held_up, podless): (Vec<_>, Vec<_>) = podless.into_iter().partition(|own| own.is_held_up_by_a_webhook);

        let reached = self.unreachable(podless.is_empty() && unready.is_empty() && awaited_all_pods).await?;
        let unreachable = evidence.record(Stage::Webhooks, reached).unwrap_or_default();
        let can_go_on = held_up.is_empty();
        let is_unexplained = unreachable.is_empty() && self.url_callers().next().is_none();
        evidence.add(self.facts(podless, unready, &After::Install).await?);
        let told = unreachable.iter().filter(|own| !own.only_lacks_a_pod()).map(|own| own.service.clone()).collect();
        evidence.add([self.survey(&After::Install, told, None).await?]);
        evidence.add(unreachable.into_iter().map(Fact::WebhookUnreachable));
        evidence.add(
            self.url_callers()
                .map(|caller| Fact::gap_in(ObjectId::of(caller), "it calls a URL, which is never dialled")),
        );
        if is_unexplained {
            evidence.add(held_up.into_iter().map(|podless| Fact::PodsRejected(podless, After::Install)));
        }

        let has_pods = |hpa: &Value| !lacking_pods.iter().any(|workload| workload.may_be(&ObjectId::scale_target(hpa)));
        let hpas: Vec<&Value> =
            self.objects.iter().copied().filter(|object| object["kind"] == HPA && has_pods(object)).collect();
        let scaled = scaling::troubles(cluster.session, cluster.metrics.as_ref(), &hpas).await?;
        let troubles = evidence.record(Stage::Autoscaling, scaled).unwrap_or_default();
        let idle = troubles
            .iter()
            .filter(|own| [ScalingProblem::NoTarget, ScalingProblem::AmbiguousSelector].contains(&own.problem));
        let idle_hpas = idle.map(|trouble| ObjectId::of(&trouble.hpa)).collect();
        evidence.add(troubles.into_iter().map(Fact::ScalingTrouble));
        Ok(Health { evidence, can_go_on, awaited_all_pods, idle_hpas })
    }

    /// What is wrong with the pods and the references, less what `known` says of the same objects.
    pub async fn check_again(&self, after: &After, known: &[Fact]) -> Result<Vec<Fact>> {
        let mut podless = pods::podless(self.cluster.session, self.objects.iter().copied()).await?;
        let mut unready = self.unready(&podless, &self.hopeless().await?).await?;
        if self.url_callers().next().is_some() {
            podless.retain(|own| !own.is_held_up_by_a_webhook);
        }
        for fact in known {
            match fact {
                Fact::PodsRejected(old, _) => podless.retain(|own| !ObjectId::of(&old.workload).names(&own.workload)),
                Fact::PodsNotReady(old, _) => unready.retain(|own| !ObjectId::of(&old.workload).names(&own.workload)),
                _ => {}
            }
        }
        let fresh = known.iter().find_map(|fact| if let Fact::Survey(survey) = fact { Some(survey) } else { None });
        let told = fresh.map(|fresh| fresh.unreachable.clone()).unwrap_or_default();
        let mut facts = self.facts(podless, unready, after).await?;
        facts.push(self.survey(after, told, fresh.cloned()).await?);
        Ok(facts)
    }

    fn with_hooks(&self) -> Vec<&Value> {
        let ordinary = self.objects.iter().filter(|object| !object.is_hook());
        ordinary.chain(&self.hooks).copied().filter(|object| object["kind"] != CRD).collect()
    }

    /// Those that would be there, had Helm not been told to leave them out.
    fn unsent_hooks(&self) -> Vec<&Value> {
        let would_stay = |hook: &&Value| !hook.annotation("helm.sh/hook-delete-policy").contains("hook-succeeded");
        if self.ran_hooks { Vec::new() } else { self.hooks.iter().copied().filter(would_stay).collect() }
    }

    async fn survey(&self, after: &After, unreachable: Vec<ObjectId>, fresh: Option<Arc<Survey>>) -> Result<Fact> {
        let (session, objects) = (self.cluster.session, self.with_hooks());
        // A budget that blocks after the fresh install has been put to the server already.
        let asks_the_server = (self.has_real_pods || !self.cluster.has_real_nodes)
            && fresh.as_ref().is_none_or(|fresh| fresh.blocking_budgets.is_empty());
        let unsent = self.unsent_hooks();
        let (lacks, mut live, grants, blocking_budgets) = tokio::try_join!(
            survey::lacks(session, &objects, &unsent),
            survey::surroundings(session, &objects),
            survey::grants(session, &objects),
            budgets::blocking(session, &objects, asks_the_server),
        )?;
        live.extend(unsent.iter().filter(|hook| hook.text("/kind").ends_with("Role")).map(|role| (*role).clone()));
        Ok(Fact::Survey(Arc::new(Survey {
            after: after.clone(),
            namespace: session.namespace.clone(),
            objects: objects.into_iter().cloned().collect(),
            live,
            grants,
            lacks,
            blocking_budgets,
            served: self.cluster.served.clone(),
            unreachable,
            fresh,
        })))
    }

    /// The workloads whose real pods no wait would get started.
    async fn hopeless(&self) -> Result<Vec<ObjectId>> {
        if !self.has_real_pods {
            return Ok(Vec::new());
        }
        let (cluster, objects) = (self.cluster, self.with_hooks());
        let is_flawed = |workload: &&&Value| {
            PodTemplate::of(workload)
                .is_some_and(|pod| flaws::of(pod, cluster.minor()).iter().any(|flaw| flaw.keeps_it_unready()))
        };
        let flawed = self.objects.iter().filter(is_flawed).map(|workload| ObjectId::of(workload));
        let grants = survey::grants(cluster.session, &objects).await?;
        let mut lacks = survey::lacks(cluster.session, &objects, &[]).await?;
        let makers = Makers { objects, grants: &grants };
        lacks.retain(|(workload, unmet)| {
            !cluster.may_come(&makers, unmet) && self.objects.iter().any(|lasting| workload.names(lasting))
        });
        let all: std::collections::BTreeSet<ObjectId> =
            flawed.chain(lacks.into_iter().map(|(workload, _)| workload)).collect();
        Ok(all.into_iter().collect())
    }

    async fn facts(&self, podless: Vec<Podless>, unready: Vec<Unready>, after: &After) -> Result<Vec<Fact>> {
        let mut facts = Vec::new();
        for own in podless {
            // A `false` that is only a setting of the pod, such as `privileged`, says nothing about the chart.
            match settings::switched_back(&own.workload, &self.variant.switches) {
                Some(plain) if pods::admits_pods_of(self.cluster.session, &plain).await? => {}
                _ => facts.push(Fact::PodsRejected(own, after.clone())),
            }
        }
        facts.extend(unready.into_iter().map(|own| Fact::PodsNotReady(own, after.clone())));
        Ok(facts)
    }

    /// An image that cannot be had here says nothing about the chart, and is an error.
    async fn unready(&self, podless: &[Podless], hopeless: &[ObjectId]) -> Result<Vec<Unready>> {
        if !self.has_real_pods {
            return Ok(Vec::new());
        }
        let has_pods = |object: &&Value| {
            !podless.iter().any(|own| ObjectId::of(&own.workload).names(object))
                && !hopeless.iter().any(|own| own.names(object))
        };
        let workloads = self.objects.iter().copied().filter(has_pods);
        let unready = readiness::unready(self.cluster.session, workloads, self.cluster.timeout()).await?;
        match unready.iter().find(|unready| unready.lacks_an_image) {
            Some(stuck) => Err(Error::environment(format!("an image of {} cannot be had", stuck.workload.label()))
                .evidence(&stuck.message)
                .help("build it here, where it is loaded into the nodes, or push it")
                .not_pulled()),
            None => Ok(unready),
        }
    }

    fn url_callers(&self) -> impl Iterator<Item = &Value> {
        self.objects
            .iter()
            .copied()
            .filter(|object| Caller::all_in(object).iter().any(|caller| caller.service().is_none()))
    }

    fn why_not_probed(&self) -> &'static str {
        match (self.cluster.capabilities().writes_cluster_wide, self.has_real_pods) {
            (false, _) => "the gate probes them only on its own clusters",
            (true, true) => "whether one blocks its own pods or the install shows only if its real pods are taken away",
            (true, false) => "this cluster takes no stand-ins",
        }
    }

    async fn deadlocks(&self) -> Check<Vec<Fact>> {
        let Some(stand_ins) = self.stand_ins else {
            let may_block =
                |object: &&&Value| object.items("/webhooks").iter().any(|webhook| webhook["failurePolicy"] != "Ignore");
            let blockers: Vec<ObjectId> =
                self.objects.iter().filter(may_block).map(|object| ObjectId::of(object)).collect();
            return Ok(if blockers.is_empty() {
                Checked::not_applicable()
            } else {
                Checked::skipped_for(blockers, self.why_not_probed())
            });
        };
        let session = self.cluster.session;
        stand_ins.settle(session.cluster(), self.objects.iter().copied()).await?;
        let blocked = webhooks::deadlocks(session, stand_ins, &self.objects).await?;
        let supplied = stand_ins.issued().into_iter().map(|service| {
            Fact::gap_in(
                ObjectId::named("Service", &service),
                "its certificate comes at run time, so a stand-in supplied one",
            )
        });
        Ok(Checked::ran(blocked.into_iter().map(Fact::WebhookRejectsOwnPods).chain(supplied).collect()))
    }

    async fn unreachable(&self, has_all_its_pods: bool) -> Check<Vec<Unreachable>> {
        let calls_a_service = |object: &&&Value| Caller::all_in(object).iter().any(|caller| caller.service().is_some());
        let callers: Vec<ObjectId> =
            self.objects.iter().filter(calls_a_service).map(|object| ObjectId::of(object)).collect();
        let is_answered = self.has_real_pods || self.stand_ins.is_some();
        Ok(if callers.is_empty() {
            Checked::not_applicable()
        } else if !is_answered || !self.cluster.capabilities().writes_cluster_wide {
            Checked::skipped_for(callers, self.why_not_probed())
        } else if has_all_its_pods {
            let patience = Duration::from_secs(if self.has_real_pods { 60 } else { 1 });
            Checked::ran(webhooks::unreachable(self.cluster.session, &self.objects, patience).await?)
        } else {
            Checked::stopped()
        })
    }
}
