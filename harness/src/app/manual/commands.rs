//! The commands and their flags, from clap's own account of them.

use clap::{Arg, CommandFactory};

use super::markdown::{code, table};
use crate::app::cli::Cli;
use crate::model::list;

/// An argument's or a flag's name and meaning.
fn row(argument: &Arg) -> Vec<String> {
    let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let takes_values = argument.get_action().takes_values();
    let defaults = argument.get_default_values().iter().map(|value| value.to_string_lossy());
    let choices = argument.get_possible_values();
    let particulars = [
        ("env", code(argument.get_env().map(|name| name.to_string_lossy()))),
        ("default", list(defaults.filter(|_| takes_values))),
        ("possible values", list(choices.iter().filter(|_| takes_values).map(|choice| choice.get_name()))),
    ];
    let help = argument.get_help().unwrap().to_string().replace('*', r"\*");
    let help = help
        .split_once("[default: ")
        .map_or(help.clone(), |(text, rest)| format!("{text}(default: {})", rest.trim_end_matches(']')));
    let more =
        particulars.iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!(" ({label}: {text})"));
    vec![format!("`{short}{argument}`"), help + &more.collect::<String>()]
}

pub fn sections() -> Vec<String> {
    let mut top = Cli::command();
    top.build();
    let (mut usages, mut rows) = (Vec::new(), Vec::<(Vec<String>, Vec<String>)>::new());
    for command in top.get_subcommands_mut().filter(|command| command.get_name() != "help") {
        let usage = command.render_usage().to_string().replace("Usage: ", "");
        usages.push(vec![format!("`{usage}`"), command.get_about().unwrap().to_string()]);
        for argument in command.get_arguments().filter(|argument| argument.get_id() != "help") {
            let (row, name) = (row(argument), command.get_name().to_owned());
            match rows.iter_mut().find(|(known, _)| *known == row && !argument.is_positional()) {
                Some((_, commands)) => commands.push(name),
                None => rows.push((row, vec![name])),
            }
        }
    }
    let takers = |commands: &[String]| if commands.len() == usages.len() { "all".to_owned() } else { code(commands) };
    let shared = rows
        .iter()
        .filter(|(_, commands)| commands.len() > 1)
        .map(|(row, commands)| [row.clone(), vec![takers(commands)]].concat());
    let own = rows
        .iter()
        .filter(|(_, commands)| commands.len() == 1)
        .map(|(row, commands)| [vec![code(commands)], row.clone()].concat());
    vec![
        "## Commands".to_owned(),
        table(&["command", "does"], usages.clone()),
        "`-h` or `--help` works everywhere, and `kubecompat --version` prints the version.".to_owned(),
        top.get_after_help().unwrap().to_string(),
        "### Flags of several commands".to_owned(),
        table(&["flag", "meaning", "commands"], shared),
        "### Arguments and flags of one command".to_owned(),
        table(&["command", "argument or flag", "meaning"], own),
    ]
}
