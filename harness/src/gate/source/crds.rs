//! Reads the catalog's CRDs, each file once in a run, and tells which of them a chart could want.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use tokio::sync::Mutex;

use super::target::Target;
use crate::input;
use crate::model::catalog::{self, CATALOG, Entry};
use crate::model::error::Result;
use crate::model::event::Events;
use crate::model::pattern;
use crate::programs::crds::{CrdFiles, is_as_pinned};

/// A group and a kind.
pub type GroupKind = (&'static str, &'static str);

pub struct RealCrd {
    pub object: Value,
    /// As a finding names it.
    pub release: String,
}

pub struct RealCrds {
    files: CrdFiles,
    events: Events,
    /// By path. A file that cannot be had holds none.
    read: Mutex<HashMap<&'static str, Vec<Arc<RealCrd>>>>,
    has_missed_any: AtomicBool,
}

impl RealCrds {
    pub fn new(files: CrdFiles, events: &Events) -> Self {
        Self { files, events: events.clone(), read: Mutex::default(), has_missed_any: false.into() }
    }

    pub fn files(&self) -> &CrdFiles {
        &self.files
    }

    /// Whether a file that should have been there could not be had.
    pub fn has_missed_any(&self) -> bool {
        self.has_missed_any.load(Ordering::Relaxed)
    }

    /// None where it cannot be had, which leaves the kind to a stand-in.
    pub async fn get(&self, (group, kind): GroupKind) -> Option<Arc<RealCrd>> {
        let (entry, mut read) = (catalog::entry_for(group, kind)?, self.read.lock().await);
        if !read.contains_key(entry.path) {
            let crds = self.read_file(entry).await.inspect_err(|error| self.events.note(error.to_string()));
            self.has_missed_any.fetch_or(crds.is_err(), Ordering::Relaxed);
            read.insert(entry.path, crds.unwrap_or_default());
        }
        let defines =
            |crd: &&Arc<RealCrd>| crd.object["spec"]["group"] == group && crd.object["spec"]["names"]["kind"] == kind;
        read[entry.path].iter().find(defines).cloned()
    }

    async fn read_file(&self, entry: &Entry) -> Result<Vec<Arc<RealCrd>>> {
        let Some(path) = self.files.get(entry).await? else { return Ok(Vec::new()) };
        let source = input::source::read(&path)?;
        let release =
            if is_as_pinned(entry, &source.text) { entry.release() } else { format!("{} from --crds", entry.product) };
        let real = |mut object: Value| {
            drop_descriptions(&mut object["spec"]);
            Arc::new(RealCrd { object, release: release.clone() })
        };
        Ok(input::yaml::documents(&source)?
            .iter()
            .map(|document| document.to_json())
            .filter(Value::is_object)
            .map(real)
            .collect())
    }
}

/// They are most of a CRD's size, which the server and Helm would pay for at every install.
pub fn drop_descriptions(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, value| key != "description" || !value.is_string());
            fields.values_mut().for_each(drop_descriptions);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_descriptions),
        _ => {}
    }
}

/// The groups in which the chart or its earlier release has CRDs of its own, even under a switch.
pub fn own_groups(target: &Target) -> BTreeSet<String> {
    let earlier = target.earlier().map(|earlier| input::chart::text_of(&earlier.path).crd_groups);
    target.chart().map(|chart| chart.text.crd_groups.clone()).into_iter().chain(earlier).flatten().collect()
}

/// The kinds that a chart's text may render, or ask `.Capabilities` about.
pub fn mentioned_in(text: &str) -> BTreeSet<GroupKind> {
    let code: String =
        text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(|line| [line, "\n"]).collect();
    let mut mentioned = BTreeSet::new();
    for entries in CATALOG.chunk_by(|a, b| a.group == b.group) {
        let group = entries[0].group;
        let escaped = regex::escape(group);
        if !code.contains(group) || !pattern(&format!(r#"[\s"']{escaped}/v\d"#)).is_match(&code) {
            continue;
        }
        let kinds = || entries.iter().flat_map(Entry::kinds);
        let is_named =
            |kind: &&str| pattern(&format!(r#"(?m)(^\s{{0,2}}kind: *["']?|{escaped}/\w+/){kind}\b"#)).is_match(&code);
        let named: Vec<&str> = kinds().filter(is_named).collect();
        // Any one of a group's kinds answers a question about the whole group.
        let any = kinds().take(usize::from(named.is_empty() && code.contains("APIVersions")));
        mentioned.extend(named.into_iter().chain(any).map(|kind| (group, kind)));
    }
    mentioned
}

#[cfg(test)]
mod tests {
    use super::mentioned_in;

    #[test]
    fn a_kind_is_mentioned_by_a_template_or_a_question_and_not_by_a_comment_or_an_annotation() {
        let kinds = |text: &str| Vec::from_iter(mentioned_in(text).into_iter().map(|(_, kind)| kind));
        assert_eq!(kinds("apiVersion: monitoring.coreos.com/v1\nkind: PodMonitor\n"), ["PodMonitor"]);
        assert_eq!(kinds(r#"{{ if .Capabilities.APIVersions.Has "cert-manager.io/v1/Issuer" }}"#), ["Issuer"]);
        assert_eq!(kinds(r#"{{ if .Capabilities.APIVersions.Has "keda.sh/v1alpha1" }}"#), ["ScaledObject"]);
        assert!(kinds("# apiVersion: cert-manager.io/v1\n cert-manager.io/issuer: a\nkind: Certificate").is_empty());
    }
}
