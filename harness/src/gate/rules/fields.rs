//! `field-dropped` and `gitops-drift`: how the stored object departs from the one that was sent.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Fault, admission};
use crate::model::compare::{self, Change, ChangeKind};
use crate::model::evidence::Trial;
use crate::model::object::{Json, is_blank, is_zero};
use crate::model::observation::Written;
use crate::model::path::FieldPath;
use crate::model::rendered::Rendered;
use crate::model::rule::Rule;
use crate::model::{essence, list};

pub fn compare(rendered: &Rendered, written: &Written, trial: &Trial) -> Vec<Fault> {
    let [sent, stored] =
        [&written.sent, &written.stored].map(|object| compare::as_storable(&essence::of(object, false)));
    let (mut faults, mut told) = (Vec::new(), BTreeSet::new());
    for Change { path, kind } in compare::changes(&sent, &stored) {
        let drift = |message: String, fix: &str| Fault::new(Rule::GitopsDrift, message).field(&path).fix(fix);
        let fault = match kind {
            ChangeKind::Removed(value) if !says_nothing(&value) => dropped(&path, &stored, trial),
            ChangeKind::ZeroOmitted(_) if written.unknown_zeroes.contains(&path) => dropped(&path, &stored, trial),
            _ if rendered.is_hook() => continue,
            ChangeKind::Reordered(order) => drift(
                format!(
                    "the server stores the items of `{path}` in the order {order:?}, so a GitOps tool never sees the object in sync"
                ),
                "write the items in that order",
            ),
            ChangeKind::Replaced(was, is) if !says_nothing(&was) && rendered.kind() != "Secret" => {
                drift(format!("`{path}` is sent as {was} and stored as {is}"), "write it as the server stores it")
            }
            _ => continue,
        };
        // A large CRD repeats one field in hundreds of places.
        let name = fault.finding.field.as_deref().and_then(|field| field.rsplit('.').next()).map(str::to_owned);
        if told.insert((fault.rule(), name)) {
            faults.push(fault);
        }
    }
    faults
}

fn says_nothing(value: &Value) -> bool {
    let mut parts = value.entries("").map(|(_, value)| value).chain(value.items(""));
    is_blank(value) || is_zero(value) || ((value.is_object() || value.is_array()) && parts.all(says_nothing))
}

/// Names the topmost field that is gone, and not each value below it.
fn dropped(path: &FieldPath, stored: &Value, trial: &Trial) -> Fault {
    let field =
        path.prefixes().find(|prefix| stored.pointer(&prefix.pointer()).is_none()).unwrap_or_else(|| path.clone());
    // From 1.25 the server names each field that its schema lacks. Before, it only tells whether there is one.
    let unknown: Vec<&String> =
        trial.created.warnings.iter().filter(|warning| warning.starts_with("unknown field")).collect();
    let name = format!("{}\"", field.keys().next_back().unwrap_or_default());
    let is_in_the_schema = if unknown.is_empty() {
        !admission::has_undeclared_field(trial)
    } else {
        !unknown.iter().any(|warning| warning.ends_with(&name))
    };
    let fix = match trial.mutators.as_slice() {
        _ if !is_in_the_schema => "check its name and place; if only later versions have it, render it for those alone".to_owned(),
        [] => "the field is spelt right, and its feature gate is off on this version: render it only where it is kept, or turn the gate on in a profile".to_owned(),
        webhooks => format!(
            "the field is spelt right: either the webhook {} removes it, as one built with an older client library does, or its feature gate is off",
            list(webhooks)
        ),
    };
    let strictly = if is_in_the_schema { "" } else { "; a server-side apply, as by Helm 4, rejects the object" };
    Fault::new(Rule::FieldDropped, format!("the object is accepted, but `{field}` is not stored{strictly}"))
        .field(&field)
        .fix(fix)
}
