//! Runs the built command as users do, against real servers. A mock stands in only for a download site.

mod bad_input;
mod cases;
mod charts;
mod docker;
mod downloads;
mod existing;
mod gate;
mod gate_workloads;
mod helm;
mod install;
mod isolation;
mod kind;
mod lifetime;
mod manifests;
mod saved_files;
mod serve;
mod shards;
mod snapshots;
mod steps;
mod support;
mod trials;
mod trust;
mod watch;
