//! What a rule may know beside its fact.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::gate::variants::{Origin, Variant};
use crate::model::object_id::ObjectId;
use crate::model::rendered::Render;
use crate::model::version::Minor;

/// The text of a chart's templates, by their paths.
pub type Templates = BTreeMap<String, String>;

pub struct Context<'a> {
    /// The values that the fact came with.
    pub variant: &'a Variant,
    /// All that those values render. For a fact of an install, the objects that were left out are not among them.
    pub render: &'a Render,
    /// The objects that only other values render.
    pub optional: &'a [ObjectId],
    /// Each object in each form that any values give it.
    pub every_object: &'a Render,
    pub templates: &'a Templates,
    /// The default values of each dependency, and last the chart's own.
    pub defaults: &'a [Value],
    /// False for plain manifests.
    pub is_a_chart: bool,
    pub k8s: Minor,
}

impl Context<'_> {
    pub fn is_optional(&self, object: &ObjectId) -> bool {
        self.optional.iter().any(|other| other.may_be(object))
    }

    pub fn is_under_a_switch(&self) -> bool {
        self.variant.origin >= Origin::Switch
    }
}
