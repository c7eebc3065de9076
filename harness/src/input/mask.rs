//! Reads an entry of `mask`, in `matrix.toml` or in a scenario.

use regex::Regex;

use super::fields::Fields;
use super::node::Node;
use crate::model::error::Result;
use crate::model::mask::{MaskRule, PathPattern};

pub fn read(node: &Node) -> Result<MaskRule> {
    let fields = Fields::new(node, &["path", "regex"])?;
    match (fields.get("path"), fields.get("regex")) {
        (Some(path), None) => path_pattern(path).map(MaskRule::Path),
        (None, Some(pattern)) => match Regex::new(pattern.text()?) {
            Ok(regex) if regex.is_match("") => {
                Err(pattern.error("this matches empty text, so it would mask everywhere").help("use + in place of *"))
            }
            Ok(regex) => Ok(MaskRule::Text(regex)),
            Err(error) => Err(pattern.error("this is not a valid regular expression").evidence(error.to_string())),
        },
        _ => Err(node.error("a mask has either `path` or `regex`")),
    }
}

pub fn path_pattern(node: &Node) -> Result<PathPattern> {
    PathPattern::new(node.text()?).map_err(|error| node.error(error.to_string()))
}
