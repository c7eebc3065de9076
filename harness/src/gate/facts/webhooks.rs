//! What webhooks that really answer have done to generated objects.

use serde_json::Value;

use crate::model::object_id::ObjectId;
use crate::model::path::FieldPath;

/// An object of the version `from` has come back from the version `through` without these fields.
pub struct LossyConversion {
    pub crd: ObjectId,
    /// The name of the Service that converts.
    pub service: String,
    pub from: String,
    pub through: String,
    /// `through` is the storage version.
    pub is_lost_when_stored: bool,
    /// The version that is not stored is alpha or deprecated.
    pub is_provisional: bool,
    /// Never empty.
    pub fields: Vec<FieldPath>,
    /// What the first of them held.
    pub example: Value,
}

/// A mutating webhook removes fields that it does not know, and that the server would keep.
pub struct StrippedFields {
    pub configuration: ObjectId,
    /// The webhook's place in the configuration.
    pub field: FieldPath,
    pub webhook: String,
    /// Each with its kind.
    pub fields: Vec<(String, FieldPath)>,
}
