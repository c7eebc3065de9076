//! Label selectors.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::object::Json;

static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let word = "[A-Za-z0-9._/-]";
    let pattern = format!(r"^ *(!?) *({word}+) *(?:(==?|!=) *({word}*)|(in|notin) *\(([^()]*)\))? *(?:,|$)");
    Regex::new(&pattern).expect("a built-in pattern is valid")
});

/// Whether labels satisfy a `LabelSelector`. An empty one takes all, and an absent one none.
pub fn selects(selector: &Value, labels: &Value) -> bool {
    let holds = |requirement: &Value| {
        let value = labels.get(requirement.text("/key"));
        let is_listed = value.is_some_and(|value| requirement.items("/values").contains(value));
        match requirement.text("/operator") {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            _ => value.is_none(),
        }
    };
    selector.is_object()
        && selector.entries("/matchLabels").all(|(key, value)| labels[key] == *value)
        && selector.items("/matchExpressions").iter().all(holds)
}

/// Whether labels satisfy a selector such as `app=web,tier in (a,b),!canary`. None where it is malformed.
pub fn matches(mut selector: &str, labels: &BTreeMap<String, String>) -> Option<bool> {
    let mut all = true;
    while !selector.is_empty() {
        let found = REQUIREMENT.captures(selector)?;
        let part = |index: usize| found.get(index).map(|part| part.as_str());
        let value = labels.get(&found[2]).map(String::as_str);
        let is_listed =
            part(4).or(part(6)).map_or(value.is_some(), |list| list.split(',').any(|item| Some(item.trim()) == value));
        all &= is_listed != (&found[1] == "!" || matches!(part(3).or(part(5)), Some("!=" | "notin")));
        selector = &selector[found[0].len()..];
    }
    Some(all)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_operator_means_what_it_does_in_kubernetes() {
        let matches = |selector| super::matches(selector, &[("app".into(), "web".into())].into());
        for holds in ["", "app", "!tier", "app=web", "app == web,tier!=a", "app in (db, web),tier notin (a)"] {
            assert_eq!(matches(holds), Some(true), "{holds}");
        }
        for fails in ["tier", "!app", "app=db", "app=web,tier=", "app notin (web)"] {
            assert_eq!(matches(fails), Some(false), "{fails}");
        }
        assert_eq!(matches("app: web"), None);
    }
}
