//! `schema`: JSON Schemas of the tool's files, for editors.

use crate::model::error::Result;
use crate::report::{Exit, style};

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    Scenario,
    Matrix,
    Report,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Which file
    #[arg(value_enum, default_value = "scenario")]
    file: File,
}

pub const SCENARIO: &str = include_str!("../../../schemas/scenario.json");
pub const MATRIX: &str = include_str!("../../../schemas/matrix.json");

pub fn main(arguments: &Arguments) -> Result<Exit> {
    style::print(match arguments.file {
        File::Scenario => SCENARIO,
        File::Matrix => MATRIX,
        File::Report => include_str!("../../../schemas/report.json"),
    });
    Ok(Exit::Held)
}
