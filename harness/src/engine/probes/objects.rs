//! Single objects: what the server says to them, and what it holds of them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::{PatchType, Request};
use crate::cluster::audit::Feed;
use crate::engine::steps::apply::apply;
use crate::engine::steps::target::{Target, not_served};
use crate::engine::steps::write::Writer;
use crate::engine::{Session, barrier, calls, inventory, nodes};
use crate::host::fingerprint;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::essence;
use crate::model::evidence::Trial;
use crate::model::object::{Json, group_of};
use crate::model::observation::{Answer, ApiCall, Exchange};
use crate::model::rendered::CRD;
use crate::model::step::ApplyMode;
use crate::model::version::K8s;

/// Labels the CRDs that stand in for a third party's.
pub(super) const STAND_IN: &str = "kubecompat/stand-in";

/// The audit log from some moment on.
pub struct PodCalls(Option<Feed>);

impl Session<'_> {
    /// Sends an object as a dry run, or with `really` for good.
    pub async fn write(&self, object: &Value, mode: ApplyMode, really: bool) -> Result<Exchange> {
        let target = match Target::as_written(self, object.clone()).await? {
            Ok(target) => target,
            Err(reference) => return Ok(not_served(reference)),
        };
        let writer = Writer::as_administrator(self).dry(!really);
        let exchange = apply(&writer, &target, mode).await?;
        writer.settle(&target, &exchange.answer).await.map(|()| exchange)
    }

    pub async fn trial(&self, object: &Value, server_side: bool, really: bool) -> Result<Trial> {
        let mut applied = None;
        if let Ok(target) = Target::as_written(self, object.clone()).await?
            && server_side
            && !object.name().is_empty()
        {
            let mut object = object.clone();
            if !target.resource.namespaced {
                object.remove("/metadata", "namespace");
            }
            let request = Request::patch(target.path(None), PatchType::Apply, &object).query("force", "true");
            applied = Some(self.api().send(request.dry_run(true)).await?)
                .filter(|response| !response.is_success())
                .map(|response| response.refusal());
        }
        let created = self.write(object, ApplyMode::Create, really).await?;
        let mut alternatives = Vec::new();
        if matches!(created.answer, Answer::NotServed) {
            let resources = self.api().all_resources().await?.into_iter();
            alternatives.extend(
                resources.filter(|resource| object["kind"] == resource.kind).map(|resource| resource.api_version),
            );
        }
        Ok(Trial { created, applied, alternatives })
    }

    pub async fn stored(&self, object: &Value) -> Result<Option<Value>> {
        let name =
            json!({ "apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"] });
        let Ok(target) = Target::as_written(self, name).await? else { return Ok(None) };
        let response = self.api().send(Request::get(target.path(None))).await?;
        Ok((response.is_success() && !object.name().is_empty()).then_some(response.body))
    }

    /// Whether an object would lie in the job's own namespace. One of a kind that is not served lies nowhere.
    pub async fn stays_inside(&self, object: &Value) -> Result<bool> {
        let target = Target::as_written(self, object.clone()).await?;
        Ok(target.is_ok_and(|target| target.resource.namespaced && target.namespace == self.namespace))
    }

    /// The groups that the API server serves by itself, and not through a CRD or another server.
    pub async fn built_in_groups(&self) -> Result<BTreeSet<String>> {
        let services = self.api().list("/apis/apiregistration.k8s.io/v1/apiservices").await?;
        let own = services
            .iter()
            .filter(|service| service["metadata"]["labels"]["kube-aggregator.kubernetes.io/automanaged"] == "onstart");
        Ok(own
            .map(|service| service.text("/spec/group"))
            .chain(["apiregistration.k8s.io"])
            .map(str::to_owned)
            .collect())
    }

    /// The objects that these own, once an operator has stopped changing them. It gets longer to act while they are
    /// not yet as hoped.
    pub async fn made_from(&self, owners: &[Value], is_as_hoped: impl Fn(&[Value]) -> bool) -> Result<Vec<Value>> {
        let timers = || [Duration::from_secs(2), Duration::from_secs(15)].map(Wait::up_to);
        let resources = inventory::removable_resources(self.api()).await?;
        let is_owner = |reference: &Value| {
            owners.iter().any(|owner| owner["kind"] == reference["kind"] && reference["name"] == owner.name())
        };
        let (wait, [mut quiet, mut patience], mut last) = (Wait::up_to(Duration::from_mins(1)), timers(), Vec::new());
        loop {
            let items = inventory::list(self.api(), &resources, "").await?.into_iter().map(|item| item.object);
            let made: Vec<Value> = items
                .filter(|object| object.items("/metadata/ownerReferences").iter().any(is_owner))
                .map(|object| essence::of(&object, false))
                .collect();
            if made != last {
                ([quiet, patience], last) = (timers(), made);
            }
            if (quiet.is_over() && is_as_hoped(&last)) || patience.is_over() || !wait.again().await {
                return Ok(last);
            }
        }
    }

    /// Each as its `apiVersion` and `kind`.
    pub async fn served_kinds(&self) -> Result<BTreeSet<(String, String)>> {
        Ok(self
            .api()
            .all_resources()
            .await?
            .into_iter()
            .map(|resource| (resource.api_version, resource.kind))
            .collect())
    }

    /// Adds a CRD that takes anything for each of these kinds, given as `apiVersion` and `kind`.
    pub async fn stand_in_for_kinds(&self, kinds: &BTreeSet<(String, String)>) -> Result<()> {
        let mut definitions: BTreeMap<(&str, &str), Vec<Value>> = BTreeMap::new();
        for (api_version, kind) in kinds {
            let versions = definitions.entry((group_of(api_version), kind)).or_default();
            let schema =
                json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
            versions.push(json!({ "name": api_version.rsplit('/').next(), "served": true, "storage": versions.is_empty(), "schema": schema }));
        }
        let create = definitions.into_iter().map(async |((group, kind), versions)| {
            let plural = format!("standin{}", fingerprint(kind));
            let definition = json!({
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": CRD,
                "metadata": {
                    "name": format!("{plural}.{group}"),
                    "labels": { STAND_IN: "" },
                    "annotations": { "api-approved.kubernetes.io": "unapproved, a stand-in" },
                },
                "spec": { "group": group, "scope": "Namespaced", "names": { "kind": kind, "plural": plural }, "versions": versions },
            });
            self.write(&definition, ApplyMode::Create, true).await
        });
        futures_util::future::try_join_all(create).await.map(drop)
    }

    /// Real nodes are waited for, and get those of the objects' images that the local engine has.
    pub async fn prepare_nodes<'o>(&self, objects: impl IntoIterator<Item = &'o Value>) -> Result<()> {
        nodes::wait_until_ready(self.cluster()).await?;
        for object in objects {
            nodes::load_images_of(self.cluster(), object).await?;
        }
        Ok(())
    }

    pub fn follow_pod_calls(&self) -> PodCalls {
        PodCalls(self.cluster().audit_feed())
    }

    /// The troubled requests of each ServiceAccount in the job's namespace.
    pub async fn pod_calls(&self, PodCalls(feed): &mut PodCalls) -> Result<Vec<(String, BTreeSet<ApiCall>)>> {
        let prefix = format!("system:serviceaccount:{}:", self.namespace);
        let mut by_account: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for event in feed.as_mut().map(|feed| feed.next(&prefix)).transpose()?.unwrap_or_default() {
            if let Some(account) = calls::user(&event).strip_prefix(&prefix).map(str::to_owned) {
                by_account.entry(account).or_default().push(event);
            }
        }
        let mut troubled = Vec::new();
        for (account, events) in by_account {
            troubled.push((account, calls::troubled(self.api(), &events).await?));
        }
        Ok(troubled)
    }

    /// The cluster is thrown away after this job.
    pub async fn upgrade_cluster(&self, to: K8s) -> Result<()> {
        self.lease.spoil();
        self.cluster().upgrade(to, self.programs).await?;
        barrier::controllers(self.cluster(), &self.namespace).await
    }
}
