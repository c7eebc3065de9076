//! Reads `helm`, `same-as` and `upgrade-cluster`.

use serde_json::Value;

use super::objects;
use super::written::Written;
use crate::input::fields::Fields;
use crate::input::node::Node;
use crate::input::{chart, mask, source, yaml};
use crate::model::error::Result;
use crate::model::list;
use crate::model::release::{Capabilities, HelmStep, Verb};
use crate::model::releases::{NEWEST, OLDEST};
use crate::model::step::{Action, ApplyMode};
use crate::model::version::K8s;

/// Each verb with the keys that go with it.
const VERBS: [(&str, &[&str]); 6] = [
    ("install", &["values", "set", "stand-in"]),
    ("upgrade", &["values", "set", "reuse-values", "stand-in"]),
    ("template", &["values", "set", "capabilities", "mode", "prune", "stand-in"]),
    ("rollback", &[]),
    ("uninstall", &[]),
    ("test", &[]),
];

pub fn read(step: &Written) -> Result<Action> {
    let node = step.value;
    let plain = |verb: Verb| HelmStep {
        verb,
        release: "release".to_owned(),
        values: Vec::new(),
        provider: None,
        stand_in: false,
    };
    if !node.is_map() {
        let verbs = [("rollback", 0), ("uninstall", 1), ("test", 2)];
        return Ok(Action::Helm(plain(
            [Verb::Rollback(None), Verb::Uninstall, Verb::Test][node.choice("verb", &verbs)?].clone(),
        )));
    }
    let Some((name, keys, value)) = VERBS.iter().find_map(|(name, keys)| Some((*name, *keys, node.get(name)?))) else {
        node.entries()?.iter().try_for_each(|(key, _)| key.one_of("verb", &VERBS.map(|(name, _)| name)).map(drop))?;
        return Err(node.wrong_type("a verb, as in { install: ./chart }"));
    };
    let fields = Fields::new(node, &[&[name, "release", "provider"], keys].concat())?;
    if value.boolean().is_ok_and(|wanted| !wanted) {
        return Err(value.error(format!("`{name}: false` would do nothing")).help("remove the step"));
    }
    let verb = match name {
        "install" => Verb::Install(chart::named(value)?),
        "upgrade" => Verb::Upgrade { chart: chart::named(value)?, reuse_values: fields.flag("reuse-values")? },
        "template" => {
            let told =
                [("none", Capabilities::None), ("version", Capabilities::Version), ("cluster", Capabilities::Cluster)];
            Verb::Template {
                chart: chart::named(value)?,
                capabilities: fields.or_default("capabilities", |node| node.choice("capabilities", &told))?,
                mode: fields.optional("mode", objects::apply_mode)?.unwrap_or(ApplyMode::Client),
                prune: fields.flag("prune")?,
            }
        }
        "rollback" if value.is_null() || value.boolean().is_ok() => Verb::Rollback(None),
        "rollback" => Verb::Rollback(Some(value.count()?)),
        _ if !value.is_null() && value.boolean().is_err() => {
            return Err(value.wrong_type("true").help("`release` names the release"));
        }
        "uninstall" => Verb::Uninstall,
        _ => Verb::Test,
    };
    let mut helm = plain(verb);
    helm.release = fields.optional("release", Node::string)?.unwrap_or(helm.release);
    helm.provider = fields.optional("provider", chart::provider)?;
    helm.stand_in = fields.flag("stand-in")?;
    helm.values = fields.each("values", |item| values(item, step))?;
    helm.values.extend(fields.optional("set", chart::set)?);
    Ok(Action::Helm(helm))
}

/// A file, read as Helm reads it, or a map.
fn values(node: &Node, step: &Written) -> Result<Value> {
    if node.is_map() {
        return Ok(node.to_json());
    }
    match yaml::documents(&source::read(&node.existing_path()?)?)?.first() {
        Some(document) if document.is_map() => Ok(step.scope.variables.fill(document)?.to_json()),
        Some(other) => Err(other.wrong_type("a map of values")),
        None => Ok(serde_json::json!({})),
    }
}

pub fn same_as(step: &Written) -> Result<Action> {
    Ok(Action::SameAs { id: step.value.string()?, ignore: step.options.each("ignore", mask::path_pattern)? })
}

pub fn upgrade_cluster(step: &Written) -> Result<Action> {
    let to = if step.value.is_map() {
        Fields::new(step.value, &["to"])?.require("to", "{ to: \"1.25\" }")?
    } else {
        step.value
    };
    if to.text()? == "next" {
        return Ok(Action::UpgradeCluster(None));
    }
    let version: K8s = to.version()?;
    if !(OLDEST..=NEWEST).contains(&version.minor)
        && !step.scope.versions.iter().any(|entry| entry.minor == version.minor)
    {
        return Err(to.error(format!("unknown version {version}")).help("a newer one works once matrix.toml lists it"));
    }
    Ok(Action::UpgradeCluster(Some(version)))
}

/// The verb with its chart, and the options that are single words.
pub fn title(node: &Node) -> String {
    let entry =
        |(key, value): &(Node, Node)| Some((key.text().ok()?.to_owned(), value.text().unwrap_or_default().to_owned()));
    let entries = node.entries().unwrap_or_default().iter().filter_map(entry);
    let (verb, options): (Vec<_>, Vec<_>) = entries.partition(|(key, _)| VERBS.iter().any(|(name, _)| name == key));
    let title: String = verb
        .iter()
        .map(|(key, value)| format!("helm {key} {value}").trim_end_matches(" true").trim_end().to_owned())
        .collect();
    let option = |(key, value): &(String, String)| {
        format!("{key}: {value}").trim_end_matches(": true").trim_end_matches(": ").to_owned()
    };
    if options.is_empty() { title } else { format!("{title} ({})", list(options.iter().map(option))) }
}
