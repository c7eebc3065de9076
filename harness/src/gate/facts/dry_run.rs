//! What the server answers to one object that is sent alone.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::model::compare::{self, Change, ChangeKind};
use crate::model::finding::FieldCause;
use crate::model::kinds::{self, ApiKind};
use crate::model::object::{Json, group_of, is_blank, is_zero};
use crate::model::observation::{Refusal, Written};
use crate::model::path::FieldPath;
use crate::model::rendered::Rendered;
use crate::model::version::{Helm, K8s, Minor};
use crate::model::{normalize, pattern};

/// What is said of a field that a rejected object would also lose.
pub const NOT_STORED: &str = "the field would not be stored";

#[derive(Clone)]
pub struct DryRun {
    /// The object as the chart renders it, and its file. The object's JSON is `rendered.object`.
    pub rendered: Arc<Rendered>,
    pub answers: Arc<Answers>,
    /// The object is rejected only because a `false` that the gate turned on was no switch, but one of its settings.
    pub is_spoilt_by_a_setting: bool,
    /// It is one of the user's `samples`, and no object of the chart.
    pub is_sample: bool,
}

impl DryRun {
    pub fn new(rendered: Arc<Rendered>, answers: Arc<Answers>) -> Self {
        Self { rendered, answers, is_spoilt_by_a_setting: false, is_sample: false }
    }
}

pub struct Answers {
    /// To a create, as Helm 3 and kubectl send it.
    pub create: Create,
    /// To a server-side apply, as Helm 4 sends it, if that was rejected.
    pub apply: Option<ApplyRejection>,
    pub warnings: Vec<Warning>,
    /// The Helms that fail on it, although the server would create it.
    pub rejected_by: BTreeMap<Helm, HelmRejection>,
    /// It is a Namespace that the gate has had to create already.
    pub is_taken_namespace: bool,
    /// The third party's release whose CRD the gate installed for it.
    pub crd_release: Option<String>,
    /// Where it is rejected and there is a baseline: all that is wrong with it, and not only what the server says first.
    pub all_causes: Vec<FieldCause>,
}

pub enum Create {
    Stored(Stored),
    Rejected(Refusal, Option<Remedy>),
    NotServed(Unserved),
    /// It was valid as far as the storage. Whether its namesake is in the way is for the install to show.
    AlreadyExists,
}

/// What would end a rejection, other than a change to the template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// A cluster with other addresses, free ports or namespaces.
    AnotherCluster,
    /// The ServiceAccount, PriorityClass or RuntimeClass that a pod names.
    MissingObject,
    /// Values for its empty strings.
    FilledText,
}

pub enum HelmRejection {
    ServerSideApply,
    /// Helm 3 checks objects against an old server's schema itself, and says this.
    OwnValidation(String),
}

impl Answers {
    pub fn new(create: Create) -> Self {
        Self {
            create,
            apply: None,
            warnings: Vec::new(),
            rejected_by: BTreeMap::new(),
            is_taken_namespace: false,
            crd_release: None,
            all_causes: Vec::new(),
        }
    }

    pub fn has_undeclared_field(&self) -> bool {
        self.apply.as_ref().is_some_and(|apply| apply.objection == Objection::UndeclaredField)
    }

    /// The first version that will not serve the object's API, where the server announces one.
    pub fn removed_in(&self) -> Option<Minor> {
        self.warnings.iter().find_map(|warning| match warning {
            Warning::Deprecated { removed_in, .. } => *removed_in,
            _ => None,
        })
    }

    /// Its kind is served nowhere here, and may be a third party's.
    pub fn lacks_its_crd(&self) -> bool {
        matches!(&self.create, Create::NotServed(unserved) if unserved.is_of_an_unknown_group())
    }
}

/// How the stored object departs from the one that was sent.
#[derive(Default)]
pub struct Stored {
    /// The topmost fields that are gone, and not each value below them.
    pub dropped: Vec<FieldPath>,
    /// The values that were replaced, and the lists that were reordered.
    pub altered: Vec<Change>,
    /// The mutating webhooks that were asked about it.
    pub mutators: Vec<String>,
}

impl Stored {
    pub fn of(written: &Written) -> Self {
        let [sent, kept] =
            [&written.sent, &written.stored].map(|object| compare::as_storable(&normalize::without_status(object)));
        let topmost = |path: &FieldPath| {
            path.prefixes().find(|prefix| kept.pointer(&prefix.pointer()).is_none()).unwrap_or_else(|| path.clone())
        };
        let mut stored = Self::default();
        for change in compare::changes(&sent, &kept) {
            match &change.kind {
                ChangeKind::Removed(value) if !says_nothing(value) => stored.dropped.push(topmost(&change.path)),
                ChangeKind::ZeroOmitted(_) if written.unknown_zeroes.contains(&change.path) => {
                    stored.dropped.push(topmost(&change.path));
                }
                ChangeKind::Replaced(was, _) if says_nothing(was) => {}
                ChangeKind::Replaced(..) | ChangeKind::Reordered(_) => stored.altered.push(change),
                _ => {}
            }
        }
        // A large CRD repeats one field in hundreds of places.
        let (mut dropped, mut altered) = (BTreeSet::new(), BTreeSet::new());
        let last_key = |path: &FieldPath| path.to_string().rsplit('.').next().map(str::to_owned);
        stored.dropped.retain(|path| dropped.insert(last_key(path)));
        stored.altered.retain(|change| altered.insert(last_key(&change.path)));
        stored
    }
}

fn says_nothing(value: &Value) -> bool {
    let mut parts = value.entries("").map(|(_, value)| value).chain(value.items(""));
    is_blank(value) || is_zero(value) || ((value.is_object() || value.is_array()) && parts.all(says_nothing))
}

pub struct Unserved {
    /// Its group is Kubernetes' own, or the bare server's.
    pub is_built_in: bool,
    /// The chart has its CRD, which is off or could not be installed here.
    pub is_defined_by_the_chart: bool,
    /// The versions in which the kind is served or defined, best first.
    pub alternatives: Vec<String>,
    /// What its name is a near miss of.
    pub meant: Option<ApiKind>,
    /// With no CRD to go by, the server can still judge its metadata as a ConfigMap's.
    pub metadata_rejection: Option<Refusal>,
}

impl Unserved {
    /// `defined` is what the chart's CRDs define, and `is_own_group` tells that the bare server has the object's group.
    pub fn new(
        rendered: &Rendered,
        served: &BTreeSet<ApiKind>,
        defined: &BTreeSet<ApiKind>,
        is_own_group: bool,
    ) -> Self {
        let (group, kind, known) = (rendered.group(), rendered.kind(), served | defined);
        let is_built_in = kinds::is_built_in(group) || is_own_group;
        // A kind can move between Kubernetes' own groups, but a third party's is another thing under the same name.
        let is_related = |other: &str| group_of(other) == group || (is_built_in && kinds::is_built_in(group_of(other)));
        let same_kind = known.iter().filter(|(other, own)| own == kind && is_related(other));
        let mut alternatives: Vec<String> = same_kind.map(|(other, _)| other.clone()).collect();
        alternatives.sort_by_key(|other| (other.contains("alpha"), other.contains("beta"), Reverse(other.clone())));
        Self {
            is_built_in,
            is_defined_by_the_chart: defined.contains(&rendered.api_kind()),
            alternatives,
            meant: kinds::meant_by(rendered.api_version(), kind, &known).cloned(),
            metadata_rejection: None,
        }
    }

    pub fn is_of_an_unknown_group(&self) -> bool {
        self.meant.is_none() && !self.is_built_in && (self.alternatives.is_empty() || self.is_defined_by_the_chart)
    }
}

pub struct ApplyRejection {
    pub refusal: Refusal,
    pub objection: Objection,
    pub field: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Objection {
    UndeclaredField,
    DuplicateEntries,
    Other,
}

impl ApplyRejection {
    /// Each list with repeated entries. Other rejections are not listed in full.
    pub fn parts(&self) -> Vec<FieldCause> {
        static REPEAT: LazyLock<Regex> = LazyLock::new(|| pattern(r"[ \n]\.([a-zA-Z][^ ]*): (duplicate entries.*)"));
        let part = |found: regex::Captures| FieldCause { field: found[1].to_owned(), message: found[2].to_owned() };
        REPEAT.captures_iter(&self.refusal.message).map(part).collect()
    }
}

impl From<Refusal> for ApplyRejection {
    /// The server gives these rejections no structure, so its words are all there is.
    fn from(refusal: Refusal) -> Self {
        static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[ \n]\.([a-zA-Z][^ ]*): "));
        let objection = match &refusal.message {
            words if words.contains("field not declared in schema") => Objection::UndeclaredField,
            words if words.contains("duplicate entries") => Objection::DuplicateEntries,
            _ => Objection::Other,
        };
        let field = FIELD.captures(&refusal.message).map(|found| found[1].to_owned()).unwrap_or_default();
        Self { refusal, objection, field }
    }
}

/// A `Warning` header.
pub enum Warning {
    /// From 1.25 the server gives the path of each field that its schema lacks.
    UnknownField(String),
    Deprecated {
        words: String,
        successor: Option<String>,
        removed_in: Option<Minor>,
    },
    Other(String),
}

impl Warning {
    pub fn read(words: &str, rendered: &Rendered) -> Self {
        if let Some(path) = words.strip_prefix("unknown field") {
            return Self::UnknownField(path.trim().trim_matches('"').to_owned());
        }
        if !words.contains(&format!("{} {} is deprecated", rendered.api_version(), rendered.kind())) {
            return Self::Other(words.to_owned());
        }
        let removal =
            words.split_once("unavailable in ").and_then(|(_, rest)| rest.split('+').next()?.parse::<K8s>().ok());
        Self::Deprecated {
            words: words.to_owned(),
            successor: words.split_once("; use ").map(|(_, successor)| successor.to_owned()),
            removed_in: removal.map(|k8s| k8s.minor),
        }
    }
}
