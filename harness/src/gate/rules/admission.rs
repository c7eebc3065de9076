//! What the server's answers to one object amount to: `api-not-served`, `rejected`, `api-deprecated` and
//! `server-warning`, or else the rules about its fields.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Excuse, Fault, Sources, excuses, fields};
use crate::model::evidence::{Remedy, Trial};
use crate::model::finding::FieldCause;
use crate::model::kinds::{self, ApiKind};
use crate::model::object::group_of;
use crate::model::observation::{Answer, Refusal};
use crate::model::pattern;
use crate::model::rendered::Rendered;
use crate::model::rule::Rule;
use crate::model::version::{K8s, Minor};

const UNDECLARED: &str = "field not declared in schema";

/// What the gate knows of APIs, beside one server's answer.
pub struct Apis<'a> {
    /// The groups of the bare server.
    pub groups: &'a BTreeSet<String>,
    /// What the chart's own CRDs define.
    pub defined: &'a BTreeSet<ApiKind>,
}

/// The faults of an object that is created, as Helm 3 and kubectl do it.
pub fn when_created(rendered: &Rendered, trial: &Trial, apis: &Apis, sources: &Sources) -> Vec<Fault> {
    let mut faults = match &trial.created.answer {
        Answer::NotServed => vec![not_served(rendered, trial, apis)],
        Answer::Refused(refusal) => {
            rejected(rendered, refusal, trial.remedy, has_undeclared_field(trial), sources).into_iter().collect()
        }
        Answer::Written(written) => fields::compare(rendered, written, trial),
        _ => Vec::new(),
    };
    // The warning about an unknown field says nothing that its rule does not.
    let warnings = trial.created.warnings.iter().filter(|warning| !warning.starts_with("unknown field"));
    faults.extend(warnings.map(|warning| warned(rendered, warning)));
    faults.into_iter().map(|fault| fault.on(&rendered.object)).collect()
}

/// Where a server-side apply refuses what a create does not.
pub fn when_applied(rendered: &Rendered, trial: &Trial, sources: &Sources) -> Option<Fault> {
    let is_created = matches!(trial.created.answer, Answer::Written(_));
    let fault = rejected(rendered, trial.applied.as_ref().filter(|_| is_created)?, None, true, sources)?;
    let (cause, field) = (&fault.finding.message, applied_field(&fault.finding.message));
    let fix = match () {
        () if cause.contains("duplicate entries") => {
            "list each name or port once: Helm 4 applies server-side, which refuses repeats"
        }
        () if cause.contains(UNDECLARED) => "remove the field, or move it to where this version has it",
        () => "change the object as the server asks: Helm 4 applies server-side, which is stricter",
    };
    Some(Fault { excuse: Excuse::None, ..fault.on(&rendered.object).field(field).fix(fix) })
}

fn applied_field(message: &str) -> String {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[ \n]\.([a-zA-Z][^ ]*): "));
    FIELD.captures(message).map(|found| found[1].to_owned()).unwrap_or_default()
}

pub fn has_undeclared_field(trial: &Trial) -> bool {
    trial.applied.as_ref().is_some_and(|refusal| refusal.message.contains(UNDECLARED))
}

/// Helm 3 checks objects against an old server's schema itself.
pub fn refused_by_helm(rendered: &Rendered, trial: &Trial, words: &str) -> Fault {
    let field = trial.applied.as_ref().map(|refusal| applied_field(&refusal.message)).unwrap_or_default();
    Fault::new(Rule::Rejected, words)
        .on(&rendered.object)
        .field(field)
        .fix("remove the field, or move it to where this version has it")
}

fn not_served(rendered: &Rendered, trial: &Trial, apis: &Apis) -> Fault {
    let (api_version, group, kind) = (rendered.api_version(), rendered.group(), rendered.kind());
    let fault =
        Fault::new(Rule::ApiNotServed, format!("the server does not serve {api_version} {kind}")).field("apiVersion");
    let known = &trial.served | apis.defined;
    let is_built_in = kinds::is_built_in(group) || apis.groups.contains(group);
    // A kind can move between Kubernetes' own groups, but a third party's is another thing under the same name.
    let is_related = |other: &str| group_of(other) == group || (is_built_in && kinds::is_built_in(group_of(other)));
    let mut alternatives: Vec<&str> =
        known.iter().filter(|(other, own)| own == kind && is_related(other)).map(|(other, _)| other.as_str()).collect();
    alternatives.sort_by_key(|other| (other.contains("alpha"), other.contains("beta"), Reverse(*other)));
    if let Some((meant_version, meant_kind)) = kinds::meant_by(api_version, kind, &known) {
        let field = if meant_kind == kind { "apiVersion" } else { "kind" };
        return fault.field(field).fix(format!("correct the spelling: did you mean {meant_version} {meant_kind}?"));
    }
    // Its CRD is the chart's own, and is off or could not be installed here.
    let is_defined = apis.defined.contains(&rendered.api_kind());
    let fix = match alternatives.as_slice() {
        [] => format!(
            "this version has no {kind} at all: render it only where `.Capabilities.APIVersions.Has \"{api_version}\"`, or narrow `kubeVersion`"
        ),
        served if is_built_in => format!("use {} here, or choose by `.Capabilities.KubeVersion`", served.join(" or ")),
        served => format!("use {}, or add this version to the CRD", served.join(" or ")),
    };
    let unknown_group = (!is_built_in && (alternatives.is_empty() || is_defined)).then(|| group.to_owned());
    // A kind that is gone for good, or has yet to come, has its switch for the sake of other clusters.
    let is_elsewhere = alternatives.is_empty()
        && (api_version.contains("beta") || api_version.contains("alpha") || group.contains('.'));
    Fault { unknown_group, ..fault.fix(fix).excused(Excuse::Switch, is_elsewhere) }
}

/// With no CRD to go by, the server can still judge a third party's object's metadata, which it was sent as a ConfigMap's.
pub fn of_metadata(rendered: &Rendered, as_config_map: &Answer, sources: &Sources) -> Option<Fault> {
    let Answer::Refused(refusal) = as_config_map else { return None };
    let is_about_metadata = refusal.causes.iter().any(|cause| cause.field.starts_with("metadata"));
    let mut fault = rejected(rendered, refusal, None, false, sources).filter(|_| is_about_metadata)?;
    fault.finding.message = fault.finding.message.replacen("ConfigMap", rendered.kind(), 1);
    Some(fault.on(&rendered.object))
}

fn rejected(
    rendered: &Rendered,
    refusal: &Refusal,
    remedy: Option<Remedy>,
    has_old_layout: bool,
    sources: &Sources,
) -> Option<Fault> {
    // The object was valid as far as the storage. Whether its namesake is in the way is for the install to show.
    if refusal.reason == "AlreadyExists" {
        return None;
    }
    if remedy == Some(Remedy::AnotherCluster) {
        return Some(Fault::not_checked(format!("this cluster lacks what the object needs: {}", refusal.message)));
    }
    // A custom resource's refusal calls its root `<nil>`, and there also remarks that its CEL rules were skipped.
    let mut causes: Vec<FieldCause> = refusal
        .causes
        .iter()
        .filter(|cause| !cause.message.contains("some validation rules were not checked"))
        .map(|cause| FieldCause { field: cause.field.replace("<nil>", ""), message: cause.message.clone() })
        .collect();
    causes.sort_by(|a, b| a.field.cmp(&b.field));
    let field = causes.first().map(|cause| cause.field.clone()).unwrap_or_default();
    let fix = match () {
        () if has_old_layout => format!(
            "lay the object out as {} has it; some of its fields belong to another version or place",
            rendered.api_version()
        ),
        () if field.is_empty() => {
            "change the object as the server asks; a value of the wrong type often only lacks `quote` or `int`"
                .to_owned()
        }
        () => format!("change `{field}` as the server asks"),
    };
    let excuse = if has_old_layout { Excuse::None } else { excuses::for_refusal(rendered, refusal, remedy, sources) };
    let causes = if causes.len() > 1 { causes } else { Vec::new() };
    Some(Fault { causes, excuse, ..Fault::new(Rule::Rejected, &refusal.message).field(field).fix(fix) })
}

fn warned(rendered: &Rendered, warning: &str) -> Fault {
    if warning.contains(&format!("{} {} is deprecated", rendered.api_version(), rendered.kind())) {
        let successor =
            warning.split_once("; use ").map(|(_, successor)| format!("use {successor} wherever it is served"));
        let fix = successor.unwrap_or_else(|| "stop rendering it before it is removed".to_owned());
        return Fault::new(Rule::ApiDeprecated, warning).field("apiVersion").fix(fix);
    }
    Fault::new(Rule::ServerWarning, warning).fix("change the object as the warning says, or waive it")
}

/// The first version that will not serve an object's API, where the server announces one.
pub fn removed_in(trial: &Trial) -> Option<Minor> {
    let announced = |warning: &String| warning.split_once("unavailable in ")?.1.split('+').next()?.parse::<K8s>().ok();
    trial.created.warnings.iter().find_map(announced).map(|k8s| k8s.minor)
}
