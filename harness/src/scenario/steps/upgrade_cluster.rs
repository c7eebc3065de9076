//! `upgrade-cluster`: moves the control plane on to a later version, with the same etcd.

use crate::engine::Session;
use crate::model::error::{Error, Result};
use crate::model::matrix::Successors;
use crate::model::observation::Observation;
use crate::model::version::K8s;

pub async fn perform(session: &Session<'_>, versions: &Successors, to: Option<K8s>) -> Result<Observation> {
    let cluster = session.cluster();
    let from = cluster.minor();
    let to = versions.after(from, to).map_err(Error::input)?;
    session.upgrade_cluster(to).await?;
    Ok(Observation { cluster_upgrade: Some((from, to.minor)), ..Observation::default() })
}
