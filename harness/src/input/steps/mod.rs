//! Reads the steps of one case. A new kind of step is one line of `KINDS`.

mod expect;
mod helm;
mod metrics;
mod objects;
mod run;
mod serve;
mod written;

use std::time::Duration;

pub use self::written::Scope;
use self::written::Written;
use super::fields::Fields;
use super::node::Node;
use crate::model::error::Result;
use crate::model::step::{Action, Step};
use crate::model::{list, suggest};

struct Kind {
    key: &'static str,
    options: &'static [&'static str],
    read: fn(&Written) -> Result<Action>,
}

const COMMON_OPTIONS: [&str; 5] = ["id", "k8s", "case", "timeout", "expect"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

const HELM_TIMEOUT: Duration = Duration::from_mins(5);

const KINDS: &[Kind] = &[
    Kind { key: "apply", options: &["mode", "dry-run", "as"], read: objects::apply },
    Kind { key: "patch", options: &["type", "subresource", "dry-run", "as"], read: objects::patch },
    Kind { key: "delete", options: &["dry-run", "as"], read: objects::delete },
    Kind { key: "get", options: &["subresource", "status"], read: objects::get },
    Kind { key: "assert", options: &["exact", "count", "for"], read: objects::assert },
    Kind { key: "absent", options: &["exact", "for"], read: objects::absent },
    Kind { key: "run", options: &["stdout"], read: run::read },
    Kind { key: "serve", options: &[], read: |step| serve::read(step.value, &[]) },
    Kind { key: "metrics", options: &[], read: metrics::read },
    Kind { key: "helm", options: &[], read: helm::read },
    Kind { key: "same-as", options: &["ignore"], read: helm::same_as },
    Kind { key: "upgrade-cluster", options: &[], read: helm::upgrade_cluster },
];

pub fn read(node: &Node, scope: &Scope) -> Result<Vec<Step>> {
    let mut steps: Vec<Step> = Vec::new();
    for item in scope.variables.fill(node)?.list()? {
        let Some(step) = read_step(item, scope)? else { continue };
        if let Some(twin) =
            steps.iter().find(|other| other.id.is_some() && other.id == step.id && other.k8s == step.k8s)
        {
            return Err(item.error(format!("the step on line {} has the same `id`", twin.place.line())));
        }
        if let Action::SameAs { id, .. } = &step.action {
            let ids: Vec<&str> = steps.iter().filter_map(|earlier| earlier.id.as_deref()).collect();
            if !ids.contains(&id.as_str()) {
                return Err(item.error(format!("no earlier step has the id `{id}`")).help(suggest(id, &ids)));
            }
        }
        steps.push(step);
    }
    if steps.is_empty() {
        let whose = scope.case.map_or("this scenario".to_owned(), |case| format!("the case `{case}`"));
        return Err(node.error(format!("{whose} has no steps")).help("add one, such as `- apply: manifest.yaml`"));
    }
    Ok(steps)
}

fn read_step(node: &Node, scope: &Scope) -> Result<Option<Step>> {
    let (kind, value) = kind_of(node)?;
    let options = Fields::new(node, &[&[kind.key], kind.options, &COMMON_OPTIONS].concat())?;
    if !scope.includes(&options)? {
        return Ok(None);
    }
    let written = Written { value, options, scope };
    let action = (kind.read)(&written)?;
    let options = &written.options;
    Ok(Some(Step {
        title: title(kind, &written),
        place: node.place.clone(),
        id: options.optional("id", Node::string)?,
        k8s: options.or_default("k8s", Node::range)?,
        timeout: options.optional("timeout", Node::duration)?.unwrap_or(if action.runs_helm() {
            HELM_TIMEOUT
        } else {
            DEFAULT_TIMEOUT
        }),
        expect: options.each("expect", |item| expect::read(item, scope))?.into_iter().flatten().collect(),
        action,
    }))
}

fn kind_of(node: &Node) -> Result<(&'static Kind, &Node)> {
    let keys: Vec<&str> = KINDS.iter().map(|kind| kind.key).collect();
    if !node.is_map() {
        return Err(node.wrong_type("a step").help("a step is a map, such as `- apply: manifest.yaml`"));
    }
    let entries = node.entries()?;
    let mut found = KINDS.iter().filter_map(|kind| Some((kind, node.get(kind.key)?)));
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some((first, _)), Some((second, _))) => {
            let cause = format!("this step is both `{}` and `{}`", first.key, second.key);
            Err(node.error(cause).help("start each step with its own `-`"))
        }
        (None, _) => {
            let is_option =
                |key: &str| COMMON_OPTIONS.contains(&key) || KINDS.iter().any(|kind| kind.options.contains(&key));
            for (key, _) in entries.iter().filter(|(key, _)| !key.text().is_ok_and(is_option)) {
                key.one_of("step", &keys)?;
            }
            let help = format!(
                "a step has one of {}; its options stand beside that key, with no `-` of their own",
                list(keys)
            );
            Err(node.error("this step does nothing").help(help))
        }
    }
}

/// The step's key, the file or command that it names, and its options.
fn title(kind: &Kind, step: &Written) -> String {
    let served = ["workload", "service"].iter().find_map(|key| step.value.get(key)).filter(|_| kind.key == "serve");
    if kind.key == "helm" && step.value.is_map() {
        return helm::title(step.value);
    }
    let stop = step.value.get("stop").map(|_| "(stop)".to_owned());
    let words = served
        .unwrap_or(step.value)
        .each(Node::string)
        .unwrap_or_default()
        .into_iter()
        .chain(stop)
        .collect::<Vec<_>>()
        .join(" ");
    let mut lines = words.trim().lines();
    let mut title = format!("{} {}", kind.key, lines.next().unwrap_or_default()).trim_end().to_owned();
    if lines.next().is_some() {
        title.push_str(" ...");
    }
    let option = |key: &&str| match step.options.get(key)? {
        value if value.boolean().is_ok() => value.boolean().ok()?.then(|| (*key).to_owned()),
        value => Some(format!("{key}: {}", value.text().ok()?)),
    };
    let options = list(kind.options.iter().filter_map(option));
    if options.is_empty() { title } else { format!("{title} ({options})") }
}

/// A `serve` outside any scenario, as the gate's settings have it.
pub fn serve_alone(node: &Node) -> Result<Step> {
    Ok(Step {
        title: "serve".to_owned(),
        place: node.place.clone(),
        id: None,
        k8s: Default::default(),
        timeout: DEFAULT_TIMEOUT,
        expect: Vec::new(),
        action: serve::read(node, &["previous-command"])?,
    })
}
