//! Asks the server's Pod Security admission which of a chart's pods meet the restricted level.

use std::collections::HashMap;

use serde_json::json;

use super::pods;
use crate::api::Request;
use crate::engine::Session;
use crate::gate::facts::Fact;
use crate::gate::variants::{RenderedVariant, settings};
use crate::model::error::Result;
use crate::model::pod::PodTemplate;
use crate::model::rendered::{Render, Rendered};
use crate::model::version::Minor;

/// It holds only until the cluster is next swept.
#[derive(Default)]
pub struct PodSecurity {
    namespace: Option<String>,
    /// By the object's digest. None where the server found its pods invalid, and so never came to judge them.
    violations: HashMap<u64, Option<Vec<String>>>,
}

impl PodSecurity {
    /// Tests are left out, since no install waits for one.
    pub fn applies_to(render: &Render, minor: Minor) -> bool {
        let (hooks, workloads) = with_pods(render);
        minor >= Minor(23) && !hooks.is_empty() && !workloads.is_empty()
    }

    pub async fn hooks_that_fall_short(
        &mut self,
        session: &Session<'_>,
        RenderedVariant { variant, render }: &RenderedVariant,
    ) -> Result<Vec<Fact>> {
        let ((hooks, workloads), mut facts) = (with_pods(render), Vec::new());
        for workload in workloads {
            if self.ask(session, workload).await?.is_none_or(|violations| !violations.is_empty()) {
                return Ok(facts);
            }
        }
        for hook in hooks {
            // A `false` that is only a setting of the pod, such as `privileged`, says nothing about the chart.
            let plain = settings::switched_back(&hook.object, &variant.switches)
                .map(|plain| Rendered::new(plain, String::new()));
            if let Some(plain) = plain
                && self.ask(session, &plain).await?.is_some_and(|violations| violations.is_empty())
            {
                continue;
            }
            let violations = self.ask(session, hook).await?.into_iter().flatten();
            facts.extend(violations.map(|words| Fact::HookNotRestricted(hook.id(), words)));
        }
        Ok(facts)
    }

    /// A PodTemplate is judged like a pod, and needs no ServiceAccount or PriorityClass.
    async fn ask(&mut self, session: &Session<'_>, rendered: &Rendered) -> Result<Option<Vec<String>>> {
        if let Some(known) = self.violations.get(&rendered.digest) {
            return Ok(known.clone());
        }
        let namespace = match &self.namespace {
            Some(namespace) => namespace,
            None => {
                let name = session.lease.new_namespace();
                let metadata = json!({ "name": name, "labels": { "pod-security.kubernetes.io/warn": "restricted" } });
                let create = Request::create("/api/v1/namespaces", &json!({ "metadata": metadata }));
                session.api().require(create.into_probe()).await?;
                self.namespace.insert(name)
            }
        };
        let template =
            json!({ "metadata": { "name": "kubecompat-probe" }, "template": pods::pod_of(&rendered.object) });
        let request = Request::create(format!("/api/v1/namespaces/{namespace}/podtemplates"), &template);
        let response = session.api().send(request.dry_run(true).into_probe()).await?;
        let own = response.warnings.iter().filter(|words| words.contains("PodSecurity")).cloned();
        let violations = response.is_success().then(|| own.collect());
        self.violations.insert(rendered.digest, violations.clone());
        Ok(violations)
    }
}

/// The hooks, and the others.
fn with_pods(render: &Render) -> (Vec<&Rendered>, Vec<&Rendered>) {
    let own = render.iter().map(AsRef::as_ref).filter(|own| PodTemplate::of(&own.object).is_some() && !own.is_test());
    own.partition(|own| own.is_hook())
}
