//! Packs switches into few installs, and narrows down which of them a fault comes from.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::variant::{Origin, RenderedVariant, Variant};
use crate::model::caller::Caller;
use crate::model::error::Result;
use crate::model::object_id::ObjectId;
use crate::model::rendered::{HPA, Noise, Render, Rendered, find, pod_template};

pub struct Mixture<'t> {
    pub members: Vec<&'t RenderedVariant>,
    pub whole: RenderedVariant,
}

/// What mixing needs of Helm and the API server.
pub trait Server {
    /// None where the values do not render.
    async fn render(&self, variant: &Variant) -> Result<Option<Render>>;
    async fn dry_run(&self, render: &Render) -> Result<()>;
    /// Only for an object that has had its dry run.
    fn rejects(&self, rendered: &Rendered) -> bool;
}

pub struct Mixer<'a, S> {
    pub server: &'a S,
    pub base: &'a RenderedVariant,
    pub noise: &'a Noise,
    /// The earlier release's defaults. A switch that they lack is never upgraded with, so it is not mixed with the others.
    pub earlier_values: Option<&'a Value>,
}

impl<S: Server> Mixer<'_, S> {
    /// As few mixtures as render and are accepted. A switch that takes objects away, or has one rejected, would hide
    /// what the others do, and stays alone.
    pub async fn mix<'t>(&self, switches: &'t [RenderedVariant]) -> Result<Vec<Mixture<'t>>> {
        let rejected_anyway: HashSet<ObjectId> = self
            .base
            .render
            .iter()
            .filter(|rendered| self.server.rejects(rendered))
            .map(|rendered| rendered.id())
            .collect();
        let is_sound = |render: &Render| {
            render.iter().all(|rendered| !self.server.rejects(rendered) || rejected_anyway.contains(&rendered.id()))
        };
        let (together, alone): (Vec<&RenderedVariant>, Vec<&RenderedVariant>) = switches.iter().partition(|switch| {
            is_sound(&switch.render) && self.noise.only_in(&self.base.render, &switch.render).is_empty()
        });
        let mut mixtures = self.pack(together, is_sound).await?;
        for alike in self.worth_an_install(alone) {
            mixtures.extend(self.pack(alike, |_| true).await?);
        }
        Ok(mixtures)
    }

    /// Switches that give the same acting objects, as one does with its parent, can share an install. That pays only
    /// where they take an object away, or bring one that acts and that no other install has had.
    fn worth_an_install<'t>(&self, switches: Vec<&'t RenderedVariant>) -> Vec<Vec<&'t RenderedVariant>> {
        let mut covered: HashSet<u64> = self.noise.digests(&self.base.render).into_iter().collect();
        let mut groups = BTreeMap::<Vec<String>, (bool, Vec<&RenderedVariant>)>::new();
        for switch in switches {
            let acting = switch.render.iter().filter(|rendered| acts(rendered) && !self.server.rejects(rendered));
            let (pays, members) = groups.entry(acting.clone().map(|rendered| rendered.label()).collect()).or_default();
            let has_news = acting.filter(|rendered| covered.insert(self.noise.digest(rendered))).count() > 0;
            *pays |= has_news || !self.noise.only_in(&self.base.render, &switch.render).is_empty();
            members.push(switch);
        }
        groups.into_values().filter_map(|(pays, members)| pays.then_some(members)).collect()
    }

    /// Puts each switch into the first mixture that can take it. Halving finds the few that cannot in few renders.
    async fn pack<'t>(
        &self,

        switches: Vec<&'t RenderedVariant>,
        is_sound: impl Fn(&Render) -> bool,
    ) -> Result<Vec<Mixture<'t>>> {
        let is_new = |switch: &RenderedVariant| {
            self.earlier_values.is_some_and(|values| switch.variant.has_switch_beyond(values))
        };
        let (new, old): (Vec<&RenderedVariant>, Vec<&RenderedVariant>) =
            switches.into_iter().partition(|switch| is_new(switch));
        let mut waiting = Vec::from_iter([new, old].into_iter().filter(|members| !members.is_empty()));
        let mut mixtures = Vec::<Mixture>::new();
        'groups: while let Some(mut members) = waiting.pop() {
            for at in 0..=mixtures.len() {
                let present = mixtures.get(at).map_or(&[][..], |mixture| &mixture.members);
                if present.first().is_some_and(|first| is_new(first) != is_new(members[0])) {
                    continue;
                }
                let joined = self.mixture_of([present, &members].concat()).await?;
                if let Some(mixture) = joined.filter(|mixture| is_sound(&mixture.whole.render)) {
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
    pub async fn mixture_of<'t>(&self, members: Vec<&'t RenderedVariant>) -> Result<Option<Mixture<'t>>> {
        if let [only] = members[..] {
            return Ok(Some(Mixture { whole: only.clone(), members }));
        }
        let variant = self
            .base
            .variant
            .with(members.iter().flat_map(|member| member.variant.switches.clone()).collect(), Origin::Mixture);
        let Some(render) = self.server.render(&variant).await? else { return Ok(None) };
        let is_undone = |member: &&RenderedVariant| {
            self.noise.only_in(&member.render, &render).iter().any(|lost| acts(lost))
                || loses_a_change(&self.base.render, &member.render, &render)
        };
        if members.iter().any(is_undone) {
            return Ok(None);
        }
        self.server.dry_run(&render).await?;
        Ok(Some(Mixture { members, whole: RenderedVariant { variant, render } }))
    }
}

/// The switches that add an object to the base, or else the HPA that scales it.
pub fn suspects<'t>(
    base: &RenderedVariant,
    switches: &[&'t RenderedVariant],
    object: &ObjectId,
    by_its_hpa: bool,
) -> Vec<&'t RenderedVariant> {
    let scales_it =
        |rendered: &Rendered| rendered.kind() == HPA && ObjectId::scale_target(&rendered.object).may_be(object);
    let has_it = |render: &Render| {
        if by_its_hpa { render.iter().any(|rendered| scales_it(rendered)) } else { find(render, object).is_some() }
    };
    switches.iter().copied().filter(|switch| has_it(&switch.render) && !has_it(&base.render)).collect()
}

/// The suspect and the rest, or with none, two halves.
pub fn split<'t>(members: &[&'t RenderedVariant], suspect: Option<&RenderedVariant>) -> [Vec<&'t RenderedVariant>; 2] {
    let is_the_suspect =
        |member: &&RenderedVariant| suspect.is_some_and(|suspect| suspect.variant.name == member.variant.name);
    let (mut first, mut second): (Vec<_>, Vec<_>) = members.iter().copied().partition(is_the_suspect);
    if first.is_empty() {
        first = second.split_off(second.len() / 2);
    }
    [first, second]
}

/// Whether an install can show more about an object than its dry run did.
fn acts(rendered: &Rendered) -> bool {
    let refers = ["Service", "Ingress", "Route", "Monitor", "Binding", "PodDisruptionBudget", "NetworkPolicy"];
    !rendered.is_test()
        && (pod_template(&rendered.object).is_some()
            || [HPA, "Secret", "Pod"].contains(&rendered.kind())
            || refers.iter().any(|ending| rendered.kind().ends_with(ending))
            || !Caller::all_in(&rendered.object).is_empty())
}

/// Whether a mixture lacks a field that one of its switches sets, as when two choose between branches of a template.
fn loses_a_change(base: &Render, member: &Render, mixture: &Render) -> bool {
    member.iter().filter(|own| acts(own)).any(|own| {
        let in_render = |render: &Render| render.iter().find(|other| other.identity() == own.identity()).cloned();
        let (Some(before), Some(mixed)) = (in_render(base), in_render(mixture)) else { return false };
        if own.digest == before.digest || own.digest == mixed.digest {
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

/// The one switch that writes into an object the text which a mixture has in this field.
pub fn writer_of<'t>(
    base: &RenderedVariant,
    members: &[&'t RenderedVariant],
    whole: &RenderedVariant,
    object: &ObjectId,
    field: &str,
) -> Option<&'t RenderedVariant> {
    let pointer = format!("/{}", field.replace(['.', '['], "/").replace(']', ""));
    let text = find(&whole.render, object)?.object.pointer(&pointer).filter(|value| value.is_string())?.to_string();
    let count = |own: &RenderedVariant| {
        find(&own.render, object).map_or(0, |own| own.object.to_string().matches(&text).count())
    };
    members.iter().copied().find(|member| count(member) > count(base))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::gate::variants::testing::{Chart, names};

    /// A chart that renders nothing stands for one that fails.
    impl Server for Chart {
        async fn render(&self, variant: &Variant) -> Result<Option<Render>> {
            Ok(Some(Chart::render(self, variant.clone()).render).filter(|render| !render.is_empty()))
        }

        async fn dry_run(&self, _: &Render) -> Result<()> {
            Ok(())
        }

        fn rejects(&self, rendered: &Rendered) -> bool {
            rendered.kind() == "Rejected"
        }
    }

    fn mixed(chart: Chart, switches: &[&str]) -> Vec<String> {
        let (base, switches) = chart.with_each(switches);
        let mixer = Mixer { server: &chart, base: &base, noise: &Noise::default(), earlier_values: None };
        let mixtures = mixer.mix(&switches).now_or_never().unwrap().unwrap();
        names(mixtures.iter().map(|mixture| &mixture.whole.variant)).into_iter().map(str::to_owned).collect()
    }

    fn adding(on: &dyn Fn(&str) -> bool) -> Vec<&'static str> {
        ["Deployment"]
            .into_iter()
            .chain(["Secret", "Job", "Role", "Rejected"].into_iter().filter(|kind| on(kind)))
            .collect()
    }

    #[test]
    fn switches_share_an_install_unless_they_exclude_each_other() {
        assert_eq!(mixed(Chart(adding), &["Secret", "Job", "Role"]), ["Secret + Job + Role"]);
        let either = Chart(|on| if on("Secret") && on("Job") { Vec::new() } else { adding(on) });
        assert_eq!(mixed(either, &["Secret", "Job", "Role"]), ["Secret", "Job + Role"]);
    }

    #[test]
    fn a_switch_that_only_adds_a_rejected_object_gets_no_install() {
        assert_eq!(mixed(Chart(adding), &["Secret", "Rejected"]), ["Secret"]);
    }

    #[test]
    fn a_mixture_is_split_at_the_switch_that_brings_the_object() {
        let (base, switches) = Chart(adding).with_each(&["Secret", "Job", "Role"]);
        let members = Vec::from_iter(&switches);
        let suspects = suspects(&base, &members, &ObjectId::named("Job", "web"), false);
        let parts = split(&members, suspects.first().copied());
        assert_eq!(
            parts.map(|part| names(part.iter().map(|member| &member.variant)).join(" ")),
            ["Job", "Secret Role"]
        );
    }
}
