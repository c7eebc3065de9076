//! `${NAME}` in a scenario's text. A name that nobody declared stays as typed.

use serde_json::Value;

pub const NAMESPACE: &str = "NAMESPACE";
pub const CA_BUNDLE: &str = "CA_BUNDLE";

/// Replaces each variable that `lookup` knows. What is put in is not searched again.
pub fn fill<'a>(text: &str, lookup: impl Fn(&str) -> Option<&'a str>) -> String {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        filled.push_str(before);
        let known = after.split_once('}').and_then(|(name, tail)| Some((lookup(name)?, tail)));
        let (value, tail) = known.unwrap_or(("${", after));
        filled.push_str(value);
        rest = tail;
    }
    filled + rest
}

/// Rewrites every key and string of a value.
pub fn map_text(value: &Value, rewrite: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => rewrite(text).into(),
        Value::Array(items) => items.iter().map(|item| map_text(item, rewrite)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (rewrite(key), map_text(value, rewrite))).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_known_names_are_filled() {
        let filled = super::fill("${A}-${B}-${X:-${A}}-${", |name| (name == "A").then_some("${B}"));
        assert_eq!(filled, "${B}-${B}-${X:-${B}}-${");
    }
}
