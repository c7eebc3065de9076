//! Reads `run`.

use super::written::Written;
use crate::input::node::Node;
use crate::model::error::Result;
use crate::model::step::{Action, Run};

pub fn read(step: &Written) -> Result<Action> {
    Ok(Action::Run(Run {
        argv: command(step.value)?,
        folder: step.value.folder(),
        record_stdout: step.options.flag("stdout")?,
        retries: step.options.flag("retry")?,
    }))
}

/// A program with its arguments, or a line for the shell.
pub fn command(node: &Node) -> Result<Vec<String>> {
    let words = node
        .each(Node::string)
        .map_err(|error| error.help("a command is a list or a shell line; quote a line that holds `: `"))?;
    if words.first().is_none_or(|first| first.trim().is_empty()) {
        return Err(node.error("the command is empty"));
    }
    // With `-e`, a failure in the middle of a script fails it as well.
    Ok(if node.list().is_ok() { words } else { ["sh".to_owned(), "-ec".to_owned()].into_iter().chain(words).collect() })
}
