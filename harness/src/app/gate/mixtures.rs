//! Installs switches in combination, and narrows down only where that finds something.

use std::collections::HashSet;

use super::bench::Bench;
use super::variants::Tried;
use crate::judge::gate::{Fault, Origin, scaling};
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
        let (new, old): (Vec<&Tried>, Vec<&Tried>) =
            together.into_iter().partition(|tried| self.has_new_switch(&tried.variant));
        let (mut mixtures, mut waiting) =
            (Vec::<Mixture>::new(), Vec::from_iter([new, old].into_iter().filter(|members| !members.is_empty())));
        while let Some(mut members) = waiting.pop() {
            let mut placed = false;
            for at in 0..=mixtures.len() {
                if mixtures.get(at).is_some_and(|mixture| {
                    self.has_new_switch(&mixture.tried.variant) != self.has_new_switch(&members[0].variant)
                }) {
                    continue;
                }
                let joined =
                    mixtures.get(at).iter().flat_map(|mixture| &mixture.members).chain(&members).copied().collect();
                if let Some(mixture) =
                    self.mixture_of(base, joined).await?.filter(|mixture| is_sound(&mixture.tried.render))
                {
                    mixtures.splice(at..mixtures.len().min(at + 1), [mixture]);
                    placed = true;
                    break;
                }
            }
            if !placed && members.len() > 1 {
                let second = members.split_off(members.len() / 2);
                waiting.extend([second, members]);
            }
        }
        // A life cycle of its own pays only for objects that act, and that no other has had.
        let mut covered: HashSet<u64> = base.render.iter().map(|rendered| self.noise().digest(rendered)).collect();
        let mut shapes = HashSet::new();
        let (mut kept, mut children) = (Vec::<&Tried>::new(), Vec::<&Tried>::new());
        for tried in alone {
            let acting = tried.render.iter().filter(|rendered| acts(rendered) && !self.is_refused(rendered, None));
            let has_news = acting.filter(|rendered| covered.insert(self.noise().digest(rendered))).count() > 0;
            let lost_something = !self.noise().only_in(&base.render, &tried.render).is_empty();
            if shapes.insert(shape(&tried.render)) && (has_news || lost_something) {
                kept.push(tried);
            } else if has_news {
                children.push(tried);
            }
        }
        // Switches that give the same objects, as one does with its parent, hide nothing from each other.
        for tried in kept {
            let alike = children.iter().copied().filter(|other| shape(&other.render) == shape(&tried.render));
            let joined = self.mixture_of(base, [tried].into_iter().chain(alike).collect()).await?;
            mixtures.push(joined.unwrap_or_else(|| Mixture { members: vec![tried], tried: tried.clone() }));
        }
        for mixture in mixtures.iter().filter(|mixture| mixture.members.len() > 1) {
            let faults = self
                .vet(&mixture.tried.render)
                .await?
                .into_iter()
                .filter(|fault| fault.finding.severity == Severity::Error);
            self.ledger.add(faults, &mixture.tried.variant, &mixture.tried.render);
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
        if members.iter().any(|member| self.noise().only_in(&member.render, &render).iter().any(|lost| acts(lost))) {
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

fn shape(render: &Render) -> Vec<String> {
    render.iter().filter(|rendered| acts(rendered)).map(|rendered| rendered.label()).collect()
}
