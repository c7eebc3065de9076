//! What a rule finds. A fault is not masked yet, and not yet weighed against the values that it came with.

use std::sync::Arc;

use serde_json::Value;

use super::facts::Subject;
use crate::model::finding::{FieldCause, SkippedStage};
use crate::model::object_id::ObjectId;
use crate::model::rendered::{Render, Rendered};
use crate::model::rule::{Rule, Severity};
use crate::model::stage::Stage;
use crate::model::version::{Helm, Minor};

#[derive(Clone)]
pub struct Fault {
    pub rule: Rule,
    /// The rule's own, unless this case of it weighs more or less.
    pub weight: Severity,
    pub fixable: Fixable,
    pub message: String,
    pub subject: Option<Subject>,
    pub field: Option<String>,
    pub fix: Option<String>,
    /// Only where Helm names the place. Otherwise the subject and the field lead to it.
    pub file: Option<String>,
    pub line: Option<usize>,
    /// A rendered document that is not YAML, and its line that does not parse.
    pub output: Option<(String, usize)>,
    /// None where it holds under every Helm.
    pub helm: Option<Helm>,
    /// None where it strikes on the job's own version.
    pub k8s: Option<Minor>,
    /// How far plain Helm has to go to show it.
    pub stage: Option<Stage>,
    pub unknown_group: Option<String>,
    pub causes: Vec<FieldCause>,
    /// Where it has several parts, or some that its message does not show: all of them. A baseline must have each.
    pub parts: Vec<FieldCause>,
    pub skipped: Option<SkippedStage>,
}

/// What could end a fault. The gate does not blame a chart for values that its users would not give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixable {
    OnlyInTheTemplate,
    /// A `ci/` file or a switch need not be complete.
    ByMoreValues,
    /// Whoever turns the switch on is expected to know better.
    ByLeavingTheSwitchOff,
}

impl Fault {
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            weight: rule.severity,
            fixable: Fixable::OnlyInTheTemplate,
            message: message.into(),
            subject: None,
            field: None,
            fix: None,
            file: None,
            line: None,
            output: None,
            helm: None,
            k8s: None,
            stage: None,
            unknown_group: None,
            causes: Vec::new(),
            parts: Vec::new(),
            skipped: None,
        }
    }

    /// Names the object, which also gives the finding its template.
    pub fn on(self, object: &Value) -> Self {
        self.about(Some(ObjectId::of(object)))
    }

    pub fn about(self, object: Option<ObjectId>) -> Self {
        Self { subject: object.map(Subject::Object), ..self }
    }

    /// Names a path such as `spec.ports[0].name`, which also gives the finding its line and its rendered fragment.
    pub fn field(self, field: impl ToString) -> Self {
        Self { field: Some(field.to_string()).filter(|field| !field.is_empty()), ..self }
    }

    /// Says what to do, in a few words that fit this very cause.
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn weighing(self, weight: Severity) -> Self {
        Self { weight, ..self }
    }

    pub fn fixable_if(self, applies: bool, fixable: Fixable) -> Self {
        if applies { Self { fixable, ..self } } else { self }
    }

    pub fn only_under(self, helm: Helm) -> Self {
        Self { helm: Some(helm), ..self }
    }

    /// The same trouble, told under another rule.
    pub fn retold(self, rule: Rule, circumstance: &str) -> Self {
        Self { rule, weight: rule.severity, message: format!("{circumstance}: {}", self.message), ..self }
    }

    /// `namespace` is the release's.
    pub fn subject_in<'r>(&self, render: &'r Render, namespace: &str) -> Option<&'r Arc<Rendered>> {
        match self.subject.as_ref()? {
            Subject::Object(id) => render.iter().find(|rendered| id.names_exactly(&rendered.object, namespace)),
            Subject::Program(name) => render.iter().find(|rendered| name.ends_with(&rendered.label())),
        }
    }

    /// Each field that it is about, or one that is empty.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        let only = self.causes.is_empty().then(|| self.field.as_deref().unwrap_or_default());
        self.causes.iter().map(|cause| cause.field.as_str()).chain(only)
    }

    /// The same wherever one place in a template is at fault, whatever the objects are called and however long their
    /// lists are.
    pub fn source(&self, file: Option<&str>, field: &str) -> String {
        let keys: String = field.split(['[', ']']).step_by(2).collect();
        format!("{} {} {} {keys}", self.rule, file.unwrap_or_default(), self.object().map_or("", |id| &id.kind))
    }

    pub fn object(&self) -> Option<&ObjectId> {
        if let Some(Subject::Object(id)) = &self.subject { Some(id) } else { None }
    }
}
