//! Says what an upgrade has changed, from the release's objects before it and after it. All here is pure.

mod diff;
mod exposure;
mod levelling;
mod rights;
#[cfg(test)]
mod tests;
mod workloads;

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use self::levelling::Leveller;
use super::facts::{Held, Transition};
use crate::model::changes::{Effects, Fate, ObjectChange, UpgradeRecord};
use crate::model::first_few;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::rendered::{Noise, Render, Rendered};
use crate::redact::Masker;

pub struct Comparison<'a> {
    pub transition: &'a Transition,
    /// All that the chart renders, including what could not be installed.
    pub render: &'a Render,
    pub noise: Option<&'a Noise>,
    /// The chart's `version` and `appVersion`, each before and after. Plain manifests have none.
    pub versions: Vec<[Value; 2]>,
    /// The release's.
    pub namespace: &'a str,
    /// Hides credentials and the user's values.
    pub mask: &'a dyn Fn(&str) -> String,
}

/// One object, before and after.
#[derive(Clone, Copy)]
struct Pair<'a> {
    before: Option<&'a Held>,
    after: Option<&'a Held>,
}

impl<'a> Pair<'a> {
    fn latest(self) -> &'a Value {
        self.after.or(self.before).map_or(&Value::Null, |own| &own.sent)
    }

    fn stored(self) -> [&'a Value; 2] {
        [self.before, self.after].map(|own| own.map_or(&Value::Null, |own| &own.stored))
    }
}

impl<'a> Comparison<'a> {
    pub fn record(&self) -> UpgradeRecord {
        let (Transition { before, after, .. }, pairs) = (self.transition, self.pairs());
        let mut masker = Masker::new([], Vec::new());
        before.objects.iter().chain(&after.objects).for_each(|own| masker.learn(&own.stored));
        let shown = diff::Shown { masker: &masker, mask: self.mask };
        let rights = rights::changes(&self.staying(&pairs), before, after, self.namespace);

        let leveller = Leveller { versions: &self.versions, ignores_checksums: false };
        let is_configuration = |pair: &&Pair| ["ConfigMap", "Secret"].contains(&pair.latest().text("/kind"));
        let is_the_same = |pair: &Pair| self.change(*pair, &leveller, &shown).is_none();
        // A checksum covers the version labels of its ConfigMap too.
        let leveller =
            Leveller { ignores_checksums: pairs.iter().filter(is_configuration).all(is_the_same), ..leveller };

        let mut record = UpgradeRecord::default();
        for pair in pairs {
            let label = pair.latest().label();
            let mut effects = Effects::default();
            if !self.is_kept(pair) {
                effects.restarts.extend(workloads::restarts(pair.stored()).then(|| label.clone()));
                effects.images = workloads::images(&label, pair.stored());
                effects.exposure = exposure::changes(&label, pair.stored());
            }
            if let Some(mut change) = self.change(pair, &leveller, &shown) {
                let own = rights.iter().filter(|right| right.through.contains(&label)).map(|right| &right.words);
                let mut consequences: Vec<String> = own.chain(&effects.exposure).map(|own| shown.text(own)).collect();
                consequences.extend((!effects.restarts.is_empty()).then(|| "its pods restart".to_owned()));
                change.summary =
                    [change.summary].into_iter().chain(first_few(consequences)).collect::<Vec<_>>().join("; ");
                record.changes.push(change);
            }
            record.effects.join(effects);
        }
        record.effects.rights = rights.into_iter().map(|right| right.words).collect();
        record.left_out = self.left_out();
        let Effects { restarts, rights, exposure, images } = &mut record.effects;
        for lines in [restarts, rights, exposure, images, &mut record.left_out] {
            *lines = lines.iter().map(|line| shown.text(line)).collect();
        }
        record
    }

    fn left_out(&self) -> BTreeSet<String> {
        let is_missing = |own: &Rendered| {
            let is_it = |held: &Held| ObjectId::of(&held.sent).names_exactly(&own.object, self.namespace);
            let has_a_steady_name = !self.noise.is_some_and(|noise| noise.has_random_name(own));
            has_a_steady_name && own.is_in_manifest() && !self.transition.after.objects.iter().any(is_it)
        };
        self.render.iter().filter(|own| is_missing(own)).map(|own| own.object.label()).collect()
    }

    fn pairs(&self) -> Vec<Pair<'a>> {
        let Transition { before, after, .. } = self.transition;
        let mut earlier: Vec<&Held> = before.objects.iter().collect();
        let mut take =
            |is_it: &dyn Fn(&Value) -> bool| Some(earlier.remove(earlier.iter().position(|own| is_it(&own.sent))?));
        let by_name = |now: &'a Held| {
            let id = ObjectId::of(&now.sent);
            Pair { before: take(&|old| id.names_exactly(old, self.namespace)), after: Some(now) }
        };
        let mut pairs: Vec<Pair> = after.objects.iter().map(by_name).collect();
        // A hook's name often holds the revision, the version or a random part.
        for pair in pairs.iter_mut().filter(|pair| pair.before.is_none() && pair.latest().is_hook()) {
            let now = pair.latest();
            let has_random_name = self.random_fields(now).contains("/metadata/name");
            pair.before = take(&|old| old.is_hook() && levelling::are_one_hook(old, now, has_random_name));
        }
        // An object that was left out of the install, since the server rejects it, has not left the chart.
        let is_left_out = |old: &&Held| {
            let id = ObjectId::of(&old.sent);
            self.render.iter().any(|own| own.is_in_manifest() && id.names_exactly(&own.object, self.namespace))
        };
        pairs.extend(
            earlier.into_iter().filter(|old| !is_left_out(old)).map(|old| Pair { before: Some(old), after: None }),
        );
        pairs
    }

    fn is_kept(&self, pair: Pair) -> bool {
        pair.after.is_none() && self.transition.kept.contains(&ObjectId::of(pair.latest()))
    }

    /// The objects that count before the upgrade, and those that count after it.
    fn staying(&self, pairs: &[Pair<'a>]) -> [Vec<&'a Value>; 2] {
        let later = |pair: &Pair<'a>| if self.is_kept(*pair) { pair.before } else { pair.after };
        [
            pairs.iter().filter_map(|pair| pair.before).map(|own| &own.stored).collect(),
            pairs.iter().filter_map(later).map(|own| &own.stored).collect(),
        ]
    }

    /// The JSON pointers of what differs from one render to the next.
    fn random_fields(&self, object: &Value) -> HashSet<String> {
        let id = ObjectId::of(object);
        let by_kind = || {
            self.render
                .iter()
                .find(|own| own.kind() == id.kind && self.noise.is_some_and(|noise| noise.has_random_name(own)))
        };
        let rendered = self.render.iter().find(|own| id.names_exactly(&own.object, self.namespace)).or_else(by_kind);
        self.noise.zip(rendered).and_then(|(noise, own)| noise.of(own)).cloned().unwrap_or_default()
    }

    fn change(&self, pair: Pair, leveller: &Leveller, shown: &diff::Shown) -> Option<ObjectChange> {
        let (object, random) = (pair.latest(), self.random_fields(pair.latest()));
        let whole = || shown.object(&levelling::plain(object, &random));
        let (change, summary, diff) = match (pair.before, pair.after) {
            (Some(before), Some(after)) => {
                let (summary, diff) = shown.between(leveller.level(before, after, &random)?)?;
                (Fate::Changed, summary, Some(diff))
            }
            (None, _) => {
                let summary = if object.is_hook() { "a new hook runs at the upgrade" } else { "it is created" };
                (Fate::Added, summary.to_owned(), Some(diff::unified(None, Some(&whole()))))
            }
            _ if self.is_kept(pair) => {
                (Fate::Changed, "it leaves the release, and stays in the cluster".to_owned(), None)
            }
            _ => {
                let summary = match () {
                    () if self.versions.is_empty() => "it leaves the manifests, so a tool that prunes deletes it",
                    () if object.is_hook() => "the hook no longer runs at an upgrade",
                    () => "it is deleted",
                };
                (Fate::Removed, summary.to_owned(), Some(diff::unified(Some(&whole()), None)))
            }
        };
        let namespace = Some(object.namespace()).filter(|own| !["", self.namespace].contains(own));
        let (object, namespace) = (shown.text(&object.label()), namespace.map(|own| shown.text(own)));
        Some(ObjectChange { change, object, namespace, summary, diff, k8s: BTreeSet::new() })
    }
}
