//! When and where the work runs: each job on a cluster of the pool, and its installs on spare clusters too.

mod baseline;
pub mod jobs;
mod lanes;
mod queue;
mod results;
pub mod spares;
