//! Tells when a CRD may have been forced out. Its objects then stay in etcd, where no listing shows them until a later
//! job defines it again.

use std::collections::BTreeSet;

use crate::cluster::audit::Feed;
use crate::model::error::{Error, Result};
use crate::model::object::Json;

const CRDS: &str = "customresourcedefinitions";

/// The server adds its finalizer when a CRD is deleted, so only a write after that can take it away.
pub fn rule_out(mut audit: Feed) -> Result<()> {
    let mut deleted = BTreeSet::new();
    for event in audit.next(CRDS)?.iter().filter(|event| event.text("/objectRef/resource") == CRDS) {
        if event.text("/requestURI").contains("dryRun=") {
            continue;
        }
        let name = event.text("/objectRef/name");
        match (event.text("/verb"), event["responseStatus"]["code"].as_u64()) {
            ("delete", Some(200 | 202)) => _ = deleted.insert(name),
            (_, Some(201)) => _ = deleted.remove(name),
            ("patch" | "update", Some(200)) if deleted.contains(name) => {
                return Err(Error::environment(format!("a job changed the CRD {name} while it was being deleted")));
            }
            _ => {}
        }
    }
    Ok(())
}
