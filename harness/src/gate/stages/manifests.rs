//! Applies plain manifests as a life cycle would a chart, with no Helm.

use std::sync::Arc;

use super::cluster::TestCluster;
use super::generated_objects::GeneratedObjects;
use super::health::Installed;
use super::life_cycle::LifeCycle;
use super::live_webhooks;
use super::programs::{self, EarlierUse, Serving};
use crate::engine::{StandIns, objects};
use crate::gate::evidence::{Checked, Evidence};
use crate::gate::facts::Transition;
use crate::gate::facts::{After, CommandFailure, Fact};
use crate::gate::probes::holdings::Holdings;
use crate::gate::probes::release_state;
use crate::gate::variants::Variant;
use crate::helm::failure::HelmFailure;
use crate::model::caller::Caller;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::Answer;
use crate::model::rendered::{CRD, Render, Rendered, pod_template};
use crate::model::stage::Stage;
use crate::model::step::ApplyMode;

pub struct Manifests<'a> {
    pub cluster: &'a TestCluster<'a>,
    pub variant: &'a Variant,
    pub stand_ins: Option<&'a StandIns>,
}

impl Manifests<'_> {
    /// `is_whole` tells that no object was rejected in its dry run.
    pub async fn run(&self, accepted: &Render, is_whole: bool, previous: Option<&Render>) -> Result<LifeCycle> {
        let (cluster, mut cycle) = (self.cluster, LifeCycle::default());
        let evidence = &mut cycle.fresh;
        let kinds = cluster.foreign_kinds(accepted, &Render::new());
        cluster.prepare_for(accepted, &kinds, &Render::new()).await?;
        cycle.installed = self.apply(accepted, Stage::Install, evidence).await?;
        evidence.append(self.installed(&cycle.installed).check().await?.evidence);
        let is_as_written = is_whole && cycle.installed.len() == accepted.len();
        let serving = if is_as_written { Serving::AsWritten { optional: &[] } } else { Serving::Current };
        let (served, samples) = programs::start(cluster, serving).await?;
        evidence.append(served);
        evidence.record_facts(Stage::Webhooks, live_webhooks::run(cluster, &[], false).await?);
        evidence.add(samples.into_iter().map(Fact::DryRun).chain(programs::stop(cluster).await?));

        let previous = match previous {
            Some(previous) if cluster.may_leave_the_namespace() => Checked::ran(previous),
            Some(_) => Checked::skipped("that needs --allow-cluster-wide"),
            None => {
                let was_asked_for = cluster.target().config.from.is_some();
                evidence.add(was_asked_for.then(|| Fact::gap("no earlier state was there to upgrade from")));
                Checked::not_applicable()
            }
        };
        if let Some(previous) = cycle.upgrade.record(Stage::Upgrade, previous) {
            let kinds = &kinds | &cluster.foreign_kinds(previous, &Render::new());
            cluster.prepare_for(previous, &kinds, &Render::new()).await?;
            cycle.transition =
                self.upgrade_and_roll_back(previous, &cycle.installed, &cycle.fresh.facts, &mut cycle.upgrade).await?;
        }
        Ok(cycle)
    }

    async fn upgrade_and_roll_back(
        &self,
        previous: &Render,
        current: &Render,
        fresh: &[Fact],
        evidence: &mut Evidence,
    ) -> Result<Option<Transition>> {
        // The earlier state's own faults are not this one's.
        let mut earlier = Evidence::default();
        let mut previous = self.apply(previous, Stage::Install, &mut earlier).await?;
        let failed_on = |fact: &Fact, rendered: &Arc<Rendered>| matches!(fact, Fact::CommandFailed(command) if command.object == Some(rendered.id()));
        previous.retain(|rendered| !earlier.facts.iter().any(|fact| failed_on(fact, rendered)));
        let unhealthy = self.installed(&previous).check_again(&After::Install, &[]).await?;
        let used = EarlierUse::begin(self.cluster).await?;
        let holdings = Holdings::of(self.cluster.session, &self.installed(&previous).objects).await?;
        let [old, new] = [&previous, current].map(|own| self.installed(own).objects);
        let state = async |objects: &[&serde_json::Value]| {
            release_state::of_objects(self.cluster.session, objects.iter().copied().cloned().collect()).await
        };
        let (before, mut generated) = (state(&old).await?, GeneratedObjects::create(self.cluster, &old, &new).await?);
        self.apply(current, Stage::Upgrade, evidence).await?;
        let has_succeeded = !evidence.facts.iter().any(|fact| matches!(fact, Fact::CommandFailed(_)));
        let transition = Transition { before, after: state(&new).await?, kept: Vec::new() };
        evidence.add(generated.check(self.cluster, &After::Upgrade { from: None }).await?);
        evidence.add(holdings.changes(&Holdings::of(self.cluster.session, &self.installed(current).objects).await?));
        evidence.add(self.installed(current).check_again(&After::Upgrade { from: None }, fresh).await?);
        evidence.append(used.again(self.cluster, &After::Upgrade { from: None }).await?);

        self.apply(&previous, Stage::Rollback, evidence).await?;
        evidence.add(self.installed(&previous).check_again(&After::Rollback, &unhealthy).await?);
        evidence.add(generated.check(self.cluster, &After::Rollback).await?);
        evidence.append(used.again(self.cluster, &After::Rollback).await?);
        evidence.add(programs::stop(self.cluster).await?);
        Ok(has_succeeded.then_some(transition))
    }

    fn installed<'s>(&'s self, objects: &'s Render) -> Installed<'s> {
        let objects: Vec<_> = objects.iter().map(|rendered| &rendered.object).collect();
        Installed {
            cluster: self.cluster,
            hooks: objects.iter().copied().filter(|object| object.is_hook()).collect(),
            ran_hooks: true,
            objects,
            variant: self.variant,
            stand_ins: self.stand_ins,
            has_real_pods: false,
        }
    }

    /// In an order that works, since a GitOps tool or a second `kubectl apply` finds one too. Gives those that were sent.
    async fn apply(&self, objects: &Render, stage: Stage, evidence: &mut Evidence) -> Result<Render> {
        let turn = |rendered: &Rendered| match rendered.kind() {
            "Namespace" => 0,
            CRD => 1,
            _ if !Caller::all_in(&rendered.object).is_empty() => 4,
            _ if rendered.kind() == "Pod" || pod_template(&rendered.object).is_some() => 3,
            _ => 2,
        };
        let (mut in_order, mut sent) = (objects.clone(), Render::new());
        in_order.sort_by_key(|rendered| turn(rendered));
        for rendered in in_order {
            if let Some(why) = self.cluster.off_limits(&rendered).await? {
                evidence.record::<()>(stage, Checked::skipped_for([rendered.id()], why));
                continue;
            }
            // A client-side apply keeps a copy of the object in an annotation, which has no room for a large one.
            let mode = if rendered.object.to_string().len() > 200_000 { ApplyMode::Server } else { ApplyMode::Client };
            let mut facts = Vec::new();
            if let Answer::Refused(refusal) =
                objects::write(self.cluster.session, &rendered.object, mode, true).await?.answer
            {
                let (failure, object) = (HelmFailure::read(&refusal.message), Some(rendered.id()));
                facts.push(Fact::CommandFailed(CommandFailure { stage, failure, object }));
            }
            evidence.record_facts(stage, Checked::ran(facts));
            sent.push(rendered);
        }
        Ok(sent)
    }
}
