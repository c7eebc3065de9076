//! Looks at objects that have just been installed, by Helm or as plain manifests.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::bench::{Bench, left_unapplied};
use crate::engine::StandIns;
use crate::judge::gate::{Excuse, Fault, admission, pods, scaling, webhooks};
use crate::model::caller::Caller;
use crate::model::error::{Error, Result};
use crate::model::evidence::Trial;
use crate::model::object::Json;
use crate::model::rendered::{HPA, Render, Rendered};
use crate::model::rule::{Rule, Severity};
use crate::model::step::ApplyMode;

impl Bench<'_> {
    /// The faults, and whether the release is in a state to go on. Only the first cause is told: pods that a dead
    /// webhook refuses are the webhook's fault, and an HPA or a webhook without pods is the pods'.
    pub async fn look(
        &self,
        render: &Render,
        objects: &[&Value],
        stand_ins: Option<&StandIns>,
        is_real: bool,
    ) -> Result<(Vec<Fault>, bool)> {
        let (session, mut faults) = (self.session, Vec::new());
        if let Some(stand_ins) = stand_ins {
            stand_ins.settle(session.cluster(), objects.iter().copied()).await?;
            faults.extend(session.deadlocks(stand_ins, objects).await?.iter().map(webhooks::blocks_itself));
            let note = |service: &String| {
                Fault::not_checked("its certificate comes at run time, so a stand-in supplied one")
                    .about(format!("Service/{service}"))
            };
            faults.extend(stand_ins.issued().iter().map(note));
            if faults.iter().any(|fault| fault.rule() == Rule::WebhookBlocksItself) {
                return Ok((faults, false));
            }
        }
        let (by_webhook, podless): (Vec<_>, Vec<_>) = session
            .podless(objects.iter().copied())
            .await?
            .into_iter()
            .partition(|podless| podless.message.contains("failed calling webhook"));
        faults.extend(podless.iter().map(|podless| pods::podless(podless, render)));
        let unready = if is_real { session.unready(objects.iter().copied()).await? } else { Vec::new() };
        if let Some(stuck) = unready.iter().find(|unready| pods::lacks_an_image(unready)) {
            return Err(Error::environment(format!("an image of {} cannot be had", stuck.workload.label()))
                .evidence(&stuck.message)
                .help("build it here, where it is loaded into the nodes, or push it"));
        }
        faults.extend(unready.iter().map(pods::unready));
        let mut is_reachable = true;
        if podless.is_empty() && unready.is_empty() && session.cluster().is_ours() && (is_real || stand_ins.is_some()) {
            let unreachable = session.unreachable(objects, Duration::from_secs(if is_real { 60 } else { 1 })).await?;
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
            elsewhere
                .clone()
                .map(|object| Fault::not_checked("it calls a URL, which is never dialled").about(object.label())),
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
        let troubles = session.scaling_troubles(&self.checkpoint, &hpas).await?;
        faults.extend(
            troubles.iter().map(|trouble| scaling::cannot_scale(trouble, render, |label| self.is_optional(label))),
        );
        Ok((faults, by_webhook.is_empty()))
    }

    /// Starts the user's own programs and applies their samples. `rule` is for a sample that is refused.
    pub async fn use_release(&self, rule: Rule) -> Result<Vec<Fault>> {
        let mut faults = Vec::new();
        for step in self.target.config.serve.iter().filter(|_| self.session.cluster().plane.router().is_some()) {
            let observation = self.session.perform(step).await?;
            self.ledger.learn(&observation.related);
            faults.extend(observation.served.iter().flat_map(pods::program));
            faults.extend(
                observation
                    .obstacle
                    .map(|cause| Fault::not_checked(format!("{}: the program was not served: {cause}", step.place))),
            );
        }
        self.ledger.learn(&self.target.config.samples);
        for sample in &self.target.config.samples {
            let rendered = Arc::new(Rendered::new(sample.clone(), String::new()));
            if !self.may_create(&rendered).await? {
                faults.push(left_unapplied(&rendered));
                continue;
            }
            self.provide_namespaces(&vec![rendered.clone()], &Render::new()).await?;
            let trial = Trial {
                created: self.session.write(sample, ApplyMode::Client, true).await?,
                applied: None,
                alternatives: Vec::new(),
            };
            // A sample's kind is the chart's to define, so here no group is a third party's.
            let groups = [rendered.group().to_owned()].into();
            for mut fault in admission::when_created(&rendered, &trial, &groups, &Default::default()) {
                // A `ci/` file may well turn the sample's CRD off.
                fault.excuse = if fault.rule() == Rule::ApiNotServed { Excuse::FurtherValues } else { fault.excuse };
                let is_later = rule != Rule::Rejected && fault.finding.severity == Severity::Error;
                faults.push(if is_later { fault.under(rule, "afterwards a sample no longer applies") } else { fault });
            }
        }
        Ok(faults)
    }

    pub async fn stop_programs(&self) -> Result<Vec<Fault>> {
        Ok(self.session.finish().await?.served.iter().flat_map(pods::program).collect())
    }
}
