//! Tells the faults that only come of an object having been left out of an install.

use crate::gate::fault::Fault;
use crate::gate::rules::{dangling_reference, hpa_cannot_scale, missing_reference, no_pods, webhook_unreachable};
use crate::model::kinds;
use crate::model::object::Json;
use crate::model::rendered::{Rendered, pod_template};

/// `namespace` is the release's.
pub(in crate::gate) fn follows_from(fault: &Fault, missing: &Rendered, namespace: &str) -> bool {
    let (kind, is_named) = (missing.kind(), fault.message.contains(missing.object.name()));
    let could_make_any = !kinds::is_built_in(missing.group()) || missing.group().starts_with("rbac.");
    fault.object().is_some_and(|object| object.names_exactly(&missing.object, namespace))
        || (fault.rule == hpa_cannot_scale::RULE && is_named && pod_template(&missing.object).is_some())
        || (fault.rule == no_pods::RULE
            && is_named
            && ["ServiceAccount", "PriorityClass", "RuntimeClass"].contains(&kind))
        || (fault.rule == webhook_unreachable::RULE
            && ["Service", "Secret", "Deployment", "StatefulSet", "DaemonSet"].contains(&kind))
        || ([missing_reference::RULE, dangling_reference::RULE].contains(&fault.rule) && (is_named || could_make_any))
        || (fault.rule == dangling_reference::RULE
            && (pod_template(&missing.object).is_some() || ["Service", "PodSecurityPolicy"].contains(&kind)))
}
