//! A chart as a function, for tests of what is chosen.

use std::sync::Arc;

use serde_json::json;

use super::variant::{Origin, RenderedVariant, Variant};
use crate::model::rendered::Rendered;
use crate::model::values::Switch;

type IsOn<'a> = dyn Fn(&str) -> bool + 'a;

/// Gives the kinds that it renders, when it is told which switches are on.
pub struct Chart(pub fn(&IsOn) -> Vec<&'static str>);

impl Chart {
    pub fn render(&self, variant: Variant) -> RenderedVariant {
        let object = |kind| json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": "web" }, "spec": { "template": {} } });
        let kinds = self.0(&|name| variant.switches.iter().any(|switch| switch.name() == name));
        let render = kinds.into_iter().map(|kind| Arc::new(Rendered::new(object(kind), String::new()))).collect();
        RenderedVariant { variant, render }
    }

    /// The base, and each of these switches alone.
    pub fn with_each(&self, switches: &[&str]) -> (RenderedVariant, Vec<RenderedVariant>) {
        let base = Variant::defaults(&Default::default());
        let alone = |name: &&str| {
            base.with(vec![Switch { keys: vec![(*name).to_owned()], ..Switch::default() }], Origin::Switch)
        };
        let switches = switches.iter().map(alone).map(|variant| self.render(variant)).collect();
        (self.render(base), switches)
    }
}

pub fn names<'a>(variants: impl IntoIterator<Item = &'a Variant>) -> Vec<&'a str> {
    variants.into_iter().map(|variant| variant.name.as_str()).collect()
}
