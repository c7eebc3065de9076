//! Collects one job's faults, tells each cause once, and masks them for the report.

use std::sync::Mutex;

use serde_json::Value;

use super::lines::line_in;
use super::target::Target;
use super::variants::Variant;
use crate::gate::rules::{Fault, dumps};
use crate::host::command::quote;
use crate::model::Locked;
use crate::model::finding::{FieldCause, Finding, GateRecord, Sighting};
use crate::model::matrix::DEFAULT_PROFILE;
use crate::model::object::Json;
use crate::model::outcome::Backend;
use crate::model::rendered::{Render, Rendered};
use crate::model::rule::{Rule, Severity};
use crate::model::version::Helm;
use crate::plan::gate::GateJob;
use crate::redact::Masker;
use crate::redact::{self, Redactor};

/// The server quotes whole objects in some refusals.
const LONGEST_MESSAGE: usize = 700;

pub struct Ledger<'a> {
    target: &'a Target,
    job: &'a GateJob,
    state: Mutex<State>,
}

struct State {
    entries: Vec<Entry>,
    record: GateRecord,
    redactor: Redactor,
    /// The release's.
    namespace: String,
    remarks: Vec<String>,
}

struct Entry {
    /// Its `helm` is empty where it holds for all.
    sighting: Sighting,
    variant: Variant,
}

impl<'a> Ledger<'a> {
    pub fn new(target: &'a Target, job: &'a GateJob) -> Self {
        let state = State {
            entries: Vec::new(),
            record: GateRecord::default(),
            redactor: target.redactor(),
            namespace: String::new(),
            remarks: Vec::new(),
        };
        Self { target, job, state: state.into() }
    }

    pub fn set_namespace(&self, namespace: &str) {
        namespace.clone_into(&mut self.state.locked().namespace);
    }

    pub fn learn<'o>(&self, objects: impl IntoIterator<Item = &'o Value>) {
        let redactor = &mut self.state.locked().redactor;
        objects.into_iter().for_each(|object| redactor.learn(object));
    }

    /// Something about the run's own flags, which is no finding about the chart.
    pub fn remark(&self, text: String) {
        self.state.locked().remarks.push(format!("{}: {text}", self.target.name));
    }

    pub fn remarks(&self) -> Vec<String> {
        self.state.locked().remarks.clone()
    }

    pub fn edit(&self, change: impl FnOnce(&mut GateRecord)) {
        change(&mut self.state.locked().record);
    }

    /// Whether values that this variant builds on have shown the fault already.
    pub fn knows(&self, fault: &Fault, variant: &Variant) -> bool {
        let (state, helm, severity) = (self.state.locked(), &fault.finding.helm, fault.severity(variant.origin));
        let mut own = fault.finding.clone();
        state.entries.iter().any(|Entry { sighting: Sighting { finding, causes, .. }, variant: earlier }| {
            // Helm's errors do not always name the namespace.
            own.namespace = match &fault.finding.namespace {
                Some(namespace) => state.other_than_the_releases(namespace),
                None => finding.namespace.clone(),
            };
            finding.cause() == own.cause()
                && fault.causes.iter().all(|cause| causes.iter().any(|known| known.field == cause.field))
                && (own.rule != Rule::Rejected || !helm.is_empty() || is_the_same_refusal(finding, causes, fault))
                && variant.builds_on(earlier)
                && finding.severity >= severity
                && (finding.helm.is_empty() || (!helm.is_empty() && finding.helm.is_superset(helm)))
        })
    }

    pub fn add(&self, faults: impl IntoIterator<Item = Fault>, variant: &Variant, render: &Render) {
        for fault in faults {
            if self.knows(&fault, variant) {
                continue;
            }
            let state = &mut *self.state.locked();
            let mut finding = Finding { severity: fault.severity(variant.origin), ..fault.finding };
            let namespace = finding.namespace.take().map(|namespace| state.other_than_the_releases(&namespace));
            let namespace_of = |rendered: &Rendered| state.other_than_the_releases(rendered.object.namespace());
            let namesakes = render.iter().filter(|rendered| finding.object == Some(rendered.label()));
            let rendered = namesakes.min_by_key(|rendered| namespace != Some(namespace_of(rendered)));
            finding.namespace = namespace.unwrap_or_else(|| namespace_of(rendered?));
            if let Some(rendered) = rendered {
                let source = self.target.chart().and_then(|chart| chart.files.templates.get(&rendered.file));
                finding.line = rendered.line.or_else(|| line_in(source?, rendered, render, &finding));
                finding.file = Some(rendered.file.clone());
            }
            let sighting = Sighting { finding, unknown_group: fault.unknown_group, causes: fault.causes };
            state.entries.push(Entry { sighting, variant: variant.clone() });
        }
    }

    pub fn worst(&self) -> Option<Severity> {
        self.state
            .locked()
            .entries
            .iter()
            .filter(|entry| entry.sighting.unknown_group.is_none())
            .map(|entry| entry.sighting.finding.severity)
            .max()
    }

    pub fn mask(&self, text: &str) -> String {
        self.state.locked().mask(text, self.target)
    }

    pub fn record(&self, helm: Option<Helm>) -> GateRecord {
        let state = self.state.locked();
        let is_for_helm = |entry: &&Entry| {
            entry.sighting.finding.helm.is_empty()
                || helm.is_some_and(|helm| entry.sighting.finding.helm.contains(&helm))
        };
        let masked = |Entry { sighting, variant }: &Entry| {
            let mut finding = sighting.finding.clone();
            finding.k8s = if finding.k8s.is_empty() { [self.job.spec.k8s.minor].into() } else { finding.k8s };
            finding.reproduce = Some(self.command(&finding, variant, helm));
            finding.message = shortened(state.mask(&finding.message, self.target));
            for text in [&mut finding.object, &mut finding.namespace, &mut finding.field, &mut finding.fix]
                .into_iter()
                .flatten()
            {
                *text = state.redactor.text(&state.without_namespace(text, self.target));
            }
            (finding.chart, finding.helm, finding.variants) =
                (Some(self.target.name.clone()), helm.into_iter().collect(), vec![variant.name.clone()]);
            finding.profiles =
                [self.job.subjects[0].profile.clone().unwrap_or_else(|| DEFAULT_PROFILE.to_owned())].into();
            let cause = |cause: &FieldCause| FieldCause {
                field: state.redactor.text(&cause.field),
                message: shortened(state.mask(&cause.message, self.target)),
            };
            Sighting {
                finding,
                unknown_group: sighting.unknown_group.clone(),
                causes: sighting.causes.iter().map(cause).collect(),
            }
        };
        let asks_for_values = state.record.asks_for_values.as_deref().map(|words| state.mask(words, self.target));
        GateRecord {
            sightings: state.entries.iter().filter(is_for_helm).map(masked).collect(),
            asks_for_values,
            ..state.record.clone()
        }
    }

    fn command(&self, finding: &Finding, variant: &Variant, helm: Option<Helm>) -> String {
        let (spec, profile) = (&self.job.spec, &self.job.subjects[0].profile);
        let later = finding.k8s.iter().filter(|minor| **minor != spec.k8s.minor).map(|minor| format!(",{minor}"));
        let mut words = vec![
            "kubecompat".to_owned(),
            "gate".to_owned(),
            self.target.argument.clone(),
            "--k8s".to_owned(),
            format!("{}{}", spec.k8s, later.collect::<String>()),
        ];
        let options = [
            ("--helm", helm.map(|helm| helm.to_string())),
            ("--profile", profile.clone()),
            ("--backend", (spec.backend == Backend::Kind).then(|| spec.backend.to_string())),
            ("--context", spec.context.clone()),
        ];
        words.extend(options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten());
        words.extend(self.target.flags.iter().cloned());
        words.extend(variant.flags(finding.severity));
        words.iter_mut().for_each(|word| *word = redact::outgoing(word));
        words
            .iter()
            .map(|word| {
                if word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=,./:".contains(c)) {
                    word.clone()
                } else {
                    quote(word)
                }
            })
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl State {
    fn other_than_the_releases(&self, namespace: &str) -> Option<String> {
        (!["", &self.namespace].contains(&namespace)).then(|| namespace.to_owned())
    }

    /// A namespace that the gate chose has a random name.
    fn without_namespace(&self, text: &str, target: &Target) -> String {
        let is_random = target.config.namespace.is_none() && !self.namespace.is_empty();
        if is_random { text.replace(&self.namespace, "NAMESPACE") } else { text.to_owned() }
    }

    fn mask(&self, text: &str, target: &Target) -> String {
        let redacted = self.redactor.text(&dumps::shortened(&self.without_namespace(text, target)));
        Masker::new([], Vec::new()).message(&redacted)
    }
}

/// Another value in the same field is another fault, which a waiver of the first must not cover.
fn is_the_same_refusal(known: &Finding, causes: &[FieldCause], fault: &Fault) -> bool {
    let is_known = |cause: &FieldCause| causes.contains(cause);
    if fault.causes.is_empty() {
        known.field.is_none() || known.message == fault.finding.message
    } else {
        fault.causes.iter().all(is_known)
    }
}

/// The cause of a long refusal stands at its end.
fn shortened(message: String) -> String {
    if message.len() <= LONGEST_MESSAGE {
        return message;
    }
    let (head, tail) = (
        message.floor_char_boundary(LONGEST_MESSAGE / 2),
        message.floor_char_boundary(message.len() - LONGEST_MESSAGE / 2),
    );
    format!("{} … {}", &message[..head], &message[tail..])
}
