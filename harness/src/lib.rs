//! Tests Helm charts, operators and webhooks against real Kubernetes API servers, across versions.
//!
//! Most people use the `kubecompat` command. This library runs the same scenarios as trials of `cargo test` and
//! `cargo nextest`, through [`Suite`].

#[cfg(not(unix))]
compile_error!("kubecompat needs Linux or macOS. On Windows, build and run it in WSL 2.");

mod api;
mod app;
mod cluster;
mod engine;
mod gate;
mod helm;
mod host;
mod input;
mod model;
mod plan;
mod programs;
#[cfg(test)]
mod properties;
mod redact;
mod report;
mod scenario;
mod services;

// For the binary alone: it is no part of the library's interface.
#[doc(hidden)]
pub use app::command_line;
pub use app::trials::Suite;
