//! What the gate's probes saw, raw. Like an observation, none of it can be serialised or printed.

use std::collections::BTreeSet;

use serde_json::Value;

use super::kinds::ApiKind;
use super::observation::{Cause, Exchange, Refusal};

/// The server's answers to one rendered object.
pub struct Trial {
    /// To a create, as Helm 3 and kubectl send it.
    pub created: Exchange,
    /// The refusal of a server-side apply, as Helm 4 sends it.
    pub applied: Option<Refusal>,
    /// All that the server serves, where the object's own kind is not among it.
    pub served: BTreeSet<ApiKind>,
    /// What further dry runs showed about a refusal of the create.
    pub remedy: Option<Remedy>,
    /// The mutating webhooks that are asked about it.
    pub mutators: Vec<String>,
}

/// What would end a refusal, other than a change to the template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// A cluster with other addresses, free ports or namespaces.
    AnotherCluster,
    /// The ServiceAccount, PriorityClass or RuntimeClass that a pod names.
    MissingObject,
    /// Values for its empty strings.
    FilledText,
}

/// A workload whose controller cannot make pods, or on real nodes whose pods do not get ready.
pub struct Podless {
    pub workload: Value,
    pub message: String,
    pub causes: Vec<Cause>,
    /// Each as `Kind/name`: what its pods name, and the cluster does not have.
    pub missing: Vec<String>,
}

/// What the HPA controller has against an HPA.
pub struct ScalingTrouble {
    pub hpa: Value,
    pub reason: String,
    pub message: String,
}

/// The replica count that an HPA is taken to have set.
pub struct HeldCount {
    pub target: Value,
    pub count: u64,
}

/// What the server says, before it dials, of a `caBundle` that holds no certificate.
pub const UNREADABLE_AUTHORITY: &str = "unable to load root certificates";

/// A Service that the API server could not get an answer from.
pub struct Unreachable {
    pub caller: Value,
    /// Leads to the client configuration within the caller.
    pub pointer: String,
    pub service: String,
    pub message: String,
}

/// A webhook that refuses an object while its own Service has no pods.
pub struct Blocked {
    pub caller: Value,
    pub object: Value,
    pub message: String,
}

/// An object as a release's manifest has it, and as the server does.
pub struct Stored {
    pub sent: Value,
    pub stored: ReadBack,
}

pub enum ReadBack {
    Found(Value),
    Absent,
    Unreadable(Refusal),
}
