//! The only code that reads Helm's error text. All else works with the types that come out of it.

mod cause;
mod obstacle;
mod render;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

pub use self::cause::Cause;
pub use self::obstacle::Obstacle;
pub use self::render::{RenderCause, RenderFailure};
use crate::host::command::Output;
use crate::model::kinds::ApiKind;
use crate::model::object_id::ObjectId;
use crate::model::observation::HelmRun;
use crate::model::{connection, pattern};

/// Why a Helm command failed. It holds real Secrets, so only tests can print it.
#[derive(Clone)]
#[cfg_attr(test, derive(Debug))]
pub struct HelmFailure {
    /// All that Helm said.
    pub words: String,
    pub cause: Cause,
    /// The server's or the chart's own messages.
    pub messages: BTreeSet<String>,
    pub obstacle: Option<Obstacle>,
    /// Those of the chart's objects that it names. Helm sends several at once, and lists them in no fixed order.
    pub objects: BTreeSet<ObjectId>,
    pub field: Option<String>,
    pub unserved: BTreeSet<ApiKind>,
    pub conflict: Conflict,
    pub webhook: Option<FailedCall>,
    /// Helm's words and the template that they name, read as if the render had failed.
    pub render: RenderFailure,
    pub failed_to_render: bool,
    /// Nothing said no: Helm may only have waited in vain.
    pub may_be_a_timeout: bool,
}

/// The fields that a server-side apply found in another manager's hands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conflict {
    pub replicas: bool,
    pub ca_bundle: bool,
}

/// A webhook that the server could not call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FailedCall {
    Admission { name: String },
    Conversion { service: Option<String> },
}

impl HelmFailure {
    /// None where the command succeeded.
    pub fn of(output: &Output) -> Option<Self> {
        (!output.end.is_success()).then(|| Self::read(error_in(&output.stderr)))
    }

    /// For Helm's words from `Error: ` on, or for the server's own.
    pub fn read(error: &str) -> Self {
        static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r"is invalid: \[?([a-zA-Z][^ :]*):"));
        static NO_MATCH: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"no matches for kind "([^"]+)" in version "([^"]+)""#));
        let ((cause, messages), render, objects) = (cause::read(error), RenderFailure::read(error), objects_in(error));
        let is_in_conflict = |field: &str| cause == Cause::Conflict && error.contains(field);
        Self {
            words: error.to_owned(),
            cause,
            messages,
            obstacle: obstacle::read(error),
            field: FIELD.captures(error).map(|found| found[1].to_owned()),
            unserved: NO_MATCH.captures_iter(error).map(|found| (found[2].to_owned(), found[1].to_owned())).collect(),
            conflict: Conflict { replicas: is_in_conflict(".spec.replicas"), ca_bundle: is_in_conflict("caBundle") },
            webhook: failed_call(error),
            failed_to_render: render.cause != RenderCause::BrokenTemplate || error.contains("executing \""),
            may_be_a_timeout: matches!(cause, Cause::Unknown | Cause::HookFailed)
                && objects.is_empty()
                && !error.contains("BackoffLimitExceeded"),
            render,
            objects,
        }
    }

    /// The cause and its messages, for a finding.
    pub fn summary(&self) -> String {
        // Only Helm can say why a template is broken, and a chart's own words may run over several lines.
        let is_helms_to_tell =
            self.messages.is_empty() || (self.failed_to_render && self.render.cause != RenderCause::KubeVersion);
        let messages = Vec::from_iter(self.messages.iter().map(String::as_str)).join("; ");
        format!("{}: {}", self.cause, if is_helms_to_tell { &self.render.message } else { &messages })
    }

    /// As it would read had the server met this object after its rival of the same kind, and not before.
    pub fn as_if_about(&self, object: &ObjectId) -> Self {
        let rivals = self.objects.iter().filter(|named| named.kind == object.kind);
        let quoted = |id: &ObjectId| format!("\"{}\"", id.name);
        Self::read(&rivals.fold(self.words.clone(), |words, rival| words.replace(&quoted(rival), &quoted(object))))
    }

    /// Also where a hook failed on it, whose objects Helm names only as the server did.
    pub fn mentions(&self, object: &ObjectId) -> bool {
        let as_a_resource = pattern(&format!(
            r#"(?i){}[\w.]* "{}""#,
            regex::escape(object.kind.trim_end_matches('y')),
            regex::escape(&object.name)
        ));
        self.objects.iter().any(|named| named.may_be(object)) || as_a_resource.is_match(&self.words)
    }

    /// By `required`, `fail` or the values schema.
    pub fn is_on_purpose(&self) -> bool {
        self.render.cause == RenderCause::OnPurpose
    }

    /// What Helm 3's own check against the server's schema objects to.
    pub fn schema_violation(&self) -> Option<&str> {
        self.words.split_once("error validating data: ").map(|(_, words)| words)
    }
}

fn error_in(stderr: &str) -> &str {
    // Helm 4 logs an escaped copy of the error first.
    let start = stderr.find("\nError: ").or(stderr.find("Error: ")).unwrap_or(0);
    stderr[start..].trim().trim_start_matches("Error: ")
}

/// A command's end, as a scenario observes it.
pub fn observed(output: Output) -> HelmRun {
    let error = (!output.end.is_success()).then(|| error_in(&output.stderr).to_owned());
    HelmRun { error, stderr: output.stderr, ..HelmRun::default() }
}

fn objects_in(error: &str) -> BTreeSet<ObjectId> {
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
    let named = OBJECT.iter().flat_map(|pattern| pattern.captures_iter(error));
    // The Secret in which Helm keeps the release is no object of the chart.
    let is_the_record = |id: &ObjectId| id.kind == "Secret" && id.name.starts_with("sh.helm.release.");
    named.map(|found| ObjectId::named(&found["kind"], &found["name"])).filter(|id| !is_the_record(id)).collect()
}

fn failed_call(error: &str) -> Option<FailedCall> {
    static SERVICE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"https://([a-z0-9-]+)\.|service "([^"]+)""#));
    if let Some((name, _)) = connection::failed_webhook(error) {
        return Some(FailedCall::Admission { name: name.to_owned() });
    }
    let (_, rest) = error.split_once("conversion webhook")?;
    let service = SERVICE.captures(rest).and_then(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned()));
    Some(FailedCall::Conversion { service })
}

/// Such a failure says nothing about the chart.
pub fn lost_the_server(stderr: &str) -> bool {
    ["cluster unreachable", "cluster reachability check failed", "etcdserver:"].iter().any(|sign| stderr.contains(sign))
}

pub fn ran_out_of_memory(stderr: &str) -> bool {
    ["out of memory", "cannot allocate memory"].iter().any(|sign| stderr.contains(sign))
}

/// Whether `helm pull` failed because no version in the range has been published.
pub fn found_no_version(stderr: &str) -> bool {
    let signs = [
        "no chart version found",
        "no chart name found",
        "could not locate a version",
        "unable to locate any tags",
        "name unknown",
    ];
    signs.iter().any(|sign| stderr.to_lowercase().contains(sign))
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

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// Each situation of `harness/tests/helm-errors`, with what Helm 3, Helm 4 or both printed in it.
    fn recordings() -> BTreeMap<String, Vec<String>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for file in glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/harness/tests/helm-errors/*.txt")).unwrap() {
            let file = file.unwrap();
            let situation = file.file_prefix().unwrap().to_str().unwrap().to_owned();
            all.entry(situation).or_default().push(std::fs::read_to_string(file).unwrap());
        }
        all
    }

    fn reading(stderr: &str) -> String {
        let failure = HelmFailure::read(error_in(stderr));
        let render = failure.render.clone().diagnosed(|_| false);
        let parts = [
            Some(format!("{:?}", failure.cause)),
            failure.obstacle.map(|obstacle| format!("{obstacle:?}")),
            failure.field.clone(),
            (!failure.unserved.is_empty()).then(|| crate::model::list(failure.unserved.iter().map(|(_, kind)| kind))),
            failure.conflict.replicas.then(|| "replicas".to_owned()),
            failure.conflict.ca_bundle.then(|| "caBundle".to_owned()),
            failure.webhook.as_ref().map(|call| format!("{call:?}")),
            failure.failed_to_render.then(|| format!("render: {:?}", render.cause)),
            render.line.map(|line| format!("{}:{line}", render.file.as_ref().unwrap())),
            render.rendered_line().map(|line| format!("rendered line {line}")),
            lost_the_server(stderr).then(|| "lost the server".to_owned()),
        ];
        crate::model::list(parts.into_iter().flatten())
    }

    #[test]
    fn both_helms_are_read_alike() {
        let mut table = String::new();
        for (situation, printed) in recordings() {
            assert_eq!(reading(&printed[0]), reading(printed.last().unwrap()), "{situation}");
            table += &format!("{situation}: {}\n", reading(&printed[0]));
        }
        expect_test::expect_file!["../../../tests/helm-errors/readings"].assert_eq(&table);
    }

    #[test]
    fn the_objects_are_named_under_both_helms() {
        let recordings = recordings();
        for (situation, objects) in [
            ("two-invalid-objects", "Deployment/web, Service/web"),
            ("immutable-job", "Job/migrate"),
            ("kind-not-served", "PodDisruptionBudget/web"),
            ("not-adopted", "ConfigMap/web"),
            ("kept-object-rollback", "ConfigMap/web"),
            ("replicas-conflict", "Deployment/web"),
            ("release-too-big", ""),
        ] {
            for stderr in &recordings[situation] {
                assert_eq!(crate::model::list(HelmFailure::read(error_in(stderr)).objects), objects, "{situation}");
            }
        }
    }

    #[test]
    fn only_a_wait_in_vain_may_be_a_timeout() {
        let recordings = recordings();
        for (situation, expected) in [("hook-timeout", true), ("invalid-object", false), ("required-value", false)] {
            for stderr in &recordings[situation] {
                assert_eq!(HelmFailure::read(error_in(stderr)).may_be_a_timeout, expected, "{situation}");
            }
        }
    }
}
