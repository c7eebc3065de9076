//! The part of a chart's `.helmignore` that surely leaves a file out. Helm applies the whole file to the copy again.

use std::path::Path;

use glob::{MatchOptions, Pattern};

use crate::input::source;
use crate::model::error::Result;

/// These are read whatever the patterns say.
const NEEDED: [&str; 5] = [".helmignore", "Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"];

pub struct Ignored(Vec<Rule>);

struct Rule {
    pattern: Pattern,
    is_for_directories: bool,
    is_for_whole_path: bool,
}

impl Ignored {
    pub fn in_chart(folder: &Path) -> Result<Self> {
        let file = folder.join(".helmignore");
        Ok(if file.is_file() { Self::parse(&source::read(&file)?.text) } else { Self(Vec::new()) })
    }

    /// To Helm, unlike git, a pattern with `!` never brings a file back.
    fn parse(text: &str) -> Self {
        let rule = |line: &str| {
            let path = line.strip_suffix('/').unwrap_or(line);
            let pattern = Pattern::new(&path.strip_prefix('/').unwrap_or(path).replace("[^", "[!")).ok()?;
            Some(Rule { pattern, is_for_directories: path != line, is_for_whole_path: path.contains('/') })
        };
        let is_plain = |line: &&str| {
            !line.is_empty() && !line.starts_with(['#', '!']) && !line.contains("[!") && !line.contains("**")
        };
        Self(text.lines().map(str::trim).filter(is_plain).filter_map(rule).collect())
    }

    /// `path` is from the chart's directory.
    pub fn covers(&self, path: &Path, is_directory: bool) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let fits = |rule: &Rule| {
            let name = if rule.is_for_whole_path { path } else { Path::new(path.file_name().unwrap_or_default()) };
            (is_directory || !rule.is_for_directories) && rule.pattern.matches_path_with(name, options)
        };
        !NEEDED.iter().any(|name| path == *name) && self.0.iter().any(fits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_to_helm() {
        let ignored = Ignored::parse("# a\nnode_modules/\n*.bak\n/docs\ntemplates/old-*.yaml\n.*\n");
        let covers = |path: &str| ignored.covers(Path::new(path.trim_end_matches('/')), path.ends_with('/'));
        assert!(["a/node_modules/", "a/b.bak", "docs/", "templates/old-a.yaml"].into_iter().all(covers));
        assert!(!["node_modules", "a/docs/", "templates/old-a/b.yaml", ".helmignore"].into_iter().any(covers));
    }
}
