//! What the templates do with the keys of `values.yaml`, and with a release that is named or applied otherwise.

use std::sync::Arc;

use serde_json::Value;

use super::DryRun;
use crate::model::rendered::{Render, Rendered};
use crate::model::values::Keys;

pub struct DeclaredValue {
    pub keys: Keys,
    pub default: Value,
    /// In `values.yaml`.
    pub line: usize,
}

/// What `default` puts in a value's place.
pub struct Fallback {
    pub value: Value,
    /// The key under which it is printed, if it is.
    pub field: String,
    pub file: String,
    pub line: usize,
}

pub enum NameTrouble {
    Rejected(DryRun),
    /// Cut to length, its name is that of another object.
    Twin(Arc<Rendered>),
}

pub struct SecondRelease {
    pub render: Render,
    /// The objects that both releases render, each with whether that holds in any two namespaces.
    pub twins: Vec<(Arc<Rendered>, bool)>,
}
