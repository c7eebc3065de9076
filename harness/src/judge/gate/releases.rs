//! The rules for a Helm command that failed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Excuse, Fault, Origin, excuses, rendering};
use crate::judge::helm;
use crate::model::rendered::{RenderCause, RenderFailure};
use crate::model::rule::Rule;

/// The ways in which the server and Helm name an object.
static OBJECT: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r#"(?<kind>[A-Z][A-Za-z]+)(?:\.[a-z0-9.]+)? "(?<name>[^"]+)" (?:is invalid|in namespace)"#,
        r#"cannot patch "(?<name>[^"]+)" with kind (?<kind>[A-Za-z]+)"#,
        r"object [^ /]*/(?<name>[^ ]+) [^ ]*, Kind=(?<kind>[A-Za-z]+)",
        r#"for name: "(?<name>[^"]+)"[^\n]*no matches for kind "(?<kind>[^"]+)""#,
    ]
    .map(|pattern| Regex::new(pattern).expect("a built-in pattern is valid"))
});
static FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"is invalid: \[?([a-zA-Z][^ :]*):").expect("a built-in pattern is valid"));
static NO_MATCH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"no matches for kind "([^"]+)" in version "([^"]+)""#).expect("a built-in pattern is valid")
});

/// The command that failed chooses the rule.
pub fn failed(rule: Rule, error: &str) -> Fault {
    if excuses::blames_the_cluster(error) {
        return Fault::not_checked(format!("this cluster lacks what the release needs: {error}"));
    }
    let render = RenderFailure::from_helm(error);
    let is_render = render.cause != RenderCause::BrokenTemplate || error.contains("executing \"");
    if is_render && rule == Rule::Rejected {
        return rendering::failed(&render, Origin::Given);
    }
    let (cause, messages) = helm::failure(error);
    // Only Helm can say why a template is broken.
    let is_helms_to_tell = messages.is_empty() || (is_render && render.cause == RenderCause::BrokenTemplate);
    let words = if is_helms_to_tell { render.message } else { Vec::from_iter(messages).join("; ") };
    let fix = match () {
        () if is_render => "make the templates accept these values, or tell users what to change first",
        () if error.contains("storedVersions") => {
            "add the new version in one release, and make it the storage version in a later one"
        }
        () if error.contains("immutable") || error.contains("updates to statefulset") => {
            "keep that field the same from release to release, free of versions; to change it, rename the object"
        }
        () if error.contains("conflict") => "leave that field out of the template, since another program writes it",
        () if error.contains("already exists") => {
            "give the hook `helm.sh/hook-delete-policy: before-hook-creation`, or the object a name of its own"
        }
        () if error.contains("no matches for kind") => {
            "have the CRD there first: Helm installs `crds/` once, and checks templates before it applies any"
        }
        () => "change the object as the message says",
    };
    let mut fault = Fault::new(rule, format!("{cause}: {words}"))
        .fix(fix)
        .field(FIELD.captures(error).map_or("", |found| found.get(1).map_or("", |field| field.as_str())));
    fault.finding.object = OBJECT
        .iter()
        .find_map(|pattern| pattern.captures(error))
        .map(|found| format!("{}/{}", &found["kind"], &found["name"]));
    (fault.finding.file, fault.finding.line) = (render.file, render.line);
    // On an upgrade, a chart may ask for the passwords that it made up at the install.
    let asks = render.cause == RenderCause::OnPurpose
        || excuses::names_something_missing(error)
        || error.contains("Required value");
    fault.excused(Excuse::FurtherValues, asks)
}

/// Each as its `apiVersion` and `kind`.
pub fn unknown_kinds(error: &str) -> BTreeSet<(String, String)> {
    NO_MATCH.captures_iter(error).map(|found| (found[2].to_owned(), found[1].to_owned())).collect()
}

pub fn is_stranded(error: &str) -> bool {
    error.contains("current release manifest")
}
