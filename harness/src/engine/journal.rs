//! Which kinds can have changed since a cluster last matched an inventory. A sweep lists those, and spares the rest.

use std::collections::BTreeSet;

use crate::api::{Api, Resource};
use crate::cluster::Cluster;
use crate::cluster::audit::Feed;

pub struct Journal {
    /// None where the audit log cannot tell, and so any kind can have changed.
    feed: Option<Feed>,
    /// With no group, since some kinds can be written through two.
    plurals: BTreeSet<String>,
}

impl Journal {
    pub fn from_now(cluster: &Cluster) -> Self {
        Self { feed: cluster.feed_of_every_write(), plurals: BTreeSet::new() }
    }

    pub fn note(&mut self, plural: &str) {
        self.plurals.insert(plural.to_owned());
    }

    /// Those of the resources that can have changed. A CRD's objects can return with it, and no write.
    pub fn touched(&mut self, api: &Api, resources: &[Resource]) -> Vec<Resource> {
        match self.feed.as_mut().and_then(|feed| feed.written().ok().flatten()) {
            Some(written) => self.plurals.extend(written),
            None => self.feed = None,
        }
        let is_touched = |resource: &&Resource| {
            self.feed.is_none() || self.plurals.contains(&resource.plural) || !api.is_built_in(&resource.api_version)
        };
        resources.iter().filter(is_touched).cloned().collect()
    }

    /// For when all that `touched` last gave has been seen to match. Later writes are still to be read.
    pub fn clear(&mut self) {
        self.plurals.clear();
    }
}
