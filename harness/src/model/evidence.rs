//! What the gate's probes saw, raw. Like an observation, none of it can be serialised or printed.

use serde_json::Value;

use super::observation::{Exchange, Refusal};

/// The server's answers to one rendered object.
pub struct Trial {
    /// To a create, as Helm 3 and kubectl send it.
    pub created: Exchange,
    /// The refusal of a server-side apply, as Helm 4 sends it.
    pub applied: Option<Refusal>,
    /// The versions in which its kind is served, where its own is not.
    pub alternatives: Vec<String>,
}

/// A workload whose controller cannot make pods, or on real nodes whose pods do not get ready.
pub struct Podless {
    pub workload: Value,
    pub message: String,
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

/// A webhook that refuses its own workload's pods while it has none.
pub struct Deadlock {
    pub caller: Value,
    pub workload: Value,
    pub message: String,
}

/// An object as a release's manifest has it, and as the server does.
pub struct Stored {
    pub sent: Value,
    pub stored: Option<Value>,
}
