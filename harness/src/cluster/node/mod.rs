//! The simulated node: all that a kubelet and a volume provisioner would tell the API server, with nothing run.

mod pods;
mod refusals;
mod registration;
pub mod sources;
mod status;
pub mod volumes;

use tokio_util::task::AbortOnDropHandle;

use crate::api::Api;
use crate::model::error::Result;
use crate::model::version::Version;
use crate::services::Running;

pub const NAME: &str = "kubecompat-control-plane";
/// An annotation, so that the node's labels stay those of a kind node.
pub const SIMULATED: &str = "kubecompat/simulated";
/// A condition by which the tool has the node start a pod that a kubelet would refuse.
pub const START_ANYWAY: &str = "kubecompat/StartAnyway";
const OBJECTS_AT_ONCE: usize = 8;

/// `as_node` is a client with the node's own identity. A forbidden sysctl fails a pod for good, before anything could
/// have it started anyway, so that leave is given for the whole node.
pub async fn start(admin: &Api, as_node: &Api, version: Version, allows_any_sysctl: bool) -> Result<Running> {
    tokio::try_join!(registration::register(admin, version), volumes::add_default_class(admin))?;
    let kubelet = pods::Kubelet {
        api: as_node.clone(),
        admin: admin.clone(),
        minor: version.minor(),
        allows_any_sysctl,
        started: 0.into(),
        waiting: Default::default(),
    };
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::join!(registration::keep_alive(&kubelet.api), kubelet.run(), volumes::provision(&kubelet.admin));
    })))
}

fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}
