//! The steps of a scenario.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::cel::Expression;
use super::error::Place;
use super::expectation::{Expectation, Topic};
use super::mask::PathPattern;
use super::range::Range;
use super::release::{HelmStep, Verb};
use super::serve::{Code, Metric, Program, Serve, Server};
use super::version::K8s;

#[derive(Clone, Debug)]
pub struct Step {
    /// The step's heading in a transcript, such as `apply hpa.yaml (dry-run)`.
    pub title: String,
    pub place: Place,
    pub id: Option<String>,
    pub k8s: Range,
    pub timeout: Duration,
    pub expect: Vec<Expectation>,
    /// What must hold of the step's result. An `assert` has its own, which it waits for.
    pub checks: Vec<Expression>,
    /// The values that later steps get, by name.
    pub save: Vec<(String, Expression)>,
    /// False for a step that only asserts.
    pub is_recorded: bool,
    pub action: Action,
}

impl Step {
    /// With no option set.
    pub fn new(title: String, place: Place, action: Action) -> Self {
        Self {
            title,
            place,
            id: None,
            k8s: Range::default(),
            timeout: if action.runs_helm() { Duration::from_mins(5) } else { Duration::from_secs(30) },
            expect: Vec::new(),
            checks: Vec::new(),
            save: Vec::new(),
            is_recorded: true,
            action,
        }
    }

    /// Whether an entry of its `expect`, for any version, claims that something happens or that it does not.
    pub fn expects(&self, topic: Topic, wanted: bool) -> bool {
        self.expect.iter().flat_map(|entry| &entry.claims).any(|claim| (claim.topic, claim.wanted) == (topic, wanted))
    }

    pub fn expects_a_rejection(&self) -> bool {
        self.expect.iter().any(|entry| entry.allows(Topic::Rejected))
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    Apply(Write, ApplyMode),
    Patch(Write, Patch),
    Delete(Write),
    Get(Get),
    Assert(Assert),
    Run(Run),
    /// The command of `kubecompat exec`, which no file can name.
    Exec(Exec),
    Serve(Serve),
    Metrics(Vec<Metric>),
    Helm(HelmStep),
    SameAs {
        id: String,
        ignore: Vec<PathPattern>,
    },
    /// With no version, to the next in the matrix.
    UpgradeCluster(Option<K8s>),
}

impl Action {
    /// Whether the step gives controllers and programs time to act.
    pub fn waits(&self) -> bool {
        matches!(self, Self::Assert(_) | Self::Run(_) | Self::Exec(_) | Self::SameAs { .. })
            || self.served_program().is_some_and(|program| program.until_exit)
    }

    /// Whether the API server has to reach something that we serve, or we its audit log.
    pub fn needs_router(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Metrics(_) | Self::Helm(HelmStep { stand_in: true, .. }))
    }

    pub fn runs_helm(&self) -> bool {
        matches!(self, Self::Helm(_))
    }

    pub fn runs_helm_test(&self) -> bool {
        matches!(self, Self::Helm(HelmStep { verb: Verb::Test, .. }))
    }

    pub fn upgrades_the_cluster(&self) -> bool {
        matches!(self, Self::UpgradeCluster(_))
    }

    pub fn sets_metrics(&self) -> bool {
        matches!(self, Self::Metrics(_))
    }

    pub fn served_program(&self) -> Option<&Program> {
        match self {
            Self::Serve(Serve { server: Some(Server::Program(program)), .. }) => Some(program),
            _ => None,
        }
    }

    /// As `Kind/name`.
    pub fn served_workload(&self) -> Option<String> {
        let Self::Serve(Serve { workload: Some(workload), .. }) = self else { return None };
        Some(format!("{}/{}", workload.kind.kind, workload.name))
    }

    pub fn serves_an_image(&self) -> bool {
        self.served_program().is_some_and(|program| matches!(program.code, Code::Image(_)))
    }

    /// The ServiceAccount that the step acts as.
    pub fn account(&self) -> Option<&str> {
        match self {
            Self::Apply(write, _) | Self::Patch(write, _) | Self::Delete(write) => write.account.as_deref(),
            _ => None,
        }
    }

    pub fn is_strict(&self) -> bool {
        matches!(self, Self::Apply(write, _) | Self::Patch(write, _) if write.strict)
    }

    /// The objects that the step sends to be stored.
    pub fn written(&self) -> &[Value] {
        match self {
            Self::Apply(write, _) | Self::Patch(write, _) if !write.dry_run => &write.objects,
            _ => &[],
        }
    }
}

/// What `apply`, `patch` and `delete` share.
#[derive(Clone, Debug, Default)]
pub struct Write {
    pub objects: Vec<Value>,
    pub dry_run: bool,
    /// A ServiceAccount to act as: `NAME` or `NAMESPACE/NAME`.
    pub account: Option<String>,
    /// The objects are a chart's, in which `${NAMESPACE}` is no variable.
    pub is_rendered: bool,
    /// The server is to reject an unknown field, and no field may be dropped.
    pub strict: bool,
    /// With a label selector, the one object only names a kind and a namespace.
    pub selector: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApplyMode {
    Client,
    Server,
    Create,
}

#[derive(Clone, Debug)]
pub struct Patch {
    pub strategic: bool,
    pub subresource: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Get {
    /// Only what names each object counts.
    pub objects: Vec<Value>,
    pub subresource: Option<String>,
    pub status: bool,
    /// As for a write.
    pub selector: Option<String>,
}

/// `assert`, or with a count of none `absent`.
#[derive(Clone, Debug)]
pub struct Assert {
    pub patterns: Vec<Value>,
    pub exact: bool,
    /// An object matches only if these hold too.
    pub conditions: Vec<Expression>,
    /// With no count, one match or more will do.
    pub count: Option<usize>,
    /// How long it must stay true.
    pub hold: Duration,
}

#[derive(Clone, Debug)]
pub struct Run {
    /// A shell line is `sh -ec LINE`.
    pub argv: Vec<String>,
    pub folder: PathBuf,
    pub record_stdout: bool,
    /// It is run again until the step holds.
    pub retries: bool,
}

#[derive(Clone, Debug)]
pub struct Exec {
    pub argv: Vec<String>,
    /// The directory that gets each version's whole output.
    pub logs: Option<PathBuf>,
    /// Real pods of the set-up have to be ready first.
    pub follows_a_setup: bool,
}
