//! The questions that the gate asks of a cluster. Each gives evidence, and leaves the verdict to the rules.

pub mod checkpoint;
pub mod objects;
pub mod pods;
pub mod scaling;
pub mod webhooks;

pub use checkpoint::Checkpoint;
