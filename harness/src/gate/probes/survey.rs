//! Reads from the cluster all that a release's objects refer to.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::api::{Request, segment};
use crate::cluster::Sources;
use crate::engine::Session;
use crate::gate::facts::ServedResource;
use crate::model::error::Result;
use crate::model::object::{Json, is_namespace_name, version_of};
use crate::model::object_id::ObjectId;
use crate::model::pod::PodTemplate;
use crate::model::pod::needs::{self, Unmet};
use crate::model::version::Minor;

pub(super) const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

pub fn namespace_of<'a>(session: &'a Session, object: &'a Value) -> &'a str {
    Some(object.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or(&session.namespace)
}

/// What each workload's pods lack, whether or not it has any here. A hook is looked at when its turn comes, unless that
/// may never be. `unsent` are the hooks that Helm was told to leave out.
pub async fn lacks(session: &Session<'_>, objects: &[&Value], unsent: &[&Value]) -> Result<Vec<(ObjectId, Unmet)>> {
    let (mut sources, mut found) = (Sources::default(), Vec::new());
    for workload in objects
        .iter()
        .filter(|object| object.hook_events().all(|event| event.starts_with("test") || event.ends_with("rollback")))
    {
        let Some(pod) = PodTemplate::of(workload) else { continue };
        let mut needs = needs::of(pod);
        // A StatefulSet's own claim takes the place of a volume with its name.
        let claims = workload.items("/spec/volumeClaimTemplates");
        needs.retain(|need| !claims.iter().any(|claim| need.via == needs::Via::Volume(claim.name().to_owned())));
        needs.retain(|need| need.kind != needs::CLAIM || !objects.iter().any(|set| will_claim(set, &need.name)));
        let shares_an_event =
            |other: &&&Value| other.hook_events().any(|event| workload.hook_events().any(|own| own == event));
        let to_come: Vec<&&Value> = objects.iter().filter(shares_an_event).chain(unsent).collect();
        needs.retain(|need| !to_come.iter().any(|other| other["kind"] == need.kind && other.name() == need.name));
        let unmet = sources.unmet(session.api(), namespace_of(session, workload), &needs).await?;
        found.extend(unmet.into_iter().map(|unmet| (ObjectId::of(workload), unmet)));
    }
    Ok(found)
}

/// A StatefulSet creates each pod's claims only when that pod's turn comes.
fn will_claim(set: &Value, name: &str) -> bool {
    let ordinal =
        |template: &Value| name.strip_prefix(&format!("{}-{}-", template.name(), set.name()))?.parse::<u64>().ok();
    set.items("/spec/volumeClaimTemplates")
        .iter()
        .filter_map(ordinal)
        .any(|ordinal| ordinal < set["spec"]["replicas"].as_u64().unwrap_or(1))
}

/// What may not be read on a cluster that the user named counts as present.
pub async fn surroundings(session: &Session<'_>, objects: &[&Value]) -> Result<Vec<Value>> {
    let is_routed = |object: &&&Value| {
        let kind = object.text("/kind");
        ["Service", "Ingress", "StatefulSet"].contains(&kind) || kind.ends_with("Route") || kind.ends_with("Monitor")
    };
    let namespaces: BTreeSet<&str> = objects.iter().filter(is_routed).map(|own| namespace_of(session, own)).collect();
    let slices = if session.cluster().minor() < Minor(21) { "v1beta1" } else { "v1" };
    let lists = namespaces.into_iter().map(segment).flat_map(|namespace| {
        [
            format!("/api/v1/namespaces/{namespace}/pods"),
            format!("/api/v1/namespaces/{namespace}/services"),
            format!("/apis/discovery.k8s.io/{slices}/namespaces/{namespace}/endpointslices"),
        ]
    });
    let lists = try_join_all(lists.map(async |path| session.api().list(&path).await));
    let named =
        try_join_all(named_by_bindings(session, objects).into_iter().map(async |(path, [kind, namespace, name])| {
            let is_absent = session.api().send(Request::get(path)).await?.code == 404;
            Ok((!is_absent).then(|| json!({ "kind": kind, "metadata": { "namespace": namespace, "name": name } })))
        }));
    let (lists, named) = tokio::try_join!(lists, named)?;
    Ok(lists.into_iter().flatten().chain(named.into_iter().flatten()).collect())
}

/// The path, and the kind, namespace and name, of each role and ServiceAccount that is no ordinary object of the release.
fn named_by_bindings<'a>(session: &'a Session, objects: &[&'a Value]) -> BTreeSet<(String, [&'a str; 3])> {
    let mut named = BTreeSet::new();
    for binding in objects.iter().filter(|object| object["roleRef"].is_object()) {
        let (name, namespace) = (binding.text("/roleRef/name"), namespace_of(session, binding));
        named.insert(match binding.text("/roleRef/kind") {
            "Role" => {
                (format!("{RBAC}/namespaces/{}/roles/{}", segment(namespace), segment(name)), ["Role", namespace, name])
            }
            kind => (format!("{RBAC}/clusterroles/{}", segment(name)), [kind, "", name]),
        });
        for (namespace, name) in accounts_in(session, binding) {
            let path = format!("/api/v1/namespaces/{}/serviceaccounts/{}", segment(namespace), segment(name));
            named.insert((path, ["ServiceAccount", namespace, name]));
        }
    }
    named.retain(|(_, [kind, namespace, name])| {
        let is_it = |own: &&Value| {
            own["kind"] == *kind && own.name() == *name && ["", namespace_of(session, own)].contains(namespace)
        };
        !objects.iter().any(|own| is_it(own) && !own.is_hook())
    });
    named
}

fn accounts_in<'a>(session: &'a Session, binding: &'a Value) -> impl Iterator<Item = (&'a str, &'a str)> {
    let accounts = binding.items("/subjects").iter().filter(|subject| subject["kind"] == "ServiceAccount");
    accounts.map(move |subject| {
        let namespace = Some(subject.text("/namespace")).filter(|namespace| !namespace.is_empty());
        (namespace.unwrap_or(namespace_of(session, binding)), subject.text("/name"))
    })
}

/// The rules that the server applies to each ServiceAccount that the pods run as. They include what the release's own
/// roles do not show: the cluster's roles, aggregated ones, and bindings from `prerequisites`.
pub async fn grants(session: &Session<'_>, objects: &[&Value]) -> Result<Vec<Value>> {
    const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";
    let account = |workload: &&'_ Value| {
        let name = PodTemplate::of(workload)?.spec().text("/serviceAccountName").to_owned();
        let namespace = namespace_of(session, workload).to_owned();
        (!name.is_empty() && is_namespace_name(&namespace)).then_some((namespace, name))
    };
    let may_ask = session.cluster().capabilities.impersonates;
    let accounts: BTreeSet<(String, String)> = objects.iter().filter(|_| may_ask).filter_map(account).collect();
    let review = async |(namespace, name): (String, String)| {
        let question = Request::create(REVIEWS, &json!({ "spec": { "namespace": namespace } })).into_probe();
        let user = format!("system:serviceaccount:{namespace}:{}", segment(&name));
        Ok(session.api().send(question.impersonating(Some(&user))).await?.body.items("/status/resourceRules").to_vec())
    };
    Ok(try_join_all(accounts.into_iter().map(review)).await?.concat())
}

/// `groups` are the bare server's.
pub async fn served(session: &Session<'_>, groups: &BTreeSet<String>) -> Result<BTreeSet<ServedResource>> {
    let own = session.api().all_resources().await?.into_iter().filter(|resource| groups.contains(resource.group()));
    let version = |api_version: &str| version_of(api_version).to_owned();
    Ok(own.map(|resource| (resource.group().to_owned(), version(&resource.api_version), resource.plural)).collect())
}
