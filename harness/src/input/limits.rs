//! How much one input may hold. What is within these limits is checked in under 2 GB.

use serde_json::Value;

use crate::model::error::{Error, Result};
use crate::model::rendered::Render;

/// Several times the largest CRD bundles in use.
pub const MOST_BYTES: u64 = 32 << 20;
/// Keys count too. A value takes far more memory than its few bytes of text.
pub const MOST_VALUES: usize = 1_000_000;

pub fn too_many_values(what: &str) -> Error {
    Error::input(format!("{what} holds more than {MOST_VALUES} keys and values")).help("split it").over_a_limit()
}

/// Holds the objects of many files or documents to the limits for one.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    values: usize,
    bytes: usize,
}

impl Budget {
    pub fn spend(&mut self, objects: &Render, what: &str) -> Result<()> {
        objects.iter().for_each(|rendered| self.count(&rendered.object));
        self.add(Self::default(), what)
    }

    /// Takes on what has been counted already.
    pub fn add(&mut self, other: Self, what: &str) -> Result<()> {
        (self.values, self.bytes) = (self.values + other.values, self.bytes + other.bytes);
        if self.bytes as u64 > MOST_BYTES {
            return Err(Error::input(format!("{what} is larger than {} MiB", MOST_BYTES >> 20)).help("split it"));
        }
        if self.values > MOST_VALUES { Err(too_many_values(what)) } else { Ok(()) }
    }

    fn count(&mut self, value: &Value) {
        self.values += 1;
        match value {
            Value::String(text) => self.bytes += text.len(),
            Value::Array(items) => items.iter().for_each(|item| self.count(item)),
            Value::Object(fields) => {
                self.values += fields.len();
                fields.values().for_each(|value| self.count(value));
            }
            _ => {}
        }
    }
}
