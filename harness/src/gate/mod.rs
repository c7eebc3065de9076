//! The gate.

pub mod probes;
pub mod rules;
