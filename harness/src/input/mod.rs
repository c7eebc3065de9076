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

/// A user's configuration for kind, which kind itself will check.
pub fn kind_config(path: &std::path::Path) -> crate::model::error::Result<serde_json::Value> {
    let document = yaml::document(&source::read(path)?)?;
    match document.get("kind") {
        Some(kind) => kind.one_of("kind", &["Cluster"]).map(|_| document.to_json()),
        None => Err(document.error("this is no configuration for kind").help("it starts with `kind: Cluster`")),
    }
}

/// The dependencies that a chart's folder declares, in either of the files that can.
pub fn chart_dependencies(folder: &std::path::Path) -> crate::model::error::Result<Vec<serde_json::Value>> {
    let mut dependencies = Vec::new();
    for file in [folder.join("Chart.yaml")]
        .into_iter()
        .chain(Some(folder.join("requirements.yaml")).filter(|file| file.exists()))
    {
        let documents = yaml::documents(&source::read(&file)?)?;
        let declared = documents.first().and_then(|document| document.get("dependencies")?.list().ok());
        dependencies.extend(declared.unwrap_or_default().iter().map(node::Node::to_json));
    }
    Ok(dependencies)
}
