//! Reads what Helm printed, and plain manifests, into objects that know their file.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::manifest::{self, Naming};
use super::node::{Content, Node};
use super::{source, yaml};
use crate::model::error::{Error, Result, Source};
use crate::model::path::FieldPath;
use crate::model::rendered::{Render, Rendered};

/// The text that each file gave, with the file's path from the chart's folder.
pub fn files(output: &str) -> Vec<(String, String)> {
    let output = format!("\n{output}");
    let file = |part: &str| {
        let (name, text) = part.split_once('\n')?;
        Some((name.split_once('/')?.1.to_owned(), text.to_owned()))
    };
    let mut files: Vec<_> = output.split("\n---\n# Source: ").skip(1).filter_map(file).collect();
    files.sort_by(|a, b| a.0.cmp(&b.0));
    files
}

/// Helm cuts at every `---` that starts a line, even with text right behind it.
pub fn documents(text: &str) -> impl Iterator<Item = String> {
    static SEPARATOR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|\s*\n)---\s*").expect("a built-in pattern is valid"));
    SEPARATOR.split(text.trim()).map(|document| format!("{}\n", document.trim()))
}

/// None where our YAML reader is stricter than Helm's. An error names no text, which may hold a Secret.
pub fn objects(file: &str, document: String) -> Option<Result<Render>> {
    let nodes = yaml::documents(&source::from_text(file, document)).ok()?;
    Some(collect(&nodes, file, false).map_err(|error| Error::input(error.message())))
}

pub fn manifests(source: &Arc<Source>, file: &str) -> Result<Render> {
    collect(&yaml::documents(source)?, file, true)
}

/// The manifests in a file, or in a folder and the folders below it.
pub fn manifests_at(path: &Path) -> Result<Render> {
    let root = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let entries =
        walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'));
    let mut render = Render::new();
    for entry in entries.flatten().filter(|entry| entry.depth() == 0 || entry.file_type().is_dir()) {
        for file in manifest::files(entry.path())? {
            render.extend(manifests(&source::read(&file)?, &super::project::relative_name(root, &file))?);
        }
    }
    Ok(render)
}

fn collect(documents: &[Node], file: &str, is_plain: bool) -> Result<Render> {
    let mut render = Render::new();
    for document in documents {
        let (mut objects, mut repeated_keys) = (Vec::new(), Vec::new());
        manifest::collect(document, if is_plain { Naming::OrGenerated } else { Naming::Optional }, &mut objects)?;
        find_repeats(document, &FieldPath::default(), &mut repeated_keys);
        for object in objects {
            let (line, repeated_keys) = (is_plain.then(|| document.place.line()), std::mem::take(&mut repeated_keys));
            render.push(Arc::new(Rendered { line, repeated_keys, ..Rendered::new(object, file.to_owned()) }));
        }
    }
    Ok(render)
}

fn find_repeats(node: &Node, path: &FieldPath, found: &mut Vec<String>) {
    match &node.content {
        Content::Scalar { .. } => {}
        Content::List(items) => {
            items.iter().enumerate().for_each(|(index, item)| find_repeats(item, &path.index(index), found))
        }
        Content::Map(entries) => {
            let mut seen = std::collections::HashSet::new();
            for (key, value) in entries {
                let key = key.text().unwrap_or_default();
                if !seen.insert(key) {
                    found.push(path.key(key).to_string());
                }
                if value.scalar().is_none() {
                    find_repeats(value, &path.key(key), found);
                }
            }
        }
    }
}

/// What a kustomization gave, whose lines are those of no file.
pub fn built(file: &str, text: String) -> Result<Render> {
    collect(&yaml::documents(&source::from_text(file, text))?, file, false)
}

pub fn samples_at(path: &Path) -> Result<Vec<serde_json::Value>> {
    let samples: Vec<_> = manifests_at(path)?.iter().map(|rendered| rendered.object.clone()).collect();
    if samples.is_empty() {
        return Err(Error::input(format!("there is no object in {}", source::shown(path)))
            .help("samples are a manifest, or a folder of them"));
    }
    Ok(samples)
}
