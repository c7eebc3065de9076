//! Dry-runs each distinct object once, so that one refused object hides no fault of another.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::bench::{Bench, only_under};
use super::variants::{Tried, Variant};
use crate::gate::rules::admission::Apis;
use crate::gate::rules::{Excuse, Fault, Sources, admission, rendering};
use crate::helm::{HelmProgram, chart, program};
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::evidence::Trial;
use crate::model::kinds::{self, ApiKind};
use crate::model::object::{Json, is_namespace_name};
use crate::model::observation::{Answer, HelmRun};
use crate::model::rendered::{CRD, Render, Rendered};
use crate::model::rule::Rule;
use crate::model::step::ApplyMode;
use crate::model::version::{Helm, Minor};

/// What other objects need before the server takes them, in the order in which it is made.
const SUPPORTS: [&str; 6] = ["Namespace", CRD, "PriorityClass", "RuntimeClass", "ServiceAccount", "IngressClass"];

pub struct Verdict {
    pub faults: Vec<Fault>,
    pub removed_in: Option<Minor>,
    /// No install here can hold it, whether or not that is the chart's fault.
    is_left_out: bool,
    /// The Helms that refuse it, although the server would take a create.
    refused_by: BTreeSet<Helm>,
    lacks_its_crd: bool,
}

impl Bench<'_> {
    pub fn verdict(&self, rendered: &Rendered) -> Option<Arc<Verdict>> {
        let digest = self.noise().digest(rendered);
        self.memory.locked().verdicts.get(&digest).cloned()
    }

    /// Whether an install must go on without it. An object of a third party's kind gets a stand-in CRD instead.
    pub fn is_refused(&self, rendered: &Rendered, helm: Option<&HelmProgram>) -> bool {
        let refuses = |verdict: &Verdict| {
            helm.map_or(!verdict.refused_by.is_empty(), |helm| verdict.refused_by.contains(&helm.wanted))
        };
        !rendered.is_test() && self.verdict(rendered).is_some_and(|verdict| verdict.is_left_out || refuses(&verdict))
    }

    /// The faults of a render's objects.
    pub async fn vet(&self, render: &Render) -> Result<Vec<Fault>> {
        let definitions = render.iter().filter(|rendered| rendered.kind() == CRD && !self.is_refused(rendered, None));
        let defined: BTreeSet<ApiKind> = definitions.flat_map(|crd| kinds::defined_by(&crd.object)).collect();
        // Other values may have rendered the same object without its CRD.
        for rendered in render.iter().filter(|rendered| self.may_reach_beyond && defined.contains(&rendered.api_kind()))
        {
            if self.verdict(rendered).is_some_and(|verdict| verdict.lacks_its_crd) {
                self.memory.locked().verdicts.remove(&self.noise().digest(rendered));
            }
        }
        self.defined
            .locked()
            .extend(defined.into_iter().chain(self.all_crds.iter().flat_map(|crd| kinds::defined_by(&crd.object))));
        let mut digests = HashSet::new();
        let mut new: Render = render
            .iter()
            .filter(|rendered| self.verdict(rendered).is_none() && digests.insert(self.noise().digest(rendered)))
            .cloned()
            .collect();
        if !new.is_empty() {
            self.supply(render, &new).await?;
            new.retain(|rendered| self.verdict(rendered).is_none());
            stream::iter(&new)
                .map(|rendered| self.try_object(rendered, false))
                .buffer_unordered(6)
                .try_collect::<()>()
                .await?;
        }
        let of_object = |rendered: &Arc<Rendered>| {
            let found = self.verdict(rendered).map(|verdict| verdict.faults.clone()).unwrap_or_default();
            found
                .into_iter()
                .map(|fault| fault.on(&rendered.object))
                .chain(rendering::duplicate_keys(rendered))
                .collect::<Vec<_>>()
        };
        Ok(render.iter().flat_map(of_object).collect())
    }

    /// As `vet`, less the refusals that are the doing of a `false` that was no switch, but a setting of the object.
    pub async fn vet_variant(&self, Tried { variant, render }: &Tried) -> Result<Vec<Fault>> {
        let mut faults = Vec::new();
        for fault in self.vet(render).await? {
            let is_open =
                fault.rule() == Rule::Rejected && fault.excuse == Excuse::None && fault.finding.helm.is_empty();
            let rendered = render.iter().filter(|_| is_open).find(|rendered| fault.is_on(&rendered.object));
            if let Some(rendered) = rendered
                && self.is_refused_for_a_setting(&rendered.object, variant).await?
            {
                continue;
            }
            faults.push(fault);
        }
        Ok(faults)
    }

    async fn is_refused_for_a_setting(&self, object: &Value, variant: &Variant) -> Result<bool> {
        const STRAY: &str = "kubecompat-stray";
        let Some((plain, unset)) = variant.without_settings(object).zip(variant.with_stray_keys(object, STRAY)) else {
            return Ok(false);
        };
        if matches!(
            crate::engine::objects::write(self.session, &plain, ApplyMode::Create, false).await?.answer,
            Answer::Written(_)
        ) {
            return Ok(true);
        }
        // Charts also write `false` for a number or a text that is not set, as in `nodePort: false`. A map such as
        // `labels` keeps a stray key, and there a bare `true` is the template's fault, for want of `quote`.
        let answer = crate::engine::objects::write(self.session, &unset, ApplyMode::Create, false).await?.answer;
        Ok(matches!(answer, Answer::Written(written) if !written.stored.to_string().contains(STRAY)))
    }

    /// Really creates what the same render supplies to the objects that are to be tried.
    pub async fn supply(&self, render: &Render, tried: &Render) -> Result<()> {
        self.memory.locked().is_dirty = true;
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
                if self.off_limits(support).await?.is_some()
                    || !self.memory.locked().supplied.insert(format!("{:?}", support.identity()))
                {
                    return Ok(());
                }
                self.try_object(support, true).await
            };
            stream::iter(supports).map(create).buffer_unordered(4).try_collect::<()>().await?;
            if kind == "Namespace" {
                self.provide_namespaces(tried, render).await?;
            }
        }
        Ok(())
    }

    /// Those that some objects name, and their render does not make.
    pub async fn provide_namespaces(&self, objects: &Render, render: &Render) -> Result<()> {
        let is_made = |name: &&str| {
            render.iter().any(|rendered| rendered.kind() == "Namespace" && rendered.object.name() == *name)
        };
        let named: BTreeSet<&str> = objects
            .iter()
            .map(|rendered| rendered.object.namespace())
            .filter(|name| is_namespace_name(name))
            .filter(|name| !is_made(name))
            .collect();
        for name in named
            .into_iter()
            .filter(|name| *name != self.session.namespace && self.session.cluster().capabilities.writes_cluster_wide)
        {
            self.session.provide_namespace(name).await?;
        }
        Ok(())
    }

    async fn try_object(&self, rendered: &Rendered, really: bool) -> Result<()> {
        // A converter has no pods yet, and what would need it is left to the install.
        let mut object = rendered.object.clone();
        let trial = crate::gate::probes::objects::trial(
            self.session,
            &object,
            ApplyMode::Create,
            really && rendered.object.pointer("/spec/conversion/webhook").is_none(),
        )
        .await?;
        if really && object.remove("/spec", "conversion").is_some() {
            crate::engine::objects::write(self.session, &object, ApplyMode::Create, true).await?;
        }
        if self.verdict(rendered).is_some() {
            return Ok(());
        }
        let no_sources = Sources::new();
        let sources = self.target.chart().map_or(&no_sources, |chart| &chart.files.templates);
        let defined = self.defined.locked().clone();
        let mut faults =
            admission::when_created(rendered, &trial, &Apis { groups: &self.groups, defined: &defined }, sources);
        let lacks_its_crd = faults.iter().any(|fault| fault.unknown_group.is_some());
        if lacks_its_crd && self.session.cluster().capabilities.writes_cluster_wide {
            let mut carrier = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": object["metadata"] });
            // Only the core kinds insist on a domain in a finalizer's name.
            carrier.remove("/metadata", "finalizers");
            let answer = crate::engine::objects::write(self.session, &carrier, ApplyMode::Create, false).await?.answer;
            faults.extend(admission::of_metadata(rendered, &answer, sources));
        }
        if rendered.kind() == "Namespace" && self.own_namespaces.contains(object.name()) && !self.helms.is_empty() {
            faults.push(Fault::not_checked(
                "it was left out of the install, since the gate has made that namespace already",
            ));
        }
        let is_left_out = faults.iter().any(|fault| match fault.rule() {
            Rule::ApiNotServed => {
                fault.unknown_group.is_none() || !self.session.cluster().capabilities.writes_cluster_wide
            }
            rule => [Rule::Rejected, Rule::NotChecked].contains(&rule),
        });
        let mut refused_by = BTreeSet::new();
        for helm in &self.helms {
            let refusal = if helm.applies_server_side() {
                admission::when_applied(rendered, &trial, sources)
            } else {
                self.validate(helm, rendered, &trial).await?
            };
            let Some(refusal) = refusal else { continue };
            refused_by.insert(helm.wanted);
            // A field that the schema lacks is one fault, whether a Helm drops it or refuses it.
            if !(admission::has_undeclared_field(&trial)
                && faults.iter().any(|fault| fault.rule() == Rule::FieldDropped))
            {
                faults.push(only_under(helm, refusal));
            }
        }
        let verdict =
            Verdict { faults, removed_in: admission::removed_in(&trial), is_left_out, refused_by, lacks_its_crd };
        self.memory.locked().verdicts.insert(self.noise().digest(rendered), Arc::new(verdict));
        Ok(())
    }

    /// Whether Helm takes a field that the schema lacks depends on the server, so Helm is asked.
    async fn validate(&self, helm: &HelmProgram, rendered: &Rendered, trial: &Trial) -> Result<Option<Fault>> {
        if !admission::has_undeclared_field(trial)
            || !matches!(trial.created.answer, Answer::Written(_))
            || rendered.is_in_crds_folder()
        {
            return Ok(None);
        }
        let mut object = rendered.object.clone();
        object.remove("/metadata/annotations", "helm.sh/hook");
        let alone = Rendered::new(object, "templates/object.yaml".to_owned());
        let output = program::run(
            helm.command(["template", "--validate"]).arg(chart::of_objects(helm, [&alone])?),
            Duration::from_mins(2),
        )
        .await?;
        let error = HelmRun::from_output(&output.end, output.stderr).error;
        let words =
            error.as_deref().and_then(|error| error.split_once("error validating data: ")).map(|(_, words)| words);
        Ok(words.map(|words| admission::refused_by_helm(rendered, trial, words)))
    }
}
