//! The command line.

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use super::commands::{
    clean, completions, diff, doctor, exec, explain, fetch, gate, init, list, matrix, merge, node_image, review, run,
    schema, up,
};

const EXIT_CODES: &str = "Exit codes: 0 all held, 1 a scenario failed or the gate found an error, 2 bad usage or input, \
    3 could not find out (a download or a cluster failed), 130 interrupted.";

/// Tests charts, operators and webhooks against real Kubernetes API servers, across versions.
#[derive(Parser)]
#[command(name = "kubecompat", version, args_conflicts_with_subcommands = true, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: run::Arguments,
    /// Say what is tried, and list every note. Twice: also each command and request
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

impl Cli {
    /// After any flag, clap takes a command's name for a filter. `-v` belongs to every command, so the name goes first.
    pub fn read(mut words: Vec<OsString>) -> Result<Self, clap::Error> {
        let is_verbose = |word: &OsString| ["-v", "-vv", "--verbose"].iter().any(|flag| word == flag);
        let place = 1 + words.iter().skip(1).take_while(|word| is_verbose(word)).count();
        if words.get(place).and_then(|word| word.to_str()).is_some_and(Command::has_subcommand) {
            words[1..=place].rotate_right(1);
        }
        Self::try_parse_from(words)
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the scenarios whose names contain a filter, on the matrix (the default)
    Run(run::Arguments),
    /// Check charts, manifests or kustomizations before a release. Needs no set-up
    Gate(Box<gate::Arguments>),
    /// Run your own test suite once for each version, on a fresh cluster
    Exec(exec::Arguments),
    /// Say what a rule of the gate means, and how to fix it
    Explain(explain::Arguments),
    /// Set this repository up with a matrix and a workflow
    Init(init::Arguments),
    /// Print the jobs for a CI system
    Matrix(matrix::Arguments),
    /// Join the jobs' JSON reports into one verdict
    Merge(merge::Arguments),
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
    /// Fill the cache with the binaries that a run needs
    Fetch(fetch::Arguments),
    /// Check this machine and the project
    Doctor(doctor::Arguments),
    /// Remove kept clusters and what killed runs left
    Clean(clean::Arguments),
    /// Build a kind node image with no registry
    NodeImage(node_image::Arguments),
    /// Print the JSON Schema of a file, for an editor
    Schema(schema::Arguments),
    /// Print a completion script for a shell
    Completions(completions::Arguments),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verbose_may_come_before_a_command() {
        let read = |line: &str| Cli::read(line.split(' ').map(OsString::from).collect()).unwrap();
        assert!(matches!(read("kubecompat -v -v gate chart"), Cli { command: Some(Command::Gate(_)), verbose: 2, .. }));
        assert!(matches!(read("kubecompat -v hpa"), Cli { command: None, verbose: 1, .. }));
    }
}
