//! Makes up values for a chart, so that every branch of its templates is tried. All here is pure and deterministic.
//!
//! `samples` finds what a value could hold, and `solver` what else must be set for it to count. `trials` makes a trial
//! of each, `packing` puts many into one render, and `search` narrows a failure down to the fewest values.

pub mod companions;
mod examples;
mod kubernetes;
pub mod packing;
pub mod pass_through;
#[cfg(test)]
mod properties;
pub mod removals;
pub mod samples;
mod schema;
pub mod search;
pub mod solver;
#[cfg(test)]
mod testing;
pub mod trials;
