//! `${NAME}` in a scenario's text. A name that nobody declared stays as typed.

use serde_json::Value;

use super::cel::Bindings;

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

/// Rewrites every key and string of a value. A string that is one variable of `whole` becomes that, with its type.
pub fn map_text(value: &Value, whole: &Bindings, rewrite: &impl Fn(&str) -> String) -> Value {
    let map = |part: &Value| map_text(part, whole, rewrite);
    match value {
        Value::String(text) => {
            let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
            name.and_then(|name| whole.get(name)).cloned().unwrap_or_else(|| rewrite(text).into())
        }
        Value::Array(items) => items.iter().map(map).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (rewrite(key), map(value))).collect(),
        other => other.clone(),
    }
}

/// A saved value as it stands inside text.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_known_names_are_filled() {
        let filled = super::fill("${A}-${B}-${X:-${A}}-${", |name| (name == "A").then_some("${B}"));
        assert_eq!(filled, "${B}-${B}-${X:-${B}}-${");
    }
}
