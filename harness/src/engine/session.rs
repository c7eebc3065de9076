//! One job's stay on a cluster: its namespace, its variables, and the steps that it performs there.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::pool::Lease;
use super::{settle, steps};
use crate::api::{Api, Request};
use crate::cluster::Cluster;
use crate::host::files;
use crate::host::wait::Wait;
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::observation::Observation;
use crate::model::step::Step;
use crate::model::variables::{self, CA_BUNDLE, NAMESPACE};
use crate::programs::Programs;
use crate::services::pki::Authority;

pub struct Session<'a> {
    pub(super) lease: &'a Lease,
    pub(super) programs: &'a Programs,
    /// Where the user's programs start.
    pub(super) folder: &'a Path,
    pub namespace: String,
    /// Signs what this job serves. `${CA_BUNDLE}` is its certificate.
    pub(super) authority: Authority,
    ca_bundle: String,
    /// The paths of the objects that steps have made.
    pub(super) created: Mutex<Vec<String>>,
}

impl<'a> Session<'a> {
    pub async fn open(lease: &'a Lease, programs: &'a Programs, folder: &'a Path) -> Result<Self> {
        let authority = Authority::new("kubecompat")?;
        let ca_bundle = BASE64_STANDARD.encode(authority.certificate());
        let namespace = lease.new_namespace();
        let object = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace } });
        lease.cluster().api.require(Request::create("/api/v1/namespaces", &object)).await?;
        let wait = Wait::up_to(Duration::from_mins(1));
        while !settle::is_furnished(lease.cluster(), &format!("/api/v1/namespaces/{namespace}")).await? {
            wait.again_for("the controllers to set up a new namespace").await?;
        }
        Ok(Self { lease, programs, folder, namespace, authority, ca_bundle, created: Mutex::default() })
    }

    pub async fn perform(&self, step: &Step) -> Result<Observation> {
        steps::perform(self, step).await
    }

    /// Stops what would keep a shared cluster busy. The rest goes in the sweep before a job that could notice it.
    pub async fn close(self) -> Result<()> {
        let created = if self.lease.is_exclusive() { Vec::new() } else { std::mem::take(&mut *self.created.locked()) };
        try_join_all(created.into_iter().map(|path| self.api().send(Request::delete_without_grace(path)))).await?;
        files::remove(&self.private_folder())
    }

    pub(super) fn cluster(&self) -> &Cluster {
        self.lease.cluster()
    }

    pub(super) fn api(&self) -> &Api {
        &self.cluster().api
    }

    /// For this job's credentials and other files.
    pub(super) fn private_folder(&self) -> PathBuf {
        self.cluster().plane.folder().join(&self.namespace)
    }

    /// Each text that is particular to this job, and what stands for it in a transcript.
    pub fn particulars(&self) -> Vec<(String, String)> {
        vec![
            (self.private_folder().display().to_string(), "[folder]".to_owned()),
            (self.folder.display().to_string(), "[scenario]".to_owned()),
            (self.ca_bundle.clone(), format!("${{{CA_BUNDLE}}}")),
            (self.namespace.clone(), format!("${{{NAMESPACE}}}")),
        ]
    }

    pub(super) fn fill_text(&self, text: &str) -> String {
        variables::fill(text, |name| match name {
            NAMESPACE => Some(&self.namespace),
            CA_BUNDLE => Some(&self.ca_bundle),
            _ => None,
        })
    }

    pub(super) fn fill(&self, value: &Value) -> Value {
        variables::map_text(value, &|text| self.fill_text(text))
    }
}
