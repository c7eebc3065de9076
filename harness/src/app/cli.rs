//! The command line.

use clap::{Parser, Subcommand};

use super::commands::{clean, diff, doctor, fetch, list, node_image, review, run, up};

const EXIT_CODES: &str = "Exit codes: 0 all held, 1 a scenario failed, 2 bad usage or input, \
    3 could not find out (a download or a cluster failed), 130 interrupted.";

/// Runs scenarios against real Kubernetes API servers, across versions.
#[derive(Parser)]
#[command(name = "kubecompat", version, args_conflicts_with_subcommands = true, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: run::Arguments,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the scenarios whose names contain a filter, on the matrix (the default)
    Run(run::Arguments),
    /// List the scenarios
    List(list::Arguments),
    /// Show what behaves differently between two versions, from the snapshots
    Diff(diff::Arguments),
    /// Go through the pending snapshots
    Review(review::Arguments),
    /// Take the pending snapshots
    Accept(review::Arguments),
    /// Start a cluster to poke at, until Ctrl-C
    Up(up::Arguments),
    /// Fill the cache with the programs that a run needs
    Fetch(fetch::Arguments),
    /// Check this machine and the project
    Doctor(doctor::Arguments),
    /// Remove kept clusters and what killed runs left
    Clean(clean::Arguments),
    /// Build a kind node image with no registry
    NodeImage(node_image::Arguments),
}
