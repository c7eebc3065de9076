//! Turns the user's files into checked values. Every mistake is found here, with its place, before a cluster starts.

pub mod chart;
pub mod chart_tree;
mod fields;
pub mod gate;
pub mod inputs;
pub mod limits;
pub mod manifest;
mod mask;
pub mod matrix;
mod node;
pub mod paths;
pub mod project;
pub mod rendered;
mod scalar;
mod scenario;
pub mod setup;
pub mod snapshot;
pub mod source;
mod steps;
mod toml;
mod variables;
pub mod yaml;

/// A user's configuration for kind, which kind itself will check.
pub fn kind_config(path: &std::path::Path) -> crate::model::error::Result<serde_json::Value> {
    let document = yaml::document(&source::read(path)?)?;
    match document.get("kind") {
        Some(kind) => kind.one_of("kind", &["Cluster"]).map(|_| document.to_json()),
        None => Err(document.error("this is no configuration for kind").help("it starts with `kind: Cluster`")),
    }
}
