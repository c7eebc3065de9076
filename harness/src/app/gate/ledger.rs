//! Collects one job's faults, tells each cause once, and masks them for the report.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex};

use regex::Regex;
use serde_json::{Value, json};

use super::target::Target;
use super::variants::Variant;
use crate::host::command::quote;
use crate::judge::Masker;
use crate::judge::gate::Fault;
use crate::model::Locked;
use crate::model::compare::as_storable;
use crate::model::finding::{Finding, GateRecord, Sighting};
use crate::model::matrix::DEFAULT_PROFILE;
use crate::model::object::secret_texts;
use crate::model::outcome::Backend;
use crate::model::rendered::{Render, find};
use crate::model::rule::Severity;
use crate::model::version::Helm;
use crate::plan::gate::GateJob;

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
    masker: Masker,
    /// Every Secret value, however short. None until the chart has rendered, when any value may be one.
    secrets: Option<BTreeSet<String>>,
    random_namespace: Option<String>,
}

struct Entry {
    /// Its `helm` is empty where it holds for all.
    sighting: Sighting,
    variant: Variant,
}

impl<'a> Ledger<'a> {
    pub fn new(target: &'a Target, job: &'a GateJob) -> Self {
        let given = target.config.values.texts().into_iter().filter(|(key, _)| is_telling(key));
        let mut masker = Masker::new([], Vec::new());
        masker.learn(&json!({ "kind": "Secret", "stringData": given.collect::<Value>() }));
        Self {
            target,
            job,
            state: State {
                entries: Vec::new(),
                record: GateRecord::default(),
                masker,
                secrets: None,
                random_namespace: None,
            }
            .into(),
        }
    }

    pub fn hide_namespace(&self, namespace: &str) {
        self.state.locked().random_namespace = Some(namespace.to_owned());
    }

    pub fn learn<'o>(&self, objects: impl IntoIterator<Item = &'o Value>) {
        let state = &mut *self.state.locked();
        let secrets = state.secrets.get_or_insert_default();
        for secret in objects.into_iter().filter(|object| object["kind"] == "Secret") {
            state.masker.learn(secret);
            secrets.extend(secret_texts(&as_storable(secret)).map(|(_, text)| text));
        }
    }

    pub fn edit(&self, change: impl FnOnce(&mut GateRecord)) {
        change(&mut self.state.locked().record);
    }

    /// Whether values that this variant builds on have shown the fault already.
    pub fn knows(&self, fault: &Fault, variant: &Variant) -> bool {
        let (helm, severity) = (&fault.finding.helm, fault.severity(variant.origin));
        self.state.locked().entries.iter().any(|Entry { sighting: Sighting { finding, .. }, variant: earlier }| {
            finding.cause() == fault.finding.cause()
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
            let mut finding = Finding { severity: fault.severity(variant.origin), ..fault.finding };
            if let Some(rendered) = finding.object.as_ref().and_then(|label| find(render, label)) {
                let source = self.target.chart().and_then(|chart| chart.files.templates.get(&rendered.file));
                finding.line = rendered.line.or_else(|| line_in(source?, rendered.kind(), &finding));
                finding.file = Some(rendered.file.clone());
            }
            let sighting = Sighting { finding, unknown_group: fault.unknown_group };
            self.state.locked().entries.push(Entry { sighting, variant: variant.clone() });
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
        self.state.locked().mask(text)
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
            finding.reproduce = Some(self.command(&state, &finding, variant, helm));
            finding.message = shortened(state.mask(&finding.message));
            for text in [&mut finding.object, &mut finding.field, &mut finding.fix].into_iter().flatten() {
                *text = state.without_namespace(text);
            }
            (finding.chart, finding.helm, finding.variants) =
                (Some(self.target.name.clone()), helm.into_iter().collect(), vec![variant.name.clone()]);
            finding.profiles =
                [self.job.subjects[0].profile.clone().unwrap_or_else(|| DEFAULT_PROFILE.to_owned())].into();
            Sighting { finding, unknown_group: sighting.unknown_group.clone() }
        };
        let asks_for_values = state.record.asks_for_values.as_deref().map(|words| state.mask(words));
        GateRecord {
            sightings: state.entries.iter().filter(is_for_helm).map(masked).collect(),
            asks_for_values,
            ..state.record.clone()
        }
    }

    fn command(&self, state: &State, finding: &Finding, variant: &Variant, helm: Option<Helm>) -> String {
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
        for assignment in &self.target.config.values.assignments {
            let (key, value) = assignment.split_once('=').unwrap_or((assignment, ""));
            let is_secret = |secrets: &BTreeSet<String>| {
                secrets.iter().any(|secret| secret == value || (value.len() > 3 && secret.contains(value)))
            };
            let is_harmless =
                value.parse::<bool>().is_ok() || !(is_telling(key) || state.secrets.as_ref().is_none_or(is_secret));
            words.extend(["--set".to_owned(), format!("{key}={}", if is_harmless { value } else { "SECRET" })]);
        }
        words.extend(variant.flags());
        words.iter_mut().for_each(|word| *word = without_login(word));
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
    fn without_namespace(&self, text: &str) -> String {
        self.random_namespace.as_ref().map_or(text.to_owned(), |namespace| text.replace(namespace, "NAMESPACE"))
    }

    fn mask(&self, text: &str) -> String {
        self.masker.message(&without_login(&self.without_namespace(text)))
    }
}

/// Whether a value's key says that it is a secret. A chart may refuse or hash such a value before any Secret holds it.
fn is_telling(key: &str) -> bool {
    let key = key.to_lowercase();
    ["pass", "secret", "token", "key", "credential", "licen"].iter().any(|word| key.contains(word))
}

fn without_login(text: &str) -> String {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| Regex::new("://[^/@ ]+@").expect("a built-in pattern is valid"));
    LOGIN.replace_all(text, "://").into_owned()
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

/// The line of a template that most likely wrote a finding's field: each of its keys is looked for below the last.
fn line_in(template: &str, kind: &str, finding: &Finding) -> Option<usize> {
    let lines: Vec<&str> = template.lines().map(|line| line.trim_start_matches([' ', '-'])).collect();
    let start = lines.iter().position(|line| line.starts_with("kind:") && line.contains(kind)).unwrap_or(0);
    let field = finding.field.as_deref().unwrap_or("kind");
    if field == "apiVersion" {
        let versions = || lines.iter().enumerate().filter(|(_, line)| line.starts_with("apiVersion:"));
        let named = versions().find(|(_, line)| {
            line.split_whitespace().nth(1).is_some_and(|version| finding.message.contains(&format!("{version} {kind}")))
        });
        return named.or_else(|| versions().min_by_key(|(at, _)| at.abs_diff(start))).map(|(at, _)| at + 1);
    }
    let keys = field.split('.').filter_map(|key| key.split('[').next());
    Some(
        1 + keys.fold(start, |from, key| {
            lines
                .iter()
                .skip(from)
                .position(|line| line.starts_with(&format!("{key}:")))
                .map_or(from, |below| from + below)
        }),
    )
}
