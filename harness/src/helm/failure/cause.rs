//! The causes that a Helm command fails for. Their words stand in transcripts, so snapshots outlast Helm's wording.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::LazyLock;

use regex::Regex;

use crate::model::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    StoredApiNotServed,
    NotServed,
    ChartSaysNo,
    ValuesSchema,
    KubeVersion,
    BrokenTemplate,
    OwnedByAnotherRelease,
    Conflict,
    UnknownField,
    Rejected,
    HookFailed,
    NameInUse,
    NoSuchRelease,
    Unknown,
}

const NO_MATCH: &str = r#"(no matches for kind "[^"]+" in version "[^"]+")"#;
const SERVERS_WORDS: &str = r#"((?:[A-Za-z0-9.]+ "[^"]*" is (?:invalid|forbidden)|admission webhook "|failed calling webhook "|[A-Za-z]+ in version "[^"]*" cannot be handled).*?)(?: && |\n|$)"#;

/// Each with its sign, and a pattern that captures the server's or the chart's own message. The first that fits counts.
const SIGNS: &[(Cause, &str, &str)] = &[
    (Cause::StoredApiNotServed, r"from current release manifest|for deleting|for delete", NO_MATCH),
    (Cause::NotServed, r"no matches for kind", NO_MATCH),
    (Cause::ChartSaysNo, r"execution error at", r"execution error at \([^)]*\): (\n(?s:.*?)(?:\n\nUse --debug|$)|.*)"),
    (Cause::ValuesSchema, r"values don't meet the specifications", r"(?m)^- (.*)"),
    (Cause::KubeVersion, r"chart requires kubeVersion", r"(kubeVersion: .*) which is incompatible"),
    // The server's `spec.template: ` is no template of the chart's.
    (Cause::BrokenTemplate, r"parse error|(?:^|\s)template: |executing .* at", r#"([^ :("]*templates/[^ :)"]*)"#),
    (Cause::OwnedByAnotherRelease, r"exists and cannot be imported", r#"([A-Za-z]+ "[^"]+") in namespace"#),
    (Cause::Conflict, r"Apply failed with", r#"(conflicts? with "[^"]+"(?:[^\n&]*|(?:\n- [^\n]*)*))"#),
    (
        Cause::UnknownField,
        r"unknown field|not declared in schema",
        r#"(unknown field "[^"]+"|\.[^ ]+: field not declared in schema)"#,
    ),
    (
        Cause::Rejected,
        r" is invalid|is forbidden|denied the request|failed calling webhook|cannot be handled as",
        SERVERS_WORDS,
    ),
    (Cause::HookFailed, r"(?:pre|post)-(?:install|upgrade|rollback|delete)|(?:pod|job) [^ ]+ failed", "$^"),
    (Cause::NameInUse, r"cannot re-?use a name", "$^"),
    (
        Cause::NoSuchRelease,
        r"has no deployed releases|release: not found|has no [0-9]+ version|Release not loaded",
        "$^",
    ),
];

/// The cause, and the messages that go with it. Of an error with no known cause, Helm's words are all there is.
pub(super) fn read(error: &str) -> (Cause, BTreeSet<String>) {
    static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| SIGNS.iter().map(|(_, sign, _)| pattern(sign)).collect());
    let Some(((cause, _, message), _)) = SIGNS.iter().zip(&*COMPILED).find(|(_, sign)| sign.is_match(error)) else {
        return (Cause::Unknown, [error.trim().to_owned()].into());
    };
    let own_words = |found: regex::Captures| found[1].trim_end_matches("Use --debug").trim().to_owned();
    (*cause, pattern(message).captures_iter(error).map(own_words).collect())
}

impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::StoredApiNotServed => "the installed release holds an API that is not served",
            Self::NotServed => "not served",
            Self::ChartSaysNo => "the chart refused to render",
            Self::ValuesSchema => "the values do not meet the chart's schema",
            Self::KubeVersion => "the chart's kubeVersion excludes this server",
            Self::BrokenTemplate => "a template is broken",
            Self::OwnedByAnotherRelease => "an object belongs to another release",
            Self::Conflict => "a field belongs to another manager",
            Self::UnknownField => "an object has a field that the server does not know",
            Self::Rejected => "the server refused an object",
            Self::HookFailed => "a hook failed",
            Self::NameInUse => "the name is in use",
            Self::NoSuchRelease => "there is no such release or revision",
            Self::Unknown => "Helm failed",
        })
    }
}
