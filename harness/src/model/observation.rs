//! What a step saw, raw. These types hold real Secrets, so they can be neither serialised nor printed: the only way
//! out is a masked transcript.

use serde_json::Value;

use super::object::ObjectRef;
use super::path::FieldPath;
use super::version::Minor;

#[derive(Default)]
pub struct Observation {
    pub exchanges: Vec<Exchange>,
    pub searches: Vec<Search>,
    pub program: Option<ProgramRun>,
    /// The webhook calls that the step's own requests caused.
    pub calls: Calls,
    /// Those that controllers and programs caused.
    pub others_calls: Calls,
    /// The webhooks that may have been called with no record. Known only where the step has a `not-called`.
    pub unseen_webhooks: Vec<String>,
    /// The served programs that ended with this step.
    pub served: Vec<ProgramReport>,
    /// Those that are still meant to be there.
    pub serving: Vec<ProgramReport>,
    /// Why the user's objects or program keep the scenario from going on.
    pub obstacle: Option<Obstacle>,
    pub helm: Option<HelmRun>,
    pub comparison: Option<Comparison>,
    /// From which minor to which.
    pub cluster_upgrade: Option<(Minor, Minor)>,
    /// Objects whose secret values or generated names may show up in what else was seen.
    pub related: Vec<Value>,
}

pub enum Obstacle {
    /// The workload or the container that a program is to stand in for is not there.
    NoWorkload(String),
    /// Something else that the program needs is missing.
    NotStarted(String),
    /// The program was started, and did not listen or end as it should.
    NotUp(String),
    /// The step names a kind or a field that can only be a misspelling, or asks for what cannot be seen.
    Untestable(String),
}

impl Obstacle {
    pub fn cause(&self) -> &str {
        let (Self::NoWorkload(cause) | Self::NotStarted(cause) | Self::NotUp(cause) | Self::Untestable(cause)) = self;
        cause
    }
}

/// One request about one object, and the server's answer.
pub struct Exchange {
    /// Has a namespace only where that is not the job's own.
    pub target: ObjectRef,
    pub warnings: Vec<String>,
    pub answer: Answer,
}

impl Exchange {
    pub fn deleted_as_gone(self) -> Self {
        if matches!(self.answer, Answer::Deleted) { Self { answer: Answer::Gone, ..self } } else { self }
    }
}

pub enum Answer {
    NotServed,
    /// No object has the labels that the step selects.
    NoneSelected,
    Refused(Refusal),
    Written(Written),
    Deleted,
    /// Helm, or a prune, has removed it.
    Gone,
    /// Helm is done with it, and the server fails to give it back.
    Unreadable(Refusal),
    /// Helm failed, and left it as it was.
    Unchanged,
    Read {
        object: Value,
        with_status: bool,
    },
}

pub struct Written {
    pub sent: Value,
    /// The object as it was, where there was one.
    pub before: Option<Value>,
    pub stored: Value,
    /// Fields sent with a zero value that the server does not keep with another value either.
    pub unknown_zeroes: Vec<FieldPath>,
    /// Whether `status` was the thing written.
    pub with_status: bool,
}

#[derive(Clone)]
pub struct Refusal {
    pub code: u16,
    pub reason: String,
    pub message: String,
    pub causes: Vec<Cause>,
}

#[derive(Clone)]
pub struct Cause {
    pub field: String,
    /// Such as `FieldValueRequired`.
    pub reason: String,
    pub message: String,
}

/// The end of a wait for objects that match a pattern.
pub struct Search {
    pub target: ObjectRef,
    pub pattern: Value,
    pub exact: bool,
    pub count: Option<usize>,
    pub served: bool,
    pub miss: Option<Miss>,
    /// The objects that match, where the search has held.
    pub found: Vec<Value>,
}

pub struct Miss {
    /// The search held at first, and stopped holding within its `for`.
    pub did_not_last: bool,
    /// Why the objects could not be listed.
    pub unreadable: Option<Refusal>,
    pub matching: Vec<Value>,
    /// The object that comes nearest to the pattern, of those that do not match it.
    pub closest: Option<Value>,
    /// What the step's `cel` says against the objects that fit the pattern.
    pub objections: Vec<String>,
    pub events: Vec<Value>,
}

#[derive(Clone, Default)]
pub struct Calls {
    /// Those that were read on their way.
    pub read: Vec<Call>,
    pub audited: Vec<AuditedCall>,
}

impl Calls {
    pub fn append(&mut self, more: Self) {
        self.read.extend(more.read);
        self.audited.extend(more.audited);
    }
}

#[derive(Clone)]
pub struct Call {
    pub webhook: String,
    pub may_mutate: bool,
    /// An AdmissionReview or a ConversionReview.
    pub review: Value,
    pub reply: Reply,
}

impl Call {
    pub fn is_conversion(&self) -> bool {
        self.review["kind"] == "ConversionReview"
    }
}

#[derive(Clone)]
pub enum Reply {
    None,
    Broken,
    Status(u16),
    Unreadable,
    Review(Value),
}

/// A call to a mutating webhook, as the audit log tells it.
#[derive(Clone)]
pub struct AuditedCall {
    pub webhook: String,
    pub verb: String,
    pub resource: String,
    pub name: String,
    pub object: Value,
    pub patch: Vec<Value>,
}

pub struct ProgramReport {
    pub name: String,
    /// Its end and its troubled calls are recorded.
    pub is_workload: bool,
    /// It stands behind a Service.
    pub must_stay: bool,
    /// Its step waited for it to end.
    pub is_awaited: bool,
    /// It belongs to the release that the gate upgrades from.
    pub is_previous: bool,
    pub end: Option<ProgramEnd>,
    pub output: String,
    pub calls: std::collections::BTreeSet<ApiCall>,
}

/// A kind of request from a served program that its author should hear of.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ApiCall {
    pub trouble: Trouble,
    pub api_version: String,
    pub resource: String,
    pub verb: String,
    pub namespace: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    Forbidden,
    Unserved,
    Deprecated,
}

#[derive(Default)]
pub struct HelmRun {
    pub stderr: String,
    /// Helm's own words, where it refused.
    pub error: Option<String>,
    /// The revision that it made or changed, and that revision's status.
    pub revision: Option<(u64, String)>,
    pub hooks: Vec<Hook>,
    /// Helm 4 was told not to apply server-side.
    pub is_client_side: bool,
}

pub struct Hook {
    pub object: String,
    pub events: Vec<String>,
    pub phase: String,
}

/// The end of a `same-as`.
pub struct Comparison {
    /// Each object with what it was and what it is, where those are not the same.
    pub differing: Vec<(ObjectRef, Option<Value>, Option<Value>)>,
}

pub struct ProgramRun {
    pub end: ProgramEnd,
    pub stdout: String,
    pub stderr: String,
    pub record_stdout: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ProgramEnd {
    Exited(i32),
    Signalled(i32),
    NotStarted(String),
    TimedOut,
}

impl ProgramEnd {
    pub fn is_success(&self) -> bool {
        *self == Self::Exited(0)
    }
}

impl std::fmt::Display for ProgramEnd {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with {code}"),
            Self::Signalled(signal) => write!(f, "was ended by signal {signal}"),
            Self::NotStarted(cause) => write!(f, "could not be started: {cause}"),
            Self::TimedOut => f.write_str("did not end in time"),
        }
    }
}

impl ApiCall {
    /// What went wrong with it, such as `forbidden: list v1 pods`.
    pub fn summary(&self) -> String {
        let trouble = match self.trouble {
            Trouble::Deprecated => "deprecated",
            Trouble::Unserved => "not served",
            Trouble::Forbidden => "forbidden",
        };
        format!("{trouble}: {} {} {}", self.verb, self.api_version, self.resource)
    }

    /// The RBAC rule that a forbidden call lacks.
    pub fn missing_rule(&self) -> Option<String> {
        let Self { resource, verb, .. } = self;
        let group = super::object::group_of(&self.api_version);
        let role = self.namespace.as_ref().map_or("a ClusterRole".to_owned(), |name| format!("a Role in {name}"));
        let rule = format!("{{ apiGroups: [\"{group}\"], resources: [{resource}], verbs: [{verb}] }}");
        (self.trouble == Trouble::Forbidden).then(|| format!("this rule in {role} would allow it: {rule}"))
    }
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

impl Cause {
    /// Empty for a rule on a whole custom resource, whose root the server calls `<nil>`.
    pub fn path(&self) -> String {
        self.field.replace("<nil>", "")
    }
}

impl Refusal {
    /// A custom resource's rejection also remarks that its CEL rules were skipped, which is no cause.
    pub fn real_causes(&self) -> impl Iterator<Item = &Cause> {
        self.causes.iter().filter(|cause| !cause.message.contains("some validation rules were not checked"))
    }

    /// False where the server could not even decode the object.
    pub fn names_a_field(&self) -> bool {
        self.causes.iter().any(|cause| !cause.field.is_empty())
    }
}
