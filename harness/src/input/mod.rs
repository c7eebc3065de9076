//! Turns the user's files into checked values. Every mistake is found here, with its place, before a cluster starts.

mod fields;
pub mod manifest;
mod mask;
mod matrix;
mod node;
pub mod project;
mod scalar;
mod scenario;
pub mod snapshot;
pub mod source;
mod steps;
mod toml;
mod variables;
mod yaml;
