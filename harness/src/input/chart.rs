//! Reads a chart's own files, values files, and the words that name a chart.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::node::Node;
use super::{paths, source, yaml};
use crate::model::error::{Error, Result};
use crate::model::gate::Previous;
use crate::model::object::Json;
use crate::model::pattern;
use crate::model::release::{Chart, Provider};
use crate::model::rendered::{CRD, lies_under_crds};
use crate::model::values::{self, Values, ValuesFile};

#[derive(Clone, Debug)]
pub struct ChartFiles {
    pub name: String,
    pub version: String,
    pub kube_version: Option<String>,
    pub is_library: bool,
    pub values: Value,
    /// Each `ci/*-values.yaml`, by its path from the chart's folder.
    pub ci: Vec<(String, Values)>,
    /// The text of each, and of each file under `crds/`, by the same path.
    pub templates: BTreeMap<String, String>,
    /// `Chart.yaml` with the patch numbers of both its versions raised, and then with only that of `version`.
    pub next_metadata: Vec<String>,
    pub metadata: Value,
}

/// `shown_as` is the folder that messages and commands name.
pub fn read(folder: &Path, shown_as: &Path) -> Result<ChartFiles> {
    let metadata = yaml::document(&source::read(&folder.join("Chart.yaml"))?)?;
    let text = |key: &str| metadata.get(key).and_then(|node| node.string().ok());
    let required =
        |key: &str| text(key).ok_or_else(|| metadata.error(format!("this chart has no `{key}`")).help("add one"));
    let below = |part: &str| {
        let files = WalkDir::new(folder.join(part)).follow_links(true).sort_by_file_name().into_iter().flatten();
        files.filter(|entry| entry.file_type().is_file()).map(|entry| paths::relative_name(folder, entry.path()))
    };
    let is_ci = |name: &String| {
        name.matches('/').count() == 1 && ["-values.yaml", "-values.yml"].iter().any(|end| name.ends_with(end))
    };
    let ci = below("ci").filter(is_ci).map(|name| {
        let file = ValuesFile { path: Some(source::shown(&shown_as.join(&name))), ..values_file(&folder.join(&name))? };
        Ok((name, file.into()))
    });
    let template = |name: String| Some((name.clone(), source::read(&folder.join(name)).ok()?.text.clone()));
    let defaults = folder.join("values.yaml");
    let (name, version) = (required("name")?, required("version")?);
    let (mut next, mut next_metadata) = (metadata.to_json(), Vec::new());
    // Helm reads `appVersion: 1.10` as text.
    next["appVersion"] = text("appVersion").into();
    let own_metadata = next.clone();
    for (key, version) in ["version", "appVersion"].into_iter().filter_map(|key| Some((key, metadata.get(key)?))) {
        next[key] = version.text().ok().map(|text| next_patch(text).unwrap_or_else(|| text.to_owned())).into();
        next_metadata.insert(0, next.to_string());
    }
    next_metadata.dedup();
    Ok(ChartFiles {
        name,
        version,
        kube_version: text("kubeVersion").filter(|constraint| !constraint.is_empty()),
        is_library: text("type").as_deref() == Some("library"),
        values: if defaults.exists() { values_file(&defaults)?.content } else { json!({}) },
        ci: ci.collect::<Result<_>>()?,
        templates: below("templates").chain(below("crds")).filter_map(template).collect(),
        next_metadata,
        metadata: own_metadata,
    })
}

/// `v1.2.09-rc1` becomes `v1.2.10-rc1`. None for a version with no patch number.
fn next_patch(version: &str) -> Option<String> {
    let patch = regex::Regex::new(r"[0-9]+\.[0-9]+\.([0-9]+)").ok()?.captures(version)?.get(1)?;
    let raised = patch.as_str().parse::<u64>().ok()?.checked_add(1)?;
    Some(format!("{}{raised:0width$}{}", &version[..patch.start()], &version[patch.end()..], width = patch.len()))
}

/// The dependencies that a chart's folder declares, in either of the files that can.
pub fn dependencies(folder: &Path) -> Result<Vec<Value>> {
    let mut dependencies = Vec::new();
    for file in [folder.join("Chart.yaml")]
        .into_iter()
        .chain(Some(folder.join("requirements.yaml")).filter(|file| file.exists()))
    {
        let documents = yaml::documents(&source::read(&file)?)?;
        let declared = documents.first().and_then(|document| document.get("dependencies")?.list().ok());
        dependencies.extend(declared.unwrap_or_default().iter().map(Node::to_json));
    }
    Ok(dependencies)
}

pub fn values_file(path: &Path) -> Result<ValuesFile> {
    let file = source::read(path)?;
    let mut content = json!({});
    for document in yaml::documents(&file)? {
        if !document.is_map() {
            return Err(document.wrong_shape("a map of values"));
        }
        json_patch::merge(&mut content, &document.to_json());
    }
    Ok(ValuesFile { path: Some(file.shown.clone()), text: file.text.clone(), content })
}

/// Keys are dotted paths. Values keep their types and need no escaping.
pub(super) fn set(node: &Node) -> Result<Value> {
    let mut values = json!({});
    for (key, value) in node.entries()? {
        if key.text()?.contains('[') {
            return Err(key.error("`set` cannot reach into a list").help("give the whole list as the value"));
        }
        values::set(&mut values, &values::keys(key.text()?), value.to_json());
    }
    Ok(values)
}

/// A chart in git, a registry or a repository. None for what can only be a path.
pub fn remote(text: &str, within: &Path) -> Result<Option<Chart>> {
    crate::redact::note_url(text);
    // A colon in the last part starts the version; one further up is a port's.
    let split = text.rsplit_once(':').filter(|(_, version)| !version.contains('/') && !text.contains("@sha256:"));
    let (name, version) = split.map_or((text, None), |(name, version)| (name, Some(version.to_owned())));
    if let Some(rest) = text.strip_prefix("git:") {
        let (reference, path) = rest.split_once(':').unwrap_or((rest, ""));
        let (reference, path) = (git_reference(reference)?, path.trim_matches('/').to_owned());
        return Ok(Some(Chart::Git { within: within.to_owned(), reference, path }));
    }
    if text.starts_with("oci://") {
        return Ok(Some(Chart::Oci { reference: name.to_owned(), version }));
    }
    let in_repository = name.rsplit_once('/').filter(|_| text.starts_with("https://") || text.starts_with("http://"));
    Ok(in_repository.map(|(url, name)| Chart::Repository { url: url.to_owned(), name: name.to_owned(), version }))
}

pub fn git_reference(text: &str) -> Result<String> {
    if text.is_empty() || text.starts_with('-') {
        return Err(Error::input(format!("`{text}` is no git ref")));
    }
    Ok(text.to_owned())
}

/// What is neither a path nor a chart's address is a git ref.
pub fn previous(text: &str, within: &Path) -> Result<Previous> {
    if !text.is_empty() && within.join(text).exists() {
        return Ok(Previous::Chart(Chart::Path(within.join(text))));
    }
    Ok(match remote(text, within)? {
        Some(Chart::Git { reference, .. }) if text.matches(':').count() == 1 => Previous::Ref(reference),
        Some(chart) => Previous::Chart(chart),
        None => Previous::Ref(git_reference(text)?),
    })
}

pub(super) fn provider(node: &Node) -> Result<Provider> {
    let name = node.text()?;
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-+.".contains(c)) {
        return Err(node.wrong_type("eks, gke, or the end of a version such as +k3s1"));
    }
    Ok(Provider::named(name))
}

pub(super) fn named(node: &Node) -> Result<Chart> {
    let within = node.place.source.path.with_file_name("");
    if let Some(chart) = remote(node.text()?, &within).map_err(|_| node.wrong_type("git:REF or git:REF:PATH"))? {
        return Ok(chart);
    }
    let path = node.existing_path()?;
    if path.is_dir() && !path.join("Chart.yaml").is_file() {
        return Err(node.error(format!("{} is no chart: it has no Chart.yaml", source::shown(&path))));
    }
    Ok(Chart::Path(path))
}

/// The charts that a chart takes from folders beside it.
pub fn neighbours(folder: &Path) -> Result<Vec<PathBuf>> {
    let dependencies = dependencies(folder)?;
    let relative = dependencies
        .iter()
        .filter_map(|dependency| dependency.text("/repository").strip_prefix("file://"))
        .filter(|path| !path.starts_with('/'));
    Ok(relative.map(|path| folder.join(path)).collect())
}

/// A chart's folder, and those of all that it takes from beside it.
pub fn with_neighbours(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut waiting) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(next) = waiting.pop() {
        if let Some(next) = next.canonicalize().ok().filter(|next| !found.contains(next)) {
            waiting.extend(neighbours(&next)?);
            found.push(next);
        }
    }
    Ok(found)
}

pub fn name_of(folder: &Path) -> Option<String> {
    metadata(folder)?.get("name")?.string().ok()
}

pub fn is_deprecated(folder: &Path) -> bool {
    metadata(folder)
        .is_some_and(|metadata| metadata.get("deprecated").is_some_and(|flag| flag.boolean().unwrap_or_default()))
}

fn metadata(folder: &Path) -> Option<Node> {
    yaml::document(&source::read(&folder.join("Chart.yaml")).ok()?).ok()
}

/// The text of a packed chart's files and its dependencies', by whether Helm renders from them.
#[derive(Default)]
pub struct ChartText {
    /// Its metadata, templates, default values and schema.
    pub published: String,
    /// All else that a template could read. None where a dependency is an archive, and could hold anything.
    pub further: Option<String>,
    /// Each dependency's default values, and last its own.
    pub defaults: Vec<Value>,
    /// The groups of the CRDs that it or a dependency has, rendered or not.
    pub crd_groups: BTreeSet<String>,
}

pub fn text_of(folder: &Path) -> ChartText {
    let mut text = ChartText { further: Some(String::new()), ..ChartText::default() };
    let group = pattern(r#"(?m)^ {1,4}group: *["']?([\w.-]+)"#);
    for entry in
        WalkDir::new(folder).sort_by_file_name().into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        let (name, file) = (paths::relative_name(folder, entry.path()), entry.file_name().to_string_lossy());
        let content = std::fs::read_to_string(entry.path()).unwrap_or_default() + "\n";
        if content.contains(CRD) && !name.ends_with(".md") {
            text.crd_groups.extend(group.captures_iter(&content).map(|found| found[1].to_owned()));
        }
        if file == "values.yaml" {
            text.defaults.extend(values_file(entry.path()).map(|file| file.content));
        }
        if name.contains("templates/") || ["Chart.yaml", "values.yaml", "values.schema.json"].contains(&file.as_ref()) {
            text.published += &content;
        } else if name.ends_with(".tgz") {
            text.further = None;
        } else if !name.ends_with(".md") && !lies_under_crds(&name) {
            text.further.iter_mut().for_each(|further| *further += &content);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_version_keeps_its_format() {
        let raised = ["1.2.3", "v1.2.09-rc1", "1.16", "latest"].map(super::next_patch);
        assert_eq!(raised, [Some("1.2.4".to_owned()), Some("v1.2.10-rc1".to_owned()), None, None]);
    }
}
