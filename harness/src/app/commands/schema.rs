//! `schema`: JSON Schemas of the tool's files, for editors.

use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::gate::rules;
use crate::model::error::Result;
use crate::report::{Exit, Report, style};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum File {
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

impl File {
    pub fn schema(self) -> Value {
        let written = |text| serde_json::from_str::<Value>(text).expect("a built-in schema is JSON");
        match self {
            Self::Scenario => written(include_str!("../../../schemas/scenario.json")),
            Self::Matrix => {
                let mut schema = written(include_str!("../../../schemas/matrix.json"));
                schema["definitions"]["rule"]["enum"] = rules::ALL.iter().map(|rule| rule.id).collect();
                schema
            }
            Self::Report => SchemaSettings::draft07().into_generator().into_root_schema_for::<Report>().into(),
        }
    }

    pub fn text(self) -> String {
        format!("{:#}\n", self.schema())
    }
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    style::print(arguments.file.text());
    Ok(Exit::Held)
}
