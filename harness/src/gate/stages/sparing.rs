//! Decides what an install can do without sending.
//!
//! A large CRD takes Helm and the server longer than all other objects together. One life cycle sends each for real,
//! and other values that render the very same CRD would only repeat that.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::cluster::TestCluster;
use crate::gate::source::target::ReadyChart;
use crate::gate::variants::{Origin, Variant};
use crate::model::Locked;
use crate::model::object::Json;
use crate::model::pattern;
use crate::model::rendered::{CRD, Render, Rendered};

/// Smaller ones are not worth a copy of the chart.
const LEAST_BYTES: usize = 16 << 10;
/// Helm keeps a release in a Secret, which holds 1 MiB. The rest is for the error of our estimate.
const ROOM_IN_THE_RECORD: usize = 900 << 10;

#[derive(Clone, Default)]
pub struct Spared {
    /// Those of `crds/`, which are there before the install, as Helm would have them before it renders.
    pub standing: Render,
    /// Those of templates, which nothing else in the release needs.
    pub left_out: Render,
    /// The chart is installed without these: the templates of `left_out`, and files that nothing reads.
    pub files: BTreeSet<String>,
}

/// What is known of a chart once its base has been rendered.
pub struct Sparer {
    /// The base's CRDs whose templates can be taken out of the chart.
    removable: Render,
    /// Such as a README or a changelog, which Helm packs into each of its writes of the release.
    unread: BTreeSet<String>,
    in_the_base: HashSet<u64>,
    /// How much more than the base a release may hold and still surely fit into its record.
    spare_bytes: usize,
    /// By a CRD's digest: the first variant to have it, which sends it.
    senders: Mutex<HashMap<u64, String>>,
}

/// Real pods, served programs and samples use the CRDs. An earlier release and prerequisites may bring others.
fn may_spare(cluster: &TestCluster, origin: Origin) -> bool {
    let config = &cluster.target().config;
    let has_users = cluster.has_real_nodes || !config.serve.is_empty() || !config.samples.is_empty();
    cluster.capabilities().is_disposable
        && config.from.is_none()
        && config.prerequisites.is_empty()
        && !(has_users && origin <= Origin::Ci)
}

/// A converter's CA is written into its CRD, and a hook's is Helm's to send again.
fn is_plain(own: &Rendered) -> bool {
    own.kind() == CRD && own.object.pointer("/spec/conversion/webhook").is_none() && !own.is_hook()
}

/// All of `crds/` among these objects, or none.
pub fn standing(cluster: &TestCluster, origin: Origin, objects: &Render) -> Render {
    let (own, mut names): (Render, _) =
        (objects.iter().filter(|own| own.is_in_crds_folder()).cloned().collect(), HashSet::new());
    let are_distinct = objects.iter().filter(|own| own.kind() == CRD).all(|crd| names.insert(crd.object.name()));
    let may_stand = may_spare(cluster, origin) && are_distinct && own.iter().all(|crd| is_plain(crd));
    if may_stand { own } else { Render::new() }
}

impl Sparer {
    pub fn new(chart: &ReadyChart, base_name: &str, base: &Render) -> Self {
        let asks = pattern(r"\{\{[^}]*\b(APIVersions|lookup)\b[^}]*");
        let questions: Vec<&str> = asks.find_iter(&chart.text.published).map(|found| found.as_str()).collect();
        let serves_others = pattern(r"\{\{[^}]*\b(define|block|set|unset|merge\w*|mustMerge\w*)\b");
        let is_removable = |crd: &&Arc<Rendered>| {
            let (group, name) = (crd.object.text("/spec/group"), crd.file.rsplit('/').next().unwrap_or_default());
            is_plain(crd)
                && !crd.is_in_crds_folder()
                && !questions.iter().any(|own| own.contains(group) || own.contains(CRD))
                && !chart.text.published.contains(&format!("{name}\""))
                && std::fs::read_to_string(chart.current.join(&crd.file))
                    .is_ok_and(|text| !serves_others.is_match(&text))
        };
        let mut removable: Render = base.iter().filter(is_removable).cloned().collect();
        if bytes_of(removable.iter()) < LEAST_BYTES {
            removable.clear();
        }
        let reads_files = chart.may_use(".Files") || chart.may_use("\"Files\"");
        let names = chart.current.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let unread = names.filter_map(|name| name.into_string().ok()).filter(|name| !reads_files && !is_helms(name));
        Self {
            senders: Mutex::new(removable.iter().map(|crd| (crd.digest, base_name.to_owned())).collect()),
            removable,
            unread: unread.collect(),
            in_the_base: base.iter().map(|own| own.digest).collect(),
            spare_bytes: ROOM_IN_THE_RECORD.saturating_sub(record_size(chart, base)),
        }
    }

    /// `accepted` are the variant's objects that the server takes. `has_the_usual_crds` tells that Helm would take just
    /// those of them from `crds/`.
    pub fn of(&self, cluster: &TestCluster, variant: &Variant, accepted: &Render, has_the_usual_crds: bool) -> Spared {
        if variant.is_base || !may_spare(cluster, variant.origin) {
            return Spared::default();
        }
        let standing = if has_the_usual_crds { standing(cluster, variant.origin, accepted) } else { Render::new() };
        if !self.surely_fits(accepted) {
            return Spared { standing, ..Spared::default() };
        }
        let left_out = self.left_out(variant, accepted);
        let files = left_out.iter().map(|crd| &crd.file).chain(&self.unread).cloned().collect();
        Spared { standing, left_out, files }
    }

    /// A smaller release could hide that the whole one is too large for its record.
    fn surely_fits(&self, accepted: &Render) -> bool {
        let is_new = |own: &&Arc<Rendered>| {
            !self.in_the_base.contains(&own.digest)
                && !self.removable.iter().any(|crd| crd.file == own.file && crd.object["spec"] == own.object["spec"])
        };
        // Manifests shrink to less than a third.
        bytes_of(accepted.iter().filter(is_new)) / 3 < self.spare_bytes
    }

    /// The gate's own combinations are narrowed down where they fail, and each part then has to send the CRD again.
    fn has_another_sender(&self, crd: &Rendered, variant: &Variant) -> bool {
        let mut senders = self.senders.locked();
        if variant.origin < Origin::Mixture {
            senders.entry(crd.digest).or_insert_with(|| variant.name.clone());
        }
        senders.get(&crd.digest).is_some_and(|sender| *sender != variant.name)
    }

    fn left_out(&self, variant: &Variant, accepted: &Render) -> Render {
        let is_unused = |crd: &Arc<Rendered>| {
            let kind = &crd.object["spec"]["names"]["kind"];
            is_plain(crd)
                && self.removable.iter().any(|known| known.file == crd.file)
                && self.has_another_sender(crd, variant)
                && !accepted.iter().any(|own| crd.defines(own) || own.object["spec"]["scaleTargetRef"]["kind"] == *kind)
        };
        let unused: Render = accepted.iter().filter(|own| is_unused(own)).cloned().collect();
        let count_in = |objects: &Render, file: &String| objects.iter().filter(|own| own.file == *file).count();
        unused.iter().filter(|crd| count_in(&unused, &crd.file) == count_in(accepted, &crd.file)).cloned().collect()
    }
}

/// For a name in a chart's directory.
fn is_helms(name: &str) -> bool {
    ["templates", "crds", "charts"].contains(&name)
        || ["Chart.", "values.", "requirements."].iter().any(|start| name.starts_with(start))
}

fn bytes_of<'r>(objects: impl Iterator<Item = &'r Arc<Rendered>>) -> usize {
    objects.map(|own| own.object.to_string().len()).sum()
}

/// A record is the top chart's files in base64 and the manifest, gzipped and put in base64 again.
fn record_size(chart: &ReadyChart, base: &Render) -> usize {
    let is_own = |entry: &walkdir::DirEntry| entry.depth() != 1 || entry.file_name() != "charts";
    let files = walkdir::WalkDir::new(&chart.current).into_iter().filter_entry(is_own).flatten();
    let files = files.filter_map(|entry| std::fs::read(entry.path()).ok()).map(|own| BASE64_STANDARD.encode(own));
    let manifest = base.iter().filter(|own| !own.is_in_crds_folder()).map(|own| format!("{:#}", own.object));
    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    let written = files.chain(manifest).try_for_each(|text| packed.write_all(text.as_bytes()));
    written.and_then(|()| packed.finish()).map_or(usize::MAX, |packed| packed.len() * 4 / 3)
}
