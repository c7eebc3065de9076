//! Finds the line of a template that most likely wrote a finding's object and field.

use crate::model::finding::Finding;
use crate::model::object::Json;
use crate::model::rendered::{Render, Rendered};

/// The object's own YAML document is found first, and then each key of the field below the last.
pub fn line_in(template: &str, rendered: &Rendered, render: &Render, finding: &Finding) -> Option<usize> {
    let (raw, kind): (Vec<&str>, _) = (template.lines().collect(), rendered.kind());
    let indent = |at: &usize| raw[*at].len() - raw[*at].trim_start().len();
    let lines: Vec<&str> = raw.iter().map(|line| line.trim_start_matches([' ', '-'])).collect();
    let has_word = |line: &str, key: &str, word: &str| {
        line.strip_prefix(key)
            .is_some_and(|rest| rest.split(|c: char| c.is_whitespace() || "\"'".contains(c)).any(|own| own == word))
    };
    let mut starts: Vec<usize> = (0..lines.len()).filter(|at| has_word(lines[*at], "kind:", kind)).collect();
    // A binding or an HPA names other kinds further in.
    let least = starts.iter().map(indent).min();
    starts.retain(|at| Some(indent(at)) == least);
    let document = |start: usize| {
        let first = raw[..start].iter().rposition(|line| line.starts_with("---")).map_or(0, |at| at + 1);
        first..raw[start..].iter().position(|line| line.starts_with("---")).map_or(raw.len(), |length| start + length)
    };
    let siblings: Vec<_> = render.iter().filter(|other| other.file == rendered.file && other.kind() == kind).collect();
    let by_order =
        siblings.iter().position(|other| other.digest == rendered.digest).filter(|_| siblings.len() == starts.len());
    let own_name = |start: &usize| lines[document(*start)].iter().find(|line| line.starts_with("name:")).copied();
    let by_name = || {
        starts.iter().find(|start| own_name(start).is_some_and(|line| has_word(line, "name:", rendered.object.name())))
    };
    let start = by_order.map(|at| &starts[at]).or_else(by_name).or(starts.first()).copied().unwrap_or(0);
    let within = if starts.is_empty() { 0..lines.len() } else { document(start) };
    let field = finding.field.as_deref().unwrap_or("kind");
    if field == "apiVersion" {
        let versions = || within.clone().filter(|at| lines[*at].starts_with("apiVersion:"));
        let named = versions().find(|at| {
            lines[*at]
                .split_whitespace()
                .nth(1)
                .is_some_and(|version| finding.message.contains(&format!("{version} {kind}")))
        });
        return named.or_else(|| versions().min_by_key(|at| at.abs_diff(start))).map(|at| at + 1);
    }
    let keys = field.split('.').filter_map(|key| key.split('[').next());
    Some(
        1 + keys.fold(start, |from, key| {
            (from..within.end).find(|at| lines[*at].starts_with(&format!("{key}:"))).unwrap_or(from)
        }),
    )
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::gate::rules::rejected;

    #[test]
    fn each_object_of_a_long_file_gets_its_own_line() {
        let template = "kind: Role\nmetadata:\n  name: a\n---\nkind: RoleBinding\nroleRef:\n  kind: Role\n---\nkind: Role\nmetadata:\n  name: b\nrules: []";
        let role =
            |name| Arc::new(Rendered::new(json!({ "kind": "Role", "metadata": { "name": name } }), String::new()));
        let finding = Finding { field: Some("rules[0]".to_owned()), ..Finding::new(rejected::RULE, "") };
        let both = vec![role("a"), role("b")];
        assert_eq!(
            both.iter().map(|role| line_in(template, role, &both, &finding)).collect::<Vec<_>>(),
            [Some(1), Some(12)]
        );
        assert_eq!(line_in(template, &both[1], &vec![role("b")], &finding), Some(12));
    }
}
