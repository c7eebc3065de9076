//! The sets of values that a chart is tried with, and what each renders.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Map, Value};

use super::bench::Bench;
use crate::gate::rules::{Origin, rendering};
use crate::host::machine;
use crate::model::error::Result;
use crate::model::glob;
use crate::model::rendered::{HPA, Render, Rendered, pod_template};
use crate::model::rule::Severity;
use crate::model::values::{Switch, Values, dotted, for_helm};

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
}

/// A variant that renders.
#[derive(Clone)]
pub struct Tried {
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
        Self {
            name,
            origin,
            values: self.values.under(&Switch::turned_on(&switches)),
            is_base: false,
            layer: self.layer.clone(),
            has_stand_in_base: self.origin != Origin::Given || self.name != "defaults",
            switches,
        }
    }

    fn turned_on(&self) -> BTreeSet<&Vec<String>> {
        self.switches.iter().flat_map(Switch::with_parents).collect()
    }

    pub fn builds_on(&self, other: &Self) -> bool {
        other.is_base
            || other.name == self.name
            || (!other.switches.is_empty() && other.turned_on().is_subset(&self.turned_on()))
    }

    /// What a command needs to show a finding of these values again. Given as the user's own, they would make an error
    /// of a warning, so only an error is reproduced in that plain way.
    pub fn flags(&self, severity: Severity) -> Vec<String> {
        let is_plain = severity == Severity::Error && !self.has_stand_in_base;
        let pairs: Vec<(&str, String)> = match (self.origin, self.layer.files.first()) {
            _ if self.is_base => Vec::new(),
            (Origin::Switch | Origin::Mixture, _) if is_plain => {
                let assignments: Vec<String> =
                    self.turned_on().iter().map(|keys| format!("{}=true", for_helm(keys))).collect();
                vec![("--set", assignments.join(","))]
            }
            _ if !self.switches.is_empty() => self.switches.iter().map(|switch| ("--variant", switch.name())).collect(),
            (Origin::Ci, Some(file)) if is_plain => file.path.iter().map(|path| ("--values", path.clone())).collect(),
            (_, Some(_)) => vec![("--variant", self.name.clone())],
            (_, None) => Vec::new(),
        };
        pairs.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }

    /// The object with each `true` that these switches may have put there set back, if it has any.
    pub fn without_settings(&self, object: &Value) -> Option<Value> {
        self.with_each_true(object, &|fields, name| fields[name] = false.into())
    }

    /// The object with each such `true` taken out, and the key `stray` in its place.
    pub fn with_stray_keys(&self, object: &Value, stray: &str) -> Option<Value> {
        self.with_each_true(object, &|fields, name| {
            fields.remove(name);
            fields.insert(stray.to_owned(), "true".into());
        })
    }

    fn with_each_true(&self, object: &Value, edit: &Edit) -> Option<Value> {
        let mut edited = object.clone();
        self.switches.iter().filter_map(|switch| switch.keys.last()).for_each(|key| edit_trues(&mut edited, key, edit));
        (edited != *object).then_some(edited)
    }
}

type Edit<'a> = dyn Fn(&mut Map<String, Value>, &str) + 'a;

fn edit_trues(value: &mut Value, name: &str, edit: &Edit) {
    match value {
        Value::Object(fields) => {
            fields.values_mut().for_each(|value| edit_trues(value, name, edit));
            if fields.get(name).is_some_and(|value| *value == true) {
                edit(fields, name);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| edit_trues(item, name, edit)),
        _ => {}
    }
}

impl Bench<'_> {
    /// The `ci/` files and the named variants.
    pub fn listed_variants(&self) -> Vec<Variant> {
        let config = &self.target.config;
        let ci = self
            .target
            .chart()
            .iter()
            .flat_map(|chart| &chart.files.ci)
            .map(|(name, values)| Variant::new(name, Origin::Ci, &config.values, values))
            .collect::<Vec<_>>();
        let named = config.variants.iter().filter(|named| named.k8s.contains(self.minor()));
        ci.into_iter()
            .chain(named.map(|named| Variant::new(&named.name, Origin::Given, &config.values, &named.values)))
            .collect()
    }

    /// Whether `--variant` leaves it in.
    pub fn is_chosen(&self, name: &str) -> bool {
        let only = &self.target.config.only_variants;
        only.is_empty() || only.iter().any(|own| own == name)
    }

    /// Those that do not render are reported, and left out.
    pub async fn try_all(&self, variants: Vec<Variant>) -> Result<Vec<Tried>> {
        let mut tried = Vec::new();
        let render = async |variant: &Variant| self.render(self.renderer_helm(), &variant.values).await;
        for (variant, render) in side_by_side(variants, render).await? {
            match render {
                Ok(render) => tried.push(Tried { variant, render }),
                Err(failure) => {
                    self.ledger.add([rendering::failed(&failure, variant.origin)], &variant, &Render::new())
                }
            }
        }
        Ok(tried)
    }

    /// Each switch that changes what is rendered, and each HPA switch with each that changes a workload's kind.
    pub async fn try_switches(&self, base: &Tried) -> Result<Vec<Tried>> {
        let defaults = self.target.chart().map(|chart| chart.files.values.clone()).unwrap_or_default();
        let mut switches = Switch::all_in(&base.variant.values.over(defaults));
        let is_left_out =
            |keys: &Vec<String>| self.target.config.skip_switches.iter().any(|pattern| glob(pattern, &dotted(keys)));
        switches.retain(|switch| !switch.with_parents().any(is_left_out));
        switches.retain(|switch| self.is_chosen(&switch.name()));
        switches.sort_by_key(|switch| switch.parents.len());
        let mut tried = self
            .try_all(switches.into_iter().map(|switch| base.variant.with(vec![switch], Origin::Switch)).collect())
            .await?;
        // Parents come first, so a switch that adds nothing to them repeats a render.
        let mut seen = BTreeSet::from([self.noise().digests(&base.render)]);
        tried.retain(|tried| seen.insert(self.noise().digests(&tried.render)));

        let differs_by = |first: &Render, second: &Render, is_meant: fn(&Rendered) -> bool| {
            self.noise().only_in(first, second).iter().any(|rendered| is_meant(rendered))
        };
        let is_workload = |rendered: &Rendered| pod_template(&rendered.object).is_some() && !rendered.is_hook();

        let adds_hpa = |tried: &Tried| differs_by(&tried.render, &base.render, |rendered| rendered.kind() == HPA);
        let changes_kind = |tried: &Tried| {
            // Nobody who chooses a DaemonSet also turns on an HPA for it.
            differs_by(&base.render, &tried.render, is_workload)
                && !differs_by(&tried.render, &base.render, |rendered| rendered.kind() == "DaemonSet")
                && differs_by(&tried.render, &base.render, |rendered| !rendered.is_hook() && rendered.kind() != HPA)
        };
        // A switch that only inherits the effect from a parent is not it.
        let first_with = |is_meant: &dyn Fn(&Tried) -> bool| -> Vec<&Tried> {
            let all: Vec<&Tried> = tried.iter().filter(|tried| is_meant(tried)).collect();
            let inherits = |tried: &Tried| {
                all.iter().any(|parent| {
                    parent.variant.name != tried.variant.name
                        && tried.variant.builds_on(&parent.variant)
                        && self.noise().only_in(&tried.render, &parent.render).is_empty()
                })
            };
            all.iter().copied().filter(|tried| !inherits(tried)).collect()
        };
        let (scalers, changers) = (first_with(&adds_hpa), first_with(&changes_kind));
        let pairs = scalers.iter().flat_map(|scaler| {
            changers.iter().map(move |changer| [&scaler.variant.switches[..], &changer.variant.switches].concat())
        });
        let pairs = self
            .try_all(
                pairs.filter(|pair| pair[0] != pair[1]).map(|pair| base.variant.with(pair, Origin::Switch)).collect(),
            )
            .await?;
        tried.extend(pairs.into_iter().filter(|tried| seen.insert(self.noise().digests(&tried.render))));
        Ok(tried)
    }
}

/// Each item with what Helm renders for it. A render keeps one core busy, but for a short wait on the server.
pub async fn side_by_side<T, R>(
    items: impl IntoIterator<Item = T>,
    render: impl AsyncFn(&T) -> Result<R>,
) -> Result<Vec<(T, R)>> {
    let with_item = async |item: T| render(&item).await.map(|render| (item, render));
    stream::iter(items).map(with_item).buffered(machine::cores() + 1).try_collect().await
}
