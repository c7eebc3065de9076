//! Runs the built command as users do, against real servers. A mock stands in only for a download site.

mod bad_input;
mod downloads;
mod isolation;
mod lifetime;
mod manifests;
mod snapshots;
mod steps;
mod support;
mod trials;
