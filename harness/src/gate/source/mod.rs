//! Finds the charts and manifests, and makes them ready before any cluster starts, so that bad input is found first.

pub mod changed;
pub mod crds;
pub mod discovery;
mod earlier;
pub mod history;
pub mod prepare;
pub mod target;
pub mod tools;
