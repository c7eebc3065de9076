//! Reads a release from Helm's own record on the server, and its objects as they are stored.

use std::collections::{BTreeSet, HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::replicas::{self, Passage};
use crate::api::{Request, items_of};
use crate::engine::Session;
use crate::engine::objects;
use crate::engine::settle;
use crate::engine::target::Target;
use crate::engine::write::Writer;
use crate::input;
use crate::model::error::{Context, Result};
use crate::model::normalize;
use crate::model::object::{Json, ObjectRef};
use crate::model::observation::{Answer, Exchange, Hook};
use crate::model::observation::{ReadBack, Stored};

#[derive(PartialEq)]
pub struct Release(Value);

/// How things stood before a step.
pub struct States {
    /// In each version that serves them, since the step may move to another.
    objects: HashMap<ObjectRef, Value>,
    /// They were there, and could not be read.
    unreadable: HashSet<ObjectRef>,
    resource_version: String,
}

impl Release {
    pub async fn latest(session: &Session<'_>, name: &str) -> Result<Option<Self>> {
        let request = Request::get(format!("/api/v1/namespaces/{}/secrets", session.namespace))
            .query("labelSelector", "owner=helm");
        let records = items_of(session.api().require(request).await?)
            .into_iter()
            .filter(|record| record["metadata"]["labels"]["name"] == name);
        let Some(record) = records.max_by_key(|record| record.text("/metadata/labels/version").parse::<u64>().ok())
        else {
            return Ok(None);
        };
        let packed = BASE64_STANDARD
            .decode(record.text("/data/release"))
            .and_then(|inner| BASE64_STANDARD.decode(inner))
            .context("read Helm's record")?;
        let unpacked = std::io::BufReader::new(flate2::read::GzDecoder::new(packed.as_slice()));
        serde_json::from_reader(unpacked).map(|release| Some(Self(release))).context("read Helm's record")
    }

    pub fn revision(&self) -> u64 {
        self.0["version"].as_u64().unwrap_or_default()
    }

    pub fn status(&self) -> &str {
        self.0.text("/info/status")
    }

    pub fn objects(&self) -> Result<Vec<Value>> {
        input::rendered::release_manifest(self.0.text("/manifest"))
    }

    /// Those that an upgrade to this revision runs.
    pub fn upgrade_hooks(&self) -> Result<Vec<Value>> {
        let is_for_an_upgrade =
            |hook: &&Value| hook.items("/events").iter().any(|own| own.text("").ends_with("-upgrade"));
        let hooks = self.0.items("/hooks").iter().filter(is_for_an_upgrade);
        let objects = hooks.map(|hook| input::rendered::release_manifest(hook.text("/manifest")));
        Ok(objects.collect::<Result<Vec<_>>>()?.concat())
    }

    /// In the order in which they ran.
    pub fn hooks_run_since(&self, before: Option<&Self>) -> Vec<Hook> {
        let started = |hook: &'_ Value| hook.text("/last_run/started_at").to_owned();
        let earlier: BTreeSet<String> =
            before.iter().flat_map(|before| before.0.items("/hooks")).map(started).collect();
        let mut hooks: Vec<&Value> = self
            .0
            .items("/hooks")
            .iter()
            .filter(|hook| !hook.text("/last_run/phase").is_empty() && !earlier.contains(&started(hook)))
            .collect();
        // Go drops the zeroes at the end of a time, so the digits of its fraction sort only without the zone after them.
        hooks.sort_by_key(|hook| {
            started(hook)
                .chars()
                .enumerate()
                .take_while(|(at, c)| *at < 20 || c.is_ascii_digit())
                .map(|(_, c)| c)
                .collect::<String>()
        });
        let hook = |hook: &Value| Hook {
            object: format!("{}/{}", hook.text("/kind"), hook.text("/name")),
            events: hook.items("/events").iter().map(|event| event.text("").to_owned()).collect(),
            phase: hook.text("/last_run/phase").to_owned(),
        };
        hooks.into_iter().map(hook).collect()
    }
}

pub async fn states(session: &Session<'_>, release: Option<&Release>) -> Result<States> {
    let any_list = Request::get(format!("/api/v1/namespaces/{}/configmaps", session.namespace)).query("limit", "1");
    let resource_version = session.api().require(any_list).await?.text("/metadata/resourceVersion").to_owned();
    let mut states = States { objects: HashMap::new(), unreadable: HashSet::new(), resource_version };
    let Some(release) = release else { return Ok(states) };
    let served = session.api().api_versions().await?;
    for mut object in release.objects()? {
        let group = |api_version: &str| api_version.rsplit_once('/').map(|(group, _)| group.to_owned());
        let own_group = group(object.text("/apiVersion"));
        for api_version in served.iter().filter(|api_version| group(api_version) == own_group) {
            object.set(&["apiVersion"], api_version.as_str());
            if let Ok(target) = Target::as_written(session, object.clone()).await? {
                let response = session.api().send(Request::get(target.path(None))).await?;
                match target.read_back(response)? {
                    ReadBack::Found(stored) => drop(states.objects.insert(target.reference, stored)),
                    ReadBack::Unreadable(_) => drop(states.unreadable.insert(target.reference)),
                    ReadBack::Absent => {}
                }
            }
        }
    }
    Ok(states)
}

/// What became of each of the release's objects. After a failure their manifests say nothing about what was sent.
pub async fn changes(
    session: &Session<'_>,
    before: Option<&Release>,
    after: &Release,
    mut states: States,
    succeeded: bool,
) -> Result<Vec<Exchange>> {
    let writer = Writer::as_administrator(session);
    let identity = |object: &Value| {
        (object.text("/kind").to_owned(), object.namespace().replace(&session.namespace, ""), object.name().to_owned())
    };
    let mut objects = after.objects()?;
    let kept: BTreeSet<_> = objects.iter().map(identity).collect();
    let earlier = before.map(Release::objects).transpose()?.unwrap_or_default();
    objects.extend(earlier.iter().filter(|object| !kept.contains(&identity(object))).cloned());
    // Helm's order is by kind, and its two majors differ within one.
    objects.sort_by_key(identity);
    let mut exchanges = Vec::new();
    for object in objects {
        let Ok(target) = Target::as_written(session, object.clone()).await? else { continue };
        let mut was = states.objects.remove(&target.reference);
        let mut response = session.api().send(Request::get(target.path(None))).await?;
        // Helm has told the warnings that its own requests got.
        response.warnings.clear();
        let was_there = was.is_some() || states.unreadable.contains(&target.reference);
        if !response.is_success() || response.body.is_terminating() {
            let answer = match target.read_back(response)? {
                ReadBack::Unreadable(refusal) => Some(Answer::Unreadable(refusal)),
                _ => was_there.then_some(Answer::Gone),
            };
            exchanges.extend(answer.map(|answer| Exchange { target: target.reference, warnings: Vec::new(), answer }));
            continue;
        }
        // What could not be read before is not new, and nothing is known to have changed in it.
        was = was.or_else(|| was_there.then(|| response.body.clone()));
        let earlier_manifest = earlier.iter().find(|earlier| identity(earlier) == identity(&object));
        let passage = Passage { was: was.as_mut(), now: &mut response.body, earlier_manifest };
        replicas::undo_scaling(session.api(), &target, &states.resource_version, passage).await;
        if !succeeded
            && was
                .as_ref()
                .is_some_and(|was| normalize::without_status(was) == normalize::without_status(&response.body))
        {
            exchanges.push(Exchange { target: target.reference, warnings: Vec::new(), answer: Answer::Unchanged });
            continue;
        }
        let is_whole = succeeded && kept.contains(&identity(&object)) && after.status() == "deployed";
        let mut sent = if is_whole { target.object.clone() } else { response.body.clone() };
        // Helm adds these to every object.
        for (map, key) in [
            ("labels", "app.kubernetes.io/managed-by"),
            ("annotations", "meta.helm.sh/release-name"),
            ("annotations", "meta.helm.sh/release-namespace"),
        ] {
            sent.set(&["metadata", map, key], response.body["metadata"][map][key].clone());
        }
        settle::after_write(session.cluster(), &target.resource, &response.body).await?;
        exchanges.push(writer.written(&target, response, sent, was, None).await?);
    }
    Ok(exchanges)
}

/// The objects of a release's latest revision, in the order in which Helm applies them.
pub async fn release_manifest(session: &Session<'_>, name: &str) -> Result<Vec<Value>> {
    Ok(Release::latest(session, name).await?.map(|release| release.objects()).transpose()?.unwrap_or_default())
}

/// The objects of a release's latest revision, beside what the server holds of each.
pub async fn release_objects(session: &Session<'_>, name: &str) -> Result<Vec<Stored>> {
    let read = async |sent: Value| Ok(Stored { stored: objects::read_back(session, &sent).await?, sent });
    stream::iter(release_manifest(session, name).await?).map(read).buffered(8).try_collect().await
}
