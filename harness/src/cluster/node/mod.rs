//! The simulated node: all that a kubelet and a volume provisioner would tell the API server, with nothing run.

mod pods;
mod registration;
pub mod volumes;

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::api::Api;
use crate::model::error::Result;
use crate::model::version::Version;
use crate::services::Running;

pub const NAME: &str = "kubecompat-control-plane";
/// An annotation, so that the node's labels stay those of a kind node.
pub const SIMULATED: &str = "kubecompat/simulated";

/// `kubelet` is a client with the node's own identity, so that webhooks and the audit log see what they would on kind.
pub async fn start(admin: &Api, kubelet: &Api, version: Version) -> Result<Running> {
    tokio::try_join!(registration::register(admin, version), volumes::add_default_class(admin))?;
    let (admin, kubelet) = (admin.clone(), kubelet.clone());
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::join!(registration::keep_alive(&kubelet), pods::run(&kubelet), volumes::provision(&admin));
    })))
}

/// Hands each state of each object to `handle`. After any trouble it starts over, and so sees every object again.
async fn follow<F: Future<Output = Result<()>>>(api: &Api, collection: &str, handle: impl Fn(Value) -> F) {
    const BEFORE_ANOTHER_TRY: Duration = Duration::from_millis(100);
    loop {
        if let Ok(objects) = api.watch(collection).await {
            let _ = objects.map(Ok).try_for_each_concurrent(8, &handle).await;
        }
        tokio::time::sleep(BEFORE_ANOTHER_TRY).await;
    }
}

fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}
