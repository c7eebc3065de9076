//! A user's own rule for what snapshots must not hold.

use regex::Regex;

use super::path::FieldPath;

#[derive(Clone, Debug)]
pub enum MaskRule {
    /// Hides the values of the fields that match, and all below them.
    Path(PathPattern),
    /// Hides the text that matches, wherever it stands.
    Text(Regex),
}

/// A field path in which `*` stands for any characters. `items[0]` and `items.0` are the same.
#[derive(Clone, Debug)]
pub struct PathPattern(Regex);

impl PathPattern {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        let glob = regex::escape(&dotted(pattern)).replace(r"\*", ".*");
        Regex::new(&format!("^{glob}$")).map(Self)
    }

    /// Whether the field, or one that holds it, matches.
    pub fn covers(&self, path: &FieldPath) -> bool {
        path.prefixes().any(|prefix| self.0.is_match(&dotted(&prefix.to_string())))
    }
}

fn dotted(path: &str) -> String {
    path.replace('[', ".").replace(']', "").trim_start_matches('.').to_owned()
}
