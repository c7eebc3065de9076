//! `completions`: a script that completes the commands and flags in a shell.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::app::cli::Cli;
use crate::model::error::Result;
use crate::report::{Exit, style};

#[derive(clap::Args)]
pub struct Arguments {
    /// Which shell
    shell: Shell,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "kubecompat", &mut script);
    style::print(String::from_utf8_lossy(&script));
    Ok(Exit::Held)
}
