//! The rules for a Helm command that failed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Excuse, Fault, Origin, fixes, rendering};
use crate::helm::failure as helm;
use crate::model::pattern;
use crate::model::rendered::{RenderCause, RenderFailure};
use crate::model::rule::Rule;

/// The ways in which the server and Helm name an object.
static OBJECT: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r#"(?<kind>[A-Z][A-Za-z]+)(?:\.[a-z0-9.]+)? "(?<name>[^"]+)" (?:is invalid|in namespace)"#,
        r#"cannot patch "(?<name>[^"]+)" with kind (?<kind>[A-Za-z]+)"#,
        r"object [^ /]*/(?<name>[^ ]+) [^ ]*, Kind=(?<kind>[A-Za-z]+)",
        r#"no (?<kind>[A-Z][A-Za-z]+) with the name "(?<name>[^"]+)" found"#,
        r#"for name: "(?<name>[^"]+)"[^\n]*no matches for kind "(?<kind>[^"]+)""#,
    ]
    .map(pattern)
});
static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r"is invalid: \[?([a-zA-Z][^ :]*):"));

/// The command that failed chooses the rule.
pub fn failed(rule: Rule, error: &str) -> Fault {
    let render = RenderFailure::from_helm(error);
    let is_render = render.cause != RenderCause::BrokenTemplate || error.contains("executing \"");
    if is_render && rule == Rule::Rejected {
        return rendering::failed(&render, Origin::Given);
    }
    let (cause, messages) = helm::failure(error);
    // Only Helm can say why a template is broken, and a chart's own words may run over several lines.
    let is_helms_to_tell = messages.is_empty() || (is_render && render.cause != RenderCause::KubeVersion);
    let words = if is_helms_to_tell { render.message } else { Vec::from_iter(messages).join("; ") };
    let fix = if is_render {
        "make the templates accept these values, or tell users what to change first"
    } else {
        fixes::for_helm(rule, error)
    };
    let mut fault = Fault::new(rule, format!("{cause}: {words}"))
        .fix(fix)
        .field(FIELD.captures(error).map_or("", |found| found.get(1).map_or("", |field| field.as_str())));
    // The Secret in which Helm keeps the release is no object of the chart.
    fault.finding.object = objects_in(error).into_iter().find(|label| !label.starts_with("Secret/sh.helm.release."));
    (fault.finding.file, fault.finding.line) = (render.file, render.line);
    // On an upgrade, a chart may ask for the passwords that it made up at the install.
    fault.excused(Excuse::FurtherValues, render.cause == RenderCause::OnPurpose)
}

/// Each object that an error names, as `Kind/name`. Helm sends several at once, and lists them in no fixed order.
pub fn objects_in(error: &str) -> BTreeSet<String> {
    OBJECT
        .iter()
        .flat_map(|pattern| pattern.captures_iter(error))
        .map(|found| format!("{}/{}", &found["kind"], &found["name"]))
        .collect()
}

/// Whether the server or the chart said no, as against Helm having waited in vain.
pub fn names_a_cause(error: &str) -> bool {
    !["Helm failed", "a hook failed"].contains(&helm::failure(error).0)
        || !objects_in(error).is_empty()
        || error.contains("BackoffLimitExceeded")
}

pub fn is_on_purpose(error: &str) -> bool {
    RenderFailure::from_helm(error).cause == RenderCause::OnPurpose
}

pub fn is_stranded(error: &str) -> bool {
    error.contains("current release manifest")
}
