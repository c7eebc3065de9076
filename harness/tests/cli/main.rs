//! Runs the built command as users do, against real servers. A mock stands in only for a download site.

mod bad_input;
mod docker;
mod downloads;
mod existing;
mod helm;
mod isolation;
mod kind;
mod lifetime;
mod manifests;
mod serve;
mod snapshots;
mod steps;
mod support;
mod trials;
