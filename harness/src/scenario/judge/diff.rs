//! Shows how two transcripts differ.

/// A unified diff. Each hunk is headed by the step that it lies in.
pub fn diff((old_name, old): (&str, &str), (new_name, new): (&str, &str)) -> String {
    let [old, new] = [old, new].map(|text| text.lines().flat_map(|line| [line, "\n"]).collect::<String>());
    let lines = similar::TextDiff::from_lines(&old, &new);
    let old_lines: Vec<&str> = old.lines().collect();
    let mut text = format!("--- {old_name}\n+++ {new_name}\n");
    for hunk in lines.unified_diff().iter_hunks() {
        let first_change = hunk.ops().iter().find(|op| op.tag() != similar::DiffTag::Equal);
        let above = &old_lines[..first_change.map_or(0, |op| op.old_range().start).min(old_lines.len())];
        let heading = above.iter().rfind(|line| line.starts_with("# "));
        text += format!("{} {}", hunk.header(), heading.unwrap_or(&"")).trim_end();
        text.push('\n');
        text.extend(hunk.iter_changes().map(|change| format!("{}{}", change.tag(), change.value())));
    }
    text
}
