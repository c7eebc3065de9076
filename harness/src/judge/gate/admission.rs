//! What the server's answers to one object amount to: `api-not-served`, `rejected`, `api-deprecated` and
//! `server-warning`, or else the rules about its fields.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Excuse, Fault, Sources, excuses, fields};
use crate::model::evidence::Trial;
use crate::model::list;
use crate::model::observation::{Answer, Refusal};
use crate::model::rendered::Rendered;
use crate::model::rule::Rule;
use crate::model::version::{K8s, Minor};

const UNDECLARED: &str = "field not declared in schema";

/// The faults of an object that is created, as Helm 3 and kubectl do it. `groups` are those of the bare server.
pub fn when_created(rendered: &Rendered, trial: &Trial, groups: &BTreeSet<String>, sources: &Sources) -> Vec<Fault> {
    let mut faults = match &trial.created.answer {
        Answer::NotServed => vec![not_served(rendered, trial, groups)],
        Answer::Refused(refusal) => {
            rejected(rendered, refusal, has_undeclared_field(trial), sources).into_iter().collect()
        }
        Answer::Written(written) => fields::compare(rendered, written),
        _ => Vec::new(),
    };
    // The warning about an unknown field says nothing that its rule does not.
    let warnings = trial.created.warnings.iter().filter(|warning| !warning.starts_with("unknown field"));
    faults.extend(warnings.map(|warning| warned(rendered, warning)));
    faults.into_iter().map(|fault| fault.about(rendered.label())).collect()
}

/// Where a server-side apply refuses what a create does not.
pub fn when_applied(rendered: &Rendered, trial: &Trial, sources: &Sources) -> Option<Fault> {
    let is_created = matches!(trial.created.answer, Answer::Written(_));
    let fault = rejected(rendered, trial.applied.as_ref().filter(|_| is_created)?, true, sources)?;
    let (cause, field) = (&fault.finding.message, applied_field(&fault.finding.message));
    let fix = match () {
        () if cause.contains("duplicate entries") => {
            "list each name or port once: Helm 4 applies server-side, which refuses repeats"
        }
        () if cause.contains(UNDECLARED) => "remove the field, or move it to where this version has it",
        () => "change the object as the server asks: Helm 4 applies server-side, which is stricter",
    };
    Some(Fault { excuse: Excuse::None, ..fault.about(rendered.label()).field(field).fix(fix) })
}

fn applied_field(message: &str) -> String {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[ \n]\.([a-zA-Z][^ ]*): ").expect("a built-in pattern is valid"));
    FIELD.captures(message).map(|found| found[1].to_owned()).unwrap_or_default()
}

pub fn has_undeclared_field(trial: &Trial) -> bool {
    trial.applied.as_ref().is_some_and(|refusal| refusal.message.contains(UNDECLARED))
}

/// Helm 3 checks objects against an old server's schema itself.
pub fn refused_by_helm(rendered: &Rendered, trial: &Trial, words: &str) -> Fault {
    let field = trial.applied.as_ref().map(|refusal| applied_field(&refusal.message)).unwrap_or_default();
    Fault::new(Rule::Rejected, words)
        .about(rendered.label())
        .field(field)
        .fix("remove the field, or move it to where this version has it")
}

fn not_served(rendered: &Rendered, trial: &Trial, groups: &BTreeSet<String>) -> Fault {
    let (group, kind) = (rendered.group(), rendered.kind());
    let fix = match trial.alternatives.as_slice() {
        [] => format!(
            "this version has no {kind} at all: render it only where `.Capabilities.APIVersions.Has \"{}\"`, or narrow `kubeVersion`",
            rendered.api_version()
        ),
        served => format!("use {} here, or choose by `.Capabilities.KubeVersion`", list(served).replace(", ", " or ")),
    };
    let fault = Fault::new(Rule::ApiNotServed, format!("the server does not serve {} {kind}", rendered.api_version()));
    let unknown_group = (group.contains('.') && !groups.contains(group)).then(|| group.to_owned());
    // A kind that is gone for good has its switch for the sake of old clusters. A misspelt one never existed.
    let is_retired = trial.alternatives.is_empty()
        && (rendered.api_version().contains("beta") || rendered.api_version().contains("alpha") || group.contains('.'));
    Fault { unknown_group, ..fault.field("apiVersion").fix(fix).excused(Excuse::Switch, is_retired) }
}

fn rejected(rendered: &Rendered, refusal: &Refusal, has_old_layout: bool, sources: &Sources) -> Option<Fault> {
    // The object was valid as far as the storage, where the gate's own copy of it stood in the way.
    if refusal.reason == "AlreadyExists" {
        return None;
    }
    if excuses::blames_the_cluster(&refusal.message) {
        return Some(Fault::not_checked(format!("this cluster lacks what the object needs: {}", refusal.message)));
    }
    let field = refusal.causes.iter().map(|cause| cause.field.as_str()).min().unwrap_or_default();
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
    let excuse = if has_old_layout { Excuse::None } else { excuses::for_refusal(rendered, refusal, sources) };
    Some(Fault::new(Rule::Rejected, &refusal.message).field(field).fix(fix).excused(excuse, true))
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
