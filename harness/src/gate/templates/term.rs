//! What a template computes, in terms of the chart's values.

use std::sync::Arc;

use serde_json::Value;

use crate::model::values::Keys;

/// In a value's keys, stands for each entry that a `range` visits.
pub const EACH: &str = "\0each";
/// In a value's keys, stands for the key of that entry.
pub const KEY: &str = "\0key";

/// A place in a template.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub file: Arc<str>,
    pub line: usize,
}

#[derive(Clone, Debug)]
pub struct Term {
    shape: Arc<Shape>,
    /// How many terms a walk of it visits. Parts are shared, so that can be far more than it holds.
    pub size: usize,
    pub reads_values: bool,
    /// It calls `fail` or `required`.
    pub may_fail: bool,
}

#[derive(Debug)]
pub enum Shape {
    /// Such as what the cluster or the release supplies.
    Unknown,
    Literal(Value),
    /// The dot at the top of a template, in the chart whose values lie under these keys.
    Root(Keys),
    Value(Keys),
    Dict(Vec<(String, Term)>),
    /// A piped argument comes last. `range` and `range-keys` stand for what a loop visits, and `discard` prints nothing.
    Call(String, Vec<Term>),
    If {
        condition: Term,
        site: Site,
        then: Term,
        otherwise: Term,
    },
    /// Its parts, one after the other.
    Text(Vec<Term>),
    /// What an action prints.
    Printed(Term, Site),
}

impl From<Shape> for Term {
    fn from(shape: Shape) -> Self {
        let parts = shape.parts();
        Self {
            size: parts.iter().fold(1, |size: usize, part| size.saturating_add(part.size)),
            reads_values: matches!(shape, Shape::Value(_)) || parts.iter().any(|part| part.reads_values),
            may_fail: matches!(&shape, Shape::Call(name, _) if name == "fail" || name == "required")
                || parts.iter().any(|part| part.may_fail),
            shape: shape.into(),
        }
    }
}

impl Shape {
    pub fn parts(&self) -> Vec<&Term> {
        match self {
            Self::Unknown | Self::Literal(_) | Self::Root(_) | Self::Value(_) => Vec::new(),
            Self::Dict(entries) => entries.iter().map(|(_, term)| term).collect(),
            Self::Call(_, parts) | Self::Text(parts) => parts.iter().collect(),
            Self::If { condition, then, otherwise, .. } => vec![condition, then, otherwise],
            Self::Printed(term, _) => vec![term],
        }
    }
}

impl Term {
    pub fn unknown() -> Self {
        Shape::Unknown.into()
    }

    pub fn literal(value: impl Into<Value>) -> Self {
        Shape::Literal(value.into()).into()
    }

    pub fn call(name: &str, arguments: Vec<Self>) -> Self {
        Shape::Call(name.to_owned(), arguments).into()
    }

    pub fn text(mut parts: Vec<Self>) -> Self {
        match parts.len() {
            0 => Self::literal(""),
            1 => parts.remove(0),
            _ => Shape::Text(parts).into(),
        }
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shape, &other.shape)
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Shape::Literal(value) = self.shape() { value.as_str() } else { None }
    }

    /// Whether it prints nothing but blanks and comments, whatever the values.
    pub fn is_silent(&self) -> bool {
        match self.shape() {
            Shape::Literal(Value::String(text)) => {
                text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'))
            }
            Shape::Text(parts) => parts.iter().all(Self::is_silent),
            Shape::If { then, otherwise, .. } => then.is_silent() && otherwise.is_silent(),
            Shape::Printed(inner, _) => inner.is_silent(),
            Shape::Call(name, _) => name == "fail" || name == "discard",
            _ => false,
        }
    }

    /// The values that it mentions, each once.
    pub fn values(&self) -> Vec<&Keys> {
        let mut found = Vec::new();
        self.visit(&mut |term| {
            if let Shape::Value(keys) = term.shape()
                && !found.contains(&keys)
            {
                found.push(keys);
            }
            term.reads_values
        });
        found
    }

    /// Goes on into the parts of each term for which `visitor` says so.
    pub fn visit<'t>(&'t self, visitor: &mut impl FnMut(&'t Self) -> bool) {
        if visitor(self) {
            self.shape.parts().into_iter().for_each(|part| part.visit(visitor));
        }
    }
}
