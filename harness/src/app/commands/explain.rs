//! `explain`: what a rule of the gate means, and how to fix it.

use crate::gate::rules;
use crate::model::error::Result;
use crate::model::rule::Rule;
use crate::report::Exit;
use crate::report::style::{self, STRONG, paint};

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as field-dropped. With none, the rules are listed
    rule: Option<Rule>,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    match arguments.rule {
        Some(rule) => style::print(format!("{} ({})\n\n{}\n", paint(STRONG, rule), rule.severity, rule.explanation())),
        None => rules::ALL.iter().for_each(|rule| style::print(format!("{rule:22} {}\n", rule.severity))),
    }
    Ok(Exit::Held)
}
