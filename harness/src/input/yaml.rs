//! Reads YAML and JSON documents as kubectl does.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Tag};
use serde_json::Value;

use super::node::{Content, Node};
use super::scalar;
use crate::model::error::{Error, Place, Result, Source};

/// Below the 128 levels to which a server's answer is read back.
const MAX_DEPTH: usize = 120;
/// How many values aliases may add to one file.
const MAX_ALIASED: usize = 500_000;

/// The documents of a file, without the empty ones.
pub fn documents(source: &Arc<Source>) -> Result<Vec<Node>> {
    if let Some(documents) = json_documents(source) {
        return Ok(documents);
    }
    let options = granit_parser::options! { block_scalar_eof_without_line_feed: false };
    let mut tree = Tree::default();
    for event in Parser::new_from_str_with_options(&source.text, options) {
        let (event, span) = event.map_err(|error| syntax_error(source, &error))?;
        tree.take(
            event,
            Place { source: source.clone(), span: offset(source, &span.start)..offset(source, &span.end) },
        )?;
    }
    Ok(tree.documents)
}

/// The one document of a file of ours.
pub fn document(source: &Arc<Source>) -> Result<Node> {
    let mut documents = documents(source)?.into_iter();
    match (documents.next(), documents.next()) {
        (Some(only), None) => Ok(only),
        (_, Some(second)) => Err(second.error("this file must be one YAML document").help("remove the `---` above")),
        (None, _) => Err(Error::input(format!("{} is empty", source.shown))),
    }
}

fn offset(source: &Source, marker: &Marker) -> usize {
    marker.byte_offset().unwrap_or(source.text.len())
}

fn syntax_error(source: &Arc<Source>, error: &ScanError) -> Error {
    let at = source.text.floor_char_boundary(offset(source, error.marker()));
    let line = source.text[source.text[..at].rfind('\n').map_or(0, |end| end + 1)..].lines().next().unwrap_or_default();
    let bare_variable =
        line.match_indices("${").any(|(at, _)| line[..at].matches(['"', '\'']).count().is_multiple_of(2));
    let help = if bare_variable {
        "inside [] or {} a variable must be quoted, as in { name: \"${NAME}\" }"
    } else if line.trim_start_matches(' ').starts_with('\t') {
        "YAML is indented with spaces, not tabs"
    } else if line.contains("{{") {
        "this looks like a Helm template, which must be rendered first"
    } else if line.contains(": >") {
        "quote a range, as in k8s: \">=1.23\""
    } else {
        "check the indentation, quotes and brackets here and on the line above"
    };
    Place { source: source.clone(), span: at..at + 1 }.error(format!("invalid YAML: {}", error.info())).help(help)
}

/// A stream of JSON objects, which is not YAML once it has two.
fn json_documents(source: &Arc<Source>) -> Option<Vec<Node>> {
    source.text.trim_start().starts_with('{').then_some(())?;
    let mut stream = serde_json::Deserializer::from_str(&source.text).into_iter::<Value>();
    let mut documents = Vec::new();
    loop {
        let start = source.text.len() - source.text[stream.byte_offset()..].trim_start().len();
        let Some(value) = stream.next() else { return Some(documents) };
        documents.push(from_json(value.ok()?, &Place { source: source.clone(), span: start..start + 1 }));
    }
}

fn from_json(value: Value, place: &Place) -> Node {
    let content = match value {
        Value::String(text) => Content::text(text),
        Value::Array(items) => Content::List(items.into_iter().map(|item| from_json(item, place)).collect()),
        Value::Object(fields) => {
            Content::Map(fields.into_iter().map(|(k, v)| (from_json(k.into(), place), from_json(v, place))).collect())
        }
        other => {
            let whole = other.as_f64().filter(|_| other.is_f64()).and_then(scalar::float);
            Content::Scalar { typed: other.to_string(), value: whole.unwrap_or(other) }
        }
    };
    Node { place: place.clone(), content }
}

#[derive(Default)]
struct Tree {
    documents: Vec<Node>,
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    aliased: usize,
}

/// A list or a map whose end has not come yet. A map's keys and values alternate.
struct Open {
    place: Place,
    anchor: usize,
    children: Vec<Node>,
}

impl Tree {
    fn take(&mut self, event: Event, place: Place) -> Result<()> {
        let (node, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let content =
                    read_scalar(&text, style, tag.as_deref()).map_err(|cause| place.error(cause).help("quote it"))?;
                (Node { place, content }, anchor)
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                self.check_depth(1, &place)?;
                self.open.push(Open { place, anchor, children: Vec::new() });
                return Ok(());
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { place, anchor, children }) = self.open.pop() else { return Ok(()) };
                let content =
                    if matches!(event, Event::MappingEnd) { read_map(children)? } else { Content::List(children) };
                (Node { place, content }, anchor)
            }
            Event::Alias(anchor) => (self.expand(anchor, &place)?, 0),
            _ => return Ok(()),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None => self.documents.push(node),
        }
        Ok(())
    }

    fn expand(&mut self, anchor: usize, place: &Place) -> Result<Node> {
        let node = self.anchors.get(&anchor).ok_or_else(|| place.error("this alias stands inside its own anchor"))?;
        let (size, depth) = measure(node);
        self.check_depth(depth, place)?;
        self.aliased += size;
        if self.aliased > MAX_ALIASED {
            return Err(place.error(format!("the aliases of this file expand to more than {MAX_ALIASED} values")));
        }
        Ok(node.clone())
    }

    fn check_depth(&self, further: usize, place: &Place) -> Result<()> {
        if self.open.len() + further > MAX_DEPTH {
            return Err(place.error(format!("this is nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(())
    }
}

/// A node's size, in values with long text counting as several, and its depth.
fn measure(node: &Node) -> (usize, usize) {
    let add = |(size, depth): (usize, usize), (more, below): (usize, usize)| (size + more, depth.max(below + 1));
    match &node.content {
        Content::Scalar { typed, .. } => (1 + typed.len() / 64, 0),
        Content::List(items) => items.iter().map(measure).fold((1, 1), add),
        Content::Map(entries) => entries.iter().flat_map(|(key, value)| [key, value]).map(measure).fold((1, 1), add),
    }
}

fn read_scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Content, String> {
    let resolved = || Ok(Content::Scalar { value: scalar::resolve(text)?, typed: text.to_owned() });
    match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default()).as_deref() {
        Some("int" | "float" | "bool" | "null") => resolved(),
        Some("binary") => match BASE64_STANDARD.decode(text.replace(['\n', '\r'], "")) {
            Ok(bytes) => Ok(Content::text(String::from_utf8_lossy(&bytes))),
            Err(_) => Err("this !!binary value is not base64".to_owned()),
        },
        None if style == ScalarStyle::Plain => resolved(),
        _ => Ok(Content::text(text)),
    }
}

fn read_map(children: Vec<Node>) -> Result<Content> {
    let mut entries: Vec<(Node, Node)> = Vec::new();
    // Keys that a merge brought in give way to later ones without counting as repeated.
    let mut merged: Vec<Value> = Vec::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        let Some(name) = key.scalar().filter(|name| !name.is_null()) else {
            let help = "a value that starts with `{`, such as a template, must be quoted";
            return Err(key.wrong_type("text as a key").help(help));
        };
        if name != "<<" || key.place.span.len() != 2 {
            if let Some(at) = merged.iter().position(|other| other == name) {
                merged.swap_remove(at);
                entries.retain(|(other, _)| other.scalar() != Some(name));
            }
            entries.push((key, value));
            continue;
        }
        // As in kubectl, a merge overrides the keys above it, and the first of several merged maps wins.
        for map in value.list().unwrap_or(std::slice::from_ref(&value)).iter().rev() {
            let Content::Map(incoming) = &map.content else { return Err(map.wrong_type("a map to merge")) };
            entries.retain(|(key, _)| incoming.iter().all(|(other, _)| other.scalar() != key.scalar()));
            merged.extend(incoming.iter().map(|(key, _)| key.to_json()));
            entries.extend(incoming.iter().cloned());
        }
    }
    Ok(Content::Map(entries))
}
