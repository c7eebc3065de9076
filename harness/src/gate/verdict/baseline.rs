//! Holds a job's findings against those of its baseline: which are new, which exist already, and which are gone.

use std::collections::BTreeSet;

use crate::gate::rules::{api_not_served, rejected, render_failed};
use crate::model::baseline::{Status, TracedCause};
use crate::model::finding::{Finding, Sighting};
use crate::model::rule::Severity;
use crate::model::verdict::GateRecord;

fn causes(sighting: &Sighting) -> &[TracedCause] {
    sighting.trace.as_ref().map_or(&[], |trace| &trace.causes)
}

fn given(sighting: &Sighting) -> Option<&str> {
    sighting.trace.as_ref()?.given.as_deref()
}

/// The job's sightings, each with its status. One that an unfinished baseline lacks gets none.
pub fn with_status(record: &GateRecord) -> Vec<Sighting> {
    let Some(baseline) = &record.baseline else { return record.sightings.clone() };
    let compared = |own: &Sighting| {
        let earlier: Vec<&Sighting> = baseline.sightings.iter().filter(|old| is_as_bad(old, own)).collect();
        let today: Vec<&Sighting> = record.sightings.iter().filter(|other| is_as_bad(other, own)).collect();
        let new: Vec<_> = causes(own).iter().filter(|cause| !is_among(cause, &earlier, &today)).collect();
        let (is_existing, mut own) = (new.is_empty() && own.trace.is_some(), own.clone());
        if new.len() < causes(&own).len() {
            own.finding.new_causes = new.iter().map(|cause| cause.words.clone()).collect();
        }
        own.finding.status =
            if is_existing { Some(Status::Existing) } else { baseline.unfinished.is_none().then_some(Status::New) };
        own
    };
    record.sightings.iter().map(compared).collect()
}

/// A fault that has come out from behind a switch, or that was only a warning, now strikes users who had no trouble.
fn is_as_bad(old: &Sighting, own: &Sighting) -> bool {
    let strikes_the_same_users = given(own).is_none() || given(old) == Some("") || given(old) == given(own);
    old.finding.k8s == own.finding.k8s && old.finding.severity >= own.finding.severity && strikes_the_same_users
}

fn places<'s>(sightings: impl IntoIterator<Item = &'s Sighting>, mark: &str) -> BTreeSet<&'s str> {
    let all = sightings.into_iter().flat_map(causes);
    all.filter(|cause| cause.mark == mark).map(|cause| cause.place.as_str()).collect()
}

/// Each of the baseline's places accounts for one of today's, so the same fault in a further place is new.
fn is_among(cause: &TracedCause, earlier: &[&Sighting], today: &[&Sighting]) -> bool {
    let (then, now) = (places(earlier.iter().copied(), &cause.mark), places(today.iter().copied(), &cause.mark));
    let is_foretold = cause.foretold_by.iter().any(|mark| !places(earlier.iter().copied(), mark).is_empty());
    let mut moved = now.difference(&then).take(then.difference(&now).count());
    is_foretold || then.contains(cause.place.as_str()) || moved.any(|place| *place == cause.place)
}

/// For the note on a template that gave no object.
pub fn status_of_unrendered(record: &GateRecord, finding: &Finding) -> Option<Status> {
    let baseline = record.baseline.as_ref()?;
    let is_old = finding.file.as_ref().is_some_and(|file| baseline.unrendered.contains(file));
    Some(if is_old { Status::Existing } else { Status::New })
}

/// What the baseline's renders and dry runs show, and today's no longer do.
pub fn fixed(record: &GateRecord) -> Vec<&Sighting> {
    let has_looked = record.unrendered.is_some() && !record.is_narrowed;
    let Some(baseline) = record.baseline.as_ref().filter(|own| has_looked && own.unfinished.is_none()) else {
        return Vec::new();
    };
    let is_gone = |old: &&Sighting| {
        old.trace.as_ref().is_some_and(|trace| trace.step.is_none())
            && old.finding.severity > Severity::Note
            && causes(old).iter().all(|cause| places(&record.sightings, &cause.mark).is_empty())
            && !record.sightings.iter().any(|own| own.finding.id == old.finding.id || may_hide(own, old))
    };
    baseline.sightings.iter().filter(is_gone).collect()
}

/// A fault that is only out of sight has not been fixed.
fn may_hide(own: &Sighting, old: &Sighting) -> bool {
    let (own, old) = (&own.finding, &old.finding);
    let keeps_it_out =
        own.rule == api_not_served::RULE || (own.rule == rejected::RULE && old.rule != api_not_served::RULE);
    (own.rule == render_failed::RULE && own.variants == old.variants) || (keeps_it_out && own.object == old.object)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Each cause is written as its mark, and after an `@` its place.
    fn error(causes: &[&str], more: Value) -> Value {
        let cause = |text: &&str| {
            let (mark, place) = text.split_once('@').unwrap_or((text, ""));
            json!({ "mark": mark, "place": place, "words": mark })
        };
        let mut own = json!({
            "id": causes[0], "rule": "field-dropped", "severity": "error", "k8s": ["1.34"], "message": causes[0],
            "helm": [], "profiles": [], "variants": ["defaults"], "object": "Service/web",
            "trace": { "causes": Value::from_iter(causes.iter().map(cause)), "given": "" },
        });
        json_patch::merge(&mut own, &more);
        own
    }

    fn plain(causes: &[&str]) -> Value {
        error(causes, json!({}))
    }

    fn record(then: &[Value], now: &[Value]) -> GateRecord {
        serde_json::from_value(json!({ "sightings": now, "unrendered": [], "baseline": { "sightings": then } }))
            .unwrap()
    }

    fn existing(then: &[Value], now: &[Value]) -> Vec<bool> {
        with_status(&record(then, now)).iter().map(|own| own.finding.is_existing()).collect()
    }

    #[test]
    fn a_second_cause_is_new_and_one_less_is_not() {
        let found = with_status(&record(&[plain(&["a"])], &[plain(&["a", "b"])])).remove(0).finding;
        assert_eq!((found.status, found.new_causes), (Some(Status::New), vec!["b".to_owned()]));
        assert_eq!(existing(&[plain(&["a", "b"])], &[plain(&["b"])]), [true]);
    }

    #[test]
    fn a_fault_may_move_and_may_not_multiply() {
        assert_eq!(existing(&[plain(&["a@0"])], &[plain(&["a@1"])]), [true]);
        assert_eq!(existing(&[plain(&["a@1"])], &[plain(&["a@0"]), plain(&["a@1"])]), [false, true]);
        assert_eq!(existing(&[plain(&["a@0"])], &[plain(&["a@1"]), plain(&["a@2"])]), [true, false]);
    }

    #[test]
    fn a_fault_that_strikes_more_users_is_new() {
        let behind_a_switch = error(&["a"], json!({ "trace": { "given": null } }));
        assert_eq!(existing(std::slice::from_ref(&behind_a_switch), &[plain(&["a"])]), [false]);
        assert_eq!(existing(&[plain(&["a"])], &[behind_a_switch]), [true]);
        assert_eq!(existing(&[error(&["a"], json!({ "severity": "warning" }))], &[plain(&["a"])]), [false]);
        assert_eq!(existing(&[error(&["a"], json!({ "k8s": ["1.33"] }))], &[plain(&["a"])]), [false]);
    }

    #[test]
    fn what_is_only_out_of_sight_is_not_fixed() {
        let count = |now: &[Value]| fixed(&record(&[plain(&["a"])], now)).len();
        assert_eq!((count(&[]), count(&[plain(&["b"])]), count(&[plain(&["a@moved"])])), (1, 1, 0));
        assert_eq!(count(&[error(&["b"], json!({ "rule": "rejected" }))]), 0);
        assert_eq!(count(&[error(&["b"], json!({ "rule": "render-failed", "object": null }))]), 0);
    }
}
