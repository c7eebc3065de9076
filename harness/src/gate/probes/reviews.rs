//! Sends a webhook a review as the API server would.
//!
//! The server would first want a valid object that the webhook's selectors take, and would store it for an operator to
//! act on. Asked directly, a webhook can be shown every field, and the answer is its own alone.

use std::cell::Cell;
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};

use crate::engine::Session;
use crate::gate::facts::Fact;
use crate::host::random_hex;
use crate::model::caller::Caller;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::services::https;

/// As long as a server waits by default.
const LIMIT: Duration = Duration::from_secs(10);
/// After these it is asked no more, since hundreds of reviews may follow.
const MOST_TIMEOUTS: usize = 2;

pub struct Reviewer<'a> {
    pub session: &'a Session<'a>,
    pub caller: Caller<'a>,
    /// The review versions that its configuration lists.
    versions: &'a [Value],
    timeouts: Cell<usize>,
}

impl<'a> Reviewer<'a> {
    pub fn new(session: &'a Session<'a>, caller: Caller<'a>, versions: &'a [Value]) -> Self {
        Self { session, caller, versions, timeouts: Cell::new(0) }
    }

    /// Says so, where some objects were not tried for want of answers. `owner` is the object that configures the webhook.
    pub fn gap(&self, owner: &Value) -> Option<Fact> {
        let words = "its webhook did not answer in time, so not every generated object was tried";
        (self.timeouts.get() >= MOST_TIMEOUTS).then(|| Fact::gap_in(ObjectId::of(owner), words))
    }

    /// The `response`, or None where the webhook gave none.
    pub async fn ask(&self, group: &str, kind: &str, mut request: Value) -> Result<Option<Value>> {
        let Some((namespace, name)) = self.caller.service().filter(|_| self.timeouts.get() < MOST_TIMEOUTS) else {
            return Ok(None);
        };
        let (router, host) = (self.session.cluster().router()?, format!("{name}.{namespace}.svc"));
        let version = self.versions.iter().filter_map(Value::as_str).find(|own| ["v1", "v1beta1"].contains(own));
        request["uid"] = random_hex(16).into();
        let review = json!({ "apiVersion": format!("{group}/{}", version.unwrap_or("v1beta1")), "kind": kind, "request": request });
        let exchange = async {
            let request =
                http::Request::post(format!("/{}", self.caller.config.text("/service/path").trim_start_matches('/')))
                    .header("host", &host)
                    .header("content-type", "application/json");
            let request = request.body(Bytes::from(review.to_string())).ok()?;
            let stream = router.connect(&format!("{host}:{}", self.caller.port())).await.ok()?;
            let response = https::send(https::handshake(stream, &host).await.ok()?, request).await.ok()?;
            serde_json::from_slice::<Value>(response.body()).ok()?.remove("", "response")
        };
        Ok(tokio::time::timeout(LIMIT, exchange)
            .await
            .inspect_err(|_| self.timeouts.update(|count| count + 1))
            .ok()
            .flatten())
    }
}
