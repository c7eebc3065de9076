//! `metrics`: sets what the metrics APIs report for the job's namespace.

use crate::engine::Session;
use crate::model::error::Result;
use crate::model::observation::Observation;
use crate::model::serve::Metric;

pub async fn perform(session: &Session<'_>, metrics: &[Metric]) -> Result<Observation> {
    session.lease.metrics().await?.server.set(&session.namespace, metrics.to_vec());
    Ok(Observation::default())
}
