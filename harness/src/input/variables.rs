//! Fills a scenario's declared variables into its steps and manifests.

use std::collections::BTreeMap;

use serde_json::Value;

use super::node::{Content, Node};
use crate::model::error::Result;
use crate::model::variables::{CA_BUNDLE, NAMESPACE, fill};

#[derive(Clone, Default)]
pub struct Variables(BTreeMap<String, Node>);

impl Variables {
    /// Adds those of a `vars` map over the ones so far.
    pub fn with(mut self, declared: Option<&Node>) -> Result<Self> {
        for (key, value) in declared.map(Node::entries).transpose()?.unwrap_or_default() {
            let name = key.text()?;
            if [NAMESPACE, CA_BUNDLE].contains(&name) {
                return Err(key.error(format!("`{name}` is set by the runner")).help("choose another name"));
            }
            self.0.insert(name.to_owned(), value.clone());
        }
        Ok(self)
    }

    /// With these beneath them, as an included file's defaults.
    pub fn over(&self, defaults: Option<&Node>) -> Result<Self> {
        let mut all = Self::default().with(defaults)?;
        all.0.extend(self.0.clone());
        Ok(all)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn fill(&self, node: &Node) -> Result<Node> {
        self.fill_within(node, &[])
    }

    /// `within` holds the variables whose values are being filled in, since one may use another.
    fn fill_within(&self, node: &Node, within: &[&str]) -> Result<Node> {
        let fill_child = |child: &Node| self.fill_within(child, within);
        let content = match &node.content {
            Content::Scalar { value: Value::String(text), .. } if text.contains("${") => {
                return self.fill_text(node, text, within);
            }
            Content::Scalar { .. } => node.content.clone(),
            Content::List(items) => Content::List(items.iter().map(fill_child).collect::<Result<_>>()?),
            Content::Map(entries) => {
                let filled = entries.iter().map(|(key, value)| Ok((fill_child(key)?, fill_child(value)?)));
                Content::Map(filled.collect::<Result<_>>()?)
            }
        };
        Ok(Node { place: node.place.clone(), content })
    }

    fn fill_text(&self, node: &Node, text: &str, within: &[&str]) -> Result<Node> {
        let mut used = BTreeMap::new();
        for (name, value) in &self.0 {
            let reference = format!("${{{name}}}");
            if !text.contains(&reference) {
                continue;
            }
            if within.contains(&name.as_str()) {
                return Err(node.error(format!("the variable `{name}` is defined by itself")));
            }
            let value = self.fill_within(value, &[within, &[name]].concat())?;
            if text == reference {
                return Ok(value);
            }
            let Content::Scalar { typed, value } = value.content else {
                let cause = format!("`{name}` is a list or a map, so it cannot stand inside text");
                return Err(node.error(cause).help(format!("make {reference} the whole value")));
            };
            used.insert(name.as_str(), if value.is_null() { String::new() } else { typed });
        }
        let filled = fill(text, |name| used.get(name).map(String::as_str));
        Ok(Node { place: node.place.clone(), content: Content::text(filled) })
    }
}
