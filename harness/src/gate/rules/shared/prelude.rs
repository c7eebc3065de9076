//! What nearly every rule needs.

pub use super::context::Context;
pub use crate::gate::facts::*;
pub use crate::gate::fault::{Fault, Fixable};
pub use crate::model::object::Json;
pub use crate::model::object_id::ObjectId;
pub use crate::model::pod::PodTemplate;
pub use crate::model::rule::{Rule, Severity};
