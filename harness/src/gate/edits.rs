//! What a round of `--watch` knows from the one before: which files have changed, and which values show each.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::source::target::Target;
use super::variants::{Origin, RenderedVariant, Variant};
use crate::input::paths::real;
use crate::model::Locked;
use crate::model::values::Switch;

#[derive(Default)]
pub struct Edits {
    changed: Mutex<BTreeSet<PathBuf>>,
    /// By the template's path: the name and the switches of the first variant that rendered it.
    openers: Mutex<HashMap<PathBuf, (String, Vec<Switch>)>>,
}

fn folder_of(target: &Target) -> PathBuf {
    real(Path::new(&target.argument))
}

impl Edits {
    pub fn begin_round(&self, changed: BTreeSet<PathBuf>) {
        *self.changed.locked() = changed;
    }

    pub(super) fn remember<'v>(&self, target: &Target, variants: impl Iterator<Item = &'v RenderedVariant>) {
        let mut first = HashMap::new();
        for RenderedVariant { variant, render } in variants {
            render.iter().for_each(|rendered| _ = first.entry(&rendered.file).or_insert(variant));
        }
        let folder = folder_of(target);
        let opener = |(file, variant): (&String, &Variant)| {
            (folder.join(file), (variant.name.clone(), variant.switches.clone()))
        };
        self.openers.locked().extend(first.into_iter().map(opener));
    }

    /// The variants that show the changed files, beside the base. They are built anew, since the values may have
    /// changed too.
    pub(super) fn variants_for(&self, target: &Target, base: &Variant, listed: &[Variant]) -> Vec<Variant> {
        let (folder, openers) = (folder_of(target), self.openers.locked());
        let variant_for = |path: &PathBuf| match openers.get(path).filter(|_| path.starts_with(&folder)) {
            Some((_, switches)) if !switches.is_empty() => Some(base.with(switches.clone(), Origin::Switch)),
            Some((name, _)) => listed.iter().find(|own| own.name == *name).cloned(),
            None => listed.iter().find(|own| folder.join(&own.name) == *path).cloned(),
        };
        let mut names = BTreeSet::from([base.name.clone()]);
        self.changed.locked().iter().filter_map(variant_for).filter(|own| names.insert(own.name.clone())).collect()
    }
}
