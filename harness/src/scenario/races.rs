//! Keeps out of a transcript the controllers' webhook calls that come or not by chance.
//!
//! A controller makes a workload's pods in its own time. If a webhook comes, goes or is replaced before it has, the call
//! may reach the old one, the new one or neither. A waiting step therefore waits for the pods too, and the calls for a
//! workload that had no such step before the change are left out.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use crate::engine::Session;
use crate::engine::objects;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::normalize;
use crate::model::object::Json;
use crate::model::observation::{Answer, Calls, Exchange, Observation, Reply, Written};
use crate::model::rendered::pod_template;
use crate::model::rollout::{self, Progress};
use crate::model::step::Action;

/// Past this, a controller is taken not to be about to act.
const LIMIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Races {
    /// The workloads that were written, and have no pod of that template yet.
    under_way: Vec<Value>,
    /// By name.
    racing: BTreeSet<String>,
    has_served: bool,
    has_replaced: bool,
}

impl Races {
    /// `is_served` tells the Services behind which something is served.
    pub fn note(&mut self, action: &Action, observation: &Observation, is_served: impl Fn(&Exchange) -> bool) {
        let is_dry_run = matches!(action, Action::Apply(write, _) | Action::Patch(write, _) | Action::Delete(write) if write.dry_run);
        let mut changes_webhooks = matches!(action, Action::Serve(serve) if serve.service.is_some());
        self.has_replaced |= changes_webhooks && std::mem::replace(&mut self.has_served, true);
        for exchange in observation.exchanges.iter().filter(|_| !is_dry_run) {
            let changed = match &exchange.answer {
                Answer::Written(Written { before, stored, .. }) => {
                    let is_same =
                        |before: &Value| normalize::without_status(before) == normalize::without_status(stored);
                    self.under_way.extend(
                        pod_template(stored).filter(|_| !before.as_ref().is_some_and(is_same)).map(|_| stored.clone()),
                    );
                    !before.as_ref().is_some_and(is_same)
                }
                answer => matches!(answer, Answer::Deleted | Answer::Gone),
            };
            if changed && (exchange.target.kind.ends_with("WebhookConfiguration") || is_served(exchange)) {
                // Helm's objects are not listed in the order in which it wrote them.
                changes_webhooks |= action.runs_helm();
                self.race();
            }
        }
        if changes_webhooks {
            self.race();
        }
    }

    fn race(&mut self) {
        self.racing.extend(self.under_way.iter().map(|workload| workload.name().to_owned()));
    }

    /// Returns once each controller has made a pod, or has said that it cannot.
    pub async fn await_controllers(&mut self, session: &Session<'_>) -> Result<()> {
        let wait = Wait::up_to(LIMIT);
        for workload in std::mem::take(&mut self.under_way) {
            while let Some(stored) =
                objects::stored(session, &workload).await?.filter(|stored| !stored.is_terminating())
            {
                if matches!(rollout::progress(&stored), Progress::HasPods | Progress::Idle)
                    || !rollout::is_automatic(&stored)
                {
                    break;
                }
                if objects::complaint(session, &stored).await?.is_some() || !wait.again().await {
                    self.under_way.push(stored);
                    break;
                }
            }
        }
        Ok(())
    }

    pub fn keep_certain(&self, calls: &mut Calls) {
        let is_racing = |resource: &str, object: &Value| {
            let name = if object.name().is_empty() { object.text("/metadata/generateName") } else { object.name() };
            ["pods", "replicasets"].contains(&resource)
                && self.racing.iter().any(|workload| name.starts_with(&format!("{workload}-")))
        };
        calls.read.retain(|call| {
            let request = &call.review["request"];
            let object = if request["object"].is_object() { &request["object"] } else { &request["oldObject"] };
            let was_cut_off = self.has_replaced && matches!(call.reply, Reply::Broken);
            !was_cut_off && !is_racing(request.text("/resource/resource"), object)
        });
        calls.audited.retain(|call| !is_racing(&call.resource, &call.object));
    }
}
