//! Asks a server what it serves. Only what is built into it is remembered, since scenarios add and remove APIs.

use std::collections::HashMap;
use std::sync::Mutex;

use futures_util::future::try_join_all;
use serde_json::Value;

use super::client::{Api, Response};
use super::request::{Request, segment};
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::object::{Json, group_of};

/// Each `group/version` that the server's own program serves, with its resources once they have been asked for.
pub(super) type BuiltIn = Mutex<HashMap<String, Vec<Resource>>>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub verbs: Vec<String>,
}

impl Resource {
    /// The path of the objects in a namespace, or with an empty one in all. A cluster-scoped kind ignores it.
    pub fn collection(&self, namespace: &str) -> String {
        let root = root(&self.api_version);
        if self.namespaced && !namespace.is_empty() {
            return format!("{root}/namespaces/{}/{}", segment(namespace), self.plural);
        }
        format!("{root}/{}", self.plural)
    }

    pub fn path(&self, namespace: &str, name: &str) -> String {
        format!("{}/{}", self.collection(namespace), segment(name))
    }

    pub fn subresource_path(&self, namespace: &str, name: &str, subresource: Option<&str>) -> String {
        subresource.into_iter().fold(self.path(namespace, name), |path, part| format!("{path}/{}", segment(part)))
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn can(&self, verb: &str) -> bool {
        self.verbs.iter().any(|known| known == verb)
    }
}

fn root(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", segment(group), segment(version)),
        None => format!("/api/{}", segment(api_version)),
    }
}

impl Api {
    /// For a server to which nothing has been added yet.
    pub async fn take_all_for_built_in(&self) -> Result<()> {
        let versions = self.api_versions().await?;
        *self.built_in.locked() = versions.into_iter().map(|version| (version, Vec::new())).collect();
        Ok(())
    }

    pub fn is_built_in(&self, api_version: &str) -> bool {
        self.built_in.locked().contains_key(api_version)
    }

    /// For when the server becomes another version.
    pub async fn forget_what_is_served(&self) {
        self.built_in.locked().clear();
        *self.schemas.lock().await = None;
    }

    /// The resources of one group and version. An aggregated API whose server does not answer serves nothing.
    pub async fn resources(&self, api_version: &str) -> Result<Vec<Resource>> {
        if let Some(known) = self.built_in.locked().get(api_version).filter(|known| !known.is_empty()) {
            return Ok(known.clone());
        }
        let resources = self.ask_for_resources(api_version).await?;
        if let Some(known) = self.built_in.locked().get_mut(api_version) {
            known.clone_from(&resources);
        }
        Ok(resources)
    }

    async fn ask_for_resources(&self, api_version: &str) -> Result<Vec<Resource>> {
        let listed = match self.send(Request::get(root(api_version))).await? {
            Response { code: 404 | 503, .. } => return Ok(Vec::new()),
            response if response.is_success() => response.body,
            _ => self.require(Request::get(root(api_version))).await?,
        };
        let resource = |found: &Value| Resource {
            api_version: api_version.to_owned(),
            kind: found.text("/kind").to_owned(),
            plural: found.text("/name").to_owned(),
            namespaced: found["namespaced"] == true,
            verbs: found.items("/verbs").iter().map(|verb| verb.text("").to_owned()).collect(),
        };
        Ok(listed.items("/resources").iter().map(resource).filter(|resource| !resource.plural.contains('/')).collect())
    }

    /// None where the server does not serve that kind in that version.
    pub async fn resource(&self, api_version: &str, kind: &str) -> Result<Option<Resource>> {
        Ok(self.resources(api_version).await?.into_iter().find(|resource| resource.kind == kind))
    }

    /// Every served `group/version`, with each group's preferred one first.
    pub async fn api_versions(&self) -> Result<Vec<String>> {
        let groups = self.require(Request::get("/apis")).await?;
        let versions = groups.items("/groups").iter().flat_map(|group| group.items("/versions"));
        Ok(["v1"].into_iter().chain(versions.map(|version| version.text("/groupVersion"))).map(str::to_owned).collect())
    }

    /// Every resource in every version, preferred versions first.
    pub async fn all_resources(&self) -> Result<Vec<Resource>> {
        let versions = self.api_versions().await?;
        Ok(try_join_all(versions.iter().map(|version| self.resources(version))).await?.concat())
    }
}
