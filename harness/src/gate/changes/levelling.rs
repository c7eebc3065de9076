//! Takes out of a comparison what is no change of the chart: version labels, random values and controllers' writes.

use std::collections::HashSet;

use serde_json::Value;

use crate::gate::facts::Held;
use crate::model::compare::{self, ChangeKind};
use crate::model::normalize;
use crate::model::object::Json;
use crate::model::path::FieldPath;
use crate::model::pattern;

const RANDOM: &str = "[random]";
/// These hold a version whatever it is, so they cover a dependency's too.
const VERSION_LABELS: [&str; 3] = ["helm.sh/chart", "chart", "app.kubernetes.io/version"];
/// Controllers and injectors write these in their own time. They count only where the chart changes them.
const SET_BY_OTHERS: [&str; 5] = ["replicas", "caBundle", "secrets", "finalizers", "volumeName"];

pub struct Leveller<'a> {
    pub versions: &'a [[Value; 2]],
    pub ignores_checksums: bool,
}

/// An object without what the server and Helm add to each, and with a mark in place of each random value.
pub fn plain(object: &Value, random: &HashSet<String>) -> Value {
    let mut object = compare::as_storable(&normalize::without_status(object));
    for key in ["meta.helm.sh/release-name", "meta.helm.sh/release-namespace"] {
        object.remove("/metadata/annotations", key);
    }
    if object["metadata"]["annotations"].as_object().is_some_and(|own| own.is_empty()) {
        object.remove("/metadata", "annotations");
    }
    if object.get("aggregationRule").is_some() {
        object.remove("", "rules");
    }
    for pointer in random {
        if let Some(value) = object.pointer_mut(&pointer.replacen("/stringData/", "/data/", 1)) {
            *value = RANDOM.into();
        }
    }
    object
}

/// Whether two hooks differ in name only by a revision, a version or a random last part.
pub fn are_one_hook(a: &Value, b: &Value, has_random_name: bool) -> bool {
    let varying = pattern(r"[-.]v?\d[\d.-]*$");
    let stem = |hook: &Value| varying.replace(hook.name(), "").into_owned();
    let random_stem = |hook: &Value| hook.name().rsplit_once('-').map(|(start, end)| (start.to_owned(), end.len()));
    a["kind"] == b["kind"] && (stem(a) == stem(b) || (has_random_name && random_stem(a) == random_stem(b)))
}

impl Leveller<'_> {
    /// Both stored forms, made equal wherever they differ for no reason of the chart's. None where the chart has not
    /// changed what it sends.
    pub fn level(&self, before: &Held, after: &Held, random: &HashSet<String>) -> Option<[Value; 2]> {
        let sent = self.levelled([&before.sent, &after.sent], random);
        if compare::changes(&sent[0], &sent[1]).is_empty() {
            return None;
        }
        let mut stored = self.levelled([&before.stored, &after.stored], random);
        for change in compare::changes(&stored[0], &stored[1]) {
            let is_anothers = |path: &FieldPath| {
                let [was, now] = sent.each_ref().map(|own| own.pointer(&path.pointer()));
                path.keys().next_back().is_some_and(|key| SET_BY_OTHERS.contains(&key)) && was == now
            };
            if let Some(pointer) = change.path.prefixes().find(is_anothers).map(|path| path.pointer())
                && let Some((parent, key)) = pointer.rsplit_once('/')
            {
                stored.iter_mut().for_each(|object| drop(object.remove(parent, key)));
            }
        }
        Some(stored)
    }

    fn levelled(&self, objects: [&Value; 2], random: &HashSet<String>) -> [Value; 2] {
        let [mut before, after] = objects.map(|object| plain(object, random));
        for change in compare::changes(&before, &after) {
            if let ChangeKind::Replaced(Value::String(was), Value::String(now)) = &change.kind
                && self.is_noise(&change.path, was, now, objects)
                && let Some(value) = before.pointer_mut(&change.path.pointer())
            {
                *value = now.as_str().into();
            }
        }
        [before, after]
    }

    fn is_noise(&self, path: &FieldPath, was: &str, now: &str, [before, after]: [&Value; 2]) -> bool {
        let keys: Vec<&str> = path.keys().collect();
        let is_a_hooks_name = after.is_hook() && was == before.name() && now == after.name();
        is_a_hooks_name
            || match keys[..] {
                [.., "labels", key] if VERSION_LABELS.contains(&key) => true,
                [.., "annotations", _] if self.ignores_checksums && is_a_checksum(was) && is_a_checksum(now) => true,
                [.., "labels" | "annotations", _] => self.is_a_bump(was, now),
                _ => false,
            }
    }

    fn is_a_bump(&self, was: &str, now: &str) -> bool {
        // A label may hold no `+`, so charts write `_`.
        let spelt = |version: &Value| {
            let text = version.as_str().map_or_else(|| version.to_string(), str::to_owned);
            text.trim_start_matches('v').replace('+', "_")
        };
        let (was, now) = (was.replace('+', "_"), now.replace('+', "_"));
        let bumped = |[from, to]: &[Value; 2]| was.replace(&spelt(from), &spelt(to));
        self.versions.iter().filter(|[from, _]| !spelt(from).is_empty()).any(|versions| bumped(versions) == now)
    }
}

pub fn is_a_checksum(text: &str) -> bool {
    text.len() >= 32 && text.chars().all(|c| c.is_ascii_hexdigit())
}
