//! Brings a cluster back to its starting inventory, and checks that it is.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::barrier;
use super::inventory::{self, Inventory, Item};
use crate::api::{Api, PatchType, Request, Resource};
use crate::cluster::Cluster;
use crate::host::wait::Wait;
use crate::model::Locked;
use crate::model::error::{Error, Result};
use crate::model::object::{Json, ObjectRef};

const LIMIT: Duration = Duration::from_secs(90);
const CRD: &str = "CustomResourceDefinition";

pub async fn sweep(cluster: &Cluster, baseline: &Inventory, job_namespaces: &BTreeSet<String>) -> Result<()> {
    let api = &cluster.api;
    let all = inventory::removable_resources(api).await?;
    let touched = || baseline.journal.locked().touched(api, &all);
    disarm(cluster, baseline, &touched()).await?;
    let wait = Wait::up_to(LIMIT);
    loop {
        let mut kinds = touched();
        let items = inventory::list(api, &kinds, "").await?;
        let damaged = baseline.first_damaged(&kinds, &items).cloned();
        let mut leftovers: Vec<Item> = items.into_iter().filter(|item| !baseline.holds(item)).collect();
        if leftovers.is_empty() {
            if let Some(name) = damaged {
                return Err(Error::environment(format!("a job changed its {name}")));
            }
            baseline.journal.locked().clear();
            return Ok(());
        }
        // Until these kinds are clear, the others need not be listed again.
        kinds.retain(|kind| leftovers.iter().any(|item| item.resource == *kind));
        while let Some(first) = leftovers.iter().min_by_key(|item| item.resource.kind == "Namespace") {
            remove(api, &leftovers, job_namespaces).await?;
            wait.again_for(format!("{} to go", ObjectRef::of(&first.object))).await?;
            leftovers =
                inventory::list(api, &kinds, "").await?.into_iter().filter(|item| !baseline.holds(item)).collect();
        }
    }
}

/// Takes away whatever would stand in the way of listing and deleting, now that the programs behind it are gone.
async fn disarm(cluster: &Cluster, baseline: &Inventory, touched: &[Resource]) -> Result<()> {
    let api = &cluster.api;
    let in_the_way = |kind: &&Resource| {
        kind.group() == barrier::ADMISSION_GROUP || [CRD, "APIService"].contains(&kind.kind.as_str())
    };
    let kinds: Vec<Resource> = touched.iter().filter(in_the_way).cloned().collect();
    let mut removed = BTreeSet::new();
    for item in inventory::list(api, &kinds, "").await?.iter().filter(|item| !baseline.holds(item)) {
        if item.resource.kind == CRD {
            if item.object.text("/spec/conversion/strategy") == "Webhook" {
                let no_converter = json!({ "spec": { "conversion": { "strategy": "None", "webhook": null } } });
                api.send(Request::patch(item.path(), PatchType::Merge, &no_converter)).await?;
            }
        } else if !item.is_the_servers() {
            delete(api, item).await?;
            removed.insert(item.resource.kind.clone());
        }
    }
    barrier::admission(cluster, removed.iter().map(String::as_str)).await
}

async fn remove(api: &Api, leftovers: &[Item], job_namespaces: &BTreeSet<String>) -> Result<()> {
    let of_kind = |kind: &'static str| leftovers.iter().filter(move |item| item.resource.kind == kind);
    // A namespace that is being deleted takes nothing new, so controllers cannot put back what goes next.
    let namespaces = of_kind("Namespace").map(|namespace| {
        let holds_finalizers = |item: &Item| item.object.namespace() == namespace.object.name() && has_finalizers(item);
        let may_force = job_namespaces.contains(namespace.object.name()) && !leftovers.iter().any(holds_finalizers);
        delete_namespace(api, namespace, may_force)
    });
    stream::iter(namespaces).buffer_unordered(8).try_collect::<()>().await?;
    let is_content =
        |item: &&Item| ![CRD, "Namespace"].contains(&item.resource.kind.as_str()) && !item.is_the_servers();
    let contents: Vec<&Item> = leftovers.iter().filter(is_content).collect();
    if !contents.is_empty() {
        return stream::iter(contents).map(|item| delete(api, item)).buffer_unordered(8).try_collect().await;
    }
    // CRDs go last and keep their finalizer: without it, their old objects would come back with the next such CRD.
    for definition in of_kind(CRD).filter(|item| !item.object.is_terminating()) {
        api.send(Request::delete(definition.path())).await?;
    }
    Ok(())
}

fn has_finalizers(item: &Item) -> bool {
    !item.object.items("/metadata/finalizers").is_empty()
}

/// The controller waits five seconds and then asks for every kind, and it could empty a namesake made meanwhile. So a
/// job's namespace, whose name never returns, is forced out. Its objects can still be deleted then, but not patched.
async fn delete_namespace(api: &Api, namespace: &Item, force: bool) -> Result<()> {
    if !namespace.object.is_terminating() {
        delete(api, namespace).await?;
    }
    if force {
        api.send(Request::delete(format!("{}/events", namespace.path()))).await?;
        let finalized =
            json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace.object.name() } });
        api.send(Request::replace(format!("{}/finalize", namespace.path()), &finalized)).await?;
    }
    Ok(())
}

async fn delete(api: &Api, item: &Item) -> Result<()> {
    api.send(Request::delete_without_grace(item.path())).await?;
    if has_finalizers(item) {
        api.send(Request::drop_finalizers(item.path())).await?;
    }
    Ok(())
}
