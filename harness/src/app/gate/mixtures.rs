//! Installs switches in combination, and narrows down only where that finds something.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::bench::Bench;
use super::variants::Tried;
use crate::gate::rules::{Fault, Origin, scaling};
use crate::model::caller::Caller;
use crate::model::error::Result;
use crate::model::rendered::{HPA, Render, Rendered, find, pod_template};
use crate::model::rule::{Rule, Severity};

pub struct Mixture<'t> {
    pub members: Vec<&'t Tried>,
    pub tried: Tried,
}

impl<'a> Bench<'a> {
    /// As few mixtures as render and are accepted. A switch that takes objects away, or has one refused, would hide
    /// what the others do, and stays alone.
    pub async fn mix<'t>(&self, base: &Tried, switches: &'t [Tried]) -> Result<Vec<Mixture<'t>>> {
        let refused_anyway: HashSet<String> = base
            .render
            .iter()
            .filter(|rendered| self.is_refused(rendered, None))
            .map(|rendered| rendered.label())
            .collect();
        let is_sound = |render: &Render| {
            render.iter().all(|rendered| !self.is_refused(rendered, None) || refused_anyway.contains(&rendered.label()))
        };
        let (together, alone): (Vec<&Tried>, Vec<&Tried>) = switches
            .iter()
            .partition(|tried| is_sound(&tried.render) && self.noise().only_in(&base.render, &tried.render).is_empty());
        let mut mixtures = self.pack(base, together, is_sound).await?;
        for alike in self.worth_an_install(base, alone) {
            mixtures.extend(self.pack(base, alike, |_| true).await?);
        }
        for mixture in mixtures.iter().filter(|mixture| mixture.members.len() > 1) {
            let faults = self
                .vet_variant(&mixture.tried)
                .await?
                .into_iter()
                .filter(|fault| fault.finding.severity == Severity::Error);
            self.ledger.add(faults, &mixture.tried.variant, &mixture.tried.render);
        }
        Ok(mixtures)
    }

    /// Switches that give the same acting objects, as one does with its parent, can share an install. That pays only
    /// where they take an object away, or bring one that acts and that no other install has had.
    fn worth_an_install<'t>(&self, base: &Tried, switches: Vec<&'t Tried>) -> Vec<Vec<&'t Tried>> {
        let mut covered: HashSet<u64> = self.noise().digests(&base.render).into_iter().collect();
        let mut groups = BTreeMap::<Vec<String>, (bool, Vec<&Tried>)>::new();
        for tried in switches {
            let acting = tried.render.iter().filter(|rendered| acts(rendered) && !self.is_refused(rendered, None));
            let (pays, members) = groups.entry(acting.clone().map(|rendered| rendered.label()).collect()).or_default();
            let has_news = acting.filter(|rendered| covered.insert(self.noise().digest(rendered))).count() > 0;
            *pays |= has_news || !self.noise().only_in(&base.render, &tried.render).is_empty();
            members.push(tried);
        }
        groups.into_values().filter_map(|(pays, members)| pays.then_some(members)).collect()
    }

    /// Puts each switch into the first mixture that can take it. Halving finds the few that cannot in few renders.
    async fn pack<'t>(
        &self,
        base: &Tried,
        switches: Vec<&'t Tried>,
        is_sound: impl Fn(&Render) -> bool,
    ) -> Result<Vec<Mixture<'t>>> {
        let is_new = |tried: &Tried| self.has_new_switch(&tried.variant);
        let (new, old): (Vec<&Tried>, Vec<&Tried>) = switches.into_iter().partition(|tried| is_new(tried));
        let mut waiting = Vec::from_iter([new, old].into_iter().filter(|members| !members.is_empty()));
        let mut mixtures = Vec::<Mixture>::new();
        'groups: while let Some(mut members) = waiting.pop() {
            for at in 0..=mixtures.len() {
                let present = mixtures.get(at).map_or(&[][..], |mixture| &mixture.members);
                if present.first().is_some_and(|first| is_new(first) != is_new(members[0])) {
                    continue;
                }
                let joined = self.mixture_of(base, [present, &members].concat()).await?;
                if let Some(mixture) = joined.filter(|mixture| is_sound(&mixture.tried.render)) {
                    mixtures.splice(at..mixtures.len().min(at + 1), [mixture]);
                    continue 'groups;
                }
            }
            if members.len() > 1 {
                let second = members.split_off(members.len() / 2);
                waiting.extend([second, members]);
            }
        }
        Ok(mixtures)
    }

    /// None where they do not render together, or where one undoes what another adds.
    async fn mixture_of<'t>(&self, base: &Tried, members: Vec<&'t Tried>) -> Result<Option<Mixture<'t>>> {
        if let [only] = members[..] {
            return Ok(Some(Mixture { tried: only.clone(), members }));
        }
        let variant = base
            .variant
            .with(members.iter().flat_map(|member| member.variant.switches.clone()).collect(), Origin::Mixture);
        let Ok(render) = self.render(self.renderer_helm(), &variant.values).await? else { return Ok(None) };
        let is_undone = |member: &&Tried| {
            self.noise().only_in(&member.render, &render).iter().any(|lost| acts(lost))
                || loses_a_change(&base.render, &member.render, &render)
        };
        if members.iter().any(is_undone) {
            return Ok(None);
        }
        self.vet(&render).await?;
        Ok(Some(Mixture { members, tried: Tried { variant, render } }))
    }

    pub async fn explore(&self, base: &Tried, Mixture { members, tried }: Mixture<'_>) -> Result<()> {
        let mut faults = self.life_cycles(&tried).await?;
        faults.retain(|fault| !self.ledger.knows(fault, &tried.variant));
        let is_error = |fault: &&Fault| {
            fault.severity(Origin::Switch) == Severity::Error && !self.ledger.knows(fault, &tried.variant)
        };
        if members.len() > 1
            && let Some(error) = faults.iter().find(is_error)
        {
            let suspects = self.suspects(base, &members, error);
            let (mut first, mut second): (Vec<&Tried>, Vec<&Tried>) = members.iter().partition(|member| {
                suspects.first().is_some_and(|suspect| suspect.variant.name == member.variant.name)
            });
            if first.is_empty() {
                first = second.split_off(second.len() / 2);
            }
            for part in [first, second] {
                self.as_before_any_install().await?;
                if let Some(mixture) = self.mixture_of(base, part).await? {
                    Box::pin(self.explore(base, mixture)).await?;
                }
            }
        }
        for fault in faults {
            // A warning is told with the switch that brings its object, which is worth no further install.
            let suspects = self.suspects(base, &members, &fault);
            let blamed = suspects
                .first()
                .copied()
                .filter(|_| fault.severity(Origin::Switch) < Severity::Error)
                .unwrap_or(&tried);
            if !self.ledger.knows(&fault, &tried.variant) {
                self.ledger.add([fault], &blamed.variant, &tried.render);
            }
        }
        Ok(())
    }

    /// The switches that add a fault's object, or the HPA that it fights with.
    pub fn suspects<'t>(&self, base: &Tried, members: &[&'t Tried], fault: &Fault) -> Vec<&'t Tried> {
        let Some(label) = &fault.finding.object else { return Vec::new() };
        let scales_it = |render: &Render| {
            render.iter().any(|rendered| rendered.kind() == HPA && scaling::target_of(&rendered.object) == *label)
        };
        let has_it = |render: &Render| {
            if fault.rule() == Rule::HpaReplicasConflict { scales_it(render) } else { find(render, label).is_some() }
        };
        members.iter().copied().filter(|member| has_it(&member.render) && !has_it(&base.render)).collect()
    }
}

/// Whether an install can show more about an object than its dry run did.
fn acts(rendered: &Rendered) -> bool {
    !rendered.is_test()
        && (pod_template(&rendered.object).is_some()
            || [HPA, "Secret"].contains(&rendered.kind())
            || !Caller::all_in(&rendered.object).is_empty())
}

/// Whether a mixture lacks a field that one of its switches sets, as when two choose between branches of a template.
fn loses_a_change(base: &Render, member: &Render, mixture: &Render) -> bool {
    member.iter().filter(|own| acts(own)).any(|own| {
        let in_render = |render: &Render| render.iter().find(|other| other.identity() == own.identity()).cloned();
        let (Some(before), Some(mixed)) = (in_render(base), in_render(mixture)) else { return false };
        if own.digest == before.digest {
            return false;
        }
        let kept: HashSet<String> = leaves(&mixed.object).into_iter().map(|(keys, _)| keys).collect();
        leaves(&own.object).difference(&leaves(&before.object)).any(|(keys, _)| !kept.contains(keys))
    })
}

/// Each plain value, with the keys that lead to it. Switches shift list items, so their places are left out.
fn leaves(value: &Value) -> HashSet<(String, &Value)> {
    match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| leaves(value).into_iter().map(move |(keys, leaf)| (format!("/{key}{keys}"), leaf)))
            .collect(),
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Null => HashSet::new(),
        leaf => [(String::new(), leaf)].into(),
    }
}
