//! Every object in a cluster. Leftovers are found this way, since programs and controllers make objects too.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::journal::Journal;
use crate::api::{Api, Resource};
use crate::cluster::Cluster;
use crate::host::fingerprint;
use crate::host::wait::Wait;
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::object::{Json, ObjectRef};
use crate::model::rendered::CRD;

const LISTS_AT_ONCE: usize = 8;

pub struct Item {
    pub resource: Resource,
    pub object: Value,
}

impl Item {
    pub fn uid(&self) -> &str {
        self.object.text("/metadata/uid")
    }

    fn version(&self) -> &str {
        self.object.text("/metadata/resourceVersion")
    }

    pub fn path(&self) -> String {
        self.resource.path(self.object.namespace(), self.object.name())
    }

    /// Whether it is the APIService that the server keeps for a CRD's group, and removes with the last such CRD.
    pub fn is_the_servers(&self) -> bool {
        self.object["metadata"]["labels"].get("kube-aggregator.kubernetes.io/automanaged").is_some()
    }

    /// Stands for all of the object that a job could change and another could notice.
    fn content(&self) -> String {
        let mut object = self.object.clone();
        let metadata = object.remove("", "metadata").unwrap_or_default();
        object.remove("", "status");
        // These two are rewritten by the control plane itself.
        if object.get("aggregationRule").is_some() {
            object.remove("", "rules");
        }
        if self.resource.kind == "Lease" {
            return String::new();
        }
        fingerprint(&format!(
            "{object}{}{}{}",
            metadata["labels"], metadata["annotations"], metadata["deletionTimestamp"]
        ))
    }
}

/// The resources whose objects can be listed and deleted, each in one version. Events are no state.
pub async fn removable_resources(api: &Api) -> Result<Vec<Resource>> {
    let mut seen = HashSet::new();
    let mut resources = api.all_resources().await?;
    resources.retain(|r| {
        r.can("list") && r.can("delete") && r.kind != "Event" && seen.insert((r.group().to_owned(), r.plural.clone()))
    });
    Ok(resources)
}

/// The objects of these resources in a namespace, or with an empty one in the whole cluster.
pub async fn list(api: &Api, resources: &[Resource], namespace: &str) -> Result<Vec<Item>> {
    let lists = resources.iter().map(|resource| async move {
        let objects = api.list(&resource.collection(namespace)).await?;
        Ok(objects.into_iter().map(|object| Item { resource: resource.clone(), object }).collect::<Vec<_>>())
    });
    let mut items: Vec<Item> = stream::iter(lists).buffered(LISTS_AT_ONCE).try_concat().await?;
    // Some kinds are served by two groups.
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.uid().to_owned()));
    Ok(items)
}

/// What a cluster holds by itself.
pub struct Inventory {
    /// By uid.
    entries: BTreeMap<String, Entry>,
    /// The names of the CRDs that came later, and are to stay all the same.
    spared: BTreeSet<String>,
    pub journal: Mutex<Journal>,
}

struct Entry {
    name: ObjectRef,
    plural: String,
    /// While the object has this one, its content need not be looked at.
    version: String,
    /// None for an object that its owner may replace at any time, such as a pod of the cluster's DNS.
    content: Option<String>,
}

impl Inventory {
    /// Leaves out whatever lies in or mentions a job's namespace. The controllers of a new cluster may still be
    /// filling it, so this looks until two looks agree.
    pub async fn baseline(cluster: &Cluster, job_namespaces: &BTreeSet<String>) -> Result<Self> {
        let (api, mut journal) = (&cluster.api, Journal::from_now(cluster));
        let resources = removable_resources(api).await?;
        let is_a_jobs = |item: &Item| {
            let text = if job_namespaces.is_empty() { String::new() } else { item.object.to_string() };
            job_namespaces.iter().any(|namespace| text.contains(namespace))
        };
        let entry = |item: &Item| {
            let content = item.object.items("/metadata/ownerReferences").is_empty().then(|| item.content());
            (
                item.uid().to_owned(),
                Entry {
                    name: ObjectRef::of(&item.object),
                    plural: item.resource.plural.clone(),
                    version: item.version().to_owned(),
                    content,
                },
            )
        };
        let wait = Wait::up_to(Duration::from_mins(1));
        let mut last: Option<BTreeMap<String, Entry>> = None;
        loop {
            let (jobs, own): (Vec<Item>, Vec<Item>) = list(api, &resources, "").await?.into_iter().partition(is_a_jobs);
            jobs.iter().for_each(|item| journal.note(&item.resource.plural));
            let now = own.iter().map(entry).collect();
            if last.is_some_and(|last| contents(&last).eq(contents(&now))) {
                return Ok(Self { entries: now, spared: BTreeSet::new(), journal: journal.into() });
            }
            last = Some(now);
            wait.again_for("the new cluster to come to rest").await?;
        }
    }

    /// Whether an object is the cluster's own, or made by one of the cluster's own controllers from what is.
    pub fn holds(&self, item: &Item) -> bool {
        let is_own = |owner: &Value| owner["controller"] == true && self.entries.contains_key(owner.text("/uid"));
        self.entries.contains_key(item.uid())
            || item.object.items("/metadata/ownerReferences").iter().any(is_own)
            || self.is_spared(item)
    }

    fn is_spared(&self, item: &Item) -> bool {
        let is_of_its_group =
            |name: &String| name.split_once('.').is_some_and(|(_, own)| item.object["spec"]["group"] == own);
        match item.resource.kind.as_str() {
            CRD => self.spared.contains(item.object.name()),
            "APIService" => item.is_the_servers() && self.spared.iter().any(is_of_its_group),
            _ => false,
        }
    }

    /// Has sweeps leave just these CRDs, though not their objects.
    pub fn spare(&mut self, names: BTreeSet<String>) {
        if !self.spared.is_subset(&names) {
            ["customresourcedefinitions", "apiservices"].iter().for_each(|plural| self.journal.locked().note(plural));
        }
        self.spared = names;
    }

    /// From now on only leftovers count, and no change to these objects.
    pub fn forget_contents(&mut self) {
        self.entries.values_mut().for_each(|entry| entry.content = None);
    }

    /// One of the cluster's own objects that is gone from, or changed in, a listing of these kinds.
    pub fn first_damaged(&self, kinds: &[Resource], items: &[Item]) -> Option<&ObjectRef> {
        let now: BTreeMap<&str, &Item> = items.iter().map(|item| (item.uid(), item)).collect();
        let is_damaged = |(uid, entry): &(&String, &Entry)| {
            let differs = |content: &String| {
                now.get(uid.as_str()).is_none_or(|item| item.version() != entry.version && item.content() != *content)
            };
            kinds.iter().any(|kind| kind.plural == entry.plural) && entry.content.as_ref().is_some_and(differs)
        };
        self.entries.iter().find(is_damaged).map(|(_, entry)| &entry.name)
    }
}

fn contents(entries: &BTreeMap<String, Entry>) -> impl Iterator<Item = (&String, &Option<String>)> {
    entries.iter().map(|(uid, entry)| (uid, &entry.content))
}
