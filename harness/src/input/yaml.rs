//! Reads YAML and JSON documents as kubectl does.

use std::collections::HashMap;
use std::io::Read;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError};
use serde_json::Value;

use super::limits::{MOST_VALUES, too_many_values};
use super::node::{Content, Node};
use super::scalar;
use crate::model::error::{Error, Place, Result, Source};

/// Below the 128 levels to which a server's answer is read back.
const MAX_DEPTH: usize = 120;
const STANDARD_TAGS: &str = "tag:yaml.org,2002:";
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
        let (event, span) = match event {
            Ok(event) => event,
            Err(error) => {
                drop(tree);
                return beyond_the_standard(source).unwrap_or_else(|| Err(syntax_error(source, &error)));
            }
        };
        let anchor = |number: usize| (number != 0).then(|| number.to_string());
        let piece = match event {
            Event::Scalar(text, style, number, tag) => {
                let tag = tag.map(|tag| tag.suffix_in_namespace(STANDARD_TAGS).unwrap_or_default().into_owned());
                Piece::Scalar {
                    text: text.into_owned(),
                    is_plain: style == ScalarStyle::Plain,
                    tag,
                    anchor: anchor(number),
                }
            }
            Event::SequenceStart(_, number, _) | Event::MappingStart(_, number, _) => Piece::Start(anchor(number)),
            Event::SequenceEnd => Piece::EndOfList,
            Event::MappingEnd => Piece::EndOfMap,
            Event::Alias(number) => Piece::Alias(number.to_string()),
            _ => continue,
        };
        tree.take(
            piece,
            Place { source: source.clone(), span: offset(source, &span.start)..offset(source, &span.end) },
        )?;
    }
    Ok(tree.documents)
}

/// Helm and kubectl read with a port of libyaml, which takes some things that the standard forbids, such as a comment
/// directly after a quote. None where libyaml refuses the text too.
fn beyond_the_standard(source: &Arc<Source>) -> Option<Result<Vec<Node>>> {
    use libyaml_safer::EventData;
    let (mut tree, mut parser) = (Tree::default(), libyaml_safer::Parser::new());
    // It panics on a block of text that ends the input with no line break.
    parser.set_input(source.text.as_bytes().chain(if source.text.ends_with('\n') { &b""[..] } else { b"\n" }));
    for event in parser {
        let event = event.ok()?;
        let piece = match event.data {
            EventData::Scalar { value, style, tag, anchor, .. } => {
                let tag = tag.map(|tag| tag.strip_prefix(STANDARD_TAGS).unwrap_or_default().to_owned());
                Piece::Scalar { text: value, is_plain: style == libyaml_safer::ScalarStyle::Plain, tag, anchor }
            }
            EventData::SequenceStart { anchor, .. } | EventData::MappingStart { anchor, .. } => Piece::Start(anchor),
            EventData::SequenceEnd => Piece::EndOfList,
            EventData::MappingEnd => Piece::EndOfMap,
            EventData::Alias { anchor } if tree.anchors.contains_key(&anchor) => Piece::Alias(anchor),
            EventData::Alias { .. } => return None,
            _ => continue,
        };
        let span = event.start_mark.index as usize..event.end_mark.index as usize;
        if let Err(error) = tree.take(piece, Place { source: source.clone(), span }) {
            return error.is_over_a_limit().then_some(Err(error));
        }
    }
    Some(Ok(tree.documents))
}

/// Whether neither the standard nor libyaml can parse it. Tags, repeated keys and size are for its own reader to judge.
pub fn is_malformed(source: &Arc<Source>) -> bool {
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&source.text).is_ok();
    !is_json && Parser::new_from_str(&source.text).any(|event| event.is_err()) && beyond_the_standard(source).is_none()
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
    if !source.text.trim_start().starts_with('{') {
        return None;
    }
    // Commas within strings count too, so a text with many is left to the YAML reader, which counts exactly.
    if source.text.matches([',', ':']).count() > MOST_VALUES {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(&source.text).into_iter::<Value>();
    let mut documents = Vec::new();
    loop {
        let start = source.text.len() - source.text[stream.byte_offset()..].trim_start().len();
        let Some(value) = stream.next() else { return Some(documents) };
        let Ok(value) = value else { return None };
        documents.push(from_json(value, &Place { source: source.clone(), span: start..start + 1 }));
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

/// What a tree is built from, whichever parser read it.
enum Piece {
    /// `tag` is without the prefix of the standard ones, and empty for any other.
    Scalar {
        text: String,
        is_plain: bool,
        tag: Option<String>,
        anchor: Option<String>,
    },
    Start(Option<String>),
    EndOfList,
    EndOfMap,
    Alias(String),
}

#[derive(Default)]
struct Tree {
    documents: Vec<Node>,
    open: Vec<Open>,
    anchors: HashMap<String, Node>,
    aliased: usize,
    values: usize,
}

/// A list or a map whose end has not come yet. A map's keys and values alternate.
struct Open {
    place: Place,
    anchor: Option<String>,
    children: Vec<Node>,
}

impl Tree {
    fn take(&mut self, piece: Piece, place: Place) -> Result<()> {
        let (node, anchor) = match piece {
            Piece::Scalar { text, is_plain, tag, anchor } => {
                let content =
                    read_scalar(text, is_plain, tag.as_deref()).map_err(|cause| place.error(cause).help("quote it"))?;
                (Node { place, content }, anchor)
            }
            Piece::Start(anchor) => {
                self.check_depth(1, &place)?;
                self.open.push(Open { place, anchor, children: Vec::new() });
                return Ok(());
            }
            Piece::EndOfList | Piece::EndOfMap => {
                let Some(Open { place, anchor, children }) = self.open.pop() else { return Ok(()) };
                let content =
                    if matches!(piece, Piece::EndOfMap) { read_map(children)? } else { Content::List(children) };
                (Node { place, content }, anchor)
            }
            Piece::Alias(anchor) => (self.expand(&anchor, &place)?, None),
        };
        // An anchor keeps a copy.
        self.values += if anchor.is_some() { measure(&node).0 } else { 1 };
        if self.values > MOST_VALUES {
            return Err(too_many_values(&node.place.source.shown));
        }
        self.anchors.extend(anchor.map(|anchor| (anchor, node.clone())));
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None => self.documents.push(node),
        }
        Ok(())
    }

    fn expand(&mut self, anchor: &str, place: &Place) -> Result<Node> {
        let node = self.anchors.get(anchor).ok_or_else(|| place.error("this alias stands inside its own anchor"))?;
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

fn read_scalar(text: String, is_plain: bool, tag: Option<&str>) -> Result<Content, String> {
    let resolved = |typed: String| Ok(Content::Scalar { value: scalar::resolve(&typed)?, typed });
    match tag {
        Some("int" | "float" | "bool" | "null") => resolved(text),
        Some("binary") => match BASE64_STANDARD.decode(text.replace(['\n', '\r'], "")) {
            Ok(bytes) => Ok(Content::text(String::from_utf8_lossy(&bytes))),
            Err(_) => Err("this !!binary value is not base64".to_owned()),
        },
        None if is_plain => resolved(text),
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
            let Content::Map(incoming) = &map.content else { return Err(map.wrong_shape("a map to merge")) };
            entries.retain(|(key, _)| incoming.iter().all(|(other, _)| other.scalar() != key.scalar()));
            merged.extend(incoming.iter().map(|(key, _)| key.to_json()));
            entries.extend(incoming.iter().cloned());
        }
    }
    Ok(Content::Map(entries))
}
