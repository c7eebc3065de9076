//! Reads what Helm printed, and plain manifests, into objects that know their file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::limits::Budget;
use super::manifest::{self, Naming};
use super::node::{Content, Node};
use super::{source, yaml};
use crate::model::error::{Error, Result, Source};
use crate::model::object::group_of;
use crate::model::path::FieldPath;
use crate::model::pattern;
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
    static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|\s*\n)---\s*"));
    SEPARATOR.split(text.trim()).map(|document| format!("{}\n", document.trim()))
}

/// An error names no line, since the text is in no file.
pub fn objects(file: &str, document: String) -> Result<Render> {
    let unplaced = |error: Error| if error.is_over_a_limit() { error } else { Error::input(error.message()) };
    collect(&yaml::documents(&source::from_text(file, document)).map_err(unplaced)?, file, false).map_err(unplaced)
}

/// The objects in a release's manifest.
pub fn release_manifest(text: &str) -> Result<Vec<serde_json::Value>> {
    let read = |document: String| objects("the rendered chart", document);
    let renders = documents(text).map(read).collect::<Result<Vec<_>>>()?;
    Ok(renders.iter().flatten().map(|rendered| rendered.object.clone()).collect())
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
    let (mut render, mut budget) = (Render::new(), Budget::default());
    for entry in entries.flatten().filter(|entry| entry.depth() == 0 || entry.file_type().is_dir()) {
        for file in manifest::files(entry.path())? {
            let objects = manifests(&source::read(&file)?, &super::paths::relative_name(root, &file))?;
            budget.spend(&objects, &source::shown(path))?;
            render.extend(objects);
        }
    }
    Ok(render)
}

/// The files directly in a directory of charts that hold Kubernetes objects. Other tools keep their YAML there too.
pub fn loose_files(folder: &Path) -> Vec<PathBuf> {
    let holds_objects = |file: &PathBuf| {
        static API_VERSION: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?m)(^|[{,]\s*)"?apiVersion"?:\s*["']?([a-z0-9./-]+)"#));
        // No server has a group such as `skaffold`, and none serves these tools' configurations.
        let is_a_tools = |group: &str| {
            ["skaffold", "kind.x-k8s.io", "k3d.io", "backstage.io", "chainsaw.kyverno.io", "kuttl.dev"].contains(&group)
        };
        source::read(file).is_ok_and(|source| {
            source.text.contains("metadata")
                && API_VERSION.captures_iter(&source.text).any(|found| !is_a_tools(group_of(&found[2])))
        })
    };
    manifest::files(folder).unwrap_or_default().into_iter().filter(holds_objects).collect()
}

fn collect(documents: &[Node], file: &str, is_plain: bool) -> Result<Render> {
    let mut render = Render::new();
    for document in documents {
        let (mut objects, mut repeated_keys) = (Vec::new(), Vec::new());
        manifest::collect(document, if is_plain { Naming::OrGenerated } else { Naming::Optional }, &mut objects)?;
        find_repeats(document, &FieldPath::default(), &mut repeated_keys);
        let mut overwritten = overwritten_objects(document);
        for object in objects {
            let (line, repeated_keys) = (is_plain.then(|| document.place.line()), std::mem::take(&mut repeated_keys));
            render.push(Arc::new(Rendered {
                line,
                repeated_keys,
                overwritten: std::mem::take(&mut overwritten),
                ..Rendered::new(object, file.to_owned())
            }));
        }
    }
    Ok(render)
}

/// The objects that run on into a later one, for want of a `---` between them. Each is given as `Kind/name`.
fn overwritten_objects(document: &Node) -> Vec<String> {
    let Content::Map(entries) = &document.content else { return Vec::new() };
    let all = |name: &'static str| {
        entries.iter().filter(move |(key, _)| key.text().is_ok_and(|key| key == name)).map(|(_, value)| value)
    };
    let label = |(kind, metadata): (&Node, &Node)| {
        let [name, namespace] = ["name", "namespace"].map(|key| metadata.get(key).and_then(|node| node.string().ok()));
        (format!("{}/{}", kind.text().unwrap_or_default(), name.unwrap_or_default()), namespace)
    };
    let mut labels: Vec<_> = all("kind").zip(all("metadata")).map(label).collect();
    let last = labels.pop();
    labels.into_iter().filter(|earlier| Some(earlier) != last.as_ref()).map(|(label, _)| label).collect()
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
            .help("samples are a manifest, or a directory of them"));
    }
    Ok(samples)
}
