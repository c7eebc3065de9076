//! Reads `[gate]` in `matrix.toml`, and chart-testing's configuration.

use std::collections::HashSet;
use std::path::Path;

use super::fields::Fields;
use super::manifest::{self, Naming};
use super::node::Node;
use super::paths::{real, repository_root};
use super::variables::Variables;
use super::{chart, source, steps, yaml};
use crate::model::error::Result;
use crate::model::finding::Waiver;
use crate::model::gate::{ChartConfig, CtConfig, GateConfig, NamedVariant, Prerequisite};
use crate::model::rule::{Level, Rule, Severity};
use crate::model::values::{self, Values};

const CHART_KEYS: [&str; 14] = [
    "from",
    "baseline",
    "values",
    "set",
    "namespace",
    "release-name",
    "samples",
    "prerequisites",
    "skip-switches",
    "explore",
    "variant",
    "serve",
    "profiles",
    "timeout",
];

pub(super) fn read(node: &Node, profiles: &[&str]) -> Result<GateConfig> {
    let fields = Fields::new(node, &[&["fail-on", "ct-config", "chart", "waiver", "rules"][..], &CHART_KEYS].concat())?;
    let defaults = chart_config(&fields, ChartConfig::default(), profiles)?;
    let mut listed = HashSet::new();
    let chart = |node: &Node| {
        let fields = Fields::new(node, &[&["path"][..], &CHART_KEYS].concat())?;
        let named = fields.require("path", "path = \"charts/app\"")?;
        let path = named.existing_path()?;
        if !listed.insert(real(&path)) {
            return Err(named.error("this chart is listed already").help("give further values as `variant.NAME`"));
        }
        Ok((path, chart_config(&fields, defaults.clone(), profiles)?))
    };
    let severities = [("error", Severity::Error), ("warning", Severity::Warning)];
    Ok(GateConfig {
        fail_on: fields.or_default("fail-on", |node| node.choice("severity", &severities))?,
        ct_config: fields.optional("ct-config", Node::existing_path)?,
        charts: fields.each("chart", chart)?,
        waivers: fields.each("waiver", waiver)?,
        rules: fields.or_default("rules", |table| table.entries()?.iter().map(level).collect())?,
        defaults,
    })
}

/// A chart's key replaces the default, but its values lie over the default's.
fn chart_config(fields: &Fields, defaults: ChartConfig, profiles: &[&str]) -> Result<ChartConfig> {
    let previous = |node: &Node| {
        chart::previous(node.text()?, &node.place.source.path.with_file_name(""))
            .map_err(|error| node.error(error.message()))
    };
    let variant = |(name, table): &(Node, Node)| {
        let fields = Fields::new(table, &["values", "set", "k8s"])?;
        Ok(NamedVariant { name: name.string()?, values: values(&fields)?, k8s: fields.or_default("k8s", Node::range)? })
    };
    let timeout = |node: &Node| {
        node.duration()
            .and_then(|limit| if limit.as_secs() > 0 { Ok(limit) } else { Err(node.wrong_type("a second or more")) })
    };
    let profile = |name: &Node| name.one_of("profile", profiles);
    let listed = |key: &str| fields.get(key).map_or(&[][..], |node| node.list().unwrap_or(std::slice::from_ref(node)));
    let named = ["samples", "prerequisites"].into_iter().flat_map(listed).filter_map(|node| node.path().ok());
    Ok(ChartConfig {
        files: defaults.files.into_iter().chain(named).collect(),
        timeout: fields.optional("timeout", timeout)?.or(defaults.timeout),
        only_variants: Vec::new(),
        has_own_serve: fields.get("path").and(fields.get("serve")).is_some(),
        from: fields.optional("from", previous)?.or(defaults.from),
        baseline: fields.optional("baseline", previous)?.or(defaults.baseline),
        values: defaults.values.under(&values(fields)?),
        namespace: fields.optional("namespace", Node::string)?.or(defaults.namespace),
        release_name: fields.optional("release-name", Node::string)?.or(defaults.release_name),
        samples: fields.optional("samples", objects)?.unwrap_or(defaults.samples),
        prerequisites: fields
            .optional("prerequisites", |list| list.each(prerequisite))?
            .unwrap_or(defaults.prerequisites),
        skip_switches: fields
            .optional("skip-switches", |list| list.each(Node::string))?
            .unwrap_or(defaults.skip_switches),
        skips_exploring: fields
            .optional("explore", Node::boolean)?
            .map_or(defaults.skips_exploring, |explores| !explores),
        variants: fields
            .optional("variant", |tables| tables.entries()?.iter().map(variant).collect())?
            .unwrap_or(defaults.variants),
        serve: fields.optional("serve", |list| list.each(steps::serve_alone))?.unwrap_or(defaults.serve),
        profiles: fields.optional("profiles", |list| list.each(profile))?.unwrap_or(defaults.profiles),
    })
}

fn objects(node: &Node) -> Result<Vec<serde_json::Value>> {
    if node.list().is_ok_and(<[Node]>::is_empty) {
        return Ok(Vec::new());
    }
    manifest::of_step(node, &Variables::default(), Naming::Required)
}

fn values(fields: &Fields) -> Result<Values> {
    let files = fields.each("values", |file| chart::values_file(&file.existing_path()?).map(Values::from))?;
    let set = fields.optional("set", chart::set)?.map(Values::from);
    Ok(files.iter().chain(&set).fold(Values::default(), |lower, upper| lower.under(upper)))
}

fn prerequisite(node: &Node) -> Result<Prerequisite> {
    if !node.is_map() {
        return objects(node).map(Prerequisite::Objects);
    }
    let fields = Fields::new(node, &["chart", "namespace", "values", "set"])?;
    Ok(Prerequisite::Chart {
        chart: chart::named(fields.require("chart", "chart = \"charts/crds\"")?)?,
        namespace: fields.optional("namespace", Node::string)?,
        values: values(&fields)?,
    })
}

fn rule(id: &Node) -> Result<Rule> {
    id.text()?.parse().map_err(|cause: String| id.error(cause))
}

fn level((id, level): &(Node, Node)) -> Result<(String, Level)> {
    let levels = [("error", Level::Error), ("warning", Level::Warning), ("off", Level::Off)];
    Ok((rule(id)?.id.to_owned(), level.choice("level", &levels)?))
}

fn waiver(node: &Node) -> Result<Waiver> {
    let fields = Fields::new(node, &["rule", "reason", "chart", "object", "k8s", "field", "variant", "message"])?;
    let (rule, reason) = (
        fields.require("rule", "rule = \"field-dropped\"")?,
        fields.require("reason", "reason = \"why it does no harm\"")?,
    );
    if reason.text()?.trim().is_empty() {
        return Err(reason.error("a waiver needs a reason").help("say why the finding does no harm"));
    }
    Ok(Waiver {
        rule: self::rule(rule)?,
        reason: reason.string()?,
        chart: fields.optional("chart", Node::string)?,
        object: fields.optional("object", Node::string)?,
        k8s: fields.optional("k8s", Node::range)?,
        field: fields.optional("field", Node::string)?,
        variant: fields.optional("variant", Node::string)?,
        message: fields.optional("message", Node::string)?,
        line: rule.place.line(),
        may_be_used_elsewhere: false,
    })
}

/// The file is chart-testing's, so keys that the gate has no use for are passed over.
pub fn ct_config(path: &Path) -> Result<CtConfig> {
    let documents = yaml::documents(&source::read(path)?)?;
    let get = |key: &str| documents.first()?.get(key).filter(|node| !node.is_null());
    let list = |key: &str| -> Result<Vec<String>> {
        let items = get(key).map(|node| node.each(Node::string)).transpose()?.unwrap_or_default();
        Ok(items.iter().flat_map(|item| item.split(',')).map(|item| item.trim().to_owned()).collect())
    };
    let pair = |entry: &String| entry.split_once('=').map(|(name, url)| (name.to_owned(), url.to_owned()));
    let wants_all = get("all").map(Node::boolean).transpose()?.unwrap_or_default();
    let (values, ignored_flags) = get("helm-extra-set-args").map(helm_arguments).transpose()?.unwrap_or_default();
    Ok(CtConfig {
        chart_dirs: if get("chart-dirs").is_some() { list("chart-dirs")? } else { vec!["charts".to_owned()] },
        charts: list("charts")?,
        excluded: list("excluded-charts")?,
        excludes_deprecated: get("exclude-deprecated").map(Node::boolean).transpose()?.unwrap_or_default(),
        values,
        ignored_flags,
        repositories: list("chart-repos")?.iter().filter_map(pair).collect(),
        checks_version_increment: get("check-version-increment").map(Node::boolean).transpose()?.unwrap_or(true),
        remote: list("remote")?.pop().unwrap_or_else(|| "origin".to_owned()),
        target_branch: list("target-branch")?.pop().filter(|_| !wants_all && get("charts").is_none()),
    })
}

/// The values among the words that chart-testing adds to `helm install`. It splits them at white space, with no quotes.
/// Also gives the flags that set values in another way.
fn helm_arguments(node: &Node) -> Result<(Values, Vec<String>)> {
    let (mut words, mut all, mut ignored) = (node.text()?.split_whitespace(), Values::default(), Vec::new());
    while let Some(word) = words.next() {
        let (flag, joined) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        let mut value = || joined.or_else(|| words.next()).ok_or_else(|| node.error(format!("`{flag}` has no value")));
        let layer = match flag {
            "--set" => Values { files: Vec::new(), assignments: values::assignments(value()?) },
            "--set-string" => {
                // Only a value that `--set` would take for a number, a boolean or null needs a file.
                let (typed, assignments) = values::assignments(value()?).into_iter().partition(|assignment| {
                    let (key, text) = assignment.split_once('=').unwrap_or_default();
                    !key.contains('[') && (text.parse::<i64>().is_ok() || ["true", "false", "null"].contains(&text))
                });
                let mut content = serde_json::json!({});
                for (key, text) in (Values { files: Vec::new(), assignments: typed }).texts() {
                    values::set(&mut content, &values::keys(&key), text.into());
                }
                Values { assignments, ..content.into() }
            }
            "--values" | "-f" => chart::values_file(&repository_root(&node.place.source.path).join(value()?))?.into(),
            _ if flag.starts_with("--set-") => {
                ignored.push(flag.to_owned());
                continue;
            }
            _ => continue,
        };
        all = all.under(&layer);
    }
    Ok((all, ignored))
}
