//! One file for each command.

pub mod clean;
pub mod completions;
pub mod diff;
pub mod doctor;
pub mod exec;
pub mod explain;
pub mod fetch;
pub mod gate;
pub mod init;
pub mod list;
pub mod matrix;
pub mod merge;
pub mod node_image;
pub mod review;
pub mod run;
pub mod schema;
pub mod up;

use super::cli::{Cli, Command};
use crate::model::error::Result;
use crate::report::Exit;

pub fn dispatch(cli: Cli) -> Result<Exit> {
    match cli.command.unwrap_or(Command::Run(cli.run)) {
        Command::Run(arguments) => run::main(&arguments),
        Command::Gate(arguments) => gate::main(&arguments),
        Command::Exec(arguments) => exec::main(&arguments),
        Command::Explain(arguments) => explain::main(&arguments),
        Command::Init(arguments) => init::main(&arguments),
        Command::Matrix(arguments) => matrix::main(&arguments),
        Command::Merge(arguments) => merge::main(&arguments),
        Command::Schema(arguments) => schema::main(&arguments),
        Command::Completions(arguments) => completions::main(&arguments),
        Command::List(arguments) => list::main(&arguments),
        Command::Diff(arguments) => diff::main(&arguments),
        Command::Review(arguments) => review::review(&arguments),
        Command::Accept(arguments) => review::accept(&arguments),
        Command::Up(arguments) => up::main(&arguments),
        Command::Fetch(arguments) => fetch::main(&arguments),
        Command::Doctor(arguments) => doctor::main(&arguments),
        Command::NodeImage(arguments) => node_image::main(&arguments),
        Command::Clean(arguments) => clean::main(&arguments),
    }
}
