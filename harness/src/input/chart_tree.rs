//! Reads an unpacked chart with its dependencies. Helm has the last word on them, so what cannot be read is left out.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use walkdir::WalkDir;

use super::node::Node;
use super::{chart, paths, source, yaml};
use crate::model::chart_tree::{ChartNode, ChartTree};
use crate::model::object::Json;
use crate::model::values::{Keys, keys};

pub fn read(directory: &Path) -> ChartTree {
    let mut tree = ChartTree::default();
    add(&mut tree, directory, ChartNode::default());
    tree
}

/// Gives `node` this text as its `values.yaml`.
pub fn with_values(node: ChartNode, text: String) -> ChartNode {
    let (file, mut lines) = (source::from_text("values.yaml", text), BTreeMap::new());
    let document = yaml::documents(&file).unwrap_or_default().into_iter().find(Node::is_map);
    let line_ends: Vec<usize> = file.text.match_indices('\n').map(|(at, _)| at).collect();
    document.iter().for_each(|document| note_lines(document, &[], &line_ends, &mut lines));
    let values = document.as_ref().map(Node::to_json).unwrap_or_default();
    ChartNode { values, values_text: file.text.clone(), lines, ..node }
}

fn note_lines(map: &Node, above: &[String], line_ends: &[usize], lines: &mut BTreeMap<Keys, usize>) {
    for (key, value) in map.entries().unwrap_or_default() {
        let keys = [above, &[key.string().unwrap_or_default()]].concat();
        note_lines(value, &keys, line_ends, lines);
        lines.insert(keys, 1 + line_ends.partition_point(|end| *end < key.place.span.start));
    }
}

fn add(tree: &mut ChartTree, directory: &Path, node: ChartNode) {
    let text = |name: &str| source::read(&directory.join(name)).map(|file| file.text.clone()).unwrap_or_default();
    let is_own = |entry: &walkdir::DirEntry| entry.depth() != 1 || entry.file_name() != "charts";
    let files = WalkDir::new(directory).into_iter().filter_entry(is_own).flatten();
    let names =
        files.filter(|entry| entry.file_type().is_file()).map(|own| paths::relative_name(directory, own.path()));
    let may_be_rendered = |(name, text): &(String, String)| {
        name.starts_with("templates/") || (text.contains("Values") && text.contains("{{") && !name.ends_with(".md"))
    };
    let node = ChartNode {
        schema: serde_json::from_str(&text("values.schema.json")).unwrap_or_default(),
        files: names
            .filter(|name| name != "values.yaml")
            .map(|name| (name.clone(), text(&name)))
            .filter(may_be_rendered)
            .collect(),
        ..with_values(node, text("values.yaml"))
    };
    let (declared, mut children) = (chart::dependencies(directory).unwrap_or_default(), Vec::new());
    for entry in
        WalkDir::new(directory.join("charts")).min_depth(1).max_depth(1).sort_by_file_name().into_iter().flatten()
    {
        tree.has_an_archive |= entry.path().extension().is_some_and(|ending| ending == "tgz");
        let Some(name) = chart::name_of(entry.path()) else { continue };
        let mut uses: Vec<&Value> = declared.iter().filter(|dependency| dependency["name"] == name).collect();
        // Helm also renders a chart that only lies in `charts/`.
        if uses.is_empty() {
            uses.push(&Value::Null);
        }
        children.extend(uses.into_iter().map(|dependency| (entry.path().to_owned(), child(&node, &name, dependency))));
    }
    tree.charts.push(node);
    children.into_iter().for_each(|(directory, child)| add(tree, &directory, child));
}

fn child(parent: &ChartNode, name: &str, dependency: &Value) -> ChartNode {
    let name = dependency["alias"].as_str().unwrap_or(name);
    let scope = [&parent.scope[..], &[name.to_owned()]].concat();
    let paths = dependency.text("/condition").split(',').map(str::trim).filter(|path| !path.is_empty());
    let condition: Vec<Keys> = paths.map(|path| parent.keys_of(&keys(path))).collect();
    let tags = dependency.items("/tags").iter().map(|tag| vec!["tags".to_owned(), tag.text("").to_owned()]);
    let imports = dependency.items("/import-values").iter().map(|import| {
        let own = import.as_str().map_or_else(|| import.text("/child").to_owned(), |name| format!("exports.{name}"));
        [&scope[..], &keys(&own)].concat()
    });
    ChartNode {
        directory: format!("{}charts/{name}/", parent.directory),
        read_by_helm: condition.iter().cloned().chain(tags).chain(imports).collect(),
        conditions: parent.conditions.iter().cloned().chain([condition]).collect(),
        scope,
        ..ChartNode::default()
    }
}
