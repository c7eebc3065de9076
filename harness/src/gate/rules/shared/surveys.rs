//! For the rules that judge a release as it stands after a command.

use serde_json::Value;

use super::prelude::*;

/// What `judge` finds in a survey and not after a fresh install of the same objects, told with the command.
pub fn news(fact: &Fact, judge: impl Fn(&Survey) -> Vec<Fault>) -> Vec<Fault> {
    let Fact::Survey(survey) = fact else { return Vec::new() };
    let known = survey.fresh.as_deref().map(&judge).unwrap_or_default();
    let is_new = |fault: &Fault| !known.iter().any(|old| old.object() == fault.object() && old.field == fault.field);
    let told = |fault: Fault| Fault { message: format!("{}{}", survey.after, fault.message), ..fault };
    judge(survey).into_iter().filter(is_new).map(told).collect()
}

/// The entries of a selector that a workload's pods do not have. Its controller adds some labels at run time.
pub fn unmatched<'s>(selector: &'s Value, workload: &Value, pod: PodTemplate) -> Vec<(&'s String, &'s Value)> {
    let is_added = |key: &str, value: &Value| match (workload.text("/kind"), key) {
        ("StatefulSet", "statefulset.kubernetes.io/pod-name") => value
            .text("")
            .rsplit_once('-')
            .is_some_and(|(name, ordinal)| name == workload.name() && ordinal.parse::<u32>().is_ok()),
        ("Job", "job-name" | "batch.kubernetes.io/job-name") => *value == workload.name(),
        ("StatefulSet", "apps.kubernetes.io/pod-index") | ("Job", "batch.kubernetes.io/job-completion-index") => true,
        _ => false,
    };
    selector.entries("").filter(|(key, value)| pod.labels()[key] != **value && !is_added(key, value)).collect()
}

/// Whether a Service, or a selector like a Service's, takes in a workload's pods.
pub fn takes_in(service: &Value, (workload, pod): (&Value, PodTemplate)) -> bool {
    let selector = &service["spec"]["selector"];
    selector.entries("").next().is_some()
        && service["spec"]["type"] != "ExternalName"
        && unmatched(selector, workload, pod).is_empty()
}

/// The name or number to which a Service's port leads.
pub fn target_of(port: &Value) -> &Value {
    Some(&port["targetPort"])
        .filter(|target| !target.is_null() && **target != "" && **target != 0)
        .unwrap_or(&port["port"])
}

/// A name or a number, as a message has it.
pub fn shown(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |name| format!("`{name}`"))
}
