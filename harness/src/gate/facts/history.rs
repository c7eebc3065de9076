//! What has happened between an earlier release and this one.

use serde_json::Value;

use super::After;
use crate::model::object_id::ObjectId;
use crate::model::path::FieldPath;
use crate::model::values::{Assignments, Keys};

#[derive(Clone)]
pub struct UnraisedVersion {
    pub from: String,
    pub to: String,
    /// The packaged files that differ.
    pub files: Vec<String>,
    /// `from` is the baseline's version, and not the earlier release's.
    pub is_the_baseline: bool,
}

/// A release right before an upgrade, and right after it.
pub struct Transition {
    pub before: ReleaseState,
    pub after: ReleaseState,
    /// The objects that only the earlier release has, and that are still there.
    pub kept: Vec<ObjectId>,
}

#[derive(Default)]
pub struct ReleaseState {
    pub objects: Vec<Held>,
    /// The cluster's roles that the release's bindings could lead to.
    pub roles: Vec<Value>,
}

/// An object of a release.
pub struct Held {
    pub sent: Value,
    /// A hook may be gone by now, so for one this is what was sent.
    pub stored: Value,
}

/// A generated custom resource that the earlier CRD took whole, and this one does not.
pub struct CrdBreak {
    pub crd: ObjectId,
    pub version: String,
    /// The place in the CRD that is to blame.
    pub field: String,
    /// The object, less its header.
    pub content: Value,
    pub harm: Harm,
    /// None where both CRDs were installed side by side.
    pub after: Option<After>,
    /// The release's version tells users to expect a break.
    pub is_announced: bool,
    /// It lies in the `status` subresource, which users do not write.
    pub is_in_the_status: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Harm {
    NotServed,
    /// In the server's words.
    Rejected(FieldPath, String),
    Dropped(FieldPath),
    /// What the field was set to, and what it is set to now. Null stands for nothing.
    Defaulted(FieldPath, Value, Value),
}

/// A value that changed the earlier release's render.
pub struct RemovedValue {
    /// The topmost key that has gone with it.
    pub keys: Keys,
    /// All that was set to show it.
    pub proof: Assignments,
    pub from: String,
    /// Helm's words. None where the value is ignored.
    pub refusal: Option<String>,
}
