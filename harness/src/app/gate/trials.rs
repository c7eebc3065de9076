//! Dry-runs each distinct object once, so that one refused object hides no fault of another.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::bench::{Bench, only_under};
use super::variants::Tried;
use crate::engine::helm::{HelmProgram, chart, program};
use crate::judge::gate::{Excuse, Fault, Sources, admission, rendering};
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::evidence::Trial;
use crate::model::object::{Json, is_namespace_name};
use crate::model::observation::{Answer, HelmRun};
use crate::model::rendered::{CRD, Render, Rendered};
use crate::model::rule::Rule;
use crate::model::step::ApplyMode;
use crate::model::version::Minor;

/// What other objects need before the server takes them, in the order in which it is made.
const SUPPORTS: [&str; 6] = ["Namespace", CRD, "PriorityClass", "RuntimeClass", "ServiceAccount", "IngressClass"];

pub struct Verdict {
    pub faults: Vec<Fault>,
    pub removed_in: Option<Minor>,
    /// This cluster cannot take it, through no fault of the chart.
    is_out_of_place: bool,
}

impl Bench<'_> {
    pub fn verdict(&self, rendered: &Rendered) -> Option<Arc<Verdict>> {
        let digest = self.noise().digest(rendered);
        self.memory.locked().verdicts.get(&digest).cloned()
    }

    /// Whether an install must go on without it. An object of a third party's kind gets a stand-in CRD instead.
    pub fn is_refused(&self, rendered: &Rendered, helm: Option<&HelmProgram>) -> bool {
        let applies = |fault: &Fault| {
            fault.finding.helm.is_empty() || helm.is_none_or(|helm| fault.finding.helm.contains(&helm.wanted))
        };
        let refuses = |fault: &Fault| {
            fault.is_refusal() && (fault.unknown_group.is_none() || !self.session.cluster().is_ours()) && applies(fault)
        };
        !rendered.is_test()
            && self
                .verdict(rendered)
                .is_some_and(|verdict| verdict.is_out_of_place || verdict.faults.iter().any(refuses))
    }

    /// The faults of a render's objects.
    pub async fn vet(&self, render: &Render) -> Result<Vec<Fault>> {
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
                .map(|fault| fault.about(rendered.label()))
                .chain(rendering::duplicate_keys(rendered))
                .collect::<Vec<_>>()
        };
        Ok(render.iter().flat_map(of_object).collect())
    }

    /// As `vet`, where a refusal may be the doing of a `false` that was no switch, but a value for the object.
    pub async fn vet_variant(&self, Tried { variant, render }: &Tried) -> Result<Vec<Fault>> {
        let mut faults = self.vet(render).await?;
        for fault in faults.iter_mut().filter(|fault| {
            fault.rule() == Rule::Rejected && fault.excuse == Excuse::None && fault.finding.helm.is_empty()
        }) {
            let Some(rendered) = render.iter().find(|rendered| fault.finding.object == Some(rendered.label())) else {
                continue;
            };
            let mut object = rendered.object.clone();
            variant.switches.iter().filter_map(|switch| switch.keys.last()).for_each(|key| set_back(&mut object, key));
            if object != rendered.object
                && matches!(self.session.write(&object, ApplyMode::Create, false).await?.answer, Answer::Written(_))
            {
                fault.excuse = Excuse::Switch;
            }
        }
        Ok(faults)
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
                if !self.may_create(support).await?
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
        for name in named.into_iter().filter(|name| *name != self.session.namespace && self.session.cluster().is_ours())
        {
            self.session.provide_namespace(name).await?;
        }
        Ok(())
    }

    async fn try_object(&self, rendered: &Rendered, really: bool) -> Result<()> {
        // A converter has no pods yet, and what would need it is left to the install.
        let mut object = rendered.object.clone();
        let trial = self
            .session
            .trial(&object, true, really && rendered.object.pointer("/spec/conversion/webhook").is_none())
            .await?;
        if really && object.remove("/spec", "conversion").is_some() {
            self.session.write(&object, ApplyMode::Create, true).await?;
        }
        if self.verdict(rendered).is_some() {
            return Ok(());
        }
        let no_sources = Sources::new();
        let sources = self.target.chart().map_or(&no_sources, |chart| &chart.files.templates);
        let created = admission::when_created(rendered, &trial, &self.groups, sources);
        let is_out_of_place = created.iter().any(|fault| fault.rule() == Rule::NotChecked);
        let (mut faults, mut refusing) = (Vec::new(), Vec::new());
        for helm in &self.helms {
            let refusal = if helm.applies_server_side() {
                admission::when_applied(rendered, &trial, sources)
            } else {
                self.validate(helm, rendered, &trial).await?
            };
            refusing.extend(refusal.is_some().then_some(helm.wanted));
            faults.extend(refusal.map(|fault| only_under(helm, fault)));
        }
        // Where Helm refuses the object, nothing is dropped from it.
        let accepting: BTreeSet<_> = self.job.helms().filter(|helm| !refusing.contains(helm)).collect();
        for mut fault in created {
            if !refusing.is_empty() && [Rule::FieldDropped, Rule::GitopsDrift].contains(&fault.rule()) {
                fault.finding.helm = accepting.clone();
                faults.extend((!accepting.is_empty()).then_some(fault));
            } else {
                faults.push(fault);
            }
        }
        let verdict = Verdict { faults, removed_in: admission::removed_in(&trial), is_out_of_place };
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
        let output = program::run(
            helm.command(["template", "--validate"]).arg(chart::of_objects(helm, [&object])?),
            Duration::from_mins(2),
        )
        .await?;
        let error = HelmRun::from_output(&output.end, output.stderr).error;
        let words =
            error.as_deref().and_then(|error| error.split_once("error validating data: ")).map(|(_, words)| words);
        Ok(words.map(|words| admission::refused_by_helm(rendered, trial, words)))
    }
}

fn set_back(value: &mut Value, name: &str) {
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| {
            if key == name && *value == true { *value = false.into() } else { set_back(value, name) }
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| set_back(item, name)),
        _ => {}
    }
}
