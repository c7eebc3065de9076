//! What an upgrade that went through did: `upgrade-loses-data`, `upgrade-differs`, `crd-not-upgraded` and
//! `unstable-render`.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::Fault;
use crate::model::compare::{self, Change, ChangeKind};
use crate::model::evidence::{ReadBack, Stored};
use crate::model::object::Json;
use crate::model::path::FieldPath;
use crate::model::rendered::{CRD, Render, Rendered};
use crate::model::rule::{Rule, Severity};
use crate::model::{essence, list};

pub fn lost_data(before: &[Value], after: &[Value]) -> Vec<Fault> {
    let is_hook = |object: &Value| object["metadata"]["annotations"].get("helm.sh/hook").is_some();
    let is_gone = |object: &&Value| after.iter().all(|kept| kept["metadata"]["uid"] != object["metadata"]["uid"]);
    // A hook is made anew on purpose, which only matters where something else lives in it.
    let lost: Vec<&Value> = before
        .iter()
        .filter(is_gone)
        .filter(|object| !is_hook(object) || [CRD, "PersistentVolumeClaim"].contains(&object.text("/kind")))
        .collect();
    let went_with_its_crd = |object: &Value| {
        lost.iter().any(|other| other["kind"] == CRD && other["spec"]["names"]["kind"] == object["kind"])
    };
    let fault = |object: &&Value| {
        let message = if object["kind"] == CRD {
            format!("the upgrade deletes it, and with it every {}", object.text("/spec/names/kind"))
        } else {
            "the upgrade deletes it".to_owned()
        };
        Fault::new(Rule::UpgradeLosesData, message)
            .on(object)
            .fix("keep it in the templates under the same name, or first ship a release that gives it `helm.sh/resource-policy: keep`")
    };
    lost.iter().filter(|object| !went_with_its_crd(object)).map(fault).collect()
}

/// What an independent render holds and a fresh install stores, but the upgraded release does not. Addresses and
/// random passwords fall away, since no two renders share them.
pub fn differences(render: &Render, fresh: &[Stored], upgraded: &[Stored]) -> Vec<Fault> {
    let mut faults = Vec::new();
    for rendered in render {
        let is_it = |other: &&Stored| {
            other.sent.label() == rendered.label() && other.sent.namespace() == rendered.object.namespace()
        };
        let (Some(Stored { stored: ReadBack::Found(fresh), .. }), Some(upgraded)) =
            (fresh.iter().find(is_it), upgraded.iter().find(is_it))
        else {
            continue;
        };
        let stored = match &upgraded.stored {
            ReadBack::Found(stored) => stored,
            ReadBack::Absent => {
                faults.push(differs(&rendered.object, &[], "it is missing after the upgrade"));
                continue;
            }
            ReadBack::Unreadable(refusal) => {
                let fault = differs(
                    &rendered.object,
                    &[],
                    &format!("after the upgrade it cannot be read: {}", refusal.message),
                );
                faults.push(
                    fault.fix("keep the conversion webhook answering for each version in which objects are stored"),
                );
                continue;
            }
        };
        let paths = |object: &Value| {
            lacking(&rendered.object, object).into_iter().map(|change| change.path).collect::<BTreeSet<_>>()
        };
        let (unsteady, meant) = (paths(fresh), paths(&upgraded.sent));
        let counts = |change: &Change| {
            let is_meant = matches!(change.kind, ChangeKind::Replaced(..)) && meant.contains(&change.path);
            !unsteady.contains(&change.path) && !is_meant && change.path.pointer() != "/spec/replicas"
        };
        let paths: Vec<FieldPath> =
            lacking(&rendered.object, stored).into_iter().filter(counts).map(|change| change.path).collect();
        faults.extend(
            (!paths.is_empty())
                .then(|| differs(&rendered.object, &paths, "after the upgrade it lacks what a fresh install has")),
        );
    }
    faults
}

/// The objects that an operator made have no render, so only what is missing counts.
pub fn operators_differences(fresh: &[Value], upgraded: &[Value]) -> Vec<Fault> {
    let difference = |fresh: &Value| {
        let Some(upgraded) = upgraded.iter().find(|other| other.label() == fresh.label()) else {
            return fresh.text("/metadata/generateName").is_empty().then(|| {
                differs(fresh, &[], "the operator makes it after a fresh install, but not after the upgrade")
            });
        };
        let is_missing = |change: &Change| {
            matches!(change.kind, ChangeKind::Removed(_))
                && !change.path.keys().any(|key| ["ownerReferences", "clusterIPs", "secrets"].contains(&key))
        };
        let paths: Vec<FieldPath> =
            lacking(fresh, upgraded).into_iter().filter(is_missing).map(|change| change.path).collect();
        (!paths.is_empty()).then(|| {
            differs(fresh, &paths, "after the upgrade the operator leaves it without what a fresh install gives it")
        })
    };
    let fix = "have the operator update the objects that it finds, and allow its role to";
    fresh.iter().filter_map(difference).map(|fault| fault.fix(fix)).collect()
}

/// For an operator that made nothing from the samples. Where the earlier release's did, it cannot manage without what
/// it is forbidden: to create, if it got that far, else any call.
pub fn weigh_idle_operator(faults: &mut Vec<Fault>, made_before: &[Value]) {
    let forbidden = faults.iter_mut().filter(|fault| fault.rule() == Rule::CallForbidden && !made_before.is_empty());
    let (creates, others): (Vec<_>, Vec<_>) = forbidden.partition(|fault| fault.finding.message.contains(": create "));
    for Fault { finding, .. } in if creates.is_empty() { others } else { creates } {
        finding.severity = Severity::Error;
        let why = "the earlier release makes objects from the samples, and this one makes none; ";
        finding.fix.get_or_insert_default().insert_str(0, why);
    }
    faults.push(Fault::not_checked("after a fresh install the operator made no object that a sample owns"));
}

fn lacking(wanted: &Value, found: &Value) -> Vec<Change> {
    let [wanted, found] = [wanted, found].map(|object| compare::as_storable(&essence::of(object, false)));
    let mut changes = compare::changes(&wanted, &found);
    changes.retain(|change| !matches!(change.kind, ChangeKind::Added(_) | ChangeKind::Reordered(_)));
    changes
}

fn differs(object: &Value, paths: &[FieldPath], message: &str) -> Fault {
    let fields = if paths.is_empty() { String::new() } else { format!(": {}", list(paths.iter().take(5))) };
    Fault::new(Rule::UpgradeDiffers, format!("{message}{fields}"))
        .on(object)
        .field(list(paths.first()))
        .fix("Helm 3 merges lists by one key, so 53/TCP and 53/UDP count as one item; rename the object, or have it replaced, when such a list changes")
}

pub fn stale_definitions(old: &Render, new: &Render) -> Vec<Fault> {
    let fault =
        |rendered: &Arc<Rendered>| {
            let message = match old.iter().find(|old| old.identity() == rendered.identity()) {
                Some(old) if old.object["spec"] == rendered.object["spec"] => return None,
                Some(_) => "it has changed, and Helm never upgrades what is under `crds/`",
                None => "it is new, and Helm installs what is under `crds/` only with a new release",
            };
            Some(Fault::new(Rule::CrdNotUpgraded, message).on(&rendered.object).fix(
                "tell users to apply it before they upgrade, or ship CRDs as templates or in a chart of their own",
            ))
        };
    new.iter().filter_map(fault).collect()
}

/// Both hold the same Secrets, in the same order.
pub fn altered_secrets(before: &[Option<Value>], after: &[Option<Value>]) -> Vec<Fault> {
    let fault = |(before, after): (&Option<Value>, &Option<Value>)| {
        let (before, after) = before.as_ref().zip(after.as_ref())?;
        let keys: Vec<&String> =
            before.entries("/data").filter(|(key, value)| after["data"][key] != **value).map(|(key, _)| key).collect();
        let fault = Fault::new(Rule::UnstableRender, format!("an upgrade with no change alters {}", list(&keys)));
        Some(
            fault
                .on(before)
                .field(format!("data.{}", keys.first()?))
                .fix("reuse the stored value through `lookup`, or let users name a Secret of their own"),
        )
    };
    before.iter().zip(after).filter_map(fault).collect()
}
