//! What the probes see of an installed release.

use std::fmt::{self, Display};

use serde_json::Value;

use crate::model::connection::CallFailure;
use crate::model::object_id::ObjectId;
use crate::model::observation::{ApiCall, Cause, ProgramReport, Trouble};
use crate::model::stage::Stage;

/// The command after which something was seen.
#[derive(Clone, PartialEq, Eq)]
pub enum After {
    Install,
    NextUpgrade,
    /// Plain manifests have no version to upgrade from.
    Upgrade {
        from: Option<String>,
    },
    Rollback,
}

impl After {
    pub fn stage(&self) -> Stage {
        match self {
            Self::Install => Stage::Install,
            Self::NextUpgrade => Stage::NextUpgrade,
            Self::Upgrade { .. } => Stage::Upgrade,
            Self::Rollback => Stage::Rollback,
        }
    }
}

impl Display for After {
    /// The start of a message. What a fresh install shows needs none.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Install => Ok(()),
            Self::NextUpgrade => f.write_str("after the upgrade to the next patch version, "),
            Self::Upgrade { from: Some(version) } => write!(f, "after the upgrade from {version}, "),
            Self::Upgrade { from: None } => f.write_str("after the upgrade, "),
            Self::Rollback => f.write_str("after the rollback, "),
        }
    }
}

/// A workload whose pods the server rejects.
pub struct Podless {
    pub workload: Value,
    pub message: String,
    pub causes: Vec<Cause>,
    /// What its pods name, and the cluster does not have.
    pub missing: Vec<ObjectId>,
    /// The server could not call a webhook about them.
    pub is_held_up_by_a_webhook: bool,
}

/// A workload on real nodes that gets no ready pod.
pub struct Unready {
    pub workload: Value,
    pub message: String,
    pub lacks_an_image: bool,
}

/// What the HPA controller has against an HPA.
#[derive(Clone)]
pub struct ScalingTrouble {
    pub hpa: Value,
    pub problem: ScalingProblem,
    /// The condition's or the event's.
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScalingProblem {
    NoTarget,
    AmbiguousSelector,
    MissingRequest,
    UnfitMetric,
    /// The controller got no metric, and nothing that it says points at the chart.
    NoMetricHere,
}

/// The replica count that an HPA is taken to have set.
pub struct HeldCount {
    pub target: Value,
    pub count: u64,
}

/// A Service that the API server could not get an answer from.
pub struct Unreachable {
    pub caller: Value,
    /// Leads to the client configuration within the caller.
    pub pointer: String,
    pub service: ObjectId,
    pub message: String,
    pub failure: CallFailure,
    /// The Service selects one of the release's workloads, on the right port.
    pub leads_to_a_workload: bool,
}

impl Unreachable {
    /// The chart is wired up, and its workload only runs no pod on this cluster.
    pub fn only_lacks_a_pod(&self) -> bool {
        self.leads_to_a_workload && self.failure == CallFailure::NothingListening
    }
}

/// A webhook that rejects an object while its own Service has no pods.
pub struct Blocked {
    pub caller: Value,
    /// None where Helm ran into it, and its words name the object.
    pub object: Option<ObjectId>,
    pub message: String,
}

/// What a finding is about.
#[derive(Clone)]
pub enum Subject {
    Object(ObjectId),
    /// A served program, which goes by the workload that it stands in for, if there is one.
    Program(String),
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Object(id) => id.fmt(f),
            Self::Program(name) => f.write_str(name),
        }
    }
}

/// The requests of pods and served programs that were forbidden, not served or deprecated.
pub struct Calls {
    pub calls: Vec<(Subject, ApiCall)>,
    pub setback: Option<Setback>,
}

/// What shows that a program cannot do without a call that failed.
pub enum Setback {
    /// In these words.
    NeverListens(String),
    /// It creates nothing from the samples, and the earlier release does.
    CreatesNothing,
}

/// Whether a program's end or its calls say why it never listened.
pub fn explains_its_silence(report: &ProgramReport) -> bool {
    match &report.end {
        Some(end) => !end.is_success(),
        None => report.calls.iter().any(|call| call.trouble != Trouble::Deprecated),
    }
}
