//! The webhooks whose calls leave no record, of which `not-called` can therefore say nothing.

use crate::api::CRDS_PATH;
use crate::engine::Session;
use crate::engine::barrier::{ADMISSION_GROUP, MARKER_PREFIX};
use crate::model::caller::{Caller, is_ever_called};
use crate::model::error::Result;
use crate::model::object::Json;

/// `has_other_servers` tells that real pods or stand-ins may answer where the job serves nothing.
pub async fn webhooks(session: &Session<'_>, has_other_servers: bool) -> Result<Vec<String>> {
    let configurations = |kind: &str| format!("/apis/{ADMISSION_GROUP}/v1/{kind}webhookconfigurations");
    let (is_audited, jobs) = (session.served.follows_audit_log().await, session.lease.job_namespaces());
    let mut unseen = Vec::new();
    for (path, is_in_the_log) in
        [(configurations("mutating"), is_audited), (configurations("validating"), false), (CRDS_PATH.to_owned(), false)]
    {
        let objects = session.api().list(&path).await?;
        for object in objects
            .iter()
            .filter(|object| !is_in_the_log && is_ever_called(object) && !object.name().starts_with(MARKER_PREFIX))
        {
            for caller in Caller::all_in(object) {
                let is_seen = caller.service().is_some_and(|(namespace, name)| {
                    let is_another_jobs = namespace != session.namespace && jobs.contains(namespace);
                    is_another_jobs
                        || session.served.reads_calls_to(&format!("{namespace}/{name}")).unwrap_or(!has_other_servers)
                });
                unseen.extend(
                    (!is_seen)
                        .then(|| caller.webhook.map_or(object.name(), |webhook| webhook.text("/name")).to_owned()),
                );
            }
        }
    }
    Ok(unseen)
}
