//! Kubernetes objects from a file, a folder or a step's own text.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::node::{Content, Node};
use super::variables::Variables;
use super::{source, yaml};
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::model::suggest;

pub const SCENARIO_FILES: [&str; 2] = ["scenario.yaml", "scenario.yml"];

/// Which objects must have a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    Required,
    OrGenerated,
    Optional,
}

/// The objects that a step's value stands for: a path, an inline object, or a list of those.
pub(super) fn of_step(value: &Node, variables: &Variables, naming: Naming) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    value.each(|item| {
        if item.is_map() {
            return collect(item, naming, &mut objects);
        }
        item.text().map_err(|_| item.wrong_type("a file, a directory or an object"))?;
        for file in files(&item.existing_path()?)? {
            for document in yaml::documents(&source::read(&file)?)? {
                collect(&variables.fill(&document)?, naming, &mut objects)?;
            }
        }
        Ok(())
    })?;
    if objects.is_empty() {
        let help = "a directory gives its .yaml, .yml and .json files, but not those of the directories in it";
        return Err(value.error("there is no object here").help(help));
    }
    Ok(objects)
}

pub(super) fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path.read_dir().map_err(|e| Error::input(format!("cannot read {}: {e}", source::shown(path))))?;
    let is_manifest = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
            && !name.starts_with('.')
            && !name.starts_with("kustomization.")
            && !SCENARIO_FILES.contains(&name.as_ref())
            && file.is_file()
    };
    let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).filter(is_manifest).collect();
    files.sort();
    Ok(files)
}

pub(super) fn collect(document: &Node, naming: Naming, objects: &mut Vec<Value>) -> Result<()> {
    let Content::Map(entries) = &document.content else { return Err(document.wrong_shape("a Kubernetes object")) };
    let header = |key: &str| match document.get(key) {
        Some(value) => required_string(value),
        None => {
            let keys = entries.iter().filter_map(|(key, _)| Some((key, key.text().ok()?)));
            let misspelt = keys.into_iter().find(|(_, typed)| suggest(typed, &[key]).starts_with("did"));
            let error = misspelt.map_or(document, |(node, _)| node).error(format!("this object has no `{key}`"));
            Err(error.help("every object needs `apiVersion` and `kind`, spelt just so"))
        }
    };
    let (kind, api_version) = (header("kind")?, header("apiVersion")?);
    if let Some(items) = document.get("items").filter(|_| kind.ends_with("List")) {
        for item in if items.is_null() { &[] } else { items.list()? } {
            // The items of a typed list, as a server writes it, do not repeat its header.
            let mut item = item.clone();
            if let (Content::Map(fields), Some(kind)) =
                (&mut item.content, kind.strip_suffix("List").filter(|k| !k.is_empty()))
            {
                let node = |text: &str| Node { place: items.place.clone(), content: Content::text(text) };
                fields.splice(0..0, [(node("apiVersion"), node(api_version)), (node("kind"), node(kind))]);
            }
            collect(&item, naming, objects)?;
        }
        return Ok(());
    }
    check_metadata(document, naming)?;
    objects.push(document.to_json());
    Ok(())
}

fn check_metadata(document: &Node, naming: Naming) -> Result<()> {
    let metadata = document.get("metadata").filter(|metadata| !metadata.is_null());
    if let Some(metadata) = metadata.filter(|metadata| !metadata.is_map()) {
        return Err(metadata.wrong_shape("a map"));
    }
    let field = |key: &str| {
        metadata.and_then(|metadata| metadata.get(key)).filter(|value| value.to_json() != "" && !value.is_null())
    };
    for value in ["name", "generateName", "namespace"].into_iter().filter_map(field) {
        required_string(value)?;
    }
    let generated = naming == Naming::OrGenerated && field("generateName").is_some();
    if field("name").is_none() && naming != Naming::Optional && !generated {
        let error = metadata
            .unwrap_or(document)
            .error(format!("this {} has no `metadata.name`", document.to_json().text("/kind")));
        return Err(error.help(if field("generateName").is_some() {
            "`generateName` needs `mode: create`"
        } else {
            "add one"
        }));
    }
    Ok(())
}

fn required_string(node: &Node) -> Result<&str> {
    match node.scalar() {
        Some(Value::String(text)) if !text.is_empty() => Ok(text),
        Some(value @ (Value::Bool(_) | Value::Number(_))) => {
            Err(node.error(format!("YAML reads `{}` as {value}, where text is needed", node.text()?)).help("quote it"))
        }
        _ => Err(node.wrong_type("text")),
    }
}
