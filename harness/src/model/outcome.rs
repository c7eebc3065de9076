//! The result of one job, as the JSON report holds it. All that it quotes of a server is masked.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::Blame;
use super::matrix::Spec;
use super::observation::{ApiCall, Trouble};
use super::version::{Helm, Minor, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    Process,
    Kind,
    Existing,
}

impl Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Process => "process",
            Self::Kind => "kind",
            Self::Existing => "existing",
        })
    }
}

/// What a job tries, on whichever version: a row of the table, and a directory of snapshots.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    /// The scenario, or the chart.
    pub name: String,
    /// The scenario's case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// The profile, unless it is `default`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// The Helm that was asked for, such as `3` or `3.19.0`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub helm: Option<Helm>,
}

impl Display for Subject {
    /// `<scenario>[/<case>][/@<profile>][/helm3]`, which is also the directory of its snapshots.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.case.iter().try_for_each(|case| write!(f, "/{case}"))?;
        self.profile.iter().try_for_each(|profile| write!(f, "/@{profile}"))?;
        self.helm.iter().try_for_each(|helm| write!(f, "/helm{}", helm.major()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
    Error,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "Result")]
pub struct JobResult {
    #[serde(flatten)]
    pub subject: Subject,
    /// The minor, such as `1.23`.
    pub k8s: Minor,
    /// What the server that the job started on calls itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// What ran the cluster.
    pub backend: Backend,
    /// `error` means that the job could not find out.
    pub outcome: Outcome,
    /// One line on why it did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The evidence: a transcript, events or the end of a log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<String>,
    /// Remarks, whatever the outcome.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// A unified diff, from expected to seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// How the transcript stands to the snapshots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<SnapshotState>,
    /// The transcript, where the snapshots do not hold it yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending: Option<String>,
    /// Skipped only for a `k8s` range, or for lack of a version to upgrade to.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub out_of_range: bool,
    /// Left out of the exit code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continue_on_error: bool,
    /// The error lies in what the user gave.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bad_input: bool,
    /// It was remembered from an earlier run with the same inputs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// Other shards have the rest of this chart's installs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_a_part: bool,
    /// The job's wall time, with its wait for a turn on the cluster.
    pub duration_ms: u64,
    /// The scenario's file, from the repository's root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The webhook calls of the scenario's steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    /// The deprecated and unserved APIs that the command of `exec` called.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub api_calls: Vec<CalledApi>,
    /// What this job saw of a chart, for `merge`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<super::verdict::GateRecord>,
}

impl JobResult {
    /// The first line of the text is the reason, and the rest the details.
    pub fn fail_to_find_out(&mut self, blame: Blame, text: &str) {
        self.bad_input = blame == Blame::Input;
        let (reason, details) = text.split_once('\n').map_or((text, None), |(reason, details)| (reason, Some(details)));
        (self.outcome, self.reason, self.details) =
            (Outcome::Error, Some(reason.to_owned()), details.map(str::to_owned));
    }

    /// Takes in another part of the same gate job. The conclusion then decides whether it has failed.
    pub fn join(&mut self, other: Self) {
        if other.outcome == Outcome::Error && self.outcome != Outcome::Error {
            (self.outcome, self.bad_input) = (other.outcome, other.bad_input);
            (self.reason, self.details) = (other.reason, other.details);
        } else if self.outcome != Outcome::Error && self.gate.is_some() != other.gate.is_some() {
            let why = if self.gate.is_some() { &other.reason } else { &self.reason }.clone().unwrap_or_default();
            self.fail_to_find_out(Blame::Environment, &format!("a shard has skipped its part of the installs: {why}"));
        }
        let more: Vec<String> = other.notes.into_iter().filter(|note| !self.notes.contains(note)).collect();
        self.notes.extend(more);
        self.duration_ms += other.duration_ms;
        self.reused |= other.reused;
        self.server = self.server.take().or(other.server);
        match (&mut self.gate, other.gate) {
            (Some(own), Some(other)) => own.join(other),
            (own, other) => *own = own.take().or(other),
        }
    }

    /// A pass, until the job finds otherwise.
    pub fn new(subject: Subject, spec: &Spec) -> Self {
        Self {
            subject,
            k8s: spec.k8s.minor,
            server: None,
            backend: spec.backend,
            outcome: Outcome::Passed,
            reason: None,
            details: None,
            notes: Vec::new(),
            diff: None,
            snapshot: None,
            pending: None,
            out_of_range: false,
            continue_on_error: spec.settings.continue_on_error.unwrap_or_default(),
            duration_ms: 0,
            bad_input: false,
            reused: false,
            is_a_part: false,
            file: None,
            calls: Vec::new(),
            api_calls: Vec::new(),
            gate: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SnapshotState {
    Matched,
    Differs,
    Missing,
    Updated,
}

/// A sort of request to an API that is deprecated, or not served.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "API call")]
pub struct CalledApi {
    /// Such as `batch/v1beta1`.
    pub api_version: String,
    /// The plural, with any subresource.
    pub resource: String,
    /// Such as `list`.
    pub verb: String,
    /// True for a deprecated API.
    pub served: bool,
}

impl CalledApi {
    pub fn of(call: &ApiCall) -> Self {
        let ApiCall { api_version, resource, verb, trouble, .. } = call.clone();
        Self { api_version, resource, verb, served: trouble != Trouble::Unserved }
    }
}

impl Display for CalledApi {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let state = if self.served { "deprecated" } else { "not served" };
        write!(f, "{state}: {} {} {}", self.verb, self.api_version, self.resource)
    }
}

/// A program that a run used, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Program")]
pub struct Provenance {
    /// Such as `etcd` or `helm`, or a node image.
    pub name: String,
    /// Its exact version. An image may have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// `conda-forge`, `official`, `mirror` or `directory`. For a node image: `matrix.toml`, `node-image` or `kind`.
    pub source: String,
}

impl Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} ({})", self.name, super::list(self.version), self.source)
    }
}
