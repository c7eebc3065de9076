//! A release and its surroundings, as they stand after a command.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::{After, Makers};
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::pod::PodTemplate;
use crate::model::pod::needs::Unmet;

/// A group, a version and a plural.
pub type ServedResource = (String, String, String);

pub struct Survey {
    pub after: After,
    /// The release's.
    pub namespace: String,
    /// The release's objects as they were sent, with its hooks and without its CRDs.
    pub objects: Vec<Value>,
    /// What the server has of the pods, Services and EndpointSlices beside them, and of the roles and ServiceAccounts
    /// that their bindings name.
    pub live: Vec<Value>,
    /// What the server says that the release's ServiceAccounts may do, as the rules of a role.
    pub grants: Vec<Value>,
    /// What keeps each workload's pods from starting.
    pub lacks: Vec<(ObjectId, Unmet)>,
    pub blocking_budgets: Vec<BlockingBudget>,
    /// What the bare server serves.
    pub served: Arc<BTreeSet<ServedResource>>,
    /// The Services that the API server could not call, which is a fact of its own.
    pub unreachable: Vec<ObjectId>,
    /// Of the same objects after a fresh install. What is wrong there too is no news.
    pub fresh: Option<Arc<Survey>>,
}

/// A PodDisruptionBudget that allows no eviction while all its pods are ready.
pub struct BlockingBudget {
    pub budget: Value,
    pub pods: u64,
    /// Another budget of the same pods. The server evicts no pod that has two.
    pub rival: Option<ObjectId>,
}

/// A hook whose pod could not start.
pub struct HookLack {
    pub hook: ObjectId,
    pub unmet: Unmet,
    /// None of the release's ordinary objects exists yet.
    pub is_before_the_install: bool,
}

/// A pod keeps what it read of this object before the upgrade.
pub struct StaleInput {
    pub workload: ObjectId,
    pub input: crate::model::pod::needs::Need,
    /// An annotation asks a controller such as Reloader to restart the pods.
    pub is_watched: bool,
}

/// After the upgrade a workload has a new PersistentVolumeClaim, and nothing uses the one that it had.
pub struct AbandonedClaim {
    pub workload: ObjectId,
    pub old: String,
    pub new: String,
}

/// A webhook configuration, an APIService or a policy's binding that outlives the uninstall, without what it relies on.
pub struct LeftCaller {
    pub caller: Value,
    /// What it stands in the way of.
    pub harm: String,
}

impl Survey {
    pub fn namespace_of<'a>(&'a self, object: &'a Value) -> &'a str {
        Some(object.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or(&self.namespace)
    }

    /// The release's objects of a kind in a group.
    pub fn own<'a>(&'a self, group: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        let is_meant = move |object: &&Value| {
            object["kind"] == kind && crate::model::object::group_of(object.text("/apiVersion")) == group
        };
        self.objects.iter().filter(is_meant)
    }

    /// The objects of a built-in kind in a namespace, the release's first.
    pub fn all_in<'a>(&'a self, namespace: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        let is_meant = move |object: &&Value| {
            object["kind"] == kind && object["apiVersion"] == "v1" && self.namespace_of(object) == namespace
        };
        self.objects.iter().chain(&self.live).filter(is_meant)
    }

    /// The release's workloads and pods in a namespace, whether or not they run here. Tests are left out.
    pub fn workloads_in<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = (&'a Value, PodTemplate<'a>)> {
        let own = self.objects.iter().filter(move |object| self.namespace_of(object) == namespace && !object.is_test());
        own.filter_map(|object| Some((object, PodTemplate::of(object)?)))
    }

    /// As `workloads_in`, and then the live pods, to which webhooks and operators may have added.
    pub fn pods_in<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = (&'a Value, PodTemplate<'a>)> {
        let live = self.live.iter().filter(move |pod| {
            pod.namespace() == namespace && !pod.is_terminating() && pod["spec"]["restartPolicy"] == "Always"
        });
        self.workloads_in(namespace).chain(live.filter_map(|pod| Some((pod, PodTemplate::of(pod)?))))
    }

    pub fn makers(&self) -> Makers<'_> {
        Makers { objects: self.objects.iter().collect(), grants: &self.grants }
    }
}
