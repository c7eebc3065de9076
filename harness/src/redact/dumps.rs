//! Takes the dump of a rejected value out of a server's message. It buries the cause, and can hold anything.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::pattern;

/// JSON that is no longer than this, such as a selector, helps the reader.
const LONGEST_JSON: usize = 160;

pub fn without_dumps(message: &str) -> String {
    // Servers dumped Go's structs until 1.33, and dump JSON since.
    static START: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:Invalid|Duplicate|Unsupported) value: ([\[\]*&A-Za-z0-9_.]*)\{"));
    let (mut shown, mut rest) = (String::new(), message);
    while let Some((kind, opening)) =
        START.captures(rest).and_then(|found| Some((found.get(1)?, found.get(0)?.end() - 1)))
    {
        let mut end = opening + length_of_braces(&rest[opening..]);
        let is_json_list = kind.as_str() == "[";
        while is_json_list && rest[end..].starts_with(",{") {
            end += 1 + length_of_braces(&rest[end + 1..]);
        }
        end += usize::from(is_json_list && rest[end..].starts_with(']'));
        let is_short_json = (kind.is_empty() || is_json_list) && end - opening <= LONGEST_JSON;
        shown.extend([&rest[..kind.start()], if is_short_json { &rest[kind.start()..end] } else { "{…}" }]);
        rest = &rest[end..];
    }
    shown + rest
}

/// Up to and including the brace that closes the first, or all of a text that was cut off.
fn length_of_braces(text: &str) -> usize {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    for (at, character) in text.char_indices() {
        match character {
            '"' if !is_escaped => is_quoted = !is_quoted,
            '{' if !is_quoted => depth += 1,
            '}' if !is_quoted && depth == 1 => return at + 1,
            '}' if !is_quoted => depth -= 1,
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::without_dumps;

    #[test]
    fn a_struct_or_long_json_goes_and_the_cause_stays() {
        let go = r#"spec.template: Invalid value: core.PodTemplateSpec{Env:[]core.EnvVar{core.EnvVar{Value:"}\""}}}: field is immutable"#;
        assert_eq!(without_dumps(go), "spec.template: Invalid value: {…}: field is immutable");
        let long = format!(r#"Invalid value: [{{"a":1}},{{"b":"{}"}}]: no"#, "x".repeat(200));
        assert_eq!(without_dumps(&long), "Invalid value: {…}: no");
        let short = r#"spec.selector: Invalid value: {"matchLabels":{"app":"web"}}: field is immutable"#;
        assert_eq!(without_dumps(short), short);
    }
}
