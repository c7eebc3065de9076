//! Each program's flags: kubeadm's, and those that keep it on loopback. Paths are relative to the cluster's folder.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::{CONTROLLER_PACE, EGRESS, SERVICE_RANGE, audit};
use crate::model::matrix::{Settings, Spec};
use crate::model::version::{Minor, Version};

/// A socket of this name in the private folder: etcd 3.4 takes no path, and no other user can reach it there.
const ETCD_CLIENT: &str = "unix://localhost:0";
const ETCD_PEER: &str = "unix://localhost:1";

#[derive(Default)]
pub struct Flags {
    always: BTreeMap<String, String>,
    /// Given only to a program whose help lists them.
    where_known: Vec<(&'static str, &'static str)>,
    /// The user's lie over these.
    feature_gates: BTreeMap<String, bool>,
}

impl Flags {
    fn with<'a>(mut self, flags: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        self.always.extend(flags.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
        self
    }

    fn where_known(mut self, name: &'static str, value: &'static str) -> Self {
        self.where_known.push((name, value));
        self
    }

    /// `WatchList` needs etcd to report its progress. Where it cannot, a watch that names no version fails with 504
    /// unless its kind was the last to be written. This can go once every source has etcd 3.4.31. From 1.38 the gate
    /// is to be locked.
    pub fn for_etcd(mut self, minor: Minor, etcd: Version) -> Self {
        if (32..=37).contains(&minor.0) && etcd < Version(3, 4, 31) {
            self.feature_gates.insert("WatchList".to_owned(), false);
        }
        self
    }

    /// The user's feature gates go to every program, as they do on kind.
    pub fn arguments(mut self, known: &BTreeSet<String>, settings: &Settings) -> Vec<String> {
        self.feature_gates.extend(settings.feature_gates.clone());
        let gates: Vec<String> = self.feature_gates.iter().map(|(name, on)| format!("{name}={on}")).collect();
        let optional = self.where_known.iter().filter(|(name, _)| known.contains(*name));
        (optional.map(|(name, value)| format!("--{name}={value}")))
            .chain((!gates.is_empty()).then(|| format!("--feature-gates={}", gates.join(","))))
            .chain(self.always.iter().map(|(name, value)| format!("--{name}={value}")))
            .collect()
    }
}

pub fn etcd(version: Version) -> Vec<String> {
    let mut flags = vec![
        "--data-dir=etcd".to_owned(),
        format!("--listen-client-urls={ETCD_CLIENT}"),
        format!("--advertise-client-urls={ETCD_CLIENT}"),
        format!("--listen-peer-urls={ETCD_PEER}"),
        format!("--initial-advertise-peer-urls={ETCD_PEER}"),
        format!("--initial-cluster=default={ETCD_PEER}"),
        // A lone member elects itself before the API server has loaded. Faster ticks would only burn the processor.
        "--heartbeat-interval=40".to_owned(),
        "--election-timeout=200".to_owned(),
        // Every write stays in memory and on disk until 5000 writes after a snapshot, by default 100,000 apart.
        "--snapshot-count=500".to_owned(),
    ];
    // The data dies with the cluster anyway. etcd 3.4 has this flag without listing it.
    if version >= Version(3, 4, 16) {
        flags.push("--unsafe-no-fsync".to_owned());
    }
    flags
}

pub fn api_server(minor: Minor, port: u16, spec: &Spec) -> Flags {
    let kubeadm = [
        ("allow-privileged", "true"),
        ("authorization-mode", "Node,RBAC"),
        ("client-ca-file", "ca.crt"),
        ("enable-admission-plugins", "NodeRestriction"),
        ("enable-bootstrap-token-auth", "true"),
        ("proxy-client-cert-file", "front-proxy-client.crt"),
        ("proxy-client-key-file", "front-proxy-client.key"),
        ("requestheader-allowed-names", "front-proxy-client"),
        ("requestheader-client-ca-file", "front-proxy-ca.crt"),
        ("requestheader-extra-headers-prefix", "X-Remote-Extra-"),
        ("requestheader-group-headers", "X-Remote-Group"),
        ("requestheader-username-headers", "X-Remote-User"),
        ("service-account-issuer", "https://kubernetes.default.svc.cluster.local"),
        ("service-account-key-file", "sa.pub"),
        ("service-account-signing-key-file", "sa.key"),
        ("service-cluster-ip-range", SERVICE_RANGE),
        ("tls-cert-file", "apiserver.crt"),
        ("tls-private-key-file", "apiserver.key"),
    ];
    let port = port.to_string();
    let ours = [
        ("etcd-servers", ETCD_CLIENT),
        ("bind-address", "127.0.0.1"),
        ("advertise-address", "127.0.0.1"),
        ("secure-port", &port),
        // Endpoints may not hold a loopback address.
        ("endpoint-reconciler-type", "none"),
        // No node has an address of this type, so the server never dials a kubelet.
        ("kubelet-preferred-address-types", "None"),
        ("audit-policy-file", audit::POLICY),
        ("audit-log-path", audit::LOG),
        audit::NO_ROTATION,
    ];
    // 1.17 has the flag, but its egress selector cannot use a socket.
    let egress = (minor >= Minor(18)).then_some(("egress-selector-config-file", EGRESS));
    // etcd would otherwise hold five to ten minutes of history, which for large CRDs is gigabytes.
    let compaction = spec.is_for_the_gate.then_some(("etcd-compaction-interval", "30s"));
    let users = spec.settings.apiserver_flags.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    Flags::default()
        .with(kubeadm)
        .with(ours)
        .with(egress)
        .with(compaction)
        .with(users)
        .where_known("insecure-port", "0")
}

/// kubeadm also has it hand out pod ranges. Our node brings its own, and older versions idle ten seconds over that.
pub fn controller_manager() -> Flags {
    let kubeadm = [
        ("cluster-signing-cert-file", "ca.crt"),
        ("cluster-signing-key-file", "ca.key"),
        ("controllers", "*,bootstrapsigner,tokencleaner"),
        ("enable-hostpath-provisioner", "true"),
        ("kubeconfig", "controller-manager.conf"),
        ("root-ca-file", "ca.crt"),
        ("service-account-private-key-file", "sa.key"),
        ("service-cluster-ip-range", SERVICE_RANGE),
        ("use-service-account-credentials", "true"),
    ];
    // The default is a system folder, which it would make if it could.
    without_ports().with(kubeadm).with(CONTROLLER_PACE).where_known("flex-volume-plugin-dir", "flex-volumes")
}

pub fn scheduler() -> Flags {
    without_ports().with([("kubeconfig", "scheduler.conf"), ("leader-elect", "false")])
}

fn without_ports() -> Flags {
    Flags::default().with([("secure-port", "0")]).where_known("port", "0")
}
