mod apis;
mod bindings;
mod monitors;
mod policies;
mod routes;
mod services;

use super::shared::prelude::*;
use super::shared::surveys;

pub const RULE: Rule = Rule {
    id: "dangling-reference",
    severity: Severity::Error,
    meaning: "\
An object is accepted, and points at nothing. It is an error where a Service
selects no pod or has a named `targetPort` that no selected container has,
where an Ingress or a route names a missing Service or port, and where a
binding names a missing role, or the chart's ServiceAccount in the wrong
namespace. It is a warning for a StatefulSet's `serviceName`, a monitor's
selector or port, a NetworkPolicy's port, and a webhook rule or a role that
names only APIs which this version has removed.

There is no finding where the name or the label comes from the values, where
an operator could bring the pods or the Service, for the cluster's own roles,
or for a binding whose subjects are another program's.",
    advice: "\
Write both ends from one helper. The finding says what is there instead.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let families = [services::check, routes::check, bindings::check, monitors::check, policies::check, apis::check];
    surveys::news(fact, |survey| families.iter().flat_map(|check| check(survey, context)).collect())
}

fn warning(message: String) -> Fault {
    Fault::new(RULE, message).weighing(Severity::Warning)
}
