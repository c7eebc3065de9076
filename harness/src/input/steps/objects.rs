//! Reads the steps that write, read and wait for objects.

use serde_json::{Value, json};

use super::written::Written;
use crate::input::fields::Fields;
use crate::input::manifest::{self, Naming};
use crate::input::node::Node;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::selector;
use crate::model::step::{Action, ApplyMode, Assert, Get, Patch, Write};

pub fn apply(step: &Written) -> Result<Action> {
    let mode = step.options.optional("mode", apply_mode)?.unwrap_or(ApplyMode::Client);
    let naming = if mode == ApplyMode::Create { Naming::OrGenerated } else { Naming::Required };
    Ok(Action::Apply(write(step, naming)?, mode))
}

pub fn apply_mode(node: &Node) -> Result<ApplyMode> {
    node.choice("mode", &[("client", ApplyMode::Client), ("server", ApplyMode::Server), ("create", ApplyMode::Create)])
}

pub fn patch(step: &Written) -> Result<Action> {
    let patch = Patch {
        strategic: step
            .options
            .or_default("type", |node| node.choice("type", &[("merge", false), ("strategic", true)]))?,
        subresource: step.options.optional("subresource", Node::string)?,
    };
    Ok(Action::Patch(write(step, Naming::Required)?, patch))
}

pub fn delete(step: &Written) -> Result<Action> {
    Ok(Action::Delete(match selection(step.value)? {
        Some((_, selector)) if selector.trim().is_empty() => {
            return Err(step.value.error("an empty selector would delete every such object").help("name a label"));
        }
        Some((kind, selector)) => Write { selector: Some(selector), ..write_of(step, vec![kind])? },
        None => write(step, Naming::Required)?,
    }))
}

fn write(step: &Written, naming: Naming) -> Result<Write> {
    write_of(step, objects(step, naming)?)
}

fn write_of(step: &Written, objects: Vec<Value>) -> Result<Write> {
    Ok(Write {
        objects,
        strict: step.options.flag("strict")?,
        selector: None,
        dry_run: step.options.flag("dry-run")?,
        account: step.options.optional("as", account)?,
        is_rendered: false,
    })
}

fn account(node: &Node) -> Result<String> {
    let name = node.text()?;
    if name.is_empty() || name.matches('/').count() > 1 || !name.chars().all(|c| c.is_ascii_graphic() && c != ':') {
        return Err(node.wrong_type("a ServiceAccount, as NAME or NAMESPACE/NAME"));
    }
    Ok(name.to_owned())
}

/// A step's objects. One may also be named in the short way of `get`, with `name` beside `kind`.
fn objects(step: &Written, naming: Naming) -> Result<Vec<Value>> {
    if step.value.get("name").is_some() && step.value.get("metadata").is_none() {
        return Ok(vec![reference(step.value)?]);
    }
    manifest::of_step(step.value, step.scope.variables, naming)
}

fn reference(node: &Node) -> Result<Value> {
    let fields = Fields::new(node, &["apiVersion", "kind", "name", "namespace"])?;
    let mut object = kind_in(&fields)?;
    object.set(&["metadata", "name"], fields.require("name", REFERENCE)?.text()?);
    Ok(object)
}

const REFERENCE: &str = "{ apiVersion: v1, kind: ConfigMap, name: web }";

fn kind_in(fields: &Fields) -> Result<Value> {
    let text = |key: &str| fields.require(key, REFERENCE)?.text();
    let mut object = json!({ "apiVersion": text("apiVersion")?, "kind": text("kind")? });
    if let Some(namespace) = fields.optional("namespace", Node::text)? {
        object.set(&["metadata", "namespace"], namespace);
    }
    Ok(object)
}

/// A kind with a label selector, where a reference has that in the place of a name.
fn selection(node: &Node) -> Result<Option<(Value, String)>> {
    let Some(given) = node.get("selector").filter(|_| node.get("metadata").is_none()) else { return Ok(None) };
    let fields = Fields::new(node, &["apiVersion", "kind", "selector", "namespace"])?;
    // What a variable brings is for the server to judge.
    let is_sound = |text: &&str| text.contains("${") || selector::matches(text, &Default::default()).is_some();
    let text =
        given.text().ok().filter(is_sound).ok_or_else(|| given.wrong_type("a label selector such as app=web"))?;
    Ok(Some((kind_in(&fields)?, text.to_owned())))
}

pub fn get(step: &Written) -> Result<Action> {
    let is_short = step.value.is_map() && step.value.get("metadata").is_none();
    let (objects, selector) = match selection(step.value)? {
        Some((kind, selector)) => (vec![kind], Some(selector)),
        None if is_short => (vec![reference(step.value)?], None),
        None => (objects(step, Naming::Required)?, None),
    };
    Ok(Action::Get(Get {
        objects,
        selector,
        subresource: step.options.optional("subresource", Node::string)?,
        status: step.options.flag("status")?,
    }))
}

pub fn assert(step: &Written) -> Result<Action> {
    search(step, step.options.optional("count", Node::count)?)
}

pub fn absent(step: &Written) -> Result<Action> {
    search(step, Some(0))
}

fn search(step: &Written, count: Option<usize>) -> Result<Action> {
    let patterns = objects(step, Naming::Optional)?;
    if let Some(expression) = patterns.iter().find_map(expression_in) {
        let help = "a pattern holds plain fields and values; say anything else in `cel`, beside `assert`";
        return Err(step
            .value
            .error(format!("`{expression}` is one of Chainsaw's expressions, which would match nothing here"))
            .help(help));
    }
    Ok(Action::Assert(Assert {
        patterns,
        exact: step.options.flag("exact")?,
        conditions: step.options.each("cel", super::expressions::read)?,
        count,
        hold: step.options.or_default("for", Node::duration)?,
    }))
}

fn expression_in(value: &Value) -> Option<&str> {
    let in_key = |key: &str| (key.starts_with('(') && key.contains(')')) || key.starts_with("~.");
    let own = value.entries("").map(|(key, _)| key.as_str()).find(|key| in_key(key));
    own.or(value.as_str().filter(|text| text.starts_with("($") && text.ends_with(')')))
        .or_else(|| value.entries("").map(|(_, part)| part).chain(value.items("")).find_map(expression_in))
}
