//! What `serve` and `metrics` ask for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Serve {
    /// `NAME` or `NAMESPACE/NAME`.
    pub service: Option<String>,
    pub workload: Option<Workload>,
    pub certificate: Certificate,
    /// None ends what was served.
    pub server: Option<Server>,
}

impl Serve {
    pub fn for_the_earlier_release(mut self) -> Self {
        if let Some(Server::Program(program)) = &mut self.server
            && let Some(command) = program.previous_command.take()
        {
            (program.code, program.is_previous) = (Code::Command(command), true);
        }
        self
    }
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub namespace: Option<String>,
    pub kind: &'static WorkloadKind,
    pub name: String,
    pub container: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct WorkloadKind {
    pub kind: &'static str,
    pub api_versions: &'static [&'static str],
    /// A JSON pointer to the pod's `metadata` and `spec`.
    pub template: &'static str,
}

pub const WORKLOAD_KINDS: &[WorkloadKind] = &[
    WorkloadKind { kind: "Deployment", api_versions: &["apps/v1"], template: "/spec/template" },
    WorkloadKind { kind: "StatefulSet", api_versions: &["apps/v1"], template: "/spec/template" },
    WorkloadKind { kind: "DaemonSet", api_versions: &["apps/v1"], template: "/spec/template" },
    WorkloadKind { kind: "ReplicaSet", api_versions: &["apps/v1"], template: "/spec/template" },
    WorkloadKind { kind: "Job", api_versions: &["batch/v1"], template: "/spec/template" },
    WorkloadKind {
        kind: "CronJob",
        api_versions: &["batch/v1", "batch/v1beta1"],
        template: "/spec/jobTemplate/spec/template",
    },
    WorkloadKind { kind: "Pod", api_versions: &["v1"], template: "" },
];

#[derive(Clone, Debug)]
pub enum Certificate {
    Ours,
    /// Ours, with only a Common Name, as old scripts made them.
    WithoutSans,
    Secret(String),
}

#[derive(Clone, Debug)]
pub enum Server {
    Scripted(Script),
    Program(Program),
}

#[derive(Clone, Debug)]
pub struct Program {
    pub code: Code,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The step ends only when the program does.
    pub until_exit: bool,
    /// It gets its volumes at their `mountPath`, and a network of its own.
    pub as_pod: bool,
    /// Where a command starts.
    pub folder: PathBuf,
    /// What the gate serves for the earlier release, where that is another command.
    pub previous_command: Option<Vec<String>>,
    /// It is that earlier release's.
    pub is_previous: bool,
}

impl Program {
    /// Any of them may name a file.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let command = if let Code::Command(argv) = &self.code { argv.as_slice() } else { &[] };
        let words = command.iter().chain(self.previous_command.iter().flatten()).chain(&self.args);
        words.flat_map(|word| word.split_whitespace())
    }
}

#[derive(Clone, Debug)]
pub enum Code {
    Command(Vec<String>),
    Image(String),
}

/// A scripted answer. The default allows everything.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub deny: Option<String>,
    /// A JSON Patch.
    pub patch: Option<Value>,
    pub warnings: Vec<String>,
    pub delay: Duration,
    /// Keys to leave out of the review or of its response.
    pub omit: Vec<String>,
    /// Sent in place of the request's.
    pub uid: Option<String>,
    pub status: Option<u16>,
    /// Sent in place of the whole review.
    pub body: Option<String>,
}

/// Values are in billionths.
#[derive(Clone, Debug)]
pub enum Metric {
    /// A total, shared among the pods that the selector picks.
    Resource {
        pods: String,
        container: Option<String>,
        resource: &'static str,
        total: i128,
    },
    Pods {
        pods: String,
        name: String,
        total: i128,
    },
    Object {
        kind: String,
        object: String,
        name: String,
        value: i128,
    },
    External {
        name: String,
        labels: BTreeMap<String, String>,
        value: i128,
    },
}
