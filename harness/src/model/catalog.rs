//! The third parties' CRDs that the gate installs by itself. A further one is a further line.

/// One file, and what it defines in one group.
pub struct Entry {
    pub product: &'static str,
    pub group: &'static str,
    /// Parted by spaces.
    kinds: &'static str,
    /// `OWNER/REPOSITORY/REF/PATH` on GitHub.
    pub path: &'static str,
    pub sha256: &'static str,
}

#[rustfmt::skip]
pub const CATALOG: &[Entry] = &[
    entry("Prometheus Operator", "monitoring.coreos.com", "ServiceMonitor", "prometheus-operator/prometheus-operator/v0.93.0/example/prometheus-operator-crd/monitoring.coreos.com_servicemonitors.yaml", "a99047972c9dd7679ce2050b9968e8a08773492e671b3e17abd476d42aa78a32"),
    entry("Prometheus Operator", "monitoring.coreos.com", "PodMonitor", "prometheus-operator/prometheus-operator/v0.93.0/example/prometheus-operator-crd/monitoring.coreos.com_podmonitors.yaml", "45a93443daa687d3654f7e9631909ff7edcdf3ec09c5e60251b74aa2722aee5d"),
    entry("Prometheus Operator", "monitoring.coreos.com", "PrometheusRule", "prometheus-operator/prometheus-operator/v0.93.0/example/prometheus-operator-crd/monitoring.coreos.com_prometheusrules.yaml", "78be98554b9c8506ab2b4f4feb91c5f3a56e536a0a510f3a8e876a459970d56d"),
    entry("Prometheus Operator", "monitoring.coreos.com", "Probe", "prometheus-operator/prometheus-operator/v0.93.0/example/prometheus-operator-crd/monitoring.coreos.com_probes.yaml", "f4ead9704bd4c6303d53e4cc15670faaf0609022a5e08c0ce496286f453666b7"),
    entry("cert-manager", "cert-manager.io", "Certificate", "cert-manager/cert-manager/v1.21.1/deploy/crds/cert-manager.io_certificates.yaml", "7ad91029c00ec959d54215b19d3b1a9b7e0247eaa60f987151c2b70d8661f8af"),
    entry("cert-manager", "cert-manager.io", "Issuer", "cert-manager/cert-manager/v1.21.1/deploy/crds/cert-manager.io_issuers.yaml", "05e37efb02777e0362d24269fa103c2fc11419f9c85e31854ef873e5d9e5c5cc"),
    entry("cert-manager", "cert-manager.io", "ClusterIssuer", "cert-manager/cert-manager/v1.21.1/deploy/crds/cert-manager.io_clusterissuers.yaml", "30008001b78aafb8e110af61359561104b5fafc3a4dc6ac0013245d0ee3fe4ca"),
    entry("Gateway API", "gateway.networking.k8s.io", "HTTPRoute", "kubernetes-sigs/gateway-api/v1.6.1/config/crd/standard/gateway.networking.k8s.io_httproutes.yaml", "a424a0d6c953b162e71d1d97bb7e75012d8f1ac264e7274f2763d1b96ab39852"),
    entry("Gateway API", "gateway.networking.k8s.io", "GRPCRoute", "kubernetes-sigs/gateway-api/v1.6.1/config/crd/standard/gateway.networking.k8s.io_grpcroutes.yaml", "53a8d029da8f07e55d3fa58a5cf6de5950dab19fbb8d6a8082fb5e51ca5ef6fc"),
    entry("Gateway API", "gateway.networking.k8s.io", "TLSRoute", "kubernetes-sigs/gateway-api/v1.6.1/config/crd/standard/gateway.networking.k8s.io_tlsroutes.yaml", "bb8b67926e5d9652cbfd2e19063b7c1d9e78806c9dd671608f57baef2f2e3bbb"),
    entry("Gateway API", "gateway.networking.k8s.io", "Gateway", "kubernetes-sigs/gateway-api/v1.6.1/config/crd/standard/gateway.networking.k8s.io_gateways.yaml", "25b885f5870b8fff1ae82efa2628b2761cef3745900c2aecf8fb76629a01255a"),
    entry("Gateway API", "gateway.networking.k8s.io", "ReferenceGrant", "kubernetes-sigs/gateway-api/v1.6.1/config/crd/standard/gateway.networking.k8s.io_referencegrants.yaml", "8c645e9333cfa67790cc2a53e0c00076f88b2bd4230d2b49688c78bc34f9b2c3"),
    entry("Gateway API", "gateway.networking.k8s.io", "BackendTLSPolicy", "kubernetes-sigs/gateway-api/v1.6.1/config/crd/standard/gateway.networking.k8s.io_backendtlspolicies.yaml", "0d48c9e4b53dd9510cf615b9b1192d9d7afb07a1cc0498c9515627cb1c075419"),
    entry("VPA", "autoscaling.k8s.io", "VerticalPodAutoscaler", "kubernetes/autoscaler/vertical-pod-autoscaler-1.7.1/vertical-pod-autoscaler/deploy/vpa-v1-crd-gen.yaml", "92240d0f43a78bc9d64ce70825e84e0cd32d2793b0b605df4772cdcfc36d3fca"),
    entry("KEDA", "keda.sh", "ScaledObject", "kedacore/keda/v2.20.2/config/crd/bases/keda.sh_scaledobjects.yaml", "af35555862a83933b074af14ad439c4b4ceabaf4daa3e9338e9b23e36d308d80"),
    entry("KEDA", "keda.sh", "TriggerAuthentication", "kedacore/keda/v2.20.2/config/crd/bases/keda.sh_triggerauthentications.yaml", "275307b4cb19ca8f0f506a879282aa4c67587ac16ec757f494d6585c5c185d65"),
    entry("Istio", "networking.istio.io", "VirtualService DestinationRule Gateway ServiceEntry Sidecar EnvoyFilter ProxyConfig WorkloadEntry WorkloadGroup", "istio/api/v1.30.3/kubernetes/customresourcedefinitions.gen.yaml", "dcb43ff6b9af2f629b80b6a82597f5a91db259c757e66cc5353ac007da28351a"),
    entry("Istio", "security.istio.io", "PeerAuthentication AuthorizationPolicy RequestAuthentication", "istio/api/v1.30.3/kubernetes/customresourcedefinitions.gen.yaml", "dcb43ff6b9af2f629b80b6a82597f5a91db259c757e66cc5353ac007da28351a"),
    entry("Istio", "telemetry.istio.io", "Telemetry", "istio/api/v1.30.3/kubernetes/customresourcedefinitions.gen.yaml", "dcb43ff6b9af2f629b80b6a82597f5a91db259c757e66cc5353ac007da28351a"),
    entry("Istio", "extensions.istio.io", "WasmPlugin TrafficExtension", "istio/api/v1.30.3/kubernetes/customresourcedefinitions.gen.yaml", "dcb43ff6b9af2f629b80b6a82597f5a91db259c757e66cc5353ac007da28351a"),
    entry("OpenShift API", "route.openshift.io", "Route", "openshift/api/2a3d73913b5a7caec4c57d5c3d04f51106ec4da3/route/v1/zz_generated.crd-manifests/routes.crd.yaml", "65e2171923f7596a2a7b7da21891e9ed5906da8108ce15145b61924b9db73d82"),
];

const fn entry(
    product: &'static str,
    group: &'static str,
    kinds: &'static str,
    path: &'static str,
    sha256: &'static str,
) -> Entry {
    Entry { product, group, kinds, path, sha256 }
}

impl Entry {
    pub fn kinds(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.kinds.split(' ')
    }

    /// Such as `KEDA v2.20.2`. A commit is cut short.
    pub fn release(&self) -> String {
        let version = self.path.split('/').nth(2).and_then(|tag| tag.rsplit('-').next()).unwrap_or_default();
        format!("{} {}", self.product, &version[..version.len().min(12)])
    }
}

pub fn entry_for(group: &str, kind: &str) -> Option<&'static Entry> {
    CATALOG.iter().find(|entry| entry.group == group && entry.kinds().any(|own| own == kind))
}

/// Each file once.
pub fn files() -> impl Iterator<Item = &'static Entry> {
    CATALOG.chunk_by(|a, b| a.path == b.path).map(|entries| &entries[0])
}

#[cfg(test)]
pub const fn entry_for_tests(path: &'static str, sha256: &'static str) -> Entry {
    entry("Test", "example.com", "Widget", path, sha256)
}
