//! `list`: the scenarios, and what each is about.

use crate::app::options;
use crate::model::error::Result;
use crate::model::list;
use crate::model::matrix::DEFAULT_PROFILE;
use crate::report::Exit;
use crate::report::style::{self, STRONG, paint};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the scenarios whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    for scenario in options::scenarios(&options::project()?, &arguments.filters)? {
        let traits = [
            ("k8s", scenario.k8s.to_string()),
            ("cases", list(scenario.cases.iter().filter_map(|case| case.name.as_ref()))),
            ("profiles", list(scenario.profiles.iter().filter(|_| scenario.profiles != [DEFAULT_PROFILE]))),
            ("requires", list(scenario.requires_containers.then_some("containers"))),
        ];
        let traits: String = traits
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| format!("\n{key}: {value}"))
            .collect();
        style::print(format!(
            "{}\n{}",
            paint(STRONG, &scenario.name),
            style::indented(format!("{}{traits}", scenario.about).trim())
        ));
    }
    Ok(Exit::Held)
}
