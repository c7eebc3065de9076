//! The simulated node: all that a kubelet and a volume provisioner would tell the API server, with nothing run.

mod pods;
mod registration;
pub mod volumes;

use tokio_util::task::AbortOnDropHandle;

use crate::api::Api;
use crate::model::error::Result;
use crate::model::version::Version;
use crate::services::Running;

pub const NAME: &str = "kubecompat-control-plane";
/// An annotation, so that the node's labels stay those of a kind node.
pub const SIMULATED: &str = "kubecompat/simulated";
const OBJECTS_AT_ONCE: usize = 8;

/// `kubelet` is a client with the node's own identity, so that webhooks and the audit log see what they would on kind.
pub async fn start(admin: &Api, kubelet: &Api, version: Version) -> Result<Running> {
    tokio::try_join!(registration::register(admin, version), volumes::add_default_class(admin))?;
    let (admin, kubelet) = (admin.clone(), kubelet.clone());
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::join!(registration::keep_alive(&kubelet), pods::run(&kubelet), volumes::provision(&admin));
    })))
}

fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}
