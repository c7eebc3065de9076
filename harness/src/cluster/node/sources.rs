//! Looks up what a pod mounts or reads into its environment.

use std::collections::HashMap;

use serde_json::Value;

use crate::api::{Api, segment};
use crate::model::error::Result;
use crate::model::pod::needs::{Need, Unmet};

/// The objects of one moment, each read once.
#[derive(Default)]
pub struct Sources(HashMap<String, Option<Value>>);

impl Sources {
    pub async fn find(&mut self, api: &Api, namespace: &str, need: &Need) -> Result<Option<&Value>> {
        let plural = format!("{}s", need.kind.to_lowercase());
        let path = format!("/api/v1/namespaces/{}/{plural}/{}", segment(namespace), segment(&need.name));
        if !self.0.contains_key(&path) {
            // The server answers such a name with a rejection, and no object can have it.
            let is_a_name = !need.name.contains(['/', '%']) && !need.name.starts_with('.');
            self.0.insert(path.clone(), if is_a_name { api.find(&path).await? } else { None });
        }
        Ok(self.0[&path].as_ref())
    }

    /// An absent object is one cause, however many of its keys a pod reads.
    pub async fn unmet(&mut self, api: &Api, namespace: &str, needs: &[Need]) -> Result<Vec<Unmet>> {
        let mut unmet = Vec::new();
        for need in needs.iter().filter(|need| !need.is_optional) {
            let is_told =
                |own: &Unmet| own.found.is_none() && (own.need.kind, &own.need.name) == (need.kind, &need.name);
            if !unmet.iter().any(is_told) {
                unmet.extend(need.unmet_by(self.find(api, namespace, need).await?));
            }
        }
        Ok(unmet)
    }
}
