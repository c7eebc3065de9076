//! A map of one of our own files, whose keys are all known.

use super::node::Node;
use crate::model::error::Result;

pub struct Fields<'a>(&'a Node);

impl<'a> Fields<'a> {
    /// Refuses any key but the known ones, and suggests the nearest.
    pub fn new(node: &'a Node, known: &[&str]) -> Result<Self> {
        for (key, _) in node.entries()? {
            key.one_of("key", known)?;
        }
        Ok(Self(node))
    }

    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.0.get(key)
    }

    pub fn require(&self, key: &str, example: &str) -> Result<&'a Node> {
        self.get(key)
            .ok_or_else(|| self.0.error(format!("`{key}` is missing")).help(format!("add it, as in {example}")))
    }

    pub fn optional<T>(&self, key: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn or_default<T: Default>(&self, key: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<T> {
        Ok(self.optional(key, read)?.unwrap_or_default())
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        self.or_default(key, Node::boolean)
    }

    pub fn each<T>(&self, key: &str, read: impl FnMut(&Node) -> Result<T>) -> Result<Vec<T>> {
        self.or_default(key, |node| node.each(read))
    }
}
