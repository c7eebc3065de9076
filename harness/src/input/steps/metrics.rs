//! Reads `metrics`.

use super::written::Written;
use crate::input::fields::Fields;
use crate::input::node::Node;
use crate::model::error::Result;
use crate::model::serve::Metric;
use crate::model::step::Action;
use crate::model::{quantity, selector};

pub fn read(step: &Written) -> Result<Action> {
    Ok(Action::Metrics(step.value.each(entry)?.concat()))
}

fn entry(node: &Node) -> Result<Vec<Metric>> {
    const EXAMPLE: &str = "{ pods: app=web, name: rps, value: 20 }";
    let name = |fields: &Fields| fields.require("name", EXAMPLE)?.string();
    let value = |fields: &Fields| amount(fields.require("value", EXAMPLE)?);
    if let Some(object) = node.get("object") {
        let fields = Fields::new(node, &["object", "name", "value"])?;
        let (kind, object) = object.text()?.split_once('/').ok_or_else(|| object.wrong_type("KIND/NAME"))?;
        return Ok(vec![Metric::Object {
            kind: kind.to_owned(),
            object: object.to_owned(),
            name: name(&fields)?,
            value: value(&fields)?,
        }]);
    }
    if let Some(external) = node.get("external") {
        let fields = Fields::new(node, &["external", "labels", "value"])?;
        let labels = fields.or_default("labels", |labels| labels.map(Node::string))?;
        return Ok(vec![Metric::External { name: external.string()?, labels, value: value(&fields)? }]);
    }
    let fields = Fields::new(node, &["pods", "object", "external", "container", "cpu", "memory", "name", "value"])?;
    let selected = fields.require("pods", "{ pods: app=web, cpu: 400m }")?;
    let pods = selected.text().ok().filter(|text| selector::matches(text, &Default::default()).is_some());
    let pods = pods.ok_or_else(|| selected.wrong_type("a label selector such as app=web"))?.to_owned();
    let container = fields.optional("container", Node::string)?;
    let mut metrics = Vec::new();
    for resource in ["cpu", "memory"] {
        let metric =
            |total: i128| Metric::Resource { pods: pods.clone(), container: container.clone(), resource, total };
        metrics.extend(fields.optional(resource, amount)?.map(metric));
    }
    if metrics.is_empty() || fields.get("name").or(fields.get("value")).is_some() {
        metrics.push(Metric::Pods { pods, name: name(&fields)?, total: value(&fields)? });
    }
    Ok(metrics)
}

fn amount(node: &Node) -> Result<i128> {
    node.scalar().and_then(quantity::of).ok_or_else(|| node.wrong_type("a quantity such as 400m, 1Gi or 20"))
}
