//! Reads Helm's words for their cause and for the server's own message, so that snapshots outlast Helm's wording.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::pattern;

/// The first whose sign is in the error counts. What its pattern captures is the server's or the chart's own message.
const CAUSES: &[(&str, &str, &str)] = &[
    (
        "the installed release holds an API that is not served",
        r"from current release manifest|for deleting|for delete",
        NO_MATCH,
    ),
    ("not served", r"no matches for kind", NO_MATCH),
    (
        "the chart refused to render",
        r"execution error at",
        r"execution error at \([^)]*\): (\n(?s:.*?)(?:\n\nUse --debug|$)|.*)",
    ),
    ("the values do not meet the chart's schema", r"values don't meet the specifications", r"(?m)^- (.*)"),
    (
        "the chart's kubeVersion excludes this server",
        r"chart requires kubeVersion",
        r"(kubeVersion: .*) which is incompatible",
    ),
    ("a template is broken", r"parse error|template: |executing .* at", r#"([^ :("]*templates/[^ :)"]*)"#),
    ("an object belongs to another release", r"exists and cannot be imported", r#"([A-Za-z]+ "[^"]+") in namespace"#),
    (
        "a field belongs to another manager",
        r"Apply failed with",
        r#"(conflicts? with "[^"]+"(?:[^\n&]*|(?:\n- [^\n]*)*))"#,
    ),
    (
        "an object has a field that the server does not know",
        r"unknown field|not declared in schema",
        r#"(unknown field "[^"]+"|\.[^ ]+: field not declared in schema)"#,
    ),
    (
        "the server refused an object",
        r" is invalid|is forbidden|denied the request|failed calling webhook|cannot be handled as",
        SERVERS_WORDS,
    ),
    ("a hook failed", r"(?:pre|post)-(?:install|upgrade|rollback|delete)|(?:pod|job) [^ ]+ failed", "$^"),
    ("the name is in use", r"cannot re-?use a name", "$^"),
    (
        "there is no such release or revision",
        r"has no deployed releases|release: not found|has no [0-9]+ version|Release not loaded",
        "$^",
    ),
];

const NO_MATCH: &str = r#"(no matches for kind "[^"]+" in version "[^"]+")"#;
const SERVERS_WORDS: &str = r#"((?:[A-Za-z0-9.]+ "[^"]*" is (?:invalid|forbidden)|admission webhook "|failed calling webhook "|[A-Za-z]+ in version "[^"]*" cannot be handled).*?)(?: && |\n|$)"#;

/// The cause, and the messages that go with it. Of an error with no known cause, Helm's words are all there is.
pub fn failure(error: &str) -> (&'static str, BTreeSet<String>) {
    let Some((cause, _, message)) = CAUSES.iter().find(|(_, sign, _)| pattern(sign).is_match(error)) else {
        return ("Helm failed", [error.trim().to_owned()].into());
    };
    (
        cause,
        pattern(message)
            .captures_iter(error)
            .map(|found| found[1].trim_end_matches("Use --debug").trim().to_owned())
            .collect(),
    )
}

/// The server's Warning headers, as Helm's client library logs them in its old and its new way.
pub fn warnings(stderr: &str) -> Vec<String> {
    static LOGGED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)warnings\.go:[0-9]+\] (.*)$|^Warning: (.*)$"));
    let text = |logged: &str| {
        serde_json::from_str::<String>(logged)
            .map_or(logged.to_owned(), |quoted| quoted.trim_start_matches("Warning: ").to_owned())
    };
    LOGGED.captures_iter(stderr).filter_map(|found| Some(text(found.get(1).or(found.get(2))?.as_str()))).collect()
}
