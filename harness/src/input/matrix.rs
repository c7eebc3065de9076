//! Reads `matrix.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use super::fields::Fields;
use super::node::Node;
use super::{chart, mask, source, toml};
use crate::model::error::Result;
use crate::model::matrix::{Matrix, Profile, Settings};
use crate::model::releases::OLDEST;
use crate::model::version::{Helm, K8s, Minor};

const KEYS: [&str; 8] = ["gate", "k8s", "helm", "scenarios", "snapshots", "mask", "version", "profile"];
const SETTINGS: [&str; 6] =
    ["provider", "feature-gates", "apiserver-flags", "kind-image", "kind-config", "continue-on-error"];

/// Flags by which a cluster stays private and within the tool's reach.
const RESERVED_FLAGS: [&str; 12] = [
    "address",
    "advertise-address",
    "audit-log-path",
    "audit-policy-file",
    "bind-address",
    "client-ca-file",
    "egress-selector-config-file",
    "etcd-servers",
    "insecure-bind-address",
    "insecure-port",
    "port",
    "secure-port",
];

/// What holds in a folder with no `matrix.toml`.
pub fn default_in(root: &Path) -> Matrix {
    Matrix {
        k8s: Vec::new(),
        helm: vec![Helm::Major(3), Helm::Major(4)],
        scenarios: root.join("scenarios"),
        snapshots: root.join("snapshots"),
        masks: Vec::new(),
        versions: BTreeMap::new(),
        profiles: BTreeMap::new(),
        gate: Default::default(),
    }
}

pub fn read(root: &Path, file: &Path) -> Result<Matrix> {
    let document = toml::document(&source::read(file)?)?;
    let fields = Fields::new(&document, &KEYS)?;
    let defaults = default_in(root);
    let mut matrix = Matrix {
        gate: defaults.gate,
        k8s: versions(fields.require("k8s", "k8s = [\"1.33\", \"1.34\"]")?)?,
        helm: fields.optional("helm", helm_versions)?.unwrap_or(defaults.helm),
        scenarios: fields.optional("scenarios", Node::existing_path)?.unwrap_or(defaults.scenarios),
        snapshots: fields.optional("snapshots", Node::path)?.unwrap_or(defaults.snapshots),
        masks: fields.each("mask", mask::read)?,
        versions: fields.or_default("version", version_tables)?,
        profiles: fields.or_default("profile", profile_tables)?,
    };
    matrix.gate = fields.or_default("gate", |node| super::gate::read(node, &matrix.profile_names()))?;
    Ok(matrix)
}

fn versions(node: &Node) -> Result<Vec<K8s>> {
    let mut versions = BTreeMap::new();
    node.each(|item| {
        let version: K8s = item.version()?;
        if version.minor < OLDEST {
            return Err(item
                .error(format!("unknown version {version}"))
                .help(format!("the oldest that runs is {OLDEST}")));
        }
        match versions.insert(version.minor, version) {
            Some(other) => Err(item
                .error(format!("{other} is listed already"))
                .help("snapshots are kept by minor, so list each once")),
            None => Ok(()),
        }
    })?;
    if versions.is_empty() {
        return Err(node.error("no version is listed").help("name one, as in k8s = [\"1.34\"]"));
    }
    Ok(versions.into_values().collect())
}

fn helm_versions(node: &Node) -> Result<Vec<Helm>> {
    let versions = node.each(Node::version::<Helm>)?;
    Helm::one_for_each_major(versions).map_err(|cause| node.error(cause))
}

fn version_tables(node: &Node) -> Result<BTreeMap<Minor, Settings>> {
    let table = |(key, table): &(Node, Node)| {
        let minor: Minor =
            key.version().map_err(|error| error.help("name a minor in quotes, as in [version.\"1.34\"]"))?;
        Ok((minor, settings(&Fields::new(table, &SETTINGS)?)?))
    };
    node.entries()?.iter().map(table).collect()
}

fn profile_tables(node: &Node) -> Result<BTreeMap<String, Profile>> {
    let table = |(key, table): &(Node, Node)| {
        let fields = Fields::new(table, &[&SETTINGS[..], &["k8s"]].concat())?;
        Ok((key.folder_name()?, Profile { k8s: fields.or_default("k8s", Node::range)?, settings: settings(&fields)? }))
    };
    node.entries()?.iter().map(table).collect()
}

fn settings(fields: &Fields) -> Result<Settings> {
    Ok(Settings {
        feature_gates: fields.or_default("feature-gates", |gates| gates.map(Node::boolean))?,
        apiserver_flags: fields.or_default("apiserver-flags", |flags| flags.entries()?.iter().map(flag).collect())?,
        kind_image: fields.optional("kind-image", Node::string)?,
        kind_config: fields.optional("kind-config", |node| {
            node.existing_path().and_then(|path| super::kind_config(&path).map(|_| path))
        })?,
        provider: fields.optional("provider", chart::provider)?,
        continue_on_error: fields.optional("continue-on-error", Node::boolean)?,
    })
}

fn flag((key, value): &(Node, Node)) -> Result<(String, String)> {
    // The server takes `_` for `-` in a flag's name.
    let name = key.text()?.trim_start_matches('-').replace('_', "-");
    if name == "feature-gates" {
        return Err(key.error("feature gates have a key of their own").help("write feature-gates = { Name = true }"));
    }
    if RESERVED_FLAGS.contains(&name.as_str()) || name.contains('=') {
        let help = "the runner sets the addresses, the client CA and the audit log, to keep the cluster private";
        return Err(key.error(format!("`{name}` cannot be set")).help(help));
    }
    Ok((name, value.each(Node::string)?.join(",")))
}
