//! The questions that the gate asks of a cluster. Each gives evidence, and leaves the verdict to the rules.

mod checkpoint;
mod objects;
mod pods;
mod scaling;
mod webhooks;

pub use checkpoint::Checkpoint;
