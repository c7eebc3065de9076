//! Renders a chart as a release with a long name, as a second release and as a dependency, and applies it as kubectl would.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::cluster::TestCluster;
use super::dry_run::DryRunner;
use super::render::ChartRenderer;
use crate::engine::objects;
use crate::gate::facts::{Create, Fact, NameTrouble, SecondRelease};
use crate::gate::source::target::ReadyChart;
use crate::gate::variants::RenderedVariant;
use crate::helm::chart;
use crate::model::caller::Caller;
use crate::model::chart_tree::GLOBAL;
use crate::model::error::Result;
use crate::model::gate::Prerequisite;
use crate::model::object::Json;
use crate::model::observation::Answer;
use crate::model::rendered::{CRD, Render, Rendered};
use crate::model::step::ApplyMode;
use crate::model::values::{Values, for_helm};

/// Helm's limit.
pub const LONGEST_NAME: usize = 53;
/// All of an object's annotations may hold 256 KiB, so a smaller one is not worth asking about.
const LARGE: usize = 200_000;
const BARE_NAMESPACES: [&str; 5] = ["", "default", "kube-system", "kube-public", "kube-node-lease"];

pub struct Identities<'a> {
    pub cluster: &'a TestCluster<'a>,
    pub chart: &'a ReadyChart,
    pub renderer: &'a ChartRenderer<'a>,
    pub dry_runs: &'a DryRunner<'a>,
}

pub fn name_of_length(length: usize) -> String {
    format!("{:x<length$.length$}", "longreleasename")
}

impl Identities<'_> {
    /// The longest name that works, with what one character more renders and meets. None where every name works.
    pub async fn longest_name(&self, usual: &RenderedVariant) -> Result<Option<(usize, Render, NameTrouble)>> {
        let Some(mut found) = self.trouble_at(usual, LONGEST_NAME).await? else { return Ok(None) };
        let (mut works, mut fails) = (self.cluster.target().release().len(), LONGEST_NAME);
        while fails - works > 1 {
            let middle = works.midpoint(fails);
            match self.trouble_at(usual, middle).await? {
                Some(trouble) => (fails, found) = (middle, trouble),
                None => works = middle,
            }
        }
        Ok(Some((works, found.0, found.1)))
    }

    /// A chart that refuses the name has told its user in time.
    async fn trouble_at(&self, usual: &RenderedVariant, length: usize) -> Result<Option<(Render, NameTrouble)>> {
        let Ok(render) = self.renderer.render_as(&name_of_length(length), None, &usual.variant.values).await? else {
            return Ok(None);
        };
        let failing: HashSet<&String> =
            usual.render.iter().filter(|own| self.dry_runs.is_rejected(own, None)).map(|own| &own.file).collect();
        let dry_runs = self.dry_runs.run(&self.dry_runs.with_known_crds(&render)).await?;
        let rejected = dry_runs.into_iter().find(|own| {
            matches!(own.answers.create, Create::Rejected(_, None)) && !failing.contains(&own.rendered.file)
        });
        let twin = first_twin(&render).filter(|_| first_twin(&usual.render).is_none());
        Ok(rejected.map(NameTrouble::Rejected).or(twin.map(NameTrouble::Twin)).map(|trouble| (render, trouble)))
    }

    /// None for a chart of which a cluster has room for one, by `every_object` that any values render.
    pub async fn second_release(
        &self,
        first: &RenderedVariant,
        mut every_object: impl Iterator<Item = &Arc<Rendered>>,
    ) -> Result<Option<Fact>> {
        let is_for_the_cluster = |own: &Arc<Rendered>| own.kind() == CRD || !Caller::all_in(&own.object).is_empty();
        if !self.renderer.all_crds.is_empty() || every_object.any(is_for_the_cluster) {
            return Ok(None);
        }
        let Ok(render) = self.renderer.render_as("second", None, &first.variant.values).await? else { return Ok(None) };
        let (namespace, mut twins) = (&self.cluster.session.namespace, Vec::new());
        let others: HashSet<_> = render.iter().map(|own| own.id()).collect();
        // Helm does not ask whose a hook is.
        for own in first.render.iter().filter(|own| !own.is_hook() && others.contains(&own.id())) {
            let follows_the_namespace = own.object.name().contains(namespace)
                || (self.is_namespaced(own).await? != Some(false) && ["", namespace].contains(&own.object.namespace()));
            twins.push((own.clone(), !follows_the_namespace));
        }
        Ok(Some(Fact::SecondRelease(SecondRelease { render, twins })))
    }

    async fn is_namespaced(&self, rendered: &Rendered) -> Result<Option<bool>> {
        Ok(self
            .cluster
            .session
            .api()
            .resource(rendered.api_version(), rendered.kind())
            .await?
            .map(|own| own.namespaced))
    }

    pub fn foreign_namespaces(&self, render: &Render) -> Vec<Fact> {
        let required = self
            .cluster
            .target()
            .config
            .prerequisites
            .iter()
            .flat_map(|own| if let Prerequisite::Objects(all) = own { &all[..] } else { &[] });
        let made = render.iter().map(|own| &own.object).chain(required).filter(|own| own["kind"] == "Namespace");
        let there: HashSet<&str> = made
            .map(Json::name)
            .chain(BARE_NAMESPACES)
            .chain(self.cluster.own_namespaces.iter().map(String::as_str))
            .collect();
        let is_foreign = |name: &str| !there.contains(name) && !name.contains(&self.cluster.session.namespace);
        render.iter().filter(|own| is_foreign(own.object.namespace())).cloned().map(Fact::ForeignNamespace).collect()
    }

    pub async fn as_dependency(&self, values: &Values) -> Result<Option<Fact>> {
        let (files, release) = (&self.chart.files, self.cluster.target().release());
        let parent = chart::parent_of(self.renderer.helm, &self.chart.current, &files.name, &files.version)?;
        let below = |content: &Value| {
            let mut moved = json!({ &files.name: content });
            content.get(GLOBAL).into_iter().for_each(|global| moved[GLOBAL] = global.clone());
            Values::from(moved).files
        };
        let moved = |assignment: &String| {
            if assignment.starts_with("global.") {
                assignment.clone()
            } else {
                format!("{}.{assignment}", for_helm(std::slice::from_ref(&files.name)))
            }
        };
        let values = Values {
            files: values.files.iter().flat_map(|file| below(&file.content)).collect(),
            assignments: values.assignments.iter().map(moved).collect(),
        };
        let failure = self.renderer.render_as(release, Some(&parent), &values).await?.err();
        Ok(failure.map(|mut failure| {
            failure.file =
                failure.file.and_then(|file| Some(file.strip_prefix(&format!("charts/{}/", files.name))?.to_owned()));
            Fact::FailsAsDependency(failure)
        }))
    }

    pub async fn placement(&self, render: &Render) -> Result<Fact> {
        let (mut placed, mut unplaced) = (Render::new(), Render::new());
        for own in self.applied(render) {
            if self.is_namespaced(own).await? == Some(true) {
                placed.extend((own.object.namespace() == self.cluster.session.namespace).then(|| own.clone()));
                unplaced.extend(own.object.namespace().is_empty().then(|| own.clone()));
            }
        }
        Ok(Fact::Placement { placed, unplaced })
    }

    pub async fn too_large_to_apply(&self, render: &Render) -> Result<Vec<Fact>> {
        let mut facts = Vec::new();
        for own in self.applied(render).filter(|own| own.object.to_string().len() > LARGE) {
            if let Answer::Refused(refusal) =
                objects::write(self.cluster.session, &own.object, ApplyMode::Client, false).await?.answer
                && refusal.causes.iter().any(|cause| cause.field == "metadata.annotations")
            {
                facts.push(Fact::ClientSideApplyRejected(own.clone(), refusal));
            }
        }
        Ok(facts)
    }

    /// The objects of the chart's own templates that the server takes. A bare `helm template` prints nothing of `crds/`.
    fn applied<'r>(&self, render: &'r Render) -> impl Iterator<Item = &'r Arc<Rendered>> {
        render
            .iter()
            .filter(|own| own.file.starts_with("templates/") && !own.is_test() && !self.dry_runs.is_rejected(own, None))
    }
}

/// An object that has the name of an earlier one.
pub fn first_twin(render: &Render) -> Option<Arc<Rendered>> {
    let mut seen = HashSet::new();
    render.iter().find(|own| !own.is_hook() && !own.object.name().is_empty() && !seen.insert(own.id())).cloned()
}

/// Whether each text of one render has become one and the same in another, so that the objects still find each other.
pub fn is_only_renamed(usual: &Render, other: &Render) -> bool {
    fn follows<'v>(a: &'v Value, b: &'v Value, became: &mut HashMap<&'v str, &'v str>) -> bool {
        match (a, b) {
            (Value::String(a), Value::String(b)) => *became.entry(a).or_insert(b) == b,
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| follows(a, b, became))
            }
            (Value::Object(a), Value::Object(b)) => {
                a.len() == b.len() && a.values().zip(b.values()).all(|(a, b)| follows(a, b, became))
            }
            _ => true,
        }
    }
    fn in_order(render: &Render) -> Vec<&Arc<Rendered>> {
        let mut objects: Vec<_> = render.iter().filter(|own| own.kind() != CRD).collect();
        objects.sort_by_key(|own| (&own.file, own.kind()));
        objects
    }
    let (mut became, [a, b]) = (HashMap::new(), [usual, other].map(in_order));
    a.len() == b.len()
        && first_twin(other).is_none()
        && a.iter().zip(b).all(|(a, b)| follows(&a.object, &b.object, &mut became))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_that_does_not_follow_its_object_is_no_mere_renaming() {
        let render = |name: &str, used: &str| -> Render {
            let objects = [
                json!({ "kind": "Secret", "metadata": { "name": name } }),
                json!({ "kind": "Pod", "secretName": used }),
            ];
            objects.map(|own| Rendered::new(own, String::new()).into()).into()
        };
        assert!(is_only_renamed(&render("release-app", "release-app"), &render("app", "app")));
        assert!(!is_only_renamed(&render("release-app", "release-app"), &render("app", "app-app")));
    }

    #[test]
    fn a_name_has_just_the_length_that_is_asked_for() {
        assert_eq!([8, LONGEST_NAME].map(|length| name_of_length(length).len()), [8, LONGEST_NAME]);
    }
}
