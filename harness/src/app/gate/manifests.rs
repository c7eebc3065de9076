//! Plain manifests and kustomizations, under the rules that need no Helm.

use serde_json::Value;

use super::bench::{Bench, left_unapplied};
use super::look::Installed;
use super::variants::Variant;
use crate::gate::rules::{Fault, releases};
use crate::model::caller::Caller;
use crate::model::error::Result;
use crate::model::observation::Answer;
use crate::model::rendered::{CRD, Render, Rendered, pod_template};
use crate::model::rule::Rule;
use crate::model::step::ApplyMode;

impl Bench<'_> {
    pub async fn examine_manifests(&self, render: &Render, previous: Option<&Render>) -> Result<()> {
        let variant = Variant::defaults(&Default::default());
        self.ledger.learn(render.iter().chain(previous.into_iter().flatten()).map(|rendered| &rendered.object));
        let stand_ins = self.stand_ins();
        self.ledger.add(self.vet(render).await?, &variant, render);
        let mut accepted = Render::new();
        for rendered in render.iter().filter(|rendered| !self.is_refused(rendered, None) && !rendered.is_test()) {
            match self.off_limits(rendered).await? {
                None => accepted.push(rendered.clone()),
                Some(why) => self.ledger.add([left_unapplied(rendered, why)], &variant, render),
            }
        }
        let kinds = self.foreign_kinds(&accepted).await?;
        self.make_room(&accepted, &kinds).await?;
        let mut faults = self.apply_all(&accepted, Rule::Rejected).await?;
        let objects: Vec<&Value> = accepted.iter().map(|rendered| &rendered.object).collect();
        faults.extend(
            self.look(Installed {
                render: &accepted,
                objects: &objects,
                variant: &variant,
                stand_ins: stand_ins.as_ref(),
                is_real: false,
            })
            .await?
            .0,
        );
        faults.extend(self.use_release(Rule::Rejected, accepted.len() == render.len()).await?);
        let follows_from_a_gap = |fault: &Fault| {
            render
                .iter()
                .any(|missing| self.is_refused(missing, None) && super::room::follows_from(fault, &missing.object))
        };
        faults.retain(|fault| !follows_from_a_gap(fault));
        match previous.filter(|_| self.may_reach_beyond) {
            Some(previous) => {
                self.make_room(previous, &(&kinds | &self.foreign_kinds(previous).await?)).await?;
                let old: Vec<&Value> = previous.iter().map(|rendered| &rendered.object).collect();
                let mut refused = self.apply_all(previous, Rule::Rejected).await?;
                refused.extend(self.health(previous, &old, &variant, false).await?);
                faults.extend(self.apply_all(&accepted, Rule::UpgradeFailed).await?);
                let upgraded = self.health(&accepted, &objects, &variant, false).await?;
                faults.extend(
                    upgraded
                        .into_iter()
                        .filter(|fault| !follows_from_a_gap(fault))
                        .map(|fault| fault.after("the upgrade")),
                );
                let is_new = |fault: &Fault| refused.iter().all(|before| before.finding.object != fault.finding.object);
                faults.extend(self.apply_all(previous, Rule::RollbackFailed).await?.into_iter().filter(is_new));
                let rolled_back = self.health(previous, &old, &variant, false).await?;
                faults.extend(rolled_back.into_iter().filter(is_new).map(|fault| fault.after("the rollback")));
            }
            None if previous.is_some() => {
                faults.push(Fault::not_checked("the upgrade was not tried; that needs --allow-cluster-wide"))
            }
            None if self.target.config.from.is_some() => {
                faults.push(Fault::not_checked("no earlier state was there to upgrade from"))
            }
            None => {}
        }
        self.ledger.add(faults.into_iter().chain(self.stop_programs().await?), &variant, render);
        Ok(())
    }

    /// In an order that works, since a GitOps tool or a second `kubectl apply` finds one too.
    async fn apply_all(&self, objects: &Render, rule: Rule) -> Result<Vec<Fault>> {
        let turn = |rendered: &Rendered| match rendered.kind() {
            "Namespace" => 0,
            CRD => 1,
            _ if !Caller::all_in(&rendered.object).is_empty() => 4,
            _ if rendered.kind() == "Pod" || pod_template(&rendered.object).is_some() => 3,
            _ => 2,
        };
        let (mut objects, mut faults) = (objects.clone(), Vec::new());
        objects.sort_by_key(|rendered| turn(rendered));
        for rendered in objects {
            if let Some(why) = self.off_limits(&rendered).await? {
                faults.push(left_unapplied(&rendered, why));
                continue;
            }
            // A client-side apply keeps a copy of the object in an annotation, which has no room for a large one.
            let mode = if rendered.object.to_string().len() > 200_000 { ApplyMode::Server } else { ApplyMode::Client };
            if let Answer::Refused(refusal) =
                crate::engine::objects::write(self.session, &rendered.object, mode, true).await?.answer
            {
                faults.push(releases::failed(rule, &refusal.message).on(&rendered.object));
            }
        }
        Ok(faults)
    }
}
