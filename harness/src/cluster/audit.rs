//! What a control plane writes to its audit log, and reading it as it grows.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::error::{Context, Result};
use crate::model::object::Json;

pub const POLICY: &str = "audit-policy.json";
pub const LOG: &str = "audit.log";
/// In megabytes, and never reached: a rotation would pull the log from under its readers.
pub const NO_ROTATION: (&str, &str) = ("audit-log-maxsize", "1000000");

const CONTROL_PLANE: [&str; 3] = ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"];
const NODES: &str = "system:nodes";
const WRITES: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];

/// Every write is logged, since sweeps go by that, but for the emptying of a deleted namespace. Bodies are kept only for
/// writes, where the server notes each webhook's patch beside them, and never for what can hold a credential.
pub fn policy() -> Value {
    let busy =
        ["generic-garbage-collector", "horizontal-pod-autoscaler", "namespace-controller", "resourcequota-controller"];
    let busy = busy.map(|name| format!("system:serviceaccount:kube-system:{name}"));
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            { "level": "Metadata", "users": CONTROL_PLANE, "verbs": WRITES },
            { "level": "Metadata", "userGroups": [NODES], "verbs": WRITES },
            { "level": "None", "users": CONTROL_PLANE },
            { "level": "None", "userGroups": [NODES] },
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

    /// The events since the last call whose text holds `needle`, which spares parsing the rest. The control plane's
    /// and the nodes' own are left out.
    pub fn next(&mut self, needle: &str) -> Result<Vec<Value>> {
        let mut events = Vec::new();
        self.each(needle, |event| events.push(event)).map(|()| events)
    }

    /// As `next`, one at a time.
    pub fn each(&mut self, needle: &str, mut handle: impl FnMut(Value)) -> Result<()> {
        let is_the_clusters = |event: &Value| {
            let user = &event["user"];
            CONTROL_PLANE.contains(&user.text("/username")) || user.items("/groups").contains(&NODES.into())
        };
        self.read(|line| {
            if String::from_utf8_lossy(line).contains(needle) {
                serde_json::from_slice(line).into_iter().filter(|event| !is_the_clusters(event)).for_each(&mut handle);
            }
        })
    }

    /// The plurals of the resources that anybody has tried to write since the last call. None where a line is broken.
    pub fn written(&mut self) -> Result<Option<BTreeSet<String>>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Event {
            verb: String,
            #[serde(default)]
            object_ref: Value,
        }
        let mut plurals = Some(BTreeSet::new());
        self.read(|line| match (serde_json::from_slice::<Event>(line), &mut plurals) {
            (Ok(event), Some(plurals)) if WRITES.contains(&event.verb.as_str()) => {
                plurals.insert(event.object_ref.text("/resource").to_owned());
            }
            (Ok(_), _) => {}
            (Err(_), _) => plurals = None,
        })?;
        Ok(plurals)
    }

    fn read(&mut self, mut handle: impl FnMut(&[u8])) -> Result<()> {
        let mut read = || -> std::io::Result<()> {
            let mut log = BufReader::new(File::open(&self.log)?);
            log.seek(SeekFrom::Start(self.offset))?;
            let mut line = Vec::new();
            while log.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                self.offset += line.len() as u64;
                handle(&line);
                line.clear();
            }
            Ok(())
        };
        read().context("read the audit log")
    }
}
