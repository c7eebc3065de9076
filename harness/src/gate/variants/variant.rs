//! One set of values, and who chose it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::gate::ChartConfig;
use crate::model::rendered::Render;
use crate::model::rule::Severity;
use crate::model::values::{Assignments, Switch, Values, at, dotted, for_helm, nested};
use crate::model::version::Minor;

/// Who chose a variant's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The chart's defaults, or the user.
    Given,
    Ci,
    Switch,
    /// Several switches that only the gate put together.
    Mixture,
    /// The gate made up values, or the release's name or version.
    Explored,
}

#[derive(Clone)]
pub struct Variant {
    pub name: String,
    pub origin: Origin,
    /// All the layers, those beneath every variant too.
    pub values: Values,
    /// Every other variant is held against this one.
    pub is_base: bool,
    /// What a command must add to the run's own flags.
    layer: Values,
    /// It builds on a `ci/` file or a named variant that stands in for the defaults.
    has_stand_in_base: bool,
    pub switches: Vec<Switch>,
    /// All that the gate has set. It is the last layer of `values`.
    pub chosen: Assignments,
    /// In place of the run's own.
    pub release: Option<String>,
    /// In place of the chart's own.
    pub chart_version: Option<String>,
}

/// A variant that renders.
#[derive(Clone)]
pub struct RenderedVariant {
    pub variant: Variant,
    pub render: Render,
}

impl Variant {
    pub fn new(name: &str, origin: Origin, beneath: &Values, layer: &Values) -> Self {
        Self {
            name: name.to_owned(),
            origin,
            values: beneath.under(layer),
            is_base: false,
            layer: layer.clone(),
            has_stand_in_base: false,
            switches: Vec::new(),
            chosen: Assignments::new(),
            release: None,
            chart_version: None,
        }
    }

    /// Not one that a command can choose, such as the earlier release's values.
    pub fn renamed(&self, name: &str) -> Self {
        Self { name: name.to_owned(), is_base: false, layer: Values::default(), origin: Origin::Given, ..self.clone() }
    }

    pub fn defaults(beneath: &Values) -> Self {
        Self { is_base: true, ..Self::new("defaults", Origin::Given, beneath, &Values::default()) }
    }

    pub fn with(&self, switches: Vec<Switch>, origin: Origin) -> Self {
        let name = match switches.as_slice() {
            few @ ([_] | [_, _] | [_, _, _]) => few.iter().map(Switch::name).collect::<Vec<_>>().join(" + "),
            many => format!("{} switches together", many.len()),
        };
        self.choosing(switches.iter().flat_map(Switch::assignments).collect(), name, origin, switches)
    }

    pub fn explored(&self, chosen: Assignments) -> Self {
        let switch = |(keys, _): (&Vec<String>, _)| Switch { keys: keys.clone(), ..Switch::default() };
        let switches = chosen.iter().filter(|(_, value)| **value == true).map(switch).collect();
        let name = chosen.keys().map(|keys| dotted(keys)).collect::<Vec<_>>().join(" + ");
        self.choosing(chosen, name, Origin::Explored, switches)
    }

    fn choosing(&self, chosen: Assignments, name: String, origin: Origin, switches: Vec<Switch>) -> Self {
        let chosen: Assignments = self.chosen.clone().into_iter().chain(chosen).collect();
        Self {
            name,
            origin,
            values: self.given_values().under(&nested(&chosen).into()),
            is_base: false,
            has_stand_in_base: self.origin != Origin::Given || self.name != "defaults",
            switches,
            chosen,
            ..self.clone()
        }
    }

    /// The same values, in a release that the gate has named or versioned.
    pub fn with_identity(&self, release: Option<&str>, chart_version: Option<&str>) -> Self {
        let [release, chart_version] = [release, chart_version].map(|own| own.map(str::to_owned));
        Self { origin: Origin::Explored, is_base: false, release, chart_version, ..self.clone() }
    }

    /// Its values, less what the gate has set.
    pub fn given_values(&self) -> Values {
        let mut values = self.values.clone();
        values.files.truncate(values.files.len() - usize::from(!self.chosen.is_empty()));
        values
    }

    /// What a finding calls it: explored values each by their own path.
    pub fn names(&self) -> Vec<String> {
        let is_of_values = self.origin == Origin::Explored && self.release.is_none() && self.chart_version.is_none();
        if is_of_values && !self.chosen.is_empty() {
            self.chosen.keys().map(|keys| dotted(keys)).collect()
        } else {
            vec![self.name.clone()]
        }
    }

    pub fn has_companions(&self) -> bool {
        self.switches.iter().any(|switch| !switch.companions.is_empty())
    }

    fn turned_on(&self) -> BTreeSet<&Vec<String>> {
        self.switches.iter().flat_map(Switch::with_parents).collect()
    }

    /// The user or the chart's author stands for these values.
    pub fn is_given(&self) -> bool {
        self.is_base || self.origin == Origin::Given
    }

    /// Whether it turns on a switch that these default values lack. A release with them ignores it.
    pub fn has_switch_beyond(&self, values: &Value) -> bool {
        self.switches.iter().any(|switch| at(values, &switch.keys).is_none())
    }

    pub fn builds_on(&self, other: &Self) -> bool {
        other.is_base
            || other.name == self.name
            || (!other.switches.is_empty() && other.turned_on().is_subset(&self.turned_on()))
    }

    /// What a command needs to show a finding of these values again. Given as the user's own, they would make an error
    /// of a warning, so only an error is reproduced in that plain way.
    pub fn flags(&self, severity: Severity) -> Vec<String> {
        let is_plain = severity == Severity::Error && !self.has_stand_in_base && !self.has_companions();
        let pairs: Vec<(&str, String)> = match (self.origin, self.layer.files.first()) {
            _ if self.is_base => Vec::new(),
            (Origin::Switch | Origin::Mixture, _) if is_plain => {
                let assignments: Vec<String> =
                    self.turned_on().iter().map(|keys| format!("{}=true", for_helm(keys))).collect();
                vec![("--set", assignments.join(","))]
            }
            (Origin::Explored, _)
                if self.release.is_none() && self.chart_version.is_none() && !self.chosen.is_empty() =>
            {
                self.names().into_iter().map(|name| ("--variant", name)).collect()
            }
            _ if !self.switches.is_empty() => self.switches.iter().map(|switch| ("--variant", switch.name())).collect(),
            (Origin::Ci, Some(file)) if is_plain => file.path.iter().map(|path| ("--values", path.clone())).collect(),
            (_, Some(_)) => vec![("--variant", self.name.clone())],
            (_, None) => Vec::new(),
        };
        pairs.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }

    /// The `ci/` files, and the named variants that are for this version.
    pub fn listed(ci: &[(String, Values)], config: &ChartConfig, minor: Minor) -> Vec<Self> {
        let ci = ci.iter().map(|(name, values)| Self::new(name, Origin::Ci, &config.values, values));
        let named = config.variants.iter().filter(|named| named.k8s.contains(minor));
        ci.chain(named.map(|named| Self::new(&named.name, Origin::Given, &config.values, &named.values))).collect()
    }
}
