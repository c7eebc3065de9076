//! The gate's rules: each file turns one kind of evidence into faults.

pub mod admission;
pub mod dumps;
mod excuses;
mod fields;
mod fixes;
pub mod pods;
pub mod releases;
pub mod rendering;
pub mod scaling;
pub mod upgrades;
pub mod webhooks;

pub use excuses::Sources;

use serde_json::Value;

use crate::model::finding::{FieldCause, Finding};
use crate::model::object::Json;
use crate::model::rule::{Rule, Severity};

/// Who chose a variant's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The chart's defaults, or the user.
    Given,
    Ci,
    Switch,
    /// Several switches that only the gate put together.
    Mixture,
}

/// Under which values a fault is no more than a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    None,
    /// Further values would mend it, and a `ci/` file or a switch need not be complete.
    FurtherValues,
    /// Whoever turns the switch on is expected to know better.
    Switch,
}

/// A finding that is not masked yet, and not yet weighed against the values that it came with.
#[derive(Clone)]
pub struct Fault {
    pub finding: Finding,
    pub excuse: Excuse,
    pub unknown_group: Option<String>,
    pub causes: Vec<FieldCause>,
}

impl Fault {
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self { finding: Finding::new(rule, message), excuse: Excuse::None, unknown_group: None, causes: Vec::new() }
    }

    pub fn not_checked(message: impl Into<String>) -> Self {
        Self::new(Rule::NotChecked, message)
    }

    pub fn about(mut self, object: String) -> Self {
        self.finding.object = Some(object);
        self
    }

    /// As `about`, with the object's namespace, which is empty for the release's.
    pub fn on(mut self, object: &Value) -> Self {
        self.finding.namespace = Some(object.namespace().to_owned());
        self.about(object.label())
    }

    /// Where the fault names no namespace, any namesake is meant.
    pub fn is_on(&self, object: &Value) -> bool {
        self.finding.object == Some(object.label())
            && self.finding.namespace.as_ref().is_none_or(|own| own == object.namespace())
    }

    pub fn field(mut self, field: impl ToString) -> Self {
        self.finding.field = Some(field.to_string()).filter(|field| !field.is_empty());
        self
    }

    pub fn fix(mut self, fix: impl Into<String>) -> Self {
        self.finding.fix = Some(fix.into());
        self
    }

    pub fn at_most(mut self, severity: Severity) -> Self {
        self.finding.severity = self.finding.severity.min(severity);
        self
    }

    /// The same trouble, told under another rule.
    pub fn under(mut self, rule: Rule, circumstance: &str) -> Self {
        (self.finding.rule, self.finding.severity) = (rule, rule.severity());
        self.finding.message = format!("{circumstance}: {}", self.finding.message);
        self
    }

    /// The same trouble, which a fresh install does not have.
    pub fn after(mut self, command: &str) -> Self {
        self.finding.message = format!("after {command}, {}", self.finding.message);
        self
    }

    fn excused(self, excuse: Excuse, applies: bool) -> Self {
        if applies { Self { excuse, ..self } } else { self }
    }

    pub fn rule(&self) -> Rule {
        self.finding.rule
    }

    pub fn severity(&self, origin: Origin) -> Severity {
        let is_excused = match (origin, self.excuse) {
            (Origin::Mixture, Excuse::None) => ![Rule::ApiNotServed, Rule::FieldDropped].contains(&self.rule()),
            (Origin::Given, _) | (_, Excuse::None) | (Origin::Ci, Excuse::Switch) => false,
            _ => true,
        };
        self.finding.severity.min(if is_excused { Severity::Warning } else { Severity::Error })
    }
}
