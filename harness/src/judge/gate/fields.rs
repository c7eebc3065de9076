//! `field-dropped` and `gitops-drift`: how the stored object departs from the one that was sent.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Fault;
use crate::model::compare::{self, Change, ChangeKind};
use crate::model::essence;
use crate::model::object::{Json, is_blank, is_zero};
use crate::model::observation::Written;
use crate::model::path::FieldPath;
use crate::model::rendered::Rendered;
use crate::model::rule::Rule;

pub fn compare(rendered: &Rendered, written: &Written) -> Vec<Fault> {
    let [sent, stored] =
        [&written.sent, &written.stored].map(|object| compare::as_storable(&essence::of(object, false)));
    let (mut faults, mut told) = (Vec::new(), BTreeSet::new());
    for Change { path, kind } in compare::changes(&sent, &stored) {
        let drift = |message: String, fix: &str| Fault::new(Rule::GitopsDrift, message).field(&path).fix(fix);
        let fault = match kind {
            ChangeKind::Removed(value) if !says_nothing(&value) => dropped(&path, &stored),
            ChangeKind::ZeroOmitted(_) if written.unknown_zeroes.contains(&path) => dropped(&path, &stored),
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
fn dropped(path: &FieldPath, stored: &Value) -> Fault {
    let field =
        path.prefixes().find(|prefix| stored.pointer(&prefix.pointer()).is_none()).unwrap_or_else(|| path.clone());
    Fault::new(Rule::FieldDropped, format!("the object is accepted, but `{field}` is not stored"))
        .field(&field)
        .fix("check its name and place; if this version lacks it or has its feature gate off, render it only where it is kept")
}
