//! Looks at objects that have just been installed, by Helm or as plain manifests.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::bench::{Bench, left_unapplied};
use super::variants::Variant;
use crate::engine::StandIns;
use crate::gate::rules::admission::Apis;
use crate::gate::rules::{Excuse, Fault, admission, pods, scaling, webhooks};
use crate::model::caller::Caller;
use crate::model::error::{Error, Result};
use crate::model::evidence::Podless;
use crate::model::last_lines;
use crate::model::object::Json;
use crate::model::observation::Obstacle;
use crate::model::rendered::{HPA, Render, Rendered};
use crate::model::rule::{Rule, Severity};
use crate::model::step::{ApplyMode, Step};

/// Objects that have just been installed.
pub struct Installed<'a> {
    pub render: &'a Render,
    /// Those that stay, without the hooks that have run.
    pub objects: &'a [&'a Value],
    pub variant: &'a Variant,
    pub stand_ins: Option<&'a StandIns>,
    pub is_real: bool,
}

impl Bench<'_> {
    /// The faults, and whether the release is in a state to go on. Only the first cause is told: pods that a dead
    /// webhook refuses are the webhook's fault, and an HPA or a webhook without pods is the pods'.
    pub async fn look(
        &self,
        Installed { render, objects, variant, stand_ins, is_real }: Installed<'_>,
    ) -> Result<(Vec<Fault>, bool)> {
        let (session, mut faults) = (self.session, Vec::new());
        if stand_ins.is_none() && session.cluster().capabilities.writes_cluster_wide {
            let why =
                if is_real { "its real pods would have to be taken away" } else { "this cluster takes no stand-ins" };
            let has_webhooks = |object: &&&Value| {
                let may_block = |webhook: &Value| webhook["failurePolicy"] != "Ignore";
                object.items("/webhooks").iter().any(|webhook| may_block(webhook) || !is_real)
            };
            let what = if is_real {
                "whether it blocks its own pods or the install was not tried"
            } else {
                "it was not probed"
            };
            faults.extend(
                objects
                    .iter()
                    .filter(has_webhooks)
                    .map(|object| Fault::not_checked(format!("{what}: {why}")).on(object)),
            );
        }
        if let Some(stand_ins) = stand_ins {
            stand_ins.settle(session.cluster(), objects.iter().copied()).await?;
            faults.extend(
                crate::gate::probes::webhooks::deadlocks(session, stand_ins, objects)
                    .await?
                    .iter()
                    .map(webhooks::blocks_itself),
            );
            let note = |service: &String| {
                Fault::not_checked("its certificate comes at run time, so a stand-in supplied one")
                    .about(format!("Service/{service}"))
            };
            faults.extend(stand_ins.issued().iter().map(note));
            if faults.iter().any(|fault| fault.rule() == Rule::WebhookBlocksItself) {
                return Ok((faults, false));
            }
        }
        let (by_webhook, podless): (Vec<_>, Vec<_>) =
            crate::gate::probes::pods::podless(session, objects.iter().copied())
                .await?
                .into_iter()
                .partition(|podless| podless.message.contains("failed calling webhook"));
        faults.extend(self.unless_a_setting(&podless, render, variant).await?);
        let unready =
            if is_real { self.unready(objects, podless.iter().chain(&by_webhook)).await? } else { Vec::new() };
        faults.extend(unready.iter().map(pods::unready));
        let mut is_reachable = true;
        if podless.is_empty()
            && unready.is_empty()
            && session.cluster().capabilities.writes_cluster_wide
            && (is_real || stand_ins.is_some())
        {
            let unreachable = crate::gate::probes::webhooks::unreachable(
                session,
                objects,
                Duration::from_secs(if is_real { 60 } else { 1 }),
            )
            .await?;
            is_reachable = unreachable.is_empty();
            faults.extend(
                unreachable
                    .iter()
                    .map(|unreachable| webhooks::unreachable(unreachable, objects, |label| self.is_optional(label))),
            );
        }
        let elsewhere =
            objects.iter().filter(|object| Caller::all_in(object).iter().any(|caller| caller.service().is_none()));
        faults.extend(
            elsewhere.clone().map(|object| Fault::not_checked("it calls a URL, which is never dialled").on(object)),
        );
        if is_reachable && elsewhere.count() == 0 {
            faults.extend(by_webhook.iter().map(|podless| pods::podless(podless, render)));
        }
        let has_pods = |hpa: &Value| {
            podless
                .iter()
                .chain(&by_webhook)
                .chain(&unready)
                .all(|podless| podless.workload.label() != scaling::target_of(hpa))
        };
        let hpas: Vec<&Value> =
            objects.iter().copied().filter(|object| object["kind"] == HPA && has_pods(object)).collect();
        let troubles = crate::gate::probes::scaling::scaling_troubles(session, &self.checkpoint, &hpas).await?;
        if troubles.is_none() && session.cluster().capabilities.writes_cluster_wide {
            let why = "whether it can scale was not tried: on kind, metrics need a Linux host and 1.18 or later";
            faults.extend(hpas.iter().map(|hpa| Fault::not_checked(why).on(hpa)));
        }
        faults.extend(
            troubles
                .iter()
                .flatten()
                .map(|trouble| scaling::cannot_scale(trouble, render, |label| self.is_optional(label))),
        );
        Ok((faults, by_webhook.is_empty()))
    }

    /// What is wrong with the pods of a release that has been upgraded or rolled back.
    pub async fn health(
        &self,
        render: &Render,
        objects: &[&Value],
        variant: &Variant,
        is_real: bool,
    ) -> Result<Vec<Fault>> {
        let mut podless = crate::gate::probes::pods::podless(self.session, objects.iter().copied()).await?;
        let unready = if is_real { self.unready(objects, podless.iter()).await? } else { Vec::new() };
        // A webhook with a URL is never dialled.
        if objects.iter().flat_map(|object| Caller::all_in(object)).any(|caller| caller.service().is_none()) {
            podless.retain(|own| !own.message.contains("failed calling webhook"));
        }
        let mut faults = self.unless_a_setting(&podless, render, variant).await?;
        for fault in &mut faults {
            if let Some(gone) =
                podless.iter().find(|own| fault.is_on(&own.workload)).and_then(|own| own.missing.first())
            {
                fault.finding.fix = Some(format!(
                    "keep {gone} from one release to the next as an ordinary object, or name another explicitly"
                ));
                fault.excuse = Excuse::None;
            }
        }
        faults.extend(unready.iter().map(pods::unready));
        Ok(faults)
    }

    /// A `false` that is only a setting of the pod, such as `privileged`, says nothing about the chart.
    async fn unless_a_setting(&self, podless: &[Podless], render: &Render, variant: &Variant) -> Result<Vec<Fault>> {
        let mut faults = Vec::new();
        for own in podless {
            match variant.without_settings(&own.workload) {
                Some(plain) if crate::gate::probes::pods::admits_pods_of(self.session, &plain).await? => {}
                _ => faults.push(pods::podless(own, render)),
            }
        }
        Ok(faults)
    }

    async fn unready(
        &self,
        objects: &[&Value],
        podless: impl Iterator<Item = &Podless> + Clone,
    ) -> Result<Vec<Podless>> {
        let has_pods = |object: &&Value| podless.clone().all(|own| own.workload.label() != object.label());
        let unready =
            crate::gate::probes::pods::unready(self.session, objects.iter().copied().filter(has_pods), self.timeout())
                .await?;
        match unready.iter().find(|unready| pods::lacks_an_image(unready)) {
            Some(stuck) => Err(Error::environment(format!("an image of {} cannot be had", stuck.workload.label()))
                .evidence(&stuck.message)
                .help("build it here, where it is loaded into the nodes, or push it")
                .not_pulled()),
            None => Ok(unready),
        }
    }

    /// A program that does not come up is the chart's fault only where its end or its calls say so.
    async fn serve(&self, step: &Step, must_exist: bool) -> Result<Vec<Fault>> {
        if self.session.cluster().plane.router().is_none() {
            return Ok(vec![Fault::not_checked(format!(
                "{}: the program was not served: this cluster cannot reach it",
                step.place
            ))]);
        }
        let crate::model::step::Action::Serve(serve) = &step.action else { return Ok(Vec::new()) };
        self.session.teach_controllers().await?;
        let observation = crate::engine::serve::perform(self.session, serve, step.timeout).await?;
        self.ledger.learn(&observation.related);
        let mut faults: Vec<Fault> = observation.served.iter().flat_map(pods::program).collect();
        match observation.obstacle {
            None => {}
            Some(Obstacle::NoWorkload(cause)) if must_exist => return Err(step.place.error(cause)),
            Some(Obstacle::NoWorkload(cause) | Obstacle::NotStarted(cause) | Obstacle::Untestable(cause)) => {
                faults.push(Fault::not_checked(format!("{}: the program was not served: {cause}", step.place)))
            }
            Some(Obstacle::NotUp(cause)) => {
                let mut reports = self.session.served.finish(self.session.api()).await?.served;
                let Some(own) = reports.pop() else { return Ok(faults) };
                let explaining = pods::never_up(&own, &cause);
                if explaining.is_empty() {
                    let error = Error::environment(format!("{}: {}: {cause}", step.place, own.name));
                    return Err(error
                        .evidence(last_lines(&self.ledger.mask(&own.output)))
                        .help("if it is only slow, raise --timeout"));
                }
                faults.extend(explaining.into_iter().chain(reports.iter().flat_map(pods::program)));
            }
        }
        Ok(faults)
    }

    /// Starts the user's own programs and applies their samples. `rule` is for a sample that is refused. `is_base` tells
    /// that this is the install for which the settings were written.
    pub async fn use_release(&self, rule: Rule, is_base: bool) -> Result<Vec<Fault>> {
        let (config, mut faults) = (&self.target.config, Vec::new());
        if !config.samples.is_empty() || !config.serve.is_empty() {
            crate::engine::crds::await_definitions(self.session).await?;
        }
        for step in &config.serve {
            // A default for all charts need not fit each, and other values may bring the workload.
            let is_optional = step.action.served_workload().is_some_and(|label| self.is_optional(&label));
            faults.extend(self.serve(step, is_base && config.has_own_serve && !is_optional).await?);
        }
        for sample in &config.samples {
            let rendered = Arc::new(Rendered::new(sample.clone(), String::new()));
            if let Some(why) = self.off_limits(&rendered).await? {
                faults.push(left_unapplied(&rendered, why));
                continue;
            }
            self.provide_namespaces(&vec![rendered.clone()], &Render::new()).await?;
            let trial = crate::gate::probes::objects::trial(self.session, sample, ApplyMode::Client, true).await?;
            // A sample's kind is the chart's to define, so here no group is a third party's.
            let apis = Apis { groups: &[rendered.group().to_owned()].into(), defined: &Default::default() };
            for mut fault in admission::when_created(&rendered, &trial, &apis, &Default::default()) {
                // A `ci/` file may well turn the sample's CRD off.
                fault.excuse = if fault.rule() == Rule::ApiNotServed { Excuse::FurtherValues } else { fault.excuse };
                let is_later = rule != Rule::Rejected && fault.finding.severity == Severity::Error;
                faults.push(if is_later { fault.under(rule, "afterwards a sample no longer applies") } else { fault });
            }
        }
        Ok(faults)
    }

    pub async fn stop_programs(&self) -> Result<Vec<Fault>> {
        Ok(self.session.served.finish(self.session.api()).await?.served.iter().flat_map(pods::program).collect())
    }
}
