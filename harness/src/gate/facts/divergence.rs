//! How objects after an upgrade compare with those of a fresh install.

use serde_json::Value;

use crate::model::compare::{self, Change, ChangeKind};
use crate::model::normalize;
use crate::model::object::Json;
use crate::model::observation::{ReadBack, Stored};
use crate::model::path::FieldPath;

/// An object of the release that is not stored after the upgrade as it is after a fresh install.
pub struct Divergence {
    pub fresh: Value,
    pub upgraded: Stored,
}

impl Divergence {
    pub fn between(fresh: &[Stored], upgraded: Vec<Stored>) -> Vec<Self> {
        let of_object = |upgraded: Stored| {
            let is_it = |other: &&Stored| {
                other.sent.label() == upgraded.sent.label() && other.sent.namespace() == upgraded.sent.namespace()
            };
            let ReadBack::Found(fresh) = &fresh.iter().find(is_it)?.stored else { return None };
            let is_alike = matches!(&upgraded.stored, ReadBack::Found(now) if normalize::without_status(now) == normalize::without_status(fresh));
            (!is_alike).then(|| Self { fresh: fresh.clone(), upgraded })
        };
        upgraded.into_iter().filter_map(of_object).collect()
    }
}

/// An object that an operator creates from the samples after a fresh install, and not in full after the upgrade.
pub struct Shortfall {
    pub fresh: Value,
    /// Empty where the whole object is missing.
    pub missing: Vec<FieldPath>,
}

impl Shortfall {
    /// These objects have no render, so only what is missing counts.
    pub fn between(fresh: &[Value], upgraded: &[Value]) -> Vec<Self> {
        let is_missing = |change: &Change| {
            matches!(change.kind, ChangeKind::Removed(_))
                && !change.path.keys().any(|key| ["ownerReferences", "clusterIPs", "secrets"].contains(&key))
        };
        let of_object = |fresh: &Value| {
            let now = upgraded.iter().find(|other| other.label() == fresh.label());
            let changes = now.map(|now| lacking(fresh, now)).unwrap_or_default();
            let missing: Vec<FieldPath> = changes.into_iter().filter(is_missing).map(|change| change.path).collect();
            let falls_short =
                if now.is_some() { !missing.is_empty() } else { fresh.text("/metadata/generateName").is_empty() };
            falls_short.then(|| Self { fresh: fresh.clone(), missing })
        };
        fresh.iter().filter_map(of_object).collect()
    }
}

/// What one object has, and another lacks or has otherwise.
pub fn lacking(wanted: &Value, found: &Value) -> Vec<Change> {
    let [wanted, found] = [wanted, found].map(|object| compare::as_storable(&normalize::without_status(object)));
    let mut changes = compare::changes(&wanted, &found);
    changes.retain(|change| !matches!(change.kind, ChangeKind::Added(_) | ChangeKind::Reordered(_)));
    changes
}
