//! What exactly stood in the way of a write, where that is common enough to have a fix of its own.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NotAdopted,
    ReleaseTooLarge,
    StoredVersion,
    EmptyClusterIp,
    ChangedClusterIp,
    LeftoverRollingUpdate,
    ChangedJob,
    ImmutableField,
    AlreadyAllocated,
    KeptObject,
    Conflict,
    AlreadyExists,
    MissingCrd,
}

/// The first whose signs are all in the error counts.
const SIGNS: &[(Obstacle, &[&str])] = &[
    (Obstacle::NotAdopted, &["cannot be imported"]),
    (Obstacle::ReleaseTooLarge, &["sh.helm.release.", "Too long"]),
    (Obstacle::StoredVersion, &["storedVersions"]),
    (Obstacle::EmptyClusterIp, &["spec.clusterIP", "Invalid value: \"\""]),
    (Obstacle::AlreadyAllocated, &["already allocated"]),
    (Obstacle::ChangedClusterIp, &["is invalid: spec.clusterIP"]),
    (Obstacle::LeftoverRollingUpdate, &["rollingUpdate", "Recreate"]),
    (Obstacle::ChangedJob, &["Job.batch", "immutable"]),
    (Obstacle::ImmutableField, &["immutable"]),
    (Obstacle::ImmutableField, &["updates to statefulset"]),
    (Obstacle::KeptObject, &["with the name", "found"]),
    (Obstacle::Conflict, &["conflict"]),
    (Obstacle::AlreadyExists, &["already exists"]),
    (Obstacle::MissingCrd, &["no matches for kind"]),
];

pub(super) fn read(error: &str) -> Option<Obstacle> {
    SIGNS.iter().find(|(_, signs)| signs.iter().all(|sign| error.contains(sign))).map(|(obstacle, _)| *obstacle)
}
