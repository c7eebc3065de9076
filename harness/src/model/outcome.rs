//! The result of one job, as the JSON report holds it. All that it quotes of a server is masked.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::error::Blame;
use super::matrix::Spec;
use super::version::{Helm, Minor, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

/// What a job tries, on whichever version: a row of the table, and a folder of snapshots.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// None for the default profile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub helm: Option<Helm>,
}

impl Display for Subject {
    /// `<scenario>[/<case>][/@<profile>][/helm3]`, which is also the folder of its snapshots.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.case.iter().try_for_each(|case| write!(f, "/{case}"))?;
        self.profile.iter().try_for_each(|profile| write!(f, "/@{profile}"))?;
        self.helm.iter().try_for_each(|helm| write!(f, "/helm{}", helm.major()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
    Error,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct JobResult {
    #[serde(flatten)]
    pub subject: Subject,
    pub k8s: Minor,
    /// What the server that the job started on calls itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub backend: Backend,
    pub outcome: Outcome,
    /// One line on why it did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The evidence: a transcript, events, a log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<String>,
    /// What the reader should know of a job, whatever its outcome.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// A unified diff from what was expected to what was seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<SnapshotState>,
    /// The transcript, where the snapshots do not hold it yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending: Option<String>,
    /// Skipped only because the version lies outside the scenario's, the case's or the profile's `k8s`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub out_of_range: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continue_on_error: bool,
    /// The error lies in what the user gave.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bad_input: bool,
    pub duration_ms: u64,
    /// A scenario's file, from the repository's root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The webhook calls of a scenario's steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<super::finding::GateRecord>,
}

impl JobResult {
    /// The first line of the text is the reason, and the rest the details.
    pub fn fail_to_find_out(&mut self, blame: Blame, text: &str) {
        self.bad_input = blame == Blame::Input;
        let (reason, details) = text.split_once('\n').map_or((text, None), |(reason, details)| (reason, Some(details)));
        (self.outcome, self.reason, self.details) =
            (Outcome::Error, Some(reason.to_owned()), details.map(str::to_owned));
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
            file: None,
            calls: Vec::new(),
            gate: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SnapshotState {
    Matched,
    Differs,
    Missing,
    Updated,
}

/// A program that a run used, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Provenance {
    pub name: String,
    /// None for an image whose name does not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    pub source: String,
}

impl Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} ({})", self.name, super::list(self.version), self.source)
    }
}
