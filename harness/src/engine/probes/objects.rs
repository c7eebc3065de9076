//! Single objects: what the server says to them, and what it holds of them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::api::{CRDS_PATH, PatchType, Request};
use crate::cluster::audit::Feed;
use crate::cluster::existing::Made;
use crate::engine::steps::apply::apply;
use crate::engine::steps::target::{Target, not_served};
use crate::engine::steps::write::Writer;
use crate::engine::{Session, barrier, calls, inventory, nodes, settle};
use crate::host::wait::Wait;
use crate::host::{fingerprint, random_hex};
use crate::model::caller::may_be_asked_about;
use crate::model::error::{Error, Result};
use crate::model::evidence::{ReadBack, Remedy, Trial};
use crate::model::kinds::ApiKind;
use crate::model::object::{Json, group_of, is_namespace_name};
use crate::model::observation::{Answer, ApiCall, Exchange, Refusal};
use crate::model::rendered::CRD;
use crate::model::step::ApplyMode;
use crate::model::version::{K8s, Minor};
use crate::model::{Locked, addresses, essence};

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

    pub async fn trial(&self, object: &Value, mode: ApplyMode, really: bool) -> Result<Trial> {
        let applied = self.try_server_side(object).await?;
        let created = self.write(object, mode, really).await?;
        let mut trial = Trial { created, applied, served: BTreeSet::new(), remedy: None, mutators: Vec::new() };
        match &trial.created.answer {
            Answer::NotServed => trial.served = self.served_kinds().await?,
            Answer::Refused(refusal) if refusal.reason != "AlreadyExists" => {
                trial.remedy = self.remedy(object, refusal).await?
            }
            // Only a sample is applied with the user's real webhooks behind their Services.
            Answer::Written(_) if mode == ApplyMode::Client => trial.mutators = self.mutators_of(object).await?,
            _ => {}
        }
        Ok(trial)
    }

    /// The refusal of a server-side dry run.
    async fn try_server_side(&self, object: &Value) -> Result<Option<Refusal>> {
        let Ok(target) = Target::as_written(self, object.clone()).await? else { return Ok(None) };
        if object.name().is_empty() {
            return Ok(None);
        }
        match self
            .api()
            .send(
                Request::patch(target.path(None), PatchType::Apply, &target.body())
                    .query("force", "true")
                    .dry_run(true),
            )
            .await
        {
            Ok(response) => Ok((!response.is_success()).then(|| response.refusal())),
            // 1.18 panics on such a request for an APIService. No Helm applies server-side before 1.21.
            Err(_) if self.cluster().minor() < Minor(21) && self.api().is_ready().await => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Asks the server again without what it may have objected to, so that no wording has to be recognised.
    async fn remedy(&self, object: &Value, refusal: &Refusal) -> Result<Option<Remedy>> {
        let again = async |changed: &Value| match self.write(changed, ApplyMode::Create, false).await?.answer {
            Answer::Refused(refusal) if refusal.reason != "AlreadyExists" => Ok(Some(refusal)),
            _ => Ok(None),
        };
        let lacks_its_namespace = refusal.code == 404
            && is_namespace_name(object.namespace())
            && self.api().send(Request::get(format!("/api/v1/namespaces/{}", object.namespace()))).await?.code != 200;
        if lacks_its_namespace {
            return Ok(Some(Remedy::AnotherCluster));
        }
        if let Some(plain) = addresses::for_any_cluster(object, !self.cluster().is_ours())
            && again(&plain).await?.is_none()
        {
            return Ok(Some(Remedy::AnotherCluster));
        }
        if object["kind"] == "Pod"
            && refusal.code == 403
            && !self.missing_for(object, object.namespace()).await?.is_empty()
        {
            return Ok(Some(Remedy::MissingObject));
        }
        // A value that cannot be decoded is not named, so any empty text may be the one.
        let is_decoded = |refusal: &Refusal| refusal.causes.iter().any(|cause| !cause.field.is_empty());
        let filled = without_empty_text(object);
        let was_empty =
            !is_decoded(refusal) && filled != *object && again(&filled).await?.as_ref().is_none_or(is_decoded);
        Ok(was_empty.then_some(Remedy::FilledText))
    }

    async fn mutators_of(&self, object: &Value) -> Result<Vec<String>> {
        let listed = self
            .api()
            .send(Request::get(format!("/apis/{}/v1/mutatingwebhookconfigurations", barrier::ADMISSION_GROUP)))
            .await?;
        let webhooks = listed.body.items("/items").iter().flat_map(|configuration| configuration.items("/webhooks"));
        Ok(webhooks
            .filter(|webhook| may_be_asked_about(webhook, object))
            .map(|webhook| webhook.text("/name").to_owned())
            .collect())
    }

    pub async fn read_back(&self, object: &Value) -> Result<ReadBack> {
        let name =
            json!({ "apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"] });
        match Target::as_written(self, name).await? {
            Ok(target) if !object.name().is_empty() => {
                target.read_back(self.api().send(Request::get(target.path(None))).await?)
            }
            _ => Ok(ReadBack::Absent),
        }
    }

    /// None only where the server says that there is no such object.
    pub async fn stored(&self, object: &Value) -> Result<Option<Value>> {
        match self.read_back(object).await? {
            ReadBack::Found(stored) => Ok(Some(stored)),
            ReadBack::Absent => Ok(None),
            ReadBack::Unreadable(refusal) => {
                Err(Error::environment(format!("cannot read {}", object.label())).evidence(refusal.message))
            }
        }
    }

    /// All of the cluster's, but Helm's records.
    pub async fn secrets(&self) -> Result<Vec<Value>> {
        self.api().list("/api/v1/secrets?fieldSelector=type!%3Dhelm.sh/release.v1").await
    }

    /// Whether a cluster that the user named holds such an object, which this job did not create.
    pub async fn is_the_users(&self, object: &Value) -> Result<bool> {
        Ok(!self.cluster().is_ours()
            && self.stored(object).await?.is_some_and(|stored| !Made::holds(&self.made.locked(), &stored)))
    }

    /// Returns once the server acts on these CRDs as they are stored now. Helm waits only for those of `crds/`.
    pub async fn await_definitions(&self) -> Result<()> {
        let Some(resource) = self.api().resource("apiextensions.k8s.io/v1", CRD).await? else { return Ok(()) };
        let made: Vec<String> = self.made.locked().iter().map(|made| made.path.clone()).collect();
        let definitions = if self.cluster().is_ours() {
            self.api().list(CRDS_PATH).await?
        } else {
            try_join_all(made.iter().filter(|path| path.starts_with(CRDS_PATH)).map(|path| self.api().find(path)))
                .await?
                .into_iter()
                .flatten()
                .collect()
        };
        try_join_all(definitions.iter().map(|definition| settle::after_write(self.cluster(), &resource, definition)))
            .await?;
        // Discovery does not show a changed schema. The server learns of CRDs in order, so a later one vouches for it.
        if self.cluster().is_ours() && definitions.iter().any(|definition| definition["metadata"]["generation"] != 1) {
            self.stand_in_for_kinds(&[("kubecompat.invalid/v1".to_owned(), format!("Marker{}", random_hex(4)))].into())
                .await?;
        }
        Ok(())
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

    /// Whether an install only lost a race with its own `crds/`. Helm 4 does not wait for those at all, and Helm 3 until
    /// they are established, which is a moment before they are listed. Either fails before it writes anything else.
    pub async fn came_to_serve(&self, unmatched: &BTreeSet<ApiKind>) -> Result<bool> {
        if unmatched.is_empty() {
            return Ok(false);
        }
        self.await_definitions().await?;
        Ok(!self.served_kinds().await?.is_disjoint(unmatched))
    }

    pub async fn served_kinds(&self) -> Result<BTreeSet<ApiKind>> {
        Ok(self
            .api()
            .all_resources()
            .await?
            .into_iter()
            .map(|resource| (resource.api_version, resource.kind))
            .collect())
    }

    /// Adds a CRD that takes anything for each of these kinds.
    pub async fn stand_in_for_kinds(&self, kinds: &BTreeSet<ApiKind>) -> Result<()> {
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
        try_join_all(create).await.map(drop)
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

fn without_empty_text(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, value)| *value != "")
            .map(|(key, value)| (key.clone(), without_empty_text(value)))
            .collect(),
        Value::Array(items) => items.iter().filter(|item| *item != "").map(without_empty_text).collect(),
        other => other.clone(),
    }
}
