//! Collects what one job finds: has the rules judge its facts, keeps each cause once, and knows which stages have ended.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};

use super::conclusion::judged;
use super::entry::{Entry, Masks};
use super::severity;
use crate::gate::changes::Comparison;
use crate::gate::evidence::{Checked, Evidence};
use crate::gate::facts::Transition;
use crate::gate::fault::Fault;
use crate::gate::rules::{self, Context, Templates};
use crate::gate::source::target::Target;
use crate::gate::variants::Variant;
use crate::model::Locked;
use crate::model::baseline::{BaselineRecord, InstallStep, WantedInstalls};
use crate::model::event::{Event, Events};
use crate::model::finding::Finding;
use crate::model::object_id::ObjectId;
use crate::model::rendered::{Noise, Render, Rendered};
use crate::model::rule::Severity;
use crate::model::stage::Stage;
use crate::model::verdict::{GateRecord, GateTerms};
use crate::model::version::Helm;
use crate::plan::gate::GateJob;
use crate::redact::{self, Redactor};

pub struct Ledger<'a> {
    target: &'a Target,
    job: &'a GateJob,
    terms: &'a GateTerms,
    events: &'a Events,
    pub redactor: Arc<Mutex<Redactor>>,
    /// The release's, once the job has one.
    pub namespace: OnceLock<String>,
    /// What is random in the chart, once it has been rendered twice.
    pub noise: OnceLock<Noise>,
    every_object: OnceLock<Render>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    entries: Vec<Entry>,
    record: GateRecord,
    /// The stages that have ended, with no facts.
    progress: Evidence,
    remarks: Vec<String>,
    has_an_error: bool,
    /// None until the job comes to its installs.
    step: Option<InstallStep>,
    /// One for each of the job's subjects, once the baseline has been checked.
    baseline: Vec<BaselineRecord>,
}

impl<'a> Ledger<'a> {
    pub fn new(target: &'a Target, job: &'a GateJob, terms: &'a GateTerms, events: &'a Events) -> Self {
        let redactor = redact::also_in_logs(target.redactor());
        Self {
            target,
            job,
            terms,
            events,
            redactor,
            namespace: OnceLock::new(),
            noise: OnceLock::new(),
            every_object: OnceLock::new(),
            state: Mutex::default(),
        }
    }

    pub fn namespace(&self) -> &str {
        self.namespace.get().map_or("", String::as_str)
    }

    /// For the rules that ask what other values would bring.
    pub fn learn_every_object<'o>(&self, objects: impl Iterator<Item = &'o Arc<Rendered>>) {
        let mut digests = HashSet::new();
        self.every_object.get_or_init(|| objects.filter(|own| digests.insert(own.digest)).cloned().collect());
    }

    pub fn has_only_empty_renders(&self) -> bool {
        self.every_object.get().is_some_and(Vec::is_empty)
    }

    /// Something about the run's own flags, which is no finding about the chart.
    pub fn remark(&self, text: &str) {
        self.state.locked().remarks.push(format!("{}: {text}", self.target.name));
    }

    pub fn remarks(&self) -> Vec<String> {
        self.state.locked().remarks.clone()
    }

    pub fn edit(&self, change: impl FnOnce(&mut GateRecord)) {
        change(&mut self.state.locked().record);
    }

    /// What is found from now on takes this step to find.
    pub fn begin(&self, step: InstallStep) {
        self.state.locked().step = Some(step);
    }

    /// The installs that a baseline needs, to show whether it has the same findings.
    pub fn wanted_installs(&self) -> WantedInstalls {
        let mut wanted = WantedInstalls::new();
        for entry in self.state.locked().entries.iter().filter(|entry| entry.fault.skipped.is_none()) {
            entry.step.iter().for_each(|step| wanted.entry(*step).or_default().extend(entry.variant_names()));
        }
        wanted
    }

    pub fn set_baseline(&self, records: Vec<BaselineRecord>) {
        self.state.locked().baseline = records;
    }

    /// Keeps what the first upgrade of the base has changed. `render` is the base's.
    pub(in crate::gate) fn note_upgrade(&self, transition: &Transition, render: &Render) {
        if self.state.locked().record.upgrade.is_some() {
            return;
        }
        let files = self.target.earlier().map(|earlier| &earlier.files).zip(self.target.chart().map(|own| &own.files));
        let version = |key: &str| files.map(|(earlier, own)| [earlier, own].map(|files| files.metadata[key].clone()));
        let upgrade = self.with_masks(|masks| {
            let comparison = Comparison {
                transition,
                render,
                noise: self.noise.get(),
                versions: ["version", "appVersion"].into_iter().filter_map(version).collect(),
                namespace: self.namespace(),
                mask: &|text| masks.words(text),
            };
            comparison.record()
        });
        self.state.locked().record.upgrade = Some(upgrade);
    }

    /// For values that have reached templates which no variant did.
    pub fn note_rendered(&self, render: &Render) {
        if let Some(files) = &mut self.state.locked().record.unrendered {
            files.retain(|file| render.iter().all(|rendered| rendered.file != *file));
        }
    }

    /// Has the rules judge the evidence, and keeps what they find.
    pub(in crate::gate) fn take(&self, evidence: Evidence, variant: &Variant, render: &Render) {
        self.add(self.judge(evidence, variant, render, &[]), variant, render);
    }

    /// What the rules find, for a caller that has more to do with it before it is added.
    pub(in crate::gate) fn judge(
        &self,
        mut evidence: Evidence,
        variant: &Variant,
        render: &Render,
        optional: &[ObjectId],
    ) -> Vec<Fault> {
        let (facts, none) = (std::mem::take(&mut evidence.facts), Templates::new());
        self.state.locked().progress.append(evidence);
        let templates = self.target.chart().map_or(&none, |chart| &chart.files.templates);
        let context = Context {
            variant,
            render,
            optional,
            every_object: self.every_object.get().unwrap_or(render),
            templates,
            defaults: self.target.chart().map_or(&[], |chart| &chart.text.defaults),
            is_a_chart: self.target.chart().is_some(),
            k8s: self.job.spec.k8s.minor,
        };
        facts.iter().flat_map(|fact| rules::check(fact, &context)).collect()
    }

    /// Whether values that this variant builds on have shown the fault already.
    pub(in crate::gate) fn knows(&self, fault: &Fault, variant: &Variant) -> bool {
        self.state.locked().entries.iter().any(|entry| entry.covers(fault, variant, self.namespace()))
    }

    /// The [`Fault::source`] of all that has been found, under any values.
    pub(in crate::gate) fn sources(&self) -> HashSet<String> {
        self.state.locked().entries.iter().flat_map(Entry::sources).collect()
    }

    pub(in crate::gate) fn add(&self, faults: impl IntoIterator<Item = Fault>, variant: &Variant, render: &Render) {
        for fault in faults {
            let Some(mut entry) = self.entry(fault, variant, render) else { continue };
            entry.step = self.state.locked().step;
            let error = self.as_open_error(&entry);
            self.state.locked().has_an_error |= error.is_some();
            self.state.locked().entries.push(entry);
            error.into_iter().for_each(|finding| self.events.emit(Event::Found(finding.into())));
        }
    }

    /// Tells of the errors among these at once, and keeps none, since the job will come to them in its own order.
    pub(in crate::gate) fn foretell(&self, faults: Vec<Fault>, variant: &Variant, render: &Render) {
        let errors = faults.into_iter().filter_map(|fault| self.as_open_error(&self.entry(fault, variant, render)?));
        errors.for_each(|finding| self.events.emit(Event::Found(finding.into())));
    }

    /// None for a fault that is no news.
    fn entry(&self, fault: Fault, variant: &Variant, render: &Render) -> Option<Entry> {
        // The gate's own values may well stop a life cycle. What stops it is reported, and that is all.
        let is_expected = !variant.is_given() && fault.skipped.as_ref().is_some_and(|skip| skip.is_implied);
        if is_expected || self.knows(&fault, variant) {
            return None;
        }
        let explores = !self.target.config.skips_exploring;
        let fault = if explores { severity::unless_a_switch_lacks_values(fault, variant.origin) } else { fault };
        let no_noise = Noise::default();
        let noise = self.noise.get().unwrap_or(&no_noise);
        (!self.knows(&fault, variant)).then(|| Entry::new(fault, variant, render, self.target, self.namespace(), noise))
    }

    /// The finding, if the conclusion is going to fail the job for it.
    fn as_open_error(&self, entry: &Entry) -> Option<Finding> {
        let record = &self.state.locked().record;
        let may_be_one =
            entry.finding.severity == Severity::Error || self.terms.rules.contains_key(entry.fault.rule.id);
        if !may_be_one || record.asks_for_values.is_some() {
            return None;
        }
        let sighting = self.with_masks(|masks| entry.sighting(self.job, entry.fault.helm, masks));
        judged(&sighting, &record.groups, self.terms)
            .0
            .filter(|finding| finding.severity == Severity::Error && finding.reason.is_none())
    }

    /// Whether an error has been found that is neither waived nor turned down.
    pub fn has_an_error(&self) -> bool {
        self.state.locked().has_an_error
    }

    /// Whether any fault of this job is an error by its rule, whatever the settings make of it.
    pub fn has_a_fault(&self) -> bool {
        let is_one = |entry: &Entry| entry.finding.severity == Severity::Error && entry.fault.unknown_group.is_none();
        self.state.locked().entries.iter().any(is_one)
    }

    /// Names these stages as skipped.
    pub(in crate::gate) fn leave_out(&self, stages: &[Stage], reason: &str, variant: &Variant) {
        let mut evidence = Evidence::default();
        for stage in stages {
            evidence.record::<()>(*stage, Checked::skipped(reason));
        }
        self.take(evidence, variant, &Render::new());
    }

    /// Whether a stage has come to its end, under any values.
    pub fn has_ended(&self, stage: Stage) -> bool {
        self.state.locked().progress.ended().any(|own| own == stage)
    }

    /// Counts each of these stages as skipped unless it has ended.
    pub fn close(&self, stages: &[Stage], reason: &str) {
        let mut progress = std::mem::take(&mut self.state.locked().progress);
        progress.skip_unreached(stages, reason);
        self.take(progress, &Variant::defaults(&self.target.config.values), &Render::new());
    }

    pub fn mask(&self, text: &str) -> String {
        self.with_masks(|masks| masks.output(text))
    }

    fn with_masks<T>(&self, work: impl FnOnce(&Masks) -> T) -> T {
        work(&Masks { target: self.target, redactor: &self.redactor.locked(), namespace: self.namespace() })
    }

    /// All that the job has found under one Helm, masked.
    pub fn record(&self, helm: Option<Helm>) -> GateRecord {
        let state = self.state.locked();
        let own = state.entries.iter().filter(|entry| entry.fault.helm.is_none_or(|own| helm == Some(own)));
        let checked = self.job.subjects.iter().zip(&state.baseline).find(|(subject, _)| subject.helm == helm);
        let baseline =
            checked.map_or_else(|| BaselineRecord::unfinished("the job was cut short"), |(_, own)| own.clone());
        self.with_masks(|masks| GateRecord {
            baseline: self.target.baseline.is_some().then_some(baseline),
            sightings: own.map(|entry| entry.sighting(self.job, helm, masks)).collect(),
            asks_for_values: state.record.asks_for_values.as_deref().map(|words| masks.output(words)),
            ..state.record.clone()
        })
    }
}
