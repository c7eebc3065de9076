//! The objects in a cluster that make the API server call a Service.

use serde_json::Value;

use super::barrier::MARKER_PREFIX;
use crate::api::{Api, CRDS_PATH};
use crate::model::caller::Caller;
use crate::model::error::Result;
use crate::model::object::Json;

pub const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
pub const COLLECTIONS: [&str; 4] = [
    MUTATING,
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
    "/apis/apiregistration.k8s.io/v1/apiservices",
    CRDS_PATH,
];

pub async fn list(api: &Api) -> Result<Vec<Value>> {
    let mut objects = futures_util::future::try_join_all(COLLECTIONS.map(|path| api.list(path))).await?.concat();
    objects.retain(|object| !Caller::all_in(object).is_empty() && !object.name().starts_with(MARKER_PREFIX));
    Ok(objects)
}
