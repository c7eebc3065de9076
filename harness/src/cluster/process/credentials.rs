//! Fresh keys, certificates and kubeconfigs for one control plane, under the names that kubeadm gives them.

use std::path::Path;

use kube::config::Kubeconfig;

use crate::cluster::{kubeconfig, node};
use crate::host::files::write_private;
use crate::model::error::Result;
use crate::services::pki::{self, Authority, Identity};

/// The kubeconfigs that the tool itself uses.
pub struct Clients {
    pub admin: Kubeconfig,
    pub kubelet: Kubeconfig,
}

/// Writes what the programs read.
pub fn write(folder: &Path, port: u16) -> Result<Clients> {
    let save = |name: &str, identity: &Identity| {
        write_private(&folder.join(format!("{name}.crt")), &identity.certificate)?;
        write_private(&folder.join(format!("{name}.key")), &identity.key)
    };
    let authority = Authority::new("kubernetes")?;
    save("ca", &authority.identity())?;
    let names =
        ["127.0.0.1", "localhost", "10.96.0.1", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"];
    save("apiserver", &authority.server("kube-apiserver", names.map(str::to_owned).into())?)?;

    let front_proxy = Authority::new("front-proxy-ca")?;
    write_private(&folder.join("front-proxy-ca.crt"), front_proxy.certificate())?;
    save("front-proxy-client", &front_proxy.client("front-proxy-client", None)?)?;

    let signing_key = pki::new_key()?;
    write_private(&folder.join("sa.key"), signing_key.serialize_pem())?;
    write_private(&folder.join("sa.pub"), signing_key.public_key_pem())?;

    let server = format!("https://127.0.0.1:{port}");
    let config = |user: &str, group: Option<&str>| {
        kubeconfig::with_certificate(&server, &authority.certificate(), &authority.client(user, group)?)
    };
    kubeconfig::write(&folder.join("controller-manager.conf"), &config("system:kube-controller-manager", None)?)?;
    kubeconfig::write(&folder.join("scheduler.conf"), &config("system:kube-scheduler", None)?)?;
    Ok(Clients {
        admin: config("kubernetes-admin", Some("system:masters"))?,
        kubelet: config(&format!("system:node:{}", node::NAME), Some("system:nodes"))?,
    })
}
