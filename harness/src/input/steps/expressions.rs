//! Reads `cel` and `save`.

use super::written::Scope;
use crate::input::node::Node;
use crate::model::cel::{BOUND, Expression};
use crate::model::error::Result;
use crate::model::variables::{CA_BUNDLE, NAMESPACE};

pub fn read(node: &Node) -> Result<Expression> {
    let text =
        node.text().map_err(|error| error.help("quote an expression that holds `: `, or starts with a bracket"))?;
    // Inside quotes it would stay as typed, and a comparison with it could hold for no good reason.
    if let Some((name, _)) = text.split_once("${").and_then(|(_, rest)| rest.split_once('}')) {
        let help = format!("a saved value and NAMESPACE are variables there: write {name}, with no quotes");
        return Err(node.error(format!("`${{{name}}}` is not filled into an expression")).help(help));
    }
    text.parse().map_err(|cause: String| node.error(cause))
}

pub fn saves(node: &Node, scope: &Scope) -> Result<Vec<(String, Expression)>> {
    let entry = |(key, value): &(Node, Node)| {
        let name = key.text()?;
        let is_a_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        // Commands get saved values in their environment.
        let is_taken = [NAMESPACE, CA_BUNDLE, "PATH", "HOME", "KUBECONFIG", "PORT", "ROOT"].contains(&name)
            || BOUND.contains(&name)
            || scope.variables.has(name);
        match (is_a_word, is_taken) {
            (false, _) => Err(key.error(format!("`{name}` cannot name a value")).help("use letters, digits and `_`")),
            (_, true) => Err(key.error(format!("`{name}` has a value already")).help("choose another name")),
            _ => Ok((name.to_owned(), read(value)?)),
        }
    };
    node.entries()?.iter().map(entry).collect()
}
