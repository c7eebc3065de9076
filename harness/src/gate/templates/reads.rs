//! Which values the templates could read. Where it is unsure, it takes a value for read.

use std::collections::{BTreeSet, HashSet};

use super::term::{EACH, Shape, Term};
use crate::model::chart_tree::GLOBAL;
use crate::model::values::Keys;

#[derive(Default)]
pub struct Reads {
    /// Named by a template, or above one that is.
    named: BTreeSet<Keys>,
    /// Used with all that is in them.
    whole: BTreeSet<Keys>,
    /// The fields that are taken from something unknown, which may be any map of the values.
    loose: HashSet<String>,
    /// A template could not be followed, and may read anything.
    pub is_incomplete: bool,
}

impl Reads {
    pub fn name(&mut self, keys: &[String]) {
        if !self.named.contains(keys) {
            self.named.insert(keys.to_vec());
        }
    }

    pub fn name_loosely(&mut self, key: &str) {
        self.loose.insert(key.to_owned());
    }

    pub fn take_whole(&mut self, keys: &[String]) {
        let own = keys.split(|key| key == EACH).next().unwrap_or_default();
        (1..=own.len()).for_each(|length| self.name(&own[..length]));
        self.whole.insert(own.to_vec());
    }

    /// For a term that is printed, or goes where it cannot be followed.
    pub fn consume(&mut self, term: &Term) {
        match term.shape() {
            Shape::Value(keys) | Shape::Root(keys) => self.take_whole(keys),
            Shape::If { then, otherwise, .. } => [then, otherwise].into_iter().for_each(|own| self.consume(own)),
            Shape::Dict(entries) => entries.iter().for_each(|(_, own)| self.consume(own)),
            Shape::Call(name, arguments) if hands_on(name) => arguments.iter().for_each(|own| self.consume(own)),
            // The parts of any other have been consumed as it was made.
            _ => {}
        }
    }

    pub fn includes(&self, keys: &[String]) -> bool {
        self.is_incomplete
            || keys.iter().any(|key| key == GLOBAL || self.loose.contains(key))
            || self.named.contains(keys)
            || (0..keys.len()).any(|length| self.whole.contains(&keys[..length]))
    }
}

/// Whether a function's result holds its arguments as they are, so that what is read of them can still be followed.
pub fn hands_on(function: &str) -> bool {
    ["default", "or", "and", "merge", "required", "list", "append", "concat"].contains(&function)
}
