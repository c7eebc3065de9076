//! Talks to an API server in raw JSON, so that warnings, refusals and unknown fields all come through.

mod client;
mod discovery;
mod request;
mod schema;
mod three_way;
mod transport;
mod trust;
mod watch;

pub use client::{Api, Response, items_of};
pub use discovery::Resource;
pub use request::{PROBE_MANAGER, PatchType, Request, segment};
pub use schema::{Schema, Schemas};
pub use three_way::client_side_patch;

pub const CRDS_PATH: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
