//! What a control plane writes to its audit log, and reading it as it grows.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::model::error::{Context, Result};

pub const POLICY: &str = "audit-policy.json";
pub const LOG: &str = "audit.log";
/// In megabytes, and never reached: a rotation would pull the log from under its readers.
pub const NO_ROTATION: (&str, &str) = ("audit-log-maxsize", "1000000");

/// The control plane's own traffic is left out. Bodies are kept only for writes, where the server notes each
/// webhook's patch beside them, and never for what can hold a credential.
pub fn policy() -> Value {
    let control_plane = ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"];
    let busy =
        ["generic-garbage-collector", "horizontal-pod-autoscaler", "namespace-controller", "resourcequota-controller"];
    let busy = busy.map(|name| format!("system:serviceaccount:kube-system:{name}"));
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            { "level": "None", "users": control_plane },
            { "level": "None", "userGroups": ["system:nodes"] },
            { "level": "None", "users": busy, "verbs": ["get", "list", "watch", "deletecollection"] },
            { "level": "None", "userGroups": ["system:masters", "kubeadm:cluster-admins"], "verbs": ["get", "list", "watch"] },
            { "level": "Metadata", "resources": [
                { "group": "", "resources": ["secrets", "serviceaccounts/token"] },
                { "group": "authentication.k8s.io" },
            ] },
            { "level": "Request", "verbs": ["create", "update", "patch", "delete"] },
            { "level": "Metadata" },
        ],
    })
}

/// The events written from some moment on. An event is on disk by the time that its response has ended.
pub struct Feed {
    log: PathBuf,
    offset: u64,
}

impl Feed {
    pub fn from_now(log: PathBuf) -> Self {
        Self { offset: log.metadata().map_or(0, |found| found.len()), log }
    }

    /// The events since the last call whose text holds `needle`, which spares parsing the rest.
    pub fn next(&mut self, needle: &str) -> Result<Vec<Value>> {
        let mut read = || -> std::io::Result<Vec<Value>> {
            let mut log = BufReader::new(File::open(&self.log)?);
            log.seek(SeekFrom::Start(self.offset))?;
            let (mut events, mut line) = (Vec::new(), Vec::new());
            while log.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                self.offset += line.len() as u64;
                if String::from_utf8_lossy(&line).contains(needle) {
                    events.extend(serde_json::from_slice::<Value>(&line));
                }
                line.clear();
            }
            Ok(events)
        };
        read().context("read the audit log")
    }
}
