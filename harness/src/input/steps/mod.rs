//! Reads the steps of one case. A new kind of step is one line of `KINDS`.

mod expect;
mod expressions;
mod helm;
mod include;
mod metrics;
mod objects;
mod run;
mod serve;
mod written;

pub use self::include::of_file;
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

const COMMON_OPTIONS: [&str; 6] = ["id", "k8s", "case", "timeout", "expect", "snapshot"];
/// A transcript gives these a line each, or leaves them out.
const UNTITLED_OPTIONS: [&str; 2] = ["cel", "save"];

const KINDS: &[Kind] = &[
    Kind { key: "apply", options: &["mode", "dry-run", "as", "strict", "cel", "save"], read: objects::apply },
    Kind {
        key: "patch",
        options: &["type", "subresource", "dry-run", "as", "strict", "cel", "save"],
        read: objects::patch,
    },
    Kind { key: "delete", options: &["dry-run", "as"], read: objects::delete },
    Kind { key: "get", options: &["subresource", "status", "cel", "save"], read: objects::get },
    Kind { key: "assert", options: &["exact", "count", "for", "cel", "save"], read: objects::assert },
    Kind { key: "absent", options: &["exact", "for", "cel"], read: objects::absent },
    Kind { key: "run", options: &["stdout", "retry", "cel", "save"], read: run::read },
    Kind { key: "serve", options: &[], read: |step| serve::read(step.value, &[]) },
    Kind { key: "metrics", options: &[], read: metrics::read },
    Kind { key: "helm", options: &[], read: helm::read },
    Kind { key: "same-as", options: &["ignore"], read: helm::same_as },
    Kind { key: "upgrade-cluster", options: &[], read: helm::upgrade_cluster },
];

pub fn read(node: &Node, scope: &Scope) -> Result<Vec<Step>> {
    let steps = expand(node, scope)?;
    check_ids(&steps)?;
    if steps.is_empty() {
        let whose = scope.case.map_or("this scenario".to_owned(), |case| format!("the case `{case}`"));
        return Err(node.error(format!("{whose} has no steps")).help("add one, such as `- apply: manifest.yaml`"));
    }
    Ok(steps)
}

/// The steps of a list that are for this case, with those of each `include` in its place.
pub fn expand(node: &Node, scope: &Scope) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for item in scope.variables.fill(node)?.list()? {
        match item.get(include::KEY) {
            Some(_) => steps.extend(include::read(item, scope)?),
            None => steps.extend(read_step(item, scope)?),
        }
    }
    Ok(steps)
}

pub fn check_ids(steps: &[Step]) -> Result<()> {
    for (at, step) in steps.iter().enumerate() {
        let earlier = &steps[..at];
        if let Some(twin) =
            earlier.iter().find(|other| other.id.is_some() && other.id == step.id && other.k8s == step.k8s)
        {
            let is_beside = twin.place.source.path == step.place.source.path;
            let place = if is_beside { format!("on line {}", twin.place.line()) } else { format!("at {}", twin.place) };
            return Err(step.place.error(format!("the step {place} has the same `id`")));
        }
        if let Action::SameAs { id, .. } = &step.action {
            let ids: Vec<&str> = earlier.iter().filter_map(|earlier| earlier.id.as_deref()).collect();
            if !ids.contains(&id.as_str()) {
                return Err(step.place.error(format!("no earlier step has the id `{id}`")).help(suggest(id, &ids)));
            }
        }
    }
    Ok(())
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
    let has_own_conditions = matches!(action, Action::Assert(_));
    let plain = Step::new(title(kind, &written), node.place.clone(), action);
    Ok(Some(Step {
        id: options.optional("id", Node::string)?,
        k8s: options.or_default("k8s", Node::range)?,
        timeout: options.optional("timeout", Node::duration)?.unwrap_or(plain.timeout),
        expect: options.each("expect", |item| expect::read(item, scope))?.into_iter().flatten().collect(),
        checks: if has_own_conditions { Vec::new() } else { options.each("cel", expressions::read)? },
        save: options.or_default("save", |node| expressions::saves(node, scope))?,
        is_recorded: options.optional("snapshot", Node::boolean)?.unwrap_or(scope.is_recorded),
        ..plain
    }))
}

fn kind_of(node: &Node) -> Result<(&'static Kind, &Node)> {
    let keys: Vec<&str> = KINDS.iter().map(|kind| kind.key).chain([include::KEY]).collect();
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
            let is_option = |key: &str| {
                COMMON_OPTIONS.contains(&key)
                    || include::OPTIONS.contains(&key)
                    || KINDS.iter().any(|kind| kind.options.contains(&key))
            };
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
    let selected = step
        .value
        .get("selector")
        .filter(|_| step.value.get("metadata").is_none() && ["get", "delete"].contains(&kind.key));
    if kind.key == "helm" && step.value.is_map() {
        return helm::title(step.value);
    }
    let stop = step.value.get("stop").map(|_| "(stop)".to_owned());
    let words = served
        .or(selected)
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
    let options = list(kind.options.iter().filter(|key| !UNTITLED_OPTIONS.contains(key)).filter_map(option));
    if options.is_empty() { title } else { format!("{title} ({options})") }
}

/// A `serve` outside any scenario, as the gate's settings have it.
pub fn serve_alone(node: &Node) -> Result<Step> {
    Ok(Step::new("serve".to_owned(), node.place.clone(), serve::read(node, &["previous-command"])?))
}
