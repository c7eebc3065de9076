//! One fault in a job's ledger: placed in its template, weighed, and masked whenever it is read.

use std::sync::Arc;

use serde_json::Value;

use super::lines::line_in;
use super::trace::Tracer;
use super::{commands, excerpts, severity};
use crate::gate::fault::Fault;
use crate::gate::rules::rejected;
use crate::gate::source::target::Target;
use crate::gate::variants::{Origin, Variant};
use crate::host::fingerprint;
use crate::model::baseline::{InstallStep, Trace};
use crate::model::finding::{FieldCause, Finding, Sighting, SkippedStage};
use crate::model::kinds;
use crate::model::matrix::DEFAULT_PROFILE;
use crate::model::object::Json;
use crate::model::rendered::{Noise, Render, Rendered};
use crate::model::rule::Severity;
use crate::model::values::dotted;
use crate::model::version::Helm;
use crate::plan::gate::GateJob;
use crate::redact::{self, Masker, Redactor};

/// The server quotes whole objects in some rejections.
const LONGEST_MESSAGE: usize = 700;
/// A larger mixture was not narrowed down, so its values are not the fewest.
const MOST_SWITCHES_SHOWN: usize = 3;

pub struct Entry {
    pub fault: Fault,
    /// Its texts are not masked yet.
    pub finding: Finding,
    variant: Variant,
    fragment: Option<Value>,
    /// Its object has another name in each render.
    has_random_name: bool,
    rendered: Option<Arc<Rendered>>,
    /// None where a render or a dry run showed it.
    pub step: Option<InstallStep>,
}

impl Entry {
    /// `namespace` is the release's.
    pub fn new(
        fault: Fault,
        variant: &Variant,
        render: &Render,
        target: &Target,
        namespace: &str,
        noise: &Noise,
    ) -> Self {
        let rendered = fault.subject_in(render, namespace);
        let mut finding = finding_of(&fault, variant, rendered.map(AsRef::as_ref), namespace);
        if let Some(rendered) = rendered {
            let source = target.chart().and_then(|chart| chart.files.templates.get(&rendered.file));
            finding.line = rendered.line.or_else(|| line_in(source?, rendered, render, &finding));
            finding.file = Some(rendered.file.clone());
        }
        let fragment = rendered
            .zip(fault.field.as_ref())
            .and_then(|(rendered, field)| excerpts::fragment(&rendered.object, field));
        let has_random_name = rendered.is_some_and(|rendered| noise.has_random_name(rendered));
        Self {
            fault,
            finding,
            variant: variant.clone(),
            fragment,
            has_random_name,
            rendered: rendered.cloned(),
            step: None,
        }
    }

    /// Those by which a baseline's job finds the same values.
    pub fn variant_names(&self) -> impl Iterator<Item = String> {
        self.variant.chosen.keys().map(|keys| dotted(keys)).chain([self.variant.name.clone()])
    }

    pub fn sources(&self) -> Vec<String> {
        self.fault.fields().map(|field| self.fault.source(self.finding.file.as_deref(), field)).collect()
    }

    /// Whether this has told the fault already, for values that the variant builds on.
    pub fn covers(&self, fault: &Fault, variant: &Variant, namespace: &str) -> bool {
        if self.fault.rule != fault.rule || !variant.builds_on(&self.variant) {
            return false;
        }
        let (known, mut new) = (&self.finding, finding_of(fault, variant, None, namespace));
        // Helm's errors do not always name the namespace or the group.
        if fault.object().is_none_or(|object| object.namespace.is_none()) {
            new.namespace.clone_from(&known.namespace);
        }
        if fault.object().is_none_or(|object| object.group.is_none()) {
            new.group.clone_from(&known.group);
        }
        let shape = |fault: &Fault| fault.object().map(|id| (id.kind.clone(), id.name.len()));
        if self.has_random_name && shape(&self.fault) == shape(fault) {
            new.object.clone_from(&known.object);
        }
        known.cause() == new.cause()
            && known.severity >= new.severity
            && fault.causes.iter().all(|cause| self.fault.causes.iter().any(|own| own.field == cause.field))
            && fault.parts.iter().all(|part| self.fault.parts.contains(part))
            && (fault.rule != rejected::RULE || fault.helm.is_some() || self.is_the_same_rejection(fault))
            && self.fault.helm.is_none_or(|helm| fault.helm == Some(helm))
    }

    /// Another value in the same field is another fault, which a waiver of the first must not cover.
    fn is_the_same_rejection(&self, fault: &Fault) -> bool {
        if fault.causes.is_empty() {
            self.fault.field.is_none() || self.fault.message == fault.message
        } else {
            fault.causes.iter().all(|cause| self.fault.causes.contains(cause))
        }
    }

    /// As the job under this Helm reports it.
    pub fn sighting(&self, job: &GateJob, helm: Option<Helm>, masks: &Masks) -> Sighting {
        let (Self { fault, variant, .. }, target, mut finding) = (self, masks.target, self.finding.clone());
        finding.k8s = [fault.k8s.unwrap_or(job.spec.k8s.minor)].into();
        finding.reproduce = Some(commands::reproduce(target, job, &finding, variant, helm));
        if finding.severity > Severity::Note {
            let redact = |text: &str| masks.words(text);
            let template =
                target.chart().zip(finding.file.as_ref()).and_then(|(chart, file)| chart.files.templates.get(file));
            finding.helm_command =
                commands::plain_helm(target, job.spec.k8s.minor, fault, finding.file.as_deref(), variant);
            // They are the gate's own, so there is nothing in them to redact.
            let is_small = variant.origin != Origin::Mixture || variant.switches.len() <= MOST_SWITCHES_SHOWN;
            finding.values =
                (!variant.chosen.is_empty() && is_small).then(|| excerpts::as_values_file(&variant.chosen));
            finding.source =
                template.zip(finding.line).and_then(|(text, line)| excerpts::lines_around(text, line, redact));
            finding.rendered = match &fault.output {
                Some((document, line)) => excerpts::lines_around(document, *line, redact).map(|excerpt| excerpt.text),
                None => self.fragment.as_ref().map(|fragment| excerpts::as_yaml(fragment, &redact)),
            };
        }
        finding.message = masks.message(&finding.message);
        for text in
            [&mut finding.object, &mut finding.namespace, &mut finding.field, &mut finding.fix].into_iter().flatten()
        {
            *text = masks.words(text);
        }
        (finding.chart, finding.helm) = (Some(target.name.clone()), helm.into_iter().collect());
        finding.variants = variant.names();
        finding.profiles = [job.subjects[0].profile.clone().unwrap_or_else(|| DEFAULT_PROFILE.to_owned())].into();
        let cause = |cause: &FieldCause| FieldCause {
            field: masks.words(&cause.field),
            message: masks.message(&cause.message),
        };
        let tracer = Tracer {
            fault,
            finding: &self.finding,
            object: self.rendered.as_ref().map_or(&Value::Null, |own| &own.object),
            has_random_name: self.has_random_name,
            is_bumped: target.is_bumped(),
            mask: &|text| masks.output(text),
        };
        finding.id = Some(fingerprint(&format!("{} {}", target.name, tracer.id())));
        let given = variant.is_given().then(|| if variant.is_base { String::new() } else { variant.name.clone() });
        let is_compared = target.baseline.is_some() || job.scope.baseline.is_some();
        Sighting {
            trace: is_compared.then(|| Trace { causes: tracer.causes(), given, step: self.step }),
            finding,
            unknown_group: fault.unknown_group.clone(),
            causes: fault.causes.iter().map(cause).collect(),
            skipped: fault
                .skipped
                .as_ref()
                .map(|skip| SkippedStage { reason: masks.message(&skip.reason), ..skip.clone() }),
        }
    }
}

/// `rendered` is the fault's object, where that has been found.
fn finding_of(fault: &Fault, variant: &Variant, rendered: Option<&Rendered>, namespace: &str) -> Finding {
    let own = fault.object();
    let placed = own.and_then(|id| id.namespace.as_deref()).or(rendered.map(|rendered| rendered.object.namespace()));
    let group = own.and_then(|id| id.group.as_deref()).or(rendered.map(Rendered::group));
    Finding {
        severity: severity::by_variant(fault, variant),
        object: fault.subject.as_ref().map(ToString::to_string),
        group: group.filter(|group| !kinds::is_built_in(group)).map(str::to_owned),
        namespace: placed.filter(|placed| !["", namespace].contains(placed)).map(str::to_owned),
        file: fault.file.clone(),
        line: fault.line,
        field: fault.field.clone(),
        fix: fault.fix.clone(),
        ..Finding::new(fault.rule, &fault.message)
    }
}

/// What a job hides in its texts.
pub struct Masks<'a> {
    pub target: &'a Target,
    pub redactor: &'a Redactor,
    /// The release's.
    pub namespace: &'a str,
}

impl Masks<'_> {
    /// Credentials, and the random name of a namespace that the gate chose.
    pub fn words(&self, text: &str) -> String {
        let is_random = self.target.config.namespace.is_none() && !self.namespace.is_empty();
        self.redactor.text(&if is_random { text.replace(self.namespace, "NAMESPACE") } else { text.to_owned() })
    }

    /// As `words`, and all else that differs from run to run.
    pub fn output(&self, text: &str) -> String {
        Masker::new([], Vec::new()).message(&self.words(&redact::without_dumps(text)))
    }

    /// The cause of a long rejection stands at its end.
    fn message(&self, text: &str) -> String {
        let (message, half) = (self.output(text), LONGEST_MESSAGE / 2);
        if message.len() <= LONGEST_MESSAGE {
            return message;
        }
        let (head, tail) = (message.floor_char_boundary(half), message.floor_char_boundary(message.len() - half));
        format!("{} … {}", &message[..head], &message[tail..])
    }
}
