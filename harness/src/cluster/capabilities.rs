//! What a cluster lets the tool do. Each backend states its own, and no other code asks which backend it is on.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// It may be swept and thrown away, so a job need not remove what it created.
    pub is_disposable: bool,
    /// Anything may be written without leave: CRDs, namespaces, webhook configurations and other people's objects.
    pub writes_cluster_wide: bool,
    /// Every object in every namespace may be read.
    pub reads_cluster_wide: bool,
    /// A request may be sent as a built-in controller.
    pub impersonates: bool,
    /// The controller-manager can be restarted, and the control plane upgraded.
    pub manages_control_plane: bool,
    /// Other people's workloads may run on it, hold node ports, answer webhooks and add APIs.
    pub has_other_tenants: bool,
    /// Its only node is simulated, and takes any pod that is bound to it.
    pub simulates_node: bool,
}

impl Capabilities {
    pub(super) const OF_A_PRIVATE_CLUSTER: Self = Self {
        is_disposable: true,
        writes_cluster_wide: true,
        reads_cluster_wide: true,
        impersonates: true,
        manages_control_plane: true,
        has_other_tenants: false,
        simulates_node: false,
    };

    pub(super) const OF_A_SHARED_CLUSTER: Self = Self {
        is_disposable: false,
        writes_cluster_wide: false,
        reads_cluster_wide: false,
        impersonates: false,
        manages_control_plane: false,
        has_other_tenants: true,
        simulates_node: false,
    };
}
